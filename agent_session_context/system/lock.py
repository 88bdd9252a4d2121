"""A lock between processes, for work that takes more than one transaction."""

import os
import sqlite3
from collections.abc import Iterator
from contextlib import closing, contextmanager

from agent_session_context.system.database import execute_waiting, explained
from agent_session_context.system.files import ensure_file


@contextmanager
def locked(path: str | os.PathLike[str], wait: float) -> Iterator[None]:
    """Hold the lock that the empty file at `path` stands for. Raises DataBusy or DataUnwritable.

    It is SQLite's own, which works on every platform and ends with the process that holds it.
    """
    ensure_file(path)
    with explained(path):
        if os.path.getsize(path):  # SQLite would refuse whatever something else wrote here
            os.truncate(path, 0)
        connection = sqlite3.connect(path, timeout=wait, isolation_level=None)
    with closing(connection):
        with explained(path):
            execute_waiting(connection, "PRAGMA journal_mode = OFF")
            execute_waiting(connection, "BEGIN IMMEDIATE")
        yield
