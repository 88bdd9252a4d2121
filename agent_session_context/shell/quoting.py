"""Removal of the shell's backslash escapes."""

import re

_UNQUOTED = re.compile(r"\\\n|\\(.)")
_DOUBLE_QUOTED = re.compile(r'\\\n|\\([$`"\\])')
_HEREDOC = re.compile(r"\\\n|\\([$`\\])")
_C_STYLE = re.compile(r"\\(?:(?:x|u00)([0-9a-fA-F]{1,2})|([0-7]{1,3})|([nrt\\'\"]))")
_CONTROL_CHARACTERS = {"n": "\n", "r": "\r", "t": "\t"}


def unescape_bare(text: str) -> str:
    """Unescape text that stands outside quotes."""
    return _UNQUOTED.sub(r"\1", text)


def unescape_double_quoted(text: str) -> str:
    """Unescape text that stands between double quotes."""
    return _DOUBLE_QUOTED.sub(r"\1", text)


def unescape_heredoc(text: str) -> str:
    """Unescape the body of a here-document whose delimiter is not quoted."""
    return _HEREDOC.sub(r"\1", text)


def unescape_c_style(text: str) -> str:
    """Unescape as `$'...'`, `printf` and `echo -e` do."""
    return _C_STYLE.sub(_c_style_character, text)


def _c_style_character(escape: re.Match[str]) -> str:
    hexadecimal, octal, letter = escape.groups()
    if hexadecimal:
        return chr(int(hexadecimal, 16))
    if octal:
        return chr(int(octal, 8))
    return _CONTROL_CHARACTERS.get(letter, letter)
