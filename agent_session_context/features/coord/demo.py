"""Puts two of the demo's sessions to work side by side."""

from agent_session_context.features.coord import claims, edits, findings, presence, tasks
from agent_session_context.features.coord.board import Board

_CLAUDE = "claude:b82d4e60-17c9-4f35-8a0e-c5d913f7624b"
_CODEX = "codex:01a23c5e-8d20-7b43-a1f6-90c4e7d25b18"


def fill(board: Board) -> None:
    """Play the demo's last minutes on an empty board."""
    codex = _arrival(board, _CODEX, minutes_ago=12)
    claims.claim(codex, ["migrations/**"], "adding the search index")
    edits.record_edits(codex, ["src/search.ts"])
    findings.add_finding(
        codex,
        "A search for % matches every product: LIKE is not escaped",
        "high",
        ["src/search.ts"],
    )
    tasks.add_task(codex, "Time the search again on the staging data")

    claude = _arrival(board, _CLAUDE, minutes_ago=2)
    claims.claim(claude, ["src/coupons.ts"], "coupon codes")
    edits.record_edits(claude, ["src/coupons.ts", "src/checkout.ts"])
    (task,) = tasks.add_task(claude, "Refuse expired coupons at checkout").tasks
    tasks.take_task(claude, task.id)


def _arrival(board: Board, uid: str, minutes_ago: int) -> Board:
    theirs = Board(board.db, board.place, uid, board.now - minutes_ago * 60)
    presence.beat(theirs, presence.Caller(uid))
    return theirs
