"""Finds Copilot CLI's sessions."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound
from agent_session_context.model.events import Event
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.copilot.layout import EVENTS, SESSIONS, TODOS, WORKSPACE
from agent_session_context.readers.agents.copilot.parser import (
    CopilotParser,
    describe_subagent,
    read_subagent,
)
from agent_session_context.readers.agents.copilot.records import DECODER, Record
from agent_session_context.readers.agents.copilot.side_files import todo_rows, workspace_fields
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.line_reader import Cursor, LineReader, Parser
from agent_session_context.readers.listing.file_entries import (
    file_entries,
    file_entry,
    with_side_files,
)
from agent_session_context.readers.listing.titles import make_title
from agent_session_context.readers.storage.folders import stat_file, subfolders, walk
from agent_session_context.readers.storage.lines import first_record
from agent_session_context.readers.storage.sqlite import TableRows
from agent_session_context.readers.storage.times import parse_time
from agent_session_context.system.environment import Home

_SIDE_FILES = (WORKSPACE, TODOS, f"{TODOS}-wal")


class CopilotReader(LineReader[Record]):
    agent = "copilot"
    provides = frozenset({"results", "usage", "compactions", "subagents", "branch"})
    decoder = DECODER

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        for folder in subfolders(self.agent, self.locations(home)[0]):
            if isinstance(folder, Failure):
                yield folder
            elif folder.name.startswith(prefix):
                files = walk(self.agent, folder, 0, lambda name: name == EVENTS)
                for found in file_entries(self.agent, files, lambda path: path.parent.name, prefix):
                    yield with_side_files(found, _SIDE_FILES) if isinstance(found, Entry) else found

    def describe(self, entry: Entry) -> Session:
        main_id, _, child_id = entry.id.partition(":")
        if child_id:
            main = self.describe(entry._replace(id=main_id))
            for child in self.subagents(main, [entry.id]):
                return child
            raise SessionNotFound(f'{main.uid} has no subagent "{child_id}"')
        session = super().describe(entry)
        workspace = workspace_fields(entry.path.with_name(WORKSPACE))
        return replace(
            session,
            project_path=session.project_path or workspace.get("cwd") or None,
            title=make_title(workspace.get("name")) or session.title,
        )

    def parser(self, session: Session) -> Parser[Record]:
        return CopilotParser(session)

    def time_of(self, record: Record) -> datetime | None:
        return parse_time(record.timestamp)

    def read(self, session: Session) -> Iterator[Event]:
        if not session.subagent:
            return super().read(session)
        return read_subagent(session)

    def cursor(self, session: Session) -> Cursor[Record] | None:
        return None if session.subagent else super().cursor(session)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        return filter(None, (describe_subagent(session, child_id) for child_id in spawned))

    def entry_at(self, path: Path) -> Entry | None:
        session_id = None
        if path.name == EVENTS and path.parent.parent.name == SESSIONS:
            session_id = path.parent.name
        elif path.suffix == ".jsonl":
            start = first_record(path, self.decoder)
            if start and start.type == "session.start" and start.data:
                session_id = start.data.session_id
        entry = file_entry(self.agent, session_id, path)
        return entry and with_side_files(entry, _SIDE_FILES)

    def files(self, session: Session) -> list[Path]:
        return [session.path, *filter(stat_file, map(session.path.with_name, _SIDE_FILES))]

    def side_rows(self, session: Session) -> dict[Path, list[TableRows]]:
        path = session.path.with_name(TODOS)
        return {path: todo_rows(path)} if stat_file(path) else {}

    def resume_command(self, session: Session) -> list[str] | None:
        return ["copilot", f"--resume={session.id.partition(':')[0]}"]
