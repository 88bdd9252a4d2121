"""The one reader for files in a repository, which are untrusted.

Only a regular file is read, only up to a size, and only if its links stay inside the repository.
Hooks use this before every tool call, so it imports next to nothing.
"""

import errno
import os
import stat
import time
from collections.abc import Iterable, Iterator
from typing import TypeVar

T = TypeVar("T")

_LEAST_CHARGE = 4096  # so that a budget bounds the number of files too
_UTF16_MARKS = (b"\xff\xfe", b"\xfe\xff")


class RefusedFile(OSError):
    """A file that is there, but is not read. `strerror` says why, as a clause."""

    def __init__(self, reason: str) -> None:
        super().__init__(0, reason)


class Budget:
    """Limits what is spent on many files together: the text that is read, and the CPU time."""

    def __init__(self, inside: str | os.PathLike[str] | None, size: int, seconds: float) -> None:
        self.inside = inside
        self._size = self._left = size
        self._end = time.thread_time() + seconds

    def is_out_of_time(self) -> bool:
        """Whether work on the files should stop."""
        return time.thread_time() > self._end

    def in_time(self, items: Iterable[T]) -> Iterator[T]:
        """The items, for as long as there is time."""
        for item in items:
            if self.is_out_of_time():
                return
            yield item

    def read_text(self, path: str | os.PathLike[str], most: int) -> str:
        """The start of a file. Raises as `read_bytes` does, and once the budget is spent."""
        if self._left <= 0:
            raise RefusedFile(f"other files have used up the limit of {_size(self._size)}")
        if self.is_out_of_time():
            raise RefusedFile("other files have used up the time")
        self._left -= _LEAST_CHARGE
        text = read_text(path, most, inside=self.inside, cut=True)
        self._left -= max(0, len(text) - _LEAST_CHARGE)
        return text


def read_bytes(
    path: str | os.PathLike[str],
    most: int,
    *,
    inside: str | os.PathLike[str] | None,
    cut: bool = False,
) -> bytes:
    """A file's content. One of over `most` bytes is refused, or with `cut`, its start is given.

    `inside` is the repository, or None for a file of the user's own, which may be a link to
    anywhere. Raises `RefusedFile`, or another OSError as `open` would.
    """
    try:
        status = os.stat(path)
    except FileNotFoundError:
        if os.path.islink(path):
            raise RefusedFile("it is a link that leads nowhere") from None
        raise
    except ValueError:  # a NUL, or half an emoji
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT)) from None
    if inside is not None:
        check_inside(path, inside)
    if not stat.S_ISREG(status.st_mode):  # a pipe or a device may never open, or never end
        raise RefusedFile("it is not a regular file")
    if status.st_size > most and not cut:
        raise RefusedFile(f"it is over {_size(most)}")
    with open(path, "rb") as file:
        return file.read(min(most, status.st_size))


def read_text(
    path: str | os.PathLike[str],
    most: int,
    *,
    inside: str | os.PathLike[str] | None,
    cut: bool = False,
) -> str:
    """As `read_bytes`, but as text, whatever its line ends and byte order mark."""
    data = read_bytes(path, most, inside=inside, cut=cut)
    text = data.decode("utf-16" if data.startswith(_UTF16_MARKS) else "utf-8-sig", "replace")
    return text.replace("\r\n", "\n").replace("\r", "\n")


def check_inside(path: str | os.PathLike[str], repository: str | os.PathLike[str]) -> None:
    """Raise `RefusedFile` unless the path, with every link followed, is in the working tree."""
    real, top = (os.path.join(real_path(name), "") for name in (path, repository))
    if not real.startswith(top):
        raise RefusedFile("a link leads outside the repository")
    # What git keeps there is the user's, such as a remote's address with its token.
    if ".git" in real.removeprefix(top).lower().split(os.sep):
        raise RefusedFile("a link leads into git's own folder")


def real_path(path: str | os.PathLike[str]) -> str:
    """The path with its links followed, or as it is if no program could follow them all."""
    try:
        return os.path.realpath(path)
    except (RecursionError, ValueError):  # before Python 3.13, each link of a chain takes a frame
        return os.path.abspath(path)


def _size(count: int) -> str:
    return f"{count >> 20} MiB" if count >> 20 else f"{count >> 10} KiB"
