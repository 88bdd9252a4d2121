"""Finds Grok's sessions."""

from collections.abc import Collection, Iterator
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.grok import remnants
from agent_session_context.readers.agents.grok.chat import read_chat
from agent_session_context.readers.agents.grok.layout import (
    AGENT,
    CHAT,
    GROUP_CWD,
    SEARCH_CACHE,
    SUMMARY,
    UPDATES,
    entry_in,
)
from agent_session_context.readers.agents.grok.parser import UpdateParser
from agent_session_context.readers.agents.grok.records import LINES, Line
from agent_session_context.readers.agents.grok.summary import details_of, summary_in, with_summary
from agent_session_context.readers.contract import Entry, Reader
from agent_session_context.readers.line_reader import Cursor, LineReader, Parser
from agent_session_context.readers.listing.metadata import glance
from agent_session_context.readers.storage.folder_cache import cached_by_folder, folders_in
from agent_session_context.readers.storage.folders import barred, stat_file, subfolders
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines
from agent_session_context.readers.storage.sqlite import TableRows
from agent_session_context.system.environment import Home


class GrokReader(LineReader[Line]):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds", "branch"})
    keeps_text_whole = False
    decoder = LINES

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        root, present = self.locations(home)[0], set()
        for folder in subfolders(AGENT, root, depth=1):
            if isinstance(folder, Failure):
                yield folder
            elif folder.name.startswith(prefix) and (entry := entry_in(folder)):
                present.add(entry.id)
                yield entry
            elif folder.name.startswith(prefix):
                yield from barred(AGENT, folder / UPDATES)
        if prefix not in present and stat_file(root / SEARCH_CACHE):
            try:
                yield from remnants.discover(root / SEARCH_CACHE, prefix, present)
            except (SessionNotFound, UnreadableStore) as error:
                yield Failure(AGENT, str(error))

    def describe(self, entry: Entry) -> Session:
        if entry.path.name == SEARCH_CACHE:
            return remnants.describe(entry)
        if entry.path.name == UPDATES:
            session = super().describe(entry)
        else:
            bare = Session(agent=AGENT, id=entry.id, path=entry.path)
            session = glance(self.read(bare)).session(entry)
        return with_summary(session, timed=session.started_at is not None)

    def parser(self, session: Session) -> Parser[Line]:
        summary = summary_in(session.path.parent)
        return UpdateParser(details_of(summary, session.path.parent), delegated=summary.is_subagent)

    def time_of(self, record: Line) -> datetime | None:
        return record.time

    def cursor(self, session: Session) -> Cursor[Line] | None:
        return super().cursor(session) if session.path.name == UPDATES else None

    def read(self, session: Session) -> Iterator[Event]:
        if session.path.name == UPDATES:
            return super().read(session)
        if session.path.name == SEARCH_CACHE:
            return remnants.read(session)
        summary = summary_in(session.path.parent)
        details = details_of(summary, session.path.parent)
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
        return Reader.message_at(self, session, index)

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
            if entry := entry_in(folder):
                yield self.describe(entry)

    def entry_at(self, path: Path) -> Entry | None:
        return entry_in(path.parent) if path.name in (UPDATES, CHAT, SUMMARY) else None

    def files(self, session: Session) -> list[Path]:
        if session.path.name == SEARCH_CACHE:
            return [session.path, *remnants.histories(session.path.parent, session.project_path)]
        folder = session.path.parent
        own = (folder / UPDATES, folder / CHAT, folder / SUMMARY, folder.parent / GROUP_CWD)
        return [path for path in own if stat_file(path)]

    def rows(self, session: Session) -> list[TableRows]:
        if session.path.name != SEARCH_CACHE:
            return []
        return remnants.rows(session)

    def resume_command(self, session: Session) -> list[str] | None:
        return None if session.path.name == SEARCH_CACHE else ["grok", "--resume", session.id]


@cached_by_folder
def _subagents_by_parent(group: Path) -> dict[str | None, list[Path]]:
    children: dict[str | None, list[Path]] = {}
    for folder in folders_in(group).values():
        if (summary := summary_in(folder)).is_subagent:
            children.setdefault(summary.parent_session_id, []).append(folder)
    return children
