"""Patterns in which `*` is the only special character.

Rules may come from a cloned repository, so matching must never backtrack.
"""


def matches(pattern: str, text: str) -> bool:
    """Tell whether the whole text fits the pattern."""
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
    """Return the longest text that everything which fits the pattern contains."""
    return max(pattern.split("*"), key=len)
