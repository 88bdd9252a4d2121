"""What the coordination commands return. All text in it is masked."""

from dataclasses import dataclass
from datetime import UTC, datetime
from typing import Literal

from agent_session_context.model.errors import AgentContextError

Severity = Literal["low", "medium", "high", "critical"]
FindingState = Literal["open", "reviewing", "confirmed", "refuted"]
TaskState = Literal["open", "taken", "done"]

REMOTE = "remote:"
"""How the uid of a session on another machine starts."""


class CoordinationError(AgentContextError):
    """The request is not well formed, or names a finding or task that does not allow it."""


class AlreadyHeld(CoordinationError):
    """Another live session has the claim, task or review. The message names it."""


@dataclass(frozen=True, slots=True)
class Claim:
    """A name, or a path or glob relative to the project, that one session has announced as its."""

    name: str
    holder: str
    """A session's uid."""
    note: str | None
    claimed_at: datetime
    expires_at: datetime


@dataclass(frozen=True, slots=True)
class Finding:
    """Something that one session noticed, for another to judge."""

    id: int
    """From 1, in its project."""
    text: str
    severity: Severity
    references: tuple[str, ...]
    """Whatever its author cited, such as a path or a reference into a session."""
    state: FindingState
    author: str
    """A session's uid, as `reviewer` is."""
    reviewer: str | None
    note: str | None
    """The reviewer's reason for the verdict."""
    fact_id: str | None
    """The remembered fact that it became when it was confirmed."""
    created_at: datetime


@dataclass(frozen=True, slots=True)
class Task:
    """Work for one session to take."""

    id: int
    """From 1, in its project."""
    text: str
    state: TaskState
    author: str
    """A session's uid, or `terminal`."""
    holder: str | None
    """The uid of the session that has taken or finished it."""
    claim: str | None
    """What its taker is given a claim on, for a task that came from a handoff."""
    note: str | None
    """What that session said on finishing it."""
    created_at: datetime


@dataclass(frozen=True, slots=True)
class LiveSession:
    """A session that is at work in the project, or waiting for its person."""

    uid: str
    agent: str | None
    branch: str | None
    active_at: datetime
    last_prompt: str | None
    files: tuple[str, ...]
    """Those that it has just edited, newest first."""


@dataclass(frozen=True, slots=True)
class Status:
    """Who is live in a project, and what is claimed, found and left to do."""

    project: str
    session_uid: str | None
    """The session that asked, if it is known."""
    sessions: tuple[LiveSession, ...]
    claims: tuple[Claim, ...]
    findings: tuple[Finding, ...]
    tasks: tuple[Task, ...]
    notices: tuple[str, ...]
    """For the session that asked: what has become of its own claims, findings and tasks."""
    warnings: tuple[str, ...]
    partial: bool
    """Whether the database or an agent's store could not be read."""


@dataclass(frozen=True, slots=True)
class Claims:
    """The claims that a command made or released."""

    claims: tuple[Claim, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Findings:
    """The findings that a command listed or changed."""

    findings: tuple[Finding, ...]
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Tasks:
    """The tasks that a command listed or changed."""

    tasks: tuple[Task, ...]
    warnings: tuple[str, ...] = ()


def stored_time(seconds: float) -> datetime:
    """A stored time, to the second."""
    return datetime.fromtimestamp(int(seconds), UTC)
