"""Forgetting: the text leaves the file, and a hash stays so that a rescan cannot bring it back."""

import json
import sqlite3
from collections.abc import Collection, Sequence

from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.review.verdicts import Judge, require_person
from agent_session_context.features.memory.storage.ledger import Ledger
from agent_session_context.features.memory.storage.project_names import stored_name
from agent_session_context.features.memory.storage.records import Records
from agent_session_context.features.memory.storage.schema import HIDDEN, key_of
from agent_session_context.features.memory.values import Forgotten
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.system.errors import DataBusy, DataUnwritable

_LISTED = "IN (SELECT value FROM json_each(?))"
_TELLING_START = 24  # a context may have been cut in the middle of the sentence
_LINGERING = (
    "the text is out of memory, but old pages of the file may still hold it, because {}; "
    "the next `memory forget` that runs cleanly removes them"
)


def forget(
    memory: Memory,
    fact_ids: Sequence[str] = (),
    session: str | None = None,
    project: str | None = None,
) -> Forgotten:
    """Erase facts, all that came from a session, or all that is known of a project."""
    require_person(memory.actor, "erase anything from memory")
    uid = _uid_named(memory, session) if session else None
    with memory.database.writing() as ledger:
        eraser = _Eraser(ledger, memory)
        for row in [eraser.records.row(fact_id) for fact_id in fact_ids]:
            eraser.fact(row)
        if uid:
            eraser.timeline_of(uid)
            eraser.sessions([uid])
        if project:
            eraser.project(stored_name(ledger.connection, project))
        eraser.finish()
    return Forgotten(len(eraser.erased), eraser.session_count, _scrub(memory))


def _uid_named(memory: Memory, name: str) -> str:
    """A session can be forgotten after its agent has deleted it, and before it was learned."""
    query = """SELECT uid FROM (SELECT uid FROM sessions UNION SELECT session FROM evidence)
        WHERE uid = :name OR substr(uid, instr(uid, ':') + 1) = :name"""
    with memory.database.reading() as connection:
        known = connection.execute(query, {"name": name}).fetchall()
    return str(known[0][0]) if len(known) == 1 else resolve_session(memory.env, name).session.uid


def _scrub(memory: Memory) -> tuple[str, ...]:
    """Rewrite the file and empty its log. Returns a warning if that could not be done."""
    try:
        with memory.database.writer() as connection:
            connection.execute("VACUUM")
            is_busy = connection.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()[0]
    except (DataBusy, DataUnwritable):
        return (_LINGERING.format("it is locked or the disk is full"),)
    return (_LINGERING.format("another process is reading it"),) if is_busy else ()


class _Eraser:
    """Deletes within one transaction."""

    def __init__(self, ledger: Ledger, memory: Memory) -> None:
        self.records = Records(ledger.connection, memory.env)
        self.erased: set[str] = set()
        self.session_count = 0
        self._ledger = ledger
        self._execute = ledger.execute
        self._judge = Judge(ledger, self.records, memory.actor)

    def fact(self, row: sqlite3.Row) -> None:
        """Erase a fact in every wording, and the other places that quote it."""
        number = row["number"]
        keys = self._execute("SELECT key FROM keys WHERE fact = ?", (number,)).fetchall()
        self._remember([key for (key,) in keys])
        quotes = self._execute("SELECT DISTINCT quote FROM evidence WHERE fact = ?", (number,))
        self._clear_contexts({row["text"], *(quote for (quote,) in quotes)})
        query = """SELECT * FROM entities WHERE project = :project AND (
            (:kind = 'command' AND kind = 'command' AND name = :text)
            OR (:kind = 'fix' AND kind = 'error' AND instr(:text, '"' || name || '"')))"""
        for entity in self._execute(query, dict(row)).fetchall():
            self._remember([key_of("entity", entity["project"], entity["kind"], entity["name"])])
            self._execute("DELETE FROM entities WHERE number = ?", (entity["number"],))
        self._delete(row)

    def timeline_of(self, uid: str) -> None:
        """Erase what a session and its subagents did, also where a fork holds a copy of it."""
        theirs = """SELECT event FROM events JOIN sessions ON number = session
            WHERE :uid IN (uid, root)"""
        self._remember([event for (event,) in self._execute(theirs, {"uid": uid})])
        self._execute(f"DELETE FROM events WHERE event IN ({theirs})", {"uid": uid})

    def sessions(self, uids: Collection[str]) -> None:
        """Erase what sessions and their subagents gave, and the copies that forks hold of it."""
        listed = json.dumps(list(uids))
        self._remember([key_of("session", uid) for uid in uids])
        self.session_count += len(uids)
        theirs = f"SELECT event FROM evidence WHERE session {_LISTED} OR root {_LISTED}"
        self._remember([event for (event,) in self._execute(theirs, (listed, listed))])
        statement = f"DELETE FROM evidence WHERE event IN ({theirs}) RETURNING fact"
        for fact in {fact for (fact,) in self._execute(statement, (listed, listed))}:
            self._ledger.touched.add(fact)
            if not self._execute("SELECT 1 FROM evidence WHERE fact = ?", (fact,)).fetchone():
                self._delete(
                    self._execute("SELECT * FROM facts WHERE number = ?", [fact]).fetchone()
                )
        self._execute(f"DELETE FROM sessions WHERE uid {_LISTED} OR root {_LISTED}", [listed] * 2)
        self._execute(f"DELETE FROM given WHERE session {_LISTED}", (listed,))

    def project(self, project: str) -> None:
        """Erase a project's past. Sessions that start later are learned as usual."""
        self._remember([key_of("project", project)])
        self._execute("DELETE FROM remotes WHERE project = ?", (project,))
        query = "SELECT DISTINCT root FROM sessions WHERE project = ?"
        self.sessions([uid for (uid,) in self._execute(query, (project,))])
        for row in self._execute("SELECT * FROM facts WHERE project = ?", (project,)).fetchall():
            self._delete(row)

    def finish(self) -> None:
        """Log the act, and drop unused entities and the index's own record of deleted words."""
        for fact_id in sorted(self.erased) or [""]:
            self._judge.log(fact_id, "forget", {})
        self._execute("DELETE FROM entities WHERE number NOT IN (SELECT entity FROM events)")
        self._ledger.settle()
        self._execute("INSERT INTO words (words) VALUES ('rebuild')")

    def _delete(self, row: sqlite3.Row) -> None:
        self._ledger.touched.update(self._ledger.rivals_of(row["number"]))
        self._execute("DELETE FROM verdicts WHERE fact_id = ?", (row["id"],))
        self._execute("DELETE FROM facts WHERE number = ?", (row["number"],))
        if row["state"] != HIDDEN:
            self.erased.add(row["id"])

    def _clear_contexts(self, texts: Collection[str]) -> None:
        """Another fact's context is a whole message, which may hold the forgotten sentence."""
        rows = self._execute("SELECT number, fact, context FROM evidence WHERE context != ''")
        for number, fact, context in rows.fetchall():
            line = " ".join(context.split())
            if any(text[:_TELLING_START] in line for text in texts):
                self._execute("UPDATE evidence SET context = '' WHERE number = ?", (number,))
                self._ledger.touched.add(fact)

    def _remember(self, keys: Sequence[str]) -> None:
        rows = [(key, self.records.now) for key in keys]
        self._ledger.connection.executemany("REPLACE INTO forgotten VALUES (?, ?)", rows)
