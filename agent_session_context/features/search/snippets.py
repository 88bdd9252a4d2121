"""Finds a query's terms in a text, and cuts the stretch that shows most of them."""

import re
from collections.abc import Iterator, Sequence
from itertools import islice
from typing import NamedTuple

from agent_session_context.retrieval.query import Term
from agent_session_context.retrieval.tokens import CAMEL_PART, WORD, cjk_runs, folded, stems

_LENGTH = 200
_LEAD = 50
_LONGEST_WORD = 30
_MOST_MATCHES = 200
_SPACE = re.compile(r"\s+")


class Match(NamedTuple):
    """Where a term stands in a text, and which term it is."""

    start: int
    end: int
    term: int = 0


class Snippet(NamedTuple):
    """One line, and where the matches are in it."""

    text: str
    highlights: tuple[tuple[int, int], ...]


def find_terms(text: str, terms: Sequence[Term]) -> list[Match]:
    """The places where the index would have seen each term, in order."""
    plain = folded(text)
    matches: list[Match] = []
    for number, term in enumerate(terms):
        matches += islice(_places(text, plain, term, number), _MOST_MATCHES)
    return sorted(matches)


def holds_term(text: str, plain: str, term: Term) -> bool:
    """Whether the term is in a text, whose folded form is `plain`."""
    return any(_places(text, plain, term, 0))


def find_text(text: str, needle: str) -> list[Match]:
    """The first places where `needle` stands."""
    return list(islice(_literal(text, needle, 0), _MOST_MATCHES))


def cut_snippet(text: str, matches: Sequence[Match]) -> Snippet:
    """The first stretch with the most different terms; with no match, the text's start."""
    matches = sorted(matches)
    start, end = _window(text, matches)
    line, highlights, position = "…" if start else "", [], start
    for first, last in _joined([match for match in matches if start <= match.start < end]):
        line += _SPACE.sub(" ", text[position:first])
        line = line.lstrip()
        position = min(last, end)
        shown = _SPACE.sub(" ", text[first:position])
        highlights.append((len(line), len(line) + len(shown)))
        line += shown
    rest = _SPACE.sub(" ", text[position:end]).rstrip()
    line += rest if line else rest.lstrip()
    return Snippet(line + ("…" if text[end:].strip() else ""), tuple(highlights))


def _literal(text: str, needle: str, number: int) -> Iterator[Match]:
    start = text.find(needle)
    while start >= 0:
        yield Match(start, start + len(needle), number)
        start = text.find(needle, start + 1)


def _places(text: str, plain: str, term: Term, number: int) -> Iterator[Match]:
    # Only Latin words are stemmed, and Python and SQLite disagree on where some others end.
    if not all(stem.isascii() for stem in term.stems):
        needle = folded(term.text)
        if term.cjk or needle in plain:
            return _literal(plain, needle, number)
    if not text.isascii():
        text = cjk_runs().sub(lambda run: " " * len(run[0]), text)
    return _stemmed(text, plain, term, number)


def _stemmed(text: str, plain: str, term: Term, number: int) -> Iterator[Match]:
    roots = term.roots
    for start, _, _ in _literal(plain, roots[0], number):
        if start and text[start - 1].isalnum() and not text[start].isupper():
            continue
        for pattern in (WORD, CAMEL_PART):
            words = list(islice(pattern.finditer(text, start), len(roots)))
            begin_alike = len(words) == len(roots) and all(
                plain.startswith(root, word.start())
                for root, word in zip(roots, words, strict=True)
            )
            if begin_alike and stems(" ".join(word[0] for word in words)) == term.stems:
                yield Match(start, words[-1].end(), number)
                break


def _window(text: str, matches: Sequence[Match]) -> tuple[int, int]:
    def terms_shown(position: int) -> int:
        reach = matches[position].start + _LENGTH - _LEAD
        return len({m.term for m in matches[position : position + _LEAD] if m.end <= reach})

    first = matches[max(range(len(matches)), key=terms_shown)] if matches else Match(0, 0)
    start = max(0, min(first.start - _LEAD, len(text) - _LENGTH))
    if start and (gap := _SPACE.search(text, start - 1, min(first.start, start + _LONGEST_WORD))):
        start = gap.end()
    end = max(start + _LENGTH, min(first.end, first.start + 2 * _LENGTH))
    if gap := _SPACE.search(text, end, end + _LONGEST_WORD):
        return start, gap.start()
    return start, len(text) if len(text) < end + _LONGEST_WORD else end


def _joined(matches: Sequence[Match]) -> list[tuple[int, int]]:
    spans: list[tuple[int, int]] = []
    for start, end, _ in matches:
        if spans and start <= spans[-1][1]:
            spans[-1] = (spans[-1][0], max(end, spans[-1][1]))
        else:
            spans.append((start, end))
    return spans
