"""Records a session for its peers, gives it their news, and warns before a conflicting edit."""

import os

from agent_session_context.features.coord.hook_api import SessionRecorder
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.text import marker


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """Record the event. The answer never stops an edit."""
    recorder = SessionRecorder.of(
        event.agent,
        event.text("session_id"),
        event.text("transcript_path"),
        os.path.abspath(event.text("cwd")),
        event.variables,
    )
    if recorder is None:
        return None
    if event.name == "PreToolUse":
        warning = recorder.record_edits(event.call.paths)
        return HookAnswer("warn", warning) if warning else None
    if event.name == "UserPromptSubmit":
        typed = _typed(event.text("prompt"))
        news = recorder.record_prompt(typed, lambda text: event.size_of(text) <= room)
        return HookAnswer("context", news) if news else None
    if event.name == "SessionEnd":
        recorder.record_end()
    else:
        recorder.record_start()
    return None


def _typed(prompt: str) -> str:
    """What an agent's client submits by itself, such as a task's notice, comes in a tag."""
    words = marker.strip(prompt).strip()
    return "" if words.startswith("<") and words.endswith(">") else words
