"""Writes facts and evidence, and derives from them each fact's state, counts and index entry."""

import json
import sqlite3
from collections.abc import Sequence
from typing import NamedTuple, get_args

from agent_session_context.features.memory.storage.schema import GLOBAL, HIDDEN, key_of
from agent_session_context.features.memory.values import Kind, Origin
from agent_session_context.retrieval.tokens import indexable

OBSERVED_KINDS = ("fix", "command")
_ID_LENGTH = 8
_SESSIONS_FOR_A_COMMAND = 2
_MOST_CONTEXTS = 3
_MOST_RIVALS = 50
_TRUST = get_args(Origin)
_PERSONAL = ("user", "manual")


class Citation(NamedTuple):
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


def fact_key(project: str, kind: Kind, text: str) -> str:
    """The key under which repeats of a fact meet. In a command every character counts."""
    from agent_session_context.features.memory.language.wording import normalise

    return key_of(project, kind, text if kind in OBSERVED_KINDS else normalise(text))


class Ledger:
    """The changes of one transaction. Call `settle` before it commits."""

    def __init__(self, connection: sqlite3.Connection) -> None:
        self.connection = connection
        self.execute = connection.execute
        self.touched: set[int] = set()
        self.facts_added = 0
        """How many facts came into view in `settle`."""

    def is_forgotten(self, key: str) -> bool:
        """Whether the fact, event, entity or session with this key was forgotten."""
        return bool(self.execute("SELECT 1 FROM forgotten WHERE key = ?", (key,)).fetchone())

    def find(self, key: str) -> int | None:
        """The number of the fact that has or had this key."""
        row = self.execute("SELECT fact FROM keys WHERE key = ?", (key,)).fetchone()
        return row[0] if row else None

    def create(
        self,
        key: str,
        project: str,
        kind: Kind,
        text: str,
        files: Sequence[str] = (),
        *,
        fact_id: str | None = None,
    ) -> int:
        """Make a fact, hidden until it has evidence. Its id is the same on every machine."""
        choices = filter(None, [fact_id, *(key[:end] for end in range(_ID_LENGTH, len(key) + 1))])
        taken = "SELECT 1 FROM facts WHERE id = ?"
        free = next(name for name in choices if not self.execute(taken, (name,)).fetchone())
        statement = "INSERT INTO facts (id, project, kind, text, files) VALUES (?, ?, ?, ?, ?)"
        values = (free, project, kind, text, json.dumps(list(files)))
        fact: int = self.execute(f"{statement} RETURNING number", values).fetchone()[0]
        self.execute("INSERT INTO keys VALUES (?, ?)", (key, fact))
        self.find_conflicts(fact)
        return fact

    def cite(self, fact: int, citations: Sequence[Citation]) -> bool:
        """Add the rows of one event, unless the fact has them. Returns whether it is no copy."""
        first = citations[0]
        query = """SELECT 1 FROM evidence WHERE session IS ? AND fact = ?
            AND (event = ? OR (message = ? AND part = ? AND digest = ?))"""
        place = (first.session, fact, first.event, first.message, first.part, first.digest)
        if self.execute(query, place).fetchone() or self.is_forgotten(first.event):
            return False
        query = "SELECT 1 FROM evidence WHERE fact = ? AND event = ?"
        is_copy = self.execute(query, (fact, first.event)).fetchone()
        columns, marks = ", ".join(Citation._fields), ", ?" * len(Citation._fields)
        self.connection.executemany(
            f"INSERT INTO evidence (fact, {columns}) VALUES (?{marks})",
            [(fact, *citation) for citation in citations],
        )
        self.touched.add(fact)
        return not is_copy

    def find_conflicts(self, fact: int) -> None:
        """Record which facts say otherwise, for one whose text or project is new."""
        self.touched |= {fact, *self.rivals_of(fact)}
        self.execute("DELETE FROM conflicts WHERE fact = :n OR other = :n", {"n": fact})
        self.execute("DELETE FROM subjects WHERE fact = ?", (fact,))
        row = self._row(fact)
        if row["kind"] in OBSERVED_KINDS:
            return
        from agent_session_context.features.memory.language import conflicts, subject_keys

        subjects = [key_of(subject) for subject in subject_keys(row["text"])]
        query = """SELECT number, text FROM subjects JOIN facts ON number = fact
            WHERE subject = :subject AND (:project = :all OR project IN (:project, :all))
            ORDER BY fact DESC LIMIT :most"""
        scope = {"project": row["project"], "all": GLOBAL, "most": _MOST_RIVALS}
        candidates: dict[int, str] = {}
        for subject in subjects:
            candidates.update(map(tuple, self.execute(query, {**scope, "subject": subject})))
        for other, text in candidates.items():
            if conflicts(row["text"], text):
                pair = {"a": fact, "b": other}
                self.execute("INSERT INTO conflicts VALUES (:a, :b), (:b, :a)", pair)
        rows = [(subject, fact) for subject in subjects]
        self.connection.executemany("INSERT INTO subjects VALUES (?, ?)", rows)

    def rivals_of(self, fact: int) -> list[int]:
        """The facts that conflict with this one, whatever their state."""
        return [
            row[0] for row in self.execute("SELECT other FROM conflicts WHERE fact = ?", [fact])
        ]

    def settle(self) -> None:
        """Bring what is derived into line with the evidence and verdicts."""
        affected = self.touched.union(*map(self.rivals_of, self.touched))
        for fact in self.touched:
            self._sum_up(fact)
        for fact in affected:
            self._decide_succession(fact)
        self.touched = set()

    def _row(self, fact: int) -> sqlite3.Row:
        row: sqlite3.Row = self.execute("SELECT * FROM facts WHERE number = ?", [fact]).fetchone()
        return row

    def _sum_up(self, fact: int) -> None:
        if (row := self._row(fact)) is None:
            return
        query = """SELECT min(number), origin, at, root, agent FROM evidence
            WHERE fact = ? GROUP BY event"""
        events = self.execute(query, (fact,)).fetchall()
        if not events and row["standing"] == "active" and not row["edited_as"]:
            self.execute("DELETE FROM verdicts WHERE fact_id = ?", (row["id"],))
            self.execute("DELETE FROM facts WHERE number = ?", (fact,))
            return
        origins = [event["origin"] for event in events]
        origin = row["edited_as"] or min(origins, key=_TRUST.index, default=row["origin"])
        times = [event["at"] for event in events if event["at"] is not None]
        said = [e["at"] for e in events if e["at"] is not None and e["origin"] in _PERSONAL]
        sessions = len({event["root"] for event in events} - {None})
        state = _state(row, origin, sessions)
        self.facts_added += row["state"] == HIDDEN != state
        self.execute(
            """UPDATE facts SET state = ?, origin = ?, sessions = ?, agents = ?,
            first_at = ?, last_at = ?, said_at = ? WHERE number = ?""",
            (
                *(state, origin, sessions, len({event["agent"] for event in events} - {None})),
                *(min(times, default=None), max(times, default=None)),
                *(max(said, default=None) if origin in _PERSONAL else None, fact),
            ),
        )
        self._index(fact, row["text"] if state != HIDDEN else None)

    def _index(self, fact: int, text: str | None) -> None:
        self.execute("DELETE FROM words WHERE rowid = ?", (fact,))
        if text is None:
            return
        query = "SELECT DISTINCT context FROM evidence WHERE fact = ? AND context != '' LIMIT ?"
        context = "\n".join(row[0] for row in self.execute(query, (fact, _MOST_CONTEXTS)))
        statement = "INSERT INTO words (rowid, text, context) VALUES (?, ?, ?)"
        self.execute(statement, (fact, indexable(text), indexable(context)))

    def _decide_succession(self, fact: int) -> None:
        """A later statement by the person replaces an unconfirmed fact of the same project.

        It is worked out afresh each time, so the order of learning does not matter, and a fact
        comes back when the person says it again or its successor is withdrawn.
        """
        row = self._row(fact)
        if row is None or row["standing"] != "active" or row["state"] == HIDDEN:
            return
        query = """SELECT id, said_at FROM conflicts JOIN facts ON number = other
            WHERE fact = ? AND project = ? AND standing IN ('active', 'confirmed') AND said_at > ?
            ORDER BY said_at LIMIT 1"""
        stated_at = row["said_at"] or row["last_at"]
        later = self.execute(query, (fact, row["project"], stated_at)).fetchone()
        state = "superseded" if later else _state(row, row["origin"], row["sessions"])
        statement = "UPDATE facts SET state = ?, successor = ?, ended_at = ? WHERE number = ?"
        self.execute(statement, (state, *(later or (None, None)), fact))


def _state(row: sqlite3.Row, origin: Origin, sessions: int) -> str:
    if row["standing"] != "active":
        return str(row["standing"])
    if row["kind"] == "command" and origin == "observed" and sessions < _SESSIONS_FOR_A_COMMAND:
        return HIDDEN
    return "pending" if origin == "summary" else "active"
