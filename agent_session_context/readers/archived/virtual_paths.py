"""Paths into the archive: `ID.session/@2/projects/…` is a file of that session's copy 2.

No such file exists. The path alone says where the bytes are, so it works in a worker process, in
the search index, and where nothing can be written. Under `@live` lies the store itself, with the
fullest copy filling in the files that have gone from it. `@fullest` is the same, but the copy also
stands in for the files that have shrunk or are damaged.
"""

import errno
import os
import stat
from collections.abc import Iterable, Iterator
from functools import lru_cache
from pathlib import Path
from typing import BinaryIO, NamedTuple

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.readers.archived.loss_detection import has_lost_data
from agent_session_context.readers.archived.manifest import MANIFEST, Copy, Member, load_manifest
from agent_session_context.readers.storage.folders import ARCHIVE_MARK

LIVE = "live"
FULLEST = "fullest"
DRAFT = "draft"
"""A copy that is being compared, and is not yet in the manifest."""
DRAFT_MANIFEST = "draft.json"
FOLDER_SUFFIX = ".session"

_CACHED_MOUNTS = 16


class Mount:
    """The files and folders of one copy."""

    def __init__(self, folder: Path, name: str, copy: Copy) -> None:
        self.folder = folder
        self.name = name
        self.copy = copy
        self.members = {member.path: member for member in copy.files}
        self.children: dict[str, set[str]] = {}
        for path in self.members:
            while path:
                path, _, child = path.rpartition("/")
                self.children.setdefault(path, set()).add(child)


class VirtualPath(NamedTuple):
    """A path within a mount. It has the methods of an `os.DirEntry`."""

    mount: Mount
    relative: str

    @property
    def name(self) -> str:
        return self.relative.rpartition("/")[2]

    @property
    def path(self) -> str:
        return str(mounted(self.mount.folder, self.mount.name, self.relative))

    @property
    def top(self) -> Path:
        """The path that stands for the copy's root."""
        return mounted(self.mount.folder, self.mount.name, "")

    @property
    def original(self) -> Path:
        """Where the file is or was in its store."""
        return Path(self.mount.copy.root, self.relative)

    @property
    def is_live(self) -> bool:
        """Whether this path is read from the store, not from the archive."""
        if self.mount.name not in (LIVE, FULLEST):
            return False
        if not os.path.exists(self.original):  # outside JSON Lines stores, it was taken back
            return self.mount.copy.session.format != "jsonl"
        member = self.mount.members.get(self.relative)
        return not (member and self.mount.name == FULLEST and self._is_fuller([member]))

    @property
    def is_fuller_than_original(self) -> bool:
        """Whether the session at this place is read from a copy because its store holds less."""
        copy, own = self.mount.copy, self.mount.members.get(self.relative)
        members = [own] if own and own.path != copy.path else copy.files
        return self.mount.name != LIVE and self._is_fuller(members)

    @property
    def member(self) -> Member | None:
        """The archived file that this path is read from."""
        return None if self.is_live else self.mount.members.get(self.relative)

    def is_file(self) -> bool:
        return self.original.is_file() if self.is_live else self.relative in self.mount.members

    def is_dir(self) -> bool:
        return self.original.is_dir() if self.is_live else self.relative in self.mount.children

    def stat(self) -> os.stat_result:
        """The status of the file. Raises OSError."""
        if self.is_live:
            return os.stat(self.original)
        member = self._required()
        time = member.stamp[0]
        fields = (stat.S_IFREG | stat.S_IRUSR, 0, 0, 1, 0, 0, member.size, *[int(time)] * 3)
        return os.stat_result(fields, {"st_mtime": time, "st_mtime_ns": int(time * 1e9)})

    def open(self) -> BinaryIO:
        """The archived file's content. Raises OSError."""
        from agent_session_context.readers.storage.compression import open_blob

        member = self._required()
        return open_blob(self.mount.folder / member.blob, member.size)

    def children(self) -> Iterator["VirtualPath"]:
        """What lies in this folder. Raises OSError."""
        names = set(self.mount.children.get(self.relative, ()))
        if self.is_live:
            names.update(os.listdir(self.original))
        for name in sorted(names):
            yield VirtualPath(self.mount, f"{self.relative}/{name}" if self.relative else name)

    def _is_fuller(self, members: Iterable[Member]) -> bool:
        return is_fuller_than_originals(self.mount.folder, self.mount.copy, members)

    def _required(self) -> Member:
        if (member := self.member) is None:
            raise FileNotFoundError(errno.ENOENT, os.strerror(errno.ENOENT))
        return member


def mounted(folder: str | Path, name: int | str, relative: str) -> Path:
    """The path by which a file of a copy is read."""
    return Path(f"{folder}/@{name}/{relative}")


def is_fuller_than_originals(folder: str | Path, copy: Copy, members: Iterable[Member]) -> bool:
    """Whether any of these files of a copy holds more than its original now does."""
    return any(has_lost_data(copy, one, f"{folder}/@{copy.number}/{one.path}") for one in members)


def parse_virtual_path(path: str | Path) -> VirtualPath | None:
    """What a path into the archive leads to. None if there is no such copy."""
    start, _, rest = os.fspath(path).partition(ARCHIVE_MARK)
    name, _, relative = rest.partition(os.sep)
    folder = start + FOLDER_SUFFIX
    manifest = DRAFT_MANIFEST if name == DRAFT else MANIFEST
    try:
        status = os.stat(os.path.join(folder, manifest))
        state = (status.st_ino, status.st_mtime_ns, status.st_size)
        mount = _mount(folder, manifest, name, state)
    except (OSError, ValueError, UnreadableStore):
        return None
    return VirtualPath(mount, relative.replace(os.sep, "/")) if mount else None


def forget_mounts() -> None:
    """For the writer, whose successive manifests may have the same inode, time and size."""
    _mount.cache_clear()


@lru_cache(_CACHED_MOUNTS)
def _mount(folder: str, manifest: str, name: str, state: object) -> Mount | None:
    """`state` is an argument so that a changed manifest is read again."""
    loaded = load_manifest(folder, manifest)
    for copy in loaded.copies if loaded else ():
        if name in (LIVE, FULLEST, DRAFT, str(copy.number)):
            return Mount(Path(folder), name, copy)
    return None
