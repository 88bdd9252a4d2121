"""Which sessions a command is about: `--agent`, `--project` and `--since`."""

import re
from collections.abc import Iterable
from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta
from pathlib import Path
from typing import Self

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Session
from agent_session_context.sessions.catalog import (
    CLOCK_SLACK,
    CatalogEntry,
    is_backdated,
    last_activity,
)
from agent_session_context.sessions.project import Project
from agent_session_context.system.agents import agent_named
from agent_session_context.system.environment import Environment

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


def parse_as_of(as_of: str | date | None, now: datetime) -> datetime | None:
    """The moment meant: a date means the end of that day in UTC. Raises ConfigurationError."""
    if isinstance(as_of, datetime):
        return as_of if as_of.tzinfo else as_of.replace(tzinfo=UTC)
    if as_of is None:
        return None
    text = str(as_of).strip()
    try:
        moment = parse_since(text, now)
    except ConfigurationError:
        moment = None
    if moment is None:
        raise ConfigurationError(
            f'"{text}" is not a date; use one such as 2026-12-01 or 2026-12-01T09:30, '
            "or an age such as 14d"
        )
    return datetime.combine(moment, time.max, UTC) if _DATE.fullmatch(text) else moment


@dataclass(frozen=True, slots=True)
class Selection:
    """Which sessions a command is about. The default is all of them."""

    agents: tuple[str, ...] = ()
    project: Project | None = None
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
        chosen = None if project is None else Project.of(project, env)
        return cls(names, chosen, since and _in_utc(since))

    def candidates(self, listed: list[CatalogEntry], env: Environment) -> list[CatalogEntry]:
        """The unopened sessions that can be in the window, going by their files' times.

        Of those that seem too old the newest is opened, and if its time is false all are kept.
        """
        if self.since is None or env.clock:  # a fixed clock is not the one that stamps files
            return listed
        floor = self.since.timestamp() - CLOCK_SLACK
        older = [entry for entry in listed if entry.modified < floor]
        if older and is_backdated(max(older, key=lambda entry: entry.modified)):
            return listed
        return [entry for entry in listed if entry.modified >= floor]

    def admits(self, session: Session) -> bool:
        """Whether the session is one of those asked for."""
        if self.agents and session.agent not in self.agents:
            return False
        if self.since and last_activity(session) < self.since:
            return False
        return self.project is None or self.project.contains(session)


def _in_utc(moment: datetime) -> datetime:
    return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
