"""Secrets that are recognised by their name: `password=x`, `"api_key": "x"`, or a table label."""

import re
from collections.abc import Iterator
from functools import cache

from agent_session_context.text.masking.heuristics import (
    JUDGED_LENGTH,
    LAST_WORDS,
    LONGEST_NAME,
    QUALIFIERS,
    SecretName,
    classify,
    is_placeholder,
    is_secret_literal,
    is_stated_secret,
    looks_chosen,
    looks_generated,
    looks_like_code,
)
from agent_session_context.text.masking.secret import Secret, compiled

_SIGN = r"""(?x)
    (?: :[ ]?&?(?:str|string|String|SecretStr)[ ]?= | :?= | : ) (?![=:]) >?
    (?: (?<=:) [*_]{1,2} (?=[ ]) )?  # the end of a label in italics
    [ \t]{0,40}
    (?: [|>]-? \r?\n [ ]{1,40}  # a YAML block
      | (?P<below> \s{1,8}  # a fence, an item or a code span, under its label
          (?: ```\w{0,12} \s{1,8} (?=[^\s:]{1,200}\s{1,8}```) | [-*][ ] | (?=`[^`]) ) ) )?
"""
# Quotes may be escaped, as in JSON inside JSON. A value that was cut off ends with its line.
_QUOTED = r"""(?x)
    (?: [rbuf] | Secret(?:Str)?\( )? (?P<quote> \\{0,7} ["'`] )
    (?: (?P=quote){2} | (?<=`)`(?=[^`\s]{1,200}``) )?
    (?P<value> [^\r\n]*? )
    (?: (?<!\\) (?P<closed> (?P=quote) ) | (?=[\r\n]) | \Z )
"""
_BARE = r"""(?:[^\s"'`\\&;,]+|\\(?![nrt"'\\\s])|[&;,](?![\s"'`\\&]|$|[\w .-]{1,40}=))+"""
# As in a Kubernetes environment: `name: API_KEY`, then `value: ...`.
_NAME_OF_VALUE = r"""name[\\"']*: ?[\\"']*([\w-]+)(?:[\s,"']|\\n?)+value$"""
_LOGIN_PAIR = r"""\w{0,20}\(["'][^"'\n]{1,80}["'], ?["']([^"'\n]{1,200})["']\)"""
_CODE_AFTER_STRING = r"""\s|[),;:.\]}]+(?:[\s"'\\]|$)|\.\w+\(|\+[\w.+]+(?:[\s,;()\[`]|\\n|\+$)"""
_AS_EQUALS = bytes.maketrans(b":|", b"==")
_LONG_WORD = 12
_HEADER_VALUES = {
    "authorization": r"""(?:[A-Za-z-]{3,16} +`?)?(?P<value>[\w+/=.~:|%-]+)(?![(\[])""",
    "cookie": r"""(?P<value>[\w.-]+=[^\s"'`\\;]+(?:; ?[\w.-]+=[^\s"'`\\;]*)*)""",
}

# How far a row is followed from a name, so that a line full of names costs no more than its length.
_WIDEST_ROW = 600
_MOST_COLUMNS = 12
_LINE_BREAK = r"\n|\\n"
# A row may start with its line number, and its line break may be spelled out, as in JSON.
_MARGIN = r"[ \t\d→>]{0,20}+"
_RULER = rf"(?:{_LINE_BREAK}){_MARGIN}" + r"[|+:-][ |+:-]{0,8}--[ |+:-]*+\r?(?=\n|\\n)"
_CELL = r"""(?x)
    \| [ ]*+
    (?: [`"] ((?:[^`"|\n]|(?<=\\)\|){1,4000}) [`"] | ((?:[^\s`|\\]|\\\|){1,4000}) )
    [ ]*+ (?= [|\r\n] | (?<=[ `])\( | \\n | $ )
"""


def find_assigned(text: str, folded: bytes) -> Iterator[Secret]:
    """Yield the values in `text` that are assigned to a secret's name."""
    position = 0
    for name_end, sign in _find_signs(folded):
        if name_end < position:
            continue
        if bar := compiled(r"(?:: *)?\|").match(text, sign, sign + 20):
            yield from _find_in_table(text, bar.end() - 1)
        if text[sign] == "|":
            continue
        before = text[max(0, name_end - 2 * LONGEST_NAME) : name_end]
        name = _last_name(before)
        holds = classify(name)
        operator = compiled(_SIGN).match(text, sign) if holds else None
        if holds and operator and (secret := _read_value(text, before, name, holds, operator)):
            yield secret
            position = secret.end


