"""Findings, which go from open to reviewing, and then to confirmed or refuted."""

import json
from collections.abc import Iterable
from dataclasses import replace
from sqlite3 import Row
from typing import get_args

from agent_session_context.features.coord.board import Board
from agent_session_context.features.coord.peer_text import (
    LONGEST_NAME,
    checked_note,
    checked_text,
    quoted,
)
from agent_session_context.features.coord.values import (
    AlreadyHeld,
    CoordinationError,
    Finding,
    Findings,
    FindingState,
    Severity,
    stored_time,
)
from agent_session_context.model.references import SourceRef
from agent_session_context.system.environment import Environment

MOST_REFERENCES = 20
_UNJUDGED = ("open", "reviewing")


def list_findings(board: Board, *, judged: bool = False) -> Findings:
    """The findings, most severe first. One whose reviewer is dead is open again."""
    rows = board.run("SELECT * FROM findings WHERE project = :project ORDER BY id")
    found = [_as_finding(board, row) for row in rows if judged or row["state"] in _UNJUDGED]
    found.sort(key=lambda finding: get_args(Severity).index(finding.severity), reverse=True)
    return Findings(tuple(found))


def add_finding(
    board: Board, text: str, severity: Severity = "medium", references: Iterable[str] = ()
) -> Findings:
    """Add an open finding. Raises CoordinationError."""
    cited = [checked_text(given, "a reference", LONGEST_NAME) for given in references]
    if len(cited) > MOST_REFERENCES:
        raise CoordinationError(f"a finding takes at most {MOST_REFERENCES} references; give fewer")
    (row,) = board.run(
        "INSERT INTO findings (project, id, text, severity, refs, author, created_at) "
        "SELECT :project, coalesce(max(id), 0) + 1, :text, :severity, :refs, :me, :now "
        "FROM findings WHERE project = :project RETURNING *",
        text=checked_text(text, "the finding"),
        severity=severity,
        refs=json.dumps(cited),
    )
    return Findings((_as_finding(board, row),))


def review_finding(board: Board, finding_id: int) -> Findings:
    """Mark a finding as in this session's review. Raises AlreadyHeld or CoordinationError."""
    finding = _to_judge(board, finding_id)
    if finding.reviewer not in (None, board.uid):
        raise AlreadyHeld(f"finding {finding_id} is being reviewed by {finding.reviewer}")
    return Findings((_store(board, replace(finding, state="reviewing", reviewer=board.uid)),))


def refute_finding(board: Board, finding_id: int, note: str | None = None) -> Findings:
    """Judge a finding to be wrong. Raises CoordinationError."""
    return Findings((_store(board, _judged(board, finding_id, "refuted", note)),))


def confirm_finding(
    board: Board, finding_id: int, note: str | None = None, *, env: Environment
) -> Findings:
    """Judge a finding to be right, and remember it. Raises CoordinationError or a data error."""
    from agent_session_context.features.memory.values import InvalidFact

    finding = _judged(board, finding_id, "confirmed", note)
    try:
        fact_id = _remember(finding, board.location.project, env)
    except InvalidFact as error:
        warning = f"finding {finding.id} is confirmed, but memory did not take it: {error}"
        return Findings((_store(board, finding),), (warning,))
    return Findings((_store(board, replace(finding, fact_id=fact_id)),))


def _remember(finding: Finding, project: str, env: Environment) -> str:
    """Store the finding as an agent's fact, citing those references that point into a session."""
    # The hook loads this module at every prompt, and needs none of these.
    from agent_session_context.features.coord.identity import agent_of
    from agent_session_context.features.memory.api import open_memory
    from agent_session_context.features.memory.values import Actor

    author = Actor(agent_of(finding.author) or "agent", finding.author)
    cited = [ref for ref in map(SourceRef.parse, finding.references) if ref]
    with open_memory(project, actor=author, env=env) as memory:
        return memory.add(finding.text, "gotcha", source_refs=cited).id


def _judged(board: Board, finding_id: int, verdict: FindingState, note: str | None) -> Finding:
    finding, note = _to_judge(board, finding_id), checked_note(note)
    reason = f": {quoted(note)}" if note else ""
    board.notify(finding.author, f"{board.uid} {verdict} your finding {finding.id}{reason}")
    if finding.reviewer:
        board.notify(finding.reviewer, f"{board.uid} has already {verdict} finding {finding.id}")
    return replace(finding, state=verdict, reviewer=board.uid, note=note)


def _to_judge(board: Board, finding_id: int) -> Finding:
    everything = list_findings(board, judged=True).findings
    finding = next((found for found in everything if found.id == finding_id), None)
    if finding is None:
        raise CoordinationError(
            f"this project has no finding {finding_id}; see `coord finding list`"
        )
    if finding.state not in _UNJUDGED:
        raise CoordinationError(
            f"finding {finding_id} has been {finding.state} by {finding.reviewer}; "
            "if you disagree, add a new one"
        )
    if finding.author == board.uid:
        raise CoordinationError(f"finding {finding_id} is your own; another session must judge it")
    return finding


def _store(board: Board, finding: Finding) -> Finding:
    board.run(
        "UPDATE findings SET state = :state, reviewer = :reviewer, note = :note, fact_id = :fact "
        "WHERE project = :project AND id = :id",
        id=finding.id,
        state=finding.state,
        reviewer=finding.reviewer,
        note=finding.note,
        fact=finding.fact_id,
    )
    return finding


def _as_finding(board: Board, row: Row) -> Finding:
    is_abandoned = row["state"] == "reviewing" and not board.is_live(row["reviewer"])
    return Finding(
        id=row["id"],
        text=row["text"],
        severity=row["severity"],
        references=tuple(json.loads(row["refs"])),
        state="open" if is_abandoned else row["state"],
        author=row["author"],
        reviewer=None if is_abandoned else row["reviewer"],
        note=row["note"],
        fact_id=row["fact_id"],
        created_at=stored_time(row["created_at"]),
    )
