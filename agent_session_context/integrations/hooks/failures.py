"""Records that a hook failed, for `doctor`, since the hook itself must stay silent.

There is at most one small file for each agent, event, handler and kind of failure, so the folder
cannot grow and needs no lock. A note names the error's class and our line that met it. It never
holds the message, which may quote a transcript or a path.
"""

import json
import os
import time
from collections.abc import Iterator, Mapping
from contextlib import suppress
from typing import Any

import agent_session_context
from agent_session_context.system import folders

FOLDER = "hook-failures"
INPUT = "input"
"""In place of a handler's name, for an event that could not be read or answered."""
KEPT_SECONDS = 7 * 86_400
_VERSION = 1
_LARGEST_NOTE = 4096
_FIELDS = {
    "agent": str,
    "event": str,
    "handler": str,
    "error": str,
    "place": str,
    "count": int,
    "last_at": int,
}
_PACKAGE = os.path.dirname(agent_session_context.__file__) + os.sep


class FailureLog:
    """The notes on one handler of one event. Nothing here raises."""

    def __init__(self, variables: Mapping[str, str], agent: str, event: str, handler: str) -> None:
        self._variables = variables
        self._names = {"agent": agent, "event": event, "handler": handler}

    def succeeded(self) -> None:
        """Delete the note of an error that is fixed. That of a bug stays, as it may recur."""
        with suppress(OSError):
            os.unlink(self._path("fault"))

    def failed(self, error: BaseException) -> None:
        """Count a failure. Where even that fails, `doctor` finds the data folder unwritable."""
        with suppress(Exception):
            from agent_session_context.model.errors import AgentContextError
            from agent_session_context.readers.folder_guard import check_data_path
            from agent_session_context.system.files import replace_file

            is_fault = isinstance(error, AgentContextError | OSError)
            path = self._path("fault" if is_fault or self._names["handler"] == INPUT else "bug")
            now = time.time()
            earlier = _recent_note(path, now)
            note = {
                "version": _VERSION,
                **self._names,
                "error": type(error).__name__,
                "place": _source_line(error),
                "count": earlier["count"] + 1 if earlier else 1,
                "last_at": int(now),
            }
            check_data_path(path, self._variables)
            replace_file(path, json.dumps(note).encode())

    def _path(self, kind: str) -> str:
        name = "-".join(filter(None, [*self._names.values(), kind]))
        return os.path.join(folders.data_folder(self._variables), FOLDER, f"{name}.json")


def recent_failures(variables: Mapping[str, str], now: float) -> Iterator[dict[str, Any]]:
    """The notes of the last week. One that is damaged, or of a later release, is skipped."""
    from glob import glob

    folder = os.path.join(folders.data_folder(variables), FOLDER)
    for name in sorted(glob("*.json", root_dir=folder)):
        if note := _recent_note(os.path.join(folder, name), now):
            yield note


def _recent_note(path: str, now: float) -> dict[str, Any] | None:
    if not os.path.isfile(path):
        return None
    try:
        with open(path, "rb") as file:
            note = json.loads(file.read(_LARGEST_NOTE))
        is_whole = all(type(note[name]) is kind for name, kind in _FIELDS.items())
        if is_whole and note["version"] == _VERSION and abs(now - note["last_at"]) < KEPT_SECONDS:
            return {name: note[name] for name in _FIELDS}
    except (OSError, ValueError, LookupError, TypeError, OverflowError, RecursionError):
        pass
    return None


def _source_line(error: BaseException) -> str:
    """The innermost line of ours that the error passed through."""
    from traceback import walk_tb

    lines = ((frame.f_code.co_filename, line) for frame, line in walk_tb(error.__traceback__))
    ours = [f"{name.removeprefix(_PACKAGE)}:{n}" for name, n in lines if name.startswith(_PACKAGE)]
    return ours[-1] if ours else ""
