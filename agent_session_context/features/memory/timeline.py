"""What happened to a file, command, package, branch, error or id, across agents."""

import json
import os
import re
import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass, replace
from datetime import date
from functools import cache
from pathlib import Path

from agent_session_context.features.memory.api import open_caught_up
from agent_session_context.features.memory.instructions import working_tree
from agent_session_context.features.memory.storage.fact_reader import FactReader
from agent_session_context.features.memory.storage.schema import moment
from agent_session_context.features.memory.storage.session_log import SessionLog
from agent_session_context.features.memory.storage.timeline_events import (
    EventReader,
    event_ref,
    without_copies,
)
from agent_session_context.features.memory.text_matching import is_named, short_name
from agent_session_context.features.memory.values import (
    DEFAULT_TIMELINE_LIMIT,
    FactNotFound,
    Relation,
    Timeline,
    TimelineEvent,
    TimelineFact,
    in_order,
)
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.sessions.period import Calendar
from agent_session_context.sessions.project import folder_named, worktree_holding
from agent_session_context.sessions.selection import Selection, Since
from agent_session_context.shell.purposes import COSMETIC_FLAGS
from agent_session_context.system.configuration import user_settings
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import mask
from agent_session_context.text.paths import is_absolute, is_foreign, is_from_windows
from agent_session_context.text.wording import short_path

_LONGEST_NAME = 300

_HASH = re.compile("[0-9a-f]{7,40}")
_FREE_TEXT_KINDS = ("command", "error", "commit", "pull")

_KINDS_BY_PRIORITY = (
    *("file", "package", "commit", "pull"),
    *("error", "branch", "cve", "issue", "command"),
)

_CHANGES = ("modified", "installed", "removed")
_MOST_EVENTS_TO_A_FIX = 40
_MOST_ALONGSIDE = 5
_MOST_REFERENCES = 3


def timeline(
    entity: str,
    *,
    as_of: str | date | None = None,
    agents: str | Iterable[str] | None = None,
    project: str | Path | None = None,
    all_projects: bool = False,
    since: Since = None,
    until: Since = None,
    limit: int = DEFAULT_TIMELINE_LIMIT,
    env: EnvLike = None,
) -> Timeline:
    """The latest `limit` events and facts about an entity; 0 means all. It learns first.

    `until` is another name for `as_of`.
    Raises ConfigurationError, UnsupportedAgent, DataDamaged or DataTooNew.
    """
    entity = storable(entity).strip()
    if not 0 < len(entity) <= _LONGEST_NAME:
        raise ConfigurationError(
            f"name a file, command, package, branch, error or id, in at most {_LONGEST_NAME} "
            "characters"
        )
    env = Environment.load(env)
    chosen = Selection.of(env, agents, None, since, until)
    until = Calendar(env).as_of(as_of) or chosen.until
    warnings: list[str] = []
    failures: list[Failure] = []
    opened = open_caught_up(
        project, env, warnings.append, all_projects=all_projects, failures=failures
    )
    with opened as memory, memory.database.reading() as connection:
        only = None if all_projects else memory.project
        period = (moment.timestamp() if moment else None for moment in (chosen.since, until))
        scope = _TimelineScope(_names_of(entity, env, memory.folder), only, chosen.agents, *period)
        reader, stored = FactReader(connection, env), EventReader(connection)
        sessions = SessionLog(connection)
        scope = _with_whole_paths(stored, scope)
        said = {event.source_refs: event for event in _mentions_of(sessions, scope, env)}
        done = [event for event in _events_of(stored, scope) if event.source_refs not in said]
        latest = in_order([*said.values(), *done, *_facts_of(reader, scope)])
        kept = _with_machines(latest[-limit:] if limit > 0 else latest, env)
        events = tuple(entry for entry in kept if isinstance(entry, TimelineEvent))
        facts = tuple(entry for entry in kept if isinstance(entry, TimelineFact))
        relations = _relations_of(reader, stored, scope, events, facts)
    lacking = (len(latest) - len(kept), tuple(warnings), bool(failures))
    return Timeline(mask(entity), only, until, events, facts, relations, *lacking)


