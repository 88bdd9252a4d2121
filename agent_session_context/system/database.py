"""Opening and writing our own SQLite databases, which several processes use at once."""

import os
import sqlite3
import time
from collections.abc import Callable, Iterator, Sequence
from contextlib import closing, contextmanager
from typing import Any

from agent_session_context.model.errors import (
    AgentContextError,
    ConfigurationError,
    UnreadableStore,
)
from agent_session_context.system import folders
from agent_session_context.system.errors import (
    DataBusy,
    DataDamaged,
    DataTooNew,
    no_home,
    unwritable,
)
from agent_session_context.system.files import ensure_file
from agent_session_context.text.paths import sqlite_uri

StrPath = str | os.PathLike[str]
Steps = Sequence[Sequence[str]]

LOCK_WAIT = 10.0
OLDEST_SQLITE = (3, 35)
"""The first to know `RETURNING`, with which memory and coordination write."""
_ONE_TRY_MS = 100  # SQLite waits where Ctrl-C cannot reach it, so it is let wait only this long
_RETRY_PAUSE = 0.005
_BUSY = ("SQLITE_BUSY", "SQLITE_LOCKED", "SQLITE_PROTOCOL")
_DAMAGED = ("SQLITE_CORRUPT", "SQLITE_NOTADB")
_UNWRITABLE = ("SQLITE_READONLY", "SQLITE_CANTOPEN", "SQLITE_FULL", "SQLITE_IOERR", "SQLITE_PERM")

_in_memory: dict[str, sqlite3.Connection] = {}
"""By path, the connections that keep databases in memory alive."""


def open_database(path: StrPath, steps: Steps, *, wait: float = LOCK_WAIT) -> sqlite3.Connection:
    """Open a database for writing, making it or bringing it up to date first.

    `steps[n]` holds the statements that take it from version n to n + 1, so a schema changes by
    gaining a step. The connection commits each statement by itself, unless in a `transaction`.
    Raises DataUnwritable, DataBusy, DataDamaged or DataTooNew.
    """
    if is_in_memory(path):
        return _connect_in_memory(path, wait)
    ensure_file(path)
    with explained(path):
        connection = sqlite3.connect(path, timeout=wait, isolation_level=None)
        try:
            if _version(connection, path, steps) < len(steps):
                _upgrade(connection, path, steps)
            connection.execute("PRAGMA foreign_keys = ON")
        except BaseException:
            connection.close()
            raise
    return connection


def open_read_only(
    path: StrPath, steps: Steps, *, wait: float = LOCK_WAIT
) -> sqlite3.Connection | None:
    """Open a database for reading, in a read-only folder too. None if nothing has been stored.

    It is not upgraded, so it may have been through fewer than all the steps.
    Raises DataBusy, DataDamaged, DataTooNew, or UnreadableStore if it may not be read.
    """
    if is_in_memory(path):
        return _connect_in_memory(path, wait)
    if os.fspath(path).startswith(folders.NO_HOME):
        raise no_home()
    if not folders.exists(path):
        return None
    if not os.path.isfile(path):
        raise UnreadableStore(f"cannot read {os.fspath(path)}: it is not a file, or a link to one")
    if not os.path.getsize(path):
        return None
    with explained(path):
        try:
            return _reader(_read_only_uri(path), path, steps, wait)
        except sqlite3.Error as error:
            if not _code(error).startswith(_UNWRITABLE):
                raise
        # SQLite wants to make side files even to read, and this folder does not allow it.
        from pathlib import Path

        from agent_session_context.system.sqlite_access import choose_access

        try:
            return _reader(choose_access(Path(path)).uri, path, steps, wait)
        except sqlite3.Error as error:
            if _code(error).startswith(_UNWRITABLE):
                raise UnreadableStore(f"cannot read {os.fspath(path)}: {error}") from error
            raise


def peek(path: StrPath, query: str, parameters: Sequence[object]) -> list[Any]:
    """A query's rows, as a quick hint that loads no schema. Any fault gives no rows."""
    try:
        with closing(sqlite3.connect(_read_only_uri(path), _ONE_TRY_MS / 1000, uri=True)) as reader:
            return reader.execute(query, parameters).fetchall()
    except sqlite3.Error:
        return []


def in_memory(steps: Steps) -> sqlite3.Connection:
    """An empty database with this schema, which stands in for one that is not on disk."""
    connection = sqlite3.connect(":memory:", isolation_level=None, check_same_thread=False)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    for step in steps:
        for statement in step:
            connection.execute(statement)
    return connection


def keep_in_memory(path: StrPath, steps: Steps) -> None:
    """Give this process an empty database in memory, which it then opens in place of `path`."""
    connection = _in_memory[os.fspath(path)] = _connect_in_memory(path, LOCK_WAIT)
    _upgrade(connection, path, steps)


def is_in_memory(path: StrPath) -> bool:
    """Whether `keep_in_memory` was given this path."""
    return os.fspath(path) in _in_memory


def database_exists(path: StrPath) -> bool:
    """Whether there is anything to open at `path`."""
    return is_in_memory(path) or os.path.exists(path)


@contextmanager
def transaction(connection: sqlite3.Connection) -> Iterator[sqlite3.Connection]:
    """Write all of a block or none. It takes the write lock first, so what it reads stays true."""
    execute_waiting(connection, "BEGIN IMMEDIATE")
    with connection:
        yield connection


