"""Learns from a session when a turn ends, and gives what time is left to the backlog."""

import time
from contextlib import suppress

from agent_session_context.features.memory.api import Memory, open_memory
from agent_session_context.features.memory.refresh import SHORT_WAIT
from agent_session_context.integrations.hooks.protocol import HookEvent
from agent_session_context.model.errors import AgentContextError, SessionNotFound

# Claude Code ends a SessionEnd hook after a second and a half.
_OWN_SECONDS = 0.4
_BACKLOG_SECONDS = 0.25


def handle(event: HookEvent, room: int) -> None:
    """It never answers, since output here could make the agent carry on."""
    with open_memory(wait=SHORT_WAIT, env=event.environment()) as memory:
        with suppress(SessionNotFound):
            memory.learn(event.session(), seconds=_OWN_SECONDS)
        if event.name == "Stop":
            memory.learn(seconds=_BACKLOG_SECONDS)


def catch_up(memory: Memory, seconds: float, *, everywhere: bool) -> None:
    """The project's newest sessions of any agent; then others, which may hold a global rule.

    What is already known is still worth giving, so nothing that goes wrong here is raised.
    """
    deadline = time.monotonic() + seconds
    with suppress(AgentContextError):
        memory.learn(project=memory.folder, seconds=seconds)
        if everywhere and (left := deadline - time.monotonic()) > 0:
            memory.learn(seconds=min(left, _BACKLOG_SECONDS))
