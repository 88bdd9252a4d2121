"""Shortens text, and marks each cut in place. Mask first: a cut can hide a secret's shape."""

import re
from collections.abc import Iterable

from agent_session_context.text.lazy_regex import lazy_regex
from agent_session_context.text.masking import mask, mask_end, mask_start

Slice = tuple[int, int]
"""A start and an end in a text."""

GAP = "[…] "
"""Marks a cut whose length does not matter."""

_SMALLEST_GAP = 32  # the note that stands for a gap is about this long
_UNREAD = lazy_regex(r"\[… (\d{1,3}(?:,\d{3}){0,3}) characters not read …\]")
_LINK = lazy_regex(r"(?<![A-Za-z0-9_\]])\[([^\[\]\n]+)\]\([^()\s]+\)")  # not `calls[i](x)`
_LINE = lazy_regex(r"^[ \t]*(#*)[ \t]*(.*\w.*)", re.MULTILINE)
_SECTION_NAMES = (
    "plan",
    "implementation plan",
    "context",
    "summary",
    "overview",
    "goal",
    "problem",
)


def plan_title(text: str) -> str:
    """A plan's heading, or its first line that is more than the name of a section."""
    for line in _LINE.finditer(text):
        if not (line[1] and line[2].strip("*: \r").lower() in _SECTION_NAMES):
            return line[2].strip()
    return ""


def without_links(text: str) -> str:
    """The text with each Markdown link, as editors write a mention of a file, cut to its label."""
    return _LINK.sub(r"\1", text)


def masked_ends(text: str, most: int) -> str:
    """The masked text; of one that is over `most` characters, only its ends, in constant time."""
    if len(text) <= most:
        return mask(text)
    start, end = mask_start(text, most // 4), mask_end(text, most // 4)
    return f"{start}[… {max(0, len(text) - len(start) - len(end)):,} characters not read …]{end}"


def shorten(text: str, most: int | None) -> tuple[str, int]:
    """The start and end of a text in at most `most` characters, and how many were left out."""
    if most is None or len(text) <= most:
        return text, 0
    kept = most - len(_gap(_width(text, 0, len(text))))
    if kept < 2:
        return text[:most], len(text) - most
    head, omitted = kept // 2, len(text) - kept
    return text[:head] + _gap(_width(text, head, head + omitted)) + text[head + omitted :], omitted


def excerpt(text: str, slices: Iterable[Slice], mark: str = "") -> tuple[str, int]:
    """The given slices, which may overlap, and how many characters were left out.

    Each gap says how long it is, unless there is a `mark` for it.
    """
    pieces, omitted, done = [], 0, 0
    for start, end in [*sorted(slices), (len(text), len(text))]:
        if start - done > _SMALLEST_GAP:
            pieces.append(mark or _gap(_width(text, done, start)))
            omitted += start - done
            done = start
        pieces.append(text[done:end])
        done = max(done, end)
    return "".join(pieces), omitted


def between_cuts(start: int, piece: str, length: int) -> tuple[str, int]:
    """A piece from `start` in a text of this length, and how many characters are not in it."""
    after = length - start - len(piece)
    return f"{_gap(start) if start else ''}{piece}{_gap(after) if after else ''}", start + after


def _width(text: str, start: int, end: int) -> int:
    """How many characters a slice stands for, with those that `masked_ends` did not read."""
    notes = _UNREAD.finditer(text, start, end)
    return end - start + sum(int(note[1].replace(",", "")) - len(note[0]) for note in notes)


def _gap(count: int) -> str:
    return f"[… {count:,} characters cut …]"
