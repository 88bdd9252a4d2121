"""Terminal escape sequences: colours, cursor moves, window titles and links."""

import re
from collections.abc import Iterator
from functools import cache

# Each is a pattern for ESC, and one for BEL.
_REAL = (r"\x1b", r"\x07")
# As JSON, `repr`, a shell script or `cat -v` spells them. Nested JSON doubles the backslashes.
_ANY = (
    r"(?:\x1b|\\\\{0,7}(?:u001[bB]|x1[bB]|033|e)|\^\[)",
    r"(?:\x07|\\{1,8}(?:u0007|x07|007|a)|\^G)",
)
# One character is found many times faster than any pattern, and a fixed start comes next.
_SIGNS = (("\x1b", ""), ("\\", r"\\(?:u001[bB]|x1[bB]|033|e)[\[\](]"), ("^", r"\^\[[\[\](]"))
_compiled = cache(re.compile)


def strip_escapes(text: str) -> str:
    """The text without its escape sequences. One that is only spelled out, as in code, stays."""
    return _sequence(*_REAL).sub("", text) if "\x1b" in text else text


def find_escapes(text: str) -> Iterator[re.Match[str]]:
    """Each sequence, real or spelled out. The group `string` is a title or a link's address."""
    for character, pattern in _SIGNS:
        if character in text and _compiled(pattern).search(text):
            return _sequence(*_ANY).finditer(text)
    return iter(())


@cache
def _sequence(escape: str, bell: str) -> re.Pattern[str]:
    return re.compile(
        rf"""{escape} (?:
              \[ [0-?]*+ [ -/]?+ [@-~]
            | \] (?P<string> (?:(?!{escape}|{bell}).)* ) (?: {bell} | {escape}\\\\? )
            | [()][0AB] | (?<=\x1b)[78=>] )""",
        re.VERBOSE,
    )
