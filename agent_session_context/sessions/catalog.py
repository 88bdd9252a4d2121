"""All the sessions that can be found, across agents and homes."""

import os
from collections.abc import Callable, Collection, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import product
from pathlib import Path

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session, unspelled
from agent_session_context.readers.api import describe, discover
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.folders import barred
from agent_session_context.system.agents import agents_named
from agent_session_context.system.environment import Environment

CLOCK_SLACK = 2.0  # seconds by which a file's time may trail its last record
_NEVER = datetime.min.replace(tzinfo=UTC)

ARCHIVE = "archive"
"""In place of an agent's name, for a failure of the archive as a whole."""


@dataclass(slots=True)
class Catalog:
    """One look at the stores. What could not be read gathers in `failures`, and hides nothing."""

    env: Environment
    agents: Iterable[str] = ()
    """Names or aliases; none means every agent."""
    failures: list[Failure] = field(default_factory=list)

    def entries(self, prefix: str = "") -> Iterator[Entry]:
        """Every session whose id starts with `prefix`, unopened. A uid may come twice."""
        self.failures += (
            f for f in barred(ARCHIVE, self.env.archive_dir) if f not in self.failures
        )
        for agent in agents_named(self.agents):
            for home, start in product(self.env.homes, dict.fromkeys([prefix, unspelled(prefix)])):
                for found in discover(agent.name, home, start, self.env.archive_dir):
                    if isinstance(found, Failure):
                        self.failures.append(found)
                    else:
                        yield found

    def why_missing(self) -> str | None:
        """What the agents that were named have to say about sessions that are not on disk."""
        readers = [reader_for(name) for name in self.agents]
        reasons = (reader.why_missing(home) for reader in readers for home in self.env.homes)
        return next(filter(None, reasons), None)

    def describe(self, entry: Entry) -> Session | None:
        """Open an entry's ends. None if it has gone, or if it is now among the failures."""
        found = describe_entry(entry)
        if isinstance(found, Failure):
            self.failures.append(found)
            return None
        return found

    def newest(
        self,
        limit: int | None,
        wanted: Callable[[Session], bool],
        *,
        since: datetime | None = None,
        at_least: int = 0,
        among: Iterable[Entry] | None = None,
    ) -> list[Session]:
        """The wanted sessions by last recorded activity, newest first, each uid once.

        A file is never older than its last record, so files are opened newest first, until the
        rest are too old to matter. That is trusted only after `at_least` files, and not at all
        once a file has been seen to break it. `among` spares a caller that has the entries a
        second look for them.
        """
        found = self.entries() if among is None else among
        entries = sorted(found, key=lambda entry: entry.modified, reverse=True)
        best: dict[str, Session] = {}
        floor = since.timestamp() if since else None
        times_hold = True
        for opened, entry in enumerate(entries):
            too_old = floor is not None and entry.modified < floor
            if too_old and times_hold and opened >= at_least:
                if not (since and is_backdated(entry)):
                    break
                times_hold = False
            if (session := self.describe(entry)) is None:
                continue
            times_hold = times_hold and not _is_later(session, entry)
            if (since and last_activity(session) < since) or not wanted(session):
                continue
            best[session.uid] = fullest([session, best.get(session.uid, session)])
            if limit and len(best) >= limit:
                best = {kept.uid: kept for kept in newest_first(best.values())[:limit]}
                floor = min(map(last_activity, best.values())).timestamp()
        return newest_first(best.values())


def describe_entry(entry: Entry) -> Session | Failure | None:
    """The session, or why it cannot be read, or None if it has gone."""
    try:
        return describe(entry)
    except SessionNotFound:
        return None
    except UnreadableStore as error:
        return Failure(entry.agent, str(error))


@contextmanager
def noting_failure(agent: str, failures: list[Failure]) -> Iterator[None]:
    """Carry on after a session that has gone, or that cannot be read and so joins `failures`."""
    try:
        yield
    except SessionNotFound:
        pass
    except UnreadableStore as error:
        failures.append(Failure(agent, str(error)))


def files_of(session: Session) -> list[Path]:
    """The session's files, or none if they cannot be listed, which reading it will report."""
    try:
        return reader_for(session.agent).files(session)
    except (SessionNotFound, UnreadableStore):
        return []


def is_backdated(entry: Entry) -> bool:
    """Whether the file's time is earlier than its records, as some ways of copying leave it."""
    session = describe_entry(entry)
    return isinstance(session, Session) and _is_later(session, entry)


def _is_later(session: Session, entry: Entry) -> bool:
    return last_activity(session).timestamp() > entry.modified + CLOCK_SLACK


def last_activity(session: Session) -> datetime:
    """When the session was last active, for sorting."""
    return session.updated_at or session.started_at or _NEVER


def fullest(copies: Iterable[Session]) -> Session:
    """Of several files with one uid, the one that holds most of the conversation."""
    return max(copies, key=lambda s: (not s.empty, last_activity(s), s.bytes, str(s.path)))


def is_main(session: Session) -> bool:
    """Whether a person would call it one of their sessions: no subagent, and not empty."""
    return not (session.subagent or session.empty)


def project_filter(project: str | Path | None, env: Environment) -> Callable[[Session], bool]:
    """A test for sessions that ran in `project` or below it. None passes every session."""
    if project is None:
        return lambda session: True
    given = os.path.join(env.cwd, os.path.expanduser(project))
    # The text as given counts too, for a project that was recorded on another kind of machine.
    spellings = {os.path.normpath(given), os.path.realpath(given), str(project)}
    prefixes = tuple(_as_prefix(spelling) for spelling in spellings)

    def inside(session: Session) -> bool:
        if session.project_path is None:
            return ran_in(session, spellings)
        return _as_prefix(session.project_path).startswith(prefixes)

    return inside


def ran_in(session: Session, folders: Collection[str]) -> bool:
    """Whether the session ran in exactly one of these folders."""
    if session.project_path is not None:
        return session.project_path in folders
    reader = reader_for(session.agent)
    return any(reader.ran_in(session, folder) for folder in folders)


def _as_prefix(path: str) -> str:
    return path.replace("\\", "/").rstrip("/") + "/"


def newest_first(sessions: Iterable[Session]) -> list[Session]:
    """By last activity, and by uid where that is equal."""
    return sorted(sorted(sessions, key=lambda s: s.uid), key=last_activity, reverse=True)
