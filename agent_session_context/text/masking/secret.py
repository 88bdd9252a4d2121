"""What every scanner shares: a found secret, its marker, and lazily compiled patterns."""

import re
from collections.abc import Callable
from functools import cache
from typing import NamedTuple

MARKER_START = "[REDACTED:"
MARKER = r"\[REDACTED:[a-z0-9-]{1,40}\]"


class Secret(NamedTuple):
    """The secret at `text[start:end]`. It never holds the value, so it is safe to log."""

    start: int
    end: int
    kind: str


def marker(kind: str) -> str:
    """Return the text that stands in for a secret of this kind."""
    return f"{MARKER_START}{kind}]"


def replaced(text: str, secrets: list[Secret], stand_in: Callable[[Secret], str]) -> str:
    """Return `text` with each of these secrets, which are in order, replaced."""
    pieces = []
    position = 0
    for secret in secrets:
        pieces += [text[position : secret.start], stand_in(secret)]
        position = secret.end
    pieces.append(text[position:])
    return "".join(pieces)


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use; compiling them all would dominate start-up."""
    return re.compile(pattern, re.ASCII)
