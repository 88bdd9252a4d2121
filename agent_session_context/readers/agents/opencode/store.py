"""Finds OpenCode's sessions, in its databases and in the files of older versions."""

import re
from collections.abc import Callable, Collection, Iterator
from pathlib import Path
from typing import TypeVar

from agent_session_context.model.errors import SessionNotFound
from agent_session_context.model.events import Event, Problem
from agent_session_context.model.messages import Message, Result, Words
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.opencode.database import Tables
from agent_session_context.readers.agents.opencode.json_files import SUFFIX, Files, is_record_name
from agent_session_context.readers.agents.opencode.parser import OpenCodeParser, recorded_title
from agent_session_context.readers.agents.opencode.records import AGENT, Header
from agent_session_context.readers.contract import Archivable, Entry, Reader, Resumable, Subagents
from agent_session_context.readers.listing import make_title
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import entries_in, only_session
from agent_session_context.readers.storage.folders import is_folder, stat_file, walk
from agent_session_context.readers.storage.sqlite import TableRows, read_database, stream_database
from agent_session_context.system.agents import OPENCODE
from agent_session_context.system.environment import Home

T = TypeVar("T")

_DATABASE = "opencode.db"
_DATABASE_NAME = re.compile(r"opencode(?:-[\w.-]+)?\.db")


class OpenCodeReader(Reader, Subagents, Resumable, Archivable):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds"})

    def locations(self, home: Home) -> list[Path]:
        named = _named_database(home)
        return list(dict.fromkeys([OPENCODE.folder.at(home), *([named.parent] if named else [])]))

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        imported = set()
        for database in _databases(home):
            found = [database] if isinstance(database, Failure) else _entries(database, prefix)
            imported |= {entry.id for entry in found if isinstance(entry, Entry)}
            yield from found

        def wanted(name: str) -> bool:
            """An upgrade imports the files and leaves them behind, to go stale."""
            session_id = name.removesuffix(SUFFIX)
            is_asked_for = is_record_name(name) and session_id.startswith(prefix)
            return is_asked_for and session_id not in imported

        for item in walk(AGENT, OPENCODE.folder.at(home) / "storage" / "session", 1, wanted):
            if isinstance(item, Failure):
                yield item
            elif entry := Files(item[0].parent).entry(item[0].stem):
                yield entry

    def describe(self, entry: Entry) -> Session:
        return _with_source(entry.path, lambda source: _describe(source, entry))

    def read(self, session: Session) -> Iterator[Event]:
        path = session.path
        if _is_database(path):
            yield from stream_database(path, lambda db: _events(Tables(db), session.id, path))
            return
        yield from _events(Files(path.parent), session.id, path)
        newer = _entries(_folder_of(path) / _DATABASE, session.id)
        if any(isinstance(found, Failure) for found in newer):
            yield Problem("unreadable_store", _DATABASE)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        def children(source: Tables | Files) -> list[Session]:
            return [_describe(source, entry) for entry in source.children(session.id)]

        return iter(_with_source(session.path, children))

    def entry_at(self, path: Path) -> Entry | None:
        if _DATABASE_NAME.fullmatch(path.name):
            return only_session(path, _entries(path, ""))
        is_session_file = path.parent.parent.parts[-2:] == ("storage", "session")
        return Files(path.parent).entry(path.stem) if is_session_file else None

    def files(self, session: Session) -> list[Path]:
        path = session.path
        own = [path] if _is_database(path) else Files(path.parent).paths(session.id)
        if not is_folder(_folder_of(path) / "tool-output"):
            return own
        messages = (event for event in self.read(session) if isinstance(event, Message))
        results = (part for m in messages for part in m.parts if isinstance(part, Result))
        spilled = {Path(result.spill_path) for result in results if result.spill_path}
        return [*own, *filter(stat_file, sorted(spilled))]

    def rows(self, session: Session) -> list[TableRows]:
        if not _is_database(session.path):
            return []
        return read_database(session.path, lambda database: Tables(database).rows(session.id))

    def resume_command(self, session: Session) -> list[str] | None:
        return ["opencode", "--session", session.id]


def _named_database(home: Home) -> Path | None:
    name = home.variables.get(str(OPENCODE.database_variable), "").strip()
    return OPENCODE.folder.at(home) / name if name else None


def _databases(home: Home) -> list[Path | Failure]:
    if named := _named_database(home):
        return [named]
    found = walk(AGENT, OPENCODE.folder.at(home), 0, _DATABASE_NAME.fullmatch)
    return sorted((item if isinstance(item, Failure) else item[0] for item in found), key=str)


def _entries(path: Path, prefix: str) -> list[Entry | Failure]:
    return entries_in(AGENT, path, lambda database: Tables(database).entries(prefix))


def _is_database(path: Path) -> bool:
    return path.suffix != SUFFIX


def _folder_of(path: Path) -> Path:
    """The data folder that holds a database or a session's file."""
    return path.parent if _is_database(path) else Files(path.parent).storage.parent


def _with_source(path: Path, use: Callable[[Tables | Files], T]) -> T:
    if _is_database(path):
        return read_database(path, lambda database: use(Tables(database)))
    return use(Files(path.parent))


def _header(source: Tables | Files, session_id: str, path: Path) -> Header:
    if (header := source.header(session_id)) is None:
        raise SessionNotFound(f"{session_id} is no longer in {path}")
    return header


def _events(source: Tables | Files, session_id: str, path: Path) -> Iterator[Event]:
    header = _header(source, session_id, path)
    return OpenCodeParser(source, header, _folder_of(path)).events(session_id)


def _describe(source: Tables | Files, entry: Entry) -> Session:
    header = _header(source, entry.id, entry.path)
    spoken, first_prompt = _opening(_events(source, entry.id, entry.path))
    started_at = parse_time(header.time.created)
    times = (started_at, parse_time(header.time.updated), source.last_active(entry.id))
    return Session(
        agent=AGENT,
        id=entry.id,
        path=entry.path,
        project_path=header.directory,
        started_at=started_at,
        updated_at=max(filter(None, times), default=parse_time(entry.modified)),
        bytes=source.size(entry.id),
        format="sqlite" if _is_database(entry.path) else "json",
        title=make_title(recorded_title(header) or first_prompt),
        subagent=bool(header.parent_id),
        parent_uid=f"{AGENT}:{header.parent_id}" if header.parent_id else None,
        empty=not spoken,
    )


def _opening(events: Iterator[Event]) -> tuple[bool, str | None]:
    """Whether anyone has spoken, and the first prompt if the person spoke first."""
    for event in events:
        if isinstance(event, Message):
            words = next((part.text for part in event.parts if isinstance(part, Words)), None)
            if words is not None or event.role == "assistant":
                return True, words
    return False, None
