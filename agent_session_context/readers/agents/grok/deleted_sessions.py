"""Reads a session whose folder is deleted, from the search cache and the prompt history."""

from collections.abc import Container, Iterator
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound
from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.messages import Injected, Message, Words
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.grok.records import (
    AGENT,
    PROMPT_HISTORY,
    TYPED_LINES,
    group_cwd,
)
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing import make_title, read_metadata
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.folders import files_under
from agent_session_context.readers.storage.lines import Lines
from agent_session_context.readers.storage.sqlite import Database, TableRows, read_database

_TABLE = "session_docs"
_OWN_ROW = "session_id = ?"


def discover(cache: Path, prefix: str, present: Container[str]) -> list[Entry]:
    """The cached sessions that are not among those `present`."""

    def gone(database: Database) -> Iterator[Entry]:
        database.require(_TABLE, "session_id", "updated_at")
        for session_id, updated in database.query(f"SELECT session_id, updated_at FROM {_TABLE}"):
            is_wanted = isinstance(session_id, str) and session_id.startswith(prefix)
            if is_wanted and session_id not in present:
                moment = parse_time(updated)
                yield Entry(AGENT, session_id, cache, moment.timestamp() if moment else 0, 0)

    return read_database(cache, lambda database: list(gone(database)))


def describe(entry: Entry) -> Session:
    """The session as the cache remembers it."""

    def own_row(database: Database) -> tuple[object, ...] | None:
        columns = database.select_list(_TABLE, "cwd", "title")
        return database.first(f"SELECT {columns} FROM {_TABLE} WHERE {_OWN_ROW}", entry.id)

    if (row := read_database(entry.path, own_row)) is None:
        raise SessionNotFound(f"{entry.uid} is no longer in {entry.path}")
    cwd, title = (cell if isinstance(cell, str) and cell else None for cell in row)
    seen = read_metadata(_typed(entry.path.parent, entry.id, cwd))
    return Session(
        agent=AGENT,
        id=entry.id,
        path=entry.path,
        project_path=cwd,
        started_at=seen.first_time,
        updated_at=parse_time(entry.modified),
        format="sqlite",
        fidelity="messages",
        title=make_title(title or seen.first_prompt),
        empty=not (title or seen.spoken),
    )


def read(session: Session) -> Iterator[Event]:
    """The prompts alone. The cache's `content` runs all speakers together, so it is not used."""
    yield Problem("missing_history", "the session's folder")
    yield Details(cwd=session.project_path, title=session.title)
    yield from _typed(session.path.parent, session.id, session.project_path)


def rows(session: Session) -> list[TableRows]:
    """The session's row in the cache."""
    return read_database(session.path, lambda db: list(db.table_rows(_TABLE, _OWN_ROW, session.id)))


def histories(root: Path, cwd: str | None) -> list[Path]:
    """The files of typed lines that may hold a session of this project."""
    every = files_under(root, 1, PROMPT_HISTORY.__eq__)
    return [path for path in every if cwd and group_cwd(path.parent) == cwd] or every


def _typed(root: Path, session_id: str, cwd: str | None) -> Iterator[Event]:
    index = 0
    for path in histories(root, cwd):
        for line in Lines(path, TYPED_LINES):
            if isinstance(line, Problem):
                yield Problem(line.code, f"{PROMPT_HISTORY}, {line.place}")
            elif line.session_id == session_id and (text := line.prompt):
                index += 1
                part = Injected("shell_command", text) if line.is_bash else Words(text)
                yield Message(index, "user", (part,), parse_time(line.timestamp))
