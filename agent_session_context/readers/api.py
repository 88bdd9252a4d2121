"""Finds and opens any agent's sessions, with the archive standing in for what a store has lost.

The archive's code is imported only if there is an archive, which spares every other start 10 ms.
"""

import os
from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.registry import may_have_store, reader_for
from agent_session_context.readers.storage.folders import ARCHIVE_MARK
from agent_session_context.system.agents import agent_named
from agent_session_context.system.environment import Home


def discover(agent: str, home: Home, prefix: str, archive: Path) -> Iterator[Entry | Failure]:
    """The agent's sessions in a home whose id starts with `prefix`, then those only archived."""
    live = _discover_live(agent, home, prefix)
    if not os.path.isdir(archive):
        return live
    from agent_session_context.readers.archived import overlay

    return overlay.with_archived(live, archive, home, agent, prefix)


def describe(entry: Entry) -> Session:
    """The entry's session. Raises SessionNotFound or UnreadableStore."""
    if entry.shelf is None and not is_archived(entry):
        return reader_for(entry.agent).describe(entry).found_in(entry.home)
    from agent_session_context.readers.archived import overlay

    return overlay.describe(reader_for(entry.agent), entry)


def is_archived(entry: Entry) -> bool:
    """Whether the entry is a copy in the archive, and not an original."""
    return ARCHIVE_MARK in str(entry.path)


def subagents(session: Session, spawned: Collection[str]) -> Iterator[Session]:
    """The session's direct subagents. `spawned` holds the ids from its `Spawned` events."""
    found = reader_for(session.agent).subagents(session, spawned)
    children = (child.found_in(session.home) for child in found)
    if not session.archived:
        return children
    from agent_session_context.readers.archived import overlay

    return overlay.subagents(session, children)


def sequels(session: Session, since: datetime) -> Iterator[Session]:
    """The sessions that a plan made in this one at `since` may have been handed to."""
    if not session.archived:
        return reader_for(session.agent).sequels(session, since)
    from agent_session_context.readers.archived import overlay

    return overlay.sequels(session, since)


def _discover_live(name: str, home: Home, prefix: str) -> Iterator[Entry | Failure]:
    if not may_have_store(name, home):
        return
    # Entries and sessions get pickled, and the other variables may hold secrets.
    agent = agent_named(name)
    carried = home.with_only([*agent.store_variables, *agent.log_variables])
    for found in reader_for(name).discover(home, prefix):
        yield found if isinstance(found, Failure) else found._replace(home=carried)
