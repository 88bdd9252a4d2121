"""Escapes recorded text for a terminal, JSON and Markdown, and finds ANSI escape sequences."""

import re
from collections.abc import Iterator
from functools import cache

from agent_session_context.text.lazy_regex import lazy_regex

# Controls, the marks that reorder text, and what some programs take for a line break.
_BEYOND_ASCII = "\x7f-\x9f\u2028\u2029\u202a-\u202e\u2066-\u2069"
_UNSAFE = lazy_regex(f"[\x00-\x08\x0b-\x1f{_BEYOND_ASCII}]")
_UNSAFE_IN_JSON = lazy_regex(f"[{_BEYOND_ASCII}]")
_MARKUP = lazy_regex(r"[\\`*\[\]<>|~&!#$]|(?<![^\W_])_|_(?![^\W_])|:(?=//)|(?<=www)\.|^[-+=]")
_ORDERED_ITEM = lazy_regex(r"^(\d+)([.)])")
_BACKTICKS = lazy_regex("`+")

# Each is a pattern for ESC, and one for BEL.
_REAL_CONTROLS = (r"\x1b", r"\x07")
# As JSON, `repr`, a shell script or `cat -v` spells them. Nested JSON doubles the backslashes.
_ANY_CONTROLS = (
    r"(?:\x1b|\\\\{0,7}(?:u001[bB]|x1[bB]|033|e)|\^\[)",
    r"(?:\x07|\\{1,8}(?:u0007|x07|007|a)|\^G)",
)
# One character is found many times faster than any pattern, and a fixed start comes next.
_PREFILTERS = (
    ("\x1b", lazy_regex("")),
    ("\\", lazy_regex(r"\\(?:u001[bB]|x1[bB]|033|e)[\[\](]")),
    ("^", lazy_regex(r"\^\[[\[\](]")),
)


def printable(text: str) -> str:
    """Show control characters as escapes. Line breaks and tabs stay."""
    return _UNSAFE.sub(_as_escape, text.replace("\r\n", "\n"))


def storable(text: str) -> str:
    """The text without what SQLite cannot hold: NULs, and the bytes of a name that is not UTF-8."""
    return text.encode(errors="replace").decode().replace("\0", " ")


def one_line(text: str) -> str:
    """Printable text with each run of white space as one space."""
    return " ".join(printable(text).split())


def escape_json(encoded: str) -> str:
    """Escape, without changing its value, what JSON leaves raw but a terminal would act on."""
    if encoded.isascii() and "\x7f" not in encoded:
        return encoded
    return _UNSAFE_IN_JSON.sub(lambda found: f"\\u{ord(found[0]):04x}", encoded)


def markdown_text(text: str) -> str:
    """One line in which nothing is markup, HTML or a link."""
    return _ORDERED_ITEM.sub(r"\1\\\2", _MARKUP.sub(r"\\\g<0>", one_line(text)))


def markdown_code(text: str) -> str:
    """An inline code span that the text cannot end."""
    line = one_line(text)
    ticks = _longer_than_any_in(line, 1)
    return f"{ticks} {line} {ticks}" if "`" in line or not line else f"`{line}`"


def markdown_block(text: str, language: str = "text") -> str:
    """A fenced block that the text cannot end."""
    fence = _longer_than_any_in(text, 3)
    return f"{fence}{language}\n{printable(text)}\n{fence}"


def strip_escapes(text: str) -> str:
    """The text without ANSI escape sequences. One that is only spelled out, as in code, stays."""
    return _sequence(*_REAL_CONTROLS).sub("", text) if "\x1b" in text else text


def find_escapes(text: str) -> Iterator[re.Match[str]]:
    """Each sequence, real or spelled out. The group `string` is a title or a link's address."""
    for character, pattern in _PREFILTERS:
        if character in text and pattern.search(text):
            return _sequence(*_ANY_CONTROLS).finditer(text)
    return iter(())


def _longer_than_any_in(text: str, least: int) -> str:
    return "`" * max(least, max(map(len, _BACKTICKS.findall(text)), default=0) + 1)


def _as_escape(found: re.Match[str]) -> str:
    return found[0].encode("unicode_escape").decode()


@cache
def _sequence(escape: str, bell: str) -> re.Pattern[str]:
    return re.compile(
        rf"""{escape} (?:
              \[ [0-?]*+ [ -/]?+ [@-~]
            | \] (?P<string> (?:(?!{escape}|{bell}).)* ) (?: {bell} | {escape}\\\\? )
            | [()][0AB] | (?<=\x1b)[78=>] )""",
        re.VERBOSE,
    )
