"""What reading one session yields. These cross between processes, so they are plain and small."""

from typing import NamedTuple

from agent_session_context.features.memory.storage.schema import key_of
from agent_session_context.features.memory.values import Kind, Origin
from agent_session_context.model.messages import Message

_UNIQUE_ID = 16  # a shorter id may be a counter, which every session has


class Spot(NamedTuple):
    """A part of a message."""

    message: int
    part: int
    at: float | None
    digest: str
    identity: str
    """What a fork's copy of the message shares with it, and a stranger does not."""

    @property
    def event(self) -> str:
        """The same for the copies of this part in every session."""
        return key_of(self.identity, self.digest)


class Typed(NamedTuple):
    """A message's identity, as in `Spot`, and the digests of the parts that a person typed."""

    identity: str
    digests: tuple[str, ...]

    def refutes(self, event: str, digest: str) -> bool:
        """Whether stored evidence cites this very message for words that nobody typed there."""
        return digest not in self.digests and event == key_of(self.identity, digest)


class Quoted(NamedTuple):
    """A spot, and the masked words that stand for it."""

    spot: Spot
    quote: str


class Finding(NamedTuple):
    """One occurrence of a fact. Its text holds no secret."""

    kind: Kind
    text: str
    origin: Origin
    places: tuple[Quoted, ...]
    context: str = ""
    files: tuple[str, ...] = ()
    everywhere: bool = False


class Happening(NamedTuple):
    """A row of the timeline."""

    message: int
    part: int
    at: float | None
    kind: str
    name: str
    status: str
    event: str


def spot_in(message: Message, part: int, digest: str, at: float | None) -> Spot:
    """A part's spot. A fork may stamp its copies anew, so time counts only for want of an id."""
    key = message.id or message.turn_id or ""
    identity = key if len(key) >= _UNIQUE_ID else f"{key or message.index}@{at}"
    return Spot(message.index, part, at, digest, identity)
