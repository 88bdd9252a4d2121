"""What every command over many sessions shares: which sessions, and each of them once.

selected = select_sessions(env, Selection.of(env, since="14d"))
for session in selected.sessions:
    for capture in with_subagents(session, selected.store_failures):
        ...
"""

import re
from collections import defaultdict, deque
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import UTC, datetime, timedelta
from pathlib import Path
from typing import Self

from agent_session_context.capture import Capture
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.sessions.catalog import (
    CLOCK_SLACK,
    Catalog,
    describe_entry,
    fullest,
    is_backdated,
    last_activity,
    newest_first,
    noting_failure,
    project_filter,
)
from agent_session_context.system.agents import agent_named
from agent_session_context.system.environment import Environment
from agent_session_context.system.workers import Workers

SINCE_FORMS = "90m, 36h, 14d, 2w, a date such as 2026-12-01, or all"
_AGE = re.compile(r"([0-9]+)([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DATE = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")

Since = str | datetime | timedelta | None


def parse_age(text: str) -> timedelta | None:
    """A length of time such as `36h`, or None if it is not one. Raises OverflowError."""
    age = _AGE.fullmatch(text.strip())
    return age and timedelta(**{_UNITS[age[2]]: int(age[1])})


def parse_since(text: str, now: datetime) -> datetime | None:
    """The start of a window, or None for `all`. A date or time with no offset is in UTC.

    Raises ConfigurationError, which shows the accepted forms.
    """
    word = text.strip()
    if word.lower() == "all":
        return None
    try:
        if (age := parse_age(word)) is not None:
            return now - age
        if _DATE.match(word):
            return _in_utc(datetime.fromisoformat(word))
    except OverflowError:  # before the calendar begins, which leaves nothing out
        return None
    except ValueError:
        pass
    raise ConfigurationError(f'"{text}" is not an age or a date; use {SINCE_FORMS}')


@dataclass(frozen=True, slots=True)
class Selection:
    """Which sessions a command is about. The default is all of them."""

    agents: tuple[str, ...] = ()
    project: str | Path | None = None
    """Sessions that ran in this folder or below it."""
    since: datetime | None = None
    """Whole sessions that were active at or after this time."""

    @classmethod
    def of(
        cls,
        env: Environment,
        agents: str | Iterable[str] | None = None,
        project: str | Path | None = None,
        since: Since = None,
    ) -> Self:
        """One made from a caller's arguments. Raises UnsupportedAgent or ConfigurationError."""
        given = [agents] if isinstance(agents, str) else agents or ()
        names = tuple(dict.fromkeys(agent_named(name).name for name in given))
        if isinstance(since, str):
            since = parse_since(since, env.now())
        elif isinstance(since, timedelta):
            since = env.now() - since
        return cls(names, project, since and _in_utc(since))

    def candidates(self, entries: Iterable[Entry], env: Environment) -> list[Entry]:
        """The unopened sessions that can be in the window, going by their files' times.

        Of those that seem too old the newest is opened, and if its time is false all are kept.
        """
        listed = list(entries)
        if self.since is None or env.clock:  # a fixed clock is not the one that stamps files
            return listed
        floor = self.since.timestamp() - CLOCK_SLACK
        older = [entry for entry in listed if entry.modified < floor]
        if older and is_backdated(max(older, key=lambda entry: entry.modified)):
            return listed
        return [entry for entry in listed if entry.modified >= floor]

    def admits(self, session: Session, env: Environment) -> bool:
        """Whether the session is one of those asked for."""
        if self.agents and session.agent not in self.agents:
            return False
        if self.since and last_activity(session) < self.since:
            return False
        return project_filter(self.project, env)(session)


@dataclass(slots=True)
class Selected:
    """The sessions of a selection, and what stood in the way of finding them."""

    sessions: list[Session] = field(default_factory=list)
    """Newest first and each uid once. Empty ones, and subagents with their own ids, are here."""
    store_failures: list[Failure] = field(default_factory=list)
    unopened: dict[str, Failure] = field(default_factory=dict)
    """By uid, the sessions that were found but could not be read."""
    copies: dict[str, int] = field(default_factory=dict)
    """By uid, how often a session is stored, where that is more than once."""

    @property
    def failures(self) -> list[Failure]:
        """Both kinds of failure, each once."""
        return list(dict.fromkeys([*self.store_failures, *self.unopened.values()]))

    @property
    def warnings(self) -> list[str]:
        """A line for each session of which only one copy was kept."""
        return archive_notes({session.uid: session.path for session in self.sessions}) + [
            f"{uid} is stored {count} times; the fullest copy is used"
            for uid, count in self.copies.items()
        ]


def select_sessions(env: Environment, selection: Selection) -> Selected:
    """Every selected session once. `with_subagents` reaches those named `PARENT:CHILD`."""
    catalog = Catalog(env, selection.agents)
    entries = selection.candidates(catalog.entries(), env)
    return open_entries(catalog, selection, entries, Workers())


def open_entries(
    catalog: Catalog, selection: Selection, entries: list[Entry], workers: Workers
) -> Selected:
    """The second half of `select_sessions`, for a caller with its own entries or workers."""
    selected = Selected(store_failures=list(catalog.failures))
    by_uid: defaultdict[str, list[Session]] = defaultdict(list)
    for entry, found in zip(entries, workers.map(describe_entry, entries), strict=True):
        if isinstance(found, Failure):
            selected.unopened[entry.uid] = found
        elif found and selection.admits(found, catalog.env):
            by_uid[found.uid].append(found)
    selected.sessions = newest_first(map(fullest, by_uid.values()))
    for uid, copies in by_uid.items():
        if (spoken := sum(not copy.empty for copy in copies)) > 1:
            selected.copies[uid] = spoken
    return selected


def with_subagents(session: Session, failures: list[Failure]) -> Iterator[Capture]:
    """A capture of the session, then one of each `PARENT:CHILD` subagent, at any depth.

    Read each capture before asking for the next: some subagents are known only from their
    parent's records. Reading one may raise as `Reader.read` does.
    """
    waiting, seen = deque([session]), {session.uid}
    while waiting:
        capture = Capture(waiting.popleft())
        yield capture
        for child in dependent_subagents(capture, failures):
            if child.uid not in seen:
                seen.add(child.uid)
                waiting.append(child)


def dependent_subagents(capture: Capture, failures: list[Failure]) -> Iterator[Session]:
    """The direct subagents that discovery does not find, because they have no id of their own."""
    if reader_for(capture.session.agent).discovers_subagents:
        return
    main_id = capture.session.id.partition(":")[0]
    with noting_failure(capture.session.agent, failures):
        for child, _ in capture.subagents():
            if child.id.startswith(f"{main_id}:"):
                yield child


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
