"""Claude Code's MCP logs: `<cache>/<project>/mcp-logs-<server>/<time>.jsonl`."""

import os
import re
import sys
from collections import defaultdict
from collections.abc import Iterator
from dataclasses import replace
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Problem
from agent_session_context.model.mcp import LoggedCall, McpConnection, McpLog
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.parsing.error_text import failure_category
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.readers.storage.folders import FoundFile, walk
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines
from agent_session_context.system.environment import Home
from agent_session_context.text.lazy_regex import lazy_regex

_CACHE_NAME = "claude-cli-nodejs"
_SERVER_PREFIX = "mcp-logs-"
_LONGEST_FOLDER_NAME = 200
_NUMBER = r"(\d{1,12})"
_CONNECTED = lazy_regex(rf"Successfully connected \(transport: ([\w-]+)\) in {_NUMBER}ms")
_DIALLING = lazy_regex(r"Initializing (\w+) transport to (\S+)")
_ESTABLISHED = lazy_regex(r"Connection established with capabilities: (.*)", re.DOTALL)
_FAILED = lazy_regex(rf"Connection failed after {_NUMBER}ms(?:, \d+ms of it awake)?(.*)", re.DOTALL)
_CALLING = lazy_regex(r"Calling MCP tool: (\S+)")
_ENDED = lazy_regex(rf"Tool '([^']+)' (completed successfully|failed)(?: in {_NUMBER}ms)?")


class _Row(Shape, rename="camel"):
    session_id: str | None = None
    debug: str | None = None


class _Advertised(Shape):
    name: str | None = None
    version: str | None = None


class _Capabilities(Shape, rename="camel"):
    server_version: _Advertised | None = None


class _Index(NamedTuple):
    """What a project's logs hold, and whether every one of them could be read."""

    by_session: dict[str, list[tuple[str, list[str]]]]
    """For each file that names the session, oldest first, its server and its lines."""
    is_complete: bool


_ROWS = Decoder(_Row)
_CAPABILITIES = Decoder(_Capabilities)


def log_roots(home: Home) -> list[Path]:
    """The caches that are there, or else where this platform would put one."""
    if moved := home.moved("CLAUDE_CLI_CACHE_DIR"):
        return [moved]
    caches = {  # a copied home may be from any platform
        "linux": home.folder("XDG_CACHE_HOME", ".cache"),
        "darwin": home.path / "Library/Caches",
        "win32": home.folder("LOCALAPPDATA", "AppData/Local"),
    }
    roots = [cache / _CACHE_NAME for cache in caches.values()]
    native = caches.get(sys.platform, caches["linux"]) / _CACHE_NAME
    return [root for root in roots if os.path.isdir(root)] or [native]


def read_log(home: Home, session: Session, pass_id: bytes) -> McpLog:
    """The connections and calls that the logs of the session's project put under its id."""
    roots = [root for root in log_roots(home) if os.path.isdir(root)]
    if not roots:
        return McpLog("no_log_root")
    try:
        projects = tuple(folder for root in roots for folder in _project_folders(root, session))
    except OSError:
        return McpLog("log_root_unreadable")
    indexes = _indexes_of_pass(pass_id)
    if projects not in indexes:
        indexes[projects] = _index(projects)
    by_session, is_complete = indexes[projects]
    servers: dict[str, _Server] = {}
    for name, lines in by_session.get(session.id, ()):
        servers.setdefault(name, _Server(name)).read(lines)
    connections = tuple(servers[name].connection for name in sorted(servers))
    if not is_complete:
        return McpLog("log_discovery_incomplete", connections)
    if not servers:
        return McpLog("no_log_for_session")
    calls = tuple(call for server in servers.values() for call in server.calls)
    return McpLog("applied", connections, calls)


def _project_folders(root: Path, session: Session) -> list[Path]:
    """A long name is cut and given a hash, which need not be the one that the transcripts got."""
    launched_in = re.sub(r"[^A-Za-z0-9]", "-", session.project_path or "")
    names = {name[:_LONGEST_FOLDER_NAME] for name in (session.path.parent.name, launched_in)}
    return [root / name for name in os.listdir(root) if name[:_LONGEST_FOLDER_NAME] in names]


