"""An injection as the exact text that is printed."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import indent

from agent_session_context.features.memory.injection.values import (
    Injection,
    InjectionFormat,
    InjectionItem,
    Section,
)
from agent_session_context.render import json
from agent_session_context.text import marker
from agent_session_context.text.escaping import one_line, printable
from agent_session_context.text.wording import counted

HEADINGS: dict[Section, str] = {
    "rules": "Rules that the user gave",
    "news": "From other live sessions",
    "handoff": "Latest other session",
    "facts": "Related facts",
    "lessons": "Errors that recur here, and what cured them",
    "commands": "Commands most used here (a count takes in variants)",
    "skills": "Skills",
    "live": "Live state",
}
_SOURCES = "Sources: agent-session-context memory why ID"


def render_injection(injection: Injection, format: InjectionFormat = "text") -> str:
    """What `inject` prints. As text, that is nothing at all if there are no items."""
    if format == "json":
        return "\n".join(json.document(injection)) + "\n"
    if not injection.items:
        return ""
    return marker.wrap(marker.defuse("\n".join(_lines(injection)))) + "\n"


def _lines(injection: Injection) -> Iterator[str]:
    yield marker.NOTICE
    for section, items in groupby(injection.items, lambda item: item.section):
        yield f"\n{HEADINGS[section]}:"
        yield from map(item_text, items)
    if injection.left_out:
        yield f"\n{injection.left_out:,} more left out."
    if any(item.id for item in injection.items):
        yield f"\n{_SOURCES}"


def item_text(item: InjectionItem) -> str:
    """An item's line, and under it a skill's body."""
    label = item.name or (item.kind if item.section == "facts" else None)
    label = f"an agent's {item.kind}" if item.origin == "agent" else label
    words = [f"{label}: {item.text}" if label else item.text]
    if item.sessions:
        words.append(f"({counted(item.sessions, 'session')})")
    if item.id:
        words.append(f"[{item.id}]")
    if item.conflicts:
        day = f"{item.at:%Y-%m-%d}" if item.at else "undated"
        words.append(f"({day}; conflicts with {', '.join(item.conflicts)})")
    if item.why:
        words.append(f"({item.why})")
    line = f"- {one_line(' '.join(words))}"
    return f"{line}\n{indent(printable(item.body), '  | ', bool)}" if item.body else line
