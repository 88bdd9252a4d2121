"""The view of `show` and `summarize`.

Text is for reading at once, so it cuts long lists short and says where the rest is. Markdown is a
document, and holds everything.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace
from typing import NamedTuple

from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import (
    InjectedContext,
    Item,
    SessionPlan,
    Snapshot,
    action_of,
)
from agent_session_context.render import json
from agent_session_context.render.blocks import MARKDOWN, TextWriter
from agent_session_context.render.labels import cite, machine_label, verdict
from agent_session_context.render.page import Page, Style, clip, width_of
from agent_session_context.render.prompts import prompt_as_markdown, prompt_as_text
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.text import wording
from agent_session_context.text.escaping import markdown_code, markdown_text
from agent_session_context.text.excerpts import plan_title

_FIRST_PROMPTS = 10
_LAST_PROMPTS = 40
_PROMPT_LINES = 50
_PROMPT_LINES_WHEN_MANY = 6
_PLAN_LINES = 30
_MOST_ROWS = 30
_MOST_KINDS = 8
_NO_HASH = "(no hash)"
_APPROVED = "approved the plan"
_TRANSLATED = "in another language, so not compared with the claim"
_ACTION_STYLES: dict[str, Style] = {"modified": "green", "read": "plain", "referenced": "dim"}


def lines(snapshot: Snapshot, format: str, page: Page, more: Suggestion) -> Iterator[str]:
    """What `show` and `summarize` print. `more` is the `inspect` command for the session."""
    if format == "json":
        return json.document(snapshot)
    return _markdown(snapshot) if format == "markdown" else _text(snapshot, page, more)


def _text(snapshot: Snapshot, page: Page, more: Suggestion) -> Iterator[str]:
    yield page.title(snapshot.session_uid)
    facts = [*_session_facts(snapshot.session), ("Totals", _totals(snapshot))]
    if made := snapshot.summary_metadata:
        chunks = wording.counted(made["chunks"], "chunk")
        claims = wording.counted(sum(map(len, snapshot.summary.values())), "item")
        facts.append(("Summary", f"{claims}, by {made['backend']} from {chunks}"))
    yield from page.facts(facts)
    for heading, items in _summary_sections(snapshot).items():
        if items:
            yield from page.heading(heading)
        for item in items:
            yield from _claim(item, snapshot.session_uid, page)
    yield from _plans(snapshot, page, more)
    yield from _prompts(snapshot, page, replace(more, command="prompts"))
    yield from _files(snapshot, page)
    yield from _commits(snapshot, page)
    yield from _tools(snapshot, page)
    yield from _injected(snapshot, page)


def _session_facts(session: Session) -> Iterator[tuple[str, str]]:
    if session.project_path:
        yield "Project", session.project_path
    if session.parent_uid:
        yield "Parent", session.parent_uid
    start, end = session.started_at, session.updated_at
    if start and end and end > start:
        length = wording.duration((end - start).total_seconds())
        yield "Active", f"{wording.timestamp(start)} to {wording.timestamp(end)} ({length})"
    elif start:
        yield "Started", wording.timestamp(start)
    if session.machine:
        yield "Machine", machine_label(session.machine, session.foreign)
    elif session.archived:
        yield "Source", "the archive"
    elif session.is_loose_file:
        yield "Source", "an ATIF file"


def _claim(item: Item, uid: str, page: Page) -> Iterator[str]:
    text = f"{item.label}: {item.detail}" if item.detail else item.label
    yield from page.wrap(_state_mark(item) + " ".join(text.split()), 4, first="  •")
    attributes = item.attributes
    origin, quote, proposal = attributes["origin"], attributes["quote"], attributes.get("proposal")
    if quote:
        basis = f"{origin} “{' '.join(quote.split())}”"
    elif proposal:
        basis = f"{origin} {_APPROVED}"
    else:
        basis = "(inferred)" if origin == "unknown" else f"{origin} (inferred)"
    basis += f" ({_TRANSLATED})" if attributes.get("translated") else ""
    refs = cite(item.source_refs, uid, len(item.source_refs))
    yield from page.wrap(f"{basis}  {refs}", 4, "cyan" if origin == "user" else "dim")
    if proposal:
        words = f"“{' '.join(proposal.split())}”  {attributes['proposal_ref']}"
        yield from page.wrap(f"in answer to the agent's {words}", 4, "dim")


def _prompts(snapshot: Snapshot, page: Page, more: Suggestion) -> Iterator[str]:
    total = len(snapshot.prompts)
    digits, hidden = len(str(total)), range(_FIRST_PROMPTS, total - _LAST_PROMPTS)
    most_lines = _PROMPT_LINES_WHEN_MANY if hidden else _PROMPT_LINES
    if total:
        yield from page.heading("Prompts")
    for position, prompt in enumerate(snapshot.prompts):
        if position not in hidden:
            headline, body = prompt_as_text(prompt, snapshot.session_uid, page, digits)
            yield headline
            command = more.line("--before", prompt.index + 1)
            yield from _first_lines(body, most_lines, command, page, digits + 4)
        elif position == hidden.start:
            command = more.line("--before", hidden.stop + 1)
            yield from TextWriter(page).note(f"… {len(hidden):,} more. For them: {command}", 2)


def _plans(snapshot: Snapshot, page: Page, more: Suggestion) -> Iterator[str]:
    if snapshot.plans:
        yield from page.heading("Plans", "the agent's words")
    for plan in snapshot.plans:
        reference = plan.source_refs[0].short
        facts = [wording.timestamp(plan.at)] if plan.at else []
        yield "  " + page.paint("  ".join([*facts, reference]), "dim")
        yield from page.wrap(verdict(plan, snapshot.session_uid), 2, "yellow")
        body = page.wrap(_plan_text(plan, snapshot), 4)
        yield from _first_lines(body, _PLAN_LINES, more.line(reference), page, 4)


def _first_lines(body: list[str], most: int, command: str, page: Page, indent: int) -> list[str]:
    """The start of a long text, and then the command that prints all of it."""
    if len(body) <= most + 1:
        return body
    note = f"… {len(body) - most:,} more lines. For them: {command}"
    return [*body[:most], *TextWriter(page).note(note, indent)]


def _files(snapshot: Snapshot, page: Page) -> Iterator[str]:
    for action, files in _files_by_action(snapshot).items():
        yield from page.heading(f"Files {action}")
        shown = files[-_MOST_ROWS:]
        paths = [wording.short_path(file.label, snapshot.project_path) for file in shown]
        notes = [_file_note(file) for file in shown]
        room = max(page.width // 3, page.width - 4 - max(map(width_of, notes)))
        rows = [
            (
                page.paint(clip(path, room, keep_end=True), _ACTION_STYLES[action]),
                page.paint(note, "dim"),
            )
            for path, note in zip(paths, notes, strict=True)
        ]
        yield from _left_out(len(files) - len(shown), "earlier", page)
        yield from page.table(rows, "<<")


def _file_note(file: Item) -> str:
    """A subagent's reference is too long for a row, and its short form would mislead."""
    own = [] if file.attributes.get("subagent") else [file.source_refs[-1].short]
    times = [f"×{len(file.source_refs):,}"] if len(file.source_refs) > 1 else []
    return "  ".join([*own, *times, *_marks(file)])