@lru_cache(maxsize=1)
def _indexes_of_pass(pass_id: bytes) -> dict[tuple[Path, ...], _Index]:
    """A project has a log for each launch, so listing them for each session would be quadratic."""
    return {}


def _index(projects: tuple[Path, ...]) -> _Index:
    by_session: defaultdict[str, list[tuple[str, list[str]]]] = defaultdict(list)
    found = list(_log_files(projects))
    files = sorted((item for item in found if not isinstance(item, Failure)), key=_file_name)
    is_complete = len(files) == len(found)
    for path, status in files:
        try:
            sessions = _lines_by_session(path, status.st_mtime_ns, status.st_size)
        except SessionNotFound:
            continue
        except UnreadableStore:
            is_complete = False
            continue
        folder = path.parent.name
        for session_id, lines in sessions.items():
            if lines and folder.startswith(_SERVER_PREFIX):
                by_session[session_id].append((folder.removeprefix(_SERVER_PREFIX), lines))
    return _Index(by_session, is_complete)


def _log_files(projects: tuple[Path, ...]) -> Iterator[FoundFile | Failure]:
    for project in projects:
        yield from walk("claude", project, 1, lambda name: name.endswith(".jsonl"))


def _file_name(found: FoundFile) -> str:
    """A log is named for the time at which it was begun."""
    return found[0].name


@lru_cache(maxsize=8192)
def _lines_by_session(path: Path, modified: int, size: int) -> dict[str, list[str]]:
    """The lines that matter. The time and size are arguments so that a change is read again."""
    patterns = (_CALLING, _ENDED, _CONNECTED, _DIALLING, _ESTABLISHED, _FAILED)
    lines: defaultdict[str, list[str]] = defaultdict(list)
    for row in Lines(path, _ROWS, buffer=SMALL_BUFFER):
        if not isinstance(row, Problem) and row.session_id and (text := row.debug):
            lines[row.session_id] += (found[0] for p in patterns if (found := p.match(text)))
    return dict(lines)


class _Server:
    """One server's connection and calls, as its lines tell them."""

    def __init__(self, name: str) -> None:
        self.connection = McpConnection(name)
        self.calls: list[LoggedCall] = []

    def read(self, lines: list[str]) -> None:
        """Take one file's lines. A call that it leaves open died with its process."""
        running: defaultdict[str, list[int]] = defaultdict(list)
        for line in lines:
            if found := _CALLING.match(line):
                self._begin(found[1], running[found[1]])
            elif (found := _ENDED.match(line)) and running[found[1]]:
                place = running[found[1]].pop(0)
                self.calls[place] = replace(
                    self.calls[place],
                    succeeded=found[2] != "failed",
                    duration_ms=int(found[3]) if found[3] else None,
                )
            else:
                self.connection = _updated(self.connection, line)

    def _begin(self, tool: str, running: list[int]) -> None:
        if running:
            self.calls[running[-1]] = replace(self.calls[running[-1]], overlapped=True)
        self.calls.append(LoggedCall(self.connection.server, tool, overlapped=bool(running)))
        running.append(len(self.calls) - 1)


def _updated(known: McpConnection, line: str) -> McpConnection:
    if found := _CONNECTED.match(line):
        transport, milliseconds = found[1], int(found[2])
        return replace(
            known, transport=transport, connected=True, connect_ms=milliseconds, failure=None
        )
    if found := _DIALLING.match(line):
        return replace(known, transport=found[1].lower(), endpoint=found[2])
    if found := _FAILED.match(line):
        failure = failure_category(found[2].lstrip(" :("))
        return replace(known, connected=False, connect_ms=int(found[1]), failure=failure)
    if (found := _ESTABLISHED.match(line)) and (offer := _CAPABILITIES.decode(found[1])):
        server = offer.server_version or _Advertised()
        return replace(known, advertised_name=server.name, advertised_version=server.version)
    return known
