"""Memory that is up to date for a reader, even where the store cannot be written."""

import os
import sqlite3
from collections.abc import Callable, Iterator
from contextlib import closing, contextmanager
from itertools import chain
from pathlib import Path

from agent_session_context.features.memory.api import Memory, open_memory
from agent_session_context.features.memory.storage.database import Database
from agent_session_context.features.memory.storage.schema import STEPS
from agent_session_context.features.memory.values import LearnReport
from agent_session_context.model.session import Failure
from agent_session_context.system.database import LOCK_WAIT, in_memory, open_read_only
from agent_session_context.system.environment import EnvLike
from agent_session_context.system.errors import DataBusy, DataUnwritable
from agent_session_context.text.wording import counted

SHORT_WAIT = 0.25
"""Seconds for which a caller that an agent is waiting on waits for another writer."""
BRIEFLY = 1.0
"""Seconds for which such a caller learns."""
_QUICK_TO_COPY = 16 << 20


class _PrivateCopy(Database):
    """Writes go to a copy in memory, and end with it."""

    def _open_for_writing(self) -> sqlite3.Connection:
        copy = in_memory(STEPS)
        if stored := open_read_only(self.path, STEPS):
            with closing(stored):
                stored.backup(copy)
            (version,) = copy.execute("PRAGMA user_version").fetchone()
            for statement in chain.from_iterable(STEPS[version:]):
                copy.execute(statement)
        return copy


@contextmanager
def open_caught_up(
    project: str | Path | None,
    env: EnvLike,
    warn: Callable[[str], None],
    *,
    seconds: float | None = None,
    all_projects: bool = False,
    failures: list[Failure] | None = None,
) -> Iterator[Memory]:
    """A project's memory, after learning from its changed sessions for at most about `seconds`.

    What could not be read is told to `warn`, and added to `failures`.
    """

    def learn(memory: Memory) -> None:
        only = None if all_projects else memory.folder
        report = memory.learn(project=only, seconds=seconds)
        for warning in _warnings(report, is_hurried=bool(seconds)):
            warn(warning)
        if failures is not None:
            failures.extend(report.failures)

    with open_memory(project, wait=SHORT_WAIT if seconds else LOCK_WAIT, env=env) as memory:
        try:
            learn(memory)
            is_usable = True
        except (DataUnwritable, DataBusy):
            is_usable = bool(seconds) and _size(memory.database.path) > _QUICK_TO_COPY
            if is_usable:
                warn("memory cannot be written just now, so the latest sessions may be missing")
        if is_usable:
            yield memory
            return
    with Memory(_PrivateCopy(memory.env), memory.folder, memory.actor) as copy:
        learn(copy)
        yield copy


def _warnings(report: LearnReport, *, is_hurried: bool) -> Iterator[str]:
    yield from (failure.message for failure in report.failures)
    if report.behind:
        yield f"{counted(report.behind, 'session')} not read yet; `memory learn` reads them all"
    if not is_hurried:
        yield from report.warnings


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
