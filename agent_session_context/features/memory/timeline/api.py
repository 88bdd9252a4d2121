"""The public function `timeline`."""

from collections.abc import Iterable
from datetime import UTC, date, datetime
from pathlib import Path

from agent_session_context.features.memory.refresh import open_caught_up
from agent_session_context.features.memory.storage.records import Records
from agent_session_context.features.memory.timeline.events import (
    events_of,
    mentions_of,
    with_whole_paths,
)
from agent_session_context.features.memory.timeline.facts import facts_of
from agent_session_context.features.memory.timeline.relations import relations_of
from agent_session_context.features.memory.timeline.scope import Scope, end_of, names_of
from agent_session_context.features.memory.timeline.values import (
    Timeline,
    TimelineEvent,
    TimelineFact,
)
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Failure
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import mask

DEFAULT_LIMIT = 50
_LONGEST_NAME = 300
_UNDATED = datetime.min.replace(tzinfo=UTC)


def timeline(
    entity: str,
    *,
    as_of: str | date | None = None,
    agents: str | Iterable[str] | None = None,
    project: str | Path | None = None,
    all_projects: bool = False,
    since: Since = None,
    limit: int = DEFAULT_LIMIT,
    env: EnvLike = None,
) -> Timeline:
    """The latest `limit` events and facts about an entity; 0 means all. It learns first.

    Raises ConfigurationError, UnsupportedAgent, DataDamaged or DataTooNew.
    """
    entity = storable(entity).strip()
    if not 0 < len(entity) <= _LONGEST_NAME:
        raise ConfigurationError(
            f"name a file, command, package, branch, error or id, in at most {_LONGEST_NAME} "
            "characters"
        )
    env = Environment.load(env)
    chosen, until = Selection.of(env, agents, None, since), end_of(as_of, env.now())
    warnings: list[str] = []
    failures: list[Failure] = []
    opened = open_caught_up(
        project, env, warnings.append, all_projects=all_projects, failures=failures
    )
    with opened as memory, memory.database.reading() as connection:
        only = None if all_projects else memory.project
        period = (moment.timestamp() if moment else None for moment in (chosen.since, until))
        scope = Scope(names_of(entity, env, memory.folder), only, chosen.agents, *period)
        scope, records = with_whole_paths(connection, scope), Records(connection, env)
        said = {event.source_refs: event for event in mentions_of(connection, scope, env)}
        done = [event for event in events_of(connection, scope) if event.source_refs not in said]
        latest = in_order([*said.values(), *done, *facts_of(records, scope)])
        kept = latest[-limit:] if limit > 0 else latest
        events = tuple(entry for entry in kept if isinstance(entry, TimelineEvent))
        facts = tuple(entry for entry in kept if isinstance(entry, TimelineFact))
        relations = relations_of(records, scope, events, facts)
    lacking = (len(latest) - len(kept), tuple(warnings), bool(failures))
    return Timeline(mask(entity), only, until, events, facts, relations, *lacking)


def in_order(entries: Iterable[TimelineEvent | TimelineFact]) -> list[TimelineEvent | TimelineFact]:
    """Oldest first, with those that have no time before the rest."""
    return sorted(entries, key=lambda entry: (entry.at or _UNDATED, entry.source_refs))
