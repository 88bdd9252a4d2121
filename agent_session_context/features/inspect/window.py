"""A first pass, which keeps no text, to choose the parts that are shown."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.features.inspect.plans import verdicts
from agent_session_context.model.messages import Injected, Part, Plan, Thinking, Words, opens_turn
from agent_session_context.model.references import SourceRef, Target
from agent_session_context.model.steps import PairedCall

Side = Literal["before", "after"]

_NEIGHBOURS = 4


class Spot(NamedTuple):
    """Where a part that can be shown is."""

    message: int
    part: int
    turn: int
    call: PairedCall | None
    """For a plan, the call that put it to the person."""
    is_target: bool
    is_request: bool
    """Whether it gives its turn the task: a prompt, or a plan that was handed over."""
    verdict: str | None = None
    """What became of a plan."""


def survey(capture: Capture, target: Target | None, include_injected: bool) -> list[Spot]:
    """Every part that can be shown."""
    uid, steps = capture.session.uid, Steps(capture)
    spots: list[Spot] = []
    plans: list[int] = []
    for step in steps:
        part, index, position, call = step.part, step.message.index, step.position, step.call
        is_plan = type(part) is Plan
        is_target = bool(target and _is_at(target, uid, index, position, None if is_plan else call))
        is_request = type(part) is Words and opens_turn(step.message)
        if type(part) is Plan:
            is_request = part.handed_over
            plans.append(len(spots))
        if is_target or _is_shown(part, include_injected):
            spots.append(Spot(index, position, step.turn, call, is_target, is_request))
    said = verdicts(steps)
    for place in plans:
        spot = spots[place]
        spots[place] = spot._replace(verdict=said[SourceRef(uid, spot.message, spot.part)])
    return spots


def choose(spots: list[Spot], turns: int | None, side: Side | None) -> list[int]:
    """The places in `spots` to show, from the nearest to the target or to the end.

    They are the last `turns` turns, those around the target, or those on one `side` of it.
    """
    targets = [place for place, spot in enumerate(spots) if spot.is_target]
    if side == "after":
        return _first_turns(spots, range(targets[-1] + 1, len(spots)), turns)
    if side == "before" or not targets:
        return _first_turns(spots, range(targets[0] if targets else len(spots))[::-1], turns)
    places = _turns_around(spots, targets[0], turns) if turns else _neighbours(spots, targets)
    return sorted({*places, *targets}, key=lambda at: (min(abs(at - t) for t in targets), at))


def requests(spots: list[Spot], places: Iterable[int]) -> list[int]:
    """Of these places, those of the latest request and of the session's first."""
    every = [place for place, spot in enumerate(spots) if spot.is_request]
    return sorted({*every[:1], *every[-1:]}.intersection(places), reverse=True)


def _first_turns(spots: list[Spot], places: range, turns: int | None) -> list[int]:
    """What came before any prompt goes with the first turn."""
    if not (turns and places):
        return list(places)
    first = max(1, spots[places[0]].turn)
    return [place for place in places if abs(max(1, spots[place].turn) - first) < turns]


def _neighbours(spots: list[Spot], targets: list[int]) -> list[int]:
    """A few parts on each side, the request that led there, and the rest of a call."""
    first = spots[targets[0]]
    turn = [place for place, spot in enumerate(spots) if spot.turn == first.turn]
    request = next((place for place in turn if spots[place].is_request), turn[0])
    halves = [place for place, spot in enumerate(spots) if first.call and spot.call is first.call]
    start, end = max(0, targets[0] - _NEIGHBOURS), min(len(spots), targets[0] + _NEIGHBOURS + 1)
    return [request, *halves, *range(start, end)]


def _turns_around(spots: list[Spot], target: int, turns: int) -> list[int]:
    first = max(1, min(spots[target].turn - turns // 2, spots[-1].turn - turns + 1))
    start = 0 if first == 1 else first
    return [place for place, spot in enumerate(spots) if start <= spot.turn < first + turns]


def _is_shown(part: Part, include_injected: bool) -> bool:
    return include_injected if isinstance(part, Injected) else not isinstance(part, Thinking)


def _is_at(target: Target, uid: str, index: int, position: int, call: PairedCall | None) -> bool:
    if target.call is not None:
        return call is not None and f"{uid}/call:{target.call}" in (call.span, call.recorded_span)
    return index == target.message and target.part in (None, position)
