"""Devin's `sessions.db`. Columns were added over time, so only the essential ones are required."""

from collections.abc import Iterator
from datetime import datetime
from typing import NamedTuple

from agent_session_context.model.errors import SessionNotFound
from agent_session_context.model.events import ProblemCode
from agent_session_context.model.session import Failure
from agent_session_context.readers.agents.devin.message_trees import MessageTrees, Node
from agent_session_context.readers.agents.devin.records import (
    AGENT,
    CONTENT,
    OUTLINE,
    ROW_METADATA,
    Content,
    RowMetadata,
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

_NODES = "message_nodes"
_OWN_TABLES = (_NODES, "subagent_heads", "prompt_history", "tool_call_state")
_TEXT_COLUMNS = ("working_directory", "title", "model", "agent_mode")
_OTHER_COLUMNS = ("main_chain_id", "created_at", "last_activity_at")
_NO_METADATA = RowMetadata()


class Header(NamedTuple):
    """A session's own row."""

    id: str
    cwd: str | None
    title: str | None
    model: str | None
    mode: str | None
    tip: int | None
    started_at: datetime | None
    updated_at: datetime | None


class Typed(NamedTuple):
    """A line from the history of the input box."""

    text: str | None
    at: datetime | None
    is_shell: bool


class Tables:
    """The sessions in one database. Raises UnreadableStore if the schema is not one we know."""

    def __init__(self, database: Database) -> None:
        database.require("sessions", "id")
        database.require(_NODES, "session_id", "node_id", "parent_node_id", "chat_message")
        self._database = database

    def entries(self, prefix: str) -> Iterator[Entry | Failure]:
        """The visible sessions whose id starts with `prefix`."""
        for session_id in self.visible_ids():
            if session_id is None:
                yield Failure(AGENT, f"{self._database.path}: a session with no id was skipped")
            elif session_id.startswith(prefix):
                yield self._entry(self.header(session_id))

    def visible_ids(self) -> list[str | None]:
        """The id of every session that Devin does not hide. None stands for a damaged one."""
        columns = self._database.select_list("sessions", "id", "hidden")
        rows = self._database.query(f"SELECT {columns} FROM sessions")
        return [id_cell(session_id) for session_id, hidden in rows if hidden != 1]

    def header(self, session_id: str) -> Header:
        """The session's row. Raises SessionNotFound."""
        columns = self._database.select_list("sessions", *_TEXT_COLUMNS, *_OTHER_COLUMNS)
        row = self._database.first(f"SELECT {columns} FROM sessions WHERE id = ?", session_id)
        if row is None:
            raise SessionNotFound(f"{session_id} is no longer in {self._database.path}")
        cwd, title, model, mode = map(text_cell, row[: len(_TEXT_COLUMNS)])
        tip, created, active = row[len(_TEXT_COLUMNS) :]
        column = self._database.select_list(_NODES, "created_at")
        select = f"SELECT {column} FROM {_NODES} WHERE session_id = ? ORDER BY node_id DESC LIMIT 1"
        updated_at = latest_time(created, active, *self._database.first(select, session_id) or ())
        started_at = parse_time(created)
        return Header(session_id, cwd, title, model, mode, _node_id(tip), started_at, updated_at)

    def nodes(self, session_id: str) -> Iterator[Node | None]:
        """The session's nodes by id. None stands for a row that has no usable id."""
        names = ("node_id", "parent_node_id", "chat_message", "created_at", "metadata")
        select = f"""SELECT rowid, {self._database.select_list(_NODES, *names)} FROM {_NODES}
            WHERE session_id = ? ORDER BY node_id"""
        for rowid, id_, parent, message, created, facts in self._database.query(select, session_id):
            if _node_id(id_) is None:
                yield None
                continue
            outline = json_cell(message, OUTLINE)
            at = parse_time(outline and outline.metadata.created_at) or parse_time(created)
            row = _NO_METADATA if facts in (None, "", "null") else json_cell(facts, ROW_METADATA)
            yield Node(id_, parent, rowid, at, outline, row or _NO_METADATA, row is None)

    def message_trees(self, header: Header) -> MessageTrees:
        """All of the session's nodes, without their content."""
        return MessageTrees(self.nodes(header.id), header.tip, self.heads(header.id))

    def content(self, node: Node, lost: list[ProblemCode] | None = None) -> Content | None:
        """What a node says. `lost` is as for `Decoder.convert`."""
        select = f"SELECT chat_message FROM {_NODES} WHERE rowid = ?"
        row = self._database.first(select, node.rowid)
        return json_cell(row[0], CONTENT, lost) if row else None

    def heads(self, session_id: str) -> dict[str, int]:
        """The last node of each subagent, from schema 17 on."""
        if not self._database.has("subagent_heads", "session_id", "agent_id", "chain_node_id"):
            return {}
        select = "SELECT agent_id, chain_node_id FROM subagent_heads WHERE session_id = ?"
        rows = self._database.query(select, session_id)
        return {agent: tip for agent, tip in rows if text_cell(agent) and isinstance(tip, int)}

    def typed_lines(self, session_id: str) -> list[Typed]:
        """What was typed into the session's input box."""
        if not self._database.has("prompt_history", "session_id", "content"):
            return []
        columns = self._database.select_list("prompt_history", "content", "timestamp", "is_shell")
        select = f"SELECT {columns} FROM prompt_history WHERE session_id = ? ORDER BY rowid"
        rows = self._database.query(select, session_id)
        return [Typed(text_cell(text), parse_time(at), bool(shell)) for text, at, shell in rows]

    def size(self, session_id: str) -> int:
        """The bytes of JSON in its messages."""
        size = "sum(length(CAST(chat_message AS BLOB)))"
        row = self._database.first(f"SELECT {size} FROM {_NODES} WHERE session_id = ?", session_id)
        return int(row[0] or 0) if row else 0

    def rows(self, session_id: str) -> list[TableRows]:
        """The session's own rows, which include its subagents'."""
        return session_rows(self._database, session_id, "sessions", _OWN_TABLES)

    def _entry(self, header: Header) -> Entry:
        """Times are whole seconds, so the size must tell apart the changes within one."""
        own = f"FROM {_NODES} WHERE session_id = ?1"
        last = f"SELECT length(chat_message) {own} ORDER BY node_id DESC LIMIT 1"
        select = f"SELECT count(*), max(rowid), ({last}) {own}"
        count, *last_row = self._database.first(select, header.id) or (0,)
        count = count or len(self.typed_lines(header.id))
        size = nominal_size(count, (header, last_row, self.heads(header.id)))
        modified = header.updated_at.timestamp() if header.updated_at else 0.0
        return Entry(AGENT, header.id, self._database.path, modified, size)


def _node_id(cell: object) -> int | None:
    return cell if isinstance(cell, int) and cell >= 0 else None
