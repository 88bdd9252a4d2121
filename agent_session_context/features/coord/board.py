"""The board: one project's rows in `coord.db`, as one session sees them at one moment."""

import os
import sqlite3
from collections.abc import Iterator, Mapping
from contextlib import closing, contextmanager, suppress

from agent_session_context.features.coord import processes
from agent_session_context.features.coord.schema import FILE_NAME, STEPS, verify_database
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system.database import LOCK_WAIT, explained, open_database
from agent_session_context.system.folders import data_folder
from agent_session_context.system.git import checkout_of, is_within, remote_of, repository_of

HOOK_WAIT = 0.25
"""Seconds for which a hook waits for another writer, before it lets the agent carry on."""
QUIET_LIMIT = 30 * 60
"""Seconds without activity after which a session counts as dead."""
IDLE_LIMIT = 4 * 3600
"""The same limit while its process is running, since a process may outlast its session."""
_WRITES_AFTER_END = 60  # seconds for which an agent may go on writing to a session that has ended
_HAS_WORK = """SELECT 1 FROM findings WHERE project = :project
    UNION SELECT 1 FROM tasks WHERE project = :project
    UNION SELECT 1 FROM claims WHERE project = :project"""
_WITH_WORK = """SELECT project FROM findings UNION SELECT project FROM tasks
    UNION SELECT project FROM claims ORDER BY project"""
_HAS_REMOTES = "SELECT 1 FROM sqlite_master WHERE name = 'remotes'"
_LARGE_PRIME = 2**63 - 25
_UUID_RUN = 12


class WorkLocation:
    """The project and the worktree of an absolute `folder`. Outside git, both are that folder."""

    __slots__ = ("folder", "in_git", "project", "remote", "worktree")

    def __init__(self, folder: str | os.PathLike[str], home: str | os.PathLike[str]) -> None:
        self.folder = os.path.realpath(folder)
        self.project = repository_of(self.folder, home)
        checkout = checkout_of(self.folder)
        self.in_git = checkout not in (None, os.path.realpath(home))
        self.worktree = checkout if checkout and self.in_git else self.folder
        self.remote = remote_of(self.project) if self.in_git else None

    def shares_project(self, other: "WorkLocation") -> bool:
        """Whether both are in one repository, or in clones of one remote."""
        return self.project == other.project or bool(self.remote and self.remote == other.remote)

    def relative(self, path: str) -> str | None:
        """A path relative to the worktree, or None if it is outside."""
        real = os.path.realpath(os.path.join(self.folder, path))
        if not is_within(real, self.worktree):
            return None
        return stored_path(os.path.relpath(real, self.worktree).replace(os.sep, "/"))


