"""The index's file and tables. It holds words and places, and never the text itself."""

import json
import os
import sqlite3
import zlib
from collections.abc import Iterator
from contextlib import closing, contextmanager
from dataclasses import fields
from datetime import datetime
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent_session_context.features.search.passages import Place
from agent_session_context.features.search.reading import Notes
from agent_session_context.model.session import Session
from agent_session_context.retrieval.tokens import TOKENIZER
from agent_session_context.system import database
from agent_session_context.system.agents import is_agent
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataDamaged, DataTooNew
from agent_session_context.system.lock import locked
from agent_session_context.system.version import VERSION
from agent_session_context.text.masking import mask_path, unmask_path

DAMAGE = (DataDamaged, DataTooNew, sqlite3.DatabaseError, msgspec.DecodeError, UnicodeDecodeError)
"""All the ways in which a spoilt or outdated index shows itself. The cure is a new one."""

# Each release may read or mask differently, so it makes its own index.
_MADE_BY = f"{VERSION}/4"
_TABLES = (
    "CREATE TABLE made_by (version TEXT NOT NULL)",
    f"INSERT INTO made_by VALUES ('{_MADE_BY}')",
    """CREATE TABLE sessions (
        id INTEGER PRIMARY KEY, root BLOB NOT NULL, uid BLOB NOT NULL, path BLOB NOT NULL,
        stamp TEXT, size INTEGER, damaged INTEGER, details TEXT, notes BLOB)""",
    """CREATE TABLE passages (
        id INTEGER PRIMARY KEY AUTOINCREMENT, session INTEGER NOT NULL,
        message INTEGER, part INTEGER, offset INTEGER, role TEXT, tool TEXT, at REAL,
        turn INTEGER, position INTEGER, checksum INTEGER, length INTEGER)""",
    "CREATE INDEX passages_in_order ON passages (session, message)",
    # Rows cannot be deleted from this one. A row whose passage has gone is never a hit.
    f"CREATE VIRTUAL TABLE words USING fts5(text, content='', tokenize='{TOKENIZER}')",
    f"INSERT INTO words (words, rank) VALUES ('hashsize', {8 << 20}), ('automerge', 16)",
    """CREATE TABLE vectors (
        passage INTEGER PRIMARY KEY REFERENCES passages ON DELETE CASCADE,
        model TEXT, chunks BLOB)""",
)
_STEPS = (_TABLES,)
_CONTRADICTIONS = {
    "a passage lacks its place or its session": """SELECT 1 FROM passages
        WHERE (message + part + turn + checksum + length) IS NULL OR part < 1 OR role IS NULL
        OR session NOT IN (SELECT id FROM sessions)""",
}
PLACE_COLUMNS = ", ".join(Place._fields)
_TIMES = ("started_at", "updated_at")
_PATHS = ("path", "project_path")


class Stored(NamedTuple):
    """A session in the index, with the state of its file when it was read."""

    id: int
    root: str
    """The uid of the listed session that it is, or is a subagent of."""
    uid: str
    path: str
    stamp: str | None
    """Its fingerprint. None until it has been read to its end."""
    size: int | None
    damaged: bool


