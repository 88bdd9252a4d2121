"""Chooses the offers that fit. What is measured is the printed text itself."""

from collections.abc import Callable, Sequence
from dataclasses import replace
from typing import get_args

from agent_session_context.features.memory.injection.values import (
    Injection,
    InjectionItem,
    Offer,
    Request,
    Section,
)
from agent_session_context.features.memory.injection.view import render_injection
from agent_session_context.text.lengths import utf8_length

_ORDER = get_args(Section)
_RULES_FIRST_SHARE = 0.6
_MOST_MISSES = 8


def fit(offers: Sequence[Offer], request: Request, unlisted: int = 0) -> Injection:
    """Offers in their order of merit, each whole or absent. `unlisted` more were never loaded.

    Rules go first, but a long list of them cannot crowd out what the task needs.
    """
    chooser = _Chooser(offers, request, unlisted)
    chooser.take(_is_rule, int(request.room * _RULES_FIRST_SHARE), at_least_one=True)
    chooser.take(lambda offer: not (_is_rule(offer) or offer.companion), request.room)
    chooser.take(_is_rule, request.room)
    if not chooser.chosen:
        return Injection(left_out=sum(len(o.items) for o in offers if not o.companion) + unlisted)
    chooser.take(lambda offer: offer.companion, request.room)
    chooser.add_bodies()
    return chooser.injection(chooser.chosen)


def size_of(injection: Injection, request: Request) -> int:
    """How many bytes would be printed."""
    return utf8_length(render_injection(injection, request.output_format))


def _is_rule(offer: Offer) -> bool:
    return offer.items[0].section == "rules"


_Chosen = dict[int, tuple[InjectionItem, ...]]


class _Chooser:
    def __init__(self, offers: Sequence[Offer], request: Request, unlisted: int) -> None:
        self._offers = offers
        self._request = request
        self._total = sum(len(offer.items) for offer in offers) + unlisted
        self.chosen: _Chosen = {}

    def take(
        self, wanted: Callable[[Offer], bool], room: int, *, at_least_one: bool = False
    ) -> None:
        """Offers are tried in growing batches, so that a large budget needs few renderings."""
        waiting = [
            (place, tuple(replace(item, body=None) for item in offer.items))
            for place, offer in enumerate(self._offers)
            if place not in self.chosen and wanted(offer)
        ]
        misses, batch = 0, 1
        while waiting and misses < _MOST_MISSES:
            is_first = at_least_one and not self.chosen
            if self._try(dict(waiting[:batch]), self._request.room if is_first else room):
                waiting, batch = waiting[batch:], 2 * batch
            elif batch > 1:
                batch = 1
            else:
                waiting, misses = waiting[1:], misses + 1

    def add_bodies(self) -> None:
        for place in sorted(self.chosen):
            if any(item.body for item in self._offers[place].items):
                self._try({place: self._offers[place].items}, self._request.room)

    def injection(self, chosen: _Chosen) -> Injection:
        items = [item for place in sorted(chosen) for item in chosen[place]]
        items.sort(key=lambda item: _ORDER.index(item.section))
        return Injection(items=tuple(items), left_out=self._total - len(items))

    def _try(self, more: _Chosen, room: int) -> bool:
        trial = self.chosen | more
        if fits := size_of(self.injection(trial), self._request) <= room:
            self.chosen = trial
        return fits
