"""Facts, timelines and the health of instruction files, as text for a terminal."""

from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from datetime import datetime
from itertools import groupby

from agent_session_context.features.memory.values import (
    Evidence,
    Explanation,
    Fact,
    Health,
    HealthFinding,
    LearnReport,
    Origin,
    Timeline,
    TimelineEvent,
    TimelineFact,
    in_order,
    is_obsolete,
)
from agent_session_context.render.page import STATUS_STYLES, Page, Style, clip, pad
from agent_session_context.text import wording
from agent_session_context.text.escaping import one_line
from agent_session_context.text.wording import counted

_HEADINGS = {"fix": "Fixes"}
_ORIGINS: dict[Origin, str] = {
    "user": "you said",
    "manual": "typed by hand",
    "agent": "an agent said",
    "observed": "observed",
    "summary": "from a summary",
    "model": "a model drew it from your words",
}
_SOURCE_STYLES: dict[str, Style] = {"intact": "green", "changed": "yellow", "gone": "red"}
_MOST_EVIDENCE_SHOWN = 20
_INDENT = 4
_QUOTED = ("user", "model")
_MOST_QUOTES = 2
_OBSOLETE_HINT = (
    "`memory list --state pending` shows them, and `memory review --dismiss-obsolete` rejects them."
)

_STATUS_STYLES: dict[str, Style] = {
    **STATUS_STYLES,
    "passed": "green",
    "failed": "red",
    "seen": "red",
}
_VERBS = {"ok": "passed", "error": "failed", "rejected": "refused", "unknown": "ran"}
_TIME_WIDTH = len("  09:30  ")


def listing(facts: Sequence[Fact], project: str | None, page: Page) -> Iterator[str]:
    """Facts under a heading for each kind. With no project, each names its own."""
    yield page.title(project or "All projects")
    yield counted(len(facts), "fact")
    for kind, group in groupby(facts, lambda fact: fact.kind):
        yield from page.heading(_HEADINGS.get(kind, f"{kind.capitalize()}s"))
        for fact in group:
            yield from entry(fact, page, with_kind=False, with_project=project is None)


def entries(facts: Sequence[Fact], page: Page, *, with_project: bool = False) -> Iterator[str]:
    """Facts in the order given."""
    for fact in facts:
        yield from entry(fact, page, with_project=with_project)


def entry(
    fact: Fact, page: Page, *, with_kind: bool = True, with_project: bool = False
) -> Iterator[str]:
    """A fact's id and text, then where it comes from and anything that is amiss."""
    indent = len(fact.id) + 2
    yield from page.wrap(fact.text, indent, first=page.paint(fact.id, "cyan"))
    notes: list[str] = [fact.kind] if with_kind else []
    notes.append(f"{_ORIGINS[fact.origin]} {_day(fact.last_at)}".rstrip())
    notes += [_corroboration(fact)] if fact.sessions > 1 else []
    notes += ["confirmed"] if fact.state == "confirmed" else []
    notes += [fact.project or "global"] if with_project or not fact.project else []
    yield from page.wrap(" · ".join(notes), indent, "dim")
    for doubt in _doubts(fact):
        yield from page.wrap(doubt, indent, "yellow")


def review_card(fact: Fact, rivals: Sequence[Fact], left: int, page: Page) -> Iterator[str]:
    """What a verdict rests on: the fact, how often it came up, and the person's own words."""
    often = f"in {counted(fact.sessions, 'session')}" if fact.sessions else ""
    when = f"{'last ' if fact.sessions > 1 else ''}on {_day(fact.last_at)}" if fact.last_at else ""
    source = "you said it" if fact.origin == "user" else _ORIGINS[fact.origin]
    history = ", ".join(filter(None, (f"{source} {often}".strip(), when)))
    kind = fact.kind if fact.project else f"global {fact.kind}"
    yield from page.heading(f"{left:,} to go", f"{kind} {fact.id} · {history}")
    quotes = dict.fromkeys(e.quote for e in reversed(fact.evidence) if e.origin in _QUOTED)
    is_quote = fact.text in quotes
    yield from page.wrap(f'"{fact.text}"' if is_quote else fact.text, 2, "cyan")
    for quote in [quote for quote in quotes if quote != fact.text][:_MOST_QUOTES]:
        yield from page.wrap(f'{"also" if is_quote else "you said"}: "{quote}"', 2, "dim")
    for doubt in _doubts(fact):
        yield from page.wrap(doubt, 2, "yellow") if doubt != "pending" else ()
    yield from (f"  {line}" for line in entries(rivals, replace(page, width=page.width - 2)))


