"""The shape of the JSON export. An import is checked against it before anything is written."""

from dataclasses import dataclass
from datetime import datetime
from typing import Annotated, Literal, TypedDict

from msgspec import Meta

from agent_session_context.features.memory.values import Kind, Origin, Verb

LAST_SECOND = 10**11

Key = Annotated[str, Meta(pattern="^[0-9a-f]{8,64}$")]
Time = Annotated[datetime, Meta(tz=True)]
Count = Annotated[int, Meta(ge=1, le=10**12)]
Standing = Literal["active", "confirmed", "rejected", "superseded"]
Editor = Literal["manual", "agent"]
Seconds = Annotated[float, Meta(ge=0, le=LAST_SECOND)]


class Replaced(TypedDict, total=False):
    """The stored values that a verdict replaced, which `undo` puts back."""

    project: str
    text: str
    standing: Standing
    edited_as: Editor | None
    confirmed_at: Seconds | None
    deferred_until: Seconds | None
    flag: str | None
    files: list[str]
    successor: Key | None
    ended_at: Seconds | None
    event: Key


@dataclass(frozen=True, slots=True)
class ExportedEvidence:
    """One place where a fact was said or seen. Rows with the same `event` are one occurrence."""

    event: Key
    origin: Origin
    quote: str
    at: Time | None
    session: str | None = None
    root: str | None = None
    agent: str | None = None
    message: Count | None = None
    part: Count | None = None
    digest: str | None = None
    context: str = ""


@dataclass(frozen=True, slots=True)
class ExportedVerdict:
    """One entry in a fact's log."""

    verb: Verb
    actor: str
    at: Time
    undone: bool
    earlier: Replaced


@dataclass(frozen=True, slots=True)
class ExportedFact:
    """What is stored about a fact. Its state, origin and counts follow from this."""

    id: Key
    kind: Kind
    text: str
    project: str | None
    standing: Standing
    evidence: tuple[ExportedEvidence, ...]
    verdicts: tuple[ExportedVerdict, ...] = ()
    keys: tuple[Key, ...] = ()
    """Hashes of the wordings that it has had."""
    files: tuple[str, ...] = ()
    edited_as: Editor | None = None
    confirmed_at: Time | None = None
    deferred_until: Time | None = None
    flag: str | None = None
    successor: Key | None = None
    ended_at: Time | None = None


@dataclass(frozen=True, slots=True)
class Tombstone:
    """The hash of something that was forgotten."""

    key: Key
    at: Time


@dataclass(frozen=True, slots=True)
class MemoryExport:
    """The whole file."""

    facts: tuple[ExportedFact, ...]
    forgotten: tuple[Tombstone, ...] = ()
