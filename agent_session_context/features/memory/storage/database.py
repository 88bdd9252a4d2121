"""The connections to the fact store, each opened when it is first needed."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from agent_session_context.features.memory.storage.ledger import Ledger
from agent_session_context.features.memory.storage.schema import FILE_NAME, STEPS
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system import database
from agent_session_context.system.database import in_memory
from agent_session_context.system.environment import Environment


class Database:
    """Reading never writes, and never makes the file. `wait` is how long to wait for a lock."""

    def __init__(self, env: Environment, wait: float = database.LOCK_WAIT) -> None:
        self.env = env
        self.path = env.data_dir / FILE_NAME
        self._wait = wait
        self._reader: sqlite3.Connection | None = None
        self._writer: sqlite3.Connection | None = None

    @contextmanager
    def reading(self) -> Iterator[sqlite3.Connection]:
        """A connection whose faults are raised as our errors. With no store yet, it is empty."""
        if not (self._writer or self._reader):
            self._reader = database.open_read_only(self.path, STEPS, wait=self._wait)
        with database.explained(self.path, _verify):
            if connection := self._writer or self._reader:
                yield _with_named_rows(connection)
            else:
                with closing(in_memory(STEPS)) as empty:
                    yield _with_named_rows(empty)

    @contextmanager
    def writer(self) -> Iterator[sqlite3.Connection]:
        """The writing connection, outside any transaction."""
        with database.explained(self.path, _verify):
            if self._writer is None:
                self._writer = _with_named_rows(self._open_for_writing())
                self._writer.execute("PRAGMA secure_delete = ON")
            yield self._writer

    @contextmanager
    def writing(self) -> Iterator[Ledger]:
        """One transaction, whose changes are settled before it commits."""
        with self.writer() as connection, database.transaction(connection):
            ledger = Ledger(connection)
            yield ledger
            ledger.settle()

    def close(self) -> None:
        """Close whatever is open. The writer goes last, so that it can tidy the log away."""
        for connection in (self._reader, self._writer):
            if connection:
                connection.close()
        self._reader = self._writer = None

    def _open_for_writing(self) -> sqlite3.Connection:
        check_data_path(self.path, self.env)
        return database.open_database(self.path, STEPS, wait=self._wait)


def _verify(path: str | os.PathLike[str]) -> None:
    from agent_session_context.features.memory.integrity import verify

    verify(path)


def _with_named_rows(connection: sqlite3.Connection) -> sqlite3.Connection:
    connection.row_factory = sqlite3.Row
    return connection
