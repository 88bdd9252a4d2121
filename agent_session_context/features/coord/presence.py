"""Records a session's heartbeats, prompts and edits, and finds its conflicts with peers."""

from collections.abc import Iterator, Sequence
from sqlite3 import Row

from agent_session_context.features.coord import processes
from agent_session_context.features.coord.board import Board, stored_path
from agent_session_context.features.coord.peer_text import LONGEST_LINE, ago, quoted, short_duration
from agent_session_context.text.globs import covers
from agent_session_context.text.lengths import bounded

_LONGEST_UID = 200
_UID_MARKS = "-_.:@"
_KEPT_FOR = 7 * 86_400

RECENT = 30 * 60
"""For so many seconds, a file counts as just edited."""


class Caller:
    """A session, with the stamp of its process and its transcript's path where they are known."""

    __slots__ = ("process", "transcript", "uid")

    def __init__(self, uid: str, process: str | None = None, transcript: str | None = None) -> None:
        self.uid = uid
        self.process = process
        self.transcript = transcript


def is_uid(text: str) -> bool:
    """Whether text is a valid uid. It is shown to other sessions unescaped."""
    is_plain = all(character.isalnum() or character in _UID_MARKS for character in text)
    return is_plain and 0 < len(text) <= _LONGEST_UID and not text.endswith(":")


def heartbeat(board: Board, caller: Caller) -> None:
    """Record that the board's session is alive, and is in this project."""
    known = board.run("SELECT process FROM sessions WHERE uid = :me")
    process = known[0]["process"] if known else None
    if processes.is_running(process) is False:  # it has been resumed in another
        process = None
    board.run(
        "INSERT INTO sessions (uid, seen_at, process, transcript) "
        "VALUES (:me, :now, :process, :transcript) ON CONFLICT (uid) DO UPDATE SET "
        "seen_at = :now, ended_at = NULL, process = :process, "
        "transcript = coalesce(:transcript, transcript)",
        process=caller.process or process,
        transcript=caller.transcript and stored_path(caller.transcript),
    )
    board.run("REPLACE INTO visits VALUES (:project, :me, :worktree, :now)")
    board.share_with_clones()


def note_prompt(board: Board, prompt: str) -> None:
    """Store the session's last prompt, which must already be masked."""
    board.run("UPDATE sessions SET prompt = :prompt WHERE uid = :me", prompt=prompt)


def end(board: Board) -> None:
    """Record that the session is over. Its next heartbeat, should it be resumed, undoes that."""
    board.run("UPDATE sessions SET ended_at = :now, process = NULL WHERE uid = :me")


def prune(board: Board) -> None:
    """Delete sessions with no heartbeat for a week, and the rows that refer to them."""
    board.run("DELETE FROM sessions WHERE seen_at < :now - :kept", kept=_KEPT_FOR)
    board.run("DELETE FROM edits WHERE edited_at < :now - :kept", kept=_KEPT_FOR)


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
    left = short_duration(claim["expires_at"] - board.now)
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