@dataclass(frozen=True, slots=True)
class _TimelineScope:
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
        if kind == "commit" and any(_HASH.fullmatch(o) and name.startswith(o) for o in self.names):
            return True
        if kind in _FREE_TEXT_KINDS:
            return self.is_named_in(name)
        if kind == "file":
            fold = str.lower if is_from_windows(self.project) else str
            return any(f"{fold(name)}/".startswith(f"{fold(own)}/") for own in self.names)
        return any(name.lower() in (own.lower(), f"#{own}") for own in self.names)

    def is_named_in(self, text: str) -> bool:
        """Whether the text holds one of the names."""
        return any(is_named(name, text) for name in self.names)


def _with_machines(
    entries: Sequence[TimelineEvent | TimelineFact], env: Environment
) -> list[TimelineEvent | TimelineFact]:
    """Memory does not store where a session ran, so the archive is asked."""
    machine_of = cache(Catalog(env.only("own")).machine_of)
    return [
        replace(entry, machine=machine_of(entry.source_refs[0].session_uid))
        if entry.source_refs
        else entry
        for entry in entries
    ]


def _names_of(entity: str, env: Environment, project: str) -> tuple[str, ...]:
    """The entity as the store would spell it, with the user's aliases for it."""
    name = slashed = entity.replace("\\", "/")
    if is_absolute(entity) or slashed.startswith(("./", "../")) or os.path.lexists(env.cwd / name):
        whole = folder_named(name, env)
        worktree = worktree_holding(whole, project, is_file=True)
        roots = (worktree, str(working_tree(env, project)), project)
        paths = (whole,) if is_foreign(whole) else (whole, os.path.realpath(whole))
        spellings = (short_path(path, root) for path in paths for root in roots)
        name = next((path for path in spellings if not is_absolute(path)), slashed)
    is_also_a_command = entity.startswith("./") or slashed != entity
    names = [name.rstrip("/") or name, *([entity] if is_also_a_command else [])]
    settings = user_settings(env)
    for main, others in (settings.entities.aliases if settings else {}).items():
        if names[0].lower() in map(str.lower, (main, *others)):
            names += [main, *others]
    return tuple(dict.fromkeys(names))


def _with_whole_paths(stored: EventReader, scope: _TimelineScope) -> _TimelineScope:
    """A name that is no file's whole path also means the files whose paths end in it."""
    names = list(scope.names)
    for name in scope.names:
        rows = stored.entities_containing(short_name(name), scope.project)
        files = [row["name"] for row in rows if row["kind"] == "file"]
        if name not in files:
            names += [file for file in files if file.endswith(f"/{name}")]
    return replace(scope, names=tuple(dict.fromkeys(names)))


def _events_of(stored: EventReader, scope: _TimelineScope) -> list[TimelineEvent]:
    """One event for each call, without the copies that a forked session holds."""
    entities = {
        row["number"]
        for name in scope.names
        for row in stored.entities_containing(short_name(name), scope.project)
        if scope.is_entity(row["kind"], row["name"])
    }
    rows = stored.of_entities(entities)
    rows.sort(key=lambda row: _KINDS_BY_PRIORITY.index(row["kind"]))
    kinds_at: dict[tuple[int, int, int], str] = {}
    events = []
    for row in without_copies(rows):
        place = (row["session"], row["message"], row["part"])
        if not scope.admits(row["agent"], row["at"]):
            continue
        if kinds_at.setdefault(place, row["kind"]) == row["kind"]:
            events.append(_event(stored, row))
    return events


def _own_kind_of(name: str, env: Environment) -> str | None:
    """The user's own kind of entity whose pattern fits the name."""
    settings = user_settings(env)
    patterns = settings.entities.patterns if settings else {}
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, name)), None)


