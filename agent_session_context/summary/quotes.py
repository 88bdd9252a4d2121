"""Finds a model's quote in a recorded text, and gives it back in the record's own wording."""

import re
from bisect import bisect_left
from collections.abc import Iterator
from functools import cached_property
from itertools import accumulate, islice, pairwise
from typing import NamedTuple

from agent_session_context.summary.vocabulary import (
    CLAUSE_END,
    TOKEN,
    has_negation,
    is_negation,
    is_typo,
    key_words,
    normalized,
    words_in,
)
from agent_session_context.text.excerpts import Slice
from agent_session_context.text.sentences import sentence_starts

_ELLIPSIS = re.compile(r"\.{3,}|\. \. \.|[…⋯]+")
# What a reader of the rendered text does not see: a link's target, a list's marker, a tag.
_HIDDEN = re.compile(
    r"\]\([^()\n]{0,500}\)|^[ \t>]{0,20}(?:\d{1,3}[.)]|[-*+] \[[ xX]\])(?=\s)|</?[a-z]{1,8}/?>",
    re.MULTILINE,
)
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*+•]|\d{1,3}[.)])\s")
_NOT_TO_DO = re.compile(r"(?i)(?:\bnot|n['\u2019]t|never|out of scope|non-goals)\W*$")
_IN_PLACE_OF = re.compile(
    r"(?i)\b(?:(?:instead|in place|outside) of|(?:rather|other) than|except)\W*(?:\w+\W*)?$"
)
_PAIRS = (("`", "`"), ("**", "**"), ('"', '"'), ("“", "”"), ("(", ")"), ("[", "]"))
_QUESTION_MARKS = ("?", "\uff1f")
_MOST_PIECES = 8
_MOST_STARTS = 20
_MOST_TRIES = 1000
"""These bound the search, so that a text which repeats itself cannot make it quadratic."""
_LONGEST_LIST = 2000
_SHORT_GAP = 4  # words
_NEGATION_REACH = 2  # words
_REACH = 300  # characters in which to look for the end of a clause or a sentence


class Quote(NamedTuple):
    """A quote as it is recorded, and the whole sentences in which it stands."""

    text: str
    sentences: str
    dropped_a_negation: bool = False
    """Whether the model's version began just after a negation, which `text` has again."""


