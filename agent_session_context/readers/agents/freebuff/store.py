"""Finds the chats of the Freebuff CLI, and the threads of Freebuff Desktop.

A chat's files can be far too large to parse, so it is described from their ends.
"""

import os
import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event, Problem
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.freebuff import desktop, parser
from agent_session_context.readers.agents.freebuff.parser import describe_subagent, read_chat
from agent_session_context.readers.agents.freebuff.records import (
    DESKTOP_DATABASE,
    MESSAGES,
    META,
    RUN_STATE,
    RUN_STATE_DECODER,
)
from agent_session_context.readers.contract import (
    Archivable,
    Entry,
    FastPrompts,
    ProjectHints,
    Reader,
    Resumable,
    Subagents,
)
from agent_session_context.readers.listing import Metadata, file_entry, with_side_files
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import entries_in, only_session
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.documents import (
    DOCUMENT_LIMIT,
    read_document,
    read_start,
)
from agent_session_context.readers.storage.folders import (
    access_failures,
    open_file,
    stat_file,
    subfolders,
    walk,
)
from agent_session_context.readers.storage.sqlite import TableRows, read_database, stream_database
from agent_session_context.system.agents import FREEBUFF
from agent_session_context.system.environment import Home
from agent_session_context.system.git import is_tracked
from agent_session_context.system.repository_files import RefusedFile, check_inside

_CHUNK = 64 << 10
_OVERLAP = 100
_MESSAGE_ID = re.compile(rb'"id": ?"(?:user|ai|sys|divider|error)-(\d{13})')
_CHAT_ID = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d(?:\.\d+)?Z)")
_STRING = Decoder(str)


class FreebuffReader(Reader, Subagents, ProjectHints, Resumable, Archivable, FastPrompts):
    agent = "freebuff"
    provides = frozenset({"results", "subagents"})

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        *cli_stores, desktop_store = self.locations(home)
        for projects in cli_stores:
            for chat in subfolders(self.agent, projects, 2):
                if isinstance(chat, Failure):
                    yield chat
                elif chat.name.startswith(prefix) and (entry := self.entry_at(chat / MESSAGES)):
                    yield entry
                elif chat.name.startswith(prefix):
                    yield from access_failures(self.agent, chat / MESSAGES)
        for found in self._databases(home, desktop_store):
            yield from [found] if isinstance(found, Failure) else self._threads(found, prefix)

    def describe(self, entry: Entry) -> Session:
        if entry.path.name == DESKTOP_DATABASE:
            return read_database(entry.path, lambda database: desktop.describe(database, entry))
        chat_id, _, child_id = entry.id.partition(":")
        chat = _describe_chat(entry._replace(id=chat_id))
        if not child_id:
            return chat
        for child in self.subagents(chat, [entry.id]):
            return child
        raise SessionNotFound(f'{chat.uid} has no subagent "{child_id}"')

    def read(self, session: Session) -> Iterator[Event]:
        if session.in_database:
            return stream_database(
                session.path, lambda database: desktop.read(database, session.id)
            )
        return parser.read_subagent(session) if session.subagent else parser.read_chat(session)

    def read_prompts(self, session: Session) -> Iterator[Event]:
        if session.in_database or session.subagent:
            return self.read(session)
        return read_chat(session, with_outcomes=False)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        return filter(None, (describe_subagent(session, child_id) for child_id in spawned))

    def ran_in(self, session: Session, folder: str) -> bool:
        """A chat's first turn comes before any `run-state.json`, with only the folder's name."""
        return session.path.parent.parent.parent.name == Path(folder).name

    def entry_at(self, path: Path) -> Entry | None:
        if path.name == DESKTOP_DATABASE:
            return only_session(path, self._threads(path, ""))
        entry = file_entry(self.agent, path.parent.name, path) if path.name == MESSAGES else None
        return entry and with_side_files(entry, [RUN_STATE])

    def files(self, session: Session) -> list[Path]:
        beside = () if session.in_database else (RUN_STATE, META)
        return [session.path, *filter(stat_file, map(session.path.with_name, beside))]

    def rows(self, session: Session) -> list[TableRows]:
        if not session.in_database:
            return []
        return read_database(session.path, lambda database: desktop.rows(database, session.id))

    def resume_command(self, session: Session) -> list[str] | None:
        if session.in_database:
            return None
        return ["freebuff", "--continue", session.id.partition(":")[0]]

    def _databases(self, home: Home, store: Path) -> Iterator[Path | Failure]:
        """Early builds kept the database in the project, where it is found only from inside."""
        for found in walk(self.agent, store, 1, DESKTOP_DATABASE.__eq__):
            yield found if isinstance(found, Failure) else found[0]
        for folder in home.project_folders(str(FREEBUFF.project_store)):
            if stat_file(path := folder / DESKTOP_DATABASE):
                project = folder.parent
                yield path if project == home.path else self._unless_planted(path, project)

    def _unless_planted(self, path: Path, project: Path) -> Path | Failure:
        """A cloned repository's database would pass a stranger's words off as the person's."""
        try:
            check_inside(path, project)
        except RefusedFile as error:
            return Failure(self.agent, f"{path} is not read: {error.strerror}")
        if is_tracked(path):
            reason = "git tracks it, so it may be a stranger's; give its path to read it"
            return Failure(self.agent, f"{path} is not read: {reason}")
        return path

    def _threads(self, path: Path, prefix: str) -> list[Entry | Failure]:
        return entries_in(self.agent, path, lambda db: desktop.entries(db, self.agent, prefix))


def _describe_chat(entry: Entry) -> Session:
    """The chat's project, times and title. Raises UnreadableStore if no message is whole."""
    seen = Metadata(cwd=_project(entry.path.with_name(RUN_STATE)), first_time=_start_time(entry.id))
    damaged = False
    for event in read_chat(seen.session(entry), with_outcomes=False):
        damaged = damaged or isinstance(event, Problem)
        seen.note(event)
        if seen.spoken:
            break
    if damaged and not seen.spoken:
        raise UnreadableStore(
            f"cannot read {entry.path}: it is damaged or half-written; "
            "if Freebuff is running, try again"
        )
    seen.last_time = _last_time(entry.path)
    return replace(seen.session(entry), format="json")


def _start_time(chat_id: str) -> datetime | None:
    found = _CHAT_ID.fullmatch(chat_id)
    return parse_time(":".join(found.groups())) if found else None


def _project(run_state: Path) -> str | None:
    """The folder comes before the bulk of the file, so the start is nearly always enough."""
    start = read_start(run_state, _CHUNK).partition('"mainAgentState"')[0]
    if cwd := _string_field(start, "cwd"):
        return cwd
    whole = read_document(run_state, RUN_STATE_DECODER, DOCUMENT_LIMIT)
    context = whole.session_state.file_context if whole and whole.session_state else None
    return (context.cwd or context.project_root) if context else _string_field(start, "projectRoot")


def _string_field(text: str, key: str) -> str | None:
    found = re.search(rf'"{key}":\s*("(?:[^"\\]|\\.)*")', text)
    return _STRING.decode(found[1]) if found else None


def _last_time(path: Path) -> datetime | None:
    """The time in the last message's id, searched for from the end."""
    with open_file(path, 0) as file:
        for end in range(file.seek(0, os.SEEK_END), 0, -_CHUNK):
            file.seek(max(0, end - _CHUNK))
            if times := _MESSAGE_ID.findall(file.read(_CHUNK + _OVERLAP)):
                return parse_time(int(max(times)))
    return None
