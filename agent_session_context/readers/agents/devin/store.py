"""Finds Devin's sessions. A subagent, `SESSION:AGENT`, is kept among its parent's rows."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event
from agent_session_context.model.mcp import McpLog
from agent_session_context.model.messages import Message, Words
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.devin.database import Header, Tables
from agent_session_context.readers.agents.devin.message_trees import MessageTrees
from agent_session_context.readers.agents.devin.parser import DevinParser
from agent_session_context.readers.agents.devin.records import AGENT, MODEL_ROLES
from agent_session_context.readers.agents.devin.run_logs import Run, find_run, lock_holder
from agent_session_context.readers.contract import (
    Archivable,
    Entry,
    FastPrompts,
    McpLogs,
    Reader,
    Resumable,
    Subagents,
)
from agent_session_context.readers.listing import make_title
from agent_session_context.readers.sqlite_stores import entries_in, only_session
from agent_session_context.readers.storage.sqlite import (
    Database,
    TableRows,
    read_database,
    stream_database,
)
from agent_session_context.system.agents import DEVIN
from agent_session_context.system.environment import Home

_DATABASE = "sessions.db"


class DevinReader(Reader, Subagents, Resumable, Archivable, McpLogs, FastPrompts):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds"})

    def locations(self, home: Home) -> list[Path]:
        return [database.parent for database in _databases(home)]

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        for path in _databases(home):
            yield from _entries(path, prefix)

    def describe(self, entry: Entry) -> Session:
        return read_database(entry.path, lambda database: _describe(Tables(database), entry))

    def read(self, session: Session) -> Iterator[Event]:
        root = session.path.parent
        if pid := lock_holder(root, _main_id(session)):
            run = find_run(root, pid, session.started_at, session.updated_at)
            if isinstance(run, Run):
                yield Details(agent_version=run.version, entrypoint=run.entrypoint)
        yield from _stream(session)

    def read_prompts(self, session: Session) -> Iterator[Event]:
        return _stream(session)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        def children(database: Database) -> list[Session]:
            tables = Tables(database)
            if session.subagent or not (spawned or tables.heads(session.id)):
                return []
            trees = tables.message_trees(tables.header(session.id))
            found = (_subagent(session, trees, agent_id) for agent_id in trees.subagent_tips)
            return [child for child in found if not child.empty]

        return iter(read_database(session.path, children))

    def entry_at(self, path: Path) -> Entry | None:
        return only_session(path, _entries(path, "")) if path.name == _DATABASE else None

    def rows(self, session: Session) -> list[TableRows]:
        return read_database(session.path, lambda db: Tables(db).rows(_main_id(session)))

    def log_locations(self, home: Home) -> list[Path]:
        return [folder / "logs" for folder in self.locations(home)]

    def mcp_log(self, home: Home, session: Session, pass_id: bytes | None = None) -> McpLog:
        if session.subagent:
            return McpLog()
        root = session.path.parent
        pid = lock_holder(root, session.id)
        run = find_run(root, pid, session.started_at, session.updated_at)
        if not isinstance(run, Run):
            return McpLog(run)
        try:
            shared = read_database(session.path, lambda db: _shares(db, session, pid, run))
        except (SessionNotFound, UnreadableStore):
            return McpLog("transcript_discovery_incomplete")
        if shared:
            return McpLog("placement_ambiguous")
        return McpLog("applied", tuple(run.connections.values()))

    def resume_command(self, session: Session) -> list[str] | None:
        return ["devin", "--resume", _main_id(session)]


def _databases(home: Home) -> list[Path]:
    named = home.moved(str(DEVIN.database_variable))
    return [named] if named else [store / _DATABASE for store in DEVIN.stores_in(home)]


def _entries(path: Path, prefix: str) -> list[Entry | Failure]:
    return entries_in(AGENT, path, lambda database: Tables(database).entries(prefix))


def _main_id(session: Session) -> str:
    return session.parent_uid.removeprefix(f"{AGENT}:") if session.parent_uid else session.id


def _stream(session: Session) -> Iterator[Event]:
    return stream_database(session.path, lambda database: _events(Tables(database), session))


def _events(tables: Tables, session: Session) -> Iterator[Event]:
    header = tables.header(_main_id(session))
    trees = tables.message_trees(header)
    agent_id = session.id.removeprefix(f"{header.id}:") if session.subagent else None
    if agent_id is not None and agent_id not in trees.subagent_tips:
        raise SessionNotFound(f"{session.uid} is no longer in {session.path}")
    return DevinParser(tables, header, trees, agent_id).events()


def _describe(tables: Tables, entry: Entry) -> Session:
    parent_id, colon, agent_id = entry.id.rpartition(":")
    if colon and entry.id not in tables.visible_ids():
        trees = tables.message_trees(tables.header(parent_id))
        if agent_id in trees.subagent_tips:
            return _subagent(_describe(tables, entry._replace(id=parent_id)), trees, agent_id)
    header = tables.header(entry.id)
    spoken, first_prompt = _opening(tables, header)
    return Session(
        agent=AGENT,
        id=entry.id,
        path=entry.path,
        project_path=header.cwd,
        started_at=header.started_at,
        updated_at=header.updated_at,
        bytes=tables.size(entry.id),
        format="sqlite",
        title=make_title(header.title or first_prompt),
        empty=not spoken,
    )


def _opening(tables: Tables, header: Header) -> tuple[bool, str | None]:
    """Whether anyone has spoken, and the first prompt if the person spoke first."""
    for node in tables.nodes(header.id):
        if node and node.outline and node.outline.is_typed:
            content = tables.content(node)
            return True, content.text if content else None
        if node and node.role in MODEL_ROLES:
            return True, None
    events = DevinParser(tables, header, tables.message_trees(header)).events()
    parts = (part for event in events if isinstance(event, Message) for part in event.parts)
    typed = next((part.text for part in parts if isinstance(part, Words)), None)
    return typed is not None, typed


def _subagent(parent: Session, trees: MessageTrees, agent_id: str) -> Session:
    nodes = trees.history(agent_id).nodes.values()
    times = [node.at for node in nodes if node.at]
    return replace(
        parent,
        id=f"{parent.id}:{agent_id}",
        started_at=min(times, default=None),
        updated_at=max(times, default=None),
        title=None,
        subagent=True,
        parent_uid=parent.uid,
        empty=not nodes,
    )


def _shares(database: Database, session: Session, pid: int | None, run: Run) -> bool:
    """Whether the run's process also held another session, whose connections these could be."""
    tables = Tables(database)
    others = (id_ for id_ in tables.visible_ids() if id_ and id_ != session.id)
    held = (tables.header(id_) for id_ in others if lock_holder(session.path.parent, id_) == pid)
    return any(run.covers(other.updated_at, other.updated_at) for other in held)
