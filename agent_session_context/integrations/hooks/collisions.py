"""Warns before an edit to a file that another live session has claimed or just edited.

It opens the board directly, because importing `coord.api` would double the time of every edit.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from agent_session_context.features.coord import presence
from agent_session_context.features.coord.board import HOOK_WAIT, Board, connected
from agent_session_context.features.coord.location import WorkLocation
from agent_session_context.features.coord.peer_text import observations
from agent_session_context.features.coord.presence import Caller
from agent_session_context.integrations.hooks.presence import caller_of, location_of
from agent_session_context.integrations.hooks.protocol import HookAnswer, HookEvent
from agent_session_context.system.database import transaction

_MOST_LINES = 6
_HEADING = "Another agent session is working on what you are editing:"
_ADVICE = "Read the file again and keep their changes, or ask your user how to share it."


def handle(event: HookEvent, room: int) -> HookAnswer | None:
    """A warning, if one is due. It never stops the edit."""

    caller = caller_of(event)
    lines = _check_and_record(event, caller, event.call.paths) if caller else []
    if not lines:
        return None
    more = [f"and {len(lines) - _MOST_LINES:,} more"] if len(lines) > _MOST_LINES else []
    return HookAnswer("warn", observations(_HEADING, [*lines[:_MOST_LINES], *more], _ADVICE))


def _check_and_record(event: HookEvent, caller: Caller, paths: Sequence[str]) -> list[str]:
    """Reading needs no lock, so the warning is given though the edit cannot be recorded."""

    with connected(event.variables, HOOK_WAIT) as db:
        boards = [
            (Board(db, location, caller.uid, time.time()), names)
            for location, names in _by_location(event, paths)
        ]
        lines = [line for board, names in boards for line in presence.conflicts(board, names)]
        with suppress(sqlite3.OperationalError), transaction(db):
            for board, names in boards:
                presence.heartbeat(board, caller)
                presence.record_edits(board, names)
    return lines


def _by_location(
    event: HookEvent, paths: Sequence[str]
) -> Iterable[tuple[WorkLocation, list[str]]]:
    """A file counts in its own repository and, as in a submodule, in the session's project too."""

    own = location_of(event)
    groups: dict[str, tuple[WorkLocation, list[str]]] = {}
    for path in paths:
        holder = location_of(event, os.path.dirname(path))
        by_project = {
            location.project: location
            for location in (own, holder)
            if location is own or location.in_git
        }
        for location in by_project.values():
            if name := location.relative(path):
                groups.setdefault(location.worktree, (location, []))[1].append(name)
    return groups.values()
