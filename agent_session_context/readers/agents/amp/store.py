"""Finds Amp's threads."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.amp.outline import describe_thread, outline_of
from agent_session_context.readers.agents.amp.parser import read_thread
from agent_session_context.readers.contract import Entry, Reader
from agent_session_context.readers.listing.file_entries import file_entries, file_entry
from agent_session_context.readers.storage.folders import walk
from agent_session_context.system.environment import Home

_ID_PREFIX = "T-"
_SECRETS = "secrets.json"


class AmpReader(Reader):
    agent = "amp"
    provides = frozenset({"results", "usage", "compactions"})

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        files = walk(self.agent, self.locations(home)[0], 0, _may_be_a_thread)
        return file_entries(self.agent, files, _id_of, prefix)

    def why_missing(self, home: Home) -> str | None:
        threads = self.locations(home)[0]
        if not os.path.isdir(threads.parent):
            return None
        return (
            "Amp now keeps its threads on its server; save one with "
            f"`amp threads export ID`, then give the file's path or put it in {threads}"
        )

    def describe(self, entry: Entry) -> Session:
        return describe_thread(entry)

    def read(self, session: Session) -> Iterator[Event]:
        return read_thread(session)

    def entry_at(self, path: Path) -> Entry | None:
        return file_entry(self.agent, _id_of(path), path) if _may_be_a_thread(path.name) else None

    def resume_command(self, session: Session) -> list[str] | None:
        return ["amp", "threads", "continue", session.id]


def _may_be_a_thread(name: str) -> bool:
    return name.endswith(".json") and name != _SECRETS and not name.startswith(".")


def _id_of(path: Path) -> str | None:
    """The file's stem, or the document's own id for an export under another name."""
    if path.name.startswith(_ID_PREFIX):
        return path.stem
    try:
        thread_id = outline_of(path).id
    except (SessionNotFound, UnreadableStore):
        return None
    return thread_id if thread_id and thread_id.startswith(_ID_PREFIX) else None
