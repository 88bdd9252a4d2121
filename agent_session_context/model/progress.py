"""The progress callback."""

from collections.abc import Callable

Progress = Callable[[int, int], None]
"""Called with the work done and the total."""


def no_progress(done: int, total: int) -> None:
    """The progress of a caller that does not watch."""
