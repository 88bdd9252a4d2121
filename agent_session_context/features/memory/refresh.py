"""Memory that is up to date for a reader, even where the store cannot be written."""

import os
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

from agent_session_context.features.memory.api import Memory, open_memory
from agent_session_context.features.memory.storage.database import ScratchDatabase
from agent_session_context.features.memory.values import LearnReport
from agent_session_context.model.session import Failure
from agent_session_context.system.database import LOCK_WAIT
from agent_session_context.system.environment import EnvLike
from agent_session_context.system.errors import DataBusy, DataUnwritable
from agent_session_context.text.wording import counted

SHORT_WAIT = 0.25
"""The lock timeout, in seconds, while an agent is waiting for the answer."""
BRIEFLY = 1.0
"""The time limit for learning, in seconds, in the same case."""
_QUICK_TO_COPY = 16 << 20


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
        for warning in _warnings(report, has_deadline=bool(seconds)):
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
    with Memory(ScratchDatabase(memory.env), memory.folder, memory.actor) as copy:
        learn(copy)
        yield copy


def _warnings(report: LearnReport, *, has_deadline: bool) -> Iterator[str]:
    yield from (failure.message for failure in report.failures)
    if report.behind:
        yield f"{counted(report.behind, 'session')} not read yet; `memory learn` reads them all"
    if not has_deadline:
        yield from report.warnings


def _size(path: Path) -> int:
    return os.path.getsize(path) if os.path.isfile(path) else 0