def obsolete_summary(facts: Sequence[Fact], page: Page) -> list[str]:
    """How many facts only an earlier release would have learned, and one of them."""
    kinds = Counter(fact.kind for fact in facts).most_common()
    counts = ", ".join(counted(n, kind, "fixes" if kind == "fix" else None) for kind, n in kinds)
    summary = f"An earlier release left {counts} of a sort that is no longer learned."
    example = clip(f"Such as: {facts[0].text}", page.width - 2)
    return [*page.wrap(f"{summary} No agent is given them."), f"  {page.paint(example, 'dim')}"]


def review_listing(facts: Sequence[Fact], page: Page) -> Iterator[str]:
    """The queue, with the obsolete facts summed up at its end."""
    obsolete = list(filter(is_obsolete, facts))
    yield from entries([fact for fact in facts if not is_obsolete(fact)], page)
    if obsolete:
        yield from [""] if len(obsolete) < len(facts) else []
        yield from obsolete_summary(obsolete, page)
        yield from page.wrap(_OBSOLETE_HINT)


def explanation(found: Explanation, page: Page) -> Iterator[str]:
    """A fact, each place that it comes from, and its verdicts."""
    fact = found.fact
    yield from entry(fact, page, with_project=True)
    shown = fact.evidence[-_MOST_EVIDENCE_SHOWN:]
    is_cut = len(shown) < len(fact.evidence)
    yield from page.heading("Evidence", f"the latest of {len(fact.evidence):,}" if is_cut else "")
    for piece in shown:
        yield from evidence(piece, page)
    if found.verdicts:
        yield from page.heading("Verdicts")
    for verdict in found.verdicts:
        undone = " (undone)" if verdict.undone else ""
        yield from page.wrap(f"{_day(verdict.at)}  {verdict.verb} by {verdict.actor}{undone}", 2)


def evidence(piece: Evidence, page: Page) -> Iterator[str]:
    """When and where, the quote, and the reference, unwrapped so that it can be copied."""
    words = (_day(piece.at) or "undated", piece.agent, _ORIGINS[piece.origin])
    source = piece.source and page.paint(f"source {piece.source}", _SOURCE_STYLES[piece.source])
    yield f"  {page.title(' · '.join(filter(None, words)), 'plain')}  {source or ''}".rstrip()
    yield from page.wrap(piece.quote, _INDENT)
    if place := piece.source_ref or piece.session_uid:
        yield " " * _INDENT + page.title(str(place), "dim")


def learned(report: LearnReport) -> Iterator[str]:
    """What a run of learning did: a line on the sessions, and one on a model's part in it."""
    if report.sessions or report.evidence_withdrawn:
        yield _sessions_read(report)
    elif not report.prompts_sent:
        yield "No session has changed, so there is nothing new to learn."
    if report.prompts_sent:
        facts = counted(report.facts_suggested, "new fact")
        hint = "; see `memory review`" if report.facts_suggested else ""
        yield f"A model read {counted(report.prompts_sent, 'prompt')} and suggested {facts}{hint}."


def _sessions_read(report: LearnReport) -> str:
    news = [
        counted(report.facts_added, "new fact"),
        counted(report.evidence_added, "new piece", "new pieces") + " of evidence",
    ]
    news += [f"{report.evidence_withdrawn:,} withdrawn"] if report.evidence_withdrawn else []
    return f"Read {counted(report.sessions, 'session')}: {', '.join(news)}."


def timeline_lines(found: Timeline, page: Page) -> Iterator[str]:
    """Events and facts under their days, then the relations."""
    entries = in_order([*found.events, *found.facts])
    place = found.project or "any project"
    period = f" as of {found.as_of:%Y-%m-%d %H:%M} UTC" if found.as_of else ""
    if not entries:
        yield from page.wrap(f'Nothing is recorded about "{found.entity}" in {place}{period}.')
        yield page.paint("`search` finds any words, in every project.", "dim")
        return
    yield page.title(found.entity)
    counts = f"{counted(len(found.events), 'event')} and {counted(len(found.facts), 'fact')}"
    yield from page.wrap(f"{counts} in {place}{period or '; times are UTC'}", style="dim")
    if found.left_out:
        yield page.paint(f"{found.left_out:,} earlier ones left out; --limit 0 shows all", "dim")
    widths = (max(len(e.agent or "") for e in entries), max(len(_entry_label(e)) for e in entries))
    for day, of_day in groupby(entries, lambda e: f"{e.at:%Y-%m-%d}" if e.at else "Undated"):
        yield from page.heading(day)
        for entry in of_day:
            yield from _timeline_entry_lines(entry, widths, page)
    yield from _relation_lines(found, page)


