"""An injection as the exact text that is printed."""

from collections.abc import Iterator
from itertools import groupby
from textwrap import indent

from agent_session_context.features.memory.injection.values import (
    NOTICE,
    Injection,
    InjectionFormat,
    InjectionItem,
    Section,
)
from agent_session_context.render import json
from agent_session_context.text import marker
from agent_session_context.text.escaping import one_line, printable

HEADINGS: dict[Section, str] = {
    "rules": "Rules that the user gave",
    "news": "From other live sessions",
    "handoff": "Latest other session",
    "facts": "Related facts",
    "commands": "Commands that worked",
    "skills": "Skills",
    "live": "Live state",
}


def render_injection(injection: Injection, format: InjectionFormat = "text") -> str:
    """What `inject` prints. As text, that is nothing at all if there are no items."""
    if format == "json":
        return "\n".join(json.document(injection)) + "\n"
    if not injection.items:
        return ""
    return marker.wrap(marker.defuse("\n".join(_lines(injection)))) + "\n"


def _lines(injection: Injection) -> Iterator[str]:
    yield NOTICE
    for section, items in groupby(injection.items, lambda item: item.section):
        yield f"\n{HEADINGS[section]}:"
        yield from map(item_text, items)
    if injection.left_out:
        yield f"\n{injection.left_out:,} more left out."


def item_text(item: InjectionItem) -> str:
    """An item's line, and under it a skill's body."""
    label = item.name or (item.kind if item.section == "facts" else None)
    words = [f"{label}: {item.text}" if label else item.text]
    if item.id:
        words.append(f"[{' '.join(_provenance(item))}]")
    if item.conflicts:
        words.append(f"(conflicts with {', '.join(item.conflicts)})")
    if item.why:
        words.append(f"({item.why})")
    line = f"- {one_line(' '.join(words))}"
    return f"{line}\n{indent(printable(item.body), '  | ', bool)}" if item.body else line


def _provenance(item: InjectionItem) -> Iterator[str]:
    yield str(item.id)
    yield f"{item.at:%Y-%m-%d}" if item.at else "undated"
    yield "typed by hand" if item.origin == "manual" else str(item.origin)
    yield from map(str, item.source_refs)
