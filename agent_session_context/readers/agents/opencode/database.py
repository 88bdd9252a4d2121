"""OpenCode's database, from 1.2 on.

OpenCode 2 has tables of its own, and leaves the older ones in place, so a session may be in either
or in both.

Other tables than those named here hold credentials, and are never read. Every query goes through
one of OpenCode's own indexes, since the database holds all sessions of all projects.
"""

import re
from collections import defaultdict
from collections.abc import Iterator
from datetime import datetime
from functools import cached_property

from msgspec.structs import replace

from agent_session_context.model.events import Event, Problem
from agent_session_context.model.session import Failure
from agent_session_context.readers.agents.opencode import v2, v2_tables
from agent_session_context.readers.agents.opencode.records import (
    AGENT,
    INFO,
    PIECE,
    REVERT,
    RULES,
    Header,
    Piece,
    Stored,
    Times,
)
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import (
    id_cell,
    json_cell,
    latest_time,
    nominal_size,
    session_rows,
    text_cell,
)
from agent_session_context.readers.storage.sqlite import Database, TableRows

_TEXT_COLUMNS = ("parent_id", "directory", "title", "version", "path")
_OTHER_COLUMNS = ("revert", "permission", "time_created", "time_updated")
_OWN_TABLES = ("message", "part", "todo", v2_tables.MESSAGES, v2_tables.PARTS)
# Rows are rewritten while their step runs, and the session's own time does not follow that.
_LIVE_ROWS = {
    "message": ("time_created", 4),
    "part": ("rowid", 16),
    v2_tables.MESSAGES: ("time_created", 8),
    v2_tables.PARTS: ("rowid", 16),
}
_VERSIONED_TABLE = re.compile(r"(?:session|(?:session_)?(?:message|part))_v\d+")


