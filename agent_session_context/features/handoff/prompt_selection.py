"""Chooses which prompts, and which passages of them, a brief keeps when they do not all fit.

The cues here only rank passages, so a loose match costs little. Memory decides whether a sentence
is a rule, which needs its much stricter grammar.
"""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import replace
from functools import cached_property
from typing import NamedTuple

from agent_session_context.features.handoff.values import Quote
from agent_session_context.text.excerpts import Slice, excerpt
from agent_session_context.text.sentences import sentence_starts

_QUOTE_COST = 30
_GAP_COST = 30
_LEAST_CHARS = 120
_ANCHOR_SHARE = 0.22
_RECENT_SHARE = 0.08
_RECENT_PROMPTS = 2

_STANDING = (
    r"\b(?:never|always|from now on|going forward|under no circumstances|at all times|rules?:"
    r"|whatever you do|off.limits|forbidden|remember|important|nunca|siempre|sempre|jamais"
    r"|toujours|niemals|nie|immer|никогда|всегда)(?!\w)|永远|始终|禁止|必须|务必|絶対|必ず|절대|항상"
)
_DIRECTIVE = (
    r"\b(?:do not|don['’]?t|must(?:n['’]t)?|should(?: not|n['’]t)|not allowed|avoid|prefer"
    r"|instead|rather than|make sure|be sure|no longer|i (?:said|told|meant)|we use|every time"
    r"|whenever|before (?:you|any|each|every)|only (?:use|ever)|use only|stop \w+ing"
    r"|nicht|нельзя)\b|\bno,|, not\b|不要|不能|不得|别|ないで"
)
_HINT = r"\b(?:should|only|stop|keep|leave|without|wrong|actually|i want|rule)\b"
_CUE = re.compile(
    f"(?P<standing>{_STANDING})|(?P<directive>{_DIRECTIVE})|(?P<hint>{_HINT})", re.IGNORECASE
)
_WORD = re.compile(r"[^\W\d_]{2,20}")
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*•]|\d{1,2}[.)]) [^\n]{1,200}\n?")

_PASSAGE_CHARS = 300
_SENTENCE_WINDOW = 200
_MOST_CUES = 400
_RAREST_WORDS = 3
_LONG_PROMPT_CHARS = 1500
_CUE_WEIGHTS = {"standing": 3.0, "directive": 2.0, "hint": 1.0}
_FEEDBACK_WEIGHT = 2.0
_RARITY_WEIGHT = 2.5
_AFTER_A_PASTE_WEIGHT = 2.0
_BURIED_WEIGHT = -1.5


class _Passage(NamedTuple):
    """A slice of one quote."""

    quote_index: int
    bounds: Slice


