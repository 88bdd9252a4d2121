"""Finds Copilot CLI's sessions, with the title and the to-do list that lie beside each."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound
from agent_session_context.model.events import Event
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.copilot.parser import (
    CopilotParser,
    describe_subagent,
    read_subagent,
)
from agent_session_context.readers.agents.copilot.records import (
    DECODER,
    EVENTS,
    SESSIONS,
    TODOS,
    WORKSPACE,
    Record,
)
from agent_session_context.readers.contract import (
    Archivable,
    Entry,
    ProjectHints,
    Resumable,
    Subagents,
)
from agent_session_context.readers.line_reader import Cursor, LineReader, Parser
from agent_session_context.readers.listing import (
    file_entries,
    file_entry,
    make_title,
    with_side_files,
)
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.readers.storage.folders import stat_file, subfolders, walk
from agent_session_context.readers.storage.lines import first_record
from agent_session_context.readers.storage.sqlite import TableRows, read_database
from agent_session_context.system.environment import Home

_SIDE_FILES = (WORKSPACE, TODOS, f"{TODOS}-wal")

_LARGEST_WORKSPACE = 64 << 10


class CopilotReader(LineReader[Record], Subagents, Resumable, Archivable, ProjectHints):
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
        workspace = _workspace_fields(entry.path.with_name(WORKSPACE))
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

    def remote_url(self, session: Session) -> str | None:
        start = first_record(session.path, self.decoder)
        context = start.data.context if start and start.data else None
        if context and context.repository and context.repository_host:
            return f"https://{context.repository_host}/{context.repository}"
        return None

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
        return {path: _todo_rows(path)} if stat_file(path) else {}

    def resume_command(self, session: Session) -> list[str] | None:
        return ["copilot", f"--resume={session.id.partition(':')[0]}"]


def _workspace_fields(path: Path) -> dict[str, str]:
    """The top-level texts of `workspace.yaml`; none if it is damaged."""
    import yaml  # it takes 15 ms, and `doctor` loads every reader

    content = (read_bytes(path, _LARGEST_WORKSPACE) or b"").decode("utf-8-sig", "replace")
    # Loading would recurse in C, without a limit, on a deeply nested file. Events do not.
    items: list[str] = []
    depth = 0
    try:
        for event in yaml.parse(content, getattr(yaml, "CBaseLoader", yaml.BaseLoader)):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                text, is_quoted = getattr(event, "value", ""), getattr(event, "style", None)
                items.append("" if text in ("null", "~") and not is_quoted else text)
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
    except yaml.YAMLError:
        return {}
    return dict(zip(items[::2], items[1::2], strict=False))


def _todo_rows(path: Path) -> list["TableRows"]:
    """The to-do list's rows. Raises SessionNotFound or UnreadableStore."""
    return read_database(path, lambda database: list(database.table_rows("todos", "1")))
