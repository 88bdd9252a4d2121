"""Learns from a session when a turn or the session ends."""

from agent_session_context.features.memory.hook_api import learn_after_turn
from agent_session_context.integrations.hooks.protocol import HookEvent


def handle(event: HookEvent, room: int) -> None:
    """It never answers, since output here could make the agent carry on."""
    learn_after_turn(event.session, event.environment(), backlog=event.name == "Stop")