def health_lines(health: Health, page: Page) -> Iterator[str]:
    """The files that were read, then each finding under its `path:line`, which editors open."""
    if health.files:
        yield page.title(f"Instruction files of {health.project}")
        rows = [
            (one_line(file.path), wording.counted(file.lines, "line"), wording.size(file.bytes))
            for file in health.files
        ]
        yield from page.table(rows, "<>>")
    else:
        yield page.title(f"No instruction files were found for {health.project}.", "plain")
    for finding in health.findings:
        yield ""
        yield from _finding_lines(finding, page)
    if health.files or health.findings:
        yield ""
        yield f"{wording.counted(len(health.findings), 'finding')}. No file was changed."


def _doubts(fact: Fact) -> Iterator[str]:
    if fact.state == "superseded":
        yield f"superseded by {fact.successor} on {_day(fact.ended_at)}"
    elif fact.state == "stale":
        yield f"stale: {fact.stale_reason}"
    elif fact.state in ("pending", "rejected"):
        yield fact.state
    if fact.conflicts:
        yield f"conflicts with {', '.join(fact.conflicts)}"
    if fact.flag:
        yield f"flagged: {fact.flag}"


def _corroboration(fact: Fact) -> str:
    return f"{counted(fact.sessions, 'session')}, {counted(fact.agents, 'agent')}"


def _day(moment: datetime | None) -> str:
    return moment.date().isoformat() if moment else ""


def _timeline_entry_lines(
    entry: TimelineEvent | TimelineFact, widths: tuple[int, int], page: Page
) -> Iterator[str]:
    label = _entry_label(entry)
    style: Style = "cyan" if isinstance(entry, TimelineFact) else _STATUS_STYLES.get(label, "plain")
    start = pad(f"  {entry.at:%H:%M}" if entry.at else "", _TIME_WIDTH)
    start += f"{pad(one_line(entry.agent or ''), widths[0])}  {page.paint(label, style)}"
    yield from page.wrap(_entry_text(entry), _TIME_WIDTH + sum(widths) + 4, first=start)
    source = str(entry.source_refs[0]) if entry.source_refs else _without_reference(entry)
    source += f" · on {entry.machine}" if entry.machine else ""
    yield " " * _TIME_WIDTH + page.title(source, "dim")


def _entry_label(entry: TimelineEvent | TimelineFact) -> str:
    return entry.kind if isinstance(entry, TimelineFact) else _VERBS.get(entry.status, entry.status)


def _without_reference(entry: TimelineEvent | TimelineFact) -> str:
    is_manual = isinstance(entry, TimelineFact) and entry.origin == "manual"
    return "typed by hand" if is_manual else "added by an agent"


def _entry_text(entry: TimelineEvent | TimelineFact) -> str:
    if isinstance(entry, TimelineEvent):
        details = [f"by {entry.command}"] if entry.command not in (None, entry.name) else []
        details += [f"with {entry.error}"] if entry.error not in (None, entry.name) else []
        return "\n".join([entry.name, *details])
    notes = [entry.id]
    if entry.ended_at:
        notes.append(f"replaced on {entry.ended_at:%Y-%m-%d}")
    elif entry.state != "active":
        notes.append(entry.state)
    return f"{entry.text} [{', '.join(notes)}]"


def _relation_lines(found: Timeline, page: Page) -> Iterator[str]:
    objects: dict[tuple[str, str], dict[str, None]] = {}
    for relation in found.relations:
        objects.setdefault((relation.subject, relation.relation), {})[relation.object] = None
    if objects:
        yield from page.heading("Relations")
    for (subject, name), named in objects.items():
        shown = [f'"{error}"' for error in named] if name == "failed_with" else named
        sentence = f"{subject} {name.replace('_', ' ')} {', '.join(shown)}"
        yield from page.wrap(sentence, 4, first="  -")


def _finding_lines(finding: HealthFinding, page: Page) -> Iterator[str]:
    place = ":".join(str(part) for part in (finding.path, finding.line) if part) or "In no file"
    check = page.paint(
        finding.check.replace("_", " "), "red" if finding.check == "secret" else "yellow"
    )
    yield f"{page.title(place)}  {check}"
    yield from page.wrap(finding.message + (f" [{finding.fact_id}]" if finding.fact_id else ""), 2)
    for ref in finding.source_refs[-1:]:
        yield f"  {page.title(str(ref), 'dim')}"
