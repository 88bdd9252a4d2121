"""The tables of `coord.db`. Times are epoch seconds, and all text is stored already masked.

Nothing is deleted when a session dies: whether a claim or a task is still held is worked out from
its holder's row, so a reader that cannot write sees the same as one that can.
"""

import os
from typing import Annotated

FILE_NAME = "coord.db"

STEPS = (
    (
        """CREATE TABLE sessions (
            uid TEXT PRIMARY KEY, seen_at REAL NOT NULL, ended_at REAL,
            process TEXT, transcript TEXT, prompt TEXT)""",
        """CREATE TABLE visits (
            project TEXT, uid TEXT REFERENCES sessions ON DELETE CASCADE,
            worktree TEXT NOT NULL, seen_at REAL NOT NULL,
            PRIMARY KEY (project, uid))""",
        """CREATE TABLE edits (
            project TEXT, path TEXT, uid TEXT REFERENCES sessions ON DELETE CASCADE,
            worktree TEXT NOT NULL, edited_at REAL NOT NULL,
            PRIMARY KEY (project, path, uid))""",
        """CREATE TABLE claims (
            project TEXT, name TEXT, holder TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE,
            note TEXT, claimed_at REAL NOT NULL, expires_at REAL NOT NULL,
            PRIMARY KEY (project, name))""",
        """CREATE TABLE findings (
            project TEXT, id INTEGER, text TEXT NOT NULL, severity TEXT NOT NULL,
            refs TEXT NOT NULL, author TEXT NOT NULL, created_at REAL NOT NULL,
            state TEXT NOT NULL DEFAULT 'open', reviewer TEXT, note TEXT, fact_id TEXT,
            PRIMARY KEY (project, id))""",
        """CREATE TABLE tasks (
            project TEXT, id INTEGER, text TEXT NOT NULL, claim TEXT,
            author TEXT NOT NULL, created_at REAL NOT NULL,
            state TEXT NOT NULL DEFAULT 'open', holder TEXT, note TEXT,
            PRIMARY KEY (project, id))""",
        """CREATE TABLE notices (
            id INTEGER PRIMARY KEY, project TEXT NOT NULL,
            uid TEXT NOT NULL REFERENCES sessions ON DELETE CASCADE, text TEXT NOT NULL)""",
        """CREATE TABLE told (
            project TEXT, uid TEXT REFERENCES sessions ON DELETE CASCADE,
            kind TEXT, subject TEXT, version TEXT NOT NULL,
            PRIMARY KEY (project, uid, kind, subject))""",
    ),
    # By a checksum of a remote's address, the project whose board all its clones use.
    ("CREATE TABLE remotes (checksum INTEGER PRIMARY KEY, project TEXT NOT NULL UNIQUE)",),
)


def verify_database(path: str | os.PathLike[str]) -> None:
    """Read all of it, and check what its tables cannot declare.

    Raises DataDamaged, DataTooNew, DataBusy or UnreadableStore.
    """
    # The hook loads this module before every edit, and needs these only after an error.
    from msgspec import Meta

    from agent_session_context.features.coord.values import FindingState, Severity, TaskState
    from agent_session_context.system import database_check

    types = {
        "sessions.process": Annotated[str, Meta(pattern=r"^\S+ [0-9]{1,10} \S+$")],
        "findings.severity": Severity,
        "findings.refs": database_check.Json(list[str]),
        "findings.state": FindingState,
        "tasks.state": TaskState,
    }
    database_check.verify(path, STEPS, types, {})
