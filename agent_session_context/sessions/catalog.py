"""All the sessions that can be found, across agents and homes, and which copy of each is read."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from dataclasses import dataclass, field
from datetime import UTC, datetime
from itertools import product
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session, main_id, split_uid, unescape_id
from agent_session_context.readers.api import describe, discover, discover_pulled
from agent_session_context.readers.contract import Diagnostics, Entry
from agent_session_context.readers.registry import capability, reader_for
from agent_session_context.readers.storage.folders import access_failures
from agent_session_context.system.agents import agents_named
from agent_session_context.system.environment import Environment

CLOCK_SLACK = 2.0  # seconds by which a file's time may trail its last record
_NEVER = datetime.min.replace(tzinfo=UTC)

ARCHIVE = "archive"
"""In place of an agent's name, for a failure of the archive as a whole."""


class Choice(NamedTuple):
    """The copy of a session that is read. `session` is None if none could be opened."""

    session: Session | None
    copies: tuple[Session, ...]
    """All those in which something was said."""
    failures: tuple[Failure, ...]

    @property
    def has_diverged(self) -> bool:
        """Whether another copy may hold something that the chosen one lacks."""
        return len({(copy.bytes, last_activity(copy)) for copy in self.copies}) > 1

    @property
    def warning(self) -> str | None:
        """A line, with no path in it, if other copies were passed over."""
        if len(self.copies) < 2:
            return None
        stored = f"{self.copies[0].uid} is stored {len(self.copies)} times"
        if self.has_diverged:
            return f"{stored}, and the copies differ; the one that was active last is read"
        return f"{stored}; one copy is read"


class CatalogEntry(NamedTuple):
    """An unopened session with all its copies, such as those in two homes or a stub from a move."""

    uid: str
    agent: str
    copies: tuple[Entry, ...]
    modified: float
    size: int
    """The greatest time and size among the copies."""

    def choose(self) -> Choice:
        """Open the copies and pick one. Every command does so here, and before any filter."""
        found = [describe_entry(copy) for copy in self.copies]
        sessions = _without_echoes([item for item in found if isinstance(item, Session)])
        return Choice(
            max(sessions, key=_precedence, default=None),
            tuple(session for session in sessions if not session.empty),
            tuple(item for item in found if isinstance(item, Failure)),
        )

    def open(self, failures: list[Failure]) -> Session | None:
        """The chosen copy. None if all have gone, or are now among the `failures`."""
        choice = self.choose()
        failures += choice.failures
        return choice.session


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
            f for f in access_failures(ARCHIVE, self.env.archive_dir) if f not in self.failures
        )
        prefixes = dict.fromkeys([prefix, unescape_id(prefix)])
        agents = [agent.name for agent in agents_named(self.agents)]
        for agent, home, start in product(agents, self.env.homes, prefixes):
            yield from self._without_failures(discover(agent, home, start, self.env.archive_dir))
        for start in prefixes:
            yield from self.pulled(start)

    def pulled(self, prefix: str = "") -> Iterator[Entry]:
        """Only those that were pulled from other machines."""
        agents = [agent.name for agent in agents_named(self.agents)]
        with noting_failure(ARCHIVE, self.failures):
            yield from self._without_failures(discover_pulled(self.env, agents, prefix))

    def listed(self, prefix: str = "") -> list[CatalogEntry]:
        """The same sessions with each uid once, newest file first."""
        return by_uid(self.entries(prefix))

    def machine_of(self, uid: str) -> str | None:
        """The machine that the copy which is read was pulled from. None if it ran here."""
        agent, session_id = split_uid(uid)
        prefix = main_id(session_id)
        main = f"{agent}:{prefix}"
        if not any(entry.uid == main for entry in self.pulled(prefix)):
            return None
        copies = (entry.open([]) for entry in self.listed(prefix) if entry.uid == main)
        return next((session.machine for session in copies if session), None)

    def why_missing(self) -> str | None:
        """What the agents that were named have to say about sessions that are not on disk."""
        readers = [capability(name, Diagnostics) for name in self.agents]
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
        entries = by_uid(self.entries() if among is None else among)
        best: list[Session] = []
        floor = since.timestamp() if since else None
        times_hold = True
        for opened, entry in enumerate(entries):
            too_old = floor is not None and entry.modified < floor
            if too_old and times_hold and opened >= at_least:
                if not (since and is_backdated(entry)):
                    break
                times_hold = False
            if (session := entry.open(self.failures)) is None:
                continue
            times_hold = times_hold and not _is_later(session, entry)
            if (since and last_activity(session) < since) or not wanted(session):
                continue
            best.append(session)
            if limit and len(best) >= limit:
                best = newest_first(best)[:limit]
                floor = last_activity(best[-1]).timestamp()
        return newest_first(best)

    def _without_failures(self, items: Iterable[Entry | Failure]) -> Iterator[Entry]:
        for found in items:
            if isinstance(found, Failure):
                self.failures.append(found)
            else:
                yield found


def by_uid(entries: Iterable[Entry]) -> list[CatalogEntry]:
    """The entries with the copies of each session together, newest file first.

    Anyone can push any id, so a colleague's copy never stands in for one of the user's own.
    """
    grouped: dict[str, CatalogEntry] = {}
    found = sorted(entries, key=lambda entry: entry.modified, reverse=True)
    if any(entry.foreign for entry in found):
        own = {entry.uid for entry in found if not entry.foreign}
        found = [entry for entry in found if not (entry.foreign and entry.uid in own)]
    for entry in found:
        if known := grouped.get(uid := entry.uid):
            size = max(known.size, entry.size)
            grouped[uid] = known._replace(copies=(*known.copies, entry), size=size)
        else:
            grouped[uid] = CatalogEntry(uid, entry.agent, (entry,), entry.modified, entry.size)
    return list(grouped.values())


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


def is_backdated(entry: CatalogEntry) -> bool:
    """Whether the file's time is earlier than its records, as some ways of copying leave it."""
    session = entry.choose().session
    return session is not None and _is_later(session, entry)


def last_activity(session: Session) -> datetime:
    """When the session was last active, for sorting."""
    return session.updated_at or session.started_at or _NEVER


def oldest_first(session: Session) -> tuple[datetime, datetime, str]:
    """A sort key that puts a session before the forks that copied it, as far as times tell."""
    return session.started_at or last_activity(session), last_activity(session), session.uid


def is_main(session: Session) -> bool:
    """Whether a person would call it one of their sessions: no subagent, and not empty."""
    return not (session.subagent or session.empty)


def newest_first(sessions: Iterable[Session]) -> list[Session]:
    """By last activity, and by uid where that is equal."""
    return sorted(sorted(sessions, key=lambda s: s.uid), key=last_activity, reverse=True)


def _without_echoes(copies: list[Session]) -> list[Session]:
    """Leave out each pulled copy that is only the same conversation, no further on."""
    kept = [copy for copy in copies if copy.machine is None]
    for copy in sorted((copy for copy in copies if copy.machine), key=_precedence, reverse=True):
        if not any(
            other.started_at == copy.started_at and _precedence(other)[:3] >= _precedence(copy)[:3]
            for other in kept
        ):
            kept.append(copy)
    return kept


def _precedence(copy: Session) -> tuple[bool, datetime, int, str]:
    return not copy.empty, last_activity(copy), copy.bytes, str(copy.path)


def _is_later(session: Session, entry: CatalogEntry) -> bool:
    return last_activity(session).timestamp() > entry.modified + CLOCK_SLACK
