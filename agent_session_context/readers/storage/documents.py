"""Reads side files and settings whole, and large JSON documents as a stream."""

import codecs
import os
import re
from collections.abc import Iterator
from datetime import timedelta
from json import JSONDecodeError
from pathlib import Path
from typing import Any, BinaryIO, Generic, TypeVar

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Problem, ProblemCode
from agent_session_context.readers.storage.decoding import Decoder, skip_padding, value_at
from agent_session_context.readers.storage.folders import is_link, open_file, read_error
from agent_session_context.text import jsonc

R = TypeVar("R")

DOCUMENT_LIMIT = 512 << 20
"""How many bytes of a conversation's document are read."""
SIDE_FILE_LIMIT = 16 << 20
"""The largest file that is decoded whole."""

_FIRST_CHUNK = 32 << 10
_CHUNK = 1 << 20
_LONGEST_TOKEN = 16  # an error this near the end of the text may only mean that more is needed
_OBJECT_START = re.compile(r'\{\s{0,64}"')
_LONGEST_OBJECT_START = 66
_NUMBER_CUT = re.compile(r"[.eE+-]*\Z")
_MOST_FALSE_STARTS = 1000
_MOST_DAYS = 1_000_000  # days; a date much further off cannot be represented


def read_bytes(path: Path, limit: int = SIDE_FILE_LIMIT) -> bytes | None:
    """A side file's content. None if it is absent, unreadable or over `limit`."""
    try:
        with open_file(path, _FIRST_CHUNK) as file:
            size = file.seek(0, os.SEEK_END)
            file.seek(0)
            return file.read(size) if size <= limit else None
    except (SessionNotFound, UnreadableStore, OSError):
        return None


def read_spilled(path: str | None) -> str | None:
    """Tool output that was saved to a file. A link is not followed: it could lead anywhere."""
    try:
        content = None if path is None or is_link(path) else read_bytes(Path(path), DOCUMENT_LIMIT)
    except ValueError:  # a name that no file can have
        return None
    return None if content is None else content.decode(errors="replace")


def read_start(path: Path, size: int) -> str:
    """The text in a file's first `size` bytes; none if it is absent or unreadable."""
    try:
        with open_file(path, 0) as file:
            return file.read(size).decode("utf-8-sig", "replace")
    except (SessionNotFound, UnreadableStore, OSError):
        return ""


def read_end(path: Path, size: int) -> str:
    """The text in a file's last `size` bytes; none if it is absent or unreadable."""
    try:
        with open_file(path, 0) as file:
            file.seek(max(0, file.seek(0, os.SEEK_END) - size))
            return file.read(size).decode(errors="replace")
    except (SessionNotFound, UnreadableStore, OSError):
        return ""


def read_document(path: Path, decoder: Decoder[R], limit: int = SIDE_FILE_LIMIT) -> R | None:
    """A small JSON file. None if it is absent, unreadable, damaged or over `limit`."""
    content = read_bytes(path, limit)
    return None if content is None else decoder.decode(content)


def setting(path: Path, *keys: str) -> object:
    """The value that the keys lead to in a JSON file, which may have comments, or else None.

    Raises UnreadableStore if the file is there and is not JSON.
    """
    try:
        value: object = jsonc.loads(read_bytes(path) or b"")
    except (ValueError, RecursionError) as error:
        raise UnreadableStore(f"{path} is not valid JSON ({error})") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def retention_period(days: object, path: Path) -> timedelta | None:
    """A number of days that `path` sets, as a time. None is for ever. Raises UnreadableStore."""
    if isinstance(days, bool) or not isinstance(days, int | float) or not days >= 0:
        raise UnreadableStore(f"{path} keeps sessions for {days!r}, which is no length of time")
    return timedelta(days=days) if days < _MOST_DAYS else None


