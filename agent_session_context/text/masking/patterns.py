"""What the scanners share to stay cheap: late compilation and byte views of the text."""

import re
from functools import cache


@cache
def compiled(pattern: str) -> re.Pattern[str]:
    """Compile a pattern on first use; compiling them all would dominate start-up."""
    return re.compile(pattern, re.ASCII)


def fold(text: str) -> bytes:
    """Return lower-case ASCII with one byte for each character, so that offsets carry over."""
    return text.encode("ascii", "replace").lower()
