"""Lists a session's direct subagents. Features walk a whole family with `sessions.family`."""

from collections.abc import Collection, Iterator

from agent_session_context.model.session import Session
from agent_session_context.readers.contract import Subagents
from agent_session_context.readers.registry import capability


def subagents(session: Session, spawned: Collection[str]) -> Iterator[Session]:
    """The session's direct subagents. `spawned` holds the ids from its `Spawned` events."""
    found = capability(session.agent, Subagents).subagents(session, spawned)
    children = (child.found_in(session.home) for child in found)
    if not session.archived:
        return children
    from agent_session_context.readers.archived import overlay

    return overlay.subagents(session, children)