class PromptSelector:
    """Keeps the first and latest prompts, then rules, then whole prompts, newest first."""

    def __init__(self, quotes: Sequence[Quote]) -> None:
        self._quotes = quotes
        self.full_cost = sum(len(quote.text) + _QUOTE_COST for quote in quotes)

    def choose(self, room: int) -> tuple[tuple[Quote, ...], int]:
        """The words that fit in about `room` characters, and how many of them were cut short."""
        if room >= self.full_cost:
            return tuple(self._quotes), 0
        selection, last = _Selection(self._quotes, room), len(self._quotes) - 1
        anchors = sorted({0, last})
        for index in anchors:
            selection.keep_ends(index, max(_LEAST_CHARS, int(room * _ANCHOR_SHARE)))
        for index in range(max(0, last - _RECENT_PROMPTS), last):
            if len(self._quotes[index].text) <= room * _RECENT_SHARE:
                selection.offer_whole(index)
        for passage in self._passages:
            selection.offer(passage)
        for index in [*anchors, *reversed(range(last))]:
            selection.offer_whole(index)
        for index in anchors:
            selection.keep_ends(index, int(room * _ANCHOR_SHARE) + selection.room // len(anchors))
        return selection.quotes()

    @cached_property
    def _passages(self) -> list[_Passage]:
        return _ranked_passages(self._quotes)


class _Selection:
    """The slices kept so far, and the room that is left."""

    def __init__(self, quotes: Sequence[Quote], room: int) -> None:
        self.room = room
        self._quotes = quotes
        self._kept: dict[int, list[Slice]] = {}

    def keep_ends(self, index: int, chars: int) -> None:
        length = len(self._quotes[index].text)
        half = min(length, max(0, chars) // 2)
        if index not in self._kept:
            self.room -= min(length, chars) + _QUOTE_COST
        self._kept.setdefault(index, []).extend([(0, half), (length - half, length)])

    def offer(self, passage: _Passage) -> None:
        start, end = passage.bounds
        kept = self._kept.get(passage.quote_index, [])
        if any(first <= start and end <= last for first, last in kept):
            return
        is_whole = end - start == len(self._quotes[passage.quote_index].text)
        cost = end - start + (0 if is_whole else _GAP_COST) + (0 if kept else _QUOTE_COST)
        if cost <= self.room:
            self.room -= cost
            self._kept[passage.quote_index] = [*kept, passage.bounds]

    def offer_whole(self, index: int) -> None:
        length, kept = len(self._quotes[index].text), self._kept.get(index, [])
        paid = sum(end - start for start, end in kept) if kept else -_QUOTE_COST
        cost = max(0, length - paid)
        if cost <= self.room:
            self.room -= cost
            self._kept[index] = [(0, length)]

    def quotes(self) -> tuple[tuple[Quote, ...], int]:
        quotes, cut = [], 0
        for index, slices in sorted(self._kept.items()):
            text, omitted = excerpt(self._quotes[index].text, slices)
            quotes.append(replace(self._quotes[index], text=text))
            cut += omitted > 0
        return tuple(quotes), cut


def _ranked_passages(quotes: Sequence[Quote]) -> list[_Passage]:
    """The likeliest rules first. A wording that recurs counts once, and common words for less."""
    scores: dict[_Passage, float] = {}
    vocabulary: dict[_Passage, frozenset[str]] = {}
    for index, quote in enumerate(quotes):
        for bounds, weight in _candidates(quote.text):
            passage, text = _Passage(index, bounds), quote.text[slice(*bounds)]
            kind_weight = _FEEDBACK_WEIGHT if quote.kind != "message" else 0
            scores.setdefault(passage, weight + kind_weight + _cue_weight(text))
            vocabulary[passage] = frozenset(_WORD.findall(text.lower()))
    uses = Counter(word for words in vocabulary.values() for word in words)
    latest = {words: passage for passage, words in vocabulary.items()}

    def score(passage: _Passage) -> tuple[float, int]:
        rarest = sorted(uses[word] for word in vocabulary[passage])[:_RAREST_WORDS]
        rarity = sum(1 / math.sqrt(count) for count in rarest) / _RAREST_WORDS
        return scores[passage] + _RARITY_WEIGHT * rarity, passage.quote_index

    return sorted(latest.values(), key=score, reverse=True)


def _cue_weight(text: str) -> float:
    return max((_CUE_WEIGHTS[cue.lastgroup or "hint"] for cue in _CUE.finditer(text)), default=0)


def _candidates(text: str) -> Iterator[tuple[Slice, float]]:
    """A short prompt whole; of a long one, its ends and each sentence that has a cue.

    The ends are where people put their own words around a paste.
    """
    if len(text) <= _PASSAGE_CHARS:
        yield (0, len(text)), 0
        return
    yield _sentence_at(text, 0), 0
    last = _sentence_at(text, len(text.rstrip()) - 1)
    yield last, _AFTER_A_PASTE_WEIGHT if len(text) > _LONG_PROMPT_CHARS else 0
    cues = list(_CUE.finditer(text))
    if len(cues) > _MOST_CUES:
        cues = cues[: _MOST_CUES // 2] + cues[-_MOST_CUES // 2 :]
    for cue in cues:
        is_buried = _PASSAGE_CHARS < cue.start() < len(text) - 2 * _PASSAGE_CHARS
        yield _sentence_at(text, cue.start()), _BURIED_WEIGHT if is_buried else 0


def _sentence_at(text: str, position: int) -> Slice:
    """The sentence at a position, with the list that it introduces."""
    start, limit = max(0, position - _SENTENCE_WINDOW), min(len(text), position + _SENTENCE_WINDOW)
    start = max(sentence_starts(text, start, position), default=start)
    end = next(sentence_starts(text, position, limit), limit)
    if text[start:end].rstrip().endswith(":"):
        while end - start < 2 * _PASSAGE_CHARS and (item := _LIST_ITEM.match(text, end)):
            end = item.end()
    return start, end
