"""How an entity relates to others. Each relation is a join over the same events and facts."""

import sqlite3
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import replace

from agent_session_context.features.memory.storage.records import Records
from agent_session_context.features.memory.timeline.events import EVENT_ROWS
from agent_session_context.features.memory.timeline.scope import Scope
from agent_session_context.features.memory.timeline.values import (
    Relation,
    TimelineEvent,
    TimelineFact,
)
from agent_session_context.features.memory.values import HOLDING, FactNotFound
from agent_session_context.model.references import SourceRef

_CHANGES = ("modified", "installed", "removed")
_MOST_COMPANIONS = 5
_MOST_REFERENCES = 3


def relations_of(
    records: Records, scope: Scope, events: Sequence[TimelineEvent], facts: Sequence[TimelineFact]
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
        *(relation for fact in facts for relation in _fixes(records, fact)),
        *(relation for fact in facts for relation in _replacements(records, fact)),
        *_companions(records.connection, scope, events),
    ]
    return tuple(_merged(found))


def _fixes(records: Records, fact: TimelineFact) -> Iterator[Relation]:
    """A fix cites a failure, changes and a pass, and the events at those places say of what."""
    if fact.kind != "fix" or fact.state not in HOLDING or not fact.source_refs:
        return
    uid = fact.source_refs[0].session_uid
    failure, *later = [ref for ref in fact.source_refs if ref.session_uid == uid]
    failed = _call_before(records.connection, failure, "error")
    if not (failed and later):
        return
    changes = [row for ref in later[:-1] for row in _events_at(records.connection, ref)]
    cures = [row["name"] for row in changes if row["status"] in ("modified", "ok")]
    passed = _call_before(records.connection, later[-1], "ok")
    for cure in cures or ([passed] if passed else []):
        yield Relation(failed, "fixed_by", cure, (failure, *later), fact.id)


def _call_before(connection: sqlite3.Connection, result: SourceRef, status: str) -> str | None:
    query = f"""{EVENT_ROWS} WHERE uid = ? AND message <= ? AND kind = 'command' AND status = ?
        ORDER BY message DESC, part DESC LIMIT 1"""
    row = connection.execute(query, (result.session_uid, result.message_index, status)).fetchone()
    return str(row["name"]) if row else None


def _events_at(connection: sqlite3.Connection, ref: SourceRef) -> list[sqlite3.Row]:
    query = f"{EVENT_ROWS} WHERE uid = ? AND message = ? AND part = ?"
    return connection.execute(
        query, (ref.session_uid, ref.message_index, ref.part_index)
    ).fetchall()


def _replacements(records: Records, fact: TimelineFact) -> Iterator[Relation]:
    if fact.successor:
        try:
            new = records.fact(records.row(fact.successor))
        except FactNotFound:  # it has been forgotten
            return
        yield Relation(fact.text, "replaced_by", new.text, new.source_refs, new.id)


def _companions(
    connection: sqlite3.Connection, scope: Scope, events: Sequence[TimelineEvent]
) -> Iterator[Relation]:
    """The files that the most of the entity's sessions changed."""
    sessions: Counter[str] = Counter()
    latest: dict[str, SourceRef] = {}
    for uid in dict.fromkeys(event.session_uid for event in events):
        rows = connection.execute(f"{EVENT_ROWS} WHERE uid = ? AND kind = 'file'", (uid,))
        changed = {
            row["name"]: SourceRef(uid, row["message"], row["part"])
            for row in rows
            if scope.admits(row["agent"], row["at"]) and not scope.is_entity("file", row["name"])
        }
        sessions.update(changed.keys())
        latest |= changed
    for name, _ in sessions.most_common(_MOST_COMPANIONS):
        yield Relation(scope.names[0], "seen_with", name, (latest[name],))


def _merged(relations: Iterable[Relation]) -> Iterator[Relation]:
    refs: dict[Relation, list[SourceRef]] = {}
    for relation in relations:
        refs.setdefault(replace(relation, source_refs=()), []).extend(relation.source_refs)
    for relation, cited in refs.items():
        kept = cited if relation.relation == "fixed_by" else cited[-_MOST_REFERENCES:]
        yield replace(relation, source_refs=tuple(kept))
