"""The values that `loop` returns. They hold names and sizes, never text."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Role, Status, StopReason
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Speaker

EndingName = Literal["answered", "stopped_in_the_loop", "not_a_model_record", "empty"]

HANDED_OVER = "handed_over"
"""The name of a plan that was approved in another session, and is this one's task."""


@dataclass(frozen=True, slots=True)
class SessionName:
    """Which session a value is about, with no path or title."""

    agent: str
    id: str
    uid: str


@dataclass(frozen=True, slots=True)
class PartSize:
    """A part without its content. `name` is a tool's, or the kind of prompt or injected text."""

    type: str
    name: str | None
    bytes: int | None


@dataclass(frozen=True, slots=True)
class RoundTrip:
    """One speaker's move. `recorded` is true when the store itself groups its records."""

    index: int
    speaker: Speaker
    recorded: bool
    roles: tuple[Role, ...]
    at: datetime | None
    model: str | None
    usage: Usage | None
    parts: tuple[PartSize, ...]
    undone: bool = False
    source_refs: tuple[SourceRef, ...] = ()
    """One for each of `parts`, in their order. `index` is only a count, and opens nothing."""
    final: bool | None = None
    """False if `usage` was recorded before the response had ended, so that it may be too low."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call and its outcome. `asked_in` and `answered_in` are round trip indexes."""

    name: str
    call_id: str | None
    input_bytes: int
    result_bytes: int | None
    asked_in: int
    answered_in: int | None
    answered: bool
    status: Status
    span: str
    source_refs: tuple[SourceRef, ...]
    nested: bool
    undone: bool
    cancelled: bool = False
    """With `interrupted`: the client dropped it before it ran."""
    plan_ref: SourceRef | None = None
    """The plan that it put to the person."""


@dataclass(frozen=True, slots=True, eq=False)
class Ending:
    """How the record stops. It is equal to its name: `loop.ending == "answered"`."""

    name: EndingName
    detail: str
    inferred: bool = True
    recorded_reason: StopReason | None = None

    def __eq__(self, other: object) -> bool:
        if isinstance(other, Ending):
            return (self.name, self.recorded_reason) == (other.name, other.recorded_reason)
        return self.name == other

    def __hash__(self) -> int:
        return hash(self.name)

    def __str__(self) -> str:
        return self.name


@dataclass(frozen=True, slots=True)
class Loop:
    """Who spoke when, what was called, and how it ended."""

    session: SessionName
    round_trips: tuple[RoundTrip, ...]
    tool_calls: tuple[ToolCall, ...]
    ending: Ending
    recorded: bool
    warnings: tuple[str, ...] = ()
    partial: bool = False
