"""Changes an index, in transactions so large that committing costs little."""

import os
from typing import NamedTuple, Self

import msgspec

from agent_session_context.features.search.index import Index, Stored, details_of
from agent_session_context.features.search.passages import Place, checksum
from agent_session_context.features.search.reading import Notes
from agent_session_context.model.session import Session
from agent_session_context.retrieval.tokens import indexable
from agent_session_context.text.masking import mask_path

_TEXT_PER_COMMIT = 32 << 20


class Row(NamedTuple):
    """A passage, ready to be written."""

    place: Place
    checksum: int
    length: int
    words: bytes
    """As UTF-8, since one emoji would make a `str` four times the size."""

    @classmethod
    def of(cls, place: Place, masked: str) -> Self:
        """The row for a masked text."""
        return cls(place, checksum(masked), len(masked), indexable(masked).encode(errors="replace"))


class Writer:
    """A context that commits now and then, and at its end. Any commit leaves a usable index."""

    def __init__(self, index: Index) -> None:
        self.index = index
        self.added = 0
        self._execute = index.connection.execute
        self._uncommitted = 0

    def __enter__(self) -> Self:
        self._execute("BEGIN IMMEDIATE")
        return self

    def __exit__(self, error_type: object, *_: object) -> None:
        if error_type is None:
            self.index.connection.commit()
        else:
            self.index.connection.rollback()

    def new_session(self, root: str, session: Session) -> int:
        """Add a session that is yet to be read, and return its key."""
        names = tuple(map(os.fsencode, (root, session.uid, mask_path(str(session.path)))))
        statement = "INSERT INTO sessions (root, uid, path) VALUES (?, ?, ?)"
        return self._execute(statement, names).lastrowid or 0

    def finish_session(self, key: int, session: Session, notes: Notes, stamp: str) -> None:
        """Record that all of a session's passages are there."""
        statement = """UPDATE sessions SET
            path = ?, stamp = ?, size = ?, damaged = ?, details = ?, notes = ?
            WHERE id = ?"""
        state = (os.fsencode(mask_path(str(session.path))), stamp, session.bytes, notes.damaged)
        self._execute(statement, (*state, details_of(session), msgspec.json.encode(notes), key))

    def drop_session(self, stored: Stored) -> None:
        """Remove a session and its passages."""
        self._execute("DELETE FROM passages WHERE session = ?", (stored.id,))
        self._execute("DELETE FROM sessions WHERE id = ?", (stored.id,))

    def add_passage(self, session: int, row: Row) -> None:
        """Index one passage."""
        statement = "INSERT INTO passages VALUES (NULL, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?, ?)"
        key = self._execute(statement, (session, *row.place, row.checksum, row.length)).lastrowid
        statement = "INSERT INTO words (rowid, text) VALUES (?, CAST(? AS TEXT))"
        self._execute(statement, (key, row.words))
        self.added += 1
        self._uncommitted += row.length
        if self._uncommitted >= _TEXT_PER_COMMIT:
            self._execute("COMMIT")
            self._execute("BEGIN IMMEDIATE")
            self._uncommitted = 0

    def drop_passage(self, key: int) -> None:
        """Remove one passage."""
        self._execute("DELETE FROM passages WHERE id = ?", (key,))
