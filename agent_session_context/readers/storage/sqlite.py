"""Reads another program's SQLite database while it is being written, and changes none of its files.

Pass `read_database` or `stream_database` a function of a `Database`. It sees one consistent state,
and is called again if a writer got in the way, so it must have no side effects.
"""

import os
import sqlite3
import time
import zlib
from collections.abc import Callable, Iterable, Iterator
from contextlib import closing
from dataclasses import dataclass
from functools import lru_cache
from itertools import islice
from pathlib import Path
from typing import Any, TypeVar

import msgspec

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.readers.storage.folders import (
    as_virtual_path,
    open_file,
    read_error,
    stat_file,
)
from agent_session_context.system.sqlite_access import Access, choose_access, side_file

T = TypeVar("T")
Cell = str | int | float | bytes | None
Row = tuple[Any, ...]
"""SQLite does not enforce a column's type, so any cell may hold any `Cell`."""

LOCK_WAIT = 2.0
_RETRY_PAUSE = 0.01
_FEWEST_ATTEMPTS = 3
_BATCH = 64
_LOCKED = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")
_CORRUPT = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
# What a reader that may not write meets while a writer opens, recovers or closes the database.
_TRANSIENT = ("SQLITE_CANTOPEN", "SQLITE_READONLY", "SQLITE_PROTOCOL")


@dataclass(frozen=True, slots=True)
class TableRows:
    """Some rows of one table, with the statement that creates the table."""

    name: str
    create: str
    columns: tuple[str, ...]
    rows: tuple[tuple[Cell, ...], ...]


class Database:
    """One read transaction. Text that is not UTF-8 comes with replacement characters."""

    def __init__(self, path: Path, connection: sqlite3.Connection) -> None:
        self.path = path
        self._connection = connection
        self._columns: dict[str, tuple[str, ...]] = {}

    def query(self, sql: str, *parameters: Cell) -> Iterator[Row]:
        """The rows of a query, as a stream."""
        return self._connection.execute(sql, parameters)

    def first(self, sql: str, *parameters: Cell) -> Row | None:
        """The first row of a query, if it has one."""
        return next(self.query(sql, *parameters), None)

    def columns(self, table: str) -> tuple[str, ...]:
        """The names of a table's columns; none if there is no such table."""
        if table not in self._columns:
            rows = self.query(f"PRAGMA table_info({_quoted(table)})")
            self._columns[table] = tuple(row[1] for row in rows)
        return self._columns[table]

    def has(self, table: str, *columns: str) -> bool:
        """Whether the table is there, with these columns."""
        present = self.columns(table)
        return bool(present) and all(column in present for column in columns)

    def require(self, table: str, *columns: str) -> None:
        """Raise UnreadableStore unless the table is there, with these columns."""
        if not self.columns(table):
            raise _unknown_schema(self.path, f"no table {table}")
        if missing := [column for column in columns if not self.has(table, column)]:
            raise _unknown_schema(self.path, f"no column {table}.{missing[0]}")

    def select_list(self, table: str, *columns: str) -> str:
        """The columns for a SELECT, with NULL for each that this version of the table lacks."""
        return ", ".join(_quoted(name) if self.has(table, name) else "NULL" for name in columns)

    def table_rows(self, table: str, where: str, *parameters: Cell) -> Iterator[TableRows]:
        """The whole rows that meet a condition, as one value; nothing if there is no such table."""
        create = self.first("SELECT sql FROM sqlite_master WHERE type='table' AND name=?", table)
        if create:
            columns = self.columns(table)
            select = f"SELECT {self.select_list(table, *columns)} FROM {_quoted(table)}"
            rows = self.query(f"{select} WHERE {where}", *parameters)
            yield TableRows(table, create[0], columns, tuple(rows))


def read_database(path: Path, read: Callable[[Database], T]) -> T:
    """What `read` returns from one consistent state of the database.

    Raises SessionNotFound if the file has gone, and UnreadableStore if it is locked, corrupt,
    empty or of an unknown schema.
    """
    [value] = _checked(path, lambda database: [read(database)])
    return value


def stream_database(path: Path, read: Callable[[Database], Iterable[T]]) -> Iterator[T]:
    """Like `read_database`, for more rows or events than should be held at once."""
    return _checked(path, read)


def database_stamp(path: Path) -> tuple[float, int] | None:
    """A database's time and size, counting the `-wal`, which is all that a commit may change."""
    if (main := stat_file(path)) is None:
        return None
    log = stat_file(side_file(path, "-wal"))
    if log is None or not log.st_size:
        return main.st_mtime, main.st_size
    return max(main.st_mtime, log.st_mtime), main.st_size + log.st_size


