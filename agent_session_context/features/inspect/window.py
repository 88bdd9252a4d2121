"""A first pass, which keeps no text, to choose the parts that are shown."""

from collections.abc import Iterable
from typing import Literal, NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.features.inspect.part_text import verdicts
from agent_session_context.model.messages import Injected, Part, Plan, Thinking, Words, opens_turn
from agent_session_context.model.references import SourceRef, Target
from agent_session_context.model.steps import PairedCall

Side = Literal["before", "after"]

_NEIGHBOURS = 4


class PartPosition(NamedTuple):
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


def list_positions(
    capture: Capture, target: Target | None, include_injected: bool
) -> list[PartPosition]:
    """Every part that can be shown."""
    uid, steps = capture.session.uid, Steps(capture)
    positions: list[PartPosition] = []
    plans: list[int] = []
    for step in steps:
        part, index, position, call = step.part, step.message.index, step.position, step.call
        is_plan = type(part) is Plan
        is_target = bool(target and _is_at(target, uid, index, position, None if is_plan else call))
        is_request = type(part) is Words and opens_turn(step.message)
        if type(part) is Plan:
            is_request = part.handed_over
            plans.append(len(positions))
        if is_target or _is_shown(part, include_injected):
            positions.append(PartPosition(index, position, step.turn, call, is_target, is_request))
    plan_verdicts = verdicts(steps)
    for place in plans:
        entry = positions[place]
        positions[place] = entry._replace(
            verdict=plan_verdicts[SourceRef(uid, entry.message, entry.part)]
        )
    return positions


def choose(positions: list[PartPosition], turns: int | None, side: Side | None) -> list[int]:
    """The places in `positions` to show, from the nearest to the target or to the end.

    They are the last `turns` turns, those around the target, or those on one `side` of it.
    """
    targets = [place for place, entry in enumerate(positions) if entry.is_target]
    if side == "after":
        return _first_turns(positions, range(targets[-1] + 1, len(positions)), turns)
    if side == "before" or not targets:
        return _first_turns(
            positions, range(targets[0] if targets else len(positions))[::-1], turns
        )
    places = (
        _turns_around(positions, targets[0], turns) if turns else _neighbours(positions, targets)
    )
    return sorted({*places, *targets}, key=lambda at: (min(abs(at - t) for t in targets), at))


def requests(positions: list[PartPosition], places: Iterable[int]) -> list[int]:
    """Of these places, those of the latest request and of the session's first."""
    every = [place for place, entry in enumerate(positions) if entry.is_request]
    return sorted({*every[:1], *every[-1:]}.intersection(places), reverse=True)


def _first_turns(positions: list[PartPosition], places: range, turns: int | None) -> list[int]:
    """What came before any prompt goes with the first turn."""
    if not (turns and places):
        return list(places)
    first = max(1, positions[places[0]].turn)
    return [place for place in places if abs(max(1, positions[place].turn) - first) < turns]


def _neighbours(positions: list[PartPosition], targets: list[int]) -> list[int]:
    """A few parts on each side, the request that led there, and the rest of a call."""
    first = positions[targets[0]]
    turn = [place for place, entry in enumerate(positions) if entry.turn == first.turn]
    request = next((place for place in turn if positions[place].is_request), turn[0])
    halves = [
        place for place, entry in enumerate(positions) if first.call and entry.call is first.call
    ]
    start, end = max(0, targets[0] - _NEIGHBOURS), min(len(positions), targets[0] + _NEIGHBOURS + 1)
    return [request, *halves, *range(start, end)]


def _turns_around(positions: list[PartPosition], target: int, turns: int) -> list[int]:
    first = max(1, min(positions[target].turn - turns // 2, positions[-1].turn - turns + 1))
    start = 0 if first == 1 else first
    return [place for place, entry in enumerate(positions) if start <= entry.turn < first + turns]


def _is_shown(part: Part, include_injected: bool) -> bool:
    return include_injected if isinstance(part, Injected) else not isinstance(part, Thinking)


def _is_at(target: Target, uid: str, index: int, position: int, call: PairedCall | None) -> bool:
    if target.call is not None:
        return call is not None and f"{uid}/call:{target.call}" in (call.span, call.recorded_span)
    return index == target.message and target.part in (None, position)
