"""The rows of one desktop conversation, which the app calls a composer."""

import base64
from collections.abc import Iterator

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.readers.agents.cursor.records import (
    BUBBLES,
    COMPOSERS,
    Bubble,
    Composer,
    Header,
)
from agent_session_context.readers.agents.cursor.state import State
from agent_session_context.readers.storage.cells import json_cell
from agent_session_context.readers.storage.sqlite import Database

TABLE = "cursorDiskKV"
"""The only table that is read. `ItemTable` holds sign-in tokens."""
COMPOSER = "composerData:"

_EMPTY_BLOB = b"\0"


class ComposerRows:
    """Fetches rows by key. Raises SessionNotFound or UnreadableStore if the main one is lost."""

    def __init__(self, database: Database, composer_id: str, *, keep: bool = False) -> None:
        database.require(TABLE, "key", "value")
        self._database = database
        self._id = composer_id
        self.kept: dict[str, str | bytes] | None = None
        """The rows fetched so far, if they were to be kept; never the main one, with its keys."""
        self.main_row = self._value(COMPOSER + composer_id)
        if not self.main_row:
            raise SessionNotFound(f"conversation {composer_id} is no longer in {database.path}")
        if (composer := json_cell(self.main_row, COMPOSERS)) is None:
            raise UnreadableStore(
                f"cannot read conversation {composer_id} in {database.path}: its row is damaged"
            )
        self.composer: Composer = composer
        self.headers = composer.headers or []
        self.kept = {} if keep else None

    @property
    def checkpoint(self) -> str | None:
        """The id of the root's blob, for a conversation that does not hold the root itself."""
        value = self._value(f"agentKv:checkpoint:{self._id}")
        text = value.decode("ascii", "replace") if isinstance(value, bytes) else value
        return (text or "").strip('" \n') or None

    @property
    def names_root(self) -> bool:
        """Whether a root is recorded, be it readable or not."""
        stated = self.composer.conversation_state
        return stated != "~" if stated else self.checkpoint is not None

    def state(self) -> State | None:
        """The conversation's state. None if it has none, or if the bubbles would tell more."""
        state = State(self._root(), self._blob)
        if self.headers and state.damaged:
            return None
        listed = state.message_ids or state.turn_ids
        is_there = any(self._blob(blob_id) is not None for blob_id in listed)
        return state if is_there or (listed and not self.headers) else None

    def bubbles(self, headers: list[Header]) -> Iterator[tuple[Header, Bubble | None]]:
        """These bubbles, with None for one that is missing or damaged."""
        for header in headers:
            yield header, json_cell(self._value(f"bubbleId:{self._id}:{header.bubble_id}"), BUBBLES)

    def bubble_marks(self) -> tuple[object, ...] | None:
        """What changes when any bubble does, from the index alone: a rewritten row moves."""
        query = f"SELECT count(*), total(rowid) FROM {TABLE} WHERE key >= ? AND key < ?"
        return self._database.first(query, f"bubbleId:{self._id}:", f"bubbleId:{self._id};")

    def size(self, state: State | None) -> int:
        """The bytes of its main row and of its messages: those of `state`, else its bubbles."""
        if state:
            keys = [f"agentKv:blob:{blob_id}" for blob_id in state.message_ids]
        else:
            keys = [f"bubbleId:{self._id}:{header.bubble_id}" for header in self.headers]
        query = f"SELECT length(CAST(value AS BLOB)) FROM {TABLE} WHERE key = ?"
        rows = (self._database.first(query, key) for key in (COMPOSER + self._id, *keys))
        return sum(row[0] or 0 for row in rows if row)

    def _root(self) -> bytes:
        stated = self.composer.conversation_state
        if not stated:
            checkpoint = self.checkpoint
            return (self._blob(checkpoint) if checkpoint else None) or b""
        try:
            if stated.startswith("~"):
                either_alphabet = stated[1:].replace("-", "+").replace("_", "/")
                return base64.b64decode(either_alphabet + "==")
            return bytes.fromhex(stated)
        except ValueError:
            return b""

    def _blob(self, blob_id: str) -> bytes | None:
        value = self._value(f"agentKv:blob:{blob_id}")
        try:
            data = bytes.fromhex(value) if isinstance(value, str) else value
        except ValueError:
            data = str(value).encode()
        return b"" if data == _EMPTY_BLOB else data

    def _value(self, key: str) -> str | bytes | None:
        row = self._database.first(f"SELECT value FROM {TABLE} WHERE key = ?", key)
        value = row[0] if row and isinstance(row[0], str | bytes) else None
        if self.kept is not None and value is not None:
            self.kept[key] = value
        return value
