"""A snapshot as text: totals first, and long lists cut short with a word on where the rest is."""

from collections.abc import Iterator

from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Item, Snapshot
from agent_session_context.render import outline, plans, wording
from agent_session_context.render.suggestions import SHELL_BUDGET
from agent_session_context.render.text import prompts
from agent_session_context.render.text.page import Page, Style, clip, width_of

_FIRST_PROMPTS = 10
_LAST_PROMPTS = 40
_PROMPT_LINES = 50
_PROMPT_LINES_WHEN_MANY = 6
_PLAN_LINES = 30
_MOST_ROWS = 30
_MOST_KINDS = 8
_ACTION_STYLES: dict[str, Style] = {"modified": "green", "read": "plain", "referenced": "dim"}


def view(snapshot: Snapshot, page: Page) -> Iterator[str]:
    """A snapshot, with or without a summary."""
    yield page.title(snapshot.session_uid)
    facts = [
        *session_facts(snapshot.session),
        ("Totals", ", ".join(outline.snapshot_totals(snapshot))),
    ]
    if made := snapshot.summary_metadata:
        chunks = wording.counted(made["chunks"], "chunk")
        claims = wording.counted(sum(map(len, snapshot.summary.values())), "item")
        facts.append(("Summary", f"{claims}, by {made['backend']} from {chunks}"))
    yield from page.facts(facts)
    for section, items in snapshot.summary.items():
        if items:
            yield from page.heading(outline.heading_of(section))
        for item in items:
            yield from _claim(item, snapshot.session_uid, page)
    yield from _plans(snapshot, page)
    yield from _prompts(snapshot, page)
    yield from _files(snapshot, page)
    yield from _tools(snapshot, page)
    yield from _injected(snapshot, page)


def session_facts(session: Session) -> Iterator[tuple[str, str]]:
    """Where and when a session ran."""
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
    if session.archived:
        yield "Source", "the archive"


def _claim(item: Item, uid: str, page: Page) -> Iterator[str]:
    text = f"{item.label}: {item.detail}" if item.detail else item.label
    yield from page.wrap(" ".join(text.split()), 4, first="  •")
    origin, quote = item.attributes["origin"], item.attributes["quote"]
    refs = wording.cite(item.source_refs, uid, len(item.source_refs))
    said = f"“{' '.join(quote.split())}”" if quote else "(inferred)"
    yield from page.wrap(f"{origin} {said}  {refs}", 4, "cyan" if origin == "user" else "dim")


def _prompts(snapshot: Snapshot, page: Page) -> Iterator[str]:
    total = len(snapshot.prompts)
    hidden = range(_FIRST_PROMPTS, total - _LAST_PROMPTS)
    most_lines = _PROMPT_LINES_WHEN_MANY if hidden else _PROMPT_LINES
    if total:
        yield from page.heading("Prompts")
    for position, prompt in enumerate(snapshot.prompts):
        if position not in hidden:
            yield from prompts.entry(
                prompt, snapshot.session_uid, page, len(str(total)), most_lines
            )
        elif position == hidden.start:
            command = f"prompts SESSION --before {hidden.stop + 1} --budget {SHELL_BUDGET}"
            yield page.paint(f"  … {len(hidden):,} more; `{command}` has them", "dim")


def _plans(snapshot: Snapshot, page: Page) -> Iterator[str]:
    if not snapshot.plans:
        return
    yield from page.heading("Plans", "the agent's words")
    for plan in snapshot.plans:
        facts = [wording.timestamp(plan.at)] if plan.at else []
        yield "  " + page.paint("  ".join([*facts, plan.source_refs[0].short]), "dim")
        yield from page.wrap(plans.verdict(plan, snapshot.session_uid), 2, "yellow")
        lines = page.wrap(plans.shown_text(plan, snapshot.plans), 4)
        if len(lines) > _PLAN_LINES + 1:
            command = f"inspect SESSION {plan.source_refs[0].short} --budget {SHELL_BUDGET}"
            note = f"… {len(lines) - _PLAN_LINES:,} more lines; `{command}` has them"
            lines[_PLAN_LINES:] = page.wrap(note, 4, "dim")
        yield from lines


def _files(snapshot: Snapshot, page: Page) -> Iterator[str]:
    for action, files in outline.files_by_action(snapshot.files).items():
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
    return "  ".join([*own, *times, *outline.file_marks(file)])


def _tools(snapshot: Snapshot, page: Page) -> Iterator[str]:
    if uses := outline.snapshot_tool_uses(snapshot):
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
    kinds = outline.injections(contexts)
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
        refs = wording.cite(context.source_refs, snapshot.session_uid)
        yield f"  {page.paint(context.kind, 'cyan')}  {page.paint(refs, 'dim')}"
        yield from page.wrap(context.text or "", 4)


def _left_out(count: int, which: str, page: Page) -> Iterator[str]:
    if count > 0:
        yield page.paint(f"  … {count:,} {which}; `--format json > FILE` lists them all", "dim")
