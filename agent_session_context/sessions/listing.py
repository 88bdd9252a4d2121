"""The newest sessions, found by opening only the ends of the files that are shown."""

from bisect import bisect_left
from collections.abc import Collection, Iterable, Iterator, Sequence
from dataclasses import dataclass, fields, replace
from pathlib import Path

from agent_session_context.capture import Capture
from agent_session_context.extract.redaction import safe_session
from agent_session_context.model.errors import ConfigurationError, SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure, Session, escape_id
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.sessions.catalog import Catalog, is_main
from agent_session_context.sessions.project import ProjectFinder, name_of_root
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.system.agents import agents_named
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text.masking import mask

DEFAULT_LIMIT = 20
_SHORT_ID_LENGTH = 8  # more than is needed today, so that a noted id outlasts new sessions
_SEPARATORS = "-_."


@dataclass(frozen=True, slots=True, kw_only=True)
class ListedSession(Session):
    """A session, with the shortest handy name by which the other commands know it."""

    short_id: str
    """A unique start of its id, with the agent where that is needed."""


@dataclass(frozen=True, slots=True)
class Listing:
    """Sessions, newest first, and the stores that could not be read. Iterate for the sessions."""

    sessions: tuple[ListedSession, ...]
    failures: tuple[Failure, ...]

    def __iter__(self) -> Iterator[ListedSession]:
        return iter(self.sessions)

    def __len__(self) -> int:
        return len(self.sessions)


def list_sessions(
    *,
    agents: str | Iterable[str] | None = None,
    project: str | Path | None = None,
    since: Since = None,
    until: Since = None,
    limit: int | None = DEFAULT_LIMIT,
    env: EnvLike = None,
) -> Listing:
    """The newest `limit` sessions; 0 or None means all. Subagents and empty ones are left out.

    Raises UnsupportedAgent, or ConfigurationError for a bad `since` or `limit`.
    """
    if limit is not None and limit < 0:
        raise ConfigurationError(f"the limit is {limit}; give a number of sessions, or 0 for all")
    loaded = Environment.load(env)
    selection = Selection.of(loaded, agents, project, since, until)
    catalog = Catalog(loaded, selection.agents)
    entries = list(catalog.entries())

    def wanted(session: Session) -> bool:
        if session.empty:
            catalog.failures.extend(_damage(session))
        return is_main(session) and selection.admits(session)

    sessions = catalog.newest(limit, wanted, since=selection.since, at_least=1, among=entries)
    names = _ShortIds(entries, of_all_agents=not selection.agents)
    return Listing(
        tuple(_listed(session, names.of(session)) for session in sessions),
        tuple(dict.fromkeys(catalog.failures)),
    )


def masked_listing(listing: Listing) -> Listing:
    """The listing as it is printed, with secrets masked."""
    return replace(listing, sessions=tuple(map(safe_session, listing)))


def archive_warnings(listing: Listing) -> list[str]:
    """A warning if some of the sessions are read from a fuller copy in the archive."""
    return archive_notes({session.uid: session.path for session in listing})


def why_none_listed(env: Environment, agents: Iterable[str]) -> str | None:
    """A known reason why these agents' sessions may not be on disk."""
    return Catalog(env, agents).why_missing()


def has_colleagues_sessions(env: Environment) -> bool:
    """Whether any was pulled from a machine that the user has not called their own."""
    return any(entry.foreign for entry in Catalog(env).pulled())


def agents_without_sessions(env: Environment, agents: Iterable[str] = ()) -> list[str]:
    """The names of those of these agents, or of all, that have no session."""
    names = (agent.name for agent in agents_named(agents))
    return [name for name in names if not any(Catalog(env, [name]).entries())]


def project_names(sessions: Collection[Session], env: Environment) -> dict[str, str]:
    """By uid, the name of each session's repository, masked, where its folder is recorded."""
    return {uid: name_of_root(mask(root)) for uid, root in project_roots(sessions, env).items()}


def project_roots(sessions: Collection[Session], env: Environment) -> dict[str, str]:
    """By uid, the root of each session's project, where its folder is recorded."""
    folders = sorted({session.project_path for session in sessions if session.project_path})
    finder = ProjectFinder(env.user_home, [str(env.cwd), *folders])
    return {session.uid: root for session in sessions if (root := finder.root_of(session))}


class _ShortIds:
    """Prefixes that are unique among all the ids on disk, with the agent where that takes it."""

    def __init__(self, entries: Iterable[Entry], *, of_all_agents: bool) -> None:
        self._of_all_agents = of_all_agents
        self._agents: dict[str, set[str]] = {}
        for entry in entries:
            self._agents.setdefault(entry.id, set()).add(entry.agent)
        self._ids = sorted(self._agents)

    def of(self, session: Session) -> str:
        short = _unique_prefix(session.id, self._ids)
        is_unshared = self._of_all_agents and len(self._agents.get(session.id, ())) <= 1
        needs_agent = not (is_unshared and _reads_as_id(short))
        return escape_id(f"{session.agent}:{short}" if needs_agent else short)


def _unique_prefix(session_id: str, ordered: Sequence[str]) -> str:
    place = bisect_left(ordered, session_id)
    neighbours = [other for other in ordered[max(0, place - 1) : place + 2] if other != session_id]
    for length in range(_SHORT_ID_LENGTH, len(session_id)):
        prefix = session_id[:length]
        is_taken = any(other.startswith(prefix) for other in neighbours)
        if not (is_taken or prefix[-1] in _SEPARATORS):
            return prefix
    return session_id


def _reads_as_id(name: str) -> bool:
    """Whether a command line would take it for an id, and not an option, a path or a uid."""
    return not name.startswith("-") and not any(mark in name for mark in ":/\\.")


def _damage(session: Session) -> list[Failure]:
    """A file in which nothing was said is no session, unless it only seems so through damage."""
    try:
        capture = Capture(session).drain()
    except SessionNotFound:
        return []
    except UnreadableStore as error:
        return [Failure(session.agent, str(error))]
    if not capture.partial:
        return []
    return [Failure(session.agent, f"cannot read {session.path}: {capture.warnings[0]}")]


def _listed(session: Session, short_id: str) -> ListedSession:
    known = {field.name: getattr(session, field.name) for field in fields(Session) if field.init}
    return ListedSession(**known, short_id=short_id).found_in(session.home)
