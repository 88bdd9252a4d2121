"""Reads a family into one `SessionActivity` (account) each, with failures that are safe to share.

A family is the unit of work, since its members share an MCP log.
"""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.activity import ActivityLog
from agent_session_context.features.activity.mcp_join import join_log
from agent_session_context.model.activity import Extras, SessionActivity
from agent_session_context.model.events import Response
from agent_session_context.model.mcp import McpLog, McpLogState
from agent_session_context.model.session import Failure, Session
from agent_session_context.model.steps import Step
from agent_session_context.readers.contract import McpLogs
from agent_session_context.readers.registry import capability, reader_for
from agent_session_context.sessions.family import Member, walk
from agent_session_context.sessions.scan import Selected
from agent_session_context.system.environment import Environment, Home

# A reader's message is only searched for these. None of its own text is passed on.
_CAUSES = (
    "permission denied",
    "operation not permitted",
    "input/output error",
    "too many open files",
    "not a regular file",
    "not a database",
    "the database is corrupt",
    "the database is empty",
    "unknown schema",
    "unfinished write",
    "changed while it was being read",
    "locked",
    "malformed",
    "damaged",
    "unsupported",
)
_ADVICE = "--include-local shows the path"


class FamilyJob(NamedTuple):
    """A session to read, with what only a listing of the whole store can tell about it."""

    session: Session
    home: Home
    ambiguity: McpLogState | None
    """Why another transcript might claim this session's log."""
    pass_id: bytes
    """The same for all jobs of one pass, which may share a cached listing of the logs."""


@dataclass(slots=True)
class FamilyAccounts:
    """The accounts of a session and its `PARENT:CHILD` subagents, with other details by uid."""

    accounts: list[SessionActivity] = field(default_factory=list)
    responses: dict[str, list[Response]] = field(default_factory=dict)
    identities: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    titles: dict[str, str | None] = field(default_factory=dict)
    folders: dict[str, str | None] = field(default_factory=dict)
    recorded_spans: dict[str, str] = field(default_factory=dict)
    """By span. These and the project folders are unmasked, so that their digests are stable."""
    failures: list[Failure] = field(default_factory=list)
    in_database: bool = False


def jobs_for(selected: Selected, env: Environment) -> list[FamilyJob]:
    """A job for each selected session."""
    incomplete = {failure.agent for failure in selected.store_failures}

    def ambiguity(session: Session) -> McpLogState | None:
        if session.uid in selected.duplicates:
            return "session_id_collision"
        return "transcript_discovery_incomplete" if session.agent in incomplete else None

    pass_id = os.urandom(16)
    return [
        FamilyJob(each, each.home or env.homes[0], ambiguity(each), pass_id)
        for each in selected.sessions
    ]


def read_family(
    job: FamilyJob,
    extras: Extras,
    capture_of: Callable[[Session], Capture],
    observe: Callable[[Step], None] | None = None,
) -> FamilyAccounts:
    """Read the sessions. One that has gone is left out, and one that is unreadable is a failure."""
    family, unreadable = FamilyAccounts(in_database=job.session.in_database), list[Failure]()
    for member in walk(job.session, unreadable):
        subject = member.session.uid
        with member:
            member.capture = capture_of(member.session)
            _read_member(member, ActivityLog(member.capture, observe), extras, family)
            subject = f"a subagent of {subject}"
        family.failures += (_shareable_failure(failure, extras, subject) for failure in unreadable)
        unreadable.clear()
    if family.accounts:
        family.accounts = join_log(family.accounts, _mcp_log(job), extras)
    return family


def selection_failures(selected: Selected, extras: Extras) -> list[Failure]:
    """What could not be listed or opened."""
    return [
        *(_shareable_failure(failure, extras) for failure in selected.store_failures),
        *(_shareable_failure(failure, extras, uid) for uid, failure in selected.unopened.items()),
    ]


def cause_of(failure: Failure) -> str | None:
    """A few fixed words for what went wrong, if it is of a known kind."""
    message = failure.message.lower()
    return next((cause for cause in _CAUSES if cause in message), None)


def _read_member(member: Member, log: ActivityLog, extras: Extras, family: FamilyAccounts) -> None:
    capture, session = member.capture, member.session
    if capture.partial:
        damage = "; ".join(capture.warnings)
        family.failures.append(Failure(session.agent, f"{session.uid} is damaged: {damage}"))
    subagents = len({*capture.spawned, *(child.id for child in member.children())})
    account = log.account(reader_for(session.agent).provides, subagents, extras)
    if member.undone:
        account = replace(account, calls=tuple(replace(c, undone=True) for c in account.calls))
    if account.turn_count or account.calls:
        family.accounts.append(account)
        family.responses[session.uid] = log.responses
        family.identities[session.uid] = log.identities
        family.paths[session.uid] = session.path
        family.titles[session.uid] = session.title
        family.recorded_spans |= log.recorded_spans
        family.folders[session.uid] = session.project_path


def _mcp_log(job: FamilyJob) -> McpLog:
    log = capability(job.session.agent, McpLogs).mcp_log(job.home, job.session, job.pass_id)
    if job.ambiguity is None or log.state != "applied":
        return log
    is_shared = job.ambiguity == "session_id_collision"
    return McpLog(job.ambiguity, () if is_shared else log.connections)


def _shareable_failure(failure: Failure, extras: Extras, uid: str | None = None) -> Failure:
    """The failure without its paths, which name projects: only its cause, and any session's uid."""
    if extras.local:
        return failure
    subject = uid or f"a part of {failure.agent}'s store"
    because = f": {cause}" if (cause := cause_of(failure)) else ""
    return Failure(failure.agent, f"cannot read {subject}{because} ({_ADVICE})")
