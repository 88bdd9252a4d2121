"""The desktop app's store: every conversation in one table of keys and values."""

from collections.abc import Iterator
from dataclasses import replace
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.session import Failure, Session, spelled
from agent_session_context.readers.agents.cursor.bubbles import bubble_events, bubble_time
from agent_session_context.readers.agents.cursor.calls import Calls
from agent_session_context.readers.agents.cursor.composers import COMPOSER, TABLE, ComposerRows
from agent_session_context.readers.agents.cursor.conversation import Conversation
from agent_session_context.readers.agents.cursor.layout import AGENT
from agent_session_context.readers.agents.cursor.surroundings import server_names
from agent_session_context.readers.agents.cursor.survey import first_prompt
from agent_session_context.readers.agents.cursor.words import Prompts
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.databases import entries_in
from agent_session_context.readers.listing.metadata import glance
from agent_session_context.readers.listing.titles import make_title
from agent_session_context.readers.storage.cells import nominal_size
from agent_session_context.readers.storage.sqlite import (
    Database,
    TableRows,
    database_stamp,
    read_database,
    stream_database,
)
from agent_session_context.readers.storage.times import parse_time

# A range of keys uses the index, where LIKE would read a file of hundreds of megabytes.
_COMPOSER_KEYS = f"SELECT key FROM {TABLE} WHERE key >= 'composerData:' AND key < 'composerData;'"
_AUTOMATIC_MODEL = "default"
_BUBBLES_TO_FIND_PROJECT = 20


def discover(path: Path, prefix: str = "") -> list[Entry | Failure]:
    """The conversations in the database, less the drafts."""

    def listing(database: Database) -> Iterator[Entry | Failure]:
        database.require(TABLE, "key", "value")
        ids = [str(key).removeprefix(COMPOSER) for (key,) in database.query(_COMPOSER_KEYS)]
        return _entries(database, [found for found in ids if found.startswith(prefix)])

    return entries_in(AGENT, path, listing)


def describe(entry: Entry) -> Session:
    """The conversation's project, times and title."""

    def described(database: Database) -> Session:
        rows = ComposerRows(database, entry.id)
        composer, state = rows.composer, rows.state()
        events = bubble_events(
            rows.bubbles(rows.headers), Calls(None, {}), Prompts(delegated=False)
        )
        title = composer.name or (first_prompt(state) if state else glance(events).first_prompt)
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
        rows = ComposerRows(database, session.id)
        config = rows.composer.model_config
        model = config.model_name if config and config.model_name != _AUTOMATIC_MODEL else None
        yield Details(session.project_path, session.title, model=model, entrypoint="desktop")
        calls = Calls(session.project_path, server_names(session, session.home))
        prompts = Prompts(delegated=session.subagent)
        if state := rows.state():
            yield from Conversation(state, calls, prompts).events()
        elif rows.headers:
            yield from bubble_events(rows.bubbles(rows.headers), calls, prompts)
        else:
            yield Problem("malformed_record", "the conversation's root")

    return stream_database(session.path, events)


def subagents_of(session: Session) -> list[Entry | Failure]:
    """The conversation's subagents, and a Failure for each damaged row that may be one."""
    by_parent = _subagents_by_parent(session.path, database_stamp(session.path))
    return [*by_parent.get(session.id, ()), *by_parent.get(None, ())]


def fails_on(path: Path, composer_id: str) -> bool:
    """Whether the database, or this conversation's row in it, is there and cannot be read."""
    found = entries_in(AGENT, path, lambda database: _entries(database, [spelled(composer_id)]))
    return any(isinstance(item, Failure) for item in found)


def rows(session: Session) -> list[TableRows]:
    """The conversation's bubbles and blobs, and the fields of its main row that we know."""

    def own_rows(database: Database) -> list[TableRows]:
        own = ComposerRows(database, session.id, keep=True)
        list(own.bubbles(own.headers))
        if state := own.state():
            state.visit_all()
        main = (COMPOSER + session.id, msgspec.json.encode(own.composer).decode())
        kept = (main, *(own.kept or {}).items())
        tables = database.table_rows(TABLE, "0")
        return [replace(table, columns=("key", "value"), rows=kept) for table in tables]

    return read_database(session.path, own_rows)


@lru_cache(maxsize=4)
def _subagents_by_parent(path: Path, stamp: object) -> dict[str | None, list[Entry | Failure]]:
    """Failures are under None. `stamp` is an argument so that a changed database is read again."""

    def children(database: Database) -> dict[str | None, list[Entry | Failure]]:
        query = f"{_COMPOSER_KEYS} AND instr(CAST(value AS TEXT), 'parentComposerId')"
        ids = [str(key).removeprefix(COMPOSER) for (key,) in database.query(query)]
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
            rows = ComposerRows(database, composer_id)
        except SessionNotFound:  # a deleted conversation leaves a NULL
            continue
        except UnreadableStore as error:
            yield Failure(AGENT, str(error))
            continue
        if rows.headers or rows.names_root:
            last = [bubble for _, bubble in rows.bubbles(rows.headers[-1:]) if bubble]
            active = _last_active(rows, [bubble_time(bubble) for bubble in last])
            modified = active.timestamp() if active else (database_stamp(database.path) or (0,))[0]
            marks = (rows.main_row, rows.checkpoint, rows.bubble_marks(), last)
            size = nominal_size(len(rows.headers), marks)
            yield Entry(AGENT, composer_id, database.path, modified, size)


def _last_active(rows: ComposerRows, times: list[datetime | None]) -> datetime | None:
    """`lastUpdatedAt` can stand still during a turn, so the last bubble counts too."""
    stated = map(parse_time, (rows.composer.last_updated_at, rows.composer.created_at))
    return max(filter(None, (*stated, *times)), default=None)


def _project(rows: ComposerRows) -> str | None:
    workspace = rows.composer.workspace_identifier
    if workspace and workspace.uri and workspace.uri.fs_path:
        return workspace.uri.fs_path
    bubbles = (bubble for _, bubble in rows.bubbles(rows.headers[:_BUBBLES_TO_FIND_PROJECT]))
    return next(filter(None, (b.workspace_project_dir for b in bubbles if b)), None)


def _parent_of(database: Database, composer_id: str) -> str | None:
    info = ComposerRows(database, composer_id).composer.subagent_info
    return info.parent_composer_id if info else None
