"""Moves facts, with their evidence and verdicts, out to JSON and in again."""

import json
import sqlite3
from collections import Counter
from dataclasses import fields, replace
from datetime import datetime
from itertools import groupby
from pathlib import Path
from typing import Any, TypeVar

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.documents import read_document
from agent_session_context.features.memory.review.verdicts import (
    CHANGEABLE,
    checked_text,
    require_person,
)
from agent_session_context.features.memory.storage.ledger import Citation, Ledger, fact_key
from agent_session_context.features.memory.storage.project_names import stored_name
from agent_session_context.features.memory.storage.schema import GLOBAL, HIDDEN, moment
from agent_session_context.features.memory.transfer.values import (
    LAST_SECOND,
    ExportedEvidence,
    ExportedFact,
    ExportedVerdict,
    MemoryExport,
    Tombstone,
)
from agent_session_context.features.memory.values import Imported, InvalidFact
from agent_session_context.text.masking import has_secret

T = TypeVar("T", ExportedFact, ExportedEvidence, ExportedVerdict, Tombstone)

_TIMES = ("at", "confirmed_at", "deferred_until", "ended_at")


def export_memory(memory: Memory, *, all_projects: bool) -> MemoryExport:
    """The facts in every state, in a fixed order, as they stood at one moment."""
    query = "SELECT * FROM facts WHERE state != ? AND (? OR project IN (?, ?)) ORDER BY id"
    with memory.database.reading() as connection, connection:
        connection.execute("BEGIN")
        rows = connection.execute(query, (HIDDEN, all_projects, memory.project, GLOBAL))
        forgotten = connection.execute("SELECT * FROM forgotten ORDER BY key")
        return MemoryExport(
            tuple(_exported(connection, row) for row in rows),
            tuple(_value(Tombstone, row) for row in forgotten),
        )


def import_memory(memory: Memory, file: Path, into: str | None = None) -> Imported:
    """Merge an export in, all of it or none. `into` takes the place of the facts' own projects."""
    require_person(memory.actor, "import facts", "add notes with `memory add`")
    document = read_document(file, MemoryExport, "a file written by `memory export`")
    for place, fact in enumerate(document.facts):
        try:
            _check(fact)
        except InvalidFact as error:
            raise InvalidFact(f"{file}: `$.facts[{place}]`: {error}. Nothing was changed") from None
    with memory.database.writing() as ledger:
        outcomes = Counter(_merge(ledger, fact, into) for fact in document.facts)
        for stone in document.forgotten:
            if ledger.find(stone.key) is None and 0 <= stone.at.timestamp() <= LAST_SECOND:
                statement = "INSERT OR IGNORE INTO forgotten VALUES (:key, :at)"
                ledger.execute(statement, _stored(stone))
    return Imported(outcomes["added"], outcomes["known"], outcomes["forgotten"])


def _exported(connection: sqlite3.Connection, row: sqlite3.Row) -> ExportedFact:
    number = (row["number"],)
    evidence = connection.execute("SELECT * FROM evidence WHERE fact = ? ORDER BY number", number)
    keys = connection.execute("SELECT key FROM keys WHERE fact = ? ORDER BY key", number)
    log = connection.execute(
        "SELECT * FROM verdicts WHERE fact_id = ? ORDER BY number", [row["id"]]
    )
    return _value(
        ExportedFact,
        row,
        project=row["project"] or None,
        files=tuple(json.loads(row["files"])),
        keys=tuple(key for (key,) in keys),
        evidence=tuple(_value(ExportedEvidence, found) for found in evidence),
        verdicts=tuple(map(_exported_verdict, log)),
    )


def _exported_verdict(row: sqlite3.Row) -> ExportedVerdict:
    earlier = json.loads(row["earlier"])
    return _value(ExportedVerdict, row, undone=bool(row["undone"]), earlier=earlier)


def _value(shape: type[T], row: sqlite3.Row, **others: Any) -> T:
    names = [field.name for field in fields(shape) if field.name not in others]
    others |= {name: moment(row[name]) if name in _TIMES else row[name] for name in names}
    return shape(**others)


def _stored(value: T) -> dict[str, Any]:
    given = {field.name: getattr(value, field.name) for field in fields(value)}
    return {name: v.timestamp() if isinstance(v, datetime) else v for name, v in given.items()}


def _check(fact: ExportedFact) -> None:
    checked_text(fact.text)
    dated = [_stored(fact), *map(_stored, fact.evidence), *map(_stored, fact.verdicts)]
    if not all(0 <= (row.get(name) or 0) <= LAST_SECOND for row in dated for name in _TIMES):
        raise InvalidFact("one of its times is out of range")
    if not fact.evidence and fact.standing == "active" and not fact.edited_as:
        raise InvalidFact("it has no evidence")
    if any(found.message and not (found.session and found.part) for found in fact.evidence):
        raise InvalidFact("its evidence names a message without its session and part")
    texts = [text for found in fact.evidence for text in (found.quote, found.context)]
    for verdict in fact.verdicts:
        texts += [verdict.earlier.get("text", ""), verdict.earlier.get("flag") or ""]
    if any(map(has_secret, [*texts, *fact.files, fact.flag or ""])):
        raise InvalidFact("its evidence or log holds a secret; take that out")


def _merge(ledger: Ledger, fact: ExportedFact, into: str | None) -> str:
    fact = replace(fact, text=checked_text(fact.text))
    project = stored_name(ledger.connection, into or fact.project) if fact.project else GLOBAL
    keys = [fact_key(project, fact.kind, fact.text)]
    keys += fact.keys if project == (fact.project or GLOBAL) else ()
    if any(map(ledger.is_forgotten, keys)):
        return "forgotten"
    known = next(filter(None, map(ledger.find, keys)), None)
    number = known or ledger.create(keys[0], project, fact.kind, fact.text, fact_id=fact.id)
    rows = [(key, number) for key in keys]
    ledger.connection.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", rows)
    for _, group in groupby(fact.evidence, lambda found: (found.event, found.session)):
        ledger.cite(number, [Citation(**_stored(found)) for found in group])
    _take_verdicts(ledger, number, fact, project)
    return "known" if known else "added"


def _take_verdicts(ledger: Ledger, number: int, fact: ExportedFact, project: str) -> None:
    """What was decided here outweighs what was decided elsewhere."""
    row = ledger.execute("SELECT * FROM facts WHERE number = ?", (number,)).fetchone()
    query = "SELECT verb, at FROM verdicts WHERE fact_id = ?"
    logged = {(verb, round(at, 3)) for verb, at in ledger.execute(query, (row["id"],))}
    if any(verb not in ("add", "seen") for verb, _ in logged):
        return
    values = _stored(fact) | {"project": project, "files": json.dumps(fact.files)}
    settings = ", ".join(f"{column} = :{column}" for column in CHANGEABLE)
    ledger.execute(f"UPDATE facts SET {settings} WHERE number = :n", values | {"n": number})
    ledger.touched.add(number)
    if (row["text"], row["project"]) != (fact.text, project):
        ledger.execute("DELETE FROM vectors WHERE fact = ?", (number,))
        ledger.find_conflicts(number)
    statement = "INSERT INTO verdicts VALUES (NULL, :id, :verb, :actor, :at, :undone, :earlier)"
    for verdict in fact.verdicts:
        if (verdict.verb, round(verdict.at.timestamp(), 3)) not in logged:
            earlier = json.dumps(verdict.earlier, ensure_ascii=False)
            ledger.execute(statement, _stored(verdict) | {"id": row["id"], "earlier": earlier})
