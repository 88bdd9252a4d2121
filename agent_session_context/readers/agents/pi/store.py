"""Finds pi's sessions, and the subagents that the extension `pi-subagents` files under them."""

import re
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.pi.parser import PiParser
from agent_session_context.readers.agents.pi.records import DECODER, Record
from agent_session_context.readers.contract import Entry, Resumable, Subagents
from agent_session_context.readers.line_reader import LineReader, Parser
from agent_session_context.readers.listing import file_entries, file_entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.folders import FoundFile, files_under, stat_file, walk
from agent_session_context.readers.storage.lines import first_record
from agent_session_context.system.agents import PI
from agent_session_context.system.environment import Home

_SUFFIX = ".jsonl"
_FILE_NAME = re.compile(r"\d{4}-[\dT-]+Z_(.+)\.jsonl")
_SUBAGENT_DEPTH = 3
"""How many folders may lie between a session's own folder and the file of a subagent."""

_SUBAGENT_FILE = "session.jsonl"


class PiReader(LineReader[Record], Subagents, Resumable):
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
        session, parent = super().describe(entry), _parent_file(entry.path)
        if parent is None:
            return session
        parent_id = self._id_of(parent)
        return replace(session, subagent=True, parent_uid=parent_id and f"{self.agent}:{parent_id}")

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        paths = _subagent_files(session.path)
        entries = (file_entry(self.agent, self._id_of(path), path) for path in paths)
        return self.describe_each(filter(None, entries))

    def parser(self, session: Session) -> Parser[Record]:
        is_subagent = _parent_file(session.path) is not None
        return PiParser(lambda: self.subagents(session, ()), delegated=is_subagent)

    def time_of(self, record: Record) -> datetime | None:
        return parse_time(record.timestamp)

    def entry_at(self, path: Path) -> Entry | None:
        if path.suffix != _SUFFIX:
            return None
        return file_entry(self.agent, self._id_in_header(path), path)

    def resume_command(self, session: Session) -> list[str] | None:
        return ["pi", "--session", str(session.path) if session.subagent else session.id]

    def _files(self, location: Path) -> Iterator[FoundFile | Failure]:
        for found in walk(self.agent, location, 1, lambda name: name.endswith(_SUFFIX)):
            yield found
            if not isinstance(found, Failure):
                yield from _descendants(found[0])

    def _id_of(self, path: Path) -> str | None:
        named = _FILE_NAME.fullmatch(path.name)
        return named[1] if named else self._id_in_header(path)

    def _id_in_header(self, path: Path) -> str | None:
        try:
            header = first_record(path, self.decoder)
        except (SessionNotFound, UnreadableStore):
            return None
        return header.id if header and header.type == "session" and header.cwd else None


def _is_session_name(name: str) -> bool:
    """Whether a file has a name that pi or the extension gives to a session."""
    return name == _SUBAGENT_FILE or _FILE_NAME.fullmatch(name) is not None


def _parent_file(path: Path) -> Path | None:
    """For a subagent's file, its parent's: it lies in a folder that is named after that."""
    if _is_session_name(path.name):
        for folder in path.parents[1 : _SUBAGENT_DEPTH + 1]:
            if _is_session_name(name := folder.name + _SUFFIX):
                return folder.with_name(name)
    return None


def _subagent_files(path: Path) -> list[Path]:
    """The files of the subagents that the session at `path` started itself."""
    found = files_under(path.with_suffix(""), _SUBAGENT_DEPTH, _is_session_name)
    return [child for child in found if _parent_file(child) == path]


def _descendants(path: Path) -> Iterator[FoundFile]:
    """The files of the session's subagents, and of theirs."""
    for child in _subagent_files(path):
        if status := stat_file(child):
            yield child, status
            yield from _descendants(child)
