"""The log of which sessions have been learned from, and how far each was read."""

import json
import sqlite3
from typing import NamedTuple

from agent_session_context.features.memory.storage.schema import STAMP_PREFIX
from agent_session_context.sessions.changes import Bookmark


class SessionRow(NamedTuple):
    """A row of `sessions`, whose columns the schema explains."""

    uid: str
    root: str
    agent: str
    project: str
    stamp: str | None
    thorough: bool
    bookmark: Bookmark | None


class SessionLog:
    """Reads and writes the table `sessions`."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self._execute = connection.execute

    def get(self, uid: str) -> SessionRow | None:
        """The row of a known session, less any bookmark that older learning rules left."""
        query = f"SELECT {', '.join(SessionRow._fields)} FROM sessions WHERE uid = ?"
        if (row := self._execute(query, (uid,)).fetchone()) is None:
            return None
        is_current = row["stamp"] is None or row["stamp"].startswith(STAMP_PREFIX)
        bookmark = Bookmark.loads(row["bookmark"]) if is_current else None
        return SessionRow._make(row)._replace(bookmark=bookmark)

    def save(self, row: SessionRow) -> int:
        """Add or update a session's row, and return its number."""
        statement = """INSERT INTO sessions (uid, root, agent, project, stamp, thorough, bookmark)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (uid) DO UPDATE
            SET project = excluded.project, stamp = excluded.stamp, thorough = excluded.thorough,
            bookmark = excluded.bookmark RETURNING number"""
        values = (*row[:-1], row.bookmark and json.dumps(row.bookmark))
        return int(self._execute(statement, values).fetchone()[0])

    def stamps(self, *, thorough_only: bool) -> dict[str, str | None]:
        """By uid, the stamp that each session had when it was last read to its end."""
        query = "SELECT uid, stamp FROM sessions WHERE thorough OR NOT ?"
        return dict(map(tuple, self._execute(query, (thorough_only,))))

    def projects(self) -> list[str]:
        """The stored names of the sessions' projects."""
        return [name for (name,) in self._execute("SELECT DISTINCT project FROM sessions")]

    def uids_named(self, name: str) -> list[str]:
        """The sessions with this uid or id, including those known only from evidence."""
        query = """SELECT uid FROM (SELECT uid FROM sessions UNION SELECT session FROM evidence)
            WHERE uid = :name OR substr(uid, instr(uid, ':') + 1) = :name"""
        return [uid for (uid,) in self._execute(query, {"name": name})]

    def agents(self, project: str | None) -> dict[str, str]:
        """By uid, the agent of each session of a project, or of all."""
        query = "SELECT uid, agent FROM sessions WHERE ?1 IS NULL OR project = ?1"
        return dict(map(tuple, self._execute(query, (project,))))

    def counts_by_agent(self, project: str) -> dict[str, int]:
        """How many main sessions each agent has in a project."""
        query = "SELECT agent, count(*) FROM sessions WHERE project = ? AND uid = root GROUP BY 1"
        return dict(map(tuple, self._execute(query, (project,))))

    def latest(self, project: str, other_than: str | None) -> tuple[str, float | None] | None:
        """The uid of the main session whose last event is the latest, and that event's time.

        The uid breaks ties, as between a session and a fork that has only copied it.
        """
        query = """SELECT uid,
            (SELECT at FROM events WHERE session = number ORDER BY message DESC LIMIT 1) AS at
            FROM sessions WHERE project = ? AND uid = root AND uid IS NOT ?
            ORDER BY at DESC, uid LIMIT 1"""
        row = self._execute(query, (project, other_than)).fetchone()
        return (row["uid"], row["at"]) if row else None

    def last_touched(self, uid: str, kind: str, most: int) -> list[str]:
        """What of a kind a session touched inside its project, the latest first."""
        query = """SELECT name FROM events JOIN entities ON entities.number = entity
            WHERE session = (SELECT number FROM sessions WHERE uid = ?) AND kind = ?
            AND name NOT GLOB '/*' AND name NOT GLOB '?:/*'
            GROUP BY name ORDER BY max(message) DESC LIMIT ?"""
        return [name for (name,) in self._execute(query, (uid, kind, most))]
