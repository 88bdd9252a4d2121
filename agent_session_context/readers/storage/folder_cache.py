"""Caches what was worked out from a folder's listing, until a name in the folder changes.

A reader that lists a session's folder to find its other files would otherwise list a folder of
N sessions N times.
"""

import os
import time
from collections.abc import Callable, Iterable, Iterator
from functools import lru_cache, wraps
from pathlib import Path
from typing import TypeVar

from agent_session_context.readers.storage.folders import files_under, subfolders

T = TypeVar("T")

_FOLDERS_KEPT = 1024
_SECOND = 10**9
_FINE_TICK = _SECOND // 50
_COARSE_TICK = 2 * _SECOND  # of file systems that keep whole seconds, or even ones


def cached_by_folder(function: Callable[[Path], T]) -> Callable[[Path], T]:
    """Decorate a function of a folder. Callers share its result, and must not change it."""

    @lru_cache(_FOLDERS_KEPT)
    def cached(folder: Path, stamp: object) -> T:
        return function(folder)

    @wraps(function)
    def current(folder: Path) -> T:
        stamp = _settled_stamp(folder)
        return function(folder) if stamp is None else cached(folder, stamp)

    return current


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


@cached_by_folder
def folders_in(folder: Path) -> dict[str, Path]:
    """By name, the folders in a folder. There are none if it cannot be listed."""
    return {found.name: found for found in subfolders("", folder) if isinstance(found, Path)}


def _settled_stamp(folder: Path) -> tuple[int, int, int] | None:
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
