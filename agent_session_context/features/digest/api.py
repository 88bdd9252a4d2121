"""The public function `digest`."""

from collections.abc import Iterable
from contextlib import suppress
from dataclasses import replace
from datetime import date, datetime, timedelta
from pathlib import Path

from agent_session_context.features.digest.grouping import DigestBuilder
from agent_session_context.features.digest.values import Digest
from agent_session_context.features.digest.work_log import WORK_LOGS, read_work_log
from agent_session_context.model.errors import AgentContextError, ConfigurationError
from agent_session_context.model.progress import Progress, no_progress
from agent_session_context.sessions.catalog import Catalog, is_main, last_activity
from agent_session_context.sessions.period import Calendar, When, is_day
from agent_session_context.sessions.project import Project, project_folder
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.sessions.scan_cache import CachedScan
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.system.git import branch_of, checkout_of
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

CURRENT_BRANCH = "."
_ELSEWHERE = "this work was not done in this checkout; it may be another project's"


def digest(
    when: When = None,
    *,
    since: When = None,
    until: When = None,
    project: str | Path | None = None,
    branch: str | None = None,
    agents: str | Iterable[str] | None = None,
    everyone: bool = False,
    progress: Progress | None = None,
    env: EnvLike = None,
) -> Digest:
    """What was asked, changed, committed and left open, masked and cited. No model is used.

    `when` is one day, or an age such as `"7d"`. Dates and days are in the person's time zone. The
    default is today and the last day of work before it; for a `branch`, all of its days, in the
    current repository if it has any. The branch `"."` is the one that is checked out.
    Sessions that were pulled from colleagues count only with `everyone`.
    Raises UnsupportedAgent or ConfigurationError.
    """
    loaded = Environment.load(env) if everyone else Environment.load(env).only("own")
    calendar = Calendar(loaded, local_dates=True)
    if when is not None:
        if since is not None or until is not None:
            raise ConfigurationError("give either one day or age, or since and until, not both")
        since, until = when, when if is_day(when) else None
    selection = Selection.of(loaded, agents, project, calendar.start(since), calendar.end(until))
    if branch is not None:
        has_checkout = not loaded.isolated and (project is None or branch == CURRENT_BRANCH)
        checkout = checkout_of(project_folder(project, loaded)) if has_checkout else None
        return _read_branch(selection, branch, checkout, calendar, progress or no_progress)
    if since is None:
        selection = replace(selection, since=calendar.start(_first_day(selection, calendar)))
    return _read(selection, None, calendar, progress or no_progress)


def _read(
    selection: Selection, branch: str | None, calendar: Calendar, progress: Progress
) -> Digest:
    builder = DigestBuilder(calendar, selection.since, selection.until)
    # Later sessions are read too, since they may have closed what was left open.
    scan = CachedScan(calendar.env, replace(selection, until=None), progress)
    originals, damaged = set[str](), list[str]()
    for session, log in scan.records(WORK_LOGS):
        builder.add(session, log)
        originals.update(filter(None, [log.original]))
        damaged += log.damaged if selection.admits(session) else ()
    # A fork may give its copies a new time, so only the original shows that they are old.
    for uid in sorted(originals - {session.uid for session in scan.selected.sessions}):
        with suppress(AgentContextError):
            original = resolve_session(calendar.env, uid).session
            builder.add(original, read_work_log(original, []))
    warnings = scan.selected.warnings
    if damaged:
        warnings.append(
            f"damaged records were skipped in {counted(len(damaged), 'session')}; "
            f"`show {damaged[0]}` says where"
        )
    days = builder.days(branch)
    return Digest(
        selection.since, selection.until, branch, days, tuple(warnings), tuple(scan.failures)
    )


def _read_branch(
    selection: Selection, name: str, checkout: str | None, calendar: Calendar, progress: Progress
) -> Digest:
    """Many repositories have a branch of one name, so the current repository comes first."""
    branch = (checkout and branch_of(checkout)) if name == CURRENT_BRANCH else name.strip()
    if not branch:
        raise ConfigurationError("no branch is checked out here, or named; give a branch's name")
    if selection.project or not checkout:
        return _read(selection, mask(branch), calendar, progress)
    here = replace(selection, project=Project.of(checkout, calendar.env))
    found = _read(here, mask(branch), calendar, progress)
    if found.days or name == CURRENT_BRANCH:
        return found
    found = _read(selection, mask(branch), calendar, progress)
    return replace(found, warnings=(*found.warnings, _ELSEWHERE)) if found.days else found


def _first_day(selection: Selection, calendar: Calendar) -> date | datetime:
    """The day that `until` names, else the last day before today on which a session was active."""
    if selection.until:
        return calendar.day_of(selection.until) if selection.until.year > 1 else selection.until
    yesterday = calendar.day_of(calendar.env.now()) - timedelta(1)
    earlier = replace(selection, until=calendar.end(yesterday))
    catalog = Catalog(calendar.env, selection.agents)
    found = catalog.newest(1, lambda session: is_main(session) and earlier.admits(session))
    times = [last_activity(session) for session in found if session.updated_at]
    return min([yesterday, *map(calendar.day_of, times)])
