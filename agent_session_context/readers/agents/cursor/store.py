"""Finds Cursor's conversations. What reads a kind of store is imported once there is one."""

from collections.abc import Collection, Iterator
from pathlib import Path
from typing import TYPE_CHECKING, Protocol

from agent_session_context.model.events import Event, Problem
from agent_session_context.model.messages import Call, Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.cursor import layout
from agent_session_context.readers.agents.cursor.layout import AGENT, CHAT_STORE, DESKTOP_STORE
from agent_session_context.readers.agents.cursor.surroundings import Surroundings, server_files
from agent_session_context.readers.contract import Entry, Reader
from agent_session_context.readers.listing.file_entries import file_entry
from agent_session_context.readers.storage.folders import (
    archived_place,
    barred,
    stat_file,
    subfolders,
    walk,
)
from agent_session_context.system.environment import Home

if TYPE_CHECKING:
    from agent_session_context.model.mcp import McpLog
    from agent_session_context.readers.storage.sqlite import TableRows

_LARGEST_BLANK_CHAT = 32 << 10


class _Form(Protocol):
    """The module that reads one kind of store."""

    def describe(self, entry: Entry) -> Session: ...
    def read(self, session: Session, around: Surroundings) -> Iterator[Event]: ...


class CursorReader(Reader):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents"})

    def __init__(self) -> None:
        self._around: dict[Path, Surroundings] = {}
        """For each store, the home that it was found in, which its path does not tell."""

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        best: dict[str, Entry] = {}
        around = Surroundings(home)
        in_desktop = _desktop(home, prefix, around.troubled_desktops)
        for found in (*_transcripts(home, prefix), *in_desktop, *_chats(home, prefix)):
            if isinstance(found, Failure):
                yield found
            elif found.id not in best or _is_better(found, best[found.id]):
                best[found.id] = found
        self._around.update((entry.path, around) for entry in best.values())
        yield from best.values()

    def describe(self, entry: Entry) -> Session:
        return _form(entry.path).describe(entry)

    def read(self, session: Session) -> Iterator[Event]:
        from agent_session_context.readers.parsing.subagents import with_spawns

        around, delegations = self._surroundings(session), 0
        for event in with_spawns(self.read_prompts(session), lambda: self.subagents(session, ())):
            if isinstance(event, Message):
                calls = (part for part in event.parts if isinstance(part, Call))
                delegations += sum(call.tool_class == "delegate" for call in calls)
            yield event
        if delegations and _lacks_a_subagent(session, around, delegations):
            yield Problem("unreadable_store", "a subagent's store")

    def read_prompts(self, session: Session) -> Iterator[Event]:
        around = self._surroundings(session)
        yield from _form(session.path).read(session, around)
        if session.format != "sqlite":
            for path in around.troubled_desktops:
                if any(isinstance(found, Failure) for found in _conversations(path, session.id)):
                    yield Problem("unreadable_store", DESKTOP_STORE)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        around = self._surroundings(session)
        own = layout.project_folder(session.path)
        children: dict[str, Entry] = {}
        for project in [own] if own else around.project_folders(session.project_path):
            folder = project / layout.TRANSCRIPTS / session.id / layout.SUBAGENTS
            found = _transcripts_in(folder, 0, "") if _is_name(session.id) else ()
            children |= {entry.id: entry for entry in found if isinstance(entry, Entry)}
        children |= {entry.id: entry for entry in _stored_subagents(session, around)}
        for entry in children.values():
            self._around[entry.path] = around
            yield self.describe(entry)

    def ran_in(self, session: Session, folder: str) -> bool:
        if session.path.name == CHAT_STORE:
            from hashlib import md5

            digest = md5(folder.encode(errors="replace"), usedforsecurity=False).hexdigest()
            return session.path.parent.parent.name == digest
        project = layout.project_folder(session.path)
        return project is not None and layout.has_slug(folder, project.name)

    def entry_at(self, path: Path) -> Entry | None:
        if path.name == CHAT_STORE:
            return layout.chat_entry(path)
        if path.name == DESKTOP_STORE:
            from agent_session_context.readers.agents.cursor import desktop
            from agent_session_context.readers.listing.databases import only_session

            return only_session(path, desktop.discover(path))
        is_transcript = path.suffix in layout.TRANSCRIPT_SUFFIXES and layout.project_folder(path)
        return file_entry(AGENT, path.stem, path) if is_transcript else None

    def files(self, session: Session) -> list[Path]:
        meta = session.path.with_name(layout.CHAT_META)
        has_meta = session.path.name == CHAT_STORE and stat_file(meta)
        own = layout.project_folder(session.path)
        around = self._surroundings(session)
        projects = [own] if own else around.project_folders(session.project_path)
        names = [path for project in projects for path in server_files(project)]
        return [session.path, *([meta] if has_meta else []), *names]

    def rows(self, session: Session) -> list["TableRows"]:
        from agent_session_context.readers.agents.cursor import chats, desktop

        if session.path.name == CHAT_STORE:
            return chats.rows(session)
        return desktop.rows(session) if session.path.name == DESKTOP_STORE else []

    def log_locations(self, home: Home) -> list[Path]:
        return Surroundings(home).log_folders()

    def is_remnant(self, entry: Entry) -> bool:
        """A transcript has no results, and stays when its conversation leaves the database."""
        return entry.path.suffix in layout.TRANSCRIPT_SUFFIXES

    def mcp_log(self, home: Home, session: Session) -> "McpLog":
        around = self._around.get(session.path) or Surroundings(home)
        return around.log.mcp_log(session.id, around.servers(session.project_path))

    def resume_command(self, session: Session) -> list[str] | None:
        """Only the CLI can be told which conversation to open, and only one of its own."""
        is_resumable = session.path.name == CHAT_STORE and not session.subagent
        return ["cursor-agent", "--resume", session.id] if is_resumable else None

    def _surroundings(self, session: Session) -> Surroundings:
        """A copy in the archive is laid out as a home of its own."""
        if around := self._around.get(session.path):
            return around
        place = archived_place(session.path)
        return Surroundings(place and Home(place.top))


