"""What the readers of SQLite stores share: listing sessions, and reading untyped cells."""

import zlib
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from pathlib import Path
from typing import TypeVar

from agent_session_context.model.errors import AmbiguousSession, SessionNotFound, UnreadableStore
from agent_session_context.model.events import ProblemCode
from agent_session_context.model.session import Failure
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.folders import access_failures, stat_file
from agent_session_context.readers.storage.sqlite import Database, TableRows, read_database

R = TypeVar("R")

_NOMINAL_ROW_SIZE = 4096


def entries_in(
    agent: str, path: Path, listing: Callable[[Database], Iterable[Entry | Failure]]
) -> list[Entry | Failure]:
    """A database's sessions: none if it is absent, and one Failure if it cannot be read."""
    if stat_file(path) is None:
        return list(access_failures(agent, path))
    try:
        return read_database(path, lambda database: list(listing(database)))
    except SessionNotFound:
        return []
    except UnreadableStore as error:
        return [Failure(agent, str(error))]


def only_session(path: Path, found: Sequence[Entry | Failure]) -> Entry | None:
    """The session that a database's path names. Raises AmbiguousSession or UnreadableStore."""
    entries = [entry for entry in found if isinstance(entry, Entry)]
    if len(entries) > 1:
        raise AmbiguousSession(
            f"{path} holds {len(entries)} sessions; name one by its id, such as {entries[0].uid}"
        )
    if found and isinstance(found[0], Failure) and not entries:
        raise UnreadableStore(found[0].message)
    return entries[0] if entries else None


def session_rows(
    database: Database, session_id: str, main_table: str, other_tables: Iterable[str]
) -> list[TableRows]:
    """A session's row in the main table, and those that name it in a `session_id` column."""
    tables = list(database.table_rows(main_table, "id = ?", session_id))
    for table in other_tables:
        if database.has(table, "session_id"):
            tables += database.table_rows(table, "session_id = ?", session_id)
    return tables


def text_cell(cell: object) -> str | None:
    """The cell's text, if it holds any."""
    return cell if isinstance(cell, str) and cell else None


def id_cell(cell: object) -> str | None:
    """The cell's text, if a query can find the row by it, as it cannot once that was repaired."""
    text = text_cell(cell)
    return text if text and "\ufffd" not in text else None


def json_cell(cell: object, decoder: Decoder[R], lost: list[ProblemCode] | None = None) -> R | None:
    """The record in a cell of JSON. None if it holds something else."""
    return decoder.decode(cell, lost) if isinstance(cell, str | bytes) else None


def latest_time(*cells: object) -> datetime | None:
    """The latest of the cells that hold a time."""
    return max(filter(None, map(parse_time, cells)), default=None)


def nominal_size(row_count: int, state: object) -> int:
    """A size for an `Entry`, without reading the rows: it follows their count and `state`."""
    return row_count * _NOMINAL_ROW_SIZE + zlib.crc32(ascii(state).encode()) % _NOMINAL_ROW_SIZE
