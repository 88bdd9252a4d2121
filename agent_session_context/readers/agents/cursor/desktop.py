"""The desktop app's store: every conversation in one table of keys and values.

The app calls a conversation a composer, and each message in its window a bubble. Bubbles are read
only where a conversation has no state.
"""

import base64
from collections.abc import Iterable, Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.messages import Message, Part, Reply, Thinking
from agent_session_context.model.session import Failure, Session, escape_id
from agent_session_context.readers.agents.cursor.calls import Calls, bubble_result, plans_in
from agent_session_context.readers.agents.cursor.conversation_blobs import State
from agent_session_context.readers.agents.cursor.layout import AGENT, server_names
from agent_session_context.readers.agents.cursor.parser import Conversation, first_prompt
from agent_session_context.readers.agents.cursor.prompts import Prompts
from agent_session_context.readers.agents.cursor.records import (
    BUBBLES,
    COMPOSERS,
    Bubble,
    BubbleCall,
    Composer,
    Header,
)
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing import make_title, read_metadata
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import entries_in, json_cell, nominal_size
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.sqlite import (
    Database,
    TableRows,
    database_stamp,
    read_database,
    stream_database,
)

_TABLE = "cursorDiskKV"
"""The only table that is read. `ItemTable` holds sign-in tokens."""
_COMPOSER = "composerData:"
# A range of keys uses the index, where LIKE would read a file of hundreds of megabytes.
_COMPOSER_KEYS = f"SELECT key FROM {_TABLE} WHERE key >= 'composerData:' AND key < 'composerData;'"
_AUTOMATIC_MODEL = "default"
_BUBBLES_TO_FIND_PROJECT = 20


_EMPTY_BLOB = b"\0"

_PERSON = 1


class _ComposerRows:
    """Fetches rows by key. Raises SessionNotFound or UnreadableStore if the main one is lost."""

    def __init__(self, database: Database, composer_id: str, *, keep: bool = False) -> None:
        database.require(_TABLE, "key", "value")
        self._database = database
        self._id = composer_id
        self.kept: dict[str, str | bytes] | None = None
        """The rows fetched so far, if they were to be kept; never the main one, with its keys."""
        self.main_row = self._value(_COMPOSER + composer_id)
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
        query = f"SELECT count(*), total(rowid) FROM {_TABLE} WHERE key >= ? AND key < ?"
        return self._database.first(query, f"bubbleId:{self._id}:", f"bubbleId:{self._id};")

    def size(self, state: State | None) -> int:
        """The bytes of its main row and of its messages: those of `state`, else its bubbles."""
        if state:
            keys = [f"agentKv:blob:{blob_id}" for blob_id in state.message_ids]
        else:
            keys = [f"bubbleId:{self._id}:{header.bubble_id}" for header in self.headers]
        query = f"SELECT length(CAST(value AS BLOB)) FROM {_TABLE} WHERE key = ?"
        rows = (self._database.first(query, key) for key in (_COMPOSER + self._id, *keys))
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
        row = self._database.first(f"SELECT value FROM {_TABLE} WHERE key = ?", key)
        value = row[0] if row and isinstance(row[0], str | bytes) else None
        if self.kept is not None and value is not None:
            self.kept[key] = value
        return value


def discover(path: Path, prefix: str = "") -> list[Entry | Failure]:
    """The conversations in the database, less the drafts."""

    def listing(database: Database) -> Iterator[Entry | Failure]:
        database.require(_TABLE, "key", "value")
        ids = [str(key).removeprefix(_COMPOSER) for (key,) in database.query(_COMPOSER_KEYS)]
        return _entries(database, [found for found in ids if found.startswith(prefix)])

    return entries_in(AGENT, path, listing)


def describe(entry: Entry) -> Session:
    """The conversation's project, times and title."""

    def described(database: Database) -> Session:
        rows = _ComposerRows(database, entry.id)
        composer, state = rows.composer, rows.state()
        events = _bubble_events(
            rows.bubbles(rows.headers), Calls(None, {}), Prompts(delegated=False)
        )
        title = composer.name or (
            first_prompt(state) if state else read_metadata(events).first_prompt
        )
        parent_id = composer.subagent_info.parent_composer_id if composer.subagent_info else None
        return Session(
            agent=AGENT,
            id=entry.id,
            path=entry.path,
            project_path=_project(rows) or (state.workspace if state else None),
            started_at=parse_time(composer.created_at),
            updated_at=parse_time(entry.modified),
            bytes=rows.size(state),
            format="sqlite",
            title=make_title(title),
            subagent=parent_id is not None,
            parent_uid=f"{AGENT}:{parent_id}" if parent_id else None,
        )

    return read_database(entry.path, described)


def read(session: Session) -> Iterator[Event]:
    """The conversation's events: from its state, else from its bubbles."""

    def events(database: Database) -> Iterator[Event]:
        rows = _ComposerRows(database, session.id)
        config = rows.composer.model_config
        model = config.model_name if config and config.model_name != _AUTOMATIC_MODEL else None
        yield Details(session.project_path, session.title, model=model, entrypoint="desktop")
        calls = Calls(session.project_path, server_names(session, session.home))
        prompts = Prompts(delegated=session.subagent)
        if state := rows.state():
            yield from Conversation(state, calls, prompts).events()
        elif rows.headers:
            yield from _bubble_events(rows.bubbles(rows.headers), calls, prompts)
        else:
            yield Problem("malformed_record", "the conversation's root")

    return stream_database(session.path, events)


