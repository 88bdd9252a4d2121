"""One search: what is asked for, and what the caller must be told."""

from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass, field, replace
from functools import cached_property
from pathlib import Path
from typing import get_args

from agent_session_context.features.search.freshness import list_entries
from agent_session_context.features.search.values import InvalidQuery, SearchRole
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.api import describe
from agent_session_context.readers.contract import Entry
from agent_session_context.sessions.catalog import Catalog, noting_failure, project_filter
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment
from agent_session_context.text.masking.secret import MARKER_START
from agent_session_context.text.wording import counted

ROLES: tuple[SearchRole, ...] = get_args(SearchRole)
_ROLE_NAMES: dict[str, tuple[SearchRole, ...]] = {role: (role,) for role in ROLES}
_ROLE_NAMES["tool"] = ("tool_call", "tool_result")


@dataclass
class Request:
    """`warnings`, `failures` and `damaged` fill up as the search goes."""

    env: Environment
    query: str
    roles: frozenset[SearchRole]
    selection: Selection
    most: int | None
    """How many hits to find. None means all."""
    warnings: list[str] = field(default_factory=list)
    failures: list[Failure] = field(default_factory=list)
    damaged: set[str] = field(default_factory=set)
    """The uids of sessions with records that could not be read."""
    searched: dict[str, str | Path] = field(default_factory=dict)
    """By uid, the path at which each session was read."""

    @cached_property
    def listed(self) -> list[Entry]:
        """All the sessions of the chosen agents, newest first."""
        return list_entries(Catalog(self.env, self.selection.agents, self.failures))

    @cached_property
    def entries(self) -> list[Entry]:
        """Those that can be in the window of time."""
        return self.selection.candidates(self.listed, self.env)

    @cached_property
    def admits(self) -> Callable[[Session], bool]:
        """Whether a listed session, and so each of its subagents, is to be searched."""
        in_project = project_filter(self.selection.project, self.env)
        rest = replace(self.selection, project=None)
        return lambda session: in_project(session) and rest.admits(session, self.env)

    def admits_indexed(self, entry: Entry, indexed: Session) -> bool:
        """Like `admits`. Of a folder that has gone, the index may know only the masked name."""
        if MARKER_START in (indexed.project_path or ""):
            return any(self.opened([entry]))
        return self.admits(indexed)

    def opened(self, entries: Iterable[Entry]) -> Iterator[tuple[Entry, Session]]:
        """The sessions to be searched among these entries."""
        for entry in entries:
            with noting_failure(entry.agent, self.failures):
                session = describe(entry)
                if self.admits(session):
                    self.searched[session.uid] = session.path
                    yield entry, session


def roles_named(names: str | Iterable[str] | None) -> frozenset[SearchRole]:
    """The roles with these names, or all if there is none. Raises InvalidQuery."""
    roles: set[SearchRole] = set()
    for name in [names] if isinstance(names, str) else names or ():
        if (named := _ROLE_NAMES.get(name.strip().lower().replace("-", "_"))) is None:
            raise InvalidQuery(f'"{name}" is not a role; use one of: {", ".join(_ROLE_NAMES)}')
        roles.update(named)
    return frozenset(roles or ROLES)


def damage_warnings(uids: Iterable[str]) -> list[str]:
    """The line about sessions that were read only in part, if there are any."""
    if not (ordered := sorted(uids)):
        return []
    return [
        f"damaged records were skipped in {counted(len(ordered), 'session')}; "
        f"`show {ordered[0]}` says where"
    ]
