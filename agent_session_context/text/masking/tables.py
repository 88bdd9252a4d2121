"""Secrets in a table: beside the cell that names them, or in the column that it heads."""

from collections.abc import Iterator

from agent_session_context.text.masking.names import (
    LONGEST_NAME,
    SecretName,
    classify,
    is_stated_secret,
)
from agent_session_context.text.masking.patterns import compiled
from agent_session_context.text.masking.secret import Secret
from agent_session_context.text.masking.values import JUDGED_LENGTH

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


def find_in_table(text: str, bar: int) -> Iterator[Secret]:
    """Yield what the cell that ends at `bar` names, if it is a cell that names secrets."""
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
