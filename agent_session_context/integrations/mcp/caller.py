"""Who is calling a tool, and which session its arguments mean."""

import os
from contextlib import suppress
from pathlib import Path
from typing import cast

import msgspec
from mcp.server.mcpserver import Context

from agent_session_context.integrations.mcp.server import Server
from agent_session_context.model.errors import AgentContextError, CurrentSessionUnavailable
from agent_session_context.sessions.resolve import LATEST, Resolved, resolve_session
from agent_session_context.system.agents import CLAUDE, CODEX
from agent_session_context.system.calling_agent import named_by_variables
from agent_session_context.system.environment import Environment, Home

CURRENT = "current"


class _LiveSession(msgspec.Struct, rename="camel"):
    """Claude Code's record of one running process."""

    session_id: str


def environment(ctx: Context) -> Environment:
    """The environment that the server was started in."""
    return cast(Server, ctx.mcp_server).env


def calling_uid(ctx: Context) -> str | None:
    """The uid of the session that made this call, if its agent lets us know."""
    thread = (ctx.request_context.meta or {}).get("threadId")
    if isinstance(thread, str) and thread:
        return f"{CODEX.name}:{thread}"
    env = environment(ctx)
    with suppress(AgentContextError):
        if named := named_by_variables(env):
            is_claude = named.variable in CLAUDE.id_variables
            return f"{named.agent}:{(is_claude and _live_claude_id(env)) or named.id}"
    return None


def chosen_session(ctx: Context, agent: str | None, name: str, project: str | None) -> Resolved:
    """The session that a tool's arguments name. Raises what `resolve_session` raises."""
    name = name.strip() or LATEST
    if name == CURRENT:
        if (uid := calling_uid(ctx)) is None:
            raise CurrentSessionUnavailable(
                "this client does not say which session is calling; "
                "give a session_id from list_recent_sessions"
            )
        name = uid
    return resolve_session(environment(ctx), name, agent, Path(project) if project else None)


def _live_claude_id(env: Environment) -> str | None:
    """A server's copy of Claude Code's variable goes stale at `/clear`; this record does not."""
    folder = CLAUDE.folder.at(Home(env.user_home, env.variables))
    try:
        record = (folder / "sessions" / f"{os.getppid()}.json").read_bytes()
        return msgspec.json.decode(record, type=_LiveSession).session_id
    except (OSError, msgspec.DecodeError):
        return None
