"""What the `gate` commands return."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from agent_session_context.features.gates.rules import Action, Origin
from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure

Outcome = Literal["blocked", "asked", "warned", "allowed"]


class AllowanceRefused(AgentContextError):
    """An allowance was asked for by something other than a person at a terminal."""


@dataclass(frozen=True, slots=True)
class Gate:
    """One rule. Each of `matches` holds the conditions that it sets, as in a rule file."""

    id: str
    action: Action
    enabled: bool
    origin: Origin
    reason: str
    instead: str
    """What an agent that meets it is told to do."""
    source: str | None
    """Where the rule was stated, such as a reference."""
    matches: tuple[dict[str, tuple[str, ...]], ...]


@dataclass(frozen=True, slots=True)
class GateList:
    """Every rule, and where more can be added. `project_file` is None outside a repository."""

    rules: tuple[Gate, ...]
    user_file: Path
    project_file: Path | None
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class GateVerdict:
    """What the gates say to one call. With `allow`, the rule and its texts are None."""

    verdict: Literal["allow", "warn", "ask", "deny"]
    rule: str | None
    reason: str | None
    instead: str | None
    source: str | None
    unparsed: bool
    """Whether the command could not be parsed, and merely holds the rule's words."""
    warnings: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class ReplayHit:
    """One recorded call that meets a rule."""

    verdict: Action
    rule: str
    tool: str
    subject: str
    """The command, else the edited files, else the tool's name; masked, and cut if it is long."""
    at: datetime | None
    source_refs: tuple[SourceRef, ...]


@dataclass(frozen=True, slots=True)
class Replay:
    """The hits, oldest session first, out of so many `calls` in so many `sessions`."""

    sessions: int
    calls: int
    hits: tuple[ReplayHit, ...]
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]


@dataclass(frozen=True, slots=True)
class Suggestion:
    """A remembered rule, with either the `toml` of its gate or the `problem` in the way of one."""

    fact_id: str
    text: str
    source_refs: tuple[SourceRef, ...]
    toml: str | None
    problem: str | None


@dataclass(frozen=True, slots=True)
class Suggestions:
    """One suggestion for each rule that was looked at."""

    suggestions: tuple[Suggestion, ...]


@dataclass(frozen=True, slots=True)
class LogEntry:
    """One call that met a rule. `allowed` means that it used up a person's allowance."""

    at: datetime
    outcome: Outcome
    rule: str
    session_uid: str | None
    cwd: str
    tool: str
    subject: str
    """The command, else the edited files, else the tool's name; masked, and cut if it is long."""


@dataclass(frozen=True, slots=True)
class GateLog:
    """The newest entries, oldest first."""

    entries: tuple[LogEntry, ...]
    warnings: tuple[str, ...]
