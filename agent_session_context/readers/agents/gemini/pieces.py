"""Reads a session that is in whole-file documents, or in more than one file."""

from collections.abc import Iterator
from dataclasses import replace
from pathlib import Path

from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.gemini.layout import LOG_SUFFIX
from agent_session_context.readers.agents.gemini.parser import GeminiParser
from agent_session_context.readers.agents.gemini.records import DECODER, HEADER, Header
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.metadata import glance
from agent_session_context.readers.storage.documents import Document, read_document
from agent_session_context.readers.storage.lines import Lines
from agent_session_context.readers.storage.times import parse_time


def read_pieces(session: Session, paths: list[Path]) -> Iterator[Event]:
    """The events of each file in turn, numbered on. A message that is in two comes once."""
    parser, before = GeminiParser(session), 0
    yield Details(cwd=session.project_path)
    for path in paths:
        is_log = path.suffix == LOG_SUFFIX
        source = Lines(path, DECODER) if is_log else Document(path, DECODER, "messages")
        for record in source:
            if isinstance(record, Problem):
                yield record
            else:
                yield from parser.events(record, before + source.index, is_log=is_log)
        before += source.index
        if isinstance(source, Lines):
            yield from filter(None, [source.unfinished])
        elif isinstance(summary := source.fields.get("summary"), str) and not session.subagent:
            yield Details(title=summary)


def describe_document(entry: Entry, *, subagent: bool) -> Session:
    """What one whole-file document says of its session, read as far as the first prompt."""
    bare = Session(agent=entry.agent, id=entry.id, path=entry.path, subagent=subagent)
    document, parser = Document(entry.path, DECODER, "messages"), GeminiParser(bare)
    seen = glance(
        event
        for record in document
        if not isinstance(record, Problem)
        for event in parser.events(record, document.index)
    )
    header = read_document(entry.path, HEADER) or HEADER.convert(document.fields) or Header()
    seen.title = header.summary
    seen.first_time = parse_time(header.start_time) or seen.first_time
    seen.last_time = parse_time(header.last_updated)
    return replace(seen.session(entry), format="json")
