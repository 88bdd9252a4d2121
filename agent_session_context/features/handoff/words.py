"""Chooses among the person's words when they do not all fit."""

from collections.abc import Sequence
from dataclasses import replace
from functools import cached_property

from agent_session_context.features.handoff.rules import Passage, ranked_passages
from agent_session_context.features.handoff.values import Quote
from agent_session_context.text.excerpts import Slice, excerpt

_QUOTE_COST = 30
_GAP_COST = 30
_LEAST_CHARS = 120
_ANCHOR_SHARE = 0.22
_RECENT_SHARE = 0.08
_RECENT_PROMPTS = 2


class WordChooser:
    """The first and latest prompts always get in; then rules; then whole prompts, newest first."""

    def __init__(self, quotes: Sequence[Quote]) -> None:
        self._quotes = quotes
        self.whole_cost = sum(len(quote.text) + _QUOTE_COST for quote in quotes)

    def choose(self, room: int) -> tuple[tuple[Quote, ...], int]:
        """The words that fit in about `room` characters, and how many of them were cut short."""
        if room >= self.whole_cost:
            return tuple(self._quotes), 0
        choice, last = _Choice(self._quotes, room), len(self._quotes) - 1
        anchors = sorted({0, last})
        for place in anchors:
            choice.keep_ends(place, max(_LEAST_CHARS, int(room * _ANCHOR_SHARE)))
        for place in range(max(0, last - _RECENT_PROMPTS), last):
            if len(self._quotes[place].text) <= room * _RECENT_SHARE:
                choice.offer_whole(place)
        for passage in self._passages:
            choice.offer(passage)
        for place in [*anchors, *reversed(range(last))]:
            choice.offer_whole(place)
        for place in anchors:
            choice.keep_ends(place, int(room * _ANCHOR_SHARE) + choice.room // len(anchors))
        return choice.quotes()

    @cached_property
    def _passages(self) -> list[Passage]:
        return ranked_passages(self._quotes)


class _Choice:
    """The stretches kept so far, and the room that is left."""

    def __init__(self, quotes: Sequence[Quote], room: int) -> None:
        self.room = room
        self._quotes = quotes
        self._kept: dict[int, list[Slice]] = {}

    def keep_ends(self, place: int, chars: int) -> None:
        length = len(self._quotes[place].text)
        half = min(length, max(0, chars) // 2)
        if place not in self._kept:
            self.room -= min(length, chars) + _QUOTE_COST
        self._kept.setdefault(place, []).extend([(0, half), (length - half, length)])

    def offer(self, passage: Passage) -> None:
        start, end = passage.stretch
        kept = self._kept.get(passage.place, [])
        if any(first <= start and end <= last for first, last in kept):
            return
        is_whole = end - start == len(self._quotes[passage.place].text)
        cost = end - start + (0 if is_whole else _GAP_COST) + (0 if kept else _QUOTE_COST)
        if cost <= self.room:
            self.room -= cost
            self._kept[passage.place] = [*kept, passage.stretch]

    def offer_whole(self, place: int) -> None:
        length, kept = len(self._quotes[place].text), self._kept.get(place, [])
        paid = sum(end - start for start, end in kept) if kept else -_QUOTE_COST
        cost = max(0, length - paid)
        if cost <= self.room:
            self.room -= cost
            self._kept[place] = [(0, length)]

    def quotes(self) -> tuple[tuple[Quote, ...], int]:
        quotes, cut = [], 0
        for place, stretches in sorted(self._kept.items()):
            text, omitted = excerpt(self._quotes[place].text, stretches)
            quotes.append(replace(self._quotes[place], text=text))
            cut += omitted > 0
        return tuple(quotes), cut
