"""A session made ready to share. Its text is masked and cut, so a format only lays it out."""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Any

from agent_session_context.features.inspect.values import MessageKind
from agent_session_context.model.events import Usage
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Move, PairedCall
from agent_session_context.text import wording


@dataclass(frozen=True, slots=True)
class Diff:
    """The change to one file. The counts are of the whole, even where `text` is cut."""

    path: str
    text: str
    added: int
    removed: int


@dataclass(frozen=True, slots=True)
class Output:
    """One result of a call. `detail` says so if it is not the whole output."""

    ref: SourceRef
    text: str
    detail: str | None


@dataclass(slots=True, kw_only=True)
class Entry:
    """One part of a message."""

    kind: MessageKind
    ref: SourceRef
    at: datetime | None
    text: str
    detail: str | None = None
    move: int | None = None
    """The index of the model's move in which it said or asked for this."""
    undone: bool = False


@dataclass(slots=True, kw_only=True)
class ToolUse(Entry):
    """A call with its results. `text` is its input, less what `diffs` shows."""

    name: str
    subject: str
    """One short line: its command, path or URL."""
    arguments: Any
    diffs: list[Diff]
    outcome: PairedCall
    """For its status, timing and span. The text in it is not masked."""
    outputs: list[Output] = field(default_factory=list)
    plan_ref: SourceRef | None = None
    """The plan that `arguments` hold whole, and `text` only points to."""

    @property
    def status(self) -> str:
        """The word for how it ended."""
        return wording.outcome(self.outcome.status, self.outcome.cancelled)


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    """All that a document shows."""

    uid: str
    agent: str
    agent_version: str | None
    title: str
    project: str | None
    branch: str | None
    model: str | None
    started_at: datetime | None
    updated_at: datetime | None
    usage: Usage | None
    responses: int
    partial_responses: int
    entries: list[Entry]
    moves: list[Move]
    masked_secrets: int | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    partial: bool

    @property
    def calls(self) -> list[ToolUse]:
        """The calls, in order."""
        return [entry for entry in self.entries if isinstance(entry, ToolUse)]

    @property
    def prompts(self) -> list[Entry]:
        """The prompts, in order."""
        return [entry for entry in self.entries if entry.kind == "prompt"]
