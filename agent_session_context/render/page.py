"""Terminal layout for every text view: colours, wrapping, columns and the width of text."""

import re
import unicodedata
from collections.abc import Iterable, Iterator, Sequence
from dataclasses import dataclass
from typing import Literal

from agent_session_context.text.escaping import one_line, printable, strip_escapes

Style = Literal["plain", "bold", "dim", "red", "green", "yellow", "blue", "magenta", "cyan"]

STATUS_STYLES: dict[str, Style] = {
    "ok": "green",
    "error": "red",
    "rejected": "yellow",
    "interrupted": "yellow",
    "cancelled": "dim",
    "pending": "cyan",
    "unknown": "dim",
}
_CODES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "blue": 34}
_CODES |= {"magenta": 35, "cyan": 36}
_WORD = re.compile(r" *[^ ]+")
_NARROWEST = 16


@dataclass(frozen=True, slots=True)
class Page:
    """The output's width and use of colour. Every method but `paint` escapes recorded text."""

    width: int = 80
    colour: bool = False

    def paint(self, text: str, style: Style) -> str:
        """Text that is already printable, in a style if colour is on."""
        if self.colour and text and style != "plain":
            return f"\x1b[{_CODES[style]}m{text}\x1b[0m"
        return text

    def title(self, text: str, style: Style = "bold") -> str:
        """One line that is never wrapped, so that an id in it can be copied."""
        return self.paint(one_line(text), style)

    def heading(self, text: str, note: str = "") -> Iterator[str]:
        """A blank line, then a section's name with a quieter note beside it."""
        yield ""
        yield f"{self.paint(text, 'bold')}  {self.paint(one_line(note), 'dim')}".rstrip()

    def wrap(
        self, text: str, indent: int = 0, style: Style = "plain", first: str = ""
    ) -> list[str]:
        """Any text, fitted to the page with its own line breaks kept.

        `first` stands in the first line's indent, as a bullet or a label does.
        """
        room = max(_NARROWEST, self.width - indent)
        lines = [
            piece
            for line in printable(text).expandtabs(4).split("\n")
            for piece in _wrapped(line.rstrip(), room)
        ]
        margins = [pad(first, indent), *[" " * indent] * (len(lines) - 1)]
        painted = (self.paint(line, style) for line in lines)
        return [f"{margin}{line}".rstrip() for margin, line in zip(margins, painted, strict=True)]

    def facts(self, facts: Iterable[tuple[str, str]]) -> Iterator[str]:
        """Names with their values lined up beside them."""
        facts = list(facts)
        indent = max((len(name) for name, _ in facts), default=0) + 2
        for name, value in facts:
            yield from self.wrap(value, indent, first=self.paint(name, "dim"))

    def table(self, rows: Sequence[Sequence[str]], align: str, indent: int = 2) -> Iterator[str]:
        """Columns of printable cells, two spaces apart. `align` has a `<` or `>` for each."""
        widths = [max(map(width_of, column)) for column in zip(*rows, strict=True)]
        for row in rows:
            cells = map(pad, row, widths, align)
            yield (" " * indent + "  ".join(cells)).rstrip()


def width_of(text: str) -> int:
    """The columns that text takes on a terminal, colour aside."""
    text = strip_escapes(text)
    return len(text) if text.isascii() else sum(map(_columns, text))


def pad(text: str, width: int, align: str = "<") -> str:
    """Fill text out to a width."""
    fill = " " * (width - width_of(text))
    return fill + text if align == ">" else text + fill


def clip(text: str, width: int, *, keep_end: bool = False) -> str:
    """Any text as one printable line of at most `width` columns, with `…` where it was cut."""
    line = one_line(text)
    if len(line) <= 2 * width and width_of(line) <= width:
        return line
    if keep_end:
        return "…" + line[len(line) - _fitting(line[::-1], width - 1) :]
    return line[: _fitting(line, width - 1)].rstrip() + "…"


def _wrapped(line: str, room: int) -> Iterator[str]:
    current, used = "", 0
    for word in _WORD.findall(line) if width_of(line) > room else [line]:
        if current and used + width_of(word) > room:
            yield current
            current, used, word = "", 0, word.lstrip(" ")
        start = 0
        while (end := start + _fitting(word[start : start + 2 * room], room)) < len(word):
            after_slash = word.rfind("/", start + room // 2, end) + 1
            yield word[start : after_slash or end]
            start = after_slash or end
        current, used = current + word[start:], used + width_of(word[start:])
    yield current


def _fitting(text: str, room: int) -> int:
    """How many leading characters fit."""
    if text.isascii():
        return max(0, min(len(text), room))
    for count, character in enumerate(text):
        room -= _columns(character)
        if room < 0:
            return count
    return len(text)


def _columns(character: str) -> int:
    if unicodedata.category(character) in ("Mn", "Me", "Cf"):
        return 0
    return 2 if unicodedata.east_asian_width(character) in "WF" else 1
