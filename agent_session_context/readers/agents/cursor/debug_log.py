"""The CLI's debug logs: the only record of token counts, and of MCP servers that failed."""

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from functools import lru_cache
from pathlib import Path
from typing import Any

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event, Response, Usage
from agent_session_context.model.mcp import McpConnection, McpFailure, McpLog
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Failure
from agent_session_context.readers.parsing.error_text import failure_category
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.folders import cached_by_folder, open_file, walk
from agent_session_context.system.agents import CURSOR
from agent_session_context.system.environment import Home

_FOLDER_PREFIX = "cursor-agent-logs-"
_TURN_START = "agent_cli.turn.start"
_TOKENS = "Setting token details for client token ring"
_MCP_FAILED = "Failed to load MCP server"
_WANTED = tuple(message.encode() for message in (_TURN_START, _TOKENS, _MCP_FAILED))
_COUNTS = ("inputTokens", "outputTokens", "cacheReadTokens", "cacheWriteTokens")
_LONGEST_LINE = 1 << 20


class DebugLog:
    """What these log files say. They are a bonus, so one that cannot be read is passed over."""

    def __init__(self, files: list[Path]) -> None:
        self._exists = bool(files)
        self._by_conversation: dict[str | None, list[Response]] = defaultdict(list)
        self._by_task: dict[str | None, list[Response]] = defaultdict(list)
        self._failed_servers: dict[str, dict[str, McpFailure]] = {}
        for path in files:
            with suppress(SessionNotFound, UnreadableStore, OSError):
                self._read(path)

    def with_usage(
        self, events: Iterable[Event], conversation: str, task_call: str | None = None
    ) -> Iterator[Event]:
        """The events with the logged responses put in by time. `task_call` started a subagent."""
        logged = self._by_conversation.get(conversation, []) + self._by_task.get(task_call, [])
        due = sorted(logged, key=_seconds, reverse=True)
        model_has_spoken = False
        for event in events:
            if isinstance(event, Message) and event.role != "tool":
                while model_has_spoken and due and _is_before(due[-1], event):
                    yield due.pop()
                model_has_spoken = model_has_spoken or event.role == "assistant"
            yield event
        yield from reversed(due)

    def mcp_log(self, conversation: str, names: Mapping[str, str]) -> McpLog:
        """The servers that failed in a run of this conversation. A good one logs nothing."""
        if conversation not in self._failed_servers:
            return McpLog("no_log_for_session" if self._exists else "no_log_root")
        connections = tuple(
            McpConnection(names.get(server, server), connected=False, failure=failure)
            for server, failure in self._failed_servers[conversation].items()
        )
        return McpLog("applied", connections)

    def _read(self, path: Path) -> None:
        conversations: list[str] = []
        failed: dict[str, McpFailure] = {}
        for number, time, fields in _records(path):
            match fields:
                case {"message": message, "conversation_id": str(key)} if message == _TURN_START:
                    conversations.append(key)
                case {"message": message, "identifier": str(server)} if message == _MCP_FAILED:
                    failed[server] = failure_category(str(fields.get("errorMessage")))
                case {"message": message} if message == _TOKENS and conversations:
                    response = _response(f"{path.stem}:{number}", time, fields)
                    if fields.get("toolName") == "TASK":
                        self._by_task[str(fields.get("toolId"))].append(response)
                    else:
                        self._by_conversation[conversations[-1]].append(response)
        for key in conversations:
            self._failed_servers.setdefault(key, {}).update(failed)


def debug_log(home: Home | None) -> DebugLog:
    """The home's debug logs, cached until one of them changes."""
    folders = log_folders(home) if home else []
    found = (item for folder in folders for item in walk("", folder, 0, _is_log_name))
    files = (item for item in found if not isinstance(item, Failure))
    return _cached(tuple(sorted((path, st.st_mtime_ns, st.st_size) for path, st in files)))


def log_folders(home: Home) -> list[Path]:
    """The temporary folder is this machine's, so a home named with `--home` has no logs."""
    if not home.variables:
        return []
    named = filter(None, map(home.moved, CURSOR.log_variables))
    return _log_folders_in(next(named, Path("/tmp")))


@lru_cache(maxsize=1)
def _cached(files: tuple[tuple[Path, int, int], ...]) -> DebugLog:
    return DebugLog([path for path, _, _ in files])


@cached_by_folder
def _log_folders_in(temporary: Path) -> list[Path]:
    with suppress(OSError), os.scandir(temporary) as listing:
        ours = (item for item in listing if item.name.startswith(_FOLDER_PREFIX) and _is_own(item))
        return sorted(Path(item.path) for item in ours)
    return []


def _is_own(item: os.DirEntry[str]) -> bool:
    """Anyone can write to a shared temporary folder."""
    return not hasattr(os, "getuid") or item.stat(follow_symlinks=False).st_uid == os.getuid()


def _is_log_name(name: str) -> bool:
    return name.startswith("session-") and name.endswith(".log")


def _records(path: Path) -> Iterator[tuple[int, str, dict[str, Any]]]:
    """The wanted lines, each `[time] channel JSON`, with their `metadata` lifted to the top."""
    with open_file(path) as file:
        for number, line in enumerate(iter(lambda: file.readline(_LONGEST_LINE), b""), 1):
            if not any(message in line for message in _WANTED):
                continue
            head, brace, rest = line.decode("utf-8-sig", "replace").partition("{")
            if isinstance(fields := embedded_json(brace + rest), dict):
                metadata = fields.get("metadata")
                lifted = {**metadata, **fields} if isinstance(metadata, dict) else fields
                yield number, head[1:].partition("]")[0], lifted


def _response(key: str, time: str, fields: dict[str, Any]) -> Response:
    total, output, read, written = (_count(fields.get(name)) for name in _COUNTS)
    fresh = None if total is None else max(0, total - (read or 0) - (written or 0))
    model = fields.get("modelName")
    usage = Usage(fresh, output, read, written)
    return Response(key, usage, model if isinstance(model, str) else None, parse_time(time))


def _count(value: object) -> int | None:
    """A 64-bit count may have been logged as text."""
    text = str(value)
    return int(text) if text.isdecimal() and len(text) < len(str(2**63)) else None


def _is_before(response: Response, message: Message) -> bool:
    return message.at is not None and _seconds(response) < message.at.timestamp()


def _seconds(response: Response) -> float:
    return response.at.timestamp() if response.at else float("inf")