class QuotableText:
    """A recorded text, indexed when the first quote is looked for."""

    def __init__(self, text: str) -> None:
        self._text = text

    def find(self, quote: str) -> Quote | None:
        """The passage with the quote's words, whatever their markup, case and punctuation.

        Pieces around an ellipsis must come in order. A passage is widened to take in a negation
        that the quote stopped short of.
        """
        if not TOKEN.search(quote):  # such as an emoji, which counts only as a whole answer
            sign = quote.strip()
            return Quote(sign, sign) if sign and sign == self._text.strip() else None
        for index, wanted in self._attempts(quote):
            pieces = [words for piece in _ELLIPSIS.split(wanted) if (words := words_in(piece))]
            if not pieces:
                continue
            if whole := index.find([word for piece in pieces for word in piece], 0):
                return self._quote([whole], quote.strip())
            if 1 < len(pieces) <= _MOST_PIECES:
                for slices in index.find_in_order(pieces):
                    if self._is_fair(slices):
                        return self._quote(self._bridged(slices), quote.strip())
        return None

    def _attempts(self, quote: str) -> Iterator[tuple["_WordIndex", str]]:
        yield self._as_written, quote
        yield self._as_rendered, _without_hidden(quote)

    @cached_property
    def _as_written(self) -> "_WordIndex":
        return _WordIndex(self._text)

    @cached_property
    def _as_rendered(self) -> "_WordIndex":
        rendered = _without_hidden(self._text)
        return self._as_written if rendered == self._text else _WordIndex(rendered)

    def _is_fair(self, slices: list[Slice]) -> bool:
        """Whether no ellipsis hides a negation of what follows, or joins a scrap to other words."""
        for left, right in pairwise(slices):
            gap = self._text[left[1] : right[0]]
            lead_in = self._text[max(left[1], self._clause(right)[0]) : right[0]]
            if has_negation(lead_in) and len(key_words(lead_in)) <= 1:
                return False
            if _IN_PLACE_OF.search(gap):
                return False
            is_short = len(words_in(gap)) <= _SHORT_GAP and not CLAUSE_END.search(gap)
            if is_short and has_negation(gap):
                return False
            if not is_short and (self._is_scrap(left) or self._is_scrap(right)):
                return False
        return True

    def _bridged(self, slices: list[Slice]) -> list[Slice]:
        """A word or two take no more room than an ellipsis, and may change the sense."""
        bridged = slices[:1]
        for start, end in slices[1:]:
            if len(words_in(self._text[bridged[-1][1] : start])) <= _SHORT_GAP // 2:
                start = bridged.pop()[0]
            bridged.append((start, end))
        return bridged

    def _is_scrap(self, piece: Slice) -> bool:
        words = key_words(self._text[slice(*piece)])
        return len(words) < 2 and words != key_words(self._text[slice(*self._clause(piece))])

    def _quote(self, slices: list[Slice], quote: str) -> Quote:
        pieces = _joined([*self._negative_heading(slices[0]), *map(self._with_negations, slices)])
        before = words_in(self._text[pieces[0][0] : slices[0][0]])[-_NEGATION_REACH:]
        sentences = _joined([self._sentences(piece) for piece in pieces])
        pieces[0] = self._start_as_quoted(pieces[0], quote)
        pieces[-1] = self._end_as_quoted(pieces[-1], quote)
        return Quote(
            " … ".join(self._balanced(piece) for piece in pieces),
            "\n".join(self._text[start:end] for start, end in sentences),
            any(map(is_negation, before)),
        )

    def _start_as_quoted(self, piece: Slice, quote: str) -> Slice:
        """Take in the marks that both have before the first word, as in `--force`."""
        marks = quote[: first.start()] if (first := TOKEN.search(quote)) else ""
        return piece[0] - len(marks) * self._text.endswith(marks, 0, piece[0]), piece[1]

    def _end_as_quoted(self, piece: Slice, quote: str) -> Slice:
        """Likewise after the last word. A question keeps its mark, lest it read as an order."""
        marks, end = TOKEN.split(quote)[-1], piece[1]
        if marks and self._text.startswith(marks, end):
            end += len(marks)
        return piece[0], end + self._text.startswith(_QUESTION_MARKS, end)

    def _negative_heading(self, piece: Slice) -> list[Slice]:
        """A line such as `Do not:`, if the piece is in the list below it."""
        start = max(0, piece[0] - _LONGEST_LIST)
        *above, own = self._text[start : piece[1]].split("\n")
        end = piece[1] - len(own) - 1
        for line in reversed(above) if _LIST_ITEM.match(own) else ():
            if line.strip() and not _LIST_ITEM.match(line):
                return [(end - len(line), end)] if _NOT_TO_DO.search(line) else []
            end -= len(line) + 1
        return []

    def _with_negations(self, piece: Slice) -> Slice:
        (start, end), (first, last) = piece, self._clause(piece)
        return (
            first if has_negation(self._text[first:start]) else start,
            last if has_negation(self._text[end:last]) else end,
        )

    def _balanced(self, piece: Slice) -> str:
        """The piece with the other half of any bracket or markup that it cuts through."""
        text, (start, end) = self._text, piece
        for opening, closing in _PAIRS:
            inside = text[start:end]
            if closing in inside and opening not in inside.partition(closing)[0]:
                start -= len(opening) * text.endswith(opening, 0, start)
            if opening in inside and closing not in inside.rpartition(opening)[2]:
                end += len(closing) * text.startswith(closing, end)
        return text[start:end].strip()

    def _clause(self, piece: Slice) -> Slice:
        start, end = piece
        first, last = max(0, start - _REACH), min(len(self._text), end + _REACH)
        before = [found.end() for found in CLAUSE_END.finditer(self._text, first, start + 1)]
        after = CLAUSE_END.search(self._text, end, last)
        opening = max((offset for offset in before if offset <= start), default=first)
        return opening, after.start() if after else last

    def _sentences(self, piece: Slice) -> Slice:
        start, end = piece
        start = end - len(self._text[start:end].lstrip())
        first, last = max(0, start - _REACH), min(len(self._text), end + _REACH)
        return (
            max(sentence_starts(self._text, first, start), default=first),
            next(sentence_starts(self._text, end, last), last),
        )