class Board:
    """`uid` is the calling session, or "" if the caller is not a session."""

    def __init__(
        self, db: sqlite3.Connection, location: WorkLocation, uid: str, now: float
    ) -> None:
        db.row_factory = sqlite3.Row
        self.db = db
        self.location = location
        self.uid = uid
        self.now = now
        self.worktree = stored_path(location.worktree)
        self._project = stored_path(location.project)
        # Work that an earlier release stored under a name with a secret in it stays there.
        if self._project != (name := _as_text(location.project)) and self.run(
            _HAS_WORK, project=name
        ):
            self._project = name
        # A clone that has work under its own name keeps it: the ids on two boards would clash.
        if location.remote and not self.run(_HAS_WORK):
            self._project = self._project_of_clones(location.remote) or self._project

    def share_with_clones(self) -> None:
        """Make this the board of its remote's clones, unless they have one."""
        if self.location.remote:
            self.run(
                "REPLACE INTO remotes SELECT :checksum, :project "
                "WHERE NOT EXISTS (SELECT 1 FROM remotes WHERE checksum = :checksum)",
                checksum=_checksum(self.location.remote),
            )

    def run(self, statement: str, **values: object) -> list[sqlite3.Row]:
        """The rows of a statement, which may also use `:project`, `:worktree`, `:me` and `:now`."""
        location = {"project": self._project, "worktree": self.worktree}
        known = {**location, "me": self.uid, "now": self.now}
        return self.db.execute(statement, known | values).fetchall()

    def is_live(self, uid: str) -> bool:
        """Whether a session counts as running, be it at work or waiting for a prompt."""
        if uid == self.uid:
            return True
        rows = self.run("SELECT * FROM sessions WHERE uid = :uid", uid=uid)
        return bool(rows) and is_live(rows[0], last_active(rows[0]), self.now)

    def claims(self) -> list[sqlite3.Row]:
        """The active claims: not expired, and held by a live session."""
        rows = self.run(
            "SELECT * FROM claims WHERE project = :project AND expires_at > :now ORDER BY name"
        )
        live = set(filter(self.is_live, {row["holder"] for row in rows}))
        return [row for row in rows if row["holder"] in live]

    def notify(self, uid: str, text: str) -> None:
        """Queue a line for another session's next prompt."""
        self.run(
            "INSERT INTO notices (project, uid, text) SELECT :project, uid, :text "
            "FROM sessions WHERE uid = :uid AND uid != :me",
            uid=uid,
            text=text,
        )

    def _project_of_clones(self, remote: str) -> str | None:
        """The one recorded for the remote, or else a clone that has work from before that."""
        if self.run(_HAS_REMOTES):  # a reader does not upgrade version 1
            query = "SELECT project FROM remotes WHERE checksum = :checksum"
            if rows := self.run(query, checksum=_checksum(remote)):
                return str(rows[0]["project"])
        names = (str(row["project"]) for row in self.run(_WITH_WORK))
        return next((name for name in names if remote_of(on_disk(name)) == remote), None)


def database_path(variables: Mapping[str, str]) -> str:
    """Where `coord.db` is kept."""
    return os.path.join(data_folder(variables), FILE_NAME)


@contextmanager
def connected(
    variables: Mapping[str, str], wait: float = LOCK_WAIT
) -> Iterator[sqlite3.Connection]:
    """The database, open for writing. Raises what `open_database` raises, from the block too."""
    path = database_path(variables)
    check_data_path(path, variables)
    with explained(path, verify_database), closing(open_database(path, STEPS, wait=wait)) as db:
        db.execute("PRAGMA synchronous = NORMAL")  # a heartbeat is not worth a wait for the disk
        yield db


def last_active(session: sqlite3.Row) -> float:
    """The later of a session's last heartbeat and the last change to its transcript."""
    seen_at: float = session["seen_at"]
    with suppress(OSError, ValueError):
        return max(seen_at, os.path.getmtime(on_disk(session["transcript"] or "")))
    return seen_at


def is_live(session: sqlite3.Row, active_at: float, now: float) -> bool:
    """Whether the session in this row, last active at `active_at`, is live."""
    if session["ended_at"] is not None and active_at <= session["ended_at"] + _WRITES_AFTER_END:
        return False
    running = processes.is_running(session["process"])
    return running is not False and now - active_at < (IDLE_LIMIT if running else QUIET_LIMIT)


def stored_path(path: str) -> str:
    """A path with its secrets masked, in a form that SQLite accepts."""
    if _has_only_plain_words(path):  # loading the masker would slow the hook before every edit
        return _as_text(path)
    from agent_session_context.text.masking import mask_path

    return _as_text(mask_path(path))


def on_disk(stored: str) -> str:
    """The path that `stored_path` was given, if it is still there."""
    if "[" not in stored:
        return stored
    from agent_session_context.text.masking import unmask_path

    return unmask_path(stored)


def _checksum(remote: str) -> int:
    """An address may hold a secret, and loading `hashlib` or the masker would slow the hook."""
    return int.from_bytes(remote.encode()) % _LARGE_PRIME


def _as_text(path: str) -> str:
    """A path that SQLite accepts, though its name on disk may not be UTF-8."""
    return path.encode(errors="backslashreplace").decode()


def _has_only_plain_words(path: str) -> bool:
    """Whether it has only words, and runs of digits and letters no longer than a UUID's."""
    runs = "".join(c if c.isalnum() else " " for c in path).split()
    is_plain = (len(run) <= _UUID_RUN or (run.isalpha() and run[1:].islower()) for run in runs)
    return "=" not in path and all(is_plain)
