"""After a compaction, gives the agent back the person's own words and the state of the work.

It calls `recovery_note` and not `handoff`, whose brief is written for another agent, and spends
less of its budget on the person's words.
"""

from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.system.agents import agent_named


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
    if not agent_named(event.agent).defers_compaction_hook:
        return compacted
    from agent_session_context.features.handoff.api import awaits_recovery_note

    awaits = awaits_recovery_note(event.session())
    return compacted if awaits is None else awaits
