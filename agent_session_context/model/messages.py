"""Messages and their parts: the one shape into which every agent's records are read.

These are msgspec structs, not dataclasses, because a long session makes millions of them.
"""

from datetime import datetime
from typing import Any, Literal

import msgspec

Role = Literal["user", "assistant", "tool", "system", "error"]
PromptKind = Literal["message", "feedback", "answer", "goal"]
Status = Literal["ok", "error", "rejected", "interrupted", "pending", "unknown"]
Refuser = Literal["person", "rule", "auto_mode"]
StopReason = Literal["interrupted", "rate_limit", "auth_error", "api_error"]
ToolClass = Literal[
    "shell",
    "shell_control",
    "file_read",
    "file_search",
    "file_write",
    "file_edit",
    "web_fetch",
    "web_search",
    "delegate",
    "skill",
    "mcp",
    "script",
    "other",
]

OPENS_A_TURN: tuple[PromptKind, ...] = ("message", "goal")
RAN: tuple[Status, ...] = ("ok", "error", "unknown")
"""The statuses of a call that was neither refused nor stopped, and is not still running."""


class Value(msgspec.Struct, frozen=True, gc=False, tag=True, omit_defaults=True):
    """The base of all that readers yield: immutable, free of cycles, and serialisable."""


class Words(Value, frozen=True):
    """What a person typed, exactly, less only the wrappers that the client added."""

    text: str
    kind: PromptKind = "message"
    pasted: tuple[str, ...] = ()
    """The stretches of `text` that the client marked as pasted."""


class Reply(Value, frozen=True):
    """What the model said to the person."""

    text: str
    interim: bool = False
    """Whether the store says that the turn goes on after it."""


class Plan(Value, frozen=True):
    """What the agent proposes to do: its own words, which the person may approve. Never a prompt.

    The verdict is the result of `call_id`, or else an injected `plan_approval` after the plan.
    """

    text: str
    call_id: str | None = None
    """The call that put it to the person: `ok` approves it, and `rejected` declines it."""
    handed_over: bool = False
    """Whether it was approved in another session, and opens this one as its task."""
    planned_in: str | None = None
    """That session's uid, if it is recorded."""
    path: str | None = None
    """The file in which the agent drafted it, which is no part of the work."""
    approved: bool | None = None
    carried_out_in: str | None = None
    """With `approved`, the verdict as an export states it: the evidence may not be in the file."""


class Thinking(Value, frozen=True):
    """The model's reasoning. Only its size is shown, unless an export asks for it."""

    text: str


class Injected(Value, frozen=True):
    """Text that reached the model but that nobody typed there.

    Kinds shared by all agents: `compaction_summary`, `delegated_task`, `instructions`,
    `hook_output`, `shell_command` (a person's `!` line or its output), `plan_approval` (what a
    button sends to approve the latest plan), `provider_meta`.
    """

    kind: str
    text: str


class PlanItem(Value, frozen=True):
    """One step of the agent's own to-do list."""

    text: str
    status: Literal["pending", "in_progress", "completed", "cancelled"]


class Call(Value, frozen=True):
    """A tool use. The fields after `input` say what it means in the same way for every agent."""

    id: str | None
    """The agent's own id for the call, or a lasting key that the reader made for it."""
    name: str
    input: Any = None
    tool_class: ToolClass | None = None
    command: str | None = None
    url: str | None = None
    paths: tuple[str, ...] = ()
    """Absolute paths that it reads or searches."""
    edits: tuple[str, ...] = ()
    """Absolute paths that it changes if it succeeds."""
    mcp_server: str | None = None
    mcp_tool: str | None = None
    plan: tuple[PlanItem, ...] | None = None
    """The whole to-do list as it stands if the call succeeds."""
    nested: bool = False
    script_index: int | None = None
    """For a nested call, the index of the message that holds the script which made it."""
    started_at: datetime | None = None
    """When it began, where that is not the time of its message."""
    repeat: int | None = None
    """How many earlier calls had this id, where the reader leaves some of them out."""
    cwd: str | None = None
    """The folder in which `command` starts."""
    background: bool = False
    """Whether `command` was left running, so that its first result only says that it started."""


