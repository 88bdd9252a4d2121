"""Streams the records of a JSON Lines file, plain or compressed, whatever state it is in."""

import os
import zlib
from collections.abc import Iterator
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path
from typing import BinaryIO, Generic, NamedTuple, TypeVar, cast

from agent_session_context.model.events import Problem, ProblemCode
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.folders import open_file, read_error

R = TypeVar("R")

LARGEST_RECORD = 256 << 20
_LONG_LINE = 4 << 20
_BUFFER = 1 << 20
SMALL_BUFFER = 32 << 10
"""For reading only the start of a file."""


class _CutStreamError(Exception):
    """A compressed file stops short, or stops being zstd."""


class Lines(Generic[R]):
    """A position in a file of records. Iterating yields those after it, and moves it on.

    While a record is being handled, `index` is its number and `start` its offset, if it starts a
    line. Each lost stretch takes a number too, so that damage renumbers nothing; blank lines take
    none.
    """

    def __init__(
        self, path: Path, decoder: Decoder[R], *, offset: int = 0, buffer: int = _BUFFER
    ) -> None:
        self.path = path
        self.index = 0
        self.line = 0
        self.start: int | None = offset
        self.offset = offset
        self.unfinished: Problem | None = None
        """Set when the last line has no end yet. The next iteration tries it again."""
        self.resumable = not is_compressed(path)
        """Whether iterating again after the file has grown equals reading it afresh."""
        self._decoder = decoder
        self._buffer = buffer

    def __iter__(self) -> Iterator[R | Problem]:
        self.unfinished = None
        try:
            with _opened(self.path, self._buffer) as file:
                file.seek(self.offset)
                yield from self._records(file)
        except _CutStreamError:
            yield Problem("cut_file", f"after line {self.line}")
        except OSError as error:
            raise read_error(self.path, error) from error

    @property
    def place(self) -> str:
        """How a warning names the line that is being handled."""
        return f"line {self.line}"

    def problem(self, code: ProblemCode) -> Problem:
        """A problem with the line that is being handled."""
        return Problem(code, self.place)

    def _records(self, file: BinaryIO) -> Iterator[R | Problem]:
        strict, readline = self._decoder.strict, file.readline
        while line := readline(_LONG_LINE):
            self.start = self.offset
            self.line += 1
            if line[-1] != 10:  # not a newline: a very long line, or the last one
                whole = self._complete(file, line)
                if whole is None:
                    yield self._lose("oversized_record")
                    continue
                if not whole.endswith(b"\n"):
                    yield from self._last_line(whole)
                    return
                line = whole
            self.offset += len(line)
            try:
                record = strict(line)
            except (ValueError, RecursionError):
                yield from self._numbered(list(self._decoder.salvage(line)))
            else:
                self.index += 1
                yield record

    def _complete(self, file: BinaryIO, beginning: bytes) -> bytes | None:
        """The whole line, measured first so that one which is too large is never held."""
        if len(beginning) < _LONG_LINE:
            return beginning
        size, piece = len(beginning), beginning
        while not piece.endswith(b"\n") and (piece := file.readline(_BUFFER)):
            size += len(piece)
        if size > LARGEST_RECORD:
            self.offset += size
            self.resumable = self.resumable and bool(piece)
            return None
        file.seek(self.offset)
        return file.read(size)

    def _last_line(self, line: bytes) -> Iterator[R | Problem]:
        """A line with no newline is normal in a live session: its writer may not be done."""
        found: list[R | ProblemCode]
        try:
            found = [self._decoder.strict(line)]
        except (ValueError, RecursionError):
            found = list(self._decoder.salvage(line))
        if found[-1:] == ["malformed_record"] and not line.endswith(b"\0"):
            found.pop()
            self.unfinished = self.problem("unfinished_line")
        if found:
            self.resumable = False
            yield from self._numbered(found)
        else:
            self.line -= 1

    def _numbered(self, found: list[R | ProblemCode]) -> Iterator[R | Problem]:
        previous: object = None
        for item in found:
            if item == "unexpected_field":  # its record was kept, and has taken the number
                yield self.problem("unexpected_field")
                continue
            if not isinstance(item, str):
                self.index += 1
                yield item
            elif not isinstance(previous, str):  # losses that touch are one stretch
                yield self._lose(item)  # type: ignore[arg-type]
            previous, self.start = item, None

    def _lose(self, code: ProblemCode) -> Problem:
        self.index += 1
        return self.problem(code)


class Prefix(NamedTuple):
    """The first `size` bytes of a file, by checksum: it shows that the file has only grown.

    Size, time, inode and both ends can all survive an edit, so every byte is summed. That is much
    faster than parsing them again. Methods raise as a reader does.
    """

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
                    _BUFFER if end is None else max(0, min(_BUFFER, end - size))
                ):
                    size += len(chunk)
                    checksum = zlib.crc32(chunk, checksum)
        except OSError as error:
            raise read_error(path, error) from error
        return Prefix(size, checksum)


def is_compressed(path: Path) -> bool:
    """Whether the file's name says that it is in zstd."""
    return path.name.lower().endswith(".zst")


def is_named_as_lines(path: Path) -> bool:
    """Whether a file that someone points to may be JSON Lines, as `A.JSONL` or `a.jsonl.bak` is."""
    return ".jsonl" in path.name.lower()


def first_record(path: Path, decoder: Decoder[R]) -> R | None:
    """The first record that can be read, if there is one."""
    records = Lines(path, decoder, buffer=SMALL_BUFFER)
    return next((record for record in records if not isinstance(record, Problem)), None)


def lines_containing(path: Path, text: bytes) -> Iterator[bytes]:
    """The undecoded lines that hold some text; a huge one in pieces. Raises as `Lines` does."""
    try:
        with suppress(_CutStreamError), _opened(path, _BUFFER) as file:
            yield from (
                line for line in iter(lambda: file.readline(_LONG_LINE), b"") if text in line
            )
    except OSError as error:
        raise read_error(path, error) from error


def tail(path: Path, decoder: Decoder[R], size: int) -> Lines[R]:
    """The whole lines in the last `size` bytes; all lines of a compressed file."""
    if is_compressed(path):
        return Lines(path, decoder)
    with open_file(path, SMALL_BUFFER) as file:
        start = max(0, file.seek(0, os.SEEK_END) - size)
        if start:
            file.seek(start - 1)
            start += len(file.readline(size + 1)) - 1
    return Lines(path, decoder, offset=start, buffer=SMALL_BUFFER)


@contextmanager
def _opened(path: Path, buffer: int) -> Iterator[BinaryIO]:
    with ExitStack() as stack:
        file = stack.enter_context(open_file(path, buffer))
        if not is_compressed(path):
            yield file
            return
        from agent_session_context.readers.storage.compression import zstd

        try:
            yield cast(BinaryIO, stack.enter_context(zstd.ZstdFile(file)))
        except (EOFError, zstd.ZstdError) as error:
            raise _CutStreamError from error
