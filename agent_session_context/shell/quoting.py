"""Undoes the shell's quoting: backslash escapes, and here-documents.

Here-documents are taken out of the text before it is parsed. tree-sitter-bash rejects or misreads
many valid ones (`cat <<E; ls`, `psql <<E -d x > log`, two on a line, a body that starts with a
backslash), and is quadratic on long lines in them.
"""

import re
from collections.abc import Iterator, Set
from typing import NamedTuple

from agent_session_context.system.deadline import Deadline
from agent_session_context.text.lazy_regex import lazy_regex

_UNQUOTED = lazy_regex(r"\\\n|\\(.)")
_DOUBLE_QUOTED = lazy_regex(r'\\\n|\\([$`"\\])')
_IN_HEREDOC = lazy_regex(r"\\\n|\\([$`\\])")
_C_STYLE = lazy_regex(r"\\(?:(?:x|u00)([0-9a-fA-F]{1,2})|([0-7]{1,3})|([nrt\\'\"]))")
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}

_HEREDOC_OPERATOR = lazy_regex(rb"""(?<!<)<<(-?)[ \t]*((?:'[^'\n]*'|"[^"\n]*"|[\w.@%+:!\\-])++)""")
_REST_OF_LINE = lazy_regex(rb"(?:[^\\\n]++|\\.?)*+\n?", re.DOTALL)
_QUOTES = b"'\"\\"
_PLACEHOLDER = b"<_ "
_SUBSTITUTION_MARK = lazy_regex(r"\\.|\$\(|[()`]", re.DOTALL)


class Heredoc(NamedTuple):
    """A body, whether substitutions run in it, and where its `<<` stood in the original text."""

    body: str
    expands: bool
    origin: int


def unescape_bare(text: str) -> str:
    """Unescape text that stands outside quotes."""
    return _UNQUOTED.sub(r"\1", text)


def unescape_double_quoted(text: str) -> str:
    """Unescape text that stands between double quotes."""
    return _DOUBLE_QUOTED.sub(r"\1", text)


def unescape_heredoc(text: str) -> str:
    """Unescape the body of a here-document whose delimiter is not quoted."""
    return _IN_HEREDOC.sub(r"\1", text)


def unescape_c_style(text: str) -> str:
    """Unescape as `$'...'`, `printf` and `echo -e` do."""
    return _C_STYLE.sub(_c_style_character, text)


def lift_heredocs(
    source: bytes, ignored: Set[int], deadline: Deadline
) -> tuple[bytes, dict[int, Heredoc]]:
    """Replace each here-document by a plain `<` redirection, and return them by its offset.

    Quotes are not understood here. The caller checks each result against the syntax tree, and
    tries again with the origin of a false one in `ignored`.
    """
    lifted = bytearray()
    heredocs = {}
    position = 0
    while first := _HEREDOC_OPERATOR.search(source, position):
        rest = _REST_OF_LINE.match(source, first.end())
        line_end = body_start = rest.end() if rest else len(source)
        for operator in _HEREDOC_OPERATOR.finditer(source, first.start(), line_end):
            deadline.check()
            terminator = _terminator(operator).search(source, body_start)
            if terminator is None or operator.start() in ignored:
                continue
            body = source[body_start : terminator.start()].decode()
            is_quoted = any(quote in operator[2] for quote in _QUOTES)
            lifted += source[position : operator.start()]
            heredocs[len(lifted)] = Heredoc(body, not is_quoted, operator.start())
            lifted += _PLACEHOLDER
            position, body_start = operator.end(), terminator.end()
        lifted += source[position:line_end]
        position = body_start
    return bytes(lifted) + source[position:], heredocs


def substitutions(body: str) -> Iterator[str]:
    """Yield the text of each outermost `$(...)` and backtick pair in an expanding body."""
    start = depth = 0
    in_backticks = False
    for mark in _SUBSTITUTION_MARK.finditer(body):
        if mark[0] == "`" and not depth:
            if in_backticks:
                yield body[start : mark.start()]
            in_backticks, start = not in_backticks, mark.end()
        elif mark[0] == "$(" and not depth and not in_backticks:
            depth, start = 1, mark.end()
        elif depth and mark[0] in ("$(", "("):
            depth += 1
        elif depth and mark[0] == ")":
            depth -= 1
            if not depth:
                yield body[start : mark.start()]


def _c_style_character(escape: re.Match[str]) -> str:
    hexadecimal, octal, letter = escape.groups()
    if hexadecimal:
        return chr(int(hexadecimal, 16))
    if octal:
        return chr(int(octal, 8))
    return _CONTROL_CHARACTERS.get(letter, letter)


def _terminator(operator: re.Match[bytes]) -> re.Pattern[bytes]:
    indent = rb"\t*" if operator[1] else b""
    delimiter = re.escape(operator[2].translate(None, _QUOTES))
    return re.compile(b"^" + indent + delimiter + rb"(?=\)|$)", re.MULTILINE)
