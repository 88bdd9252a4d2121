"""Finds Qwen Code's sessions."""

from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime
from itertools import islice
from pathlib import Path

from agent_session_context.model.events import Problem
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.qwen.parser import QwenParser
from agent_session_context.readers.agents.qwen.records import (
    ARCHIVE,
    CHATS,
    DECODER,
    META,
    SUFFIX,
    Record,
    agent_id,
    meta_file,
    subagent_files,
)
from agent_session_context.readers.contract import Entry, Resumable, Subagents
from agent_session_context.readers.line_reader import LineReader, Parser
from agent_session_context.readers.listing import file_entries, file_entry, make_title
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folders import stat_file, subfolders, walk
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines
from agent_session_context.system.environment import Home

_RECORDS_TO_RECOGNISE = 50


class QwenReader(LineReader[Record], Subagents, Resumable):
    agent = "qwen"
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds", "branch"})
    decoder = DECODER

    def locations(self, home: Home) -> list[Path]:
        """A runtime folder replaces the usual one."""
        return super().locations(home)[:1]

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        def wanted(name: str) -> bool:
            return name.startswith(prefix) and _is_transcript_name(name)

        for project in subfolders(self.agent, self.locations(home)[0]):
            if isinstance(project, Failure):
                yield project
            else:
                files = walk(self.agent, project / CHATS, 1, wanted)
                yield from file_entries(self.agent, files, lambda path: path.stem, prefix)

    def describe(self, entry: Entry) -> Session:
        session = super().describe(entry)
        parent_id, _, child_id = entry.id.partition(":")
        if not child_id:
            return session
        meta = read_document(meta_file(entry.path), META)
        title = make_title(meta.description if meta else None)
        return replace(session, subagent=True, parent_uid=f"{self.agent}:{parent_id}", title=title)

    def parser(self, session: Session) -> Parser[Record]:
        return QwenParser(session)

    def time_of(self, record: Record) -> datetime | None:
        return parse_time(record.timestamp)

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        if session.subagent:  # a subagent's own subagents are filed under the main session
            return
        for child_id, path in subagent_files(session.path).items():
            if entry := file_entry(self.agent, f"{session.id}:{child_id}", path):
                yield self.describe(entry)

    def entry_at(self, path: Path) -> Entry | None:
        if path.suffix != SUFFIX:
            return None
        records = Lines(path, self.decoder, buffer=SMALL_BUFFER)
        for record in islice(records, _RECORDS_TO_RECOGNISE):
            if isinstance(record, Problem) or not (record.uuid and record.session_id):
                continue
            if record.message and record.message.parts is not None:
                return file_entry(self.agent, _id_at(path, record), path)
        return None

    def subagent_files(self, entry: Entry) -> list[Path]:
        return list(subagent_files(entry.path).values())

    def files(self, session: Session) -> list[Path]:
        children = [session.path] if session.subagent else subagent_files(session.path).values()
        metas = filter(stat_file, map(meta_file, children))
        return list(dict.fromkeys([session.path, *children, *metas]))

    def resume_command(self, session: Session) -> list[str] | None:
        return ["qwen", "--resume", session.id.partition(":")[0]]


def _is_transcript_name(name: str) -> bool:
    """Side files, such as `ID.runtime.json`, have a second dot."""
    return name.endswith(SUFFIX) and name.count(".") == 1


def _id_at(path: Path, record: Record) -> str | None:
    if record.is_sidechain:
        return f"{record.session_id}:{agent_id(path)}"
    return path.stem if path.parent.name in (CHATS, ARCHIVE) else record.session_id
