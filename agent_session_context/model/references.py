"""References: the lasting addresses that every claim cites, and their one parser."""

from dataclasses import dataclass

from agent_session_context.model.errors import ReferenceNotFound
from agent_session_context.text.lazy_regex import lazy_regex

_NUMBER = "[0-9]{1,12}"
_PLACE = lazy_regex(
    rf"(?:(?P<session>.+?)/)??(?:call:(?P<call>.+)"
    rf"|message:(?P<message>{_NUMBER})(?:/part:(?P<part>{_NUMBER}))?)"
)
_SHORT = lazy_regex(rf"({_NUMBER}):({_NUMBER})")
_FORMS = "12:1, UID/message:12, UID/message:12/part:1 or UID/call:ID"


@dataclass(frozen=True, slots=True, order=True)
class SourceRef:
    """One part of one message. Both count from 1, and neither moves as the session grows."""

    session_uid: str
    message_index: int
    part_index: int

    def __str__(self) -> str:
        return f"{self.session_uid}/message:{self.message_index:06}/part:{self.part_index:06}"

    @property
    def short(self) -> str:
        """The form used where the session is already known, such as `12:1`."""
        return f"{self.message_index}:{self.part_index}"

    @classmethod
    def parse(cls, text: str, session_uid: str | None = None) -> "SourceRef | None":
        """Read the full form, or the short one if `session_uid` is given. None if it is neither."""
        name, target = _parsed(text.strip())
        uid = name or session_uid
        if uid and target and target.message is not None:
            return cls(uid, target.message, 1 if target.part is None else target.part)
        return None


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


def parse_target(text: str) -> tuple[str | None, Target | None]:
    """The session's name, if the text has one, and the place in it, if it has one.

    Raises ReferenceNotFound for a reference that is not well formed.
    """
    bare = text.strip().strip("[]`")
    name, target = _parsed(bare)
    if target is not None:
        return name, target
    if "/message:" in bare or "/call:" in bare:
        raise _not_a_reference(text)
    return text, None


def parse_place(text: str) -> tuple[str | None, Target]:
    """Like `parse_target`, for text that must name a place."""
    name, target = parse_target(text)
    if target is None:
        raise _not_a_reference(text)
    return name, target


def _parsed(text: str) -> tuple[str | None, Target | None]:
    if short := _SHORT.fullmatch(text):
        return None, Target(int(short[1]), int(short[2]))
    if found := _PLACE.fullmatch(text):
        message, part = (int(n) if n else None for n in (found["message"], found["part"]))
        return found["session"], Target(message, part, found["call"])
    return None, None


def _not_a_reference(text: str) -> ReferenceNotFound:
    return ReferenceNotFound(f'"{text}" is not a reference or span; the forms are {_FORMS}')
