"""Finds pi's sessions."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.pi import layout
from agent_session_context.readers.agents.pi.parser import PiParser
from agent_session_context.readers.agents.pi.records import DECODER, Record
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.line_reader import LineReader, Parser
from agent_session_context.readers.listing.file_entries import file_entries, file_entry
from agent_session_context.readers.storage.folders import Found, walk
from agent_session_context.readers.storage.lines import first_record
from agent_session_context.readers.storage.times import parse_time
from agent_session_context.system.agents import PI
from agent_session_context.system.environment import Home


class PiReader(LineReader[Record]):
    agent = "pi"
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds"})
    discovers_subagents = True
    decoder = DECODER

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        # After `--session-dir`, only this variable says where the running session is.
        running = home.moved(str(PI.transcript_variable))
        for folder in self.locations(home):
            for found in file_entries(self.agent, self._files(folder), self._id_of, prefix):
                if isinstance(found, Entry) and found.path == running:
                    running = None
                yield found
        if running and (entry := self.entry_at(running)) and entry.id.startswith(prefix):
            yield entry

    def describe(self, entry: Entry) -> Session:
        session, parent = super().describe(entry), layout.parent_file(entry.path)
        if parent is None:
            return session
        parent_id = self._id_of(parent)
        return replace(session, subagent=True, parent_uid=parent_id and f"{self.agent}:{parent_id}")

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        paths = layout.subagent_files(session.path)
        entries = (file_entry(self.agent, self._id_of(path), path) for path in paths)
        return self.describe_each(filter(None, entries))

    def parser(self, session: Session) -> Parser[Record]:
        is_subagent = layout.parent_file(session.path) is not None
        return PiParser(lambda: self.subagents(session, ()), delegated=is_subagent)

    def time_of(self, record: Record) -> datetime | None:
        return parse_time(record.timestamp)

    def entry_at(self, path: Path) -> Entry | None:
        if path.suffix != layout.SUFFIX:
            return None
        return file_entry(self.agent, self._id_in_header(path), path)

    def resume_command(self, session: Session) -> list[str] | None:
        return ["pi", "--session", str(session.path) if session.subagent else session.id]

    def _files(self, location: Path) -> Iterator[Found | Failure]:
        for found in walk(self.agent, location, 1, lambda name: name.endswith(layout.SUFFIX)):
            yield found
            if not isinstance(found, Failure):
                yield from layout.descendants(found[0])

    def _id_of(self, path: Path) -> str | None:
        named = layout.FILE_NAME.fullmatch(path.name)
        return named[1] if named else self._id_in_header(path)

    def _id_in_header(self, path: Path) -> str | None:
        try:
            header = first_record(path, self.decoder)
        except (SessionNotFound, UnreadableStore):
            return None
        return header.id if header and header.type == "session" and header.cwd else None
