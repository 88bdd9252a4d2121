"""The tools that look across sessions."""

from collections.abc import Iterator
from datetime import datetime
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from agent_session_context.features.search.values import SearchRole
from agent_session_context.integrations.mcp import caller, replies
from agent_session_context.integrations.mcp.arguments import (
    Count,
    Harness,
    Project,
    agent_of,
    clamped,
)
from agent_session_context.integrations.mcp.values import HitRecord, SessionRecord
from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.session import Session
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.sessions.listing import list_sessions
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.sessions.selection import SINCE_FORMS
from agent_session_context.snapshot import take_prompts
from agent_session_context.system.agents import agents_named
from agent_session_context.system.environment import Environment

Since = Annotated[str | None, Field(description=f"Only what is this recent: {SINCE_FORMS}.")]


def list_recent_sessions(
    ctx: Context,
    harness: Harness = "all",
    limit: Count = 5,
    project: Project = None,
    since: Since = None,
) -> CallToolResult:
    """List the newest sessions of all coding agents. Your own is marked `current`."""
    env, agent = caller.environment(ctx), agent_of(harness)
    notes: list[str] = []
    limit = clamped("limit", limit, notes)
    listing = list_sessions(
        agents=agent, project=project or None, since=since or None, limit=limit + 1, env=env
    )
    warnings = [*_missing_stores(env, agent), *(failure.message for failure in listing.failures)]
    own = caller.calling_uid(ctx)
    sessions = replies.fitting(
        SessionRecord.of(session, _turns_in(session, warnings), own)
        for session in listing.sessions[:limit]
    )
    if len(sessions) < len(listing):
        notes.append("older sessions are left out; raise limit, or name a harness or project")
    return replies.reply(
        {
            "count": len(sessions),
            "sessions": sessions,
            "warnings": replies.brief_warnings(warnings),
            "notes": notes,
        }
    )


def search_sessions_history(
    ctx: Context,
    query: str,
    harness: Harness = "all",
    limit: Count = 10,
    project: Project = None,
    since: Since = None,
    role: SearchRole | None = None,
    ranked: Annotated[
        bool, Field(description="Match words in any order and form, best first. For questions.")
    ] = False,
) -> CallToolResult:
    """Search what was said and done in all sessions: dialogue, tool arguments and tool output.

    The query is a case-insensitive substring, and the newest hits come first, unless `ranked`.
    Give a hit's reference to open_reference to read it in context.
    """
    from agent_session_context.features.search.api import search_sessions

    env, agent = caller.environment(ctx), agent_of(harness)
    notes: list[str] = []
    found = search_sessions(
        query,
        exact=not ranked,
        agents=agent,
        project=project or None,
        since=since or None,
        roles=role,
        limit=clamped("limit", limit, notes),
        env=env,
    )
    times = {uid: _updated_at(env, uid) for uid in {hit.session_uid for hit in found.hits}}
    hits = replies.fitting(HitRecord.of(hit, times[hit.session_uid]) for hit in found.hits)
    if found.more or len(hits) < len(found.hits):
        notes.append("further hits are left out; raise limit, or narrow the search")
    failures = (failure.message for failure in found.failures)
    warnings = [*_missing_stores(env, agent), *found.warnings, *failures]
    return replies.reply(
        {
            "query": replies.brief_text(query),
            "count": len(hits),
            "hits": hits,
            "warnings": replies.brief_warnings(warnings),
            "notes": notes,
        }
    )


def _missing_stores(env: Environment, agent: str | None) -> Iterator[str]:
    names = [known.name for known in agents_named([agent] if agent else ())]
    if missing := [name for name in names if not any(Catalog(env, [name]).entries())]:
        yield f"no sessions were found for {', '.join(missing)}"


def _turns_in(session: Session, warnings: list[str]) -> int | None:
    try:
        prompts = take_prompts(session)
    except AgentContextError as error:
        warnings.append(str(error))
        return None
    return sum(prompt.kind in ("message", "goal") for prompt in prompts)


def _updated_at(env: Environment, uid: str) -> datetime | None:
    try:
        return resolve_session(env, uid).session.updated_at
    except AgentContextError:
        return None


READING = (list_recent_sessions, search_sessions_history)
