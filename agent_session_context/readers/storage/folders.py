"""Listing and opening files in a store that may hold anything, and may change at any moment."""

import errno
import os
import stat
from collections.abc import Callable, Iterator, Mapping
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO

from agent_session_context.model.errors import AgentContextError, SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure

if TYPE_CHECKING:
    from agent_session_context.readers.archived.virtual_paths import Place

ARCHIVE_MARK = f".session{os.sep}@"
"""What every path into the archive holds. The functions here take those like real ones."""

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_BUFFER = 1 << 20

Found = tuple[Path, os.stat_result]


def walk(
    agent: str, folder: str | Path, depth: int, wanted: Callable[[str], object]
) -> Iterator[Found | Failure]:
    """The regular files with a wanted name, in `folder` and `depth` levels of folders under it.

    Pipes, devices, link loops and files that vanish are passed over. A folder that is there but
    cannot be listed is a Failure.
    """
    try:
        children = _listing(folder)
    except OSError as error:
        if error.errno not in _ABSENT:
            yield Failure(agent, str(read_error(folder, error)))
        return
    parent = Path(folder)  # joining a name to it is quicker than parsing a whole path
    for child in children:
        try:
            if wanted(child.name) and child.is_file():
                yield parent / child.name, child.stat()
            elif depth and child.is_dir():
                yield from walk(agent, child.path, depth - 1, wanted)
        except OSError as error:
            if error.errno not in _ABSENT:
                yield Failure(agent, str(read_error(child.path, error)))


def subfolders(agent: str, folder: Path, depth: int = 0) -> Iterator[Path | Failure]:
    """The folders in `folder`, or those that lie exactly `depth` levels further down."""
    try:
        children = [child.name for child in _listing(folder) if is_folder(child.path)]
    except OSError as error:
        if error.errno not in _ABSENT:
            yield Failure(agent, str(read_error(folder, error)))
        return
    for name in children:
        if depth:
            yield from subfolders(agent, folder / name, depth - 1)
        else:
            yield folder / name


def files_under(folder: Path, depth: int, wanted: Callable[[str], object] = bool) -> list[Path]:
    """Like `walk`, for side files whose absence is no failure: only the paths, sorted."""
    found = walk("", folder, depth, wanted)
    return sorted(item[0] for item in found if not isinstance(item, Failure))


def stat_file(path: Path) -> os.stat_result | None:
    """The status of a regular file, or None if there is none at `path`."""
    try:
        place = archived_place(path)
        status = place.stat() if place else os.stat(path)
    except (OSError, ValueError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def file_stamp(path: Path) -> tuple[float, int] | None:
    """A regular file's time and size, which change when it does."""
    status = stat_file(path)
    return status and (status.st_mtime, status.st_size)


def barred(agent: str, path: Path) -> Iterator[Failure]:
    """A Failure if a folder on the way keeps us from telling whether there is a file at `path`."""
    try:
        os.stat(_possible(path))
    except OSError as error:
        if error.errno not in _ABSENT:
            yield Failure(agent, str(read_error(path, error)))


def is_folder(path: str | Path) -> bool:
    """Whether there is a folder at `path`."""
    place = archived_place(path)
    return place.is_dir() if place else os.path.isdir(path)


def is_link(path: str | Path) -> bool:
    """Whether `path` is a symbolic link. The archive holds none."""
    place = archived_place(path)
    return place.is_live and place.original.is_symlink() if place else os.path.islink(path)


def archived_place(path: str | Path) -> "Place | None":
    """What a path into the archive leads to. None for any other path."""
    if ARCHIVE_MARK not in os.fspath(path):
        return None
    from agent_session_context.readers.archived.virtual_paths import place_of

    return place_of(path)


def archive_notes(paths: Mapping[str, str | Path]) -> list[str]:
    """A line if any of these sessions, given by uid, is read from a copy that outdoes its store."""
    places = ((uid, archived_place(path)) for uid, path in paths.items())
    uids = [uid for uid, place in places if place and place.outdoes_original]
    others = f" (and likewise {len(uids) - 1:,} more)" if len(uids) > 1 else ""
    return [
        f"{uid} has shrunk or is damaged in its store, so its fuller archived copy is read{others}"
        for uid in uids[:1]
    ]


def open_file(path: Path, buffering: int = _BUFFER) -> BinaryIO:
    """Open a regular file for reading. Raises SessionNotFound or UnreadableStore."""
    try:
        if place := archived_place(path):
            if not place.is_live:
                return place.open()
            path = place.original
        file = open(_possible(path), "rb", buffering, opener=_without_blocking)  # noqa: SIM115
    except OSError as error:
        raise read_error(path, error) from error
    if not stat.S_ISREG(os.fstat(file.fileno()).st_mode):
        file.close()
        raise UnreadableStore(f"cannot read {path}: it is not a regular file")
    return file


def read_error(path: str | Path, error: OSError) -> AgentContextError:
    """The error of ours that stands for a failed read."""
    if error.errno == errno.ENOENT:
        return SessionNotFound(f"{path} is no longer there")
    return UnreadableStore(f"cannot read {path}: {error.strerror or error}")


def _listing(folder: str | Path) -> "list[os.DirEntry[str]] | list[Place]":
    if place := archived_place(folder):
        return list(place.children())
    with os.scandir(_possible(folder)) as listing:
        return list(listing)


def _possible(path: str | Path) -> str:
    """A name built from a recorded id may hold a NUL. No such file exists, but Python objects."""
    name = os.fspath(path)
    if "\0" in name:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return name


def _without_blocking(path: str, flags: int) -> int:
    """Opening a pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))