def _commits(snapshot: Snapshot, page: Page) -> Iterator[str]:
    for heading, items in _commit_sections(snapshot).items():
        yield from page.heading(heading)
        yield from _left_out(len(items) - _MOST_ROWS, "earlier", page)
        for item in items[-_MOST_ROWS:]:
            own = [] if item.attributes.get("subagent") else [item.source_refs[0].short]
            words = [item.label or _NO_HASH, item.detail, *own, *_marks(item)]
            yield from page.wrap("  ".join(filter(None, words)), 2)


def _commit_sections(snapshot: Snapshot) -> dict[str, Sequence[Item]]:
    sections = {"Commits": snapshot.commits, "Pull requests": snapshot.pull_requests}
    return {heading: items for heading, items in sections.items() if items}


def _tools(snapshot: Snapshot, page: Page) -> Iterator[str]:
    if uses := _tool_totals(snapshot):
        yield from page.heading("Tools")
        room = page.width // 2
        rows = [
            (f"{use.calls:,}", clip(use.name, room), page.paint(use.not_ok, "yellow"))
            for use in uses[:_MOST_ROWS]
        ]
        yield from page.table(rows, "><<")
        yield from _left_out(len(uses) - _MOST_ROWS, "more", page)


def _injected(snapshot: Snapshot, page: Page) -> Iterator[str]:
    contexts = snapshot.injected_context
    if not contexts:
        return
    kinds = _injected_totals(contexts)
    has_text = contexts[0].text is not None
    total = wording.size(sum(kind.bytes for kind in kinds))
    hint = "" if has_text else "; --include-injected prints it"
    yield from page.heading("Injected context", f"{total} that nobody typed{hint}")
    if not has_text:
        shown = kinds[:_MOST_KINDS]
        rows = [(f"{k.occurrences:,}", k.kind, wording.size(k.bytes)) for k in shown]
        yield from page.table(rows, "><>")
        yield from _left_out(len(kinds) - len(shown), "smaller", page)
        return
    for context in contexts:
        refs = cite(context.source_refs, snapshot.session_uid)
        yield f"  {page.paint(context.kind, 'cyan')}  {page.paint(refs, 'dim')}"
        yield from page.wrap(context.text or "", 4)


