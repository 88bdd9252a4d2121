"""Transcripts: the words and calls of a conversation, normally with no results, ids or project.

They are JSON Lines, or in the oldest versions plain text.
"""

import io
import ntpath
import re
import textwrap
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
from agent_session_context.readers.agents.cursor.calls import Calls, plans_in, result_text
from agent_session_context.readers.agents.cursor.debug_log import debug_log
from agent_session_context.readers.agents.cursor.layout import (
    AGENT,
    SUBAGENTS,
    has_slug,
    project_folder,
    server_names,
)
from agent_session_context.readers.agents.cursor.prompts import QUERY, Prompts, stated_time
from agent_session_context.readers.agents.cursor.records import LINES, Block, Line, Stored
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing import last_time, read_metadata
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.folders import open_file, read_error
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines

_EVENTS_TO_FIND_PROJECT = 50
_LONGEST_PATH = 4096
_STATUSES: dict[bool | None, Status] = {True: "error", False: "ok", None: "unknown"}

_SPEAKERS = ("user:", "assistant:")
_MARK = re.compile(r"\[(Thinking|Tool call|Tool result)\] ?(.*)")
_ARGUMENT = re.compile(r"^(\w+): ?", re.MULTILINE)


def describe(entry: Entry) -> Session:
    """The conversation's times and title, and its project if a call gives that away."""
    opening = list(islice(_events(entry.path, Calls(None, {}), False), _EVENTS_TO_FIND_PROJECT))
    seen = read_metadata(opening)
    seen.cwd = _project(entry.path, opening)
    if entry.path.suffix == ".txt":
        times = (_time_of(line) for _, line in _text_records(entry.path))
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
        yield from _text_records(path)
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


def _text_records(path: Path) -> Iterator[tuple[int, Line]]:
    """Each message of a plain-text transcript, with its number, as later ones hold it in JSON."""
    for number, (role, lines) in enumerate(_text_messages(path), 1):
        blocks = (
            [Block("text", "\n".join(lines).strip())] if role == "user" else _text_blocks(lines)
        )
        yield number, Line(role, Stored(content=blocks))


def _text_messages(path: Path) -> Iterator[tuple[str, list[str]]]:
    role, in_query = None, False
    lines: list[str] = []
    for line in _text_lines(path):
        if line.rstrip() in _SPEAKERS and not in_query:
            if role:
                yield role, lines
            role, lines = line.rstrip()[:-1], []
            continue
        lines.append(line)
        if role == "user":  # a person may paste a transcript, speakers and all
            in_query = (in_query or f"<{QUERY}>" in line) and f"</{QUERY}>" not in line
    if role:
        yield role, lines


def _text_lines(path: Path) -> Iterator[str]:
    try:
        with io.TextIOWrapper(open_file(path), "utf-8-sig", "replace") as file:
            yield from (line.removesuffix("\n") for line in file)
    except OSError as error:
        raise read_error(path, error) from error


def _text_blocks(lines: list[str]) -> list[Block]:
    sections: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    for line in lines:
        if mark := _MARK.match(line):
            sections.append((mark, []))
        elif sections[-1][0] and line[:1].strip():  # a block's body is indented
            sections.append((None, [line]))
        else:
            sections[-1][1].append(line)
    bodies = ((mark, textwrap.dedent("\n".join(body)).strip("\n")) for mark, body in sections)
    return [_text_block(mark, body) for mark, body in bodies if mark or body.strip()]


def _text_block(mark: re.Match[str] | None, body: str) -> Block:
    if mark is None:
        return Block("text", body)
    if mark[1] == "Thinking":
        return Block("thinking", f"{mark[2]}\n{body}".strip())
    if mark[1] == "Tool result":
        return Block("tool_result", content=body or None)
    return Block("tool_use", name=mark[2].strip(), input=_text_arguments(body))


def _text_arguments(body: str) -> object:
    """Lines of `key: value`, or else JSON, or else the text as it is."""
    before, *pairs = _ARGUMENT.split(body)
    if before or not pairs:
        return embedded_json(body) or None
    return {key: value.strip() for key, value in zip(pairs[::2], pairs[1::2], strict=True)}
