"""Finds where each subagent's events lie in its parent's file, so that each reads only those."""

from collections.abc import Iterator
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.copilot.parser import CopilotParser
from agent_session_context.readers.agents.copilot.records import DECODER, SUBAGENT_ENDINGS, Data
from agent_session_context.readers.listing.titles import make_title
from agent_session_context.readers.storage.folders import stat_file
from agent_session_context.readers.storage.lines import Lines
from agent_session_context.readers.storage.times import parse_time


@dataclass(slots=True)
class _Stretch:
    """From just before a subagent's first event to the last event that concerns it."""

    offset: int
    line: int
    index: int
    last_index: int = 0
    title: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None


def describe_subagent(parent: Session, session_id: str) -> Session | None:
    """The subagent with this id, if the file has any event of its."""
    if (stretch := _stretch_of(parent.path, session_id)) is None:
        return None
    return Session(
        agent=parent.agent,
        id=session_id,
        path=parent.path,
        project_path=parent.project_path,
        started_at=stretch.started_at,
        updated_at=stretch.updated_at,
        bytes=parent.bytes,
        title=make_title(stretch.title),
        subagent=True,
        parent_uid=f"{parent.agent}:{session_id.rpartition(':')[0]}",
    )


def read_subagent(session: Session) -> Iterator[Event]:
    """A subagent's events, with the numbers that they have in the whole file."""
    if (stretch := _stretch_of(session.path, session.id)) is None:
        return
    yield Details(cwd=session.project_path)
    lines, parser = Lines(session.path, DECODER, offset=stretch.offset), CopilotParser(session)
    lines.line, lines.index = stretch.line, stretch.index
    for record in lines:
        if lines.index > stretch.last_index:
            break
        yield from (record,) if isinstance(record, Problem) else parser.feed(record, lines)
    yield from parser.so_far()


def _stretch_of(path: Path, session_id: str) -> _Stretch | None:
    status = stat_file(path)
    stretches = _stretches(path, status and (status.st_mtime_ns, status.st_size))
    return stretches.get(session_id.rpartition(":")[2])


@lru_cache(maxsize=1)
def _stretches(path: Path, version: object) -> dict[str, _Stretch]:
    """One pass serves all of a file's subagents. `version` only keeps the cache fresh."""
    found: dict[str, _Stretch] = {}
    running: set[str] = set()
    tasks: dict[str | None, str] = {}
    lines, line_start = Lines(path, DECODER), (0, 0, 0)
    for record in lines:
        if lines.start is not None:
            line_start = (lines.start, lines.line - 1, lines.index - 1)
        if isinstance(record, Problem):
            continue
        data = record.data or Data()
        # In 1.0.68 and before, `agentDescription` describes the kind of agent, and not its task.
        for request in data.tool_requests or ():
            if request.name == "task" and isinstance(request.arguments, dict):
                tasks[request.tool_call_id] = str(request.arguments.get("description") or "")
        if agent_id := record.subagent:
            stretch = found.setdefault(agent_id, _Stretch(*line_start))
            stretch.last_index = lines.index
            stretch.title = stretch.title or tasks.get(data.tool_call_id) or data.agent_description
            stretch.updated_at = parse_time(record.timestamp) or stretch.updated_at
            stretch.started_at = stretch.started_at or stretch.updated_at
            has_ended = record.type in SUBAGENT_ENDINGS
            running = running - {agent_id} if has_ended else running | {agent_id}
        elif record.type == "session.resume":
            running.clear()
        elif record.type == "abort":
            while running:
                found[running.pop()].last_index = lines.index
    return found
