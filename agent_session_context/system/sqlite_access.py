"""Chooses how to open a database so that every committed row is seen and no file is touched.

| Files present             | Way                                                   |
|---------------------------|-------------------------------------------------------|
| database, `-wal`, `-shm`  | SQLite's own locks, with the `-shm` mapped read-only  |
| database not in WAL mode  | SQLite's own locks                                    |
| WAL database alone        | as immutable, checking afterwards that it was         |
| database and `-wal`       | from a private copy, since SQLite would add a `-shm`  |
"""

import os
import sqlite3
import stat
import time
import weakref
from collections.abc import Iterator
from contextlib import closing, contextmanager, suppress
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.text.paths import sqlite_uri

_WAL_HEADER_SIZE = 32
_CLOCK_TICK = 0.02  # two writes less than this apart may leave a file with the same time
_MOST_COPIES = 4

_Mark = tuple[int, int, int] | None
_Watched = tuple[tuple[Path, _Mark], ...]


class Access(NamedTuple):
    """A URI to open, and the files that must stay as they were for the read to be good."""

    uri: str
    watched: _Watched = ()
    from_copy: bool = False
    """Whether a private copy of the watched files is read in place of the URI."""
    image: bytes | None = None
    """The whole database, to be loaded once the URI is open."""

    @property
    def locks(self) -> bool:
        """Whether SQLite's locks keep the read consistent, so that nothing is watched."""
        return not self.watched

    @contextmanager
    def transaction(self, wait: float) -> Iterator[sqlite3.Connection]:
        """A connection that sees one state. It waits `wait` seconds for a lock."""
        if self.from_copy:
            copy = _private_copy(self.watched)  # held, so that it stays open if the cache drops it
            yield copy.connection
            return
        connection = sqlite3.connect(self.uri, timeout=wait, uri=True, check_same_thread=False)
        with closing(connection):
            if self.image:
                connection.deserialize(self.image)
                connection.set_authorizer(_only_tables)
            _begin(connection)
            yield connection

    def held(self) -> bool:
        """Whether all that has been read so far comes from one state of the database."""
        return all(_mark(path) == mark for path, mark in self.watched)


def _only_tables(action: int, *details: str | None) -> int:
    """A pulled database could give a table's name to a view that never ends."""
    return sqlite3.SQLITE_DENY if details[-1] else sqlite3.SQLITE_OK


def choose_access(path: Path) -> Access:
    """The way to read a file that is not empty, as it is now. Raises UnreadableStore."""
    if not os.access(path, os.R_OK):
        raise UnreadableStore(f"cannot read {path}: Permission denied")
    real = Path(os.path.realpath(path))
    uri = sqlite_uri(str(real))
    before = _mark(real)  # taken first, so that a checkpoint from here on is noticed
    log = _stat(side_file(real, "-wal"))
    if log and _stat(side_file(real, "-shm")):
        return Access(f"{uri}&readonly_shm=1")
    if log is None and not _is_in_wal_mode(uri):
        return Access(uri)
    _outwait_clock_tick(real)
    if log is None or log.st_size <= _WAL_HEADER_SIZE:
        return Access(f"{uri}&immutable=1", ((real, before),))
    watched = ((real, before), (side_file(real, "-wal"), _mark_of(log)))
    return Access(uri, watched, from_copy=True)


def side_file(path: Path, suffix: str) -> Path:
    """Where SQLite keeps the `-wal` or `-shm`: beside the real file, if `path` is a link."""
    return Path((os.path.realpath(path) if path.is_symlink() else str(path)) + suffix)


def _begin(connection: sqlite3.Connection) -> None:
    connection.text_factory = lambda cell: cell.decode("utf-8", "replace")
    connection.execute("PRAGMA temp_store = MEMORY")  # a sandbox may have no folder to sort in
    connection.execute("BEGIN")


def _is_in_wal_mode(uri: str) -> bool:
    """Without locks, SQLite refuses a WAL database before it creates any file.

    Reading the header ourselves would be simpler, but closing a file drops every POSIX lock that
    this process holds on it, such as that of a read in another thread.
    """
    try:
        with closing(sqlite3.connect(f"{uri}&nolock=1", uri=True)) as connection:
            connection.execute("PRAGMA schema_version")
    except sqlite3.Error as error:
        return error.sqlite_errorcode == sqlite3.SQLITE_CANTOPEN
    return False


def _stat(path: Path) -> os.stat_result | None:
    try:
        status = os.stat(path)
    except OSError:
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def _mark(path: Path) -> _Mark:
    return _mark_of(_stat(path))


def _mark_of(status: os.stat_result | None) -> _Mark:
    return (status.st_ino, status.st_size, status.st_mtime_ns) if status else None


def _outwait_clock_tick(path: Path) -> None:
    status = _stat(path)
    if status and 0 <= (age := time.time() - status.st_mtime) < _CLOCK_TICK:
        time.sleep(_CLOCK_TICK - age)


class _Copy:
    """An open copy of a database, which may hold credentials and so must not outlast us.

    Its owner-only folder is deleted as soon as the files are open, since a killed process cannot
    clean up. Windows refuses that, and there the folder goes with this object or at exit.
    """

    def __init__(self, files: _Watched) -> None:
        import shutil  # these two take 5 ms to import, and a copy is rare
        import tempfile

        folder = Path(tempfile.mkdtemp(prefix="agent-context-"))
        weakref.finalize(self, shutil.rmtree, folder, ignore_errors=True)
        try:
            for path, _ in files:
                with suppress(FileNotFoundError):  # a writer took it away, as `held` will notice
                    shutil.copyfile(path, folder / path.name)
            uri = sqlite_uri(str(folder / files[0][0].name))
            self.connection = sqlite3.connect(uri, uri=True, check_same_thread=False)
            weakref.finalize(self, self.connection.close)
            _begin(self.connection)
            self.connection.execute("SELECT count(*) FROM sqlite_master")  # opens the `-wal`
        finally:
            shutil.rmtree(folder, ignore_errors=True)


@lru_cache(_MOST_COPIES)
def _private_copy(files: _Watched) -> _Copy:
    """Kept while the files are unchanged, since a listing opens a database for each session."""
    try:
        return _Copy(files)
    except OSError as error:
        raise UnreadableStore(
            f"cannot read {files[0][0]}: it has a -wal but no -shm, so it is read from a copy, "
            f"which failed ({error.strerror}); set TMPDIR to a writable folder with room for it"
        ) from error