class Result(Value, frozen=True):
    """How the nearest earlier call with this id ended. A second result corrects the first."""

    call_id: str | None
    """None pairs it with the call just before it."""
    status: Status
    text: str | None = None
    """None where the store keeps the outcome but not the output."""
    size: int | None = None
    """Its bytes as recorded, where the reader has taken a header off `text`."""
    exit_code: int | None = None
    duration_ms: int | None = None
    refused_by: Refuser | None = None
    truncated: bool = False
    spill_path: str | None = None
    """A file in the store that holds the whole output."""
    reads: tuple[str, ...] = ()
    """Files read that the call itself did not name."""
    edits: tuple[str, ...] = ()
    """Files changed, where the store records them; they replace the call's."""
    plan: tuple[PlanItem, ...] | None = None
    cancelled: bool = False
    """With `interrupted`: the client dropped the call before it ran, as when a sibling failed."""
    background: bool = False
    """Whether the client stopped waiting for the command or subagent, and left it running."""
    printed: str | None = None
    """For the late outcome of a command, its output, which other results have as their `text`."""

    @property
    def output(self) -> str:
        """What to judge the call by."""
        return self.printed or self.text or ""

    @property
    def is_answer(self) -> bool:
        """False where it only says that no outcome is recorded, yet or ever."""
        return self.status != "pending" and (self.status != "unknown" or self.text is not None)

    @property
    def bytes(self) -> int | None:
        """The size of the output, or None if it was not kept."""
        return self.size or (None if self.text is None else byte_size(self.text))


class Compaction(Value, frozen=True):
    """The point where the model's context was replaced by a summary."""

    trigger: Literal["manual", "auto"] | None = None
    tokens_before: int | None = None


class Stop(Value, frozen=True):
    """A turn ended early: the person stopped it, or the client could not reach the model."""

    reason: StopReason
    text: str = ""


class Opaque(Value, frozen=True):
    """An image or a block of unknown type. It keeps its place so that later parts keep theirs."""

    kind: Literal["image", "other"]
    size: int | None = None


Part = Words | Reply | Plan | Thinking | Injected | Call | Result | Compaction | Stop | Opaque


class Message(Value, frozen=True):
    """One record of the conversation.

    `index` is its place among all the session's records, used or not, from 1. Messages come in
    the order of the conversation, in which indexes nearly always rise. A part's place in `parts`
    is the second half of a reference, so parts derived from a record go after its own blocks.
    """

    index: int
    role: Role
    parts: tuple[Part, ...]
    at: datetime | None = None
    id: str | None = None
    """The store's own key for the record. A fork's copy has the same one."""
    response_id: str | None = None
    """Shared by the messages that the store groups into one model response."""
    model: str | None = None
    offset: int | None = None
    """Where its line starts, in a store of lines: a shortcut for `Reader.message_at`."""
    turn_id: str | None = None
    """The store's key for the turn, where records have none of their own. A fork keeps it."""


def opens_turn(message: Message) -> bool:
    """Whether a turn starts here. Feedback and answers belong to the turn of their call."""
    return any(type(part) is Words and part.kind in OPENS_A_TURN for part in message.parts)


def only_proposes(call: Call, message: Message) -> bool:
    """Whether the call just puts a plan to the person, which the message also has as a part."""
    return any(type(part) is Plan and part.call_id == call.id for part in message.parts[-1:])


def byte_size(value: object) -> int:
    """The UTF-8 size of a text, or of any other value as compact JSON."""
    if type(value) is str:
        return len(value) if value.isascii() else len(value.encode())
    return 0 if value is None else len(msgspec.json.encode(value))


def text_of(part: Part) -> str:
    """All the text in a part; for a call, its input."""
    if isinstance(part, Call):
        if part.input is None or isinstance(part.input, str):
            return part.input or ""
        return msgspec.json.encode(part.input).decode()
    return "" if isinstance(part, Compaction | Opaque) else part.text or ""