def _left_out(count: int, which: str, page: Page) -> Iterator[str]:
    if count > 0:
        yield page.paint(f"  … {count:,} {which}; `--format json > FILE` lists them all", "dim")


def _markdown(snapshot: Snapshot) -> Iterator[str]:
    uid, session = snapshot.session_uid, snapshot.session
    yield from (*MARKDOWN.title("Session", uid), "")
    if snapshot.project_path:
        yield f"- **Project:** {markdown_code(snapshot.project_path)}"
    start, end = wording.timestamp(session.started_at), wording.timestamp(session.updated_at)
    yield f"- **Active:** {start} to {end}"
    yield f"- **Totals:** {_totals(snapshot)}"
    for heading, items in _summary_sections(snapshot).items():
        yield from MARKDOWN.section(heading, (_markdown_claim(item, uid) for item in items))
    if snapshot.plans:
        yield from MARKDOWN.heading("Plans: the agent's words")
    for plan in snapshot.plans:
        name = f"{plan.index}. `{plan.source_refs[0].short}`"
        yield from MARKDOWN.heading(name, markdown_text(verdict(plan, uid)), level=3)
        yield from MARKDOWN.quote(_plan_text(plan, snapshot))
    if snapshot.prompts:
        yield from MARKDOWN.heading("Prompts")
    for prompt in snapshot.prompts:
        yield from prompt_as_markdown(prompt, uid, level=3)
    yield from MARKDOWN.section("Files", _markdown_files(snapshot))
    for heading, made in _commit_sections(snapshot).items():
        yield from MARKDOWN.section(heading, (_markdown_commit(item, uid) for item in made))
    rows = [(markdown_text(t.name), f"{t.calls:,}", t.not_ok) for t in _tool_totals(snapshot)]
    yield from MARKDOWN.table("Tools", ("Tool", "Calls", "Not ok"), rows)
    yield from _markdown_injected(snapshot)
    yield from MARKDOWN.warnings(snapshot.warnings)


def _markdown_claim(item: Item, uid: str) -> str:
    text = markdown_text(item.label)
    text = f"**{text}**: {markdown_text(item.detail)}" if item.detail else text
    refs = markdown_code(cite(item.source_refs, uid, len(item.source_refs)))
    attributes = item.attributes
    origin, quote, proposal = attributes["origin"], attributes["quote"], attributes.get("proposal")
    marks = [item.evidence] if origin == "unknown" else [origin, item.evidence]
    marks += [_TRANSLATED] if attributes.get("translated") else []
    claim = f"- {_state_mark(item)}{text} ({', '.join([*marks, refs])})"
    if proposal:
        asked = f"agent ({markdown_code(attributes['proposal_ref'])}): {markdown_text(proposal)}"
        answer = f"user: {markdown_text(quote)}" if quote else f"user {_APPROVED}"
        return f"{claim}\n  > {asked}\n  >\n  > {answer}"
    return f"{claim}\n  > {markdown_text(quote)}" if quote else claim


def _markdown_files(snapshot: Snapshot) -> Iterator[str]:
    for action, files in _files_by_action(snapshot).items():
        for file in files:
            path = markdown_code(wording.short_path(file.label, snapshot.project_path))
            refs = markdown_code(cite(file.source_refs, snapshot.session_uid))
            yield f"- {path}: {', '.join([action, *_marks(file)])} ({refs})"


def _markdown_commit(item: Item, uid: str) -> str:
    name = markdown_code(item.label) if item.label else _NO_HASH
    notes = ", ".join([*_marks(item), markdown_code(cite(item.source_refs[:1], uid))])
    return " ".join(filter(None, ["-", name, markdown_text(item.detail or ""), f"({notes})"]))


