"""Finds Claude Code's sessions.

Nearly every command loads this, so the parser and the readers of logs are imported when needed.
"""

import os
import re
from collections.abc import Collection, Iterator
from contextlib import suppress
from dataclasses import replace
from datetime import datetime, timedelta
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event, Problem
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.claude.records import (
    DECODER,
    SUBAGENT_PREFIX,
    SUFFIX,
    Record,
    is_in_a_store,
    is_session_name,
    is_subagent_file,
    is_subagent_name,
    side_folder,
    split_id,
)
from agent_session_context.readers.contract import (
    Archivable,
    Chains,
    Diagnostics,
    Entry,
    FastPrompts,
    McpLogs,
    Relayed,
    RelayedCalls,
    Resumable,
    Subagents,
)
from agent_session_context.readers.line_reader import Cursor, LineReader, Parser
from agent_session_context.readers.listing import file_entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import retention_period, setting
from agent_session_context.readers.storage.folders import (
    cached_by_folder,
    file_stamp,
    files_under,
    folders_in,
    walk,
)
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines, is_named_as_lines
from agent_session_context.system.agents import CLAUDE
from agent_session_context.system.environment import Home

if TYPE_CHECKING:
    from agent_session_context.model.mcp import McpLog
    from agent_session_context.readers.input_history import InputHistory

_RECORDS_TO_RECOGNISE = 50
_DAYS_KEPT = 30
_MOST_JUST_BEGUN = 10
# An inline subagent goes by its first record's uuid, and one with a file by a shorter id.
_UUID = re.compile(r"[0-9a-f-]{36}")


class ClaudeReader(
    LineReader[Record],
    Subagents,
    RelayedCalls,
    Chains,
    Resumable,
    Archivable,
    McpLogs,
    Diagnostics,
    FastPrompts,
):
    agent = "claude"
    provides = frozenset({"results", "usage", "compactions", "subagents", "rewinds", "branch"})
    describes_from_main_file = True
    decoder = DECODER

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        def wanted(name: str) -> bool:
            return is_session_name(name) and name.removesuffix(SUFFIX).startswith(prefix)

        for found in walk(self.agent, self.locations(home)[0], 1, wanted):
            if isinstance(found, Failure):
                yield found
            else:
                path, status = found
                session_id = path.name.removesuffix(SUFFIX)
                yield Entry(self.agent, session_id, path, status.st_mtime, status.st_size)

    def describe(self, entry: Entry) -> Session:
        session = super().describe(entry)
        parent_id, child_id = split_id(entry.id)
        if child_id is None:
            return session
        return replace(session, subagent=True, parent_uid=f"{self.agent}:{parent_id}")

    def parser(self, session: Session, *, prompts_only: bool = False) -> Parser[Record]:
        from agent_session_context.readers.agents.claude.parser import ClaudeParser

        return ClaudeParser(session, prompts_only=prompts_only)

    def time_of(self, record: Record) -> datetime | None:
        return parse_time(record.timestamp)

    def affects_title(self, record: Record) -> bool:
        return record.type in ("ai-title", "custom-title")

    def read_prompts(self, session: Session) -> Iterator[Event]:
        return Cursor(Lines(session.path, DECODER), self.parser(session, prompts_only=True)).read()

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        if session.subagent:  # a subagent's own subagents are filed under the main session
            return
        found = list(walk(self.agent, side_folder(session.path) / "subagents", 2, is_subagent_name))
        own = sorted(item[0] for item in found if not isinstance(item, Failure))
        paths = {f"{session.id}:{_agent_id(path)}": path for path in own}
        if missing := [child for child in spawned if child not in paths]:
            # 2.0 keeps them beside the sessions, and 1.x inside the parent's file.
            beside = _loose_subagents(session.path.parent)
            ids = {key: key.removeprefix(f"{session.id}:") for key in missing}
            if any(_UUID.fullmatch(child) for child in ids.values() if child not in beside):
                beside = dict.fromkeys(_sidechain_uuids(session.path), session.path) | beside
            paths |= {key: beside[child] for key, child in ids.items() if child in beside}
        entries = filter(None, (file_entry(self.agent, key, path) for key, path in paths.items()))
        unlisted = (item for item in found if isinstance(item, Failure))
        for child in self.describe_each([*entries, *unlisted]):
            if is_subagent_file(child.path) or self._has_messages(child):
                yield child

    def subagent_files(self, entry: Entry) -> list[Path]:
        project = entry.path.parent
        side = folders_in(project).get(entry.id)
        filed = files_under(side / "subagents", 2, is_subagent_name) if side else []
        return [*filed, *_loose_subagents_of(project, entry.id)]

    def relayed_calls(self, session: Session) -> Iterator[Relayed]:
        from agent_session_context.readers.agents.claude.progress import relayed_calls

        return relayed_calls(session)

    def forked_from(self, session: Session) -> str | None:
        record = _first_conversation_record(session.path)
        return record.forked_from.session_id if record and record.forked_from else None

    def successor_candidates(self, session: Session, since: datetime) -> Iterator[Session]:
        if session.subagent or not is_in_a_store(session.path):
            return
        found = walk(self.agent, session.path.parent, 0, is_session_name)
        times = {item[0]: item[1].st_mtime for item in found if not isinstance(item, Failure)}
        for path in sorted(times, key=times.__getitem__):
            if times[path] >= since.timestamp() and path != session.path:
                yield Session(agent=self.agent, id=path.stem, path=path)

    def entry_at(self, path: Path) -> Entry | None:
        if not is_named_as_lines(path):
            return None
        session_id = _recorded_id(path)
        if session_id and is_subagent_file(path):
            return file_entry(self.agent, f"{session_id}:{_agent_id(path)}", path)
        if is_in_a_store(path):
            session_id = path.stem
        return file_entry(self.agent, session_id, path)

    def files(self, session: Session) -> list[Path]:
        if session.subagent:
            return [session.path]
        loose = _loose_subagents_of(session.path.parent, session.id)
        return [session.path, *files_under(side_folder(session.path), 4), *loose]

    def retention(self, home: Home) -> timedelta | None:
        path = CLAUDE.settings_in(home) / "settings.json"
        days = setting(path, "cleanupPeriodDays")
        return retention_period(_DAYS_KEPT if days is None else days, path)

    def log_locations(self, home: Home) -> list[Path]:
        from agent_session_context.readers.agents.claude.mcp_logs import log_roots

        return log_roots(home)

    def mcp_log(self, home: Home, session: Session, pass_id: bytes | None = None) -> "McpLog":
        from agent_session_context.readers.agents.claude.mcp_logs import read_log

        return read_log(home, session, pass_id or os.urandom(16))

    def input_history(self, home: Home) -> "InputHistory | None":
        from agent_session_context.readers.agents.claude.input_history import ClaudeHistory

        return ClaudeHistory(CLAUDE.folder.at(home) / "history.jsonl")

    def resume_command(self, session: Session) -> list[str] | None:
        return ["claude", "--resume", split_id(session.id)[0]]

    def _has_messages(self, session: Session) -> bool:
        return any(isinstance(event, Message) for event in self.read(session))


