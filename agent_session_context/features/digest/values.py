"""The values that `digest` returns. All recorded text in them is masked."""

import datetime as dt
from dataclasses import dataclass
from typing import Literal

from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure

DigestKind = Literal[
    "request", "plan", "edit", "commit", "pull_request", "merge", "failing_check", "todo", "stop"
]


@dataclass(frozen=True, slots=True)
class DigestItem:
    """One thing that happened."""

    kind: DigestKind
    text: str
    """One line: a request's start, a title, a path, a command or a to-do. It may be empty."""
    at: dt.datetime
    source_refs: tuple[SourceRef, ...]
    name: str | None = None
    """A commit's hash, a pull request's address, or the title of the session a request opens."""
    follow_up: bool = False
    """For a request, whether it only adds to an earlier one, or a plan says it better."""


@dataclass(frozen=True, slots=True)
class DigestBranch:
    """A day's work on one branch and machine, oldest first. `name` is None if not recorded."""

    name: str | None
    asked: tuple[DigestItem, ...]
    """Requests and plans, each text once."""
    changed: tuple[DigestItem, ...]
    """Each file once, by its path in the project, citing its last edit."""
    commits: tuple[DigestItem, ...]
    pull_requests: tuple[DigestItem, ...]
    """Those that were opened or merged."""
    left_open: tuple[DigestItem, ...]
    """Only what no later session, even after the period, may have dealt with."""
    sessions: tuple[str, ...]
    """The uids of those that did the work."""
    machine: str | None = None
    """The machine that its sessions were pulled from."""
    foreign: bool = False
    """Whether that is a colleague's."""


@dataclass(frozen=True, slots=True)
class DigestProject:
    """A day's work in a repository, with all its worktrees and clones."""

    name: str
    """`(no project)` for sessions whose folder is not recorded."""
    branches: tuple[DigestBranch, ...]


@dataclass(frozen=True, slots=True)
class DigestDay:
    """A day in the person's time zone."""

    date: dt.date
    projects: tuple[DigestProject, ...]


@dataclass(frozen=True, slots=True)
class Digest:
    """The days of a period on which something happened, oldest first."""

    since: dt.datetime | None
    """None if the period has no start, as `until` is if it has no end."""
    until: dt.datetime | None
    branch: str | None
    """The only branch that was asked for, if any."""
    days: tuple[DigestDay, ...]
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]
