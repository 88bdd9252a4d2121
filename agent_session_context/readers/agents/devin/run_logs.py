"""Devin's run logs: one for each process, naming no session."""

import gzip
import os
import re
import zlib
from collections.abc import Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.mcp import McpConnection, McpLogState
from agent_session_context.readers.parsing.error_text import failure_category
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.readers.storage.folders import NameIndex, open_file

_SLACK = timedelta(seconds=2)
_MILLISECOND = timedelta(milliseconds=1)
_LONGEST_LOCK = 64
_LONGEST_LINE = 8 << 10
_LARGEST_LOG = 64 << 20
_ENTRYPOINTS = {"run_repl_mode": "terminal", "run_acp_server": "editor"}
_TRANSPORTS = {"streamable HTTP": "http", "legacy SSE": "sse"}

_VERSION = re.compile(r"\binit_cli\b.*?\bversion=([\w.+-]+)")
_SERVER = re.compile(r"MCP server '([^']+)'")
_HTTP = re.compile(r"Connecting to (streamable HTTP|legacy SSE) $")


@dataclass(slots=True)
class Run:
    """What one process logged."""

    first: datetime | None = None
    last: datetime | None = None
    version: str | None = None
    entrypoint: str | None = None
    connections: dict[str, McpConnection] = field(default_factory=dict)
    _began: dict[str, datetime] = field(default_factory=dict)
    _before_failure: dict[str, McpConnection | None] = field(default_factory=dict)

    def covers(self, start: datetime | None, end: datetime | None) -> bool:
        """Whether the process was running for the whole of this time."""
        if not (start and end and self.first and self.last):
            return False
        return start - self.first >= -_SLACK and end - self.last <= _SLACK

    def note(self, line: str) -> None:
        """Take one line."""
        if (at := parse_time(line.partition(" ")[0])) is None:
            return
        self.first, self.last = self.first or at, at
        if server := _SERVER.search(line):
            self._note_server(server[1], line[: server.start()], line[server.end() :].strip(), at)
        elif self.version is None and (version := _VERSION.search(line)):
            self.version = version[1]
        if self.entrypoint is None:
            self.entrypoint = next((v for k, v in _ENTRYPOINTS.items() if k in line), None)

    def _note_server(self, name: str, before: str, after: str, at: datetime) -> None:
        known = self.connections.get(name)
        now = known or McpConnection(name)
        if before.endswith("Connecting to "):
            self._began[name] = at
        elif before.endswith("Starting stdio "):  # the command line that follows may hold secrets
            now = replace(now, transport="stdio")
        elif http := _HTTP.search(before):
            endpoint = after.removeprefix("at:").strip() or None
            now = replace(now, transport=_TRANSPORTS[http[1]], endpoint=endpoint)
        elif after.startswith("connected successfully"):
            began = self._began.pop(name, None)
            waited = round((at - began) / _MILLISECOND) if began and began <= at else None
            now = replace(now, connected=True, connect_ms=waited, failure=None)
            self._before_failure.pop(name, None)
        elif after.startswith("connection failed"):
            self._before_failure[name] = known
            failure = failure_category(after.partition(":")[2])
            now = replace(now, connected=False, connect_ms=None, failure=failure)
        elif after.startswith("for description") and name in self._before_failure:
            # That failure was only a background probe's.
            now = self._before_failure.pop(name) or McpConnection(name)
        else:
            return
        self.connections[name] = now


def lock_holder(root: Path, session_id: str) -> int | None:
    """The id of the process that last held the session."""
    locks = root / "session_locks"
    lock = locks / f"{session_id}.lock"
    content = (read_bytes(lock, _LONGEST_LOCK) or b"") if lock.parent == locks else b""
    digits = content.decode("utf-8-sig", "replace").strip()
    return int(digits) if digits.isdecimal() else None


_BY_PID = NameIndex(re.compile(r"\Adevin_\d{8}-\d{6}_(\d+)\.log(?:\.gz)?\Z").findall)


def find_run(
    root: Path, pid: int | None, start: datetime | None, end: datetime | None
) -> Run | McpLogState:
    """The run of this process that covers a session, or else why there is none."""
    folder = root / "logs"
    if not folder.is_dir():
        return "no_log_root"
    if not os.access(folder, os.R_OK | os.X_OK):
        return "log_root_unreadable"
    state: McpLogState = "no_log_for_session"
    for path in _BY_PID.find(folder, 0, str(pid)):
        run = Run()
        try:
            for line in _lines(path):
                run.note(line)
        except (OSError, EOFError, zlib.error, SessionNotFound, UnreadableStore):
            state = "log_discovery_incomplete"
        else:
            if run.covers(start, end):  # process ids are used again
                return run
    return state


def _lines(path: Path) -> Iterator[str]:
    with open_file(path) as file:
        log = gzip.GzipFile(fileobj=file) if path.suffix == ".gz" else file
        while line := log.readline(_LONGEST_LINE):
            if log.tell() > _LARGEST_LOG:
                raise UnreadableStore(f"cannot read {path}: it is too large")
            yield line.decode("utf-8-sig", "replace")
