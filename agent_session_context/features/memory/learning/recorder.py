"""Stores findings, so that storing them again, or a fork's copy of them, adds nothing."""

from collections.abc import Sequence

from agent_session_context.features.memory.learning.findings import (
    FamilyFindings,
    Occurrence,
    SessionFindings,
)
from agent_session_context.features.memory.storage.fact_writer import (
    EvidenceRow,
    FactWriter,
    fact_key,
)
from agent_session_context.features.memory.storage.project_names import stored_name
from agent_session_context.features.memory.storage.schema import GLOBAL, key_of
from agent_session_context.features.memory.storage.session_log import SessionLog, SessionRow
from agent_session_context.features.memory.storage.timeline_events import EventWriter
from agent_session_context.model.session import Session

_UNTYPED_OPENINGS = (
    "Implement the following plan:\n\n",
    "A previous agent produced the plan below",
    "Generate a file named AGENTS.md that serves as",
)


class Recorder:
    """Records within one transaction, and counts the evidence that it adds and withdraws."""

    def __init__(self, writer: FactWriter) -> None:
        self._writer = writer
        self._sessions = SessionLog(writer.connection)
        self._events = EventWriter(writer)
        self.added = 0
        self.withdrawn = 0

    def record(self, family: FamilyFindings) -> None:
        """Record a session with its subagents, unless it has been forgotten."""
        job = family.job
        if self.is_forgotten(job.session):
            return
        root, project = root_of(job.session), stored_name(self._writer.connection, job.project)
        for found in family.members:
            session = found.session
            if self.is_forgotten(session):
                continue
            stamp = None if found.is_cut_short or family.failures else job.stamp
            progress = (stamp, job.deadline is None, found.bookmark)
            row = SessionRow(session.uid, root, session.agent, project, *progress)
            self._withdraw_refuted(found)
            self.cite(session, root, project, self._reconcile_observed(found, project))
            self._update_timeline(self._sessions.save(row), project, found)

    def cite(
        self, session: Session, root: str, project: str, occurrences: Sequence[Occurrence]
    ) -> None:
        """Add each occurrence as evidence to the fact that it repeats, or to a new one."""
        writer, cutoff = self._writer, self._forgotten_until(project)
        keyed = [
            (found, fact_key(GLOBAL if found.everywhere else project, found.kind, found.text))
            for found in occurrences
        ]
        erased = [found.text for found, key in keyed if writer.is_forgotten(key)]
        for found, key in keyed:
            if (
                found.text in erased
                or _is_before(found.start.at, cutoff)
                or writer.is_forgotten(found.start.event)
            ):
                continue
            if erased and any(text in " ".join(found.context.split()) for text in erased):
                found = found._replace(context="")
            fact = writer.find(key)
            if fact is None:
                scope, files = (GLOBAL, ()) if found.everywhere else (project, found.files)
                fact = writer.create(key, scope, found.kind, found.text, files)
            elif found.kind == "command" and writer.is_cited(fact, session.uid):
                continue
            self.added += writer.cite(fact, _evidence_rows(found, session, root))

    def withdraw_untyped(self) -> None:
        """Withdraw what version 1 took for the person's from sessions that are not read again.

        Their transcripts may be gone, but the stored context shows how a session began.
        """
        self.withdrawn += sum(map(self._writer.withdraw_by_first_prompt, _UNTYPED_OPENINGS))

    def is_forgotten(self, session: Session) -> bool:
        """Whether the session, or the one that it worked for, was forgotten."""
        uids = {session.uid, root_of(session)}
        return any(self._writer.is_forgotten(key_of("session", uid)) for uid in uids)

    def _withdraw_refuted(self, found: SessionFindings) -> None:
        """Evidence that has merely gone from the transcript stays: agents prune their own."""
        uid = found.session.uid
        refuted = {
            (fact, event)
            for fact, event, message, origin, digest, *_ in self._writer.evidence_from(uid)
            if found.is_taken_back
            or message in found.undone
            or (origin == "agent" and message in found.narration)
            or (origin == "user" and (t := found.typed.get(message)) and t.refutes(event, digest))
        }
        still_found = {occurrence.start.event for occurrence in found.occurrences}
        for fact, event in refuted:
            if event not in still_found:
                self._withdraw(fact, event, uid)

    def _reconcile_observed(self, found: SessionFindings, project: str) -> list[Occurrence]:
        """Withdraw the fixes and commands that the session no longer shows, and return what is new.

        They are compared by the calls that they cite and not by their wording, which changes
        between releases, so a fact that is still true keeps its id and its verdicts.
        """
        uid = found.session.uid
        shown = set(map(_cited_calls, found.occurrences))
        rows = self._writer.evidence_from(uid)
        last_rows = {
            (row["fact"], row["event"]): row for row in rows if row["origin"] == "observed"
        }
        stored = set()
        for (fact, event), row in last_rows.items():
            calls = (row["kind"], event, row["digest"])
            if event in found.judged and calls not in shown:
                self._withdraw(fact, event, uid)
            elif row["project"] in (project, GLOBAL):
                stored.add(calls)
        return [new for new in found.occurrences if _cited_calls(new) not in stored]

    def _withdraw(self, fact: int, event: str, session_uid: str) -> None:
        self._writer.withdraw(fact, event, session_uid)
        self.withdrawn += 1

    def _update_timeline(self, session: int, project: str, found: SessionFindings) -> None:
        if found.is_taken_back:
            self._events.remove(session)
        elif found.undone:
            self._events.remove(session, found.undone)
        cutoff = self._forgotten_until(project)
        rows = [row for row in found.timeline if not _is_before(row.at, cutoff)]
        self._events.add(session, project, rows)

    def _forgotten_until(self, project: str) -> float | None:
        return self._writer.forgotten_at(key_of("project", project))


def root_of(session: Session) -> str:
    """The uid of the session, or for a subagent, of its parent."""
    return (session.subagent and session.parent_uid) or session.uid


def _cited_calls(found: Occurrence) -> tuple[str, str, str]:
    """Its kind, and the first and last parts that it cites: for a fix, the failure and the pass."""
    return found.kind, found.start.event, found.quotes[-1].citation.digest


def _is_before(at: float | None, cutoff: float | None) -> bool:
    return cutoff is not None and (at is None or at <= cutoff)


def _evidence_rows(found: Occurrence, session: Session, root: str) -> list[EvidenceRow]:
    return [
        EvidenceRow(
            *(found.start.event, found.origin, quote, cited.at, session.uid, root, session.agent),
            *(cited.message, cited.part, cited.digest, found.context),
        )
        for cited, quote in found.quotes
    ]
