"""Folders and files that only their owner can read."""

import os
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from typing import BinaryIO

from agent_session_context.system.errors import unwritable

_FOLDER_MODE = 0o700
_FILE_MODE = 0o600


def make_folder(folder: str | os.PathLike[str]) -> None:
    """Make a folder and its missing parents. One that exists keeps its permissions.

    Raises DataUnwritable.
    """
    path = os.path.abspath(folder)
    if os.path.isdir(path):
        return
    if (parent := os.path.dirname(path)) != path:
        make_folder(parent)
    try:
        os.mkdir(path, _FOLDER_MODE)
    except OSError as error:
        if not os.path.isdir(path):  # else another process was quicker
            raise unwritable(path, error) from error


def ensure_file(file: str | os.PathLike[str]) -> None:
    """Make an empty file and its folder, unless it is there. Raises DataUnwritable."""
    path = os.path.abspath(file)
    make_folder(os.path.dirname(path))
    try:
        # Never open one that exists: closing it would drop this process's SQLite locks on it.
        os.close(_create(path))
    except FileExistsError:
        if not os.access(path, os.W_OK):
            raise unwritable(path, "it is read-only") from None
    except OSError as error:
        raise unwritable(path, error) from error


@contextmanager
def replacing(file: str | os.PathLike[str], mode: int = _FILE_MODE) -> Iterator[BinaryIO]:
    """A new file that takes the place of `file` once the block has ended well.

    Readers see the old content or the new, never a part. Raises DataUnwritable.
    """
    path = os.path.abspath(file)
    make_folder(os.path.dirname(path))
    draft = f"{path}.{os.urandom(6).hex()}.tmp"
    try:
        with open(_create(draft, mode), "wb") as stream:
            yield stream
            stream.flush()
            os.fsync(stream.fileno())
        os.replace(draft, path)
    except OSError as error:
        raise unwritable(path, error) from error
    finally:
        with suppress(OSError):
            os.unlink(draft)


def replace_file(file: str | os.PathLike[str], content: bytes) -> None:
    """Give a file new content, whole or not at all. Raises DataUnwritable."""
    with replacing(file) as stream:
        stream.write(content)


def _create(path: str, mode: int = _FILE_MODE) -> int:
    flags = os.O_WRONLY | os.O_CREAT | os.O_EXCL | getattr(os, "O_BINARY", 0)
    return os.open(path, flags, mode)
