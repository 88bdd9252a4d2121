"""What the hook calls to learn, within the time that an agent will wait."""

import time
from collections.abc import Callable
from contextlib import suppress

from agent_session_context.features.memory.api import SHORT_WAIT, Memory, open_memory
from agent_session_context.model.errors import AgentContextError, SessionNotFound
from agent_session_context.model.session import Session
from agent_session_context.system.environment import Environment

# Claude Code ends a SessionEnd hook after a second and a half.
_OWN_SECONDS = 0.4
_BACKLOG_SECONDS = 0.25


def learn_after_turn(session: Callable[[], Session], env: Environment, *, backlog: bool) -> None:
    """Learn from a session, if it has a record yet; with `backlog`, briefly from others too."""
    with open_memory(wait=SHORT_WAIT, env=env) as memory:
        with suppress(SessionNotFound):
            memory.learn(session(), seconds=_OWN_SECONDS)
        if backlog:
            memory.learn(seconds=_BACKLOG_SECONDS)


def catch_up(memory: Memory, seconds: float, *, everywhere: bool) -> None:
    """Learn from the project's newest sessions; then from others, which may hold a global rule.

    What is already known is still worth giving, so nothing that goes wrong here is raised.
    """
    deadline = time.monotonic() + seconds
    with suppress(AgentContextError):
        memory.learn(project=memory.folder, seconds=seconds)
        if everywhere and (left := deadline - time.monotonic()) > 0:
            memory.learn(seconds=min(left, _BACKLOG_SECONDS))