def _mentions_of(
    sessions: SessionLog, scope: _TimelineScope, env: Environment
) -> Iterator[TimelineEvent]:
    """Where the dialogue names an entity of the user's own kinds.

    These are searched for and not stored, so that a new pattern covers old sessions too.
    """
    for name in scope.names:
        if (kind := _own_kind_of(name, env)) is None:
            continue
        from agent_session_context.features.search.api import search_sessions

        agents = sessions.agents(scope.project)
        found = search_sessions(name, exact=True, roles=("user", "assistant"), limit=0, env=env)
        for hit in found.hits:
            agent, at = agents.get(hit.session_uid), hit.at.timestamp() if hit.at else None
            if agent and scope.admits(agent, at) and scope.is_named_in(hit.snippet):
                cited = (hit.session_uid, hit.source_refs[:1])
                yield TimelineEvent(hit.at, kind, name, "mentioned", agent, *cited)


def _event(stored: EventReader, row: sqlite3.Row) -> TimelineEvent:
    beside: dict[str, str] = {}
    if row["kind"] != "branch":
        beside = {other["kind"]: other["name"] for other in stored.at(event_ref(row))}
    return TimelineEvent(
        *(moment(row["at"]), row["kind"], row["name"], row["status"], row["agent"], row["uid"]),
        source_refs=(event_ref(row),),
        command=beside.get("command"),
        error=beside.get("error"),
    )


def _facts_of(reader: FactReader, scope: _TimelineScope) -> Iterator[TimelineFact]:
    """With an end to the period, only those that held at its end; else replaced ones too."""
    rows = {
        row["number"]: row
        for name in scope.names
        for row in reader.rows_containing(short_name(name), scope.project)
    }
    for row in rows.values():
        files = json.loads(row["files"])
        if scope.is_named_in(row["text"]) or any(scope.is_entity("file", f) for f in files):
            cited = reader.evidence_rows(row["number"])
            # A fix has several rows, and dates from the last, at which the check passed.
            times = {one["event"]: one["at"] for one in cited}
            evidence = [one for one in cited if scope.admits(one["agent"], times[one["event"]])]
            if evidence and _held(reader, row, cited, scope.until):
                yield _fact(reader, row, evidence, is_past=scope.until is not None)


def _held(
    reader: FactReader, row: sqlite3.Row, cited: list[sqlite3.Row], until: float | None
) -> bool:
    if until is None:
        return True
    if row["ended_at"] is not None and row["ended_at"] <= until:
        return False
    # One that was replaced and later said again has no end date, yet did not hold in between.
    said = max(one["at"] for one in cited if one["at"] is not None and one["at"] <= until)
    was_confirmed = row["confirmed_at"] is not None and row["confirmed_at"] <= until
    return was_confirmed or not reader.was_overruled(row, said, until)


def _fact(
    reader: FactReader, row: sqlite3.Row, evidence: list[sqlite3.Row], *, is_past: bool
) -> TimelineFact:
    fact = reader.fact(row)
    first = [one for one in evidence if one["event"] == evidence[0]["event"]][-1]
    refs = (SourceRef(e["session"], e["message"], e["part"]) for e in evidence if e["message"])
    return TimelineFact(
        *(fact.id, moment(first["at"]), fact.kind, fact.text, fact.origin),
        state="active" if is_past and fact.state != "pending" else fact.state,
        agent=first["agent"],
        source_refs=tuple(dict.fromkeys(refs)),
        ended_at=None if is_past else fact.ended_at,
        successor=None if is_past else fact.successor,
    )


def _relations_of(
    reader: FactReader,
    stored: EventReader,
    scope: _TimelineScope,
    events: Sequence[TimelineEvent],
    facts: Sequence[TimelineFact],
) -> tuple[Relation, ...]:
    """Each relation once, with its latest references."""
    found = [
        *(
            Relation(event.name, "changed_by", event.agent, event.source_refs)
            for event in events
            if event.status in _CHANGES
        ),
        *(
            Relation(event.command, "failed_with", event.error, event.source_refs)
            for event in events
            if event.command and event.error
        ),
        *_fixes(stored, scope, events),
        *_commits_after(stored, events),
        *(relation for fact in facts for relation in _replacements(reader, fact)),
        *_changed_alongside(stored, scope, events),
    ]
    return tuple(_merged(found))


