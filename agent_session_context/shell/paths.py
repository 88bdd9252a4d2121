"""Where a shell word points, and whether a rule's path pattern covers that place.

A path that starts from something unknown, such as a variable, stays relative. It can then fit a
pattern that holds at any depth, but is never mistaken for the home folder or the project.
"""

import posixpath
import re
from functools import lru_cache
from typing import NamedTuple

from agent_session_context.text import globs

# The shell reader writes these for the values that it knows, and for all that it does not.
HOME = "${HOME}"
WORKING_DIR = "${PWD}"
PROJECT_ROOT = "${PROJECT_ROOT}"
UNKNOWN = "${UNKNOWN}"
VARIABLE = "${VARIABLE}"
TEMPORARY = "/tmp"

ANY_DEPTH = "**"
LONGEST_PATH = 4096

_REPEATED_ANY_DEPTH = re.compile(r"(?:\*\*/){2,}")


class Places(NamedTuple):
    """The absolute folders that words and patterns can refer to."""

    home: str
    project: str | None
    config: str | None


def resolve(word: str, cwd: str, places: Places) -> str:
    """Return the normalised path that a shell word names when used in `cwd`."""
    known = {HOME: places.home, WORKING_DIR: cwd, PROJECT_ROOT: places.project or UNKNOWN}
    for marker, folder in known.items():
        if word.startswith(marker):
            path = folder + word.removeprefix(marker)
            break
    else:
        path = word if word.startswith("$") else posixpath.join(cwd, word)
    path = posixpath.normpath(path).replace("//", "/")
    return path if len(path) <= LONGEST_PATH else UNKNOWN


def covers(pattern: str, path: str, places: Places) -> bool:
    """Tell whether the path is one that the pattern names, or lies inside one."""
    wanted = _pattern_segments(pattern, places)
    if wanted is None:
        return False
    return len(wanted) in _positions_reached(wanted, _segments(path), inside_counts=True)


def is_or_holds(path: str, pattern: str, places: Places) -> bool:
    """Tell whether removing the path with all that it holds removes what the pattern names."""
    return _takes(path, pattern, places, inside_counts=False)


def overlaps(path: str, pattern: str, places: Places) -> bool:
    """Tell whether the path is what the pattern names, holds it, or lies inside it."""
    return _takes(path, pattern, places, inside_counts=True)


def _takes(path: str, pattern: str, places: Places, *, inside_counts: bool) -> bool:
    wanted = _pattern_segments(pattern, places)
    if wanted is None:
        return False
    segments = _segments(path)
    reached = _positions_reached(wanted, segments, inside_counts=inside_counts)
    if len(wanted) in reached:
        return True
    # Any folder might hold a `**/name`, so only the fixed start of a pattern has known parents.
    fixed = wanted.index(ANY_DEPTH) if ANY_DEPTH in wanted else len(wanted)
    return bool(reached) and len(segments) <= fixed


def _segments(path: str) -> list[str]:
    return path.rstrip("/").split("/")


@lru_cache(maxsize=1024)
def _pattern_segments(pattern: str, places: Places) -> list[str] | None:
    """Anchor a pattern as `.gitignore` would. None means that its folder is not known."""
    first, *rest = _segments(_REPEATED_ANY_DEPTH.sub("**/", pattern))
    anchors = {"~": places.home, "{project}": places.project, "{config}": places.config}
    anchors["."] = places.project
    if first in ("", ANY_DEPTH):
        return [first, *rest]
    if first in anchors:
        folder = anchors[first]
    elif rest:
        folder, rest = places.project, [first, *rest]
    else:
        return [ANY_DEPTH, first]
    return None if folder is None else _segments(folder) + rest


def _positions_reached(wanted: list[str], segments: list[str], *, inside_counts: bool) -> set[int]:
    """Return each number of pattern segments that the path's segments can use up."""
    reached = {0}
    for segment in segments:
        if not reached or (inside_counts and len(wanted) in reached):
            break
        following: set[int] = set()
        for position in reached:
            while position < len(wanted) and wanted[position] == ANY_DEPTH:
                following.update((position, position + 1))
                position += 1
            is_fixed = ANY_DEPTH not in wanted[:position]
            if position < len(wanted) and _fits(wanted[position], segment, is_fixed=is_fixed):
                following.add(position + 1)
        reached = following
    return reached


def _fits(wanted: str, segment: str, *, is_fixed: bool) -> bool:
    if globs.matches_stars(wanted, segment):
        return True
    # The path may be a shell glob itself. Those skip hidden names unless they start with a dot.
    is_skipped = wanted.startswith(".") and not segment.startswith(".")
    glob = segment.replace("[!.]", "").replace("[^.]", "").replace("??*", "*")
    # A name that may stand at any depth is seldom in the folder that `*` or `.*` is used on.
    is_too_vague = not is_fixed and glob.startswith(("*", ".*"))
    return (
        bool(wanted) and not is_skipped and not is_too_vague and globs.matches_stars(glob, wanted)
    )
