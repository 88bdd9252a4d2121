"""A time limit that long loops check."""

import time


class OutOfTime(Exception):
    """The work did not finish before its deadline."""


class Deadline:
    """So many seconds from now, so that no input can hang the hook."""

    def __init__(self, seconds: float) -> None:
        self._end = time.monotonic() + seconds

    def seconds_left(self) -> float:
        """Return how long there is to go, which is negative once the time is up."""
        return self._end - time.monotonic()

    def has_passed(self) -> bool:
        """Tell whether the time is up."""
        return self.seconds_left() < 0

    def check(self) -> None:
        """Raise `OutOfTime` if the time is up."""
        if self.has_passed():
            raise OutOfTime
