"""Gives a session what it should know: at its start, and then what each prompt calls for.

It calls the steps of `inject` one by one, because `inject` would repeat what the session already
has, and waits longer for a lock than a hook may.
"""

from contextlib import suppress
from dataclasses import replace

from agent_session_context.features.memory.api import Memory, open_memory
from agent_session_context.features.memory.injection.api import (
    compose,
    log_compaction,
    log_given,
)
from agent_session_context.features.memory.injection.values import InjectionRequest
from agent_session_context.features.memory.injection.view import render_injection
from agent_session_context.features.memory.refresh import SHORT_WAIT
from agent_session_context.integrations.hooks import recovery
from agent_session_context.integrations.hooks.learning import catch_up
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system.agents import agent_named
from agent_session_context.system.errors import DataBusy, DataUnwritable

_START_SECONDS = 1.0
_PROMPT_SECONDS = 0.25
_SHARE_AFTER_COMPACTION = 0.3


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """Only what the session has not had since it last compacted."""
    if not (session_id := event.text("session_id")):
        return None
    request = InjectionRequest(
        session_uid=f"{event.agent}:{session_id}",
        unasked=True,
        # A rule that only another agent's file holds is news to this one.
        instruction_files=agent_named(event.agent).instruction_files,
    )
    request = replace(request, room=min(room, request.room))
    with open_memory(wait=SHORT_WAIT, env=event.environment()) as memory:
        if event.name == "SessionStart":
            text = _at_start(memory, request, event, room)
        else:
            text = _at_prompt(memory, replace(request, task=event.text("prompt").strip()))
    return HookAnswer("context", text.removesuffix("\n")) if text else None


def _at_start(memory: Memory, request: InjectionRequest, event: HookEvent, room: int) -> str:
    catch_up(memory, _START_SECONDS, everywhere=True)
    if _has_compacted(event):
        request = replace(request, room=min(request.room, int(room * _SHARE_AFTER_COMPACTION)))
        with suppress(DataUnwritable, DataBusy):
            log_compaction(memory, str(request.session_uid))
    elif event.text("source") == "resume":
        request = replace(request, resumed=True)
    injection = compose(memory, request)
    with suppress(DataUnwritable, DataBusy):
        log_given(memory, request, injection)
    return render_injection(injection)


def _at_prompt(memory: Memory, request: InjectionRequest) -> str:
    """What cannot be logged is not given, or it would come again at every prompt."""
    if not request.task:
        return ""
    catch_up(memory, _PROMPT_SECONDS, everywhere=False)
    injection = compose(memory, request)
    log_given(memory, request, injection)
    return render_injection(injection)


def _has_compacted(event: HookEvent) -> bool:
    source = event.text("source")
    try:
        return source == "clear" or (source in ("compact", "resume") and recovery.is_due(event))
    except AgentContextError:
        return source == "compact"
