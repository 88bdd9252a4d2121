"""Gives a session what it should know: at its start, and then what each prompt calls for."""

from agent_session_context.features.memory.injection.hook_api import (
    inject_at_prompt,
    inject_at_start,
)
from agent_session_context.features.memory.injection.view import render_injection
from agent_session_context.integrations.hooks import recovery
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.model.errors import AgentContextError


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """Only what the session has not had since it last compacted."""
    if (uid := event.session_uid) is None:
        return None
    env = event.environment()
    if event.name == "SessionStart":
        resumed = event.text("source") == "resume"
        injection = inject_at_start(
            uid, room, env, compacted=_has_compacted(event), resumed=resumed
        )
    elif prompt := event.text("prompt").strip():
        injection = inject_at_prompt(uid, prompt, room, env)
    else:
        return None
    text = render_injection(injection)
    return HookAnswer("context", text.removesuffix("\n")) if text else None


def _has_compacted(event: HookEvent) -> bool:
    source = event.text("source")
    try:
        return source == "clear" or (source in ("compact", "resume") and recovery.is_due(event))
    except AgentContextError:
        return source == "compact"
