"""Finds and describes Amp's threads."""

import os
from collections.abc import Iterator
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event, Problem
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.amp.parser import read_thread
from agent_session_context.readers.agents.amp.records import BRIEF, OUTLINE, Brief, Outline, Time
from agent_session_context.readers.contract import Diagnostics, Entry, Reader, Resumable
from agent_session_context.readers.listing import file_entries, file_entry, make_title
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.tools import path_from_uri
from agent_session_context.readers.storage.documents import Document, read_document
from agent_session_context.readers.storage.folders import walk
from agent_session_context.system.environment import Home

_ID_PREFIX = "T-"
_SECRETS = "secrets.json"


class AmpReader(Reader, Resumable, Diagnostics):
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
        return _describe_thread(entry)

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
        thread_id = _outline_of(path).id
    except (SessionNotFound, UnreadableStore):
        return None
    return thread_id if thread_id and thread_id.startswith(_ID_PREFIX) else None


def _outline_of(path: Path) -> Outline:
    """A thread's outline. Raises UnreadableStore if it is damaged and has no whole message."""
    if whole := read_document(path, OUTLINE):
        return whole
    document = Document(path, BRIEF, "messages")
    found = list(document)
    messages = [item for item in found if not isinstance(item, Problem)]
    if found and not messages:
        raise UnreadableStore(
            f"cannot read {path}: it is damaged or half-written; if Amp is running, try again"
        )
    outline = OUTLINE.convert(document.fields) or Outline()
    outline.messages = messages
    return outline


def _describe_thread(entry: Entry) -> Session:
    """The thread's project, times and title."""
    outline = _outline_of(entry.path)
    trees = outline.env.initial.trees if outline.env and outline.env.initial else []
    times = [moment for moment in map(parse_time, _times(outline)) if moment]
    prompt = next(filter(None, map(_typed_in, outline.messages)), None)
    return Session(
        agent=entry.agent,
        id=entry.id,
        path=entry.path,
        project_path=next((path_from_uri(tree.uri) for tree in trees if tree.uri), None),
        started_at=parse_time(outline.created) or min(times, default=None),
        updated_at=max(times, default=None) or parse_time(entry.modified),
        bytes=entry.size,
        format="json",
        title=make_title(outline.title or prompt),
        empty=not (prompt or any(message.role == "assistant" for message in outline.messages)),
    )


def _times(outline: Outline) -> Iterator[Time]:
    yield from (message.time for message in outline.messages)
    for meta in (outline.meta, *(message.meta for message in outline.messages)):
        yield from (trace.end_time for trace in (meta.traces if meta else ()))


def _typed_in(message: Brief) -> str | None:
    if message.role != "user":
        return None
    if isinstance(message.content, str):
        return message.content
    return "\n".join(block.text for block in message.content or () if block.text)
