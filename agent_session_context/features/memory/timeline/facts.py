"""The facts that name an entity, as they stood at some time."""

import json
import sqlite3
from collections.abc import Iterator

from agent_session_context.features.memory.mentions import short_name
from agent_session_context.features.memory.storage.records import Records
from agent_session_context.features.memory.storage.schema import GLOBAL, HIDDEN, moment
from agent_session_context.features.memory.timeline.scope import Scope
from agent_session_context.features.memory.timeline.values import TimelineFact
from agent_session_context.model.references import SourceRef

_NAMING = """SELECT * FROM facts WHERE (:project IS NULL OR project IN (:project, :global))
    AND state NOT IN (:hidden, 'rejected') AND instr(lower(text || files), lower(:name))"""
_OVERRULED = """SELECT 1 FROM conflicts JOIN facts ON facts.number = other
    JOIN evidence ON evidence.fact = other
    WHERE conflicts.fact = :fact AND project = :project AND standing != 'rejected'
    AND evidence.origin IN ('user', 'manual') AND at > :said AND at <= :until"""


def facts_of(records: Records, scope: Scope) -> Iterator[TimelineFact]:
    """With an end to the period, only those that held at its end; else replaced ones too."""
    rows = {}
    for name in scope.names:
        values = {"project": scope.project, "global": GLOBAL, "hidden": HIDDEN}
        found = records.connection.execute(_NAMING, {**values, "name": short_name(name)})
        rows.update({row["number"]: row for row in found})
    for row in rows.values():
        files = json.loads(row["files"])
        if scope.is_named_in(row["text"]) or any(scope.is_entity("file", f) for f in files):
            cited = records.evidence_rows(row["number"])
            # A fix has several rows, and dates from the last, at which the check passed.
            times = {one["event"]: one["at"] for one in cited}
            evidence = [one for one in cited if scope.admits(one["agent"], times[one["event"]])]
            if evidence and _held(records.connection, row, cited, scope.until):
                yield _fact(records, row, evidence, is_past=scope.until is not None)


def _held(
    connection: sqlite3.Connection, row: sqlite3.Row, cited: list[sqlite3.Row], until: float | None
) -> bool:
    if until is None:
        return True
    if row["ended_at"] is not None and row["ended_at"] <= until:
        return False
    # One that was replaced and later said again has no end date, yet did not hold in between.
    said = max(one["at"] for one in cited if one["at"] is not None and one["at"] <= until)
    values = {"fact": row["number"], "project": row["project"], "said": said, "until": until}
    was_confirmed = row["confirmed_at"] is not None and row["confirmed_at"] <= until
    return was_confirmed or not connection.execute(_OVERRULED, values).fetchone()


def _fact(
    records: Records, row: sqlite3.Row, evidence: list[sqlite3.Row], *, is_past: bool
) -> TimelineFact:
    fact = records.fact(row)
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
