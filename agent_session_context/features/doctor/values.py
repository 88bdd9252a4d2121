"""What `doctor` reports. Paths are text, with the home folder shortened to `~`."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent_session_context.integrations.install.values import Kind, State
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure

DriftKind = Literal[
    "unknown_records", "no_prompts", "unknown_outcomes", "damage", "missed_prompts", "extra_prompts"
]


@dataclass(frozen=True, slots=True)
class StoreLocation:
    """A folder that was looked in."""

    path: str
    exists: bool


@dataclass(frozen=True, slots=True)
class DriftSign:
    """Something in a recent session which suggests that its agent's format has changed."""

    kind: DriftKind
    uid: str
    agent_version: str | None
    message: str


@dataclass(frozen=True, slots=True)
class NewestSession:
    """The session that `list` would show first."""

    uid: str
    updated_at: datetime | None
    agent_version: str | None


@dataclass(frozen=True, slots=True, kw_only=True)
class HistoryCheck:
    """One session's prompts, compared with the agent's own history of typed lines."""

    uid: str
    matched: int
    """The prompts that the history has too."""
    only_in_history: tuple[SourceRef, ...]
    """For each line that was sent but is no prompt of ours, the message nearest in time."""
    only_in_prompts: tuple[SourceRef, ...]
    """The prompts that the history should have, and lacks."""
    never_sent: int
    """The lines of which the transcript has no trace, such as drafts that were cleared."""


@dataclass(frozen=True, slots=True, kw_only=True)
class StoreCheck:
    """What was found of one agent."""

    agent: str
    locations: tuple[StoreLocation, ...]
    session_count: int
    """All that the store lists, so empty sessions and some agents' subagents too."""
    newest: NewestSession | None
    failures: tuple[Failure, ...]
    signs: tuple[DriftSign, ...]
    advice: str | None
    """A known reason why sessions may be missing."""
    history: tuple[HistoryCheck, ...] = ()
    history_note: str | None = None
    """Why the agent's input history could not be compared, if it has one."""


@dataclass(frozen=True, slots=True)
class CurrentCheck:
    """The session that `--current` would take and why; or None, and why there is none."""

    uid: str | None
    reason: str
    variables: tuple[str, ...]
    """The names of the variables that are set and that affect the choice."""


@dataclass(frozen=True, slots=True)
class SummarizerCheck:
    """Whether a backend could be started. Only a paid call would show that it is logged in."""

    name: str
    usable: bool
    reason: str | None


@dataclass(frozen=True, slots=True)
class IntegrationCheck:
    """One thing that `install` adds to one agent."""

    agent: str
    kind: Kind
    path: str
    state: State
    missing_events: tuple[str, ...] = ()
    """For hooks that are sound as far as they go, the events that `install` would add."""


@dataclass(frozen=True, slots=True)
class FileCheck:
    """A configuration file or database of ours that is there, and what is wrong with it."""

    name: str
    fault: str | None
    """None if it is sound."""


@dataclass(frozen=True, slots=True, kw_only=True)
class HookFailure:
    """One handler's failures at one event, in the last week."""

    agent: str
    event: str
    handler: str
    error: str
    """The name of the last exception's class."""
    place: str
    """The file and line of ours where it was raised."""
    count: int
    last_at: datetime


@dataclass(frozen=True, slots=True, kw_only=True)
class Installation:
    """This program, and what it runs on."""

    version: str
    python: str
    platform: str
    sqlite: str
    fts5: bool
    """Whether SQLite has the full-text search that the index and memory need."""
    extras: dict[str, bool]
    """Each optional extra, and whether its packages are installed."""
    data_folder: str
    data_folder_writable: bool
    sqlite_fault: str | None = None
    """What to do, if this SQLite is too old."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Checkup:
    """The whole report."""

    installation: Installation
    agents: tuple[StoreCheck, ...]
    current: CurrentCheck
    summarizers: tuple[SummarizerCheck, ...]
    integrations: tuple[IntegrationCheck, ...]
    own_files: tuple[FileCheck, ...] = ()
    hook_failures: tuple[HookFailure, ...] = ()
