"""Validates and normalizes recorded times, durations and token counts."""

from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta

_EARLIEST_MILLISECONDS = 1e11  # 1973 as milliseconds, but the year 5138 as seconds
_LARGEST_EXACT = 2**53
_MILLISECOND = timedelta(milliseconds=1)

Count = Annotated[int, Meta(ge=0, lt=_LARGEST_EXACT)]
"""A field that counts something. The decoder drops a value that cannot be a count."""


def parse_time(value: object) -> datetime | None:
    """ISO text, or epoch seconds or milliseconds, in UTC. None if it is not a time.

    The calendar's first and last years count as none, since rounding or arithmetic overflows there.
    """
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            if moment.tzinfo is not UTC:
                moment = moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        elif isinstance(value, int | float) and not isinstance(value, bool) and value > 0:
            seconds = value / 1000 if value >= _EARLIEST_MILLISECONDS else value
            moment = datetime.fromtimestamp(seconds, UTC)
        else:
            return None
    except (ValueError, OverflowError, OSError):
        return None
    return moment if MINYEAR < moment.year < MAXYEAR else None


def uncached(total: int | None, *cached: int | None) -> int | None:
    """Input tokens less cache reads and writes, for an agent whose total includes them."""
    return None if total is None else max(0, total - sum(count or 0 for count in cached))


def whole_milliseconds(recorded: float | None) -> int | None:
    """A recorded duration, or None if it cannot be one."""
    return round(recorded) if recorded is not None and 0 <= recorded < _LARGEST_EXACT else None


def milliseconds_between(start: datetime | None, end: datetime | None) -> int | None:
    """The duration between two recorded times. None without both, or if they are out of order."""
    return round((end - start) / _MILLISECOND) if start and end and start <= end else None
