"""Reads every form in which a place in a session is printed."""

import re
from dataclasses import dataclass

from agent_session_context.model.errors import ReferenceNotFound

_NUMBER = "[0-9]{1,12}"
_PLACE = re.compile(
    rf"(?:(?P<session>.+?)/)??(?:call:(?P<call>.+)"
    rf"|message:(?P<message>{_NUMBER})(?:/part:(?P<part>{_NUMBER}))?)"
)
_SHORT = re.compile(rf"({_NUMBER}):({_NUMBER})")
_FORMS = "12:1, UID/message:12, UID/message:12/part:1 or UID/call:ID"


@dataclass(frozen=True, slots=True)
class Target:
    """A part, all the parts of a message, or a call with its results."""

    message: int | None = None
    part: int | None = None
    call: str | None = None

    def __str__(self) -> str:
        if self.call is not None:
            return f"call:{self.call}"
        return f"message:{self.message}" + ("" if self.part is None else f"/part:{self.part}")


def parse(text: str) -> tuple[str | None, Target | None]:
    """The session's name, if the text has one, and the place in it, if it has one.

    Raises ReferenceNotFound for a reference that is not well formed.
    """
    bare = text.strip().strip("[]`")
    if short := _SHORT.fullmatch(bare):
        return None, Target(int(short[1]), int(short[2]))
    if found := _PLACE.fullmatch(bare):
        message, part = (int(n) if n else None for n in (found["message"], found["part"]))
        return found["session"], Target(message, part, found["call"])
    if "/message:" in bare or "/call:" in bare:
        raise _not_a_reference(text)
    return text, None


def parse_place(text: str) -> tuple[str | None, Target]:
    """Like `parse`, for text that must name a place."""
    name, target = parse(text)
    if target is None:
        raise _not_a_reference(text)
    return name, target


def _not_a_reference(text: str) -> ReferenceNotFound:
    return ReferenceNotFound(f'"{text}" is not a reference or span; the forms are {_FORMS}')
