"""Validates and normalizes recorded token counts and durations."""

from datetime import datetime, timedelta
from typing import Annotated

from msgspec import Meta

_LARGEST_EXACT = 2**53

Count = Annotated[int, Meta(ge=0, lt=_LARGEST_EXACT)]
"""A field that counts something. The decoder drops a value that cannot be a count."""


def uncached(total: int | None, *cached: int | None) -> int | None:
    """Input tokens less cache reads and writes, for an agent whose total includes them."""
    return None if total is None else max(0, total - sum(count or 0 for count in cached))


def whole_milliseconds(recorded: float | None) -> int | None:
    """A recorded duration, or None if it cannot be one."""
    return round(recorded) if recorded is not None and 0 <= recorded < _LARGEST_EXACT else None


def milliseconds_between(start: datetime | None, end: datetime | None) -> int | None:
    """The duration between two recorded times. None without both, or if they are out of order."""
    return whole_milliseconds((end - start) / timedelta(milliseconds=1)) if start and end else None
