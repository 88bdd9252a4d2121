"""What `--since`, `--until` and `--as-of` mean: ages, dates, `today` and `yesterday`.

`today` and `yesterday` are the person's. A written date is in UTC, as it has been from the first
release, unless a command counts by the person's days.
"""

from dataclasses import dataclass
from datetime import UTC, date, datetime, time, timedelta, tzinfo
from functools import cached_property

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.environment import Environment
from agent_session_context.text.lazy_regex import lazy_regex

SINCE_FORMS = "90m, 36h, 14d, 2w, today, yesterday, a date such as 2026-12-01, or all"
_AGE = lazy_regex(r"([0-9]+)([mhdw])")
_UNITS = {"m": "minutes", "h": "hours", "d": "days", "w": "weeks"}
_DATE = lazy_regex(r"[0-9]{4}-[0-9]{2}-[0-9]{2}")
_PLACE = lazy_regex(r"[A-Za-z]+/")
_DAYS_AGO = {"today": 0, "yesterday": 1}
_INSTANT = timedelta.resolution
_EARLIEST = datetime.min.replace(tzinfo=UTC)

When = str | date | datetime | timedelta | None


def parse_age(text: str) -> timedelta | None:
    """A length of time such as `36h`, or None if it is not one. Raises OverflowError."""
    age = _AGE.fullmatch(text.strip())
    return age and timedelta(**{_UNITS[age[2]]: int(age[1])})


def is_day(when: When) -> bool:
    """Whether it names a whole day, and not a moment."""
    if isinstance(when, str):
        return when.strip().lower() in _DAYS_AGO or bool(_DATE.fullmatch(when.strip()))
    return type(when) is date


@dataclass(frozen=True)
class Calendar:
    """Turns what a caller wrote into moments in UTC, and moments into the person's days."""

    env: Environment
    local_dates: bool = False
    """Whether a written date or time with no offset is in the person's zone, and not in UTC."""

    @cached_property
    def zone(self) -> tzinfo | None:
        """The one that TZ names. None is the system's, which also reads a rule such as `JST-9`.

        Raises ConfigurationError if TZ names a place and the machine, like Windows, knows none.
        """
        if (name := self.env.variable("TZ")) is None:
            return None
        if (name := name.removeprefix(":")) in ("UTC", "Etc/UTC"):
            return UTC
        from zoneinfo import ZoneInfo, available_timezones

        try:
            return ZoneInfo(name)
        except (KeyError, ValueError, OSError):
            if _PLACE.match(name) and not available_timezones():
                raise ConfigurationError(
                    f"TZ is {name}, but this machine has no time zone database; "
                    "run `pip install tzdata`, or unset TZ to use the system's zone"
                ) from None
            return None

    def day_of(self, moment: datetime) -> date:
        """The person's date at a moment."""
        try:
            return moment.astimezone(self.zone).date()
        except OSError:  # Windows knows its own zone only from 1970 to 3000
            return moment.date()

    def start(self, when: When) -> datetime | None:
        """The first moment of a period, or None if it has none. Raises ConfigurationError."""
        try:
            return self._moment(when, is_end=False)
        except OverflowError:  # before the calendar begins, which leaves nothing out
            return None

    def end(self, when: When) -> datetime | None:
        """The last moment of a period, which takes in the whole of a day. Raises as `start`."""
        try:
            return self._moment(when, is_end=True)
        except OverflowError:
            return None if str(when).strip().startswith("9999-") else _EARLIEST

    def as_of(self, when: When) -> datetime | None:
        """Like `end`, for a caller to whom `all` means nothing."""
        try:
            if (moment := self.end(when)) or when is None:
                return moment
        except ConfigurationError:
            if str(when).strip().lower() in _DAYS_AGO:  # the zone is at fault
                raise
        raise ConfigurationError(
            f'"{when}" is not a date; use one such as 2026-12-01 or 2026-12-01T09:30, '
            "an age such as 14d, or yesterday"
        )

    def _moment(self, when: When, *, is_end: bool) -> datetime | None:
        zone = self.zone if self.local_dates else UTC
        if isinstance(when, str) and (ago := _DAYS_AGO.get(when.strip().lower())) is not None:
            when, zone = self.day_of(self.env.now()) - timedelta(ago), self.zone
        match _parsed(when) if isinstance(when, str) else when:
            case timedelta() as age:
                return self.env.now() - age
            case datetime() as moment:
                return _in_utc(moment, zone)
            case date() as day if is_end:  # a day may have 23 or 25 hours
                return _in_utc(datetime.combine(day + timedelta(1), time.min), zone) - _INSTANT
            case date() as day:
                return _in_utc(datetime.combine(day, time.min), zone)
        return None


def _parsed(text: str) -> timedelta | date | None:
    word = text.strip()
    if word.lower() == "all":
        return None
    try:
        if (age := parse_age(word)) is not None:
            return age
        if _DATE.match(word):
            return (date if _DATE.fullmatch(word) else datetime).fromisoformat(word)
    except ValueError:
        pass
    raise ConfigurationError(f'"{text}" is not an age or a date; use {SINCE_FORMS}')


def _in_utc(moment: datetime, zone: tzinfo | None) -> datetime:
    try:
        return moment.replace(tzinfo=moment.tzinfo or zone).astimezone(UTC)
    except (ValueError, OSError) as error:  # the system's zone ends sooner than the calendar
        raise OverflowError from error
