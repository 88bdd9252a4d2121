"""Shortens text, saying in place what is missing. Mask first: a cut can hide a secret's shape."""

from collections.abc import Iterable

Stretch = tuple[int, int]

_SMALLEST_GAP = 32  # the note that stands for a gap is about this long


def shorten(text: str, most: int | None) -> tuple[str, int]:
    """The start and end of a text in at most `most` characters, and how many were left out."""
    if most is None or len(text) <= most:
        return text, 0
    kept = most - len(_gap(len(text)))
    if kept < 2:
        return text[:most], len(text) - most
    head, omitted = kept // 2, len(text) - kept
    return text[:head] + _gap(omitted) + text[head + omitted :], omitted


def excerpt(text: str, stretches: Iterable[Stretch]) -> tuple[str, int]:
    """The given stretches, which may overlap, and how many characters were left out."""
    pieces, omitted, done = [], 0, 0
    for start, end in [*sorted(stretches), (len(text), len(text))]:
        if start - done > _SMALLEST_GAP:
            pieces.append(_gap(start - done))
            omitted += start - done
            done = start
        pieces.append(text[done:end])
        done = max(done, end)
    return "".join(pieces), omitted


def between_cuts(start: int, piece: str, length: int) -> tuple[str, int]:
    """A piece from `start` in a text of this length, and how many characters are not in it."""
    after = length - start - len(piece)
    return f"{_gap(start) if start else ''}{piece}{_gap(after) if after else ''}", start + after


def _gap(count: int) -> str:
    return f"[… {count:,} characters cut …]"
