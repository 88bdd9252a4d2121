"""Who has just edited what, and what a session should know before it edits."""

from __future__ import annotations

from agent_session_context.features.coord.phrases import LONGEST_LINE, ago, quoted, span
from agent_session_context.text.globs import covers
from agent_session_context.text.lengths import (
    bounded,
)

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Sequence
    from sqlite3 import Row

    from agent_session_context.features.coord.board import Board

RECENT = 30 * 60
"""For so many seconds, a file counts as just edited."""


def conflicts(board: Board, paths: Sequence[str]) -> Iterator[str]:
    """A line for each peer's claim on one of these paths, and for each peer's edit of one.

    A claim is named at every edit. A peer's edit is named once: until the session's own next one.
    """
    claims = _peer_claims(board)
    for path in paths:
        for claim in claims:
            if covers(claim["name"], path):
                yield _claimed(board, path, claim)
        own = _own_edit(board, path)
        for edit in _recent_edits(board, path):
            if edit["edited_at"] > own and board.is_live(edit["uid"]):
                elsewhere = edit["worktree"] != board.worktree
                when = ago(board.now - edit["edited_at"])
                where = ", in another worktree" if elsewhere else ""
                yield f"{bounded(path, LONGEST_LINE)} was edited by {edit['uid']} {when}{where}"


def record_edits(board: Board, paths: Sequence[str]) -> None:
    """Note that the session edits these paths, and tell those who have claimed them."""
    claims = _peer_claims(board)
    for path in paths:
        for claim in claims:
            if covers(claim["name"], path) and _own_edit(board, path) < claim["claimed_at"]:
                text = f"{board.uid} went to edit a file under your claim on {claim['name']}"
                board.notify(claim["holder"], text)
        board.run("REPLACE INTO edits VALUES (:project, :path, :me, :worktree, :now)", path=path)


def _peer_claims(board: Board) -> list[Row]:
    return [claim for claim in board.claims() if claim["holder"] != board.uid]


def _claimed(board: Board, path: str, claim: Row) -> str:
    under = "" if claim["name"] == path else f" as {claim['name']}"
    note = f": {quoted(claim['note'])}" if claim["note"] else ""
    left = span(claim["expires_at"] - board.now)
    return (
        f"{bounded(path, LONGEST_LINE)} is claimed by {claim['holder']}{under} ({left} left){note}"
    )


def _own_edit(board: Board, path: str) -> float:
    rows = board.run(
        "SELECT edited_at FROM edits WHERE project = :project AND path = :path AND uid = :me",
        path=path,
    )
    return rows[0]["edited_at"] if rows else 0.0


def _recent_edits(board: Board, path: str) -> list[Row]:
    return board.run(
        "SELECT * FROM edits WHERE project = :project AND path = :path AND uid != :me "
        "AND edited_at > :now - :recent ORDER BY edited_at DESC",
        path=path,
        recent=RECENT,
    )
