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
    machine: str | None = None
    """The machine that it was pulled from."""
    foreign: bool = False
    """Whether that is a colleague's."""


@dataclass(frozen=True, slots=True)
class PartSize:
    """A part without its content. `name` is a tool's, or the kind of prompt or injected text."""

    type: str
    """Such as `text`, `thinking`, `tool_use`, `tool_result` or `injected`."""
    name: str | None
    bytes: int | None
    """None if it has no text of its own, or that was not kept."""


@dataclass(frozen=True, slots=True)
class RoundTrip:
    """One speaker's move. `recorded` is true when the store itself groups its records."""

    index: int
    """From 1, among the moves of all speakers."""
    speaker: Speaker
    """`harness` gives results and injected text. An `event` is a stop or a compaction."""
    recorded: bool
    roles: tuple[Role, ...]
    """It holds one: that of the move's first message."""
    at: datetime | None
    model: str | None
    usage: Usage | None
    parts: tuple[PartSize, ...]
    undone: bool = False
    """Whether a rewind took it back."""
    source_refs: tuple[SourceRef, ...] = ()
    """One for each of `parts`, in their order. `index` is only a count, and opens nothing."""
    final: bool | None = None
    """False if `usage` was recorded before the response had ended, so that it may be too low."""


@dataclass(frozen=True, slots=True)
class ToolCall:
    """A call and its outcome. `asked_in` and `answered_in` are round trip indexes."""

    name: str
    call_id: str | None
    """The agent's own id for it, if it has one."""
    input_bytes: int
    """The size of its input, as text or as compact JSON."""
    result_bytes: int | None
    """The size of its output. None if there is no result, or its text was not kept."""
    asked_in: int
    answered_in: int | None
    answered: bool
    """Whether a result is recorded, good or bad."""
    status: Status
    """As the agent recorded it, for a shell line as a whole."""
    span: str
    """The address of the call with its result, which `inspect` opens."""
    source_refs: tuple[SourceRef, ...]
    """The call's, then its result's if it has one."""
    nested: bool
    """Whether a script in another call made it, as in Codex's code mode."""
    undone: bool
    """Whether a rewind took it back."""
    cancelled: bool = False
    """With `interrupted`: the client dropped it before it ran."""
    plan_ref: SourceRef | None = None
    """The plan that it put to the person."""


@dataclass(frozen=True, slots=True, eq=False)
class Ending:
    """How the record stops. It is equal to its name: `loop.ending == "answered"`."""

    name: EndingName
    detail: str
    """A fixed sentence that explains `name`."""
    inferred: bool = True
    """Always true: `name` is worked out from the last records."""
    recorded_reason: StopReason | None = None
    """Why the last turn ended early, if the agent recorded that."""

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
    """Whether there are round trips, and the store itself groups every one."""
    warnings: tuple[str, ...] = ()
    partial: bool = False