def _find_signs(folded: bytes) -> list[tuple[int, int]]:
    """Return where each likely name ends, and where its `=`, `:` or `|` stands.

    Signs are few and words many, and a pattern that starts with one fixed character is searched
    several times faster than any other. So this reads the text backwards, from sign to name.
    """
    backwards = folded.translate(_AS_EQUALS)[::-1]
    if b"=" not in backwards:
        return []
    size = len(folded)
    matches = _sign_then_name().finditer(backwards)
    return [(size - match.start(1), size - match.start() - 1) for match in matches][::-1]


@cache
def _sign_then_name() -> re.Pattern[bytes]:
    words = "|".join(word[::-1] for word in LAST_WORDS)
    qualifiers = "|".join(word[::-1] for word in QUALIFIERS)
    qualified = f"(?:{qualifiers})[_-](?:{words})"
    numbered = rf"[0-9][0-9]?_?(?:{words})"
    value = "value"[::-1]
    # Quotes, the marks of Markdown, and a remark in brackets, as in `Password (staging):`.
    gap = r"""[ \t"'`*_\\\]]{0,60}+(?:\)[a-z ]{1,24}+\( [`*_]{0,2}+|)"""
    return re.compile(f"={gap}({words}|{qualified}|{numbered}|{value})".encode())


def _last_name(before: str) -> str:
    """Return the name that `before` ends with, less any escape that it is glued to."""
    word = compiled(r"(?i)(?:yek (?:ipa|terces|ssecca)\b|[\w-])*").match(before[::-1])
    name = word[0][::-1] if word else ""
    if name == "value" and (pair := compiled(_NAME_OF_VALUE).search(before)):
        return pair[1]
    is_escaped = before.endswith(f"\\{name}") and name.startswith(("n", "r", "t"))
    return name[1:] if is_escaped else name


def _read_value(
    text: str, before: str, name: str, holds: SecretName, operator: re.Match[str]
) -> Secret | None:
    start = operator.end()
    limit = start + JUDGED_LENGTH
    if holds.kind in _HEADER_VALUES:
        return _read_header(text, start, holds.kind)
    if name == "auth" and (login := compiled(_LOGIN_PAIR).match(text, start)):
        return None if is_placeholder(login[1]) else Secret(*login.span(1), "password")
    if match := compiled(_QUOTED).match(text, start, limit):
        if not _is_quoted_secret(match, holds, is_label=_is_label(text, operator)):
            return None
        whole = match.re.match(text, start) or match
        return Secret(*whole.span("value"), holds.kind)
    match = compiled(_BARE).match(text, start, limit)
    if not match:
        return None
    value = _trim(match[0])
    if value == f"{name}!":  # TypeScript, for a variable that is not null
        return None
    takes_words = _takes_words(text, before, operator, value)
    if not _is_bare_secret(value, name, holds, takes_words):
        return None
    whole = match.re.match(text, start) or match
    return Secret(start, start + len(_trim(whole[0])), holds.kind)


def _read_header(text: str, start: int, kind: str) -> Secret | None:
    pattern = compiled(r"""(?:\[?\\{0,7}["'`])?""" + _HEADER_VALUES[kind])
    match = pattern.match(text, start, start + JUDGED_LENGTH)
    if not match:
        return None
    value = match["value"]
    if kind == "cookie":
        is_secret = not all(is_placeholder(pair.partition("=")[2]) for pair in value.split(";"))
    else:
        has_scheme = compiled(r"(?i)\W*(?:bearer|basic|token) ").match(match[0])
        is_wordy = compiled(r"[A-Za-z][a-z]{0,14}\W?$").match(value)
        is_secret = not is_wordy if has_scheme else looks_generated(value)
    if not is_secret or is_placeholder(value):
        return None
    whole = pattern.match(text, start) or match
    return Secret(*whole.span("value"), kind)


def _is_label(text: str, operator: re.Match[str]) -> bool:
    """Return whether a code span follows a colon, and not JavaScript's or Go's kind of string."""
    return operator[0].startswith(":") and "=" not in operator[0] and text[operator.end()] == "`"


def _is_quoted_secret(match: re.Match[str], holds: SecretName, *, is_label: bool) -> bool:
    value = match["value"]
    # In `input("password: ")` the quote closes a string, and code follows it.
    if compiled(_CODE_AFTER_STRING).match(value):
        return False
    if not match["closed"] and compiled(r"\+[\w.+]+$").match(value):
        return False
    if is_label and not is_stated_secret(value, holds, takes_words=True):
        return False
    was_cut = not match["closed"] and match.end() < match.endpos
    return is_secret_literal(value, holds) and (not was_cut or looks_chosen(value))


