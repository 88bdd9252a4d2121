"""The name under which a project's facts, sessions and events are stored.

Ids, verdicts and what was forgotten are all keyed by the name, so a name in use never changes.
"""

import sqlite3
from collections.abc import Iterable

from agent_session_context.features.memory.storage.schema import key_of
from agent_session_context.sessions.project import worktree_owner
from agent_session_context.system.git import remote_of
from agent_session_context.text.masking import mask_path

_IS_KNOWN = """SELECT 1 FROM facts WHERE project = :name
    UNION ALL SELECT 1 FROM sessions WHERE project = :name
    UNION ALL SELECT 1 FROM forgotten WHERE key = :key"""


def stored_name(connection: sqlite3.Connection, folder: str, root: str | None = None) -> str:
    """The name that a repository's folder already has, else a clone's, else its masked path.

    `root` is that of the folder's project, for a folder that may be a worktree which has gone.
    """
    root = root or worktree_owner(folder) or folder
    own = _known_name(connection, folder) or _known_name(connection, root)
    return own or _name_of_a_clone(connection, root) or mask_path(root)


def share_with_clones(connection: sqlite3.Connection, folders: Iterable[str]) -> None:
    """Record the repositories' remotes, so that their clones use the same names even without them.

    Of several clones, one that has a name already goes first.
    """
    remotes = {folder: remote for folder in dict.fromkeys(folders) if (remote := remote_of(folder))}
    for folder in sorted(remotes, key=lambda folder: not _known_name(connection, folder)):
        record_remote(connection, folder, remotes[folder])


def record_remote(connection: sqlite3.Connection, folder: str, remote: str) -> None:
    """Give the folder's name to every clone of the remote, unless those have a name already."""
    row = (key_of("remote", remote), stored_name(connection, folder))
    connection.execute("INSERT OR IGNORE INTO remotes VALUES (?, ?)", row)


def _known_name(connection: sqlite3.Connection, folder: str) -> str | None:
    """An earlier release stored paths in clear."""
    for name in dict.fromkeys([folder, mask_path(folder)]):
        wanted = {"name": name, "key": key_of("project", name)}
        if connection.execute(_IS_KNOWN, wanted).fetchone():
            return name
    return None


def _name_of_a_clone(connection: sqlite3.Connection, root: str) -> str | None:
    if not (remote := remote_of(root)):
        return None
    query = "SELECT project FROM remotes WHERE key = ?"
    row = connection.execute(query, (key_of("remote", remote),)).fetchone()
    return str(row[0]) if row else None
