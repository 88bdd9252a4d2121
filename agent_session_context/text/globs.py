"""The two dialects of glob that users have stored. They differ, so neither can replace the other.

A *star pattern*, as in a gate's rule, has only `*`, which matches any text.

A *path glob*, as in a claim, has `*` and `?`, which stay within a name, and `**`, which crosses
folders. Brackets and braces are plain text, since web frameworks put them in file names.

A pattern may come from a cloned repository, so nothing here backtracks.
"""

from collections.abc import Callable, Sequence

ANY_DEPTH = "**"


def matches_stars(pattern: str, text: str) -> bool:
    """Whether the whole text matches a star pattern."""
    if "*" not in pattern:
        return pattern == text
    first, *middle, last = pattern.split("*")
    position, end = len(first), len(text) - len(last)
    if position > end or not text.startswith(first) or not text.endswith(last):
        return False
    for piece in middle:
        position = text.find(piece, position, end)
        if position < 0:
            return False
        position += len(piece)
    return True


def longest_literal(pattern: str) -> str:
    """The longest text that every match of a star pattern contains."""
    return max(pattern.split("*"), key=len)


def overlap(first: str, second: str) -> bool:
    """Whether some path falls under both path globs."""
    return covers(first, second) or covers(second, first)


def covers(glob: str, path: str) -> bool:
    """Whether a path glob names this path, or a folder above it. The path may be a glob too."""
    wanted, names = _segments(glob), _segments(path)
    folders = [names[:end] for end in range(1, len(names)) if not is_glob(names[end - 1])]
    return any(_intersect(wanted, part, ANY_DEPTH, _names_intersect) for part in (names, *folders))


def is_glob(name: str) -> bool:
    """Whether a name has a wildcard in it."""
    return "*" in name or "?" in name


def _segments(name: str) -> list[str]:
    """As in `.gitignore`, a glob with no slash applies in every folder."""
    return [ANY_DEPTH, name] if is_glob(name) and "/" not in name else name.split("/")


def _names_intersect(first: str, second: str) -> bool:
    if not (is_glob(first) or is_glob(second)):
        return first == second
    return _intersect(first, second, "*", lambda one, other: one == other or "?" in (one, other))


def _intersect(
    first: Sequence[str], second: Sequence[str], star: str, agree: Callable[[str, str], bool]
) -> bool:
    """Whether something matches both sequences, where `star` stands for any run of items."""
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
