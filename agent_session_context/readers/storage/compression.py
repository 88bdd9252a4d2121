"""The zstd module of this Python version, and seekable reading of the archive's blobs."""

import errno
import io
import sys
from pathlib import Path
from typing import TYPE_CHECKING, BinaryIO, cast

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


if TYPE_CHECKING:
    from _typeshed import WriteableBuffer

__all__ = ["open_blob", "zstd"]

_BUFFER = 256 << 10


def open_blob(path: Path, size: int) -> BinaryIO:
    """The `size` bytes that are compressed at `path`. Opening and reading raise OSError."""
    try:
        return cast(BinaryIO, io.BufferedReader(_BlobStream(path, size), _BUFFER))
    except FileNotFoundError:
        raise _damaged(path) from None


class _BlobStream(io.RawIOBase):
    """A seek is deferred to the next read, since it means decompressing all earlier bytes."""

    _file: "zstd.ZstdFile | None" = None

    def __init__(self, path: Path, size: int) -> None:
        self._path, self._size, self._position = path, size, 0
        self._file = zstd.ZstdFile(path)

    def readable(self) -> bool:
        return True

    def seekable(self) -> bool:
        return True

    def seek(self, offset: int, whence: int = io.SEEK_SET) -> int:
        self._position = offset + (0, self._position, self._size)[whence]
        return self._position

    def readinto(self, buffer: "WriteableBuffer") -> int:
        if self._file is None:
            raise ValueError("the file is closed")
        try:
            self._file.seek(self._position)
            count = self._file.readinto(buffer)
        except (EOFError, zstd.ZstdError) as error:
            raise _damaged(self._path) from error
        if not count and self._position < self._size:
            raise _damaged(self._path)
        self._position += count
        return count

    def close(self) -> None:
        if self._file is not None:
            self._file.close()
            self._file = None
        super().close()


def _damaged(path: Path) -> OSError:
    return OSError(errno.EIO, f"its archived copy, {path.name}, is damaged or missing")