def _fixes(
    stored: EventReader, scope: _TimelineScope, events: Sequence[TimelineEvent]
) -> Iterator[Relation]:
    """The changes after which a failed command passed, where one of the three is shown."""
    shown = {ref for event in events for ref in event.source_refs}
    for uid in dict.fromkeys(event.session_uid for event in events):
        for failure, change, passed in _recoveries(stored.of_session(uid)):
            refs = tuple(map(event_ref, (failure, change, passed)))
            if not shown.isdisjoint(refs) and scope.admits(passed["agent"], passed["at"]):
                yield Relation(failure["name"], "fixed_by", change["name"], refs)


def _recoveries(rows: Sequence[sqlite3.Row]) -> Iterator[tuple[sqlite3.Row, ...]]:
    """A command's last failure, a change by another call, and its pass, in one session's events."""
    failed_at: dict[tuple[str, ...], int] = {}
    for place, row in enumerate(rows):
        if row["kind"] != "command" or row["name"].endswith("…"):  # a cut name tells too little
            continue
        command = tuple(word for word in row["name"].split() if word not in COSMETIC_FLAGS)
        if row["status"] == "error":
            failed_at[command] = place
        elif row["status"] == "ok" and command in failed_at:
            failure, *between = rows[failed_at.pop(command) : place]
            for change in between if len(between) <= _MOST_EVENTS_TO_A_FIX else ():
                is_own = change["event"] in (failure["event"], row["event"])
                if change["status"] in _CHANGES and not is_own:
                    yield failure, change, row


def _commits_after(stored: EventReader, events: Sequence[TimelineEvent]) -> Iterator[Relation]:
    """For each change that is shown, the next commit and the next pull request of its session."""
    changes = {(e.source_refs[0], e.name) for e in events if e.status in _CHANGES}
    for uid in dict.fromkeys(event.session_uid for event in events):
        waiting: dict[str, dict[str, None]] = {"commit": {}, "pull": {}}
        for row in stored.of_session(uid):
            if row["kind"] in waiting:
                names, waiting[row["kind"]] = waiting[row["kind"]], {}
                refs = (event_ref(row),)
                yield from (Relation(name, "followed_by", row["name"], refs) for name in names)
            elif (event_ref(row), row["name"]) in changes:
                for names in waiting.values():
                    names[row["name"]] = None


def _replacements(reader: FactReader, fact: TimelineFact) -> Iterator[Relation]:
    if fact.successor:
        try:
            new = reader.fact(reader.row(fact.successor))
        except FactNotFound:  # it has been forgotten
            return
        yield Relation(fact.text, "replaced_by", new.text, new.source_refs, new.id)


def _changed_alongside(
    stored: EventReader, scope: _TimelineScope, events: Sequence[TimelineEvent]
) -> Iterator[Relation]:
    """The files that the most of the entity's sessions changed."""
    sessions: Counter[str] = Counter()
    latest: dict[str, SourceRef] = {}
    for uid in dict.fromkeys(event.session_uid for event in events):
        changed = {
            row["name"]: event_ref(row)
            for row in stored.of_session(uid)
            if row["kind"] == "file"
            and scope.admits(row["agent"], row["at"])
            and not scope.is_entity("file", row["name"])
        }
        sessions.update(changed.keys())
        latest |= changed
    for name, _ in sessions.most_common(_MOST_ALONGSIDE):
        yield Relation(scope.names[0], "seen_with", name, (latest[name],))


def _merged(relations: Iterable[Relation]) -> Iterator[Relation]:
    refs: dict[Relation, list[SourceRef]] = {}
    for relation in relations:
        refs.setdefault(replace(relation, source_refs=()), []).extend(relation.source_refs)
    for relation, cited in refs.items():
        yield replace(relation, source_refs=tuple(cited[-_MOST_REFERENCES:]))
