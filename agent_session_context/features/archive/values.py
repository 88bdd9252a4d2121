"""What the archive's commands report."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.session import Failure, Session


class CannotRestore(AgentContextError):
    """A session cannot be put back: it lives in a database, or something is in the way."""


@dataclass(frozen=True, slots=True)
class CopiedSession:
    """A session of which something was copied. `packed_bytes` is None in a dry run."""

    uid: str
    files: int
    """How many were new or had changed."""
    bytes: int
    """Their size before compression."""
    packed_bytes: int | None


@dataclass(frozen=True, slots=True)
class ArchiveReport:
    """What a run copied, or would copy if `dry_run` is true."""

    path: Path
    """The archive's folder."""
    dry_run: bool
    copied: tuple[CopiedSession, ...]
    unchanged: int
    """How many sessions the archive already had as they are."""
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]


@dataclass(frozen=True, slots=True)
class ArchivedCopy:
    """One copy of a session. Any command takes its `path` as a SESSION."""

    number: int
    """What a restore takes as `copy`. A later copy has a higher one."""
    archived_at: datetime
    path: Path
    bytes: int
    """The size of its files when unpacked."""


@dataclass(frozen=True, slots=True)
class ArchivedSession:
    """A session in the archive, with its fullest copy first."""

    uid: str
    title: str | None
    project_path: str | None
    updated_at: datetime | None
    subagent: bool
    original_gone: bool
    """Whether the agent's store no longer has it. False for a pulled one."""
    packed_bytes: int
    """What all its copies take on disk."""
    copies: tuple[ArchivedCopy, ...]
    machine: str | None = None
    """The machine that it was pulled from, of whose originals nothing is known."""


@dataclass(frozen=True, slots=True)
class ArchiveListing:
    """The archived sessions, newest first."""

    path: Path
    """The archive's folder."""
    sessions: tuple[ArchivedSession, ...]
    failures: tuple[Failure, ...]


@dataclass(frozen=True, slots=True)
class ExpiringSession:
    """A session that its agent will delete. `archived` is whether the archive has it as it is."""

    uid: str
    title: str | None
    project_path: str | None
    expires_at: datetime
    """When its agent may delete it, which can be in the past."""
    archived: bool


@dataclass(frozen=True, slots=True)
class Expiring:
    """The sessions that expire before `until`, soonest first."""

    until: datetime
    sessions: tuple[ExpiringSession, ...]
    failures: tuple[Failure, ...]


@dataclass(frozen=True, slots=True)
class Restored:
    """The files that were put back, and the command that resumes the session in its project."""

    uid: str
    files: tuple[Path, ...]
    project_path: str | None
    resume_command: tuple[str, ...] | None
    """None if its agent has no way to resume it."""


@dataclass(frozen=True, slots=True)
class Removed:
    """The sessions that left the archive: the one that was named, then its subagents."""

    uids: tuple[str, ...]


@dataclass(frozen=True, slots=True)
class SyncedSession:
    """A session that was pushed or pulled, with the compressed files that this took."""

    uid: str
    machine: str
    """The one that pushed it."""
    files: int
    packed_bytes: int


@dataclass(frozen=True, slots=True)
class SyncReport:
    """What a push sent or a pull took. `url` is without credentials."""

    url: str
    machines: dict[str, bool]
    """This machine for a push, and the others for a pull: whether each is the user's own."""
    copied: tuple[SyncedSession, ...]
    unchanged: int
    """How many sessions the receiving side already had as they are."""
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]


def failure_of(session: Session, error: Exception) -> Failure:
    """The failure to report when a session could not be archived."""
    return Failure(session.agent, f"{session.uid} was not archived: {error}")