def _form(path: Path) -> _Form:
    if path.name == CHAT_STORE:
        from agent_session_context.readers.agents.cursor import chats

        return chats
    if path.name == DESKTOP_STORE:
        from agent_session_context.readers.agents.cursor import desktop

        return desktop
    from agent_session_context.readers.agents.cursor import transcripts

    return transcripts


def _chats(home: Home, prefix: str) -> Iterator[Entry | Failure]:
    for root in layout.stores_named(layout.CHATS, home):
        for folder in subfolders(AGENT, root, depth=1):
            if isinstance(folder, Failure):
                yield folder
            elif folder.name.startswith(prefix):
                entry = layout.chat_entry(folder / CHAT_STORE)
                yield from [entry] if entry else barred(AGENT, folder / CHAT_STORE)


def _desktop(home: Home, prefix: str, troubled: list[Path]) -> Iterator[Entry | Failure]:
    for folder in layout.stores_named(layout.DESKTOP, home):
        found = _conversations(folder / DESKTOP_STORE, prefix)
        if any(isinstance(item, Failure) for item in found):
            troubled.append(folder / DESKTOP_STORE)
        yield from found


def _conversations(database: Path, prefix: str) -> list[Entry | Failure]:
    if not stat_file(database):
        return list(barred(AGENT, database))
    from agent_session_context.readers.agents.cursor import desktop

    return desktop.discover(database, prefix)


def _transcripts(home: Home, prefix: str) -> Iterator[Entry | Failure]:
    for root in layout.stores_named(layout.PROJECTS, home):
        for project in subfolders(AGENT, root):
            if isinstance(project, Failure):
                yield project
            else:
                yield from _transcripts_in(project / layout.TRANSCRIPTS, 2, prefix)


def _transcripts_in(folder: Path, depth: int, prefix: str) -> Iterator[Entry | Failure]:
    def wanted(name: str) -> bool:
        is_transcript = name.endswith(layout.TRANSCRIPT_SUFFIXES) and not name.startswith(".")
        return is_transcript and name.startswith(prefix)

    for found in walk(AGENT, folder, depth, wanted):
        if isinstance(found, Failure):
            yield found
            continue
        path, status = found
        if path.parent.name in (layout.TRANSCRIPTS, layout.SUBAGENTS, path.stem):
            yield Entry(AGENT, path.stem, path, status.st_mtime, status.st_size)


def _stored_subagents(session: Session, around: Surroundings) -> list[Entry]:
    known = (found for found in _subagents_near(session, around) if not isinstance(found, Failure))
    return [entry for parent_id, entry in known if parent_id == session.id]


def _lacks_a_subagent(session: Session, around: Surroundings, delegations: int) -> bool:
    """Only a child names its parent, so an unreadable one may be that of any that lacks one."""
    any_unreadable = any(isinstance(found, Failure) for found in _subagents_near(session, around))
    return any_unreadable and len(_stored_subagents(session, around)) < delegations


def _subagents_near(session: Session, around: Surroundings) -> list[tuple[str, Entry] | Failure]:
    if session.format != "sqlite":
        return []
    from agent_session_context.readers.agents.cursor import chats, desktop

    is_chat = session.path.name == CHAT_STORE
    place = session.path.parent.parent if is_chat else session.path
    if place not in around.subagents:
        around.subagents[place] = list((chats if is_chat else desktop).subagents_in(place))
    return around.subagents[place]


def _is_better(entry: Entry, other: Entry) -> bool:
    """Of two records of one conversation, a database has the results, unless it is still blank."""
    if entry.path.name == CHAT_STORE and entry.size <= _LARGEST_BLANK_CHAT:
        from agent_session_context.readers.agents.cursor import chats

        if chats.is_blank(entry.path):
            return False
    return _rank(entry) > _rank(other)


def _rank(entry: Entry) -> tuple[bool, bool, float]:
    suffix = entry.path.suffix
    return suffix not in layout.TRANSCRIPT_SUFFIXES, suffix != ".txt", entry.modified


def _is_name(session_id: str) -> bool:
    """A desktop id comes from a database's key, and must not lead out of a folder."""
    return Path(session_id).name == session_id != ".." and "\0" not in session_id
