"""The result of `blame`. All its text is masked."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure

SHORT_HASH = 8

EvidenceKind = Literal["hash", "command", "lines", "files", "pull_request"]


class CannotBlame(AgentContextError):
    """The target is no line, commit or pull request here, or git cannot be run."""


@dataclass(frozen=True, slots=True)
class BlameEvidence:
    """One reason for naming a session, with the calls that show it."""

    kind: EvidenceKind
    text: str
    source_refs: tuple[SourceRef, ...]


@dataclass(frozen=True, slots=True, kw_only=True)
class BlamedSession:
    """A session behind the code. A long text is cut, and its reference opens all of it."""

    uid: str
    agent: str
    title: str | None
    project_path: str | None
    at: datetime | None
    """When it did the work."""
    evidence: tuple[BlameEvidence, ...]
    prompt: str | None
    """What the person last said before the commit or pull request was made, else the edit."""
    prompt_ref: SourceRef | None
    request: str | None
    """The earlier prompt that asked for the work, where `prompt` is one such as "commit this"."""
    request_ref: SourceRef | None
    plan: str | None
    """The title of the agent's plan that the work carried out."""
    plan_ref: SourceRef | None
    explanation: str | None
    """What the agent said of the work."""
    explanation_ref: SourceRef | None
    source_refs: tuple[SourceRef, ...]
    """All the references above, the evidence first."""
    machine: str | None = None
    """The machine that it was pulled from."""
    foreign: bool = False
    """Whether that is a colleague's."""


@dataclass(frozen=True, slots=True)
class BlamedCommit:
    """A commit, as git has it. `at` is when it was first made."""

    hash: str
    subject: str
    author: str
    at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Blame:
    """The sessions, best first. With no evidence there are none."""

    target: str
    """What was asked about, as it was given."""
    kind: Literal["line", "commit", "pull_request"]
    line: str | None
    """The text of the line that was asked about."""
    commit: BlamedCommit | None
    """The one that was named, that last changed the line, or that merged the pull request."""
    sessions: tuple[BlamedSession, ...]
    left_out: int
    """How many weaker sessions the limit left out."""
    notes: tuple[str, ...] = ()
    """What limits the answer, such as a shallow clone."""
    warnings: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
