"""The parts of a session that can be searched, and their text."""

import re
import zlib
from collections.abc import Iterator
from functools import lru_cache
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.features.search.values import SearchRole
from agent_session_context.model.messages import (
    Call,
    Message,
    Part,
    Plan,
    Reply,
    Result,
    Words,
    only_proposes,
)
from agent_session_context.readers.storage.documents import read_spilled
from agent_session_context.shell.splitter import split
from agent_session_context.text.masking import mask, mask_data
from agent_session_context.text.masking.heuristics import LONGEST_NAME, classify

_ROLES: dict[type, SearchRole] = {
    Words: "user",
    Reply: "assistant",
    Plan: "assistant",
    Call: "tool_call",
    Result: "tool_result",
}
_SEARCH_TOOL = "search_sessions_history"
_SEARCH_COMMAND = re.compile(
    r"agent[-_]session[-_]context\S*(?:\s+--(?:demo|home[=\s]\S+))*\s+search\s"
)


class Place(NamedTuple):
    """All that the index keeps about a passage, apart from its words."""

    message: int
    part: int
    offset: int | None
    role: SearchRole
    tool: str | None
    at: float | None
    turn: int
    position: int | None
    """Its number among the things said, by which its neighbours are found. None for a tool's."""


class Passage(NamedTuple):
    """One searchable part."""

    place: Place
    part: Part
    echo: bool
    """Whether it is an agent's own use of this search, which only repeats a query and its hits."""


class Splitter:
    """Takes a session's messages in order, and numbers their passages."""

    def __init__(self, capture: Capture) -> None:
        self.steps = Steps(capture)
        self.position = 0
        self._own_searches: set[str] = set()
        """The spans of the calls that do nothing but use this search."""

    def split(self, message: Message) -> Iterator[Passage]:
        """The message's passages. Thinking and injected text have none."""
        at = message.at.timestamp() if message.at else None
        for step in self.steps.add(message):
            part, call = step.part, step.call
            if (role := _ROLES.get(type(part))) is None:
                continue
            tool, echo, position = None, False, None
            if call and isinstance(part, Call):
                tool, echo = call.name, _is_search(part)
                if echo and _is_alone(part):
                    self._own_searches.add(call.span)
                if only_proposes(part, message):
                    continue
            elif isinstance(part, Result):
                tool, echo = (call.name, call.span in self._own_searches) if call else (None, False)
            else:
                position = self.position = self.position + 1
            place = Place(
                message.index, step.position, message.offset, role, tool, at, step.turn, position
            )
            yield Passage(place, part, echo)


def raw_text(part: Part) -> str:
    """A part's searchable text as recorded. It must be masked before it is kept or shown."""
    if isinstance(part, Call):
        return _arguments(part.input) or part.command or ""
    if isinstance(part, Result):
        return read_spilled(part.spill_path) or part.text or ""
    return part.text if isinstance(part, Words | Reply | Plan) else ""


def masked_text(part: Part) -> str:
    """A part's searchable text, without its secrets."""
    if isinstance(part, Call) and _may_name_a_secret(part.input):
        return mask(_arguments(mask_data(part.input)) or part.command or "")
    return mask(raw_text(part))


def checksum(masked: str) -> int:
    """Tells whether a passage has changed. One of the raw text would let a password be guessed."""
    return zlib.crc32(masked.encode(errors="replace"))


def _arguments(value: object) -> str:
    """The values of a call's input, without JSON's escapes. A list reads as a command line."""
    pieces: list[str] = []
    waiting: list[tuple[str, str, object]] = [("", "", value)]
    while waiting:
        separator, name, item = waiting.pop()
        if isinstance(item, dict):
            waiting += [("\n", f"{key}=", inner) for key, inner in reversed(item.items())]
        elif isinstance(item, list | tuple):
            waiting += [(" ", "", inner) for inner in reversed(item)]
        elif isinstance(item, str):
            pieces += [separator, item]
        elif item is not None:  # a number or a flag means nothing without its name
            pieces += [separator, name, str(item).lower()]
    return "".join(pieces[1:])


def _may_name_a_secret(arguments: object) -> bool:
    """An argument's name may be all that shows it to be a secret, but looking doubles the work."""
    if not isinstance(arguments, dict):
        return not isinstance(arguments, str)
    return any(
        isinstance(value, dict | list | tuple) or _is_telling(name)
        for name, value in arguments.items()
    )


@lru_cache(maxsize=1024)
def _is_telling(name: object) -> bool:
    return name == "value" or classify(str(name)[-LONGEST_NAME:]) is not None


def _is_search(call: Call) -> bool:
    if call.tool_class == "script":
        source = _arguments(call.input)
        return _SEARCH_TOOL in source or bool(_SEARCH_COMMAND.search(source))
    return _SEARCH_TOOL in call.name or bool(_SEARCH_COMMAND.search(call.command or ""))


def _is_alone(call: Call) -> bool:
    """Whether the search is all that the call does, apart from changing folder."""
    commands = (segment.command for segment in split(call.command or "") if not segment.is_filter)
    return all(_SEARCH_COMMAND.search(" ".join((c.program, *c.args, ""))) for c in commands)