class Index:
    """An open index."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection

    @classmethod
    def in_memory(cls) -> "Index":
        """An empty one, for what a scan finds."""
        connection = sqlite3.connect(":memory:", isolation_level=None)
        connection.execute("PRAGMA temp_store = MEMORY")
        for statement in _TABLES:
            connection.execute(statement)
        return cls(connection)

    def close(self) -> None:
        """Close it, dropping what was not committed."""
        self.connection.close()

    def count(self, query: str, *parameters: object) -> int:
        """The one number that a query gives; 0 if it gives none."""
        row = self.connection.execute(query, parameters).fetchone()
        return int(row[0] or 0) if row else 0

    def rows_written(self) -> int:
        """How many rows `words` has, counting those whose passage has gone."""
        return self.count("SELECT seq FROM sqlite_sequence WHERE name = 'passages'")

    def families(self) -> dict[str, dict[str, Stored]]:
        """For each listed session's uid, itself and its subagents by their uids."""
        found: dict[str, dict[str, Stored]] = {}
        query = f"SELECT {', '.join(Stored._fields)} FROM sessions"
        for key, root, uid, path, *state in self.connection.execute(query):
            real_path = unmask_path(os.fsdecode(path))
            stored = Stored(key, os.fsdecode(root), os.fsdecode(uid), real_path, *state)
            found.setdefault(stored.root, {})[stored.uid] = stored
        return found

    def session(self, key: int) -> Session:
        """The session as it was when it was read."""
        query = "SELECT details FROM sessions WHERE id = ?"
        try:
            details = json.loads(self.connection.execute(query, (key,)).fetchone()[0])
            times = {
                name: details[name] and datetime.fromisoformat(details[name]) for name in _TIMES
            }
            if not is_agent(details["agent"]):
                raise ValueError("its agent is unknown")
            details |= {name: details[name] and unmask_path(details[name]) for name in _PATHS}
            details |= {**times, "path": Path(details["path"]), "uid": ""}
            return msgspec.convert(details, Session)
        except (ValueError, TypeError, KeyError, AttributeError) as error:
            raise DataDamaged(f"the index has a damaged session: {error}") from error

    def notes(self, key: int) -> Notes:
        """What reading the session showed."""
        row = self.connection.execute("SELECT notes FROM sessions WHERE id = ?", (key,)).fetchone()
        return msgspec.json.decode(row[0], type=Notes) if row and row[0] else Notes()

    def passage(self, key: int) -> tuple[int, Place, int]:
        """A passage's session, place and checksum."""
        query = f"SELECT session, checksum, {PLACE_COLUMNS} FROM passages WHERE id = ?"
        session, checksum, *place = self.connection.execute(query, (key,)).fetchone()
        return session, msgspec.convert(place, Place), checksum


def details_of(session: Session) -> str:
    """A session in the form that `Index.session` reads."""
    details = {field.name: getattr(session, field.name) for field in fields(session) if field.init}
    details |= {name: details[name] and mask_path(str(details[name])) for name in _PATHS}
    return json.dumps(details, default=str)


def index_path(env: Environment) -> Path:
    """Each set of homes has an index of its own."""
    homes = sorted(os.fsencode(os.path.realpath(home.path)) for home in env.homes)
    return env.cache_dir / "search" / f"{zlib.crc32(b' '.join(homes)):08x}.db"


@contextmanager
def reading_index(path: Path) -> Iterator[Index | None]:
    """One unchanging state of the index, or None if there is none. May raise any `DAMAGE`."""
    connection = database.open_read_only(path, _STEPS)
    if connection is None:
        yield None
        return
    with closing(connection), database.explained(path, _verify):
        connection.execute("BEGIN")
        yield _checked(connection, path)


@contextmanager
def writing_index(path: Path, wait: float, *, afresh: bool = False) -> Iterator[Index]:
    """The index, for its one writer. Raises DataBusy, DataUnwritable or any `DAMAGE`."""
    with locked(path.with_suffix(".lock"), wait):
        if afresh:
            database.delete_database(path)
        with (
            closing(database.open_database(path, _STEPS)) as connection,
            database.explained(path, _verify),
        ):
            connection.execute("PRAGMA synchronous = NORMAL")
            yield _checked(connection, path)


def _verify(path: str | os.PathLike[str]) -> None:
    from agent_session_context.system.integrity import verify

    verify(path, _STEPS, {}, _CONTRADICTIONS)


def _checked(connection: sqlite3.Connection, path: Path) -> Index:
    if connection.execute("SELECT version FROM made_by").fetchall() != [(_MADE_BY,)]:
        raise database.damaged(path, "another version made it")
    return Index(connection)