class Document(Generic[R]):
    """The records in a document's one long array, of which only one is held at a time.

    `keys` lead from the top-level object to the array; with none, the document is the array.
    A cut or torn document gives up its whole records, with a Problem for each lost stretch; the
    decoder's `is_record` finds the first record after a tear. Iterating raises SessionNotFound or
    UnreadableStore if the file cannot be opened.
    """

    def __init__(
        self, path: Path, decoder: Decoder[R], *keys: str, limit: int | None = None
    ) -> None:
        self.path = path
        self.index = 0
        """The number of the record being handled, from 1. A lost stretch takes a number too."""
        self.fields: dict[str, Any] = {}
        """The rest of the document, as far as it has been read."""
        self._decoder = decoder
        self._keys = keys
        self._limit = DOCUMENT_LIMIT if limit is None else limit

    def __iter__(self) -> Iterator[R | Problem]:
        self.index, self.fields = 0, {}
        try:
            with open_file(self.path, 0) as file:
                text = _Text(file, self._limit)
                try:
                    yield from self._within(text, self._keys, self.fields)
                except EOFError:
                    code: ProblemCode = "read_limit" if text.over_limit else "cut_file"
                    yield Problem(code, f"{self.path.name}, after record {self.index}")
        except OSError as error:
            raise read_error(self.path, error) from error

    @property
    def place(self) -> str:
        """How a warning names the record that is being handled."""
        return f"{self.path.name}, record {self.index}"

    def problem(self, code: ProblemCode) -> Problem:
        """A problem with the record that is being handled."""
        return Problem(code, self.place)

    def _within(
        self, text: "_Text", keys: tuple[str, ...], fields: dict[str, Any]
    ) -> Iterator[R | Problem]:
        if not text.take("{" if keys else "["):
            yield Problem("malformed_record", self.path.name)
            text.position += 1
            if keys and text.pass_key(keys[-1]):
                yield from self._within(text, (), fields)
            elif not keys and self._find_record(text):
                yield from self._records(text)
        elif keys:
            yield from self._members(text, keys, fields)
        else:
            yield from self._records(text)

    def _members(
        self, text: "_Text", keys: tuple[str, ...], fields: dict[str, Any]
    ) -> Iterator[R | Problem]:
        array_seen = False
        try:
            while not text.take("}"):
                text.take(",")
                key = text.value()
                if not (isinstance(key, str) and text.take(":")):
                    raise ValueError
                if key == keys[0] and text.peek() in "[{":
                    array_seen = True
                    inner = fields.setdefault(key, {}) if keys[1:] else {}
                    yield from self._within(text, keys[1:], inner)
                else:
                    fields[key] = text.value()
        except (ValueError, RecursionError):
            yield Problem("malformed_record", self.path.name)
            if not array_seen and self._find_record(text):
                yield from self._records(text)

    def _records(self, text: "_Text") -> Iterator[R | Problem]:
        while not text.take("]"):
            if text.take(","):
                continue
            try:
                value = text.value()
                if not isinstance(value, dict) and text.peek() not in ",]":
                    raise ValueError
            except (ValueError, RecursionError) as error:
                self.index += 1
                too_deep = isinstance(error, RecursionError)
                yield self.problem("nested_too_deeply" if too_deep else "malformed_record")
                text.position += 1
                if not self._find_record(text):
                    return
            else:
                self.index += 1
                lost: list[ProblemCode] = []
                record = self._decoder.convert(value, lost) if isinstance(value, dict) else None
                yield self.problem("unexpected_record") if record is None else record
                yield from map(self.problem, lost)

    def _find_record(self, text: "_Text") -> bool:
        """Move on to the next whole record. Raises EOFError if there is none."""
        false_starts = 0
        while false_starts < _MOST_FALSE_STARTS:
            text.seek_object()
            try:
                value, end = text.look()
            except (ValueError, RecursionError, EOFError):
                false_starts, end = false_starts + 1, text.position + 1
            else:
                if self._decoder.is_record(value):
                    return True
            text.position = end
        return False


class _Text:
    """A window on a file's text, which slides and grows. Running out raises EOFError."""

    def __init__(self, file: BinaryIO, limit: int) -> None:
        self.position = 0
        self.over_limit = False
        self._window = ""
        self._file = file
        self._allowed = limit
        self._chunk = _FIRST_CHUNK
        self._decode = codecs.getincrementaldecoder("utf-8")("replace").decode

    def peek(self) -> str:
        """The next character that is not white space."""
        while (position := skip_padding(self._window, self.position)) >= len(self._window):
            self.position = position
            self._read_more()
        self.position = position
        return self._window[position]

    def take(self, mark: str) -> bool:
        """Pass over `mark` if it comes next."""
        found = self.peek() == mark
        self.position += found
        return found

    def value(self) -> Any:
        """Pass over the next value, and return it."""
        value, self.position = self.look()
        return value

    def look(self) -> tuple[Any, int]:
        """The next value and where it ends. Raises ValueError if it is damaged."""
        self.peek()
        while True:
            try:
                value, end = value_at(self._window, self.position)
            except JSONDecodeError as error:
                at_the_end = error.pos >= len(self._window) - _LONGEST_TOKEN
                if not (at_the_end or error.msg.startswith("Unterminated string")):
                    raise
            else:
                if not (isinstance(value, int | float) and _NUMBER_CUT.match(self._window, end)):
                    return value, end
            self._read_more()

    def seek_object(self) -> None:
        """Move to the next thing that looks like the start of an object."""
        while not (start := _OBJECT_START.search(self._window, self.position)):
            self.position = max(self.position, len(self._window) - _LONGEST_OBJECT_START)
            self._read_more()
        self.position = start.start()

    def pass_key(self, key: str) -> bool:
        """Move past the next mention of `key`, and say whether a colon followed it."""
        quoted = f'"{key}"'
        while (start := self._window.find(quoted, self.position)) < 0:
            self.position = max(self.position, len(self._window) - len(quoted))
            self._read_more()
        self.position = start + len(quoted)
        return self.take(":")

    def _read_more(self) -> None:
        # Growing by what is held keeps the retries on one huge record linear in its size.
        wanted = max(self._chunk, len(self._window) - self.position)
        more = self._file.read(min(wanted, self._allowed))
        if not more:
            self.over_limit = self.over_limit or bool(self._file.read(1))
            raise EOFError
        self._allowed -= len(more)
        self._chunk = min(self._chunk * 4, _CHUNK)
        self._window, self.position = self._window[self.position :] + self._decode(more), 0
