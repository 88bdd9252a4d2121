"""Turns any text into FTS5 terms. Nothing that a person types is ever treated as query syntax."""

import re
import string
from collections.abc import Iterator
from typing import Literal, NamedTuple

from agent_session_context.retrieval.tokens import (
    CAMEL_PART,
    is_syllabic,
    lowered,
    pairs_in,
    stems,
    unmarked,
    unspaced_runs,
)

_STOP_WORDS_TEXT = """
    a about after all also am an and any are as at be been before being but by can could did do
    does doing for from had has have he her here hers him his how i if in into is it its me my of
    on or our she should so some than that the their them then there these they this those to us
    was we were what when where which while who whom why will with would you your
"""
STOP_WORDS = frozenset(_STOP_WORDS_TEXT.split())

_PIECE = re.compile(r'"([^"]+)"(?!\w)|(\S+)')
_PUNCTUATION = string.punctuation + " “”‘’«»¿¡…"
_UNSTORABLE = re.compile("[\0\ud800-\udfff]")
_SHORTEST_HASH = 7  # as git abbreviates them
_HASH = re.compile(rf"(?=.*[0-9])[0-9a-fA-F]{{{_SHORTEST_HASH},64}}")
_LETTERS_IN_A_WORD = 4  # of an alphabet without spaces, whose vowel signs are not counted


class Term(NamedTuple):
    """A word, or words that must be adjacent, such as `a/b.py` or a quoted phrase."""

    text: str
    stems: tuple[str, ...]
    kind: Literal["words", "quoted", "unspaced", "hash"] = "words"

    @property
    def is_word(self) -> bool:
        """Not so a name in code, a number or a quotation."""
        text = self.text
        return self.kind == "words" and text.isalpha() and text[1:] == text[1:].lower()

    @property
    def expression(self) -> str:
        """The term in FTS5's query language."""
        if self.kind == "hash":
            return "(" + " OR ".join([f'"{self.text}"*', *self.abbreviations]) + ")"
        text = " ".join(self.stems) if self.kind == "unspaced" else self.text
        quoted = '"' + text.replace('"', '""') + '"'
        return f"{quoted}*" if self.kind == "unspaced" and len(text) == 1 else quoted

    @property
    def abbreviations(self) -> list[str]:
        """The shorter forms of a hash. A number has none."""
        lengths = () if self.text.isdigit() else range(_SHORTEST_HASH, len(self.text))
        return [self.text[:length] for length in lengths]

    @property
    def roots(self) -> tuple[str, ...]:
        """For each word, the lower-case letters with which all its forms begin."""
        if self.kind == "hash":
            return (self.text[:_SHORTEST_HASH],)
        return tuple(_root(lowered(stem)) for stem in self.stems)


def parse_query(query: str) -> list[Term]:
    """The query's distinct terms, in order. Stop words count only if there is nothing else."""
    terms: dict[tuple[str, ...], Term] = {}
    for quoted, bare in _PIECE.findall(unmarked(_UNSTORABLE.sub(" ", query))):
        for term in _terms_in(quoted or bare, is_quoted=bool(quoted)):
            if term.stems:
                terms.setdefault(term.stems, term)
    significant = [term for term in terms.values() if term.text.lower() not in STOP_WORDS]
    return significant or list(terms.values())


def _terms_in(piece: str, *, is_quoted: bool) -> Iterator[Term]:
    runs = [piece] if piece.isascii() else unspaced_runs().split(piece)
    for position, run in enumerate(runs):
        text = run.strip(_PUNCTUATION).removesuffix("'s").removesuffix("’s")
        if position % 2:
            yield from _unspaced_terms(run)
        elif is_quoted and text:
            yield Term(text, stems(text), "quoted")
        elif _HASH.fullmatch(text):
            yield Term(text.lower(), stems(text), "hash")
            continue
        elif text:
            yield Term(text, stems(text))
        if text.isascii() and " " not in text and not text.islower():
            parts = CAMEL_PART.findall(text)
            if len(parts) > 1:
                yield Term(" ".join(parts), stems(" ".join(parts)))


def _unspaced_terms(run: str) -> Iterator[Term]:
    """Nothing shows where its words end, so each stretch of a word's length is taken for one."""
    width = 2 if is_syllabic(run) else _LETTERS_IN_A_WORD
    for start in range(max(len(run) - width, 0) + 1):
        text = run[start : start + width]
        yield Term(text, tuple(pairs_in(text) or [text]), "unspaced")


def _root(stem: str) -> str:
    """The stemmer may change a word's last letter: `happy` gives `happi`, `filing` gives `file`."""
    return stem[:-1] if len(stem) > 2 and stem[-1] in "eil" else stem
