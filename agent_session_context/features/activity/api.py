"""One streaming pass over the selected sessions, on several cores when the store is large."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import Generic, TypeVar

from agent_session_context.capture import Capture
from agent_session_context.features.activity.failures import selection_failures
from agent_session_context.features.activity.family import Job, jobs_for, read_family
from agent_session_context.features.activity.totals import Ledger, Tally
from agent_session_context.model.activity import Activity, Extras, SessionActivity
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Failure
from agent_session_context.sessions.scan import Scan
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.system.environment import Environment, EnvLike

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
        scan = Scan(self._env, self._selection, progress)
        work = partial(_work, self._extras, render)
        for result in scan.run(work, partial(jobs_for, env=self._env)):
            self.ledger.merge(result.tally)
            yield from result.rendered
        self.warnings += scan.selected.warnings
        self.failures += (*selection_failures(scan.selected, self._extras), *scan.job_failures)


@dataclass(frozen=True, slots=True)
class _Rendered(Generic[R]):
    rendered: list[R]
    tally: Tally
    failures: list[Failure]


def _work(extras: Extras, render: Callable[[SessionActivity], R], job: Job) -> _Rendered[R]:
    family, tally = read_family(job, extras, Capture), Tally()
    for account in family.accounts:
        tally.add(account, family.responses[account.uid], family.identities[account.uid])
    return _Rendered([render(account) for account in family.accounts], tally, family.failures)


def _unchanged(account: SessionActivity) -> SessionActivity:
    return account
