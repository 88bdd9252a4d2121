"""Finds Gemini CLI's sessions."""

import re
from collections import defaultdict
from collections.abc import Collection, Iterator
from dataclasses import replace
from datetime import datetime, timedelta
from pathlib import Path

from agent_session_context.model.events import Event
from agent_session_context.model.messages import Message, Result, Words
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.gemini import layout
from agent_session_context.readers.agents.gemini.parser import (
    GeminiParser,
    describe_document,
    read_pieces,
)
from agent_session_context.readers.agents.gemini.records import DECODER, Record
from agent_session_context.readers.contract import (
    Archivable,
    Entry,
    ProjectHints,
    Resumable,
    Subagents,
)
from agent_session_context.readers.line_reader import Cursor, LineReader, Parser
from agent_session_context.readers.listing import file_entries, file_entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.subagents import with_spawns
from agent_session_context.readers.storage.documents import retention_period, setting
from agent_session_context.readers.storage.folders import stat_file, subfolders, walk
from agent_session_context.system.agents import GEMINI
from agent_session_context.system.environment import Home

_UUID_LENGTH = 36
_RETENTION = ("general", "sessionRetention")
_USUAL_AGE = "30d"
_DAYS_IN = {"h": 1 / 24, "d": 1, "w": 7, "m": 30}


