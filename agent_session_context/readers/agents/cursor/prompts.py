"""Tells what a person typed into Cursor from what the client put around it."""

import re
from collections.abc import Sequence
from datetime import UTC, datetime, timedelta

from agent_session_context.model.messages import Injected, Part, Words
from agent_session_context.readers.agents.cursor.records import Block
from agent_session_context.readers.parsing.content import opaque, unwrap

QUERY = "user_query"

# What the Build button sends, at times under the plan's title.
_BUILD = re.compile(
    r"(?:.+\n\n)?Implement the plan as specified, it is attached for your reference\. "
    r"Do NOT edit the plan file itself\.(?:\s+To-do's from the plan have already been created\..*)?"
)
_MONTHS = ("Jan", "Feb", "Mar", "Apr", "May", "Jun", "Jul", "Aug", "Sep", "Oct", "Nov", "Dec")
_TIMESTAMP = re.compile(
    r"<timestamp>\w+, (?P<month>\w{3})\w* (?P<day>\d\d?), (?P<year>\d{4}), "
    r"(?P<hour>\d\d?):(?P<minute>\d\d)\s(?P<half>[AP]M) "
    r"\(UTC(?:(?P<sign>[+-])(?P<hours>\d\d?)(?::(?P<minutes>\d\d))?)?\)</timestamp>"
)


class Prompts:
    """Reads one session's user messages. A subagent's first was written by its parent."""

    def __init__(self, *, delegated: bool) -> None:
        self._delegated = delegated

    def typed(self, text: str) -> Part:
        """Text that is known to be a prompt."""
        delegated, self._delegated = self._delegated, False
        if delegated:
            return Injected("delegated_task", text)
        return Injected("plan_approval", text) if _BUILD.fullmatch(text.strip()) else Words(text)

    def parts(self, blocks: Sequence[Block], *, bare_is_typed: bool = False) -> list[Part]:
        """A message's blocks. `bare_is_typed` says what text is if no block has the tag."""
        bare_is_typed = bare_is_typed and not queries_in(blocks)
        parts: list[Part] = []
        around: list[Part] = []
        for block in blocks:
            if block.text is None:
                parts.append(opaque(block.type))
            elif (wrapped := unwrap(block.text, QUERY)) and wrapped.inside:
                parts.append(self.typed(wrapped.inside))
                around += [Injected("provider_meta", wrapped.outside)] if wrapped.outside else []
            elif bare_is_typed and block.text.strip():
                parts.append(self.typed(block.text))
            else:
                parts.append(Injected("provider_meta", block.text))
        return parts + around


def queries_in(blocks: Sequence[Block]) -> list[str]:
    """What each `<user_query>` in these blocks holds."""
    unwrapped = (unwrap(block.text or "", QUERY) for block in blocks)
    return [found.inside for found in unwrapped if found]


def stated_time(blocks: Sequence[Block]) -> datetime | None:
    """The time, to the minute, that the client wrote before a prompt."""
    preambles = ((block.text or "").partition(f"<{QUERY}>")[0] for block in blocks)
    stamp = next(filter(None, map(_TIMESTAMP.search, preambles)), None)
    if stamp is None:
        return None
    hour = int(stamp["hour"]) % 12 + (12 if stamp["half"] == "PM" else 0)
    offset = timedelta(hours=int(stamp["hours"] or 0), minutes=int(stamp["minutes"] or 0))
    try:
        day = int(stamp["year"]), _MONTHS.index(stamp["month"]) + 1, int(stamp["day"])
        local = datetime(*day, hour, int(stamp["minute"]), tzinfo=UTC)
        return local + offset if stamp["sign"] == "-" else local - offset
    except (ValueError, OverflowError):
        return None