class Tables:
    """The sessions in one database. Raises UnreadableStore if the schema is not one we know."""

    def __init__(self, database: Database) -> None:
        self._session_tables = [t for t in ("session", v2_tables.SESSIONS) if database.has(t)]
        for table in self._session_tables or ["session"]:
            database.require(table, "id")
        self._has_old = any(map(database.has, ("message", "part"))) or not database.has(
            v2_tables.MESSAGES
        )
        if self._has_old:
            database.require("message", "id", "session_id", "time_created", "data")
            database.require("part", "id", "message_id", "session_id", "data")
        self._live_tables = [table for table in _LIVE_ROWS if database.has(table, "session_id")]
        self._database = database

    def entries(self, prefix: str) -> Iterator[Entry | Failure]:
        """The sessions whose id starts with `prefix`."""
        path = self._database.path
        for table in self._unknown_tables:
            yield Failure(
                AGENT,
                f"{path}: the table {table} is of an unknown schema, and may hold more sessions; "
                "upgrade agent-session-context",
            )
        select = " UNION ALL ".join(f"SELECT id FROM {table}" for table in self._session_tables)
        for (session_id,) in dict.fromkeys(self._database.query(select)):
            if id_cell(session_id) is None:
                yield Failure(AGENT, f"{path}: a session with no id was skipped")
            elif session_id.startswith(prefix):
                yield self.entry(session_id)

    def children(self, session_id: str) -> list[Entry]:
        """The session's subagents, oldest first."""
        select = " UNION ".join(
            f"SELECT time_created, id FROM {table} WHERE parent_id = ?1"
            for table in self._session_tables
            if self._database.has(table, "parent_id", "time_created")
        )
        rows = self._database.query(f"{select} ORDER BY 1, 2", session_id) if select else ()
        children = dict.fromkeys(child for _, child in rows)
        return [self.entry(child) for child in children if id_cell(child)]

    def entry(self, session_id: str) -> Entry:
        """A session's stamp, from the counts of its rows and the times of the last few."""
        header = self.header(session_id) or Header()
        times, count = self._live_times(session_id), 0
        for table in self._live_tables:
            count += self._number(f"SELECT count(*) FROM {table} WHERE session_id = ?", session_id)
        active = latest_time(header.time.created, header.time.updated, *times)
        modified = active.timestamp() if active else 0.0
        size = nominal_size(count, (header, times))
        return Entry(AGENT, session_id, self._database.path, modified, size)

    def header(self, session_id: str) -> Header | None:
        found = [h for table in self._session_tables if (h := self._header(table, session_id))]
        if len(found) < 2:
            return found[0] if found else None
        old, new = found
        if latest_time(old.time.updated, new.time.updated) == parse_time(old.time.updated):
            return replace(old, path=new.path)
        return replace(new, permission=old.permission)  # the upgrade does not copy this

    def last_active(self, session_id: str) -> datetime | None:
        """When one of its messages or parts was last written."""
        return latest_time(*self._live_times(session_id))

    def size(self, session_id: str) -> int:
        """The bytes of JSON in its messages and parts."""
        select = "SELECT sum(length(CAST(data AS BLOB))) FROM {} WHERE session_id = ?"
        tables = (table for table in self._live_tables if self._database.has(table, "data"))
        return sum(self._number(select.format(table), session_id) for table in tables)

    def messages(self, session_id: str) -> Iterator[Stored]:
        old_times = self._old_times(session_id)
        old = self._old_messages(session_id) if old_times else iter(())
        if not self._uses_v2(session_id, has_old_messages=bool(old_times)):
            return old
        header = self.header(session_id) or Header()
        folder = v2.Folder(header.directory, header.path)
        return v2_tables.Messages(self._database, session_id, folder).after(old, old_times)

    def problems(self, session_id: str) -> Iterator[Event]:
        for messages, parts in (("message", "part"), (v2_tables.MESSAGES, v2_tables.PARTS)):
            if self._database.has(messages, "id") and self._database.has(parts, "message_id"):
                orphans = f"""SELECT DISTINCT message_id FROM {parts} WHERE session_id = ?1
                    AND message_id NOT IN (SELECT id FROM {messages} WHERE session_id = ?1)"""
                for _ in self._database.query(orphans, session_id):
                    yield Problem("unexpected_record", "parts of a message that is missing")
        for table in self._session_tables:
            column = self._database.select_list(table, "revert")
            row = self._database.first(f"SELECT {column} FROM {table} WHERE id = ?", session_id)
            if row and row[0] not in (None, "", "null") and json_cell(row[0], REVERT) is None:
                yield Problem("malformed_record", "the session's record of what was undone")
        for table in self._unknown_tables:
            yield Problem("unreadable_store", f"the table {table}")
        if self._has_unread_prompt(session_id):
            yield Problem("unreadable_store", f"the table {v2_tables.MESSAGES}")

    def rows(self, session_id: str) -> list[TableRows]:
        """The session's own rows. A table that we do not know is kept empty, as a warning."""
        database, (main, *newer) = self._database, self._session_tables
        tables = session_rows(database, session_id, main, _OWN_TABLES)
        for table in newer:
            tables += [*database.table_rows(table, "id = ?", session_id)]
            tables += v2_tables.upgrade_rows(database)
        return tables + [rows for t in self._unknown_tables for rows in database.table_rows(t, "0")]

    @cached_property
    def _unknown_tables(self) -> list[str]:
        rows = self._database.query("SELECT name FROM sqlite_master WHERE type = 'table'")
        names = (name for (name,) in rows if _VERSIONED_TABLE.fullmatch(str(name)))
        return [name for name in names if name != v2_tables.SESSIONS]

    def _header(self, table: str, session_id: str) -> Header | None:
        columns = self._database.select_list(table, *_TEXT_COLUMNS, *_OTHER_COLUMNS)
        row = self._database.first(f"SELECT {columns} FROM {table} WHERE id = ?", session_id)
        if row is None:
            return None
        parent_id, directory, title, version, path, revert, permission, created, updated = row
        return Header(
            session_id,
            text_cell(parent_id),
            text_cell(directory),
            text_cell(title),
            text_cell(version),
            json_cell(revert, REVERT),
            json_cell(permission, RULES),
            Times(created, updated),
            text_cell(path),
        )

    def _uses_v2(self, session_id: str, *, has_old_messages: bool) -> bool:
        """Whether the session's rows in `session_message` are its conversation."""
        if self._database.has(v2_tables.SESSIONS) and self._header(v2_tables.SESSIONS, session_id):
            return True
        if v2_tables.MESSAGES not in self._live_tables:
            return False
        # Previews of version 2 had no table of sessions of their own, and older archives lack it.
        select = f"SELECT 1 FROM {v2_tables.MESSAGES} WHERE session_id = ?1"
        if has_old_messages:
            select += (
                f" AND {v2_tables.MESSAGES}.id IN (SELECT id FROM message WHERE session_id = ?1)"
            )
        return self._database.first(select, session_id) is not None

    def _has_unread_prompt(self, session_id: str) -> bool:
        """Whether the newer table goes on past a session that is read from the older ones."""
        if not (self._has_old and self._database.has(v2_tables.MESSAGES, "type", "time_created")):
            return False
        select = f"""SELECT 1 FROM {v2_tables.MESSAGES} WHERE session_id = ?1 AND type = 'user'
            AND time_created > (SELECT max(time_created) FROM message WHERE session_id = ?1)"""
        goes_on = self._database.first(select, session_id) is not None
        return goes_on and not self._uses_v2(session_id, has_old_messages=True)

    def _old_times(self, session_id: str) -> dict[str, datetime | None]:
        select = "SELECT id, time_created FROM message WHERE session_id = ?"
        rows = self._database.query(select, session_id) if self._has_old else ()
        return {str(message_id): parse_time(created) for message_id, created in rows}

    def _old_messages(self, session_id: str) -> Iterator[Stored]:
        part_rows: dict[object, list[tuple[str, int]]] = defaultdict(list)
        select = "SELECT message_id, id, rowid FROM part WHERE session_id = ?"
        for message_id, part_id, rowid in self._database.query(select, session_id):
            part_rows[message_id].append((str(part_id), rowid))
        select = "SELECT id, time_created, data FROM message WHERE session_id = ? ORDER BY 2, 1"
        for message_id, created, data in self._database.query(select, session_id):
            pieces = [self._piece(rowid) for _, rowid in sorted(part_rows.get(message_id, ()))]
            yield Stored(str(message_id), parse_time(created), json_cell(data, INFO), pieces)

    def _piece(self, rowid: int) -> Piece | None:
        row = self._database.first("SELECT data FROM part WHERE rowid = ?", rowid)
        return json_cell(row[0], PIECE) if row else None

    def _live_times(self, session_id: str) -> list[object]:
        times: list[object] = []
        for table in self._live_tables:
            order, limit = _LIVE_ROWS[table]
            order = order if self._database.has(table, order) else "rowid"
            columns = self._database.select_list(table, "time_created", "time_updated")
            select = f"""SELECT {columns} FROM {table} WHERE session_id = ?
                ORDER BY {order} DESC LIMIT {limit}"""
            rows = self._database.query(select, session_id)
            times += (updated or created for created, updated in rows)
        return times

    def _number(self, select: str, session_id: str) -> int:
        row = self._database.first(select, session_id)
        return int(row[0] or 0) if row else 0
