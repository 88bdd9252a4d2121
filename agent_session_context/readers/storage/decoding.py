"""Decodes JSON into a reader's record type, and rescues what a strict decoder refuses."""

import json
from collections.abc import Callable, Iterator
from functools import cached_property
from typing import Any, Generic, TypeVar

import msgspec

from agent_session_context.model.events import ProblemCode
from agent_session_context.text.lazy_regex import lazy_regex

R = TypeVar("R")

_LENIENT = json.JSONDecoder(strict=False, parse_constant=lambda _: None)
_SURROGATE = lazy_regex("[\ud800-\udfff]")
_SURROGATE_ESCAPE = lazy_regex(r"\\u[dD][89a-fA-F]")
_NUL_RUN = lazy_regex("(\0+)")
_PADDING = lazy_regex("[ \t\r\n\ufeff]*")
_RECORD_START = lazy_regex(r'\{ ?"')
_PATH_STEP = lazy_regex(r"\.([^.\[`]+)|\[(\d+)\]")
_POSITION = lazy_regex(r"\[\d+\]")
_MOST_FALSE_STARTS = 100
_MOST_DROPPED_FIELDS = 100
_FIRST_WINDOW = 4096
_LONGEST_TOKEN = len("\\ud83d\\ude00")


class Shape(msgspec.Struct, gc=False):
    """The base of a reader's record types: only the fields it needs, each with a default."""


class Decoder(Generic[R]):
    """Decodes one record type. A field of an unexpected type is dropped, not the whole record.

    `is_record` tells a record from an object nested in one. It is asked only about what is found
    after a tear, where the two could be confused. `content` names the fields whose loss must be
    reported, each by the end of its path, as in `.content[].text`; `$` is the record itself.
    """

    def __init__(
        self,
        record_type: type[R],
        is_record: Callable[[dict[str, Any]], object] = bool,
        *,
        content: tuple[str, ...] = (),
    ) -> None:
        self._type = record_type
        self._content = content
        self.is_record = is_record

    @cached_property
    def strict(self) -> Callable[[bytes | str], R]:
        """msgspec's own decoding. It is slow to set up, and most decoders are never used."""
        return msgspec.json.Decoder(self._type).decode

    def decode(self, document: bytes | str, lost: list[ProblemCode] | None = None) -> R | None:
        """One whole JSON document, such as a file or a database cell. None if it is not one."""
        try:
            return self.strict(document)
        except (ValueError, RecursionError):
            pass
        text = document.decode("utf-8", "replace") if isinstance(document, bytes) else document
        try:
            value, end = value_at(text, skip_padding(text, 0))
            return self.convert(value, lost) if skip_padding(text, end) == len(text) else None
        except (ValueError, RecursionError):
            return None

    def convert(self, value: object, lost: list[ProblemCode] | None = None) -> R | None:
        """Fit decoded JSON to the record type, changing `value` where a field does not fit.

        An empty `lost` gains a code if such a field held content.
        """
        for _ in range(_MOST_DROPPED_FIELDS):
            try:
                return msgspec.convert(value, self._type)
            except msgspec.ValidationError as error:
                path = str(error).partition(" - at `$")[2].rstrip("`")
                if not _drop_field(value, path):
                    break
                if lost == [] and _POSITION.sub("[]", f"${path}").endswith(self._content):
                    lost.append("unexpected_field")
        return None

    def salvage(self, line: bytes) -> Iterator[R | ProblemCode]:
        """The whole records in a line that `strict` refused, with a code for each lost stretch."""
        for piece in _NUL_RUN.split(line.decode("utf-8", "replace")):
            if piece.startswith("\0"):
                yield "malformed_record"
                continue
            try:
                yield from self._records_in(piece)
            except RecursionError:
                yield "nested_too_deeply"

    def _records_in(self, text: str) -> Iterator[R | ProblemCode]:
        position = skip_padding(text, 0)
        while position < len(text):
            try:
                value, end = _value_in_line(text, position)
            except ValueError:
                value = None
            if not isinstance(value, dict):
                yield "malformed_record"
                if (found := self._record_after_tear(text, position + 1)) is None:
                    return
                value, end = found
            lost: list[ProblemCode] = []
            record = self.convert(value, lost)
            yield from ("unexpected_record",) if record is None else (record, *lost)
            position = skip_padding(text, end)

    def _record_after_tear(self, text: str, position: int) -> tuple[object, int] | None:
        false_starts = 0
        while false_starts < _MOST_FALSE_STARTS and (start := _RECORD_START.search(text, position)):
            try:
                value, position = _value_in_line(text, start.start())
            except ValueError:
                false_starts, position = false_starts + 1, start.end()
                continue
            following = skip_padding(text, position)
            if text[following : following + 1] in ("", "{") and self.is_record(value):
                return value, position
        return None


def embedded_json(value: object) -> Any:
    """What a field holds as JSON text. Any other value, or text that is cut, stays as it is."""
    if not isinstance(value, str):
        return value
    try:
        decoded, end = value_at(value, skip_padding(value, 0))
    except (ValueError, RecursionError):
        return value
    return decoded if skip_padding(value, end) == len(value) else value


def skip_padding(text: str, position: int) -> int:
    """The position after any white space and byte order marks."""
    padding = _PADDING.match(text, position)
    return padding.end() if padding else position


def value_at(text: str, position: int) -> tuple[Any, int]:
    """Decode one value. Half an emoji becomes U+FFFD, since nothing downstream can encode it."""
    value, end = _LENIENT.raw_decode(text, position)
    if _SURROGATE_ESCAPE.search(text, position, end):
        value = _LENIENT.decode(_SURROGATE.sub("\ufffd", json.dumps(value, ensure_ascii=False)))
    return value, end


def _value_in_line(text: str, position: int) -> tuple[Any, int]:
    """Like `value_at`, at a cost that does not grow with `position`.

    Python's error counts the lines before its place, which makes a line of many tears quadratic.
    So this decodes a window, and widens it while its edge may be what is wrong.
    """
    if position < _FIRST_WINDOW:
        return value_at(text, position)
    size = _FIRST_WINDOW
    while position + size < len(text):
        try:
            value, end = value_at(text[position : position + size], 0)
        except json.JSONDecodeError as error:
            if error.pos < size - _LONGEST_TOKEN and not error.msg.startswith("Unterminated"):
                raise
        else:
            if end < size - _LONGEST_TOKEN:
                return value, position + end
        size *= 4
    value, end = value_at(text[position:], 0)
    return value, position + end


def _drop_field(value: Any, path: str) -> bool:
    """Remove what msgspec's path, such as `.message.content[0].text`, points at."""
    steps = [key or int(index) for key, index in _PATH_STEP.findall(path.partition("[...]")[0])]
    try:
        for step in steps[:-1]:
            value = value[step]
        del value[steps[-1]]
    except (LookupError, TypeError):
        return False
    return True