def subagents_of(session: Session) -> list[Entry | Failure]:
    """The conversation's subagents, and a Failure for each damaged row that may be one."""
    by_parent = _subagents_by_parent(session.path, database_stamp(session.path))
    return [*by_parent.get(session.id, ()), *by_parent.get(None, ())]


def fails_on(path: Path, composer_id: str) -> bool:
    """Whether the database, or this conversation's row in it, is there and cannot be read."""
    found = entries_in(AGENT, path, lambda database: _entries(database, [escape_id(composer_id)]))
    return any(isinstance(item, Failure) for item in found)


def rows(session: Session) -> list[TableRows]:
    """The conversation's bubbles and blobs, and the fields of its main row that we know."""

    def own_rows(database: Database) -> list[TableRows]:
        own = _ComposerRows(database, session.id, keep=True)
        list(own.bubbles(own.headers))
        if state := own.state():
            state.visit_all()
        main = (_COMPOSER + session.id, msgspec.json.encode(own.composer).decode())
        kept = (main, *(own.kept or {}).items())
        tables = database.table_rows(_TABLE, "0")
        return [replace(table, columns=("key", "value"), rows=kept) for table in tables]

    return read_database(session.path, own_rows)


@lru_cache(maxsize=4)
def _subagents_by_parent(path: Path, stamp: object) -> dict[str | None, list[Entry | Failure]]:
    """Failures are under None. `stamp` is an argument so that a changed database is read again."""

    def children(database: Database) -> dict[str | None, list[Entry | Failure]]:
        query = f"{_COMPOSER_KEYS} AND instr(CAST(value AS TEXT), 'parentComposerId')"
        ids = [str(key).removeprefix(_COMPOSER) for (key,) in database.query(query)]
        by_parent: dict[str | None, list[Entry | Failure]] = {}
        for found in _entries(database, ids):
            if isinstance(found, Failure):
                by_parent.setdefault(None, []).append(found)
            elif parent_id := _parent_of(database, found.id):
                by_parent.setdefault(parent_id, []).append(found)
        return by_parent

    return read_database(path, children)


def _entries(database: Database, ids: list[str]) -> Iterator[Entry | Failure]:
    for composer_id in ids:
        try:
            rows = _ComposerRows(database, composer_id)
        except SessionNotFound:  # a deleted conversation leaves a NULL
            continue
        except UnreadableStore as error:
            yield Failure(AGENT, str(error))
            continue
        if rows.headers or rows.names_root:
            last = [bubble for _, bubble in rows.bubbles(rows.headers[-1:]) if bubble]
            active = _last_active(rows, [_bubble_time(bubble) for bubble in last])
            modified = active.timestamp() if active else (database_stamp(database.path) or (0,))[0]
            marks = (rows.main_row, rows.checkpoint, rows.bubble_marks(), last)
            size = nominal_size(len(rows.headers), marks)
            yield Entry(AGENT, composer_id, database.path, modified, size)


def _last_active(rows: _ComposerRows, times: list[datetime | None]) -> datetime | None:
    """`lastUpdatedAt` can stand still during a turn, so the last bubble counts too."""
    stated = map(parse_time, (rows.composer.last_updated_at, rows.composer.created_at))
    return max(filter(None, (*stated, *times)), default=None)


def _project(rows: _ComposerRows) -> str | None:
    workspace = rows.composer.workspace_identifier
    if workspace and workspace.uri and workspace.uri.fs_path:
        return workspace.uri.fs_path
    bubbles = (bubble for _, bubble in rows.bubbles(rows.headers[:_BUBBLES_TO_FIND_PROJECT]))
    return next(filter(None, (b.workspace_project_dir for b in bubbles if b)), None)


def _parent_of(database: Database, composer_id: str) -> str | None:
    info = _ComposerRows(database, composer_id).composer.subagent_info
    return info.parent_composer_id if info else None


def _bubble_events(
    listed: Iterable[tuple[Header, Bubble | None]], calls: Calls, prompts: Prompts
) -> Iterator[Event]:
    """The events of the bubbles that a conversation lists. A lost one keeps its number."""
    for index, (header, bubble) in enumerate(listed, 1):
        if bubble is None:
            yield Problem("malformed_record", f"bubble {index}")
            continue
        text, at = bubble.text or bubble.raw_text or "", _bubble_time(bubble)
        parts: list[Part] = []
        if (bubble.type or header.type) == _PERSON:
            parts += [prompts.typed(text)] if text.strip() else []
            yield Message(index, "user", tuple(parts), at, header.bubble_id)
            continue
        if bubble.thinking and bubble.thinking.text:
            parts.append(Thinking(bubble.thinking.text))
        if text:
            parts.append(Reply(text))
        if (recorded := bubble.tool_former_data) and recorded.name:
            parts += _call_and_result(recorded, calls, f"{header.bubble_id}.1")
        yield Message(index, "assistant", (*parts, *plans_in(parts)), at, header.bubble_id)


def _bubble_time(bubble: Bubble) -> datetime | None:
    """When the bubble was made."""
    return parse_time(bubble.created_at) or parse_time(bubble.timestamp)


def _call_and_result(recorded: BubbleCall, calls: Calls, spare_id: str) -> list[Part]:
    call_id = recorded.tool_call_id or spare_id
    asked, resolved = embedded_json(recorded.raw_args), embedded_json(recorded.params)
    call = calls.call(call_id, recorded.name, asked or resolved)
    if asked and resolved and not (call.command or call.paths or call.edits or call.plan):
        other = calls.call(call_id, recorded.name, resolved)
        call = other if other.command or other.paths or other.edits else call

    return [call, bubble_result(call_id, recorded)]
