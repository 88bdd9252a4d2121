"""Writes what sessions gave, so that writing it again, or a fork's copy of it, adds nothing."""

import json
from collections.abc import Sequence

from agent_session_context.features.memory.learning.findings import Finding, Happening
from agent_session_context.features.memory.learning.harvest import Crop, Harvest, Job
from agent_session_context.features.memory.storage.ledger import Citation, Ledger, fact_key
from agent_session_context.features.memory.storage.project_names import stored_name
from agent_session_context.features.memory.storage.schema import GLOBAL, READING, key_of
from agent_session_context.model.session import Session

_UNTYPED_OPENINGS = (
    "Implement the following plan:\n\n",
    "A previous agent produced the plan below",
    "Generate a file named AGENTS.md that serves as",
)


def root_of(session: Session) -> str:
    """The uid of the session that a person would say this one is part of."""
    return (session.subagent and session.parent_uid) or session.uid


class Recorder:
    """Records within one transaction, and counts what that changed."""

    def __init__(self, ledger: Ledger) -> None:
        self._ledger = ledger
        self._execute = ledger.execute
        self._entities: dict[tuple[str, str, str], int | None] = {}
        self.added = 0
        self.withdrawn = 0

    def record(self, crop: Crop) -> None:
        """Record a session with its subagents, unless it has been forgotten."""
        job = crop.job._replace(project=stored_name(self._ledger.connection, crop.job.project))
        for harvest in crop.harvests:
            session = harvest.session
            number = self._session_number(job, harvest, is_whole=not crop.failures)
            if number is None:
                continue
            self._withdraw(harvest, number)
            self.cite(session, root_of(job.session), job.project, harvest.findings)
            self._add_events(number, job.project, harvest.happenings)

    def cite(self, session: Session, root: str, project: str, findings: Sequence[Finding]) -> None:
        """Add each finding to the fact that it repeats, or to a new one."""
        ledger, cutoff = self._ledger, self._forgotten_until(project)
        keys = [fact_key(GLOBAL if f.everywhere else project, f.kind, f.text) for f in findings]
        erased = [f.text for f, key in zip(findings, keys, strict=True) if ledger.is_forgotten(key)]
        for finding, key in zip(findings, keys, strict=True):
            spot = finding.places[0].spot
            if (
                finding.text in erased
                or _is_before(spot.at, cutoff)
                or ledger.is_forgotten(spot.event)
            ):
                continue
            if erased and any(text in " ".join(finding.context.split()) for text in erased):
                finding = finding._replace(context="")
            scope = GLOBAL if finding.everywhere else project
            fact = ledger.find(key)
            if fact is None:
                files = () if finding.everywhere else finding.files
                fact = ledger.create(key, scope, finding.kind, finding.text, files)
            elif finding.kind == "command" and self._is_cited(fact, session):
                continue
            self.added += ledger.cite(fact, _citations(finding, session, root))

    def withdraw_untyped(self) -> None:
        """Withdraw what version 1 took for the person's from sessions that are not read again.

        Their transcripts may be gone, but the stored context shows how a session began.
        """
        statement = """DELETE FROM evidence WHERE origin = 'user' AND instr(context, ?) = 1
            AND session NOT IN (SELECT uid FROM sessions WHERE stamp IS NULL OR instr(stamp, ?) = 1)
            RETURNING fact"""
        for opening in _UNTYPED_OPENINGS:
            facts = [row[0] for row in self._execute(statement, (f"\n{opening}", READING))]
            self._ledger.touched.update(facts)
            self.withdrawn += len(facts)

    def is_forgotten(self, session: Session) -> bool:
        """Whether the session, or the one that it worked for, was forgotten."""
        uids = {session.uid, root_of(session)}
        return any(self._ledger.is_forgotten(key_of("session", uid)) for uid in uids)

    def _session_number(self, job: Job, harvest: Harvest, *, is_whole: bool) -> int | None:
        session = harvest.session
        if self.is_forgotten(job.session) or self.is_forgotten(session):
            return None
        stamp = None if harvest.is_cut_short or not is_whole else job.stamp
        bookmark = harvest.bookmark and json.dumps(harvest.bookmark)
        statement = """INSERT INTO sessions (uid, root, agent, project, stamp, thorough, bookmark)
            VALUES (?, ?, ?, ?, ?, ?, ?) ON CONFLICT (uid) DO UPDATE
            SET project = excluded.project, stamp = excluded.stamp, thorough = excluded.thorough,
            bookmark = excluded.bookmark RETURNING number"""
        names = (session.uid, root_of(job.session), session.agent, job.project)
        values = (*names, stamp, job.deadline is None, bookmark)
        return int(self._execute(statement, values).fetchone()[0])

    def _withdraw(self, harvest: Harvest, number: int) -> None:
        """Evidence that has merely gone from the transcript stays: agents prune their own."""
        uid = harvest.session.uid
        query = "SELECT fact, event, message, origin, digest FROM evidence WHERE session = ?"
        void = {
            (fact, event)
            for fact, event, message, origin, digest in self._execute(query, (uid,)).fetchall()
            if harvest.is_taken_back
            or message in harvest.undone
            or (origin == "agent" and message in harvest.narration)
            or (origin == "user" and (t := harvest.typed.get(message)) and t.refutes(event, digest))
        }
        still_found = {found.places[0].spot.event for found in harvest.findings}
        for fact, event in void:
            if event not in still_found:
                statement = "DELETE FROM evidence WHERE session = ? AND fact = ? AND event = ?"
                self._execute(statement, (uid, fact, event))
                self._ledger.touched.add(fact)
                self.withdrawn += 1
        statement = """DELETE FROM events WHERE session = ?
            AND (? OR message IN (SELECT value FROM json_each(?)))"""
        if harvest.undone or harvest.is_taken_back:
            undone = json.dumps(list(harvest.undone))
            self._execute(statement, (number, harvest.is_taken_back, undone))

    def _add_events(self, session: int, project: str, happenings: Sequence[Happening]) -> None:
        cutoff = self._forgotten_until(project)
        rows = [
            (session, found.message, found.part, entity, found.at, found.status, found.event)
            for found in happenings
            if not (_is_before(found.at, cutoff) or self._ledger.is_forgotten(found.event))
            and (entity := self._entity((project, found.kind, found.name)))
        ]
        statement = "REPLACE INTO events VALUES (?, ?, ?, ?, ?, ?, ?)"
        self._ledger.connection.executemany(statement, rows)

    def _entity(self, name: tuple[str, str, str]) -> int | None:
        if name not in self._entities:
            query = "SELECT number FROM entities WHERE project = ? AND kind = ? AND name = ?"
            row = self._execute(query, name).fetchone()
            if row is None and not self._ledger.is_forgotten(key_of("entity", *name)):
                statement = "INSERT INTO entities VALUES (NULL, ?, ?, ?) RETURNING number"
                row = self._execute(statement, name).fetchone()
            self._entities[name] = row and row[0]
        return self._entities[name]

    def _is_cited(self, fact: int, session: Session) -> bool:
        query = "SELECT 1 FROM evidence WHERE session = ? AND fact = ?"
        return bool(self._execute(query, (session.uid, fact)).fetchone())

    def _forgotten_until(self, project: str) -> float | None:
        query = "SELECT at FROM forgotten WHERE key = ?"
        row = self._execute(query, (key_of("project", project),)).fetchone()
        return row[0] if row else None


def _is_before(at: float | None, cutoff: float | None) -> bool:
    return cutoff is not None and (at is None or at <= cutoff)


def _citations(finding: Finding, session: Session, root: str) -> list[Citation]:
    event = finding.places[0].spot.event
    return [
        Citation(
            *(event, finding.origin, quote, spot.at, session.uid, root, session.agent),
            *(spot.message, spot.part, spot.digest, finding.context),
        )
        for spot, quote in finding.places
    ]
