"""A passage is a searchable part: its text, its location, and how far a session was read."""

import zlib
from functools import lru_cache
from typing import NamedTuple

import msgspec

from agent_session_context.features.search.values import SearchRole
from agent_session_context.model.messages import (
    Call,
    Part,
    Plan,
    Reply,
    Result,
    Words,
)
from agent_session_context.readers.storage.documents import read_spilled
from agent_session_context.sessions.changes import Bookmark
from agent_session_context.sessions.family import Member
from agent_session_context.text.masking import mask, mask_data
from agent_session_context.text.masking.heuristics import LONGEST_NAME, classify


class PassageLocation(NamedTuple):
    """All that the index keeps about a passage, apart from its tokens."""

    message: int
    part: int
    offset: int | None
    role: SearchRole
    tool: str | None
    at: float | None
    turn: int
    position: int | None
    """Its number in the dialogue, by which its neighbours are found. None for a tool's passage."""


class Checkpoint(msgspec.Struct, frozen=True):
    """Where to resume reading a growing file, and the counters at that point."""

    bookmark: Bookmark
    settled: int
    """The last message that need not be read again."""
    turn: int
    position: int


class ReadState(msgspec.Struct, omit_defaults=True):
    """What is known about a session only after reading it to its end."""

    undone: set[int] = set()
    spawned: dict[str, int] = {}
    damaged: bool = False
    turns: int = 0
    checkpoint: Checkpoint | None = None
    is_all_undone: bool = False
    """For a subagent, whether the turn that led to it was taken back."""

    def was_undone(self, location: PassageLocation) -> bool:
        """Whether a passage of this session was taken back."""
        return self.is_all_undone or location.message in self.undone

    def sync_with(self, member: Member) -> None:
        """Give the family walk this session's subagents and rewinds, and take its ancestors'."""
        member.capture.spawned, member.capture.undone = self.spawned, self.undone
        self.is_all_undone = member.undone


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
    """Detects a changed passage. A checksum of the raw text would let a password be guessed."""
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
        isinstance(value, dict | list | tuple) or _is_secret_name(name)
        for name, value in arguments.items()
    )


@lru_cache(maxsize=1024)
def _is_secret_name(name: object) -> bool:
    return name == "value" or classify(str(name)[-LONGEST_NAME:]) is not None
