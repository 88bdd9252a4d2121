"""Turns any text into FTS5 terms. Nothing that a person types is ever treated as query syntax."""

import re
import string
from collections.abc import Iterator
from typing import NamedTuple

from agent_session_context.retrieval.tokens import CAMEL_PART, cjk_runs, folded, pairs_in, stems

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


class Term(NamedTuple):
    """A word, or words that must be adjacent, such as `a/b.py` or a quoted phrase."""

    text: str
    stems: tuple[str, ...]
    cjk: bool = False

    @property
    def expression(self) -> str:
        """The term in FTS5's query language."""
        quoted = '"' + self.text.replace('"', '""') + '"'
        return f"{quoted}*" if self.cjk and len(self.text) == 1 else quoted

    @property
    def roots(self) -> tuple[str, ...]:
        """For each word, the folded letters with which all its forms begin."""
        return tuple(_root(folded(stem)) for stem in self.stems)


def parse_query(query: str) -> list[Term]:
    """The query's distinct terms, in order. Stop words count only if there is nothing else."""
    terms: dict[tuple[str, ...], Term] = {}
    for quoted, bare in _PIECE.findall(_UNSTORABLE.sub(" ", query)):
        for term in _terms_in(quoted or bare):
            if term.stems:
                terms.setdefault(term.stems, term)
    significant = [term for term in terms.values() if term.text.lower() not in STOP_WORDS]
    return significant or list(terms.values())


def _terms_in(piece: str) -> Iterator[Term]:
    runs = [piece] if piece.isascii() else cjk_runs().split(piece)
    for position, run in enumerate(runs):
        if position % 2:
            yield from (Term(pair, (pair,), cjk=True) for pair in pairs_in(run) or [run])
        elif text := run.strip(_PUNCTUATION).removesuffix("'s").removesuffix("’s"):
            yield Term(text, stems(text))
            parts = CAMEL_PART.findall(text)
            if text.isascii() and text.isalnum() and len(parts) > 1 and not text.islower():
                yield Term(" ".join(parts), stems(" ".join(parts)))


def _root(stem: str) -> str:
    """The stemmer may change a word's last letter: `happy` gives `happi`, `filing` gives `file`."""
    return stem[:-1] if len(stem) > 2 and stem[-1] in "eil" else stem
