"""Finds Grok's sessions, and describes each from its log and its `summary.json`."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.grok import deleted_sessions
from agent_session_context.readers.agents.grok.chat import read_chat
from agent_session_context.readers.agents.grok.parser import UpdateParser
from agent_session_context.readers.agents.grok.records import (
    AGENT,
    CHAT,
    GROUP_CWD,
    LINES,
    SEARCH_CACHE,
    SUMMARIES,
    SUMMARY,
    UPDATES,
    Line,
    Summary,
    group_cwd,
)
from agent_session_context.readers.contract import (
    Archivable,
    Entry,
    Resumable,
    Subagents,
    find_message,
)
from agent_session_context.readers.line_reader import Cursor, LineReader, Parser
from agent_session_context.readers.listing import make_title, read_metadata
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folders import (
    access_failures,
    cached_by_folder,
    folders_in,
    stat_file,
    subfolders,
)
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines
from agent_session_context.readers.storage.sqlite import TableRows
from agent_session_context.system.environment import Home


class GrokReader(LineReader[Line], Subagents, Resumable, Archivable):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds", "branch"})
    keeps_text_whole = False
    decoder = LINES

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        root, present = self.locations(home)[0], set()
        for folder in subfolders(AGENT, root, depth=1):
            if isinstance(folder, Failure):
                yield folder
            elif folder.name.startswith(prefix) and (entry := _entry_in(folder)):
                present.add(entry.id)
                yield entry
            elif folder.name.startswith(prefix):
                yield from access_failures(AGENT, folder / UPDATES)
        if prefix not in present and stat_file(root / SEARCH_CACHE):
            try:
                yield from deleted_sessions.discover(root / SEARCH_CACHE, prefix, present)
            except (SessionNotFound, UnreadableStore) as error:
                yield Failure(AGENT, str(error))

    def describe(self, entry: Entry) -> Session:
        if entry.path.name == SEARCH_CACHE:
            return deleted_sessions.describe(entry)
        if entry.path.name == UPDATES:
            session = super().describe(entry)
        else:
            bare = Session(agent=AGENT, id=entry.id, path=entry.path)
            session = read_metadata(self.read(bare)).session(entry)
        return _with_summary(session, timed=session.started_at is not None)

    def parser(self, session: Session) -> Parser[Line]:
        summary = _summary_in(session.path.parent)
        return UpdateParser(
            _details_of(summary, session.path.parent), delegated=summary.is_subagent
        )

    def time_of(self, record: Line) -> datetime | None:
        return record.time

    def cursor(self, session: Session) -> Cursor[Line] | None:
        return super().cursor(session) if session.path.name == UPDATES else None

    def read(self, session: Session) -> Iterator[Event]:
        if session.path.name == UPDATES:
            return super().read(session)
        if session.path.name == SEARCH_CACHE:
            return deleted_sessions.read(session)
        summary = _summary_in(session.path.parent)
        details = _details_of(summary, session.path.parent)
        return read_chat(session.path, details, delegated=summary.is_subagent)

    def message_at(self, session: Session, index: int, offset: int | None = None) -> Message | None:
        """A message may run over many lines, so reading goes on from `offset` until it ends."""
        if offset is not None and session.path.name == UPDATES:
            lines = Lines(session.path, self.decoder, offset=offset, buffer=SMALL_BUFFER)
            lines.index = index - 1
            events = Cursor(lines, self.parser(session)).read()
            first = next((event for event in events if isinstance(event, Message)), None)
            if first and (first.index, first.offset) == (index, offset):
                return first
        return find_message(self.read(session), index)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        if session.path.name == SEARCH_CACHE:
            return
        group = session.path.parent.parent
        if session.path.name == UPDATES:  # a child in a worktree is filed under another group
            groups, own = list(folders_in(group.parent).values()) if spawned else [], []
        else:
            groups, own = [group], _subagents_by_parent(group).get(session.id, [])
        named = (folders.get(child) for folders in map(folders_in, groups) for child in spawned)
        for folder in sorted({*own, *filter(None, named)}):
            if entry := _entry_in(folder):
                yield self.describe(entry)

    def entry_at(self, path: Path) -> Entry | None:
        return _entry_in(path.parent) if path.name in (UPDATES, CHAT, SUMMARY) else None

    def files(self, session: Session) -> list[Path]:
        if session.path.name == SEARCH_CACHE:
            return [
                session.path,
                *deleted_sessions.histories(session.path.parent, session.project_path),
            ]
        folder = session.path.parent
        own = (folder / UPDATES, folder / CHAT, folder / SUMMARY, folder.parent / GROUP_CWD)
        return [path for path in own if stat_file(path)]

    def rows(self, session: Session) -> list[TableRows]:
        if session.path.name != SEARCH_CACHE:
            return []
        return deleted_sessions.rows(session)

    def resume_command(self, session: Session) -> list[str] | None:
        return None if session.path.name == SEARCH_CACHE else ["grok", "--resume", session.id]


@cached_by_folder
def _subagents_by_parent(group: Path) -> dict[str | None, list[Path]]:
    children: dict[str | None, list[Path]] = {}
    for folder in folders_in(group).values():
        if (summary := _summary_in(folder)).is_subagent:
            children.setdefault(summary.parent_session_id, []).append(folder)
    return children


def _entry_in(folder: Path) -> Entry | None:
    """The session in a folder, read from the better of its two logs."""
    path, log = folder / UPDATES, stat_file(folder / UPDATES)
    if not (log and log.st_size) and (chat := stat_file(folder / CHAT)):
        path, log = folder / CHAT, chat
    if log is None:
        return None
    summary = stat_file(folder / SUMMARY)
    modified = max(log.st_mtime, summary.st_mtime) if summary else log.st_mtime
    return Entry(AGENT, folder.name, path, modified, log.st_size)


def _summary_in(folder: Path) -> Summary:
    """The summary of the session in a folder; a blank one if it is missing or damaged."""
    return read_document(folder / SUMMARY, SUMMARIES) or Summary()


def _details_of(summary: Summary, folder: Path) -> Details:
    """The facts that the logs do not hold."""
    return Details(
        cwd=(summary.info and summary.info.cwd) or group_cwd(folder.parent),
        title=summary.generated_title or summary.session_summary or None,
        branch=summary.head_branch or None,
        model=summary.current_model_id,
    )


def _with_summary(session: Session, *, timed: bool) -> Session:
    """Complete a session read from its log. `timed` says whether that log holds times."""
    folder = session.path.parent
    summary = _summary_in(folder)
    details = _details_of(summary, folder)
    active = parse_time(summary.last_active_at) or parse_time(summary.updated_at)
    parent = summary.parent_session_id if summary.is_subagent else None
    return replace(
        session,
        project_path=summary.source_workspace_dir or details.cwd,
        started_at=parse_time(summary.created_at) or session.started_at,
        updated_at=session.updated_at if timed else active or session.updated_at,
        title=make_title(details.title) or session.title,
        subagent=summary.is_subagent,
        parent_uid=f"{AGENT}:{parent}" if parent else None,
    )
