"""Reads an entity's events from the store."""

import json
import re
import sqlite3
from collections.abc import Iterable, Iterator
from dataclasses import replace

from agent_session_context.features.memory.mentions import short_name
from agent_session_context.features.memory.storage.schema import moment
from agent_session_context.features.memory.timeline.scope import Scope
from agent_session_context.features.memory.timeline.values import TimelineEvent
from agent_session_context.model.references import SourceRef
from agent_session_context.system.configuration import user_settings
from agent_session_context.system.environment import Environment

EVENT_ROWS = """SELECT events.*, kind, name, uid, agent FROM events
    JOIN entities ON entities.number = entity JOIN sessions ON sessions.number = session"""
_MOST_TELLING_FIRST = ("file", "package", "error", "branch", "cve", "issue", "command")


def with_whole_paths(connection: sqlite3.Connection, scope: Scope) -> Scope:
    """A name that is no file's whole path also means the files whose paths end in it."""
    names = list(scope.names)
    for name in scope.names:
        files = [row["name"] for row in _entities(connection, scope, name) if row["kind"] == "file"]
        if name not in files:
            names += [file for file in files if file.endswith(f"/{name}")]
    return replace(scope, names=tuple(dict.fromkeys(names)))


def events_of(connection: sqlite3.Connection, scope: Scope) -> list[TimelineEvent]:
    """One event for each call, without the copies that a forked session holds."""
    entities = {
        row["number"]
        for name in scope.names
        for row in _entities(connection, scope, name)
        if scope.is_entity(row["kind"], row["name"])
    }
    query = f"{EVENT_ROWS} WHERE entity IN (SELECT value FROM json_each(?)) ORDER BY session"
    rows = connection.execute(query, (json.dumps(list(entities)),)).fetchall()
    rows.sort(key=lambda row: _MOST_TELLING_FIRST.index(row["kind"]))
    kinds_at: dict[tuple[int, int, int], str] = {}
    events = []
    for row in without_copies(rows):
        place = (row["session"], row["message"], row["part"])
        if not scope.admits(row["agent"], row["at"]):
            continue
        if kinds_at.setdefault(place, row["kind"]) == row["kind"]:
            events.append(_event(connection, row))
    return events


def without_copies(rows: Iterable[sqlite3.Row]) -> Iterator[sqlite3.Row]:
    """Of the rows of `events` that a session and its forks share, those of the first to come."""
    owners: dict[tuple[int, str], int] = {}
    for row in rows:
        if owners.setdefault((row["entity"], row["event"]), row["session"]) == row["session"]:
            yield row


def own_kind_of(name: str, env: Environment) -> str | None:
    """The user's own kind of entity whose pattern fits the name."""
    settings = user_settings(env)
    patterns = settings.entities.patterns if settings else {}
    return next((kind for kind, pattern in patterns.items() if re.fullmatch(pattern, name)), None)


def mentions_of(
    connection: sqlite3.Connection, scope: Scope, env: Environment
) -> Iterator[TimelineEvent]:
    """Where the dialogue names an entity of the user's own kinds.

    These are searched for and not stored, so that a new pattern covers old sessions too.
    """
    for name in scope.names:
        if (kind := own_kind_of(name, env)) is None:
            continue
        from agent_session_context.features.search.api import search_sessions

        query = "SELECT uid, agent FROM sessions WHERE ?1 IS NULL OR project = ?1"
        agents = dict(map(tuple, connection.execute(query, (scope.project,))))
        found = search_sessions(name, exact=True, roles=("user", "assistant"), limit=0, env=env)
        for hit in found.hits:
            agent, at = agents.get(hit.session_uid), hit.at.timestamp() if hit.at else None
            if agent and scope.admits(agent, at) and scope.is_named_in(hit.snippet):
                cited = (hit.session_uid, hit.source_refs[:1])
                yield TimelineEvent(hit.at, kind, name, "mentioned", agent, *cited)


def _entities(connection: sqlite3.Connection, scope: Scope, name: str) -> list[sqlite3.Row]:
    query = """SELECT number, kind, name FROM entities
        WHERE (?1 IS NULL OR project = ?1) AND instr(lower(name), lower(?2))"""
    return connection.execute(query, (scope.project, short_name(name))).fetchall()


def _event(connection: sqlite3.Connection, row: sqlite3.Row) -> TimelineEvent:
    beside: dict[str, str] = {}
    if row["kind"] != "branch":
        query = f"{EVENT_ROWS} WHERE session = ? AND message = ? AND part = ?"
        others = connection.execute(query, (row["session"], row["message"], row["part"]))
        beside = {other["kind"]: other["name"] for other in others}
    return TimelineEvent(
        *(moment(row["at"]), row["kind"], row["name"], row["status"], row["agent"], row["uid"]),
        source_refs=(SourceRef(row["uid"], row["message"], row["part"]),),
        command=beside.get("command"),
        error=beside.get("error"),
    )
