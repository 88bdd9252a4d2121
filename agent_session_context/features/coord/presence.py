"""Heartbeats, and the end of a session."""

from __future__ import annotations

from agent_session_context.features.coord import processes
from agent_session_context.features.coord.places import storable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from agent_session_context.features.coord.board import Board

_LONGEST_UID = 200
_UID_MARKS = "-_.:@"
_KEPT_FOR = 7 * 86_400


class Caller:
    """A session, with the stamp of its process and its transcript's path where they are known."""

    __slots__ = ("process", "transcript", "uid")

    def __init__(self, uid: str, process: str | None = None, transcript: str | None = None) -> None:
        self.uid = uid
        self.process = process
        self.transcript = transcript


def is_uid(text: str) -> bool:
    """Whether text can name a session. Other sessions are shown it as it is."""
    is_plain = all(character.isalnum() or character in _UID_MARKS for character in text)
    return is_plain and 0 < len(text) <= _LONGEST_UID and not text.endswith(":")


def beat(board: Board, caller: Caller) -> None:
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
        transcript=caller.transcript and storable(caller.transcript),
    )
    board.run("REPLACE INTO visits VALUES (:project, :me, :worktree, :now)")


def note_prompt(board: Board, prompt: str) -> None:
    """Keep what the session was last asked, which must already be masked."""
    board.run("UPDATE sessions SET prompt = :prompt WHERE uid = :me", prompt=prompt)


def end(board: Board) -> None:
    """Record that the session is over. Its next heartbeat, should it be resumed, undoes that."""
    board.run("UPDATE sessions SET ended_at = :now, process = NULL WHERE uid = :me")


def forget_old(board: Board) -> None:
    """Drop sessions that have not been heard from for a week, and all that hangs on them."""
    board.run("DELETE FROM sessions WHERE seen_at < :now - :kept", kept=_KEPT_FOR)
    board.run("DELETE FROM edits WHERE edited_at < :now - :kept", kept=_KEPT_FOR)
