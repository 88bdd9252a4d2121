"""Writes facts, evidence and verdicts, and derives each fact's state, counts and index entry."""

import json
import sqlite3
from collections.abc import Iterable, Mapping, Sequence
from typing import Any, NamedTuple, get_args

from agent_session_context.features.memory.storage.belief import state_of, wording_of
from agent_session_context.features.memory.storage.schema import GLOBAL, HIDDEN, Basis, key_of
from agent_session_context.features.memory.values import Kind, Origin, Verb
from agent_session_context.retrieval.tokens import indexable

CHANGEABLE = frozenset(
    {"project", "text", "standing", "edited_as", "confirmed_at", "deferred_until"}
    | {"flag", "files", "successor", "ended_at"}
)
"""The columns of `facts` that a verdict may set."""
_OBSERVED_KINDS = ("fix", "command")
_ID_LENGTH = 8
_MOST_CONTEXTS = 3
_MOST_RIVALS = 50
_TRUST = get_args(Origin)
_PERSONAL = ("user", "manual")


class EvidenceRow(NamedTuple):
    """A row of `evidence`. All its text is masked already."""

    event: str
    origin: Origin
    quote: str
    at: float | None
    session: str | None = None
    root: str | None = None
    agent: str | None = None
    message: int | None = None
    part: int | None = None
    digest: str | None = None
    context: str = ""
    basis: Basis | None = None


def fact_key(project: str, kind: Kind, text: str) -> str:
    """The key that all repeats of a fact share. In a command every character counts."""
    from agent_session_context.features.memory.language.normalization import normalise

    return key_of(project, kind, text if kind in _OBSERVED_KINDS else normalise(text))


