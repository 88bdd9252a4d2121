"""The CLI's store: one database of blobs for each conversation."""

from collections.abc import Iterator
from contextlib import suppress
from dataclasses import replace
from pathlib import Path
from typing import NamedTuple

import msgspec

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.cursor.calls import Calls
from agent_session_context.readers.agents.cursor.conversation_blobs import State
from agent_session_context.readers.agents.cursor.debug_log import debug_log
from agent_session_context.readers.agents.cursor.layout import (
    AGENT,
    CHAT_META,
    CHAT_STORE,
    chat_entry,
    server_names,
)
from agent_session_context.readers.agents.cursor.parser import Conversation, first_prompt
from agent_session_context.readers.agents.cursor.prompts import Prompts
from agent_session_context.readers.agents.cursor.records import CHAT_METAS, CHATS, Chat, ChatMeta
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing import make_title
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folders import cached_by_folder, stat_file, subfolders
from agent_session_context.readers.storage.sqlite import (
    Database,
    TableRows,
    read_database,
    stream_database,
)

_UNTITLED = "New Agent"
_META_KEY = "0"


class _Opened(NamedTuple):
    chat: Chat
    state: State
    blobs: dict[str, bytes]
    """Those fetched so far, if they were to be kept."""


def describe(entry: Entry) -> Session:
    """The conversation's project, times and title."""
    meta = _meta_in(entry.path.parent)

    def described(database: Database) -> Session:
        chat, state, _ = _open(database)
        parent_id = chat.subagent_info.parent_agent_id if chat.subagent_info else None
        prompt, named = first_prompt(state), chat.name if chat.name != _UNTITLED else None
        title = meta.title if meta.title != _UNTITLED else None
        started = parse_time(meta.created_at_ms or chat.created_at) or state.started_at
        ends = filter(None, (parse_time(meta.updated_at_ms), state.last_time()))
        return Session(
            agent=AGENT,
            id=entry.id,
            path=entry.path,
            project_path=meta.cwd or state.workspace or _cwd_of_group(entry.path.parent.parent),
            started_at=started,
            updated_at=max(ends, default=None) or parse_time(entry.modified),
            bytes=entry.size,
            format="sqlite",
            title=make_title(title or named or prompt),
            subagent=chat.subagent_info is not None,
            parent_uid=f"{AGENT}:{parent_id}" if parent_id else None,
            empty=prompt is None and not (state.turn_ids or state.lost or state.damaged),
        )

    return read_database(entry.path, described)


def read(session: Session) -> Iterator[Event]:
    """The conversation's events, with the usage that the debug log holds for it."""

    def events(database: Database) -> Iterator[Event]:
        chat, state, _ = _open(database)
        yield Details(
            session.project_path, session.title, model=chat.last_used_model, entrypoint="cli"
        )
        calls = Calls(session.project_path, server_names(session, session.home))
        conversation = Conversation(state, calls, Prompts(delegated=session.subagent))
        started_by = chat.subagent_info.tool_call_id if chat.subagent_info else None
        yield from debug_log(session.home).with_usage(conversation.events(), session.id, started_by)

    return stream_database(session.path, events)


def subagents_of(session: Session) -> Iterator[Entry | Failure]:
    """The conversation's subagents, and a Failure for each unreadable store that may be one."""
    by_parent = _folders_by_parent(session.path.parent.parent)
    for folder in sorted([*by_parent.get(session.id, ()), *by_parent.get(None, ())]):
        try:
            if _parent_in(folder) == session.id and (entry := chat_entry(folder / CHAT_STORE)):
                yield entry
        except UnreadableStore as error:
            yield Failure(AGENT, str(error))


def is_blank(store: Path) -> bool:
    """Whether the store is sound and has no root yet."""
    try:
        return not read_database(store, _chat_in).latest_root_blob_id
    except (SessionNotFound, UnreadableStore):
        return False


def rows(session: Session) -> list[TableRows]:
    """The blobs that the latest root reaches, and the fields of the `meta` row that we know."""

    def own_rows(database: Database) -> list[TableRows]:
        chat, state, blobs = _open(database, keep=True)
        state.visit_all()
        meta = ((_META_KEY, msgspec.json.encode(chat).hex()),)
        tables = [*database.table_rows("meta", "0"), *database.table_rows("blobs", "0")]
        return [
            replace(tables[0], columns=("key", "value"), rows=meta),
            replace(tables[1], columns=("id", "data"), rows=tuple(blobs.items())),
        ]

    return read_database(session.path, own_rows)


@cached_by_folder
def _folders_by_parent(group: Path) -> dict[str | None, list[Path]]:
    """Only subagents lack a `meta.json`. Those that name no parent yet are under None."""
    by_parent: dict[str | None, list[Path]] = {}
    for folder in _folders_in(group):
        if not stat_file(folder / CHAT_META):
            parent_id = None
            with suppress(UnreadableStore):
                parent_id = _parent_in(folder)
            by_parent.setdefault(parent_id, []).append(folder)
    return by_parent


def _parent_in(folder: Path) -> str | None:
    """The id of the parent of the subagent in a folder. Raises UnreadableStore."""
    if stat_file(folder / CHAT_META) or not stat_file(folder / CHAT_STORE):
        return None
    try:
        info = read_database(folder / CHAT_STORE, _chat_in).subagent_info
    except SessionNotFound:
        return None
    return info.parent_agent_id if info else None


def _open(database: Database, *, keep: bool = False) -> _Opened:
    chat, kept = _chat_in(database), {}

    def fetch(blob_id: str) -> bytes | None:
        row = database.first("SELECT CAST(data AS BLOB) FROM blobs WHERE id = ?", blob_id)
        data: bytes | None = row[0] if row else None
        if keep and data is not None:
            kept[blob_id] = data
        return data

    root = fetch(chat.latest_root_blob_id) if chat.latest_root_blob_id else b""
    if root is None:
        raise UnreadableStore(f"cannot read {database.path}: the conversation's root is missing")
    return _Opened(chat, State(root, fetch), kept)


def _chat_in(database: Database) -> Chat:
    database.require("meta", "key", "value")
    database.require("blobs", "id", "data")
    row = database.first("SELECT CAST(value AS TEXT) FROM meta WHERE key = ?", _META_KEY)
    if not (row and row[0]):
        return Chat()
    try:
        chat = CHATS.decode(bytes.fromhex(row[0]))
    except ValueError:
        chat = None
    if chat is None:
        raise UnreadableStore(f"cannot read {database.path}: its meta row is damaged")
    return chat


def _meta_in(folder: Path) -> ChatMeta:
    return read_document(folder / CHAT_META, CHAT_METAS) or ChatMeta()


def _cwd_of_group(group: Path) -> str | None:
    """A child has no `meta.json`, but lies with its parent under the hash of their folder."""
    if group.parent.name != "chats":
        return None
    return next(filter(None, (_meta_in(folder).cwd for folder in _folders_in(group))), None)


def _folders_in(group: Path) -> list[Path]:
    return [found for found in subfolders(AGENT, group) if isinstance(found, Path)]
