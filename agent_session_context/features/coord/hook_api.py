"""What the hook calls: it records a session's start, prompts, edits and end, and reports on peers.

It is apart from `api`, whose imports would double the time of every edit.
"""

import os
import sqlite3
import time
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress

from agent_session_context.features.coord import presence, processes
from agent_session_context.features.coord.board import (
    HOOK_WAIT,
    Board,
    WorkLocation,
    connected,
    database_path,
)
from agent_session_context.features.coord.peer_text import observations, peer_text
from agent_session_context.system.database import database_exists, transaction
from agent_session_context.system.folders import user_home

_MOST_LINES = 6
_HEADING = "Another agent session is working on what you are editing:"
_ADVICE = "Read the file again and keep their changes, or ask your user how to share it."


def has_board(variables: Mapping[str, str]) -> bool:
    """Whether any session has been recorded, so that there can be news."""
    return database_exists(database_path(variables))


class SessionRecorder:
    """Records the events of a session that works in `cwd`. Methods raise as `connected` does."""

    def __init__(self, caller: presence.Caller, cwd: str, variables: Mapping[str, str]) -> None:
        self._caller = caller
        self._variables = variables
        self._location = WorkLocation(cwd, user_home(variables))

    @classmethod
    def of(
        cls, agent: str, session_id: str, transcript: str, cwd: str, variables: Mapping[str, str]
    ) -> "SessionRecorder | None":
        """The recorder for the agent that started this process. None if the id is unusable."""
        uid = f"{agent}:{session_id}"
        if not presence.is_uid(uid):
            return None
        caller = presence.Caller(uid, processes.agent_stamp(agent), transcript or None)
        return cls(caller, cwd, variables)

    def record_start(self) -> None:
        """Record that the session is live."""
        with self._after_heartbeat() as board:
            presence.prune(board)

    def record_end(self) -> None:
        """Record that the session has ended."""
        with self._after_heartbeat() as board:
            presence.end(board)
            presence.prune(board)

    def record_prompt(self, typed: str, fits: Callable[[str], bool]) -> str:
        """Record what the person typed, and return as much unreported news as `fits`, or ""."""
        from agent_session_context.features.coord.news import take_news

        prompt = peer_text(typed) if typed else ""
        with self._after_heartbeat() as board:
            if prompt:
                presence.note_prompt(board, prompt)
            return take_news(board, fits)

    def record_edits(self, paths: Sequence[str]) -> str:
        """Record edits, and return a warning if a peer has claimed or just edited a file, or "".

        Reading needs no lock, so the warning is given even if the edits cannot be recorded.
        """
        with connected(self._variables, HOOK_WAIT) as db:
            boards = [
                (Board(db, location, self._caller.uid, time.time()), names)
                for location, names in self._by_location(paths)
            ]
            lines = [line for board, names in boards for line in presence.conflicts(board, names)]
            with suppress(sqlite3.OperationalError), transaction(db):
                for board, names in boards:
                    presence.heartbeat(board, self._caller)
                    presence.record_edits(board, names)
        if not lines:
            return ""
        more = [f"and {len(lines) - _MOST_LINES:,} more"] if len(lines) > _MOST_LINES else []
        return observations(_HEADING, [*lines[:_MOST_LINES], *more], _ADVICE)

    @contextmanager
    def _after_heartbeat(self) -> Iterator[Board]:
        with connected(self._variables, HOOK_WAIT) as db, transaction(db):
            board = Board(db, self._location, self._caller.uid, time.time())
            presence.heartbeat(board, self._caller)
            yield board

    def _by_location(self, paths: Sequence[str]) -> Iterable[tuple[WorkLocation, list[str]]]:
        """A file counts in its own repository and, as in a submodule, in the session's too."""
        own = self._location
        groups: dict[str, tuple[WorkLocation, list[str]]] = {}
        for path in paths:
            holder = WorkLocation(os.path.dirname(path), user_home(self._variables))
            by_project = {
                location.project: location
                for location in (own, holder)
                if location is own or location.in_git
            }
            for location in by_project.values():
                if name := location.relative(path):
                    groups.setdefault(location.worktree, (location, []))[1].append(name)
        return groups.values()
