"""Finds Cursor's conversations."""

from collections.abc import Collection, Iterator
from hashlib import md5
from pathlib import Path
from typing import Protocol

from agent_session_context.model.events import Event, Problem
from agent_session_context.model.mcp import McpLog
from agent_session_context.model.messages import Call, Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.cursor import chats, desktop, transcripts
from agent_session_context.readers.agents.cursor.debug_log import debug_log, log_folders
from agent_session_context.readers.agents.cursor.layout import (
    AGENT,
    CHAT_META,
    CHAT_STORE,
    CHATS,
    DESKTOP,
    DESKTOP_STORE,
    PROJECTS,
    SUBAGENTS,
    TRANSCRIPT_SUFFIXES,
    TRANSCRIPTS,
    chat_entry,
    has_slug,
    project_folder,
    project_folders,
    server_files,
    server_names,
    stores_named,
)
from agent_session_context.readers.contract import (
    Archivable,
    Entry,
    FastPrompts,
    McpLogs,
    ProjectHints,
    Reader,
    Resumable,
    Subagents,
)
from agent_session_context.readers.listing import file_entry
from agent_session_context.readers.parsing.subagents import with_spawns
from agent_session_context.readers.sqlite_stores import only_session
from agent_session_context.readers.storage.folders import (
    access_failures,
    stat_file,
    subfolders,
    walk,
)
from agent_session_context.readers.storage.sqlite import TableRows
from agent_session_context.system.environment import Home

_LARGEST_BLANK_CHAT = 32 << 10


class _Form(Protocol):
    """The module that reads one kind of store."""

    def describe(self, entry: Entry) -> Session: ...
    def read(self, session: Session) -> Iterator[Event]: ...


class CursorReader(Reader, Subagents, ProjectHints, Resumable, Archivable, McpLogs, FastPrompts):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents"})

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        best: dict[str, Entry] = {}
        in_desktop = (found for path in _desktops(home) for found in desktop.discover(path, prefix))
        for found in (*_transcripts(home, prefix), *in_desktop, *_chats(home, prefix)):
            if isinstance(found, Failure):
                yield found
            elif found.id not in best or _is_better(found, best[found.id]):
                best[found.id] = found
        yield from best.values()

    def describe(self, entry: Entry) -> Session:
        return _form(entry.path).describe(entry)

    def read(self, session: Session) -> Iterator[Event]:
        delegations = 0
        for event in with_spawns(self.read_prompts(session), lambda: self.subagents(session, ())):
            if isinstance(event, Message):
                calls = (part for part in event.parts if isinstance(part, Call))
                delegations += sum(call.tool_class == "delegate" for call in calls)
            yield event
        if delegations and _lacks_a_subagent(session, delegations):
            yield Problem("unreadable_store", "a subagent's store")

    def read_prompts(self, session: Session) -> Iterator[Event]:
        yield from _form(session.path).read(session)
        if session.home and not session.in_database:
            for path in _desktops(session.home):
                if desktop.fails_on(path, session.id):
                    yield Problem("unreadable_store", DESKTOP_STORE)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        children: dict[str, Entry] = {}
        for project in project_folders(session, session.home):
            folder = project / TRANSCRIPTS / session.id / SUBAGENTS
            found = _transcripts_in(folder, 0, "") if _is_name(session.id) else ()
            children |= {entry.id: entry for entry in found if isinstance(entry, Entry)}
        children |= {e.id: e for e in _stored_subagents(session) if isinstance(e, Entry)}
        yield from map(self.describe, children.values())

    def ran_in(self, session: Session, folder: str) -> bool:
        if session.path.name == CHAT_STORE:
            digest = md5(folder.encode(errors="replace"), usedforsecurity=False).hexdigest()
            return session.path.parent.parent.name == digest
        project = project_folder(session.path)
        return project is not None and has_slug(folder, project.name)

    def entry_at(self, path: Path) -> Entry | None:
        if path.name == CHAT_STORE:
            return chat_entry(path)
        if path.name == DESKTOP_STORE:
            return only_session(path, desktop.discover(path))
        is_transcript = path.suffix in TRANSCRIPT_SUFFIXES and project_folder(path)
        return file_entry(AGENT, path.stem, path) if is_transcript else None

    def files(self, session: Session) -> list[Path]:
        meta = session.path.with_name(CHAT_META)
        has_meta = session.path.name == CHAT_STORE and stat_file(meta)
        return [session.path, *([meta] if has_meta else []), *server_files(session, session.home)]

    def rows(self, session: Session) -> list[TableRows]:
        if session.path.name == CHAT_STORE:
            return chats.rows(session)
        return desktop.rows(session) if session.path.name == DESKTOP_STORE else []

    def log_locations(self, home: Home) -> list[Path]:
        return log_folders(home)

    def is_stub(self, entry: Entry) -> bool:
        """A transcript has no results, and stays when its conversation leaves the database."""
        return entry.path.suffix in TRANSCRIPT_SUFFIXES

    def mcp_log(self, home: Home, session: Session, pass_id: bytes | None = None) -> McpLog:
        return debug_log(home).mcp_log(session.id, server_names(session, home))

    def resume_command(self, session: Session) -> list[str] | None:
        """Only the CLI can be told which conversation to open, and only one of its own."""
        is_resumable = session.path.name == CHAT_STORE and not session.subagent
        return ["cursor-agent", "--resume", session.id] if is_resumable else None


