"""Transcripts: the words and calls of a conversation, normally with no results, ids or project."""

import ntpath
from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from agent_session_context.model.events import Details, Event, Problem, Unrecognised
from agent_session_context.model.messages import (
    Call,
    Message,
    Opaque,
    Part,
    Reply,
    Result,
    Role,
    Status,
    Stop,
    Thinking,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.cursor.calls import Calls, plans_in
from agent_session_context.readers.agents.cursor.debug_log import debug_log
from agent_session_context.readers.agents.cursor.layout import (
    AGENT,
    SUBAGENTS,
    has_slug,
    project_folder,
)
from agent_session_context.readers.agents.cursor.outcomes import result_text
from agent_session_context.readers.agents.cursor.plain_text import text_records
from agent_session_context.readers.agents.cursor.records import LINES, Block, Line
from agent_session_context.readers.agents.cursor.surroundings import server_names
from agent_session_context.readers.agents.cursor.words import Prompts, stated_time
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.metadata import glance, last_time
from agent_session_context.readers.parsing.failures import client_failure
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines
from agent_session_context.readers.storage.times import parse_time

_EVENTS_TO_FIND_PROJECT = 50
_LONGEST_PATH = 4096
_STATUSES: dict[bool | None, Status] = {True: "error", False: "ok", None: "unknown"}


def describe(entry: Entry) -> Session:
    """The conversation's times and title, and its project if a call gives that away."""
    opening = list(islice(_events(entry.path, Calls(None, {}), False), _EVENTS_TO_FIND_PROJECT))
    seen = glance(opening)
    seen.cwd = _project(entry.path, opening)
    if entry.path.suffix == ".txt":
        times = (_time_of(line) for _, line in text_records(entry.path))
        seen.last_time = max(filter(None, times), default=None)
    else:
        seen.last_time = last_time(entry, LINES, _time_of)
    session = replace(seen.session(entry), fidelity="messages")
    if entry.path.parent.name != SUBAGENTS:
        return session
    return replace(session, subagent=True, parent_uid=f"{AGENT}:{entry.path.parents[1].name}")


def read(session: Session) -> Iterator[Event]:
    """The conversation's events, with the usage that the debug log holds for it."""
    yield Details(cwd=session.project_path)
    calls = Calls(session.project_path, server_names(session, session.home))
    yield from debug_log(session.home).with_usage(
        _events(session.path, calls, session.subagent), session.id
    )


def _records(path: Path) -> Iterator[tuple[int, Line] | Problem]:
    if path.suffix == ".txt":
        yield from text_records(path)
        return
    lines = Lines(path, LINES, buffer=SMALL_BUFFER)
    for record in lines:
        yield record if isinstance(record, Problem) else (lines.index, record)
    if lines.unfinished:
        yield lines.unfinished


def _events(path: Path, calls: Calls, delegated: bool) -> Iterator[Event]:
    prompts = Prompts(delegated=delegated)
    for record in _records(path):
        if isinstance(record, Problem):
            yield record
            continue
        index, line = record
        if line.type == "turn_ended":
            if stop := _stop(line):
                role: Role = "system" if stop.reason == "interrupted" else "error"
                yield Message(index, role, (stop,), _time_of(line))
        elif line.role not in ("user", "assistant", "tool"):
            place = f"record {index}" if _blocks(line) else None
            yield Unrecognised(line.role or line.type or "", place)
        elif line.message is None or line.message.content is None:
            yield Problem("unexpected_record", f"record {index}")
        elif line.role == "assistant":
            parts = _model_parts(index, _blocks(line), calls)
            yield Message(index, "assistant", parts, _time_of(line))
        else:
            yield _user_message(index, line, prompts)


def _stop(line: Line) -> Stop | None:
    if line.status == "error":
        return client_failure(line.error or "")
    return Stop("interrupted") if line.status == "aborted" else None


def _user_message(index: int, line: Line, prompts: Prompts) -> Message:
    blocks = _blocks(line)
    results = [_result(block) for block in blocks if block.type == "tool_result"]
    others = [block for block in blocks if block.type != "tool_result"]
    parts = prompts.parts(others, bare_is_typed=line.role == "user" and not results)
    return Message(index, "user" if parts else "tool", (*results, *parts), _time_of(line))


def _model_parts(index: int, blocks: list[Block], calls: Calls) -> tuple[Part, ...]:
    parts: list[Part] = []
    for position, block in enumerate(blocks, 1):
        if block.type == "tool_use":
            parts.append(calls.call(block.id or f"{index}.{position}", block.name, block.input))
        elif block.type == "tool_result":
            parts.append(_result(block))
        elif block.type in ("thinking", "reasoning"):
            parts.append(Thinking(block.thinking or block.text or ""))
        else:
            parts.append(Opaque("other") if block.text is None else Reply(block.text))
    # No result is to be expected, so a call is never pending. One that does come corrects this.
    answered = {part.call_id for part in parts if isinstance(part, Result)}
    unanswered = (p.id for p in parts if isinstance(p, Call) and p.id not in answered)
    return (*parts, *(Result(call_id, "unknown") for call_id in unanswered), *plans_in(parts))


def _result(block: Block) -> Result:
    text = None if block.content is None else result_text(block.content)
    return Result(block.tool_use_id, _STATUSES[block.is_error], text)


def _blocks(line: Line) -> list[Block]:
    content = line.message.content if line.message else None
    return [Block("text", content)] if isinstance(content, str) else content or []


def _time_of(line: Line) -> datetime | None:
    return parse_time(line.timestamp) or (
        stated_time(_blocks(line)) if line.role == "user" else None
    )


def _project(transcript: Path, opening: list[Event]) -> str | None:
    """A slug cannot be decoded, but a folder above a path that a call names can be slugged."""
    folder = project_folder(transcript)
    parts = (part for event in opening if isinstance(event, Message) for part in event.parts)
    calls = (part for part in parts if isinstance(part, Call))
    for path in (path for call in calls for path in (*call.paths, *call.edits)):
        if folder and len(path) < _LONGEST_PATH and (found := _with_slug(path, folder.name)):
            return found
    return None


def _with_slug(path: str, slug: str) -> str | None:
    """A cut slug fits every folder below the project too, so the highest that fits is taken."""
    highest = None
    while path != (above := ntpath.dirname(path)):
        highest, path = path if has_slug(path, slug) else highest, above
    return highest
