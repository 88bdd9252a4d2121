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
from itertools import dropwhile
from typing import NamedTuple

from agent_session_context.features.handoff.record import is_request
from agent_session_context.features.handoff.values import Quote
from agent_session_context.model.references import SourceRef
from agent_session_context.text.excerpts import GAP, Slice, excerpt
from agent_session_context.text.sentences import sentence_starts

_QUOTE_COST = 16
_GAP_COST = 30
_LEAST_CHARS = 120
_REQUEST_SHARE = 0.4
_FIRST_SHARE = 0.12
_RECENT_PROMPTS = 4
_OPENING_CHARS = 64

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
    """Keeps the request and the first prompt, the start of the latest few, rules, then the rest."""

    def __init__(self, quotes: Sequence[Quote], request: SourceRef | None) -> None:
        self._quotes = quotes
        since = dropwhile(lambda i: quotes[i].source_refs[0] != request, range(len(quotes)))
        self._request = [index for index in since if is_request(quotes[index])]
        self.full_cost = sum(len(quote.text) + _overhead(quote) for quote in quotes)

    def choose(self, room: int) -> tuple[tuple[Quote, ...], int]:
        """The words that fit in about `room` characters, and how many of them were cut short."""
        if room >= self.full_cost:
            return tuple(self._quotes), 0
        selection = _Selection(self._quotes, room)
        newest_first = range(len(self._quotes))[::-1]
        recent = min(_RECENT_PROMPTS, room // _LEAST_CHARS)
        shares = {0: _FIRST_SHARE} | {i: _REQUEST_SHARE / len(self._request) for i in self._request}
        for index, share in shares.items():
            selection.keep_ends(index, max(_LEAST_CHARS, int(room * share)))
        for passage in self._passages[:1]:
            text = self._quotes[passage.quote_index].text[slice(*passage.bounds)]
            if _cue_weight(text) == _CUE_WEIGHTS["standing"]:
                selection.offer(passage)
        earlier = (i for i in newest_first if i not in self._request)
        for index in [i for i in earlier if is_request(self._quotes[i])][:recent]:
            selection.keep_start(index)
        for index in self._request:
            selection.offer_whole(index)
        for passage in self._passages:
            selection.offer(passage)
        for index in [0, *newest_first]:
            selection.offer_whole(index)
        for index, share in shares.items():
            selection.keep_ends(index, int(room * share) + selection.room // len(shares))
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
        half = min(length, (max(0, chars) + 1) // 2)
        if index not in self._kept:
            self.room -= min(length, chars) + _overhead(self._quotes[index])
        self._kept.setdefault(index, []).extend([(0, half), (length - half, length)])

    def keep_start(self, index: int) -> None:
        text = self._quotes[index].text
        if index not in self._kept:
            end = len(text) if len(text) <= _OPENING_CHARS + _GAP_COST else _OPENING_CHARS
            self.room -= end + _GAP_COST * (end < len(text)) + _overhead(self._quotes[index])
            self._kept[index] = [(0, end)]

    def offer(self, passage: _Passage) -> None:
        start, end = passage.bounds
        kept = self._kept.get(passage.quote_index, [])
        if any(first <= start and end <= last for first, last in kept):
            return
        quote = self._quotes[passage.quote_index]
        is_whole = end - start == len(quote.text)
        cost = end - start + (0 if is_whole else _GAP_COST) + (0 if kept else _overhead(quote))
        if cost <= self.room:
            self.room -= cost
            self._kept[passage.quote_index] = [*kept, passage.bounds]

    def offer_whole(self, index: int) -> None:
        length, kept = len(self._quotes[index].text), self._kept.get(index, [])
        paid = sum(end - start for start, end in kept) if kept else -_overhead(self._quotes[index])
        cost = max(0, length - paid)
        if cost <= self.room:
            self.room -= cost
            self._kept[index] = [(0, length)]

    def quotes(self) -> tuple[tuple[Quote, ...], int]:
        quotes, cut = [], 0
        for index, slices in sorted(self._kept.items()):
            whole = self._quotes[index].text
            text, omitted = excerpt(whole, slices, GAP if len(whole) < _LONG_PROMPT_CHARS else "")
            quotes.append(replace(self._quotes[index], text=text))
            cut += omitted > 0
        return tuple(quotes), cut


def _overhead(quote: Quote) -> int:
    return _QUOTE_COST + len(quote.question or "")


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
