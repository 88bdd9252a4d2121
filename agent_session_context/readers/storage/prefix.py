"""The proof that a file has only grown, for whoever would read on from where they stopped.

Size, time, inode and both ends can all survive an edit, so every byte is summed. That is much
faster than parsing them again.
"""

import zlib
from pathlib import Path
from typing import NamedTuple

from agent_session_context.readers.storage.folders import open_file, read_error

_CHUNK = 1 << 20


class Prefix(NamedTuple):
    """The first `size` bytes of a file, known by their checksum. Methods raise as a reader does."""

    size: int = 0
    checksum: int = 0

    def starts(self, path: Path) -> bool:
        """Whether the file still starts with these bytes."""
        return Prefix().extended(path, self.size) == self

    def extended(self, path: Path, end: int | None = None) -> "Prefix":
        """This prefix with the file's further bytes, up to `end` or else all of them."""
        size, checksum = self
        try:
            with open_file(path, buffering=0) as file:
                file.seek(size)
                while chunk := file.read(
                    _CHUNK if end is None else max(0, min(_CHUNK, end - size))
                ):
                    size += len(chunk)
                    checksum = zlib.crc32(chunk, checksum)
        except OSError as error:
            raise read_error(path, error) from error
        return Prefix(size, checksum)
