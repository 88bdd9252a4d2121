"""Hashes that tell a fork's copy of a message or call from a new one, so that it counts once.

A fork may stamp its copies with a new time, so the time counts only beside an id that is not
random: local servers number their responses `resp_1`, `resp_2` in every session.
"""

from hashlib import blake2b

import msgspec

from agent_session_context.model.messages import Call, Message, text_of
from agent_session_context.model.session import Session

SHORTEST_RANDOM_ID = 20
_SHORTEST_STORED_ID = 16
_DIGEST_BYTES = 8
_OPENING_CHARS = 80


def is_random(key: str | None) -> bool:
    """Whether an id can be taken to be unique. Some models count theirs: `functions.NAME:3`."""
    return key is not None and len(key) >= SHORTEST_RANDOM_ID and not key.startswith("functions.")


def identity(*facts: object) -> int:
    """A digest that is the same in every process."""
    return _digest(msgspec.json.encode(facts))


def stored_identity(message: Message, at: float | None) -> str:
    """A message's identity as memory stores it in evidence and tombstones. It must never change."""
    key = message.id or message.turn_id or ""
    return key if len(key) >= _SHORTEST_STORED_ID else f"{key or message.index}@{at}"


class Identities:
    """Gives each thing in one session an identity. Those that look alike go by their order."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._counts: dict[int, int] = {}

    def of(self, kind: str, message: Message) -> int:
        """That of the next thing of this kind, such as a prompt, which the message holds."""
        key = message.id or message.turn_id
        setting = "" if is_random(key) else message.at or self._session.uid
        # A turn's id is not enough: Codex gives a review's subagent the id of its parent's turn.
        return self._next(f"{kind}\0{key}\0{setting}\0{'' if message.id else _opening(message)}")

    def of_call(self, call: Call, message: Message) -> int:
        """That of the next call."""
        if is_random(call.id):
            return self._next(f"call\0{call.id}\0{call.name}")
        return self.of(f"call {call.id} {call.name}", message)

    def _next(self, facts: str) -> int:
        first = _digest(f"{self._session.agent}\0{facts}".encode("utf-8", "surrogatepass"))
        earlier = self._counts[first] = self._counts.get(first, -1) + 1
        return first + earlier


def _digest(facts: bytes) -> int:
    return int.from_bytes(blake2b(facts, digest_size=_DIGEST_BYTES).digest())


def _opening(message: Message) -> str | None:
    for part in message.parts:
        return part.id if isinstance(part, Call) else text_of(part)[:_OPENING_CHARS]
    return None
