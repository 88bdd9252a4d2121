"""Lists and opens files in a store that may hold anything, and may change at any moment.

Listings can be cached until a name in the folder changes. A reader that looks for each session's
other files would otherwise list a folder of N sessions N times.
"""

import errno
import os
import stat
import time
from collections.abc import Callable, Iterable, Iterator, Mapping
from functools import lru_cache, wraps
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, TypeVar

from agent_session_context.model.errors import AgentContextError, SessionNotFound, UnreadableStore
from agent_session_context.model.session import Failure

if TYPE_CHECKING:
    from agent_session_context.readers.archived.virtual_paths import VirtualPath

ARCHIVE_MARK = f".session{os.sep}@"
"""A substring of every virtual path into the archive. The functions here accept those too."""

_ABSENT = (errno.ENOENT, errno.ENOTDIR, errno.ELOOP, errno.ENAMETOOLONG)
_BUFFER = 1 << 20

FoundFile = tuple[Path, os.stat_result]

T = TypeVar("T")

_CACHED_FOLDERS = 1024
_SECOND = 10**9
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND  # of file systems that keep whole seconds, or even ones


class NameIndex:
    """Finds files by an id in their names. `ids_in` gives the ids that a name holds."""

    def __init__(self, ids_in: Callable[[str], Iterable[str]]) -> None:
        self._ids_in = ids_in
        self._by_id = cached_by_folder(self._index)

    def find(self, folder: Path, depth: int, wanted: str) -> Iterator[Path]:
        """The files with this id, in `folder` and `depth` levels of folders under it."""
        yield from self._by_id(folder).get(wanted, ())
        for below in folders_in(folder).values() if depth else ():
            yield from self.find(below, depth - 1, wanted)

    def _index(self, folder: Path) -> dict[str, list[Path]]:
        by_id: dict[str, list[Path]] = {}
        for path in files_under(folder, 0):
            for found in set(self._ids_in(path.name)):
                by_id.setdefault(found, []).append(path)
        return by_id


def walk(
    agent: str, folder: str | Path, depth: int, wanted: Callable[[str], object]
) -> Iterator[FoundFile | Failure]:
    """The regular files with a wanted name, in `folder` and `depth` levels of folders under it.

    Pipes, devices, link loops and files that vanish are skipped. A folder that is there but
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
        virtual = as_virtual_path(path)
        status = virtual.stat() if virtual else os.stat(path)
    except (OSError, ValueError):
        return None
    return status if stat.S_ISREG(status.st_mode) else None


def file_stamp(path: Path) -> tuple[float, int] | None:
    """A regular file's time and size, which change when it does."""
    status = stat_file(path)
    return status and (status.st_mtime, status.st_size)


def access_failures(agent: str, path: Path) -> Iterator[Failure]:
    """A Failure if a folder on the way keeps us from telling whether there is a file at `path`."""
    try:
        os.stat(_without_nul(path))
    except OSError as error:
        if error.errno not in _ABSENT:
            yield Failure(agent, str(read_error(path, error)))


def is_folder(path: str | Path) -> bool:
    """Whether there is a folder at `path`."""
    virtual = as_virtual_path(path)
    return virtual.is_dir() if virtual else os.path.isdir(path)


def is_link(path: str | Path) -> bool:
    """Whether `path` is a symbolic link. The archive holds none."""
    virtual = as_virtual_path(path)
    return virtual.is_live and virtual.original.is_symlink() if virtual else os.path.islink(path)


def as_virtual_path(path: str | Path) -> "VirtualPath | None":
    """What a path into the archive leads to. None for any other path."""
    if ARCHIVE_MARK not in os.fspath(path):
        return None
    from agent_session_context.readers.archived.virtual_paths import parse_virtual_path

    return parse_virtual_path(path)


def archive_notes(paths: Mapping[str, str | Path]) -> list[str]:
    """A warning if any of these sessions, given by uid, is read from a fuller archived copy."""
    virtuals = ((uid, as_virtual_path(path)) for uid, path in paths.items())
    uids = [uid for uid, virtual in virtuals if virtual and virtual.is_fuller_than_original]
    others = f" (and likewise {len(uids) - 1:,} more)" if len(uids) > 1 else ""
    return [
        f"{uid} has shrunk or is damaged in its store, so its fuller archived copy is read{others}"
        for uid in uids[:1]
    ]


def open_file(path: Path, buffering: int = _BUFFER) -> BinaryIO:
    """Open a regular file for reading. Raises SessionNotFound or UnreadableStore."""
    try:
        if virtual := as_virtual_path(path):
            if not virtual.is_live:
                return virtual.open()
            path = virtual.original
        file = open(_without_nul(path), "rb", buffering, opener=_without_blocking)  # noqa: SIM115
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


def cached_by_folder(function: Callable[[Path], T]) -> Callable[[Path], T]:
    """Decorate a function of a folder. Callers share its result, and must not change it."""

    @lru_cache(_CACHED_FOLDERS)
    def cached(folder: Path, stamp: object) -> T:
        return function(folder)

    @wraps(function)
    def current(folder: Path) -> T:
        stamp = _stable_stamp(folder)
        return function(folder) if stamp is None else cached(folder, stamp)

    return current


@cached_by_folder
def folders_in(folder: Path) -> dict[str, Path]:
    """By name, the folders in a folder. There are none if it cannot be listed."""
    return {found.name: found for found in subfolders("", folder) if isinstance(found, Path)}


def _listing(folder: str | Path) -> "list[os.DirEntry[str]] | list[VirtualPath]":
    if virtual := as_virtual_path(folder):
        return list(virtual.children())
    with os.scandir(_without_nul(folder)) as listing:
        return list(listing)


def _without_nul(path: str | Path) -> str:
    """A name built from a recorded id may hold a NUL. No such file exists, but Python objects."""
    name = os.fspath(path)
    if "\0" in name:
        raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
    return name


def _without_blocking(path: str, flags: int) -> int:
    """Opening a pipe would otherwise wait for a writer."""
    return os.open(path, flags | getattr(os, "O_NONBLOCK", 0))


def _stable_stamp(folder: Path) -> tuple[int, int, int] | None:
    """None if the folder changed within this tick, so that another change might not show."""
    try:
        status = os.stat(folder)
    except (OSError, ValueError):  # also for a folder of an archived copy, which holds one session
        return None
    changed = status.st_mtime_ns
    tick = _FINE_TICK if changed % _SECOND else _COARSE_TICK
    if abs(time.time_ns() - changed) <= tick:
        return None
    return status.st_ino, changed, status.st_ctime_ns