def database_image(tables: Iterable[TableRows]) -> bytes:
    """The content of a database file that holds just these rows."""
    with closing(sqlite3.connect(":memory:")) as connection:
        connection.execute("PRAGMA user_version = 0")  # a database with no page has no image
        with connection:
            for table in tables:
                connection.execute(table.create)
                names = ", ".join(map(_quoted, table.columns))
                slots = ", ".join("?" * len(table.columns))
                insert = f"INSERT INTO {_quoted(table.name)} ({names}) VALUES ({slots})"
                connection.executemany(insert, table.rows)
        return connection.serialize()


class _Progress:
    """A checksum of the items yielded. A retry may continue only if it yields the same first."""

    def __init__(self) -> None:
        self.count = 0
        self.checksum = 0

    def note(self, items: Iterable[object]) -> None:
        for item in items:
            self.count += 1
            self.checksum = zlib.crc32(msgspec.json.encode(item, enc_hook=repr), self.checksum)

    def skip(self, items: Iterator[object]) -> bool:
        again = _Progress()
        again.note(islice(items, self.count))
        return (again.count, again.checksum) == (self.count, self.checksum)


def _checked(path: Path, read: Callable[[Database], Iterable[T]]) -> Iterator[T]:
    progress, give_up_at, attempts = _Progress(), None, 0
    while True:
        access = _access_to(path)
        try:
            yield from _attempt(path, access, read, progress)
            return
        except (sqlite3.Error, UnicodeDecodeError) as error:  # a message may quote corrupt bytes
            failure = _failure(path, error)
            if access.held() and not (access.locks and _code(error).startswith(_TRANSIENT)):
                raise failure from error
        except _RacedError:
            failure = _changing(path)
        except Exception:  # a half-written page can fail in any way, and is then no one's bug
            if access.held():
                raise
            failure = _changing(path)
        give_up_at, attempts = give_up_at or time.monotonic() + LOCK_WAIT, attempts + 1
        if attempts >= _FEWEST_ATTEMPTS and time.monotonic() > give_up_at:
            raise failure
        time.sleep(_RETRY_PAUSE)


def _access_to(path: Path) -> Access:
    """A copy in the archive is unpacked into memory. Raises SessionNotFound or UnreadableStore."""
    if virtual := as_virtual_path(path):
        if not virtual.is_live:
            return Access("file::memory:", image=_unpacked(path, virtual.member))
        path = virtual.original
    try:
        size = os.stat(path).st_size
    except OSError as error:
        raise read_error(path, error) from error
    if stat_file(path) is None:
        raise UnreadableStore(f"cannot read {path}: it is not a regular file")
    if not size:  # SQLite would delete a `-wal` that it found beside an empty file
        raise UnreadableStore(f"cannot read {path}: the database is empty")
    return choose_access(path)


@lru_cache(1)
def _unpacked(path: Path, member: object) -> bytes:
    """Kept while the copy is unchanged, since one command opens a database several times."""
    try:
        with open_file(path) as file:
            return file.read()
    except OSError as error:
        raise read_error(path, error) from error


class _RacedError(Exception):
    """A writer changed the file under a read that took no lock."""


def _attempt(
    path: Path, access: Access, read: Callable[[Database], Iterable[T]], progress: _Progress
) -> Iterator[T]:
    if not access.held():
        raise _RacedError
    with access.transaction(LOCK_WAIT) as connection:
        if not connection.execute("SELECT count(*) FROM sqlite_master").fetchone()[0]:
            raise UnreadableStore(f"cannot read {path}: the database is empty")
        items = iter(read(Database(path, connection)))
        if not progress.skip(items):
            raise _changing(path)
        while True:
            batch = list(islice(items, _BATCH))
            if not access.held():
                raise _RacedError
            yield from batch
            if len(batch) < _BATCH:
                return
            progress.note(batch)


def _failure(path: Path, error: Exception) -> UnreadableStore:
    code = _code(error)
    if code.startswith(_LOCKED):
        cause = f"the database is locked, and stayed so for {LOCK_WAIT:g} s; try again"
    elif code.startswith(_CORRUPT) or isinstance(error, UnicodeDecodeError):
        cause = "the database is corrupt, or the file is not a SQLite database"
    elif code == "SQLITE_READONLY_ROLLBACK":
        cause = "the database holds an unfinished write; start its agent once, to roll that back"
    elif str(error).startswith("no such"):
        return _unknown_schema(path, str(error))
    else:
        cause = str(error)
    return UnreadableStore(f"cannot read {path}: {cause}")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", None) or ""


def _changing(path: Path) -> UnreadableStore:
    return UnreadableStore(f"cannot read {path}: it changed while it was being read; try again")


def _unknown_schema(path: Path, detail: str) -> UnreadableStore:
    return UnreadableStore(
        f"cannot read {path}: the database has an unknown schema ({detail}); "
        "if the agent is newer than agent-session-context, upgrade this tool"
    )


def _quoted(name: str) -> str:
    return '"' + name.replace('"', '""') + '"'
