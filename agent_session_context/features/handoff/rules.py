"""Finds the passages of a person's words that most likely still bind: rules and corrections."""

import math
import re
from collections import Counter
from collections.abc import Iterator, Sequence
from typing import NamedTuple

from agent_session_context.features.handoff.values import Quote
from agent_session_context.text.excerpts import Slice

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
_SENTENCE_END = re.compile(r"[.!?]\s+|[。！？\n]\s*")
_WORD = re.compile(r"[^\W\d_]{2,20}")
_LIST_ITEM = re.compile(r"[ \t]*(?:[-*•]|\d{1,2}[.)]) [^\n]{1,200}\n?")

_PASSAGE_CHARS = 300
_REACH = 200
_MOST_CUES = 400
_RAREST_WORDS = 3
_LONG_PROMPT_CHARS = 1500
_CUE_WEIGHTS = {"standing": 3.0, "directive": 2.0, "hint": 1.0}
_FEEDBACK_WEIGHT = 2.0
_RARITY_WEIGHT = 2.5
_AFTER_A_PASTE_WEIGHT = 2.0
_BURIED_WEIGHT = -1.5


class Passage(NamedTuple):
    """A stretch of the quote at `place`."""

    place: int
    stretch: Slice


def ranked_passages(quotes: Sequence[Quote]) -> list[Passage]:
    """The likeliest rules first. A wording that recurs counts once, and common words for less."""
    scores: dict[Passage, float] = {}
    vocabulary: dict[Passage, frozenset[str]] = {}
    for place, quote in enumerate(quotes):
        for stretch, weight in _stretches(quote.text):
            passage, text = Passage(place, stretch), quote.text[slice(*stretch)]
            kind_weight = _FEEDBACK_WEIGHT if quote.kind != "message" else 0
            scores.setdefault(passage, weight + kind_weight + _cue_weight(text))
            vocabulary[passage] = frozenset(_WORD.findall(text.lower()))
    uses = Counter(word for words in vocabulary.values() for word in words)
    latest = {words: passage for passage, words in vocabulary.items()}

    def score(passage: Passage) -> tuple[float, int]:
        rarest = sorted(uses[word] for word in vocabulary[passage])[:_RAREST_WORDS]
        rarity = sum(1 / math.sqrt(count) for count in rarest) / _RAREST_WORDS
        return scores[passage] + _RARITY_WEIGHT * rarity, passage.place

    return sorted(latest.values(), key=score, reverse=True)


def _cue_weight(text: str) -> float:
    return max((_CUE_WEIGHTS[cue.lastgroup or "hint"] for cue in _CUE.finditer(text)), default=0)


def _stretches(text: str) -> Iterator[tuple[Slice, float]]:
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
    """The sentence there, with the list that it introduces."""
    start, limit = max(0, position - _REACH), min(len(text), position + _REACH)
    for boundary in _SENTENCE_END.finditer(text, start, position):
        start = boundary.end()
    following = _SENTENCE_END.search(text, position, limit)
    end = following.end() if following else limit
    if text[start:end].rstrip().endswith(":"):
        while end - start < 2 * _PASSAGE_CHARS and (item := _LIST_ITEM.match(text, end)):
            end = item.end()
    return start, end
