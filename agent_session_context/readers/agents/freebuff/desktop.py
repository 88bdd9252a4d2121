"""Reads the threads in a Freebuff Desktop database."""

from collections.abc import Iterator
from dataclasses import replace
from typing import Any

from agent_session_context.model.errors import SessionNotFound
from agent_session_context.model.events import Details, Event, Problem, Unrecognised
from agent_session_context.model.messages import (
    Injected,
    Message,
    Opaque,
    Part,
    Reply,
    Result,
    Thinking,
    Words,
)
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.freebuff.calls import call_of
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing import read_metadata
from agent_session_context.readers.parsing.content import opaque
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import id_cell, json_cell, latest_time, text_cell
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.readers.storage.sqlite import Database, TableRows, database_stamp

_UNTITLED = "New thread"
_INJECTED_STARTS = ("<system>", "<since_")
_THREAD_COLUMNS = ("project_path", "title", "model", "created_at", "updated_at")


class _Piece(Shape, rename="camel"):
    kind: str | None = None
    text: str | None = None
    id: str | None = None
    tool_name: str | None = None
    input: Any = None


_PIECES = Decoder(list[_Piece])


def entries(database: Database, agent: str, prefix: str) -> Iterator[Entry | Failure]:
    """The threads whose id starts with `prefix`. A commit to any of them changes every entry."""
    database.require("threads", "id")
    database.require("messages", "thread_id", "seq", "role", "parts_json")
    modified, size = database_stamp(database.path) or (0.0, 0)
    for (thread_id,) in database.query("SELECT id FROM threads"):
        if id_cell(thread_id) is None:
            yield Failure(agent, f"{database.path}: a thread with no id was skipped")
        elif thread_id.startswith(prefix):
            yield Entry(agent, thread_id, database.path, modified, size)


def describe(database: Database, entry: Entry) -> Session:
    """A thread's project, times and title."""
    *_, created, updated = _thread(database, entry.id)
    seen = read_metadata(read(database, entry.id))
    time_column = database.select_list("messages", "ts")
    last = database.first(f"SELECT max({time_column}) FROM messages WHERE thread_id = ?", entry.id)
    seen.first_time = parse_time(created) or seen.first_time
    seen.last_time = latest_time(updated, *(last or ()))
    return replace(seen.session(entry), format="sqlite", fidelity="messages")


def read(database: Database, thread_id: str) -> Iterator[Event]:
    """A thread's events. Where the app keeps results is not known, so every outcome is unknown."""
    cwd, title, model = map(text_cell, _thread(database, thread_id)[:3])
    yield Details(cwd=cwd, title=None if title == _UNTITLED else title, model=model)
    columns = database.select_list("messages", "role", "parts_json", "ts")
    rows = database.query(
        f"SELECT {columns} FROM messages WHERE thread_id = ? ORDER BY seq", thread_id
    )
    for index, (role, cell, time) in enumerate(rows, 1):
        pieces = json_cell(cell, _PIECES)
        if pieces is None:
            yield Problem("malformed_record", f"message {index}")
        elif role == "user":
            yield Message(index, "user", tuple(map(_user_part, pieces)), parse_time(time))
        elif role == "assistant":
            parts = tuple(part for piece in pieces for part in _model_parts(piece, cwd))
            yield Message(index, "assistant", parts, parse_time(time), None, f"{thread_id}/{index}")
        else:
            yield Unrecognised(text_cell(role) or "", f"message {index}" if pieces else None)


def rows(database: Database, thread_id: str) -> list[TableRows]:
    """A thread's own rows."""
    return [
        *database.table_rows("threads", "id = ?", thread_id),
        *database.table_rows("messages", "thread_id = ?", thread_id),
    ]


def _thread(database: Database, thread_id: str) -> tuple[Any, ...]:
    columns = database.select_list("threads", *_THREAD_COLUMNS)
    if row := database.first(f"SELECT {columns} FROM threads WHERE id = ?", thread_id):
        return row
    raise SessionNotFound(f'thread "{thread_id}" is no longer in {database.path}')


def _user_part(piece: _Piece) -> Part:
    if piece.kind != "text" or not piece.text:
        return opaque(piece.kind)
    is_injected = piece.text.lstrip().startswith(_INJECTED_STARTS)
    return Injected("provider_meta", piece.text) if is_injected else Words(piece.text)


def _model_parts(piece: _Piece, cwd: str | None) -> Iterator[Part]:
    if piece.kind == "tool":
        yield call_of(piece.id, piece.tool_name, piece.input, cwd)
        yield Result(piece.id, "unknown")
    elif piece.kind == "text":
        yield Reply(piece.text or "")
    else:
        yield Thinking(piece.text or "") if piece.kind == "reasoning" else Opaque("other")
