"""Claims on a name, path or glob. The board's transaction ensures that only one session wins."""

import os
import posixpath
from collections.abc import Iterable, Iterator
from sqlite3 import Row

from agent_session_context.features.coord.board import Board, WorkLocation
from agent_session_context.features.coord.peer_text import (
    LONGEST_NAME,
    checked_note,
    checked_text,
    peer_text,
    quoted,
    short_duration,
)
from agent_session_context.features.coord.values import (
    AlreadyHeld,
    Claim,
    Claims,
    CoordinationError,
    stored_time,
)
from agent_session_context.text.globs import overlap

LIFETIME = 4 * 3600


def active_claims(board: Board) -> tuple[Claim, ...]:
    """The claims of the project's live sessions, by name."""
    return tuple(map(_as_claim, board.claims()))


def claim(
    board: Board, names: Iterable[str], note: str | None = None, *, takeover: bool = False
) -> Claims:
    """Claim or renew all of the names, or none. Raises AlreadyHeld or CoordinationError."""
    wanted, note = _normalized(board, names), checked_note(note)
    if not wanted:
        raise CoordinationError("nothing to claim; give a name, a path or a glob")
    active = {held.name: held for held in active_claims(board)}
    peers = [held for held in active.values() if held.holder != board.uid]
    contested = [held for held in peers if held.name in wanted]
    if contested and not takeover:
        holders = "; ".join(_described(board, held) for held in contested)
        raise AlreadyHeld(
            f"{holders}. Nothing was claimed; work on something else, or ask your user "
            "whether to take it over with --takeover"
        )
    warnings = []
    for held in contested:
        reason = f": {quoted(note)}" if note else ""
        board.notify(held.holder, f"{board.uid} took over your claim on {held.name}{reason}")
        warnings.append(f"{held.name} was taken over from {held.holder}, who will be told")
    warnings += _overlaps(board, wanted, [held for held in peers if held not in contested])
    made = tuple(_store(board, name, note, active.get(name)) for name in wanted)
    return Claims(made, tuple(warnings))


def release(board: Board, names: Iterable[str] = ()) -> Claims:
    """Release the named claims, or all of the session's. Raises AlreadyHeld for a peer's."""
    wanted = _normalized(board, names)
    for held in active_claims(board):
        if held.name in wanted and held.holder != board.uid:
            raise AlreadyHeld(f"{_described(board, held)}. Only its holder can release it")
    own = board.run("SELECT * FROM claims WHERE project = :project AND holder = :me ORDER BY name")
    released = {row["name"]: _as_claim(row) for row in own if row["name"] in wanted or not wanted}
    for name in released:
        board.run("DELETE FROM claims WHERE project = :project AND name = :name", name=name)
    missing = (f"you hold no claim on {name}" for name in wanted if name not in released)
    return Claims(tuple(released.values()), tuple(missing))


def _normalized(board: Board, names: Iterable[str]) -> list[str]:
    return list(dict.fromkeys(_claim_name(name, board.location) for name in names))


def _store(board: Board, name: str, note: str | None, before: Claim | None) -> Claim:
    renewed = before if before and before.holder == board.uid else None
    (row,) = board.run(
        "REPLACE INTO claims VALUES (:project, :name, :me, :note, :since, :until) RETURNING *",
        name=name,
        note=note or (renewed.note if renewed else None),
        since=renewed.claimed_at.timestamp() if renewed else board.now,
        until=board.now + LIFETIME,
    )
    return _as_claim(row)


def _overlaps(board: Board, names: list[str], peers: list[Claim]) -> Iterator[str]:
    def as_glob(name: str) -> str:
        return f"{name}/**" if os.path.isdir(os.path.join(board.location.worktree, name)) else name

    for name in names:
        for held in peers:
            if overlap(as_glob(name), as_glob(held.name)):
                yield f"{name} overlaps {held.name}, which is claimed by {held.holder}"


def _described(board: Board, held: Claim) -> str:
    left = short_duration(held.expires_at.timestamp() - board.now)
    note = f", {quoted(held.note)}" if held.note else ""
    return f"{held.name} is claimed by {held.holder} ({left} left{note})"


def _as_claim(row: Row) -> Claim:
    times = stored_time(row["claimed_at"]), stored_time(row["expires_at"])
    return Claim(row["name"], row["holder"], row["note"], *times)


def _claim_name(given: str, location: WorkLocation) -> str:
    """The normal form of a name, path or glob.

    A path starts at the project's root, unless it is absolute or begins with `./`, `../` or `~/`.
    """
    name = given.strip().replace(os.sep, "/")
    if os.path.isabs(name) or name.partition("/")[0] in (".", "..", "~"):
        name = location.relative(os.path.expanduser(name)) or ".."
    name = checked_text(name and posixpath.normpath(name), "a claim's name", LONGEST_NAME)
    if name.partition("/")[0] == "..":
        raise CoordinationError(
            f"{peer_text(given)} is outside the project {location.worktree}; "
            "claim it from its own project"
        )
    return "**" if name == "." else name
