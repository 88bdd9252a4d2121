"""The values that `inspect` returns."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent_session_context.model.messages import Role, Status
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session

ConversationFormat = Literal["text", "markdown", "json"]
MessageKind = Literal[
    "prompt",
    "reply",
    "plan",
    "call",
    "result",
    "stop",
    "compaction",
    "injected",
    "thinking",
    "attachment",
]


@dataclass(frozen=True, slots=True, kw_only=True)
class ConversationMessage:
    """One part of a message. `role` is `user` only for a person's words."""

    role: Role
    kind: MessageKind
    text: str
    source_refs: tuple[SourceRef, ...]
    turn: int
    """Counts prompts from 1; 0 is what came before the first."""
    at: datetime | None
    detail: str | None = None
    """Which sort of its kind it is, such as `feedback`, `rate_limit` or `hook_output`.
    For a plan, what became of it."""
    tool: str | None = None
    """The name of the call that it belongs to, which `status` and `span` are also about."""
    status: Status | None = None
    exit_code: int | None = None
    span: str | None = None
    target: bool = False
    """Whether the given reference or span points to it."""
    undone: bool = False
    """Whether a rewind took it back."""
    omitted_chars: int = 0
    """How much was cut from `text`. Inspecting its reference gives the whole."""
    omitted_before: int = 0
    """How many messages are left out between the one shown before it and this one."""
    cancelled: bool = False
    """With `interrupted`: the client dropped the call before it ran."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Conversation:
    """An excerpt of one session. `notes` says what was left out, and how to get it."""

    session: Session
    turn_count: int
    """Of the whole session."""
    messages: tuple[ConversationMessage, ...]
    omitted_messages: int
    """How many more could be shown. Thinking never counts."""
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    partial: bool
