"""Finds the word that was meant, when no session holds the one that was typed.

The index knows only stems. So likely slips are undone, each result is stemmed and looked up, and a
few passages with a known stem show whether anyone really wrote that word. A common English
word is never taken for a slip: that no session holds it is an answer.
"""

import gzip
import json
import math
import string
from collections.abc import Iterable, Iterator, Sequence
from contextlib import closing
from functools import cache
from pathlib import Path

from agent_session_context.features.search.hits import fetch_texts, find_terms
from agent_session_context.features.search.index import SearchIndex
from agent_session_context.features.search.passages import PassageLocation
from agent_session_context.features.search.ranking import (
    IN_SCOPE,
    MOST_RANKED,
    ScopedIndex,
    scope_of,
)
from agent_session_context.features.search.request import SearchRequest
from agent_session_context.features.search.scanning import sample
from agent_session_context.retrieval.query import Term
from agent_session_context.retrieval.tokens import WORD, lowered, stems, unmarked
from agent_session_context.sessions.catalog import CatalogEntry, noting_failure

# The shorter a word, the more other words lie one letter away from it.
_SHORTEST = 5
_SHORTEST_FOR_SOUNDS = 6
_SHORTEST_FOR_WRONG_LETTER = 7
_SHORTEST_FOR_TWO_SLIPS = 8
_LONGEST = 24
_MOST_CORRECTED = 6
_SOUND_ALIKE = (("ph", "f"), ("ck", "k"), ("c", "k"), ("c", "s"), ("s", "z"), ("i", "y"))
_VOWELS = "aeiou"
_KEY_ROWS = ("qwertyuiop", "asdfghjkl", "zxcvbnm")
_KEYS = {
    key: (row, at + row / 2) for row, keys in enumerate(_KEY_ROWS) for at, key in enumerate(keys)
}
_STEMS_TRIED = 4
_PASSAGES_READ = 24
_KNOWN = """SELECT term FROM vocabulary WHERE term IN (SELECT value FROM json_each(?))
    ORDER BY +doc DESC"""
# The checksum shuffles them, so that they do not all hold the same form of the word.
_EXAMPLES = f"""SELECT id FROM (
        SELECT p.* FROM words CROSS JOIN passages p ON p.id = words.rowid
        WHERE words MATCH :term AND {IN_SCOPE} ORDER BY words.rowid DESC LIMIT {MOST_RANKED})
    ORDER BY position IS NULL, checksum LIMIT {_PASSAGES_READ}"""


def respelled(
    unknown: Iterable[Term],
    request: SearchRequest,
    indexed: list[ScopedIndex],
    unindexed: Sequence[CatalogEntry],
) -> dict[Term, Term]:
    """For each plain word that is a slip away from one in the chosen sessions, that word."""
    if not (words := list(filter(_may_be_misspelt, unknown))[:_MOST_CORRECTED]):
        return {}
    with closing(SearchIndex.in_memory()) as memory:
        sources = indexed + ([sample(request, unindexed, memory)] if unindexed else [])
        meant = {term: _meant(lowered(term.text), sources, request) for term in words}
    return {term: found for term, found in meant.items() if found and found.stems != term.stems}


def _may_be_misspelt(term: Term) -> bool:
    """A name in code, a number, a quotation or a real word is meant as it stands."""
    word = term.text.lower()
    return term.is_word and _SHORTEST <= len(word) <= _LONGEST and f"\n{word}\n" not in _english()


@cache
def _english() -> str:
    """Each word between line ends. `english_words.LICENSE` says where they are from."""
    packed = Path(__file__).with_name("english_words.txt.gz").read_bytes()
    return "\n" + gzip.decompress(packed).decode()


def _meant(word: str, sources: Sequence[ScopedIndex], request: SearchRequest) -> Term | None:
    """The commonest known word among those that the likeliest kind of slip leads to."""
    titled = _title_words(sources)
    for spellings in _guesses(word):
        distinct = list(dict.fromkeys(spellings))
        stemmed = stems(" ".join(distinct))
        if len(stemmed) != len(distinct):  # SQLite does not take all of these for letters
            return None
        by_stem = dict(zip(stemmed, distinct, strict=True))
        for source in sources:
            known = source.index.connection.execute(_KNOWN, (json.dumps(list(by_stem)),))
            for (stem,) in known.fetchall()[:_STEMS_TRIED]:
                forms = _written_forms(Term(by_stem[stem], (stem,)), source, request)
                if meant := next(filter(distinct.__contains__, forms), None):
                    return Term(meant, (stem,))
        if meant := next(filter(titled.__contains__, distinct), None):
            return Term(meant, stems(meant))
    return None


def _title_words(sources: Sequence[ScopedIndex]) -> set[str]:
    query = "SELECT text FROM titles WHERE rowid IN (SELECT value FROM json_each(?))"
    return {
        word
        for source in sources
        for (title,) in source.index.connection.execute(query, (json.dumps(source.sessions),))
        for word in WORD.findall(lowered(title))
    }


def _written_forms(term: Term, source: ScopedIndex, request: SearchRequest) -> Iterator[str]:
    """The words with the term's stem in a few passages of the chosen sessions."""
    index = source.index
    parameters = scope_of(source, request.roles) | {"term": term.expression}
    by_session: dict[int, list[tuple[PassageLocation, int]]] = {}
    for (passage,) in index.connection.execute(_EXAMPLES, parameters).fetchall():
        key, location, checksum = index.passage(passage)
        by_session.setdefault(key, []).append((location, checksum))
    for key, wanted in by_session.items():
        session, texts = index.session(key), {}
        with noting_failure(session.agent, request.failures):
            texts = fetch_texts(session, wanted)
        for text in texts.values():
            yield from (lowered(unmarked(text[at:end])) for at, end, _ in find_terms(text, [term]))


def _guesses(word: str) -> Iterator[Iterable[str]]:
    """Spellings, by how likely the slip is. Few people get the first letter wrong."""
    letters = string.ascii_lowercase if word.isascii() else sorted(set(word))
    cuts = [(word[:at], word[at:]) for at in range(1, len(word))]
    yield [word, *_common_slips(word)]
    yield (head + letter + tail for head, tail in [*cuts, (word, "")] for letter in letters)
    if len(word) >= _SHORTEST_FOR_WRONG_LETTER:
        yield (head + key + tail[1:] for head, tail in cuts for key in ["", *_beside(tail[0])])
    if len(word) >= _SHORTEST_FOR_TWO_SLIPS:
        yield (twice for once in _common_slips(word) for twice in _common_slips(once))


def _beside(letter: str) -> list[str]:
    """The keys that touch this one."""
    place = _KEYS.get(letter)
    return [key for key, other in _KEYS.items() if place and math.dist(place, other) < 1.5]


def _common_slips(word: str) -> Iterator[str]:
    """Two letters swapped, a letter doubled or not, or a sound spelt in another way."""
    for at in range(1, len(word)):
        head, letter, tail = word[:at], word[at], word[at + 1 :]
        yield head + tail[:1] + letter + tail[1:]
        yield head + tail if letter == head[-1] else head + 2 * letter + tail
        if len(word) < _SHORTEST_FOR_SOUNDS:
            continue
        if letter in _VOWELS and len(word) >= _SHORTEST_FOR_WRONG_LETTER:
            yield from (head + vowel + tail for vowel in _VOWELS)
        for pair in _SOUND_ALIKE:
            for written, meant in (pair, pair[::-1]):
                if word.startswith(written, at):
                    yield head + meant + word[at + len(written) :]