class _WordIndex:
    """A text's words run together, so that `re-run` is `rerun`, with each one's place."""

    def __init__(self, text: str) -> None:
        self._slices = [token.span() for token in TOKEN.finditer(text)]
        self._words = [normalized(text[start:end]) for start, end in self._slices]
        self._joined = "".join(self._words)
        self._offsets = [0, *accumulate(map(len, self._words))]

    def find(self, words: list[str], start: int) -> Slice | None:
        """The first place, from this offset in the text, that has these words or near misses."""
        first = bisect_left(self._slices, (start, 0))
        found = self._exact("".join(words), first) or self._with_typos(words, first)
        return found and (self._slices[found[0]][0], self._slices[found[1] - 1][1])

    def find_in_order(self, pieces: list[list[str]]) -> Iterator[list[Slice]]:
        """For each of the first piece's places, that and the next place of each later piece."""
        start = 0
        for _ in range(_MOST_STARTS):
            slices: list[Slice] = []
            for piece in pieces:
                if not (found := self.find(piece, slices[-1][1] if slices else start)):
                    return
                slices.append(found)
            yield slices
            start = slices[0][1]

    def _exact(self, letters: str, first: int) -> Slice | None:
        """A range of whole words, so that `safe` is not found in `unsafe`."""
        offset = self._offsets[first]
        for _ in range(_MOST_TRIES):
            if (offset := self._joined.find(letters, offset)) < 0:
                break
            end = offset + len(letters)
            low, high = bisect_left(self._offsets, offset), bisect_left(self._offsets, end)
            if (self._offsets[low], self._offsets[high]) == (offset, end):
                return low, high
            offset = self._offsets[low + (self._offsets[low] == offset)]
        return None

    def _with_typos(self, words: list[str], first: int) -> Slice | None:
        """Models correct the spelling of what they quote. One word in three may differ so."""
        known = (place for place, word in enumerate(words) if word in self._vocabulary)
        anchor = max(known, key=lambda place: len(words[place]), default=None)
        if anchor is None:
            return None
        places = range(first, len(self._words) - len(words) + 1)
        starts = (place for place in places if self._words[place + anchor] == words[anchor])
        for start in islice(starts, _MOST_TRIES):
            slips = 0
            for place, word in enumerate(words, start):
                slips += word != self._words[place]
                if word != self._words[place] and not is_typo(word, self._words[place]):
                    break
            else:
                if 3 * slips <= len(words):
                    return start, start + len(words)
        return None

    @cached_property
    def _vocabulary(self) -> set[str]:
        return set(self._words)


def _without_hidden(text: str) -> str:
    """Every other character keeps its offset."""
    return _HIDDEN.sub(lambda hidden: " " * len(hidden[0]), text)


def _joined(slices: list[Slice]) -> list[Slice]:
    """Slices in order, with those that touch made one."""
    joined = slices[:1]
    for start, end in slices[1:]:
        if start <= joined[-1][1]:
            joined[-1] = (joined[-1][0], max(end, joined[-1][1]))
        else:
            joined.append((start, end))
    return joined
