"""Chooses how many texts, and how much of each, fit a budget in tokens."""

from bisect import bisect_left
from collections.abc import Callable, Container, Sequence
from functools import cache
from typing import TypeVar

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.text.lengths import BYTES_PER_TOKEN

T = TypeVar("T")

Limits = dict[int, int]
"""The texts to show, by their rank in importance, and how many characters of each."""

FEWEST_CHARS = 40
_PREVIEW_SHARE = 0.1


def fit(
    lengths: Sequence[int],
    build: Callable[[Limits], T],
    tokens: Callable[[T], int],
    budget: int,
    *,
    may_cut: Container[int] = (),
) -> T:
    """The largest value that prints in `budget` tokens. `lengths` is in order of importance.

    A text is cut only if it cannot fit by itself, or its rank is in `may_cut`. Those get a preview
    and then the room that is left, so that one long paste does not hide all the others.
    Raises ConfigurationError if not even the start of the first text fits.
    """
    room = budget * BYTES_PER_TOKEN

    def fits(limits: Limits) -> bool:
        return sum(limits.values()) <= room and tokens(build(limits)) <= budget

    @cache
    def is_cut(rank: int) -> bool:
        return rank in may_cut or not fits({rank: lengths[rank]})

    def leading(count: int, chars: int) -> Limits:
        return {
            rank: chars if length > chars and is_cut(rank) else length
            for rank, length in enumerate(lengths[:count])
        }

    if fits(whole := dict(enumerate(lengths))):
        return build(whole)
    if not fits(least := leading(1, FEWEST_CHARS)):
        raise ConfigurationError(
            f"a budget of {budget} tokens is too small to say what is left out; "
            f"give at least {tokens(build(least))}"
        )
    preview = max(FEWEST_CHARS, int(room * _PREVIEW_SHARE))
    count = _largest(lambda count: fits(leading(count, preview)), 1, len(lengths))
    known = preview if fits(leading(count, preview)) else FEWEST_CHARS
    return build(leading(count, _largest(lambda chars: fits(leading(count, chars)), known, room)))


def check_bounds(least: int = 1, /, **bounds: int | None) -> None:
    """Raise ConfigurationError for a bound that is given and under `least`."""
    for name, bound in bounds.items():
        if bound is not None and bound < least:
            raise ConfigurationError(f"{name} must be {least} or more, not {bound}")


def check_offset(offset: int, length: int) -> None:
    """Raise ConfigurationError if a text of this length has nothing at `offset`."""
    if offset and offset >= length:
        raise ConfigurationError(f"the offset is {offset}, but the text has {length} characters")


def check_format(format: str, known: Sequence[str]) -> None:
    """Raise ConfigurationError for a format that is not one of `known`."""
    if format not in known:
        raise ConfigurationError(f'"{format}" is no format here; use one of {", ".join(known)}')


def _largest(holds: Callable[[int], bool], low: int, high: int) -> int:
    """The largest number that holds, or `low`. An exponential search: small ones cost less."""
    while low < high and holds(doubled := min(2 * low, high)):
        low = doubled
    between = range(low + 1, min(2 * low, high))
    return low + bisect_left(between, True, key=lambda number: not holds(number))
