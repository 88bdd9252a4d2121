"""Reads one session with its subagents: the unit of work, since they share an MCP log."""

import os
from collections.abc import Callable
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.activity import ActivityLog
from agent_session_context.features.activity.failures import shareable_failure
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


class Job(NamedTuple):
    """A session to read, with what only a look at the whole store can tell about it."""

    session: Session
    home: Home
    doubt: McpLogState | None
    """Why another transcript might claim this session's log."""
    pass_id: bytes
    """Shared by the jobs of one look at the store, which may share a listing of the logs."""


@dataclass(slots=True)
class Family:
    """The accounts of a session and of its `PARENT:CHILD` subagents, and the rest by uid."""

    accounts: list[SessionActivity] = field(default_factory=list)
    responses: dict[str, list[Response]] = field(default_factory=dict)
    identities: dict[str, dict[str, list[int]]] = field(default_factory=dict)
    paths: dict[str, Path] = field(default_factory=dict)
    titles: dict[str, str | None] = field(default_factory=dict)
    folders: dict[str, str | None] = field(default_factory=dict)
    recorded_spans: dict[str, str] = field(default_factory=dict)
    """By span. These and the project folders are not masked, so that their digests stay."""
    failures: list[Failure] = field(default_factory=list)
    in_database: bool = False


def jobs_for(selected: Selected, env: Environment) -> list[Job]:
    """A job for each selected session."""
    incomplete = {failure.agent for failure in selected.store_failures}

    def doubt(session: Session) -> McpLogState | None:
        if session.uid in selected.duplicates:
            return "session_id_collision"
        return "transcript_discovery_incomplete" if session.agent in incomplete else None

    pass_id = os.urandom(16)
    return [
        Job(each, each.home or env.homes[0], doubt(each), pass_id) for each in selected.sessions
    ]


def read_family(
    job: Job,
    extras: Extras,
    capture_of: Callable[[Session], Capture],
    observe: Callable[[Step], None] | None = None,
) -> Family:
    """Read the sessions. One that has gone is left out, and one that is unreadable is a failure."""
    family, unreadable = Family(in_database=job.session.in_database), list[Failure]()
    for member in walk(job.session, unreadable):
        subject = member.session.uid
        with member:
            member.capture = capture_of(member.session)
            _read_member(member, ActivityLog(member.capture, observe), extras, family)
            subject = f"a subagent of {subject}"
        family.failures += (shareable_failure(failure, extras, subject) for failure in unreadable)
        unreadable.clear()
    if family.accounts:
        family.accounts = join_log(family.accounts, _mcp_log(job), extras)
    return family


def _read_member(member: Member, log: ActivityLog, extras: Extras, family: Family) -> None:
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


def _mcp_log(job: Job) -> McpLog:
    log = capability(job.session.agent, McpLogs).mcp_log(job.home, job.session, job.pass_id)
    if job.doubt is None or log.state != "applied":
        return log
    is_shared = job.doubt == "session_id_collision"
    return McpLog(job.doubt, () if is_shared else log.connections)
