"""The log of what the gates stopped: JSON Lines, appended to without a lock."""

import json
import os
from collections.abc import Iterable
from dataclasses import asdict
from pathlib import Path

from agent_session_context.features.gates.values import GateLog, LogEntry
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system.environment import Environment
from agent_session_context.system.files import ensure_file
from agent_session_context.text.masking import mask_path, mask_start

FILE = "gate-log.jsonl"
OLDER_FILE = "gate-log.1.jsonl"
_VERSION = 1
_MOST_BYTES = 4 << 20
_MOST_MASKED = 1 << 15
_MOST_KEPT = 2000


def subject_of(tool: str, command: str | None, paths: Iterable[str]) -> str:
    """What a call acts on, fit to be stored and shown."""
    text = command or "\n".join(paths) or tool
    masked = mask_start(text, _MOST_MASKED)
    return masked if len(masked) <= _MOST_KEPT else masked[:_MOST_KEPT] + "…"


def append(entry: LogEntry, env: Environment) -> None:
    """Add an entry, and never wait. Raises DataUnwritable or OSError."""
    record = {"version": _VERSION, **asdict(entry), "at": entry.at.isoformat(timespec="seconds")}
    record |= {"cwd": mask_path(entry.cwd), "tool": mask_start(entry.tool, _MOST_KEPT)}
    path = env.data_dir / FILE
    check_data_path(path, env)
    if path.is_file() and path.stat().st_size > _MOST_BYTES:
        path.replace(path.with_name(OLDER_FILE))
    ensure_file(path)
    descriptor = os.open(path, os.O_WRONLY | os.O_APPEND | getattr(os, "O_NONBLOCK", 0))
    try:
        # The newline comes first too, so that a line torn by a full disk costs only itself.
        os.write(descriptor, f"\n{json.dumps(record)}\n".encode())
    finally:
        os.close(descriptor)


def read_log(env: Environment, limit: int = 0) -> GateLog:
    """The newest `limit` entries; 0 means all. Raises UnreadableStore."""
    import msgspec

    entries, warnings = [], []
    for path in (env.data_dir / OLDER_FILE, env.data_dir / FILE):
        skipped = []
        for number, line in enumerate(_lines(path), 1):
            try:
                if line.strip():
                    entries.append(msgspec.convert(_record(line), LogEntry))
            except (ValueError, RecursionError, msgspec.ValidationError):
                skipped.append(number)
        if skipped:
            warnings.append(
                f"{path}, line {skipped[0]}: an entry that is damaged, or from a later release, "
                f"was skipped ({len(skipped):,} in all)"
            )
    return GateLog(tuple(entries[-limit:]), tuple(warnings))


def _record(line: bytes) -> object:
    record = json.loads(line)
    if not isinstance(record, dict) or record.get("version") != _VERSION:
        raise ValueError("another version")
    return record


def _lines(path: Path) -> list[bytes]:
    try:
        return path.read_bytes().splitlines() if path.is_file() else []
    except OSError as error:
        raise UnreadableStore(f"cannot read {path}: {error.strerror}; check its owner") from None
