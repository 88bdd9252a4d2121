"""Takes the claims of a model-written summary as pending facts, once their sources are checked."""

from collections.abc import Iterator
from pathlib import Path

import msgspec

from agent_session_context.capture import Capture
from agent_session_context.features.memory.api import Memory, project_named
from agent_session_context.features.memory.documents import read_document
from agent_session_context.features.memory.learning.findings import Finding, Quoted, Spot, spot_in
from agent_session_context.features.memory.learning.recording import Recorder, root_of
from agent_session_context.features.memory.review.verdicts import checked_text
from agent_session_context.features.memory.storage.project_names import stored_name
from agent_session_context.features.memory.values import InvalidFact, Kind, LearnReport
from agent_session_context.model.messages import Reply, Words
from agent_session_context.model.references import SourceRef, part_digest
from agent_session_context.model.session import Session
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.system.configuration import Exclusions
from agent_session_context.text.wording import counted


class _Claim(msgspec.Struct):
    label: str
    source_refs: list[SourceRef]
    detail: str | None = None


class _Summary(msgspec.Struct):
    """What we use of the output of `summarize --format json`. Goals and next steps do not last."""

    session_uid: str
    decisions: list[_Claim]
    constraints: list[_Claim]
    terms: list[_Claim]

    def claims(self) -> Iterator[tuple[Kind, _Claim]]:
        yield from (("decision", claim) for claim in self.decisions)
        yield from (("note", claim) for claim in [*self.constraints, *self.terms])


def learn_summary(memory: Memory, file: Path) -> LearnReport:
    """Add the claims that cite only what the person or the agent said, in turns that stand."""
    summary = read_document(file, _Summary, "the output of `summarize --format json`")
    session = resolve_session(memory.env, summary.session_uid).session
    project = project_named(memory.env, session.project_path)
    if project in Exclusions(memory.env):
        raise InvalidFact(f"{project} is listed under memory.exclude in your configuration")
    claims = list(summary.claims())
    spoken = _spoken(session, {ref for _, claim in claims for ref in claim.source_refs})
    findings = [found for kind, claim in claims if (found := _finding(kind, claim, spoken))]
    with memory.database.writing() as ledger:
        recorder = Recorder(ledger)
        if recorder.is_forgotten(session):
            raise InvalidFact(f"{session.uid} was forgotten, so nothing is learned from it")
        recorder.cite(session, root_of(session), stored_name(ledger.connection, project), findings)
    warning = (
        f"left out {counted(len(claims) - len(findings), 'claim')} for holding a secret, "
        "or for citing something other than what was said"
    )
    warnings = (warning,) if len(findings) < len(claims) else ()
    return LearnReport(1, ledger.facts_added, recorder.added, warnings=warnings)


def _spoken(session: Session, cited: set[SourceRef]) -> dict[SourceRef, Spot]:
    capture, spots = Capture(session), {}
    for message in capture:
        for position, part in enumerate(message.parts, 1):
            ref = SourceRef(session.uid, message.index, position)
            if ref in cited and isinstance(part, Words | Reply) and message.role != "error":
                at = message.at.timestamp() if message.at else None
                spots[ref] = spot_in(message, position, part_digest(part), at)
    return {ref: spot for ref, spot in spots.items() if spot.message not in capture.undone}


def _finding(kind: Kind, claim: _Claim, spoken: dict[SourceRef, Spot]) -> Finding | None:
    if not claim.source_refs or not spoken.keys() >= set(claim.source_refs):
        return None
    try:
        text = checked_text(f"{claim.label}: {claim.detail}" if claim.detail else claim.label)
    except InvalidFact:
        return None
    places = tuple(Quoted(spoken[ref], text) for ref in claim.source_refs)
    return Finding(kind, text, "summary", places)
