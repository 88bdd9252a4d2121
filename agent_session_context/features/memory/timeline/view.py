"""A timeline as text."""

from collections.abc import Iterator
from itertools import groupby

from agent_session_context.features.memory.timeline.api import in_order
from agent_session_context.features.memory.timeline.values import (
    Timeline,
    TimelineEvent,
    TimelineFact,
)
from agent_session_context.render.page import STATUS_STYLES, Page, Style, pad
from agent_session_context.text.escaping import one_line
from agent_session_context.text.wording import counted

_STYLES: dict[str, Style] = {**STATUS_STYLES, "passed": "green", "failed": "red", "seen": "red"}
_VERBS = {"ok": "passed", "error": "failed", "rejected": "refused", "unknown": "ran"}
_TIME_WIDTH = len("  09:30  ")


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
    widths = (max(len(e.agent or "") for e in entries), max(len(_label(e)) for e in entries))
    for day, of_day in groupby(entries, lambda e: f"{e.at:%Y-%m-%d}" if e.at else "Undated"):
        yield from page.heading(day)
        for entry in of_day:
            yield from _entry_lines(entry, widths, page)
    yield from _relation_lines(found, page)


def _entry_lines(
    entry: TimelineEvent | TimelineFact, widths: tuple[int, int], page: Page
) -> Iterator[str]:
    label = _label(entry)
    style: Style = "cyan" if isinstance(entry, TimelineFact) else _STYLES.get(label, "plain")
    start = pad(f"  {entry.at:%H:%M}" if entry.at else "", _TIME_WIDTH)
    start += f"{pad(one_line(entry.agent or ''), widths[0])}  {page.paint(label, style)}"
    yield from page.wrap(_text(entry), _TIME_WIDTH + sum(widths) + 4, first=start)
    source = str(entry.source_refs[0]) if entry.source_refs else _without_reference(entry)
    yield " " * _TIME_WIDTH + page.title(source, "dim")


def _label(entry: TimelineEvent | TimelineFact) -> str:
    return entry.kind if isinstance(entry, TimelineFact) else _VERBS.get(entry.status, entry.status)


def _without_reference(entry: TimelineEvent | TimelineFact) -> str:
    is_manual = isinstance(entry, TimelineFact) and entry.origin == "manual"
    return "typed by hand" if is_manual else "added by an agent"


def _text(entry: TimelineEvent | TimelineFact) -> str:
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