def _markdown_injected(snapshot: Snapshot) -> Iterator[str]:
    kinds = _injected_totals(snapshot.injected_context)
    rows = [(markdown_text(k.kind), f"{k.occurrences:,}", wording.size(k.bytes)) for k in kinds]
    yield from MARKDOWN.table("Injected context", ("Kind", "Times", "Size"), rows)
    for context in snapshot.injected_context:
        if context.text is not None:
            refs = markdown_code(cite(context.source_refs, snapshot.session_uid))
            yield from MARKDOWN.heading(markdown_text(context.kind), refs, level=3)
            yield from MARKDOWN.quote(context.text)


class _ToolTotal(NamedTuple):
    name: str
    calls: int
    not_ok: str


class _InjectedTotal(NamedTuple):
    kind: str
    occurrences: int
    bytes: int


def _tool_totals(snapshot: Snapshot) -> list[_ToolTotal]:
    """The calls of each tool, commonest first."""
    statuses: defaultdict[str, list[str]] = defaultdict(list)
    for item in snapshot.tool_activity:
        statuses[item.label].append(item.attributes["status"])
    totals = (
        _ToolTotal(name, len(found), ", ".join(wording.tally(s for s in found if s != "ok")))
        for name, found in statuses.items()
    )
    return sorted(totals, key=lambda total: -total.calls)


def _injected_totals(contexts: Iterable[InjectedContext]) -> list[_InjectedTotal]:
    """The injected text of each kind, largest first."""
    kinds: defaultdict[str, list[InjectedContext]] = defaultdict(list)
    for context in contexts:
        kinds[context.kind].append(context)
    totals = (
        _InjectedTotal(
            kind, sum(c.occurrences for c in found), sum(c.bytes * c.occurrences for c in found)
        )
        for kind, found in kinds.items()
    )
    return sorted(totals, key=lambda total: -total.bytes)


def _totals(snapshot: Snapshot) -> str:
    """The counts that lead a snapshot. A summary has no prompts to count."""
    modified = {file.label for file in _files_by_action(snapshot).get("modified", ())}
    counts = [] if snapshot.summary_metadata else [wording.counted(len(snapshot.prompts), "prompt")]
    counts.append(wording.counted(len(snapshot.tool_activity), "call"))
    return ", ".join([*counts, f"{wording.counted(len(modified), 'file')} modified"])


def _files_by_action(snapshot: Snapshot) -> dict[str, list[Item]]:
    """Modified files, then those read, then those only referenced. Empty groups are left out.

    The file in which an agent drafts a plan is not part of the work, and the plan is shown anyway.
    """
    drafts = {plan.path for plan in snapshot.plans}
    files = [file for file in snapshot.files if file.label not in drafts]
    groups = {action: [f for f in files if action_of(f) == action] for action in _ACTION_STYLES}
    return {action: group for action, group in groups.items() if group}


def _marks(item: Item) -> list[str]:
    marks = {
        "inferred from a command": item.evidence == "inferred",
        "by a subagent": item.attributes.get("subagent"),
        "undone": item.attributes["undone"],
    }
    return [mark for mark, holds in marks.items() if holds]


def _plan_text(plan: SessionPlan, snapshot: Snapshot) -> str:
    """The whole of an approved plan and of the last one, and only the title of a draft."""
    is_current = (plan.approved and not plan.undone) or plan is snapshot.plans[-1]
    return plan.text.strip() if is_current else plan_title(plan.text)


def _summary_sections(snapshot: Snapshot) -> dict[str, Sequence[Item]]:
    """A summary's items by heading: where the work stands, what binds it, and what is over."""
    goals: defaultdict[str | None, list[Item]] = defaultdict(list)
    for goal in snapshot.goals:
        goals[goal.attributes.get("state")].append(goal)
    return {
        "Open goals": goals["open"],
        "Goals": goals[None],
        "Next actions": snapshot.next_actions,
        "Open questions": snapshot.open_questions,
        "Constraints": snapshot.constraints,
        "Decisions": snapshot.decisions,
        "Terms": snapshot.terms,
        "Finished goals": goals["done"],
        "Dropped goals": goals["dropped"],
    }


def _state_mark(item: Item) -> str:
    """A goal that is over says so itself, so that it cannot be read as a task out of context."""
    state = item.attributes.get("state")
    return f"({state}) " if state in ("done", "dropped") else ""