def execute_waiting(connection: sqlite3.Connection, statement: str) -> sqlite3.Cursor:
    """Run a statement that takes a lock. It waits as the connection would, but Ctrl-C ends that.

    It also waits where SQLite itself does not, as for the change to WAL mode.
    """
    (wait_ms,) = connection.execute("PRAGMA busy_timeout").fetchone()
    give_up_at = time.monotonic() + wait_ms / 1000
    connection.execute(f"PRAGMA busy_timeout = {min(wait_ms, _ONE_TRY_MS)}")
    try:
        while True:
            try:
                return connection.execute(statement)
            except sqlite3.OperationalError as error:
                if not _code(error).startswith(_BUSY) or time.monotonic() > give_up_at:
                    raise
            time.sleep(_RETRY_PAUSE)
    finally:
        connection.execute(f"PRAGMA busy_timeout = {wait_ms}")


@contextmanager
def explained(path: StrPath, verify: Callable[[StrPath], None] | None = None) -> Iterator[None]:
    """Raise our errors in place of SQLite's, for the faults that are not bugs.

    SQLite does not notice damage inside a value, which then breaks whatever code meets it. So after
    any other exception `verify` may raise DataDamaged. If the database is sound, it was a bug.
    """
    try:
        yield
    except (AgentContextError, BrokenPipeError):
        raise
    except Exception as error:
        code, name = _code(error), os.fspath(path)
        if code.startswith(_BUSY):
            raise DataBusy(f"{name} is locked by another process; try again") from error
        if code.startswith(_DAMAGED):
            raise damaged(name, "SQLite cannot make sense of it") from error
        if code.startswith(_UNWRITABLE):
            raise unwritable(name, error) from error
        if code == "SQLITE_ERROR" and "RETURNING" in str(error) and (fault := outdated_sqlite()):
            raise ConfigurationError(fault) from error
        if verify:
            verify(path)
        raise


def outdated_sqlite() -> str | None:
    """What is wrong and what to do, if this Python's SQLite is too old."""
    if sqlite3.sqlite_version_info >= OLDEST_SQLITE:
        return None
    return (
        f"memory and coordination need SQLite {'.'.join(map(str, OLDEST_SQLITE))} or later, and "
        f"this Python has {sqlite3.sqlite_version}; install agent-session-context with a Python "
        "that brings its own, as those of uv and conda do"
    )


def damaged(path: StrPath, cause: object) -> DataDamaged:
    """The error for a database that cannot be used."""
    return DataDamaged(
        f"{os.fspath(path)} is damaged ({cause}); restore it from a backup, "
        "or move it away to start afresh"
    )


def delete_database(path: StrPath) -> None:
    """Remove a database with its side files, if it is there. Raises DataUnwritable."""
    for suffix in ("", "-wal", "-shm", "-journal"):
        try:
            os.unlink(os.fspath(path) + suffix)
        except FileNotFoundError:
            continue
        except OSError as error:
            raise unwritable(os.fspath(path), error) from error


def _connect_in_memory(path: StrPath, wait: float) -> sqlite3.Connection:
    uri = f"file:{os.fsencode(path).hex()}?mode=memory&cache=shared"
    connection = sqlite3.connect(uri, timeout=wait, isolation_level=None, uri=True)
    connection.execute("PRAGMA foreign_keys = ON")
    connection.execute("PRAGMA temp_store = MEMORY")
    connection.execute("PRAGMA read_uncommitted = ON")  # or a reader would lock writers out
    return connection


def _reader(uri: str, path: StrPath, steps: Steps, wait: float) -> sqlite3.Connection | None:
    connection = sqlite3.connect(uri, timeout=wait, isolation_level=None, uri=True)
    try:
        if _version(connection, path, steps):
            connection.execute("PRAGMA temp_store = MEMORY")  # a sandbox has no folder to sort in
            return connection
    except BaseException:
        connection.close()
        raise
    connection.close()
    return None


def _read_only_uri(path: StrPath) -> str:
    return sqlite_uri(os.path.abspath(path))


def _version(connection: sqlite3.Connection, path: StrPath, steps: Steps) -> int:
    query = "SELECT user_version, (SELECT count(*) FROM sqlite_master) FROM pragma_user_version"
    try:
        version, tables = execute_waiting(connection, query).fetchone()
    except (sqlite3.Error, UnicodeDecodeError) as error:  # a message may quote corrupt bytes
        if _code(error) not in ("SQLITE_ERROR", ""):
            raise
        raise damaged(path, "its header or schema cannot be read") from error
    if version > len(steps):
        raise DataTooNew(
            f"{os.fspath(path)} has format {version}, and this version of agent-session-context "
            f"knows formats up to {len(steps)}; upgrade it"
        )
    if version < 0 or (tables and not version):
        raise damaged(path, "it is some other database")
    return int(version)


def _upgrade(connection: sqlite3.Connection, path: StrPath, steps: Steps) -> None:
    execute_waiting(connection, "PRAGMA auto_vacuum = INCREMENTAL")  # only a new file can choose
    execute_waiting(connection, "PRAGMA journal_mode = WAL")
    with transaction(connection):
        for step in steps[_version(connection, path, steps) :]:  # a rival may have been first
            for statement in step:
                connection.execute(statement)
        connection.execute(f"PRAGMA user_version = {len(steps)}")


def _code(error: Exception) -> str:
    return getattr(error, "sqlite_errorname", None) or ""