class FactWriter:
    """The changes of one transaction. Call `update_derived` before it commits."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self._execute = connection.execute
        self.touched: set[int] = set()
        self.facts_added = 0
        """How many facts stopped being hidden in `update_derived`."""
        self._cited: dict[int, set[str]] = {}
        """Each fact's events. No index finds one, and a usual command has thousands."""

    def is_forgotten(self, key: str) -> bool:
        """Whether the fact, event, entity or session with this key was forgotten."""
        return self.forgotten_at(key) is not None

    def forgotten_at(self, key: str) -> float | None:
        """When the thing with this key was forgotten, if it was."""
        row = self._execute("SELECT at FROM forgotten WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def add_tombstone(self, key: str, at: float) -> None:
        """Record that a key was forgotten, unless that is known."""
        self._execute("INSERT OR IGNORE INTO forgotten VALUES (?, ?)", (key, at))

    def remove_tombstone(self, key: str) -> None:
        """Let a forgotten key be used again."""
        self._execute("DELETE FROM forgotten WHERE key = ?", (key,))

    def row(self, fact: int) -> sqlite3.Row:
        """The row of the fact with this number."""
        row: sqlite3.Row = self._execute("SELECT * FROM facts WHERE number = ?", [fact]).fetchone()
        return row

    def find(self, key: str) -> int | None:
        """The number of the fact that has or had this key."""
        row = self._execute("SELECT fact FROM keys WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def create(
        self,
        key: str,
        project: str,
        kind: Kind,
        text: str,
        *,
        fact_id: str | None = None,
        may_conflict: bool = True,
    ) -> int:
        """Make a fact, hidden until it has evidence. Its id is the same on every machine."""
        choices = filter(None, [fact_id, *(key[:end] for end in range(_ID_LENGTH, len(key) + 1))])
        taken = "SELECT 1 FROM facts WHERE id = ?"
        free = next(name for name in choices if not self._execute(taken, (name,)).fetchone())
        statement = "INSERT INTO facts (id, project, kind, text) VALUES (?, ?, ?, ?)"
        values = (free, project, kind, text)
        fact: int = self._execute(f"{statement} RETURNING number", values).fetchone()[0]
        self._execute("INSERT INTO keys VALUES (?, ?)", (key, fact))
        if may_conflict:
            self.find_conflicts(fact)
        return fact

    def update(self, fact: int, changes: Mapping[str, Any], *, is_restated: bool) -> None:
        """Set the `CHANGEABLE` columns among `changes`. `is_restated`: a new text or project."""
        for column in CHANGEABLE & changes.keys():
            value = json.dumps(changes[column]) if column == "files" else changes[column]
            self._execute(f"UPDATE facts SET {column} = ? WHERE number = ?", (value, fact))
        self.touched.add(fact)
        if is_restated:
            self._execute("DELETE FROM vectors WHERE fact = ?", (fact,))
            self.find_conflicts(fact)

    def add_keys(self, fact: int, keys: Iterable[str]) -> None:
        """Make these keys lead to the fact, except those that lead to another."""
        rows = [(key, fact) for key in keys]
        self.connection.executemany("INSERT OR IGNORE INTO keys VALUES (?, ?)", rows)

    def remove_key(self, key: str) -> None:
        """Make a key lead to no fact."""
        self._execute("DELETE FROM keys WHERE key = ?", (key,))

    def cite(self, fact: int, evidence: Sequence[EvidenceRow]) -> bool:
        """Add the rows of one event, unless the fact has them. Returns whether it is no copy."""
        first = evidence[0]
        query = """SELECT 1 FROM evidence WHERE session IS ? AND fact = ?
            AND (event = ? OR (message = ? AND part = ? AND digest = ?))"""
        place = (first.session, fact, first.event, first.message, first.part, first.digest)
        if self._execute(query, place).fetchone() or self.is_forgotten(first.event):
            return False
        if fact not in self._cited:
            rows = self._execute("SELECT event FROM evidence WHERE fact = ?", (fact,))
            self._cited[fact] = {event for (event,) in rows}
        is_copy = first.event in self._cited[fact]
        self._cited[fact].add(first.event)
        columns, marks = ", ".join(EvidenceRow._fields), ", ?" * len(EvidenceRow._fields)
        self.connection.executemany(
            f"INSERT INTO evidence (fact, {columns}) VALUES (?{marks})",
            [(fact, *row) for row in evidence],
        )
        self.touched.add(fact)
        return not is_copy

    def is_cited(self, fact: int, session_uid: str, quote: str) -> bool:
        """Whether the fact has evidence with this quote from this session."""
        query = "SELECT 1 FROM evidence WHERE session = ? AND fact = ? AND quote = ?"
        return bool(self._execute(query, (session_uid, fact, quote)).fetchone())

    def set_basis(self, fact: int, event: str, basis: Basis | None) -> None:
        """Record what the person's words in one event show, as they are read now."""
        statement = """UPDATE evidence SET basis = ?3
            WHERE fact = ?1 AND event = ?2 AND origin = 'user' AND basis IS NOT ?3"""
        if self._execute(statement, (fact, event, basis)).rowcount:
            self.touched.add(fact)

    def judge_quotes(self, fact: int) -> None:
        """Give the person's words that an earlier release stored a basis and a gist."""
        from agent_session_context.features.memory.language.comparison import gist
        from agent_session_context.features.memory.language.statements import statements_in

        query = "SELECT event, quote FROM evidence WHERE fact = ? AND origin = 'user'"
        row = self.row(fact)
        for event, quote in self._execute(query, (fact,)).fetchall():
            self.add_keys(fact, [key_of(row["project"], row["kind"], gist(quote))])
            self.set_basis(fact, event, next((s.basis for s in statements_in(quote)), None))

    def upgrade(self) -> None:
        """Derive afresh the facts that an earlier release stored."""
        for (fact,) in self._execute("DELETE FROM outdated RETURNING fact").fetchall():
            self.judge_quotes(fact)
            self.touched.add(fact)
        self.update_derived()

    def evidence_from(self, session_uid: str) -> list[sqlite3.Row]:
        """A session's evidence in the order of writing."""
        query = """SELECT fact, event, message, origin, digest, quote FROM evidence
            WHERE session = ? ORDER BY number"""
        return self._execute(query, (session_uid,)).fetchall()

    def withdraw(self, fact: int, event: str, session_uid: str | None = None) -> None:
        """Delete the fact's evidence of one event: one session's, or that of all."""
        statement = """DELETE FROM evidence
            WHERE fact = ?1 AND event = ?2 AND (?3 IS NULL OR session = ?3)"""
        self._execute(statement, (fact, event, session_uid))
        self._cited.pop(fact, None)
        self.touched.add(fact)

    def withdraw_by_first_prompt(self, opening: str) -> int:
        """Delete and count the evidence from first prompts that start with `opening`.

        It concerns only sessions last read by the first release, whose stamps have no prefix.
        """
        statement = """DELETE FROM evidence WHERE origin = 'user' AND instr(context, ?) = 1
            AND session NOT IN (SELECT uid FROM sessions WHERE stamp IS NULL OR stamp GLOB '?:*')
            RETURNING fact"""
        facts = [row[0] for row in self._execute(statement, (f"\n{opening}",))]
        self._cited.clear()
        self.touched.update(facts)
        return len(facts)

    def log_verdict(
        self,
        fact_id: str,
        verb: Verb,
        actor: str,
        at: float,
        earlier: Mapping[str, Any],
        *,
        undone: bool = False,
    ) -> None:
        """Add a verdict to the log. `earlier` holds the values that it replaced."""
        values = (fact_id, verb, actor, at, undone, json.dumps(earlier, ensure_ascii=False))
        self._execute("INSERT INTO verdicts VALUES (NULL, ?, ?, ?, ?, ?, ?)", values)

    def mark_undone(self, verdict: int) -> sqlite3.Row:
        """Mark the verdict with this number as undone, and return its row."""
        statement = "UPDATE verdicts SET undone = 1 WHERE number = ? RETURNING *"
        row: sqlite3.Row = self._execute(statement, (verdict,)).fetchone()
        return row

    def find_conflicts(self, fact: int) -> None:
        """Record which facts say otherwise, for one whose text or project is new."""
        self.touched |= {fact, *self.rivals_of(fact)}
        self._execute("DELETE FROM conflicts WHERE fact = :n OR other = :n", {"n": fact})
        self._execute("DELETE FROM subjects WHERE fact = ?", (fact,))
        row = self.row(fact)
        if row["kind"] in _OBSERVED_KINDS:
            return
        from agent_session_context.features.memory.language.comparison import (
            conflicts,
            subject_keys,
        )

        subjects = [key_of(subject) for subject in subject_keys(row["text"])]
        query = """SELECT number, text FROM subjects JOIN facts ON number = fact
            WHERE subject = :subject AND (:project = :all OR project IN (:project, :all))
            ORDER BY fact DESC LIMIT :most"""
        scope = {"project": row["project"], "all": GLOBAL, "most": _MOST_RIVALS}
        candidates: dict[int, str] = {}
        for subject in subjects:
            candidates.update(map(tuple, self._execute(query, {**scope, "subject": subject})))
        for other, text in candidates.items():
            if conflicts(row["text"], text):
                pair = {"a": fact, "b": other}
                self._execute("INSERT INTO conflicts VALUES (:a, :b), (:b, :a)", pair)
        rows = [(subject, fact) for subject in subjects]
        self.connection.executemany("INSERT INTO subjects VALUES (?, ?)", rows)

    def rivals_of(self, fact: int) -> list[int]:
        """The facts that conflict with this one, whatever their state."""
        return [
            row[0] for row in self._execute("SELECT other FROM conflicts WHERE fact = ?", [fact])
        ]

    def update_derived(self) -> None:
        """Recompute the touched facts, and their rivals, from the evidence and verdicts."""
        affected = self.touched.union(*map(self.rivals_of, self.touched))
        for fact in self.touched:
            self._update_totals(fact)
        for fact in affected:
            self._update_successor(fact)
        self.touched = set()

    def _update_totals(self, fact: int) -> None:
        if (row := self.row(fact)) is None:
            return
        events = self._events(fact)
        if not events and row["standing"] == "active" and not row["edited_as"]:
            self._execute("DELETE FROM verdicts WHERE fact_id = ?", (row["id"],))
            self._execute("DELETE FROM facts WHERE number = ?", (fact,))
            return
        origins = [event["origin"] for event in events]
        origin = row["edited_as"] or min(origins, key=_TRUST.index, default=row["origin"])
        times = [event["at"] for event in events if event["at"] is not None]
        stated = (e for e in events if e["origin"] in _PERSONAL and e["basis"] != "request")
        said = [event["at"] for event in stated if event["at"] is not None]
        sessions = self._count_sessions(fact)
        state = state_of(row, origin, sessions, events)
        keys = {key for (key,) in self._execute("SELECT key FROM keys WHERE fact = ?", (fact,))}
        text = wording_of(row, events, keys)
        if text != row["text"]:
            self._execute("UPDATE facts SET text = ? WHERE number = ?", (text, fact))
            self._execute("DELETE FROM vectors WHERE fact = ?", (fact,))
        self.facts_added += row["state"] == HIDDEN != state
        self._execute(
            """UPDATE facts SET state = ?, origin = ?, sessions = ?, agents = ?,
            first_at = ?, last_at = ?, said_at = ? WHERE number = ?""",
            (
                *(state, origin, sessions, len({event["agent"] for event in events} - {None})),
                *(min(times, default=None), max(times, default=None)),
                *(max(said, default=None) if origin in _PERSONAL else None, fact),
            ),
        )
        if state != HIDDEN or row["state"] != HIDDEN:
            self._index(fact, text if state != HIDDEN else None)

    def _events(self, fact: int) -> list[sqlite3.Row]:
        """The first row of each occurrence. The context of a first prompt starts with a newline."""
        query = """SELECT min(number), event, origin, at, agent, quote, digest, basis,
            CASE WHEN instr(context, char(10)) = 1 THEN replace(context, quote, '') ELSE '' END
                AS opening_task
            FROM evidence WHERE fact = ? GROUP BY event"""
        return self._execute(query, (fact,)).fetchall()

    def _count_sessions(self, fact: int) -> int:
        """Sessions that share an occurrence are a session and its forks, and count as one."""
        query = """SELECT json_group_array(DISTINCT root) FROM evidence
            WHERE fact = ? AND root IS NOT NULL GROUP BY event"""
        groups: dict[str, frozenset[str]] = {}
        for (sharing,) in self._execute(query, (fact,)):
            roots = json.loads(sharing)
            merged = frozenset(roots).union(*(groups.get(root, ()) for root in roots))
            groups.update(dict.fromkeys(merged, merged))
        return len(set(groups.values()))

    def _index(self, fact: int, text: str | None) -> None:
        self._execute("DELETE FROM words WHERE rowid = ?", (fact,))
        if text is None:
            return
        query = "SELECT DISTINCT context FROM evidence WHERE fact = ? AND context != '' LIMIT ?"
        context = "\n".join(row[0] for row in self._execute(query, (fact, _MOST_CONTEXTS)))
        statement = "INSERT INTO words (rowid, text, context) VALUES (?, ?, ?)"
        self._execute(statement, (fact, indexable(text), indexable(context)))

    def _update_successor(self, fact: int) -> None:
        """A later statement by the person replaces an unconfirmed fact of the same project.

        It is worked out afresh each time, so the order of learning does not matter, and a fact
        comes back when the person says it again or its successor is withdrawn. A line of a
        specification replaces nothing.
        """
        row = self.row(fact)
        if row is None or row["standing"] != "active" or row["state"] == HIDDEN:
            return
        query = """SELECT id, said_at FROM conflicts JOIN facts ON number = other
            WHERE fact = ? AND project = ? AND standing IN ('active', 'confirmed') AND said_at > ?
            AND (id = ? OR state != 'pending' OR EXISTS
                (SELECT 1 FROM evidence WHERE evidence.fact = other AND basis = 'likely'))
            ORDER BY said_at LIMIT 1"""
        stated_at = row["said_at"] or row["last_at"]
        later = self._execute(query, (fact, row["project"], stated_at, row["successor"])).fetchone()
        if not later and row["state"] != "superseded" and row["successor"] is None:
            return
        own = state_of(row, row["origin"], row["sessions"], self._events(fact))
        state = "superseded" if later else own
        statement = "UPDATE facts SET state = ?, successor = ?, ended_at = ? WHERE number = ?"
        self._execute(statement, (state, *(later or (None, None)), fact))