def _is_bare_secret(value: str, name: str, holds: SecretName, takes_words: bool) -> bool:
    if takes_words and name.isupper():
        return _is_environment_secret(value, holds)
    if not is_secret_literal(value, holds):
        return False
    if takes_words and holds.certain and compiled(r"[A-Za-z0-9-]+$").match(value):
        return True
    if takes_words and holds.certain and compiled(r"\w+$").match(value):
        return classify(value) is None
    return not looks_like_code(value) and looks_chosen(value)


def _is_environment_secret(value: str, holds: SecretName) -> bool:
    """Judge `NAME=value`, where nearly anything is a literal."""
    code = r"(?:os|process|settings|self|config|env|args)\.|[\w.]+[(\[]$|[(\[{]"
    if is_placeholder(value) or compiled(code).match(value):
        return False
    return is_secret_literal(value, holds) or (holds.kind == "token" and len(value) >= _LONG_WORD)


def _takes_words(text: str, before: str, operator: re.Match[str], value: str) -> bool:
    """Return whether a plain word here is a value, as in shell and YAML, and not a variable."""
    end = operator.end() + len(value)
    after = text[end : end + 2]
    if operator["below"]:
        return "```" in operator["below"] and value.islower()
    if operator[0] == "=" and before.endswith(text[operator.start() - 1]):
        return not after.startswith((",", ")", "]"))
    ends_line = after[:1] in "\r\n" or after in ("\\n", " #")
    if not ends_line or not compiled(r":[*_]* ").match(operator[0]) or "=" in operator[0]:
        return False
    is_type = compiled(r"(?:[A-Z][a-z]+){2,}$").match(value)
    starts_line = compiled(r"(?:^|\n|\\n)[ \t\d→+>*.-]{0,60}+[\w.-]{1,64}$").search(before)
    return bool(starts_line) and not is_type


def _trim(value: str) -> str:
    """Drop the punctuation of the sentence or expression around an unquoted value."""
    return value.rstrip(".,:)]}" if value.startswith("<") else ".,:)]}>")


def _find_in_table(text: str, bar: int) -> Iterator[Secret]:
    """Yield the secrets beside or below the cell that ends at `bar`, if it names a secret."""
    before = text[max(0, bar - _WIDEST_ROW) : bar].rpartition("\n")[2].rpartition("\\n")[2]
    earlier, opening, label = before.rpartition("|")
    label = label.strip(" `*_:")
    if not opening or not compiled(rf"[\w .-]{{1,{LONGEST_NAME}}}$").match(label):
        return
    if (holds := classify(label)) is None:
        return
    end = _line_end(text, bar, bar + _WIDEST_ROW)
    if ruler := compiled(_RULER).match(text, end):
        if (column := earlier.count("|")) < _MOST_COLUMNS:
            yield from _in_column(text, ruler.end(), column, holds)
        return
    if not compiled(rf'(?:[^|]*"(?=\| ))?{_MARGIN}[+-]?\|').match(before):
        return  # a pipeline, or a regular expression
    # "Reset password" may be a task, whose cells are its state and its commit.
    is_name = " " not in label or holds.kind != "password"
    for place, cell in enumerate(_bars(text, bar, end, _MOST_COLUMNS if is_name else 1)):
        yield from _in_cell(text, cell, holds, takes_words=is_name and place == 0)


def _in_column(text: str, position: int, column: int, holds: SecretName) -> Iterator[Secret]:
    while position < len(text) and not compiled(_RULER).match(text, position):
        start = position + (1 if text[position] == "\n" else len(r"\n"))
        position = _line_end(text, start, len(text))
        if not (bars := _bars(text, start, position, column + 1)):
            return
        if len(bars) > column:
            yield from _in_cell(text, bars[column], holds, takes_words=True)


def _in_cell(text: str, bar: int, holds: SecretName, *, takes_words: bool) -> Iterator[Secret]:
    cell = compiled(_CELL).match(text, bar)
    if cell is None or (group := cell.lastindex) is None:
        return
    value, is_quoted = cell[group][:JUDGED_LENGTH], group == 1
    is_telling = is_quoted or (holds.kind == "password" and value.islower())
    if is_stated_secret(value, holds, takes_words=takes_words and is_telling):
        yield Secret(*cell.span(group), holds.kind)


def _bars(text: str, start: int, end: int, most: int) -> list[int]:
    bars: list[int] = []
    while len(bars) < most and (bar := text.find("|", start, end)) >= 0:
        bars.append(bar)
        start = bar + 1
    return bars


def _line_end(text: str, start: int, limit: int) -> int:
    found = compiled(_LINE_BREAK).search(text, start, limit)
    return found.start() if found else min(limit, len(text))
