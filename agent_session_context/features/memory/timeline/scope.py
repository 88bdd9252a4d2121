"""Which rows a timeline is about: its names, project, agents and period."""

import os
import re
from dataclasses import dataclass
from datetime import UTC, date, datetime, time

from agent_session_context.features.memory.instructions import working_tree
from agent_session_context.features.memory.mentions import is_named
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.sessions.selection import parse_since
from agent_session_context.system.configuration import user_settings
from agent_session_context.system.environment import Environment
from agent_session_context.text.wording import short_path

_DAY = re.compile(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_FREE_TEXT_KINDS = ("command", "error")


@dataclass(frozen=True, slots=True)
class Scope:
    """`project` is None for all. `since` and `until` are in seconds."""

    names: tuple[str, ...]
    project: str | None
    agents: tuple[str, ...] = ()
    since: float | None = None
    until: float | None = None

    def admits(self, agent: str | None, at: float | None) -> bool:
        """Whether something by this agent at this time belongs. No time is in no period."""
        if self.agents and agent not in self.agents:
            return False
        if at is None:
            return self.since is None and self.until is None
        return (self.since is None or at >= self.since) and (self.until is None or at <= self.until)

    def is_entity(self, kind: str, name: str) -> bool:
        """Whether one of the names means this entity: a folder means the files in it."""
        if kind in _FREE_TEXT_KINDS:
            return self.is_named_in(name)
        if kind == "file":
            return any(name == own or name.startswith(f"{own}/") for own in self.names)
        return any(name.lower() in (own.lower(), f"#{own}") for own in self.names)

    def is_named_in(self, text: str) -> bool:
        """Whether the text holds one of the names."""
        return any(is_named(name, text) for name in self.names)


def names_of(entity: str, env: Environment, project: str) -> tuple[str, ...]:
    """The entity as the store would spell it, with the user's aliases for it."""
    name = entity
    if (
        os.path.isabs(entity)
        or entity.startswith(("./", "../"))
        or os.path.lexists(env.cwd / entity)
    ):
        whole = os.path.normpath(env.cwd / entity)
        roots = (str(working_tree(env, project)), project)
        spellings = (short_path(p, r) for p in (whole, os.path.realpath(whole)) for r in roots)
        name = next((path for path in spellings if not os.path.isabs(path)), entity)
    names = [name.rstrip("/") or name, *([entity] if entity.startswith("./") else [])]
    settings = user_settings(env)
    for main, others in (settings.entities.aliases if settings else {}).items():
        if names[0].lower() in map(str.lower, (main, *others)):
            names += [main, *others]
    return tuple(dict.fromkeys(names))


def end_of(as_of: str | date | None, now: datetime) -> datetime | None:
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
    return datetime.combine(moment, time.max, UTC) if _DAY.fullmatch(text) else moment
