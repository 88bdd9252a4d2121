"""`read_activity`: one streaming pass over the selected sessions, in parallel for a large store."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from pathlib import Path
from typing import TYPE_CHECKING, Generic, TypeVar

from agent_session_context.capture import Capture
from agent_session_context.features.activity.session_activity import (
    FamilyJob,
    jobs_for,
    read_family,
    selection_failures,
)
from agent_session_context.features.activity.totals import FamilyCounts, TotalsBuilder
from agent_session_context.model.activity import (
    Activity,
    CallUpdate,
    Costs,
    Extras,
    SessionActivity,
)
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.model.session import Failure
from agent_session_context.sessions.scan import Scan
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.system.environment import Environment, EnvLike

if TYPE_CHECKING:
    from agent_session_context.features.activity.costs import FamilyPrices

R = TypeVar("R")

DEFAULT_SINCE = "14d"


def read_activity(
    *,
    agents: str | Iterable[str] | None = None,
    project: str | Path | None = None,
    since: Since = DEFAULT_SINCE,
    until: Since = None,
    detail: bool = False,
    include_local: bool = False,
    cost: bool = False,
    env: EnvLike = None,
) -> Activity:
    """What agents did, with no text. `since` is `"all"` or None for every session.

    `detail` adds prompts and responses. `include_local` adds what should not be shared: working
    directories, branches, MCP endpoints, and the paths in failures. `cost` adds list prices, with
    the projects' names.
    Raises UnsupportedAgent, or ConfigurationError for a bad `since`.
    """
    loaded = Environment.load(env)
    selection = Selection.of(loaded, agents, project, since, until)
    activity = ActivityScan(loaded, selection, Extras(detail, include_local), cost=cost)
    sessions = tuple(activity.accounts(_unchanged))
    return Activity(
        selection.since,
        sessions,
        activity.totals.build(),
        tuple(activity.warnings),
        tuple(activity.failures),
        selection.until,
        activity.costs(),
    )


def follow_activity(
    env: Environment, selection: Selection, extras: Extras
) -> Iterator[list[CallUpdate | Failure]]:
    """Without end, each poll's new and changed calls. Watching starts before this returns."""
    from agent_session_context.features.activity.follow import Follower

    return Follower(env, selection, extras).run()


class ActivityScan:
    """Iterate `accounts` once. The attributes are complete when that has ended."""

    def __init__(
        self, env: Environment, selection: Selection, extras: Extras, *, cost: bool = False
    ) -> None:
        self.totals = TotalsBuilder()
        self.warnings: list[str] = []
        self.failures: list[Failure] = []
        self._env, self._selection, self._extras = env, selection, extras
        self._cost = cost
        self._prices: list[FamilyPrices] = []

    def accounts(
        self,
        render: Callable[[SessionActivity], R],
        progress: Progress = no_progress,
    ) -> Iterator[R]:
        """`render` of each account, newest first, with `PARENT:CHILD` subagents after their parent.

        `render` runs in the workers, so that no account need be sent back. It must be picklable.
        """
        scan = Scan(self._env, self._selection, progress)
        work = partial(_work, self._extras, self._cost, render)
        for result in scan.run(work, partial(jobs_for, env=self._env)):
            self.totals.merge(result.counts)
            if result.prices:
                self._prices.append(result.prices)
            yield from result.rendered
        self.warnings += scan.selected.warnings
        self.failures += (*selection_failures(scan.selected, self._extras), *scan.job_failures)

    def costs(self) -> Costs | None:
        """What the sessions cost, if that was asked for."""
        if not self._cost:
            return None
        from agent_session_context.features.activity.costs import sum_costs

        return sum_costs(self._prices, self._env, local=self._extras.local)


@dataclass(frozen=True, slots=True)
class _FamilyResult(Generic[R]):
    rendered: list[R]
    counts: FamilyCounts
    failures: list[Failure]
    prices: "FamilyPrices | None"


def _work(
    extras: Extras, cost: bool, render: Callable[[SessionActivity], R], job: FamilyJob
) -> _FamilyResult[R]:
    family, counts = read_family(job, extras, Capture), FamilyCounts()
    for account in family.accounts:
        counts.add(account, family.responses[account.uid], family.identities[account.uid])
    prices = None
    if cost:
        from agent_session_context.features.activity.costs import price_family

        prices = price_family(job.session, family)
    return _FamilyResult(list(map(render, family.accounts)), counts, family.failures, prices)


def _unchanged(account: SessionActivity) -> SessionActivity:
    return account
