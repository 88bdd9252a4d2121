"""One streaming pass over the selected sessions, on several cores when the store is large."""

from collections.abc import Callable, Iterable, Iterator
from functools import partial
from pathlib import Path
from typing import TypeVar

from agent_session_context.capture import Capture
from agent_session_context.features.activity.failures import selection_failures
from agent_session_context.features.activity.family import Job, jobs_for, read_family
from agent_session_context.features.activity.totals import Ledger, Tally
from agent_session_context.model.activity import Activity, Extras, SessionActivity
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Failure
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.sessions.selection import Selection, Since, open_entries
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.workers import Workers

R = TypeVar("R")

DEFAULT_SINCE = "14d"


def read_activity(
    *,
    agents: str | Iterable[str] | None = None,
    project: str | Path | None = None,
    since: Since = DEFAULT_SINCE,
    detail: bool = False,
    include_local: bool = False,
    env: EnvLike = None,
) -> Activity:
    """What agents did, with no text. `since` is `"all"` or None for every session.

    `detail` adds each turn and response. `include_local` adds what should not be shared: working
    directories, branches, MCP endpoints, and the paths in failures.
    Raises UnsupportedAgent, or ConfigurationError for a bad `since`.
    """
    loaded = Environment.load(env)
    selection = Selection.of(loaded, agents, project, since)
    survey = Survey(loaded, selection, Extras(detail, include_local))
    sessions = tuple(survey.accounts(_unchanged))
    totals = survey.ledger.totals()
    return Activity(
        selection.since, sessions, totals, tuple(survey.warnings), tuple(survey.failures)
    )


class Survey:
    """Iterate `accounts` once. The attributes are complete when that has ended."""

    def __init__(self, env: Environment, selection: Selection, extras: Extras) -> None:
        self.ledger = Ledger()
        self.warnings: list[str] = []
        self.failures: list[Failure] = []
        self._env, self._selection, self._extras = env, selection, extras

    def accounts(
        self,
        render: Callable[[SessionActivity], R],
        progress: Progress = no_progress,
    ) -> Iterator[R]:
        """`render` of each account, newest first, with `PARENT:CHILD` subagents after their parent.

        It runs in the workers, so that an account need never be sent back: it must be picklable.
        """
        env, selection = self._env, self._selection
        catalog = Catalog(env, selection.agents)
        entries = selection.candidates(catalog.entries(), env)
        with Workers.for_reading(entry.size for entry in entries) as workers:
            selected = open_entries(catalog, selection, entries, workers)
            self.warnings += selected.warnings
            self.failures += selection_failures(selected, self._extras)
            jobs = jobs_for(selected, env)
            work = partial(_work, self._extras, render)
            results = workers.map(work, jobs, size=lambda job: job.session.bytes)
            for done, (rendered, tally, failures) in enumerate(results, 1):
                self.ledger.merge(tally)
                self.failures += failures
                progress(done, len(jobs))
                yield from rendered


def _work(
    extras: Extras, render: Callable[[SessionActivity], R], job: Job
) -> tuple[list[R], Tally, list[Failure]]:
    family, tally = read_family(job, extras, Capture), Tally()
    for account in family.accounts:
        tally.add(account, family.responses[account.uid], family.identities[account.uid])
    return [render(account) for account in family.accounts], tally, family.failures


def _unchanged(account: SessionActivity) -> SessionActivity:
    return account