def _form(path: Path) -> _Form:
    if path.name == CHAT_STORE:
        return chats
    return desktop if path.name == DESKTOP_STORE else transcripts


def _desktops(home: Home) -> list[Path]:
    return [folder / DESKTOP_STORE for folder in stores_named(DESKTOP, home)]


def _chats(home: Home, prefix: str) -> Iterator[Entry | Failure]:
    for root in stores_named(CHATS, home):
        for folder in subfolders(AGENT, root, depth=1):
            if isinstance(folder, Failure):
                yield folder
            elif folder.name.startswith(prefix):
                entry = chat_entry(folder / CHAT_STORE)
                yield from [entry] if entry else access_failures(AGENT, folder / CHAT_STORE)


def _transcripts(home: Home, prefix: str) -> Iterator[Entry | Failure]:
    for root in stores_named(PROJECTS, home):
        for project in subfolders(AGENT, root):
            if isinstance(project, Failure):
                yield project
            else:
                yield from _transcripts_in(project / TRANSCRIPTS, 2, prefix)


def _transcripts_in(folder: Path, depth: int, prefix: str) -> Iterator[Entry | Failure]:
    def wanted(name: str) -> bool:
        is_transcript = name.endswith(TRANSCRIPT_SUFFIXES) and not name.startswith(".")
        return is_transcript and name.startswith(prefix)

    for found in walk(AGENT, folder, depth, wanted):
        if isinstance(found, Failure):
            yield found
            continue
        path, status = found
        if path.parent.name in (TRANSCRIPTS, SUBAGENTS, path.stem):
            yield Entry(AGENT, path.stem, path, status.st_mtime, status.st_size)


def _stored_subagents(session: Session) -> list[Entry | Failure]:
    if not session.in_database:
        return []
    return list((chats if session.path.name == CHAT_STORE else desktop).subagents_of(session))


def _lacks_a_subagent(session: Session, delegations: int) -> bool:
    """Only a child names its parent, so an unreadable one may be that of any that lacks one."""
    found = _stored_subagents(session)
    readable = sum(isinstance(item, Entry) for item in found)
    return readable < min(len(found), delegations)


def _is_better(entry: Entry, other: Entry) -> bool:
    """Of two records of one conversation, a database has the results, unless it is still blank."""
    may_be_blank = entry.path.name == CHAT_STORE and entry.size <= _LARGEST_BLANK_CHAT
    return not (may_be_blank and chats.is_blank(entry.path)) and _rank(entry) > _rank(other)


def _rank(entry: Entry) -> tuple[bool, bool, float]:
    suffix = entry.path.suffix
    return suffix not in TRANSCRIPT_SUFFIXES, suffix != ".txt", entry.modified


def _is_name(session_id: str) -> bool:
    """A desktop id comes from a database's key, and must not lead out of a folder."""
    return Path(session_id).name == session_id != ".." and "\0" not in session_id
