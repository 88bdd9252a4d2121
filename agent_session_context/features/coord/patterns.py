"""Whether two claims, or a claim and a file, can mean the same file.

`*` and `?` stay within a name and `**` crosses folders. Brackets and braces are plain text, since
web frameworks put them in file names. Nothing here backtracks.
"""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Callable, Sequence

_ANY_DEPTH = "**"


def overlap(first: str, second: str) -> bool:
    """Whether some path falls under both claims."""
    return covers(first, second) or covers(second, first)


def covers(claim: str, path: str) -> bool:
    """Whether a claim names this path, or a folder that the path is in. Both may be globs."""
    claimed, names = _segments(claim), _segments(path)
    folders = [names[:end] for end in range(1, len(names)) if not is_glob(names[end - 1])]
    return any(_meet(claimed, part, _ANY_DEPTH, _names_meet) for part in (names, *folders))


def is_glob(name: str) -> bool:
    """Whether a name has a wildcard in it."""
    return "*" in name or "?" in name


def _segments(name: str) -> list[str]:
    """As in `.gitignore`, a glob with no slash applies in every folder."""
    return [_ANY_DEPTH, name] if is_glob(name) and "/" not in name else name.split("/")


def _names_meet(first: str, second: str) -> bool:
    if not (is_glob(first) or is_glob(second)):
        return first == second
    return _meet(first, second, "*", lambda one, other: one == other or "?" in (one, other))


def _meet(
    first: Sequence[str], second: Sequence[str], star: str, agree: Callable[[str, str], bool]
) -> bool:
    """Whether something fits both sequences, where `star` stands for any run of items."""
    waiting, seen = [(0, 0)], set()
    while waiting:
        here, there = place = waiting.pop()
        if place in seen or here > len(first) or there > len(second):
            continue
        seen.add(place)
        items = (*first[here : here + 1], *second[there : there + 1])
        if not items:
            return True
        if star in items:
            waiting += [(here + 1, there), (here, there + 1)]
        elif len(items) == 2 and agree(*items):
            waiting.append((here + 1, there + 1))
    return False