def _agent_id(path: Path) -> str:
    return path.stem.removeprefix(SUBAGENT_PREFIX)


def _sidechain_uuids(path: Path) -> Iterator[str]:
    """One pass tells inline subagents from lost ones, which would each cost two to look for."""
    for record in Lines(path, DECODER):
        if not isinstance(record, Problem) and record.is_sidechain and record.uuid:
            yield record.uuid


def _loose_subagents_of(project: Path, session_id: str) -> list[Path]:
    owned, just_begun = _loose_subagents_by_owner(project)
    late = (path for path in just_begun if _recorded_id(path) == session_id)
    return [*owned.get(session_id, ()), *late]


@cached_by_folder
def _loose_subagents(project: Path) -> dict[str, Path]:
    """By agent id, the subagents' files that lie beside the sessions."""
    return {_agent_id(path): path for path in files_under(project, 0, is_subagent_name)}


@cached_by_folder
def _loose_subagents_by_owner(project: Path) -> tuple[dict[str, list[Path]], list[Path]]:
    """Those files by session id, and the newest of those that do not yet name a session."""
    owned: dict[str, list[Path]] = {}
    unowned = []
    for path in _loose_subagents(project).values():
        owner = None
        with suppress(SessionNotFound, UnreadableStore):
            owner = _recorded_id(path)
        if owner:
            owned.setdefault(owner, []).append(path)
        elif stamp := file_stamp(path):
            unowned.append((stamp, path))
    return owned, [path for _, path in sorted(unowned)[-_MOST_JUST_BEGUN:]]


def _recorded_id(path: Path) -> str | None:
    """The session id in a file's first conversation record, if it is Claude Code's at all."""
    record = _first_conversation_record(path)
    return record.session_id if record else None


def _first_conversation_record(path: Path) -> Record | None:
    records = Lines(path, DECODER, buffer=SMALL_BUFFER)
    for record in islice(records, _RECORDS_TO_RECOGNISE):
        if isinstance(record, Problem) or not record.uuid:
            continue
        if record.message and record.message.content is not None:
            return record
    return None
