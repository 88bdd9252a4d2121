"""Checks what a caller gives before it is stored."""

import os
import posixpath

from agent_session_context.features.coord.location import WorkLocation
from agent_session_context.features.coord.peer_text import peer_text, safe_line
from agent_session_context.features.coord.values import CoordinationError

LONGEST_TEXT = 1000
LONGEST_NAME = 300


def checked_text(text: str, what: str, most: int = LONGEST_TEXT) -> str:
    """One masked line. Too long a text is refused, since a cut could change what it says."""
    line = safe_line(text)
    if not line:
        raise CoordinationError(f"{what} is empty; give it some text")
    if len(line) > most:
        raise CoordinationError(f"{what} is over {most:,} characters; shorten it")
    return line


def checked_note(note: str | None) -> str | None:
    """Like `checked_text`, for a note that may be left out."""
    return checked_text(note, "the note") if note and note.strip() else None


def claim_name(given: str, location: WorkLocation) -> str:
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
