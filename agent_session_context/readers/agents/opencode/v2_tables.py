"""The tables in which OpenCode 2 keeps messages, and how they join those of earlier versions."""

import heapq
from collections import defaultdict
from collections.abc import Iterable, Iterator
from datetime import UTC, datetime
from typing import NamedTuple

from agent_session_context.model.events import ProblemCode
from agent_session_context.readers.agents.opencode import v2
from agent_session_context.readers.agents.opencode.records import Stored
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import json_cell, text_cell
from agent_session_context.readers.storage.sqlite import Database, TableRows

SESSIONS, MESSAGES, PARTS = "session_v2", "session_message", "session_part"

_UPGRADE = "migration.v1-v2"
_EARLIEST = datetime.min.replace(tzinfo=UTC)


class _Listed(NamedTuple):
    rowid: int
    id: str
    type: str
    seq: int | None
    created: datetime | None


class Messages:
    """One session's rows. Raises UnreadableStore if their table is not as we know it."""

    def __init__(self, database: Database, session_id: str, folder: v2.Folder) -> None:
        database.require(MESSAGES, "id", "session_id", "type", "seq", "time_created", "data")
        self._database = database
        self._session_id = session_id
        self._folder = folder
        select = f"""SELECT rowid, id, type, seq, time_created FROM {MESSAGES}
            WHERE session_id = ? ORDER BY seq"""
        self._listed = [
            _Listed(rowid, str(key), str(kind), seq, parse_time(created))
            for rowid, key, kind, seq, created in database.query(select, session_id)
        ]

    def after(
        self, old: Iterable[Stored], old_times: dict[str, datetime | None]
    ) -> Iterator[Stored]:
        """The older tables' messages, whose times are given by id, and then those written since.

        An upgrade copies the old messages, less some of their detail, so the originals are read.
        Either version may have gone on with the session, and so they are merged by time.
        """
        moments = set(old_times.values())
        new = [
            row
            for row in self._listed
            if row.id not in old_times and not (row.type in v2.NOTICES and row.created in moments)
        ]
        old = self._marking_undone(old, old_times) if new else old
        return heapq.merge(old, self._read(new), key=lambda stored: stored.created or _EARLIEST)

    def _marking_undone(
        self, old: Iterable[Stored], times: dict[str, datetime | None]
    ) -> Iterator[Stored]:
        """An undo deletes the copies of a prompt and of all after it, but not their originals."""
        last_copied = max(filter(None, (times.get(r.id) for r in self._listed)), default=_EARLIEST)
        upgraded_at, undone = self._upgraded_at() or _EARLIEST, False
        for stored in old:
            has_lost_its_copy = last_copied < (stored.created or _EARLIEST) < upgraded_at
            undone = has_lost_its_copy and (undone or stored.is_prompt)
            yield stored._replace(undone=undone)

    def _upgraded_at(self) -> datetime | None:
        if not self._database.has("kv", "key", "time_created"):
            return None
        row = self._database.first("SELECT time_created FROM kv WHERE key = ?", _UPGRADE)
        return parse_time(row[0]) if row else None

    def _read(self, rows: list[_Listed]) -> Iterator[Stored]:
        part_rows, folder, forked_from = self._part_rows(), self._first_folder(), self._ancestors()
        for listed in rows:
            lost: list[ProblemCode] = []
            row = self._row(listed, lost)
            if row is None:
                yield Stored(listed.id, listed.created, None, [])
                continue
            if listed.type == "location-switched":
                folder = v2.folder_of(row)
            parts = [self._part(rowid) for rowid in part_rows.get(listed.id, ())]
            stored = v2.stored(listed.id, listed.type, row, parts, folder)
            yield stored._replace(
                created=listed.created or stored.created,
                pieces=[*stored.pieces, *(None for _ in lost)],
                original_id=self._original_of(listed, forked_from),
            )

    def _row(self, listed: _Listed, lost: list[ProblemCode] | None = None) -> v2.Row | None:
        found = self._database.first(f"SELECT data FROM {MESSAGES} WHERE rowid = ?", listed.rowid)
        return json_cell(found[0], v2.ROW, lost) if found else None

    def _part_rows(self) -> dict[str, list[int]]:
        found: dict[str, list[int]] = defaultdict(list)
        if self._database.has(PARTS):
            self._database.require(PARTS, "message_id", "session_id", "ordinal", "data")
            select = f"SELECT message_id, rowid FROM {PARTS} WHERE session_id = ? ORDER BY ordinal"
            for message_id, rowid in self._database.query(select, self._session_id):
                found[message_id].append(rowid)
        return found

    def _part(self, rowid: int) -> v2.Block | None:
        found = self._database.first(f"SELECT data FROM {PARTS} WHERE rowid = ?", rowid)
        return json_cell(found[0], v2.BLOCK) if found else None

    def _first_folder(self) -> v2.Folder:
        """The session's own row has only the folder that it was last moved to."""
        moves = (self._row(row) for row in self._listed if row.type == "location-switched")
        origin = (next(moves, None) or v2.Row()).previous
        return v2.folder_of(origin) if isinstance(origin, v2.Location) else self._folder

    def _ancestors(self) -> list[str]:
        """The sessions that this one was forked from, the oldest first."""
        column = self._database.select_list(SESSIONS, "fork_session_id")
        line = [self._session_id]
        while self._database.has(SESSIONS):
            row = self._database.first(f"SELECT {column} FROM {SESSIONS} WHERE id = ?", line[-1])
            if not (parent := text_cell(row and row[0])) or parent in line:
                break
            line.append(parent)
        return line[:0:-1]

    def _original_of(self, listed: _Listed, ancestors: list[str]) -> str | None:
        """A fork's copy has a new id, made from the `seq` that it shares with its original."""
        if not listed.id.endswith(f"_{listed.seq}"):
            return None
        select = f"SELECT id, time_created FROM {MESSAGES} WHERE session_id = ? AND seq = ?"
        rows = (self._database.first(select, ancestor, listed.seq) for ancestor in ancestors)
        return next(
            (str(row[0]) for row in rows if row and parse_time(row[1]) == listed.created), None
        )


def upgrade_rows(database: Database) -> Iterator[TableRows]:
    """The note of when the upgrade began, alone: the rest of its table is none of ours."""
    return database.table_rows("kv", "key = ?", _UPGRADE) if database.has("kv", "key") else iter(())
