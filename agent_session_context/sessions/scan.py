"""The loop of every command over many sessions: select them, work on each, gather the failures.

scan = Scan(env, selection, progress)
for result in scan.run(work, make_jobs):
    ...
report(scan.failures, scan.selected.warnings)
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass, field
from typing import Protocol, TypeVar

from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.sessions.catalog import Catalog, CatalogEntry, Choice, newest_first
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment
from agent_session_context.system.workers import MOST_WORKERS, Workers


class ScanJob(Protocol):
    """The work on one family. It is pickled for a worker."""

    @property
    def session(self) -> Session: ...


class ScanResult(Protocol):
    """What came of a job. It is pickled by a worker, so keep it small."""

    @property
    def failures(self) -> Sequence[Failure]: ...


J = TypeVar("J", bound=ScanJob)
R = TypeVar("R", bound=ScanResult)


@dataclass(slots=True)
class Selected:
    """The sessions of a selection, and what stood in the way of finding them."""

    sessions: list[Session] = field(default_factory=list)
    """Newest first and each uid once. Empty ones, and subagents with their own ids, are here."""
    store_failures: list[Failure] = field(default_factory=list)
    unopened: dict[str, Failure] = field(default_factory=dict)
    """By uid, the sessions that were found but could not be read."""
    duplicates: dict[str, Choice] = field(default_factory=dict)
    """By uid, the sessions that are stored more than once."""

    @property
    def failures(self) -> list[Failure]:
        """Both kinds of failure, each once."""
        return list(dict.fromkeys([*self.store_failures, *self.unopened.values()]))

    @property
    def warnings(self) -> list[str]:
        """A line for each session of which only one copy is read."""
        notes = archive_notes({session.uid: session.path for session in self.sessions})
        return [*notes, *filter(None, (choice.warning for choice in self.duplicates.values()))]


class Scan:
    """One pass over the selected sessions, on several cores if they are large enough.

    The attributes are complete when the iteration of `run` or `map` has ended.
    """

    def __init__(
        self,
        env: Environment,
        selection: Selection,
        progress: Progress = no_progress,
        most_workers: int = MOST_WORKERS,
    ) -> None:
        self.selected = Selected()
        self.job_failures: list[Failure] = []
        self._env, self._selection = env, selection
        self._progress, self._most_workers = progress, most_workers

    @property
    def failures(self) -> list[Failure]:
        """What could not be listed, opened or read."""
        return [*self.selected.failures, *self.job_failures]

    def run(
        self,
        work: Callable[[J], R],
        make_jobs: Callable[[Selected], Sequence[J]],
        narrow: Callable[[list[CatalogEntry]], list[CatalogEntry]] = list,
    ) -> Iterator[R]:
        """`work` of each job, in order. `narrow` may drop sessions before they are opened."""
        catalog = Catalog(self._env, self._selection.agents)
        entries = narrow(self._selection.candidates(catalog.listed(), self._env))
        with self._workers(entry.size for entry in entries) as workers:
            self.selected = select(catalog, self._selection, entries, workers)
            yield from self._results(workers, work, make_jobs(self.selected), _session_size)

    def map(
        self, work: Callable[[J], R], jobs: Sequence[J], size: Callable[[J], int]
    ) -> Iterator[R]:
        """Like `run`, for a caller that needs every copy of a session and so finds its own jobs."""
        with self._workers(map(size, jobs)) as workers:
            yield from self._results(workers, work, jobs, size)

    def _workers(self, sizes: Iterable[int]) -> Workers:
        return Workers.for_reading(sizes, self._most_workers)

    def _results(
        self, workers: Workers, work: Callable[[J], R], jobs: Sequence[J], size: Callable[[J], int]
    ) -> Iterator[R]:
        for done, result in enumerate(workers.map(work, jobs, size), 1):
            self.job_failures += result.failures
            self._progress(done, len(jobs))
            yield result


def select(
    catalog: Catalog,
    selection: Selection,
    entries: Sequence[CatalogEntry],
    workers: Workers | None = None,
) -> Selected:
    """Open the entries, and keep the sessions that the selection admits."""
    selected = Selected(store_failures=list(catalog.failures))
    choices = (workers or Workers()).map(CatalogEntry.choose, entries)
    for entry, choice in zip(entries, choices, strict=True):
        if choice.failures:
            selected.unopened[entry.uid] = choice.failures[0]
        if choice.session and selection.admits(choice.session):
            selected.sessions.append(choice.session)
            if choice.warning:
                selected.duplicates[entry.uid] = choice
    selected.sessions = newest_first(selected.sessions)
    return selected


def _session_size(job: ScanJob) -> int:
    return job.session.bytes
