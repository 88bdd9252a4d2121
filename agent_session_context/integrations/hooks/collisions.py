"""Warns before an edit to a file that another live session has claimed or just edited.

It opens the board directly, because importing `coord.api` would double the time of every edit.
"""

import os
import sqlite3
import time
from collections.abc import Iterable, Sequence
from contextlib import suppress

from agent_session_context.features.coord import edits, presence
from agent_session_context.features.coord.board import HOOK_WAIT, Board, connected
from agent_session_context.features.coord.phrases import observations
from agent_session_context.features.coord.places import Place
from agent_session_context.features.coord.presence import Caller
from agent_session_context.integrations.hooks.presence import caller_of, place_of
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
            (Board(db, place, caller.uid, time.time()), names)
            for place, names in _by_place(event, paths)
        ]
        lines = [line for board, names in boards for line in edits.conflicts(board, names)]
        with suppress(sqlite3.OperationalError), transaction(db):
            for board, names in boards:
                presence.beat(board, caller)
                edits.record_edits(board, names)
    return lines


def _by_place(event: HookEvent, paths: Sequence[str]) -> Iterable[tuple[Place, list[str]]]:
    """A file counts in its own repository and, as in a submodule, in the session's project too."""

    own = place_of(event)
    groups: dict[str, tuple[Place, list[str]]] = {}
    for path in paths:
        holder = place_of(event, os.path.dirname(path))
        by_project = {
            place.project: place for place in (own, holder) if place is own or place.in_git
        }
        for place in by_project.values():
            if name := place.relative(path):
                groups.setdefault(place.worktree, (place, []))[1].append(name)
    return groups.values()
