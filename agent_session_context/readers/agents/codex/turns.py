"""Where each turn began, for the rollbacks that take back a number of them, and whose it is."""

import re

_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_TIME_DIGITS = 13


def predates(turn_id: str | None, thread_id: str) -> bool | None:
    """Whether a turn began before a thread did, by the times in their ids. None without those."""
    if turn_id and _UUID7.match(turn_id) and _UUID7.match(thread_id):
        return turn_id[:_TIME_DIGITS] < thread_id[:_TIME_DIGITS]
    return None


class Turns:
    """The turns that a person started and has not taken back."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._opened_at: int | None = None
        self._is_open = False

    def open(self, index: int) -> None:
        """A task has started."""
        self._opened_at, self._is_open = index, True

    def close(self) -> None:
        """The task has ended."""
        self._opened_at, self._is_open = None, False

    def note_prompt(self, index: int) -> None:
        """A second prompt in an open task steers it, and starts no turn."""
        if self._opened_at is not None or not self._is_open:
            self._starts.append(self._opened_at or index)
        self._opened_at = None

    def roll_back(self, count: int, index: int) -> frozenset[int]:
        """The indexes of the last `count` turns, which end before `index`."""
        if count < 1 or not self._starts:
            return frozenset()
        first = self._starts[-count:][0]
        del self._starts[-count:]
        return frozenset(range(first, index))
