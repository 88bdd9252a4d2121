"""Reads JSON that may have comments and trailing commas, and edits it keeping every other byte.

Comments and trailing commas are overwritten with spaces in a copy of the text. The standard
parser then checks that copy and finds each value's place, which is its place in the original.
"""

import json
import re
from collections.abc import Sequence
from typing import Any, NamedTuple

from agent_session_context.text.lazy_regex import lazy_regex

KeyPath = Sequence[str | int]

_STRING = r'"(?:[^"\\\n]|\\.)*+"'
_COMMENT = lazy_regex(rf"{_STRING}|(//[^\r\n]*|/\*.*?\*/)", re.DOTALL)
_TRAILING_COMMA = lazy_regex(rf"{_STRING}|[\[{{]\s*,|(,)(?=\s*[\]}}])")
_SPACE = lazy_regex(r"\s*")
_FIRST_INDENT = lazy_regex(r'^([ \t]+)"', re.MULTILINE)
_DECODER = json.JSONDecoder()


def loads(content: str | bytes) -> Any:
    """The value in a settings file, with any byte order mark. None if there is no value.

    Raises ValueError or RecursionError.
    """
    text = content.decode(json.detect_encoding(content)) if isinstance(content, bytes) else content
    strict = _without_trailing_commas(_without_comments(text.removeprefix("\ufeff")))
    return json.loads(strict) if strict.strip() else None


class _Item(NamedTuple):
    """Where an object's member or an array's element is, and the comma after it."""

    key: str | int
    start: int
    value_start: int
    end: int
    comma: int | None


class JsonDocument:
    """A JSON object as `text` and as `data`. Raises ValueError if the text is not one."""

    def __init__(self, text: str, newline: str = "\n") -> None:
        self._newline = newline
        if _without_comments(text).strip() == "":
            text += (newline if text and not text.endswith("\n") else "") + "{}" + newline
        self._load(text)
        indented = _FIRST_INDENT.search(self._bare)
        self._step = indented[1] if indented else "  "

    @property
    def is_empty(self) -> bool:
        """Whether it holds neither a setting nor a comment."""
        return "".join(self.text.split()) == "{}"

    def get(self, path: KeyPath, kind: type) -> Any:
        """The value at `path`, or an empty `kind`. Raises ValueError if it is of another kind."""
        holder = self.get(path[:-1], dict) if len(path) > 1 else self.data
        value = holder.get(path[-1], kind())
        if not isinstance(value, kind):
            expected = "an object" if kind is dict else "a list"
            raise ValueError(f'"{".".join(map(str, path))}" should be {expected}')
        return value

    def put(self, path: KeyPath, value: object) -> None:
        """Set a value, making the containers above it. An index past a list's end appends."""
        holder = self._root()
        for depth, key in enumerate(path):
            item = self._child(holder, key)
            if item is None:
                for inner in reversed(path[depth + 1 :]):
                    value = [value] if isinstance(inner, int) else {inner: value}
                self._append(holder, key, value)
                return
            holder = item
        written = json.dumps(value, ensure_ascii=False)
        self._load(self.text[: holder.value_start] + written + self.text[holder.end :])

    def remove(self, path: KeyPath) -> None:
        """Remove a value, and the containers that held nothing else, not even a comment."""
        chain = [self._root()]
        for key in path:
            if (item := self._child(chain[-1], key)) is None:
                return
            chain.append(item)
        while len(chain) > 2 and self._holds_only(chain[-2], chain[-1]):
            chain.pop()
        self._cut(chain[-2], chain[-1])

    def _load(self, text: str) -> None:
        self.text = text
        self._bare = _without_comments(text)
        self._strict = _without_trailing_commas(self._bare)
        self.data = json.loads(self._strict)
        if not isinstance(self.data, dict):
            raise ValueError("it should hold one JSON object")

    def _root(self) -> _Item:
        start = self._after_space(0)
        return _Item("", start, start, len(self._bare.rstrip()), None)

    def _child(self, holder: _Item, key: str | int) -> _Item | None:
        """Of two members with one name, the last counts."""
        return {item.key: item for item in self._items(holder)}.get(key)

    def _items(self, holder: _Item) -> list[_Item]:
        items: list[_Item] = []
        start = self._after_space(holder.value_start + 1)
        while start < holder.end - 1:
            key: str | int = len(items)
            value_start = start
            if self._bare[holder.value_start] == "{":
                key, key_end = _DECODER.raw_decode(self._strict, start)
                value_start = self._after_space(self._after_space(key_end) + 1)
            _, end = _DECODER.raw_decode(self._strict, value_start)
            following = self._after_space(end)
            comma = following if self._bare[following] == "," else None
            items.append(_Item(key, start, value_start, end, comma))
            start = following if comma is None else self._after_space(comma + 1)
        return items

    def _append(self, holder: _Item, key: str | int, value: object) -> None:
        text, items, close = self.text, self._items(holder), holder.end - 1
        place = len(text[:close].rstrip())
        if "\n" in text[place:close]:  # spaces at the end of a line stay on that line
            place = len(text[: text.index("\n", place)].removesuffix("\r"))
        label = f"{json.dumps(key)}: " if isinstance(key, str) else ""
        outer = self._indent_at(holder.value_start)
        if items and "\n" not in text[holder.value_start : close]:
            added = f" {label}{json.dumps(value, ensure_ascii=False)}"
        else:
            own_line = items and "\n" in text[holder.value_start : items[0].start]
            indent = self._indent_at(items[0].start) if own_line else outer + self._step
            lines = label + json.dumps(value, ensure_ascii=False, indent=self._step)
            added = f"\n{lines}".replace("\n", self._newline + indent)

        before = text[:place]
        if not items:
            added += "" if "\n" in text[place:close] else self._newline + outer
        elif items[-1].comma is None:
            before = f"{text[: items[-1].end]},{text[items[-1].end : place]}"
        else:
            added += ","
        self._load(before + added + text[place:])

    def _cut(self, holder: _Item, item: _Item) -> None:
        text, items = self.text, self._items(holder)
        after = text[item.end :]
        if item.comma is not None:
            after = text[item.end : item.comma] + text[item.comma + 1 :]
        before = text[: item.start].rstrip(" \t")
        joined = before.removesuffix("\n").removesuffix("\r")
        # What follows on the item's line must not move up into a `//` comment.
        if after.lstrip(" \t").startswith(("\r", "\n")) or not _ends_in_comment(joined):
            before = joined
        position = items.index(item)
        if item.comma is None and position and (comma := items[position - 1].comma):
            before = before[:comma] + before[comma + 1 :]
        self._load(before + after)

    def _holds_only(self, holder: _Item, item: _Item) -> bool:
        around = (
            self.text[holder.value_start + 1 : item.start] + self.text[item.end : holder.end - 1]
        )
        return around.strip() in ("", ",")

    def _indent_at(self, place: int) -> str:
        line = self.text[self.text.rfind("\n", 0, place) + 1 : place]
        return line[: len(line) - len(line.lstrip(" \t"))]

    def _after_space(self, place: int) -> int:
        found = _SPACE.match(self._bare, place)
        return found.end() if found else place


def _without_comments(text: str) -> str:
    return _COMMENT.sub(_blanked, text)


def _without_trailing_commas(text: str) -> str:
    return _TRAILING_COMMA.sub(_blanked, text)


def _blanked(found: re.Match[str]) -> str:
    """Line breaks stay, so that an error names the right line."""
    return re.sub(r"[^\n]", " ", found[1]) if found[1] else found[0]


def _ends_in_comment(text: str) -> bool:
    return _without_comments(text + "}").endswith(" ")
