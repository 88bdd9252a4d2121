"""What a listing needs from an Amp thread."""

from collections.abc import Iterator
from pathlib import Path

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.model.events import Problem
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.amp.records import BRIEF, OUTLINE, Brief, Outline, Time
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.titles import make_title
from agent_session_context.readers.parsing.tools import path_from_uri
from agent_session_context.readers.storage.documents import Document, read_document
from agent_session_context.readers.storage.times import parse_time


def outline_of(path: Path) -> Outline:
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


def describe_thread(entry: Entry) -> Session:
    """The thread's project, times and title."""
    outline = outline_of(entry.path)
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