class GeminiReader(LineReader[Record], Subagents, ProjectHints, Resumable, Archivable):
    agent = "gemini"
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds"})
    records_cwd = False
    decoder = DECODER

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        for location in self.locations(home):
            by_id = defaultdict(list)
            for found in self._files(location, prefix):
                if isinstance(found, Failure):
                    yield found
                else:
                    by_id[found.id].append(found)
            yield from map(_joined, by_id.values())

    def describe(self, entry: Entry) -> Session:
        parent_id = _parent_id(entry.path, entry.id)
        subagent = layout.is_subagent(entry.path)
        entries = self._piece_entries(entry)
        projects = (layout.project_of(piece.path) for piece in reversed(entries))
        described = [self._describe_piece(piece, subagent=subagent) for piece in entries]
        spoken = [piece for piece in described if not piece.empty] or described
        # Of the copies of the first file, the newest is the one that may have gained a title.
        opening = [piece for piece in spoken if piece.path.stem == spoken[0].path.stem][-1]
        return replace(
            described[-1],
            project_path=next(filter(None, projects), None),
            started_at=min(filter(None, (piece.started_at for piece in described)), default=None),
            updated_at=max(filter(None, (piece.updated_at for piece in described)), default=None),
            bytes=entry.size,
            title=None if subagent else opening.title,
            subagent=subagent,
            parent_uid=parent_id and f"{self.agent}:{parent_id}",
            empty=opening.empty,
        )

    def parser(self, session: Session) -> Parser[Record]:
        return GeminiParser(session)

    def time_of(self, record: Record) -> datetime | None:
        changed = record.changes.last_updated if record.changes else None
        return parse_time(record.timestamp or changed or record.start_time)

    def cursor(self, session: Session) -> Cursor[Record] | None:
        is_one_log = session.format == "jsonl" and len(layout.pieces(session.path, session.id)) == 1
        return super().cursor(session) if is_one_log else None

    def read(self, session: Session) -> Iterator[Event]:
        if cursor := self.cursor(session):
            return cursor.read()
        events = read_pieces(session, layout.pieces(session.path, session.id))
        return with_spawns(
            events, lambda: self._described(layout.subagents_beside(session.path, session.id))
        )

    def message_at(self, session: Session, index: int, offset: int | None = None) -> Message | None:
        """An answer's line may repeat its call, which only the lines before it can tell."""
        message = super().message_at(session, index, offset)
        may_repeat = message and {Result, Words} <= set(map(type, message.parts))
        return super().message_at(session, index) if offset is not None and may_repeat else message

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        return self._described(layout.subagent_files(session.path, session.id))

    def subagent_files(self, entry: Entry) -> list[Path]:
        return list(layout.subagents_beside(entry.path, entry.id).values())

    def ran_in(self, session: Session, folder: str) -> bool:
        return layout.matching_project(session.path, [folder]) is not None

    def entry_at(self, path: Path) -> Entry | None:
        if not layout.is_session_name(path.name):
            return None
        identity = layout.identify(path)
        if not (identity.session_id and identity.project_hash):
            return None
        session_id = layout.session_id_of(path)
        for child_id, child in layout.subagents_beside(path, session_id).items():
            if child.stem == path.stem:
                return file_entry(self.agent, child_id, child)
        entries = self._entries(path, session_id)
        if store := layout.store_of_hashed(path):  # an upgrade may have moved on to a named folder
            found = self._files(store, session_id)
            entries = [e for e in found if isinstance(e, Entry) and e.id == session_id] or entries
        return _joined(entries) if entries else None

    def files(self, session: Session) -> list[Path]:
        own = layout.pieces(session.path, session.id)
        notes = [path.parent.with_name(".project_root") for path in own if path.parent.name]
        children = layout.subagent_files(session.path, session.id).values()
        return list(dict.fromkeys([*own, *children, *filter(stat_file, notes)]))

    def retention(self, home: Home) -> timedelta | None:
        path = GEMINI.settings_in(home) / "settings.json"
        if setting(path, *_RETENTION, "enabled") is False:
            return None
        stated = str(setting(path, *_RETENTION, "maxAge") or _USUAL_AGE)
        age = re.fullmatch(r"([0-9]{1,9})([hdwm])", stated)
        return retention_period(int(age[1]) * _DAYS_IN[age[2]] if age else stated, path)

    def resume_command(self, session: Session) -> list[str] | None:
        return ["gemini", "--resume", _parent_id(session.path, session.id) or session.id]

    def _described(self, paths: dict[str, Path]) -> Iterator[Session]:
        for session_id, path in paths.items():
            if entry := file_entry(self.agent, session_id, path):
                yield self.describe(entry)

    def _files(self, location: Path, prefix: str) -> Iterator[Entry | Failure]:
        def wanted(name: str) -> bool:
            return prefix[: layout.SHORT_ID] in name and layout.is_session_name(name)

        def id_of(path: Path) -> str:
            """A whole id still finds a file that has lost its header, by the part in its name."""
            found = layout.session_id_of(path)
            is_whole = len(prefix) == _UUID_LENGTH
            return prefix if is_whole and found == prefix[: layout.SHORT_ID] else found

        for project in subfolders(self.agent, location):
            if isinstance(project, Failure):
                yield project
            else:
                files = walk(self.agent, project / layout.CHATS, 1, wanted)
                yield from file_entries(self.agent, files, id_of, prefix)

    def _entries(self, path: Path, session_id: str) -> list[Entry]:
        found = (file_entry(self.agent, session_id, p) for p in layout.pieces(path, session_id))
        return [entry for entry in found if entry]

    def _piece_entries(self, entry: Entry) -> list[Entry]:
        """An entry's size is that of all its files, which spares most a search for the others."""
        status = stat_file(entry.path)
        if status is None or status.st_size >= entry.size:
            return [entry]
        return self._entries(entry.path, entry.id) or [entry]

    def _describe_piece(self, entry: Entry, *, subagent: bool) -> Session:
        if entry.path.suffix == layout.LOG_SUFFIX:
            return super().describe(entry)
        return describe_document(entry, subagent=subagent)


def _parent_id(path: Path, session_id: str) -> str | None:
    return layout.parent_id_of(path) or session_id.rpartition(":")[0] or None


def _joined(entries: list[Entry]) -> Entry:
    """One entry for all the files of a session, at the one that is written to."""
    own = layout.split_subagents([entry.path for entry in entries])[0]
    entries = [entry for entry in entries if entry.path in own]
    last = max(entries, key=lambda entry: layout.piece_order(entry.path))
    return last._replace(
        modified=max(entry.modified for entry in entries), size=sum(entry.size for entry in entries)
    )
