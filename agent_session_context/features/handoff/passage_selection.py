"""Chooses what a brief keeps of a plan or a reply that does not fit.

The start says what it is about, and the end of a reply what comes next. Between them, the
sentences that name code tell the next agent most, above all those about the work in hand.
"""

import re
from collections.abc import Collection, Iterable
from functools import cache
from itertools import pairwise

from agent_session_context.text.excerpts import GAP, Slice, excerpt, shorten
from agent_session_context.text.sentences import sentence_starts

_CODE_NAME = re.compile(
    r"\b\w{0,60}?(?:[a-z][A-Z]|[A-Za-z]_[A-Za-z])\w*|\b[\w-]{2,60}\.[a-z]{1,4}\b"
)
_ITEM_NUMBER = re.compile(r"^\W{0,6}(?:Option )?(\d{1,2})\b", re.MULTILINE)
_WORDS = re.compile(r"\w\w\W{1,3}\w\w|\w{5}")
_LONGEST_RANKED = 50_000
_PASSAGE_SIZES = ((1000, 60), (2500, 150), (_LONGEST_RANKED, 300))
"""With more room, fewer and longer passages read better."""
_LONGEST_SENTENCE = 240
_IN_HAND_WEIGHT = 3
_PICKED_WEIGHT = 30.0
_FADING = 0.5
"""What a name is worth each further time that it is shown."""


def code_names(texts: Iterable[str]) -> frozenset[str]:
    """The words that look like identifiers or file names."""
    return frozenset(name for text in texts for name in _CODE_NAME.findall(text[:_LONGEST_RANKED]))


class PassageSelector:
    """Cuts one text to any length."""

    def __init__(self, text: str, in_hand: Collection[str], *, keeps_end: bool) -> None:
        self.text = text
        self._in_hand, self._keeps_end = in_hand, keeps_end
        self._ranked = cache(self._rank)

    def cut(self, chars: int) -> str:
        """The text in at most about `chars` characters, with each cut marked."""
        if not chars < len(self.text) <= _LONGEST_RANKED:
            return shorten(self.text, chars)[0]
        kept: list[Slice] = []
        room = chars
        size = next(size for most, size in _PASSAGE_SIZES if chars <= most)
        for start, end in self._ranked(size):
            if (cost := end - start + len(GAP)) <= room:
                kept.append((start, end))
                room -= cost
        return excerpt(self.text, kept, GAP)[0] if kept else shorten(self.text, chars)[0]

    def _rank(self, size: int) -> list[Slice]:
        """The first passage, the last, those that name most for their length, then the others."""
        passages = self._passages(size)
        passages = [p for p in passages if _WORDS.search(self.text, *p)] or passages  # no banners
        ends = list(dict.fromkeys([passages[0], passages[-self._keeps_end]]))
        worth: dict[str, float] = {}
        scores: dict[Slice, float] = {}
        for start, end in dict.fromkeys([*ends, *passages]):
            items = _ITEM_NUMBER.findall(self.text, start, end)
            total = _PICKED_WEIGHT * sum(number in self._in_hand for number in items)
            for name in code_names([self.text[start:end]]):
                total += worth.setdefault(name, _IN_HAND_WEIGHT if name in self._in_hand else 1)
                worth[name] *= _FADING
            scores[start, end] = total / (end - start)
        return sorted(scores, key=lambda passage: (passage not in ends, -scores[passage]))

    def _passages(self, size: int) -> list[Slice]:
        """Sentences and lines, joined until they reach `size`. An endless one is split."""
        length, starts = len(self.text), [0]
        for start in (*sentence_starts(self.text, 0, length), length):
            while start - starts[-1] > _LONGEST_SENTENCE + 2 * size:
                limit = starts[-1] + _LONGEST_SENTENCE
                starts.append(self.text.rfind(" ", starts[-1], limit) + 1 or limit)
            if start - starts[-1] >= size or starts[-1] < start == length:
                starts.append(start)
        return list(pairwise(starts))
