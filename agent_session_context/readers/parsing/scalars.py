"""Validates and normalizes recorded times, durations and token counts."""

from datetime import MAXYEAR, MINYEAR, UTC, datetime, timedelta
from typing import Annotated

from msgspec import Meta

_EARLIEST_MILLISECONDS = 1e11  # 1973 as milliseconds, but the year 5138 as seconds
_LARGEST_EXACT = 2**53

Count = Annotated[int, Meta(ge=0, lt=_LARGEST_EXACT)]
"""A field that counts something. The decoder drops a value that cannot be a count."""


def parse_time(value: object) -> datetime | None:
    """ISO text, or epoch seconds or milliseconds, in UTC. None if it is not a time.

    The calendar's first and last years count as none, since rounding or arithmetic overflows there.
    """
    moment = _moment(value)
    return moment if moment and MINYEAR < moment.year < MAXYEAR else None


def uncached(total: int | None, *cached: int | None) -> int | None:
    """Input tokens less cache reads and writes, for an agent whose total includes them."""
    return None if total is None else max(0, total - sum(count or 0 for count in cached))


def whole_milliseconds(recorded: float | None) -> int | None:
    """A recorded duration, or None if it cannot be one."""
    return round(recorded) if recorded is not None and 0 <= recorded < _LARGEST_EXACT else None


def milliseconds_between(start: datetime | None, end: datetime | None) -> int | None:
    """The duration between two recorded times. None without both, or if they are out of order."""
    return whole_milliseconds((end - start) / timedelta(milliseconds=1)) if start and end else None


def _moment(value: object) -> datetime | None:
    try:
        if isinstance(value, str):
            moment = datetime.fromisoformat(value)
            if moment.tzinfo is UTC:
                return moment
            return moment.astimezone(UTC) if moment.tzinfo else moment.replace(tzinfo=UTC)
        if isinstance(value, int | float) and not isinstance(value, bool) and value > 0:
            seconds = value / 1000 if value >= _EARLIEST_MILLISECONDS else value
            return datetime.fromtimestamp(seconds, UTC)
    except (ValueError, OverflowError, OSError):
        pass
    return None
