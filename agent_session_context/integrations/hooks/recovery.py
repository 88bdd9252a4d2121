"""After a compaction, gives the agent back the person's own words and the state of the work.

It calls `recovery_note` and not `handoff`, whose brief is written for another agent, and spends
less of its budget on the person's words.
"""

from agent_session_context.capture import Capture
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.model.messages import Compaction, Injected, Part
from agent_session_context.model.session import Session
from agent_session_context.text import marker


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """The fullest note that fits, if one is due."""
    if not is_due(event):
        return None
    from agent_session_context.features.handoff.api import recovery_note

    session, env = event.session(), event.environment()
    note = recovery_note(session, room, env=env)
    while (size := event.size_of(note)) > room:  # the agent counts bytes, and these are not ASCII
        note = recovery_note(session, len(note) * room // size, env=env)
    return HookAnswer("context", note)


def is_due(event: HookEvent) -> bool:
    """Whether this start is the first since a compaction.

    Codex announces one only at the next turn. If it is closed before then, it announces only a
    resume; if it was resumed just before, both.
    """
    compacted = event.text("source") == "compact"
    if event.agent != "codex":
        return compacted
    parts = _since_fresh_compaction(event.session())
    return compacted if parts is None else not any(map(_is_our_note, parts))


def _since_fresh_compaction(session: Session) -> list[Part] | None:
    """What follows the last compaction, or None if the model has spoken since."""
    parts: list[Part] | None = None
    for message in Capture(session):
        if message.role == "assistant":
            parts = None
        elif any(isinstance(part, Compaction) for part in message.parts):
            parts = []
        elif parts is not None:
            parts += message.parts
    return parts


def _is_our_note(part: Part) -> bool:
    return isinstance(part, Injected) and part.kind == "hook_output" and marker.is_marked(part.text)
