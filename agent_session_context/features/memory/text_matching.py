"""Whether a text names a path or a command, and whether it repeats one of many others."""

import re
from collections import Counter, defaultdict
from collections.abc import Iterable
from typing import Generic, TypeVar

from agent_session_context.retrieval.query import STOP_WORDS

T = TypeVar("T")

_WORD = re.compile(r"\w+")
_MARKUP = re.compile(r"[`*\\]")
# An ending, or the second of a doubled letter, as in "committing".
_ENDING = re.compile(r"(?<=...)(?:ing|ed|es|e|s)$|(?<=(\w))\1")
# Two wordings of one statement differ in these, and in little else.
_FRAMING_TEXT = """
    actually always avoid because cannot definitely don ever every forward going instead just keep
    make must need never no not now ok okay only over please prefer project rather really remember
    repo since stop sure t use used uses using
"""
_FRAMING = STOP_WORDS | frozenset(_FRAMING_TEXT.split())
_MOST_COMPARED = 3


def is_named(name: str, text: str) -> bool:
    """Whether the name stands whole in the text, in any case.

    A path also counts by its file name, where the text gives that with no folder.
    """
    file = short_name(name)
    if file.lower() not in text.lower():
        return False
    forms = [rf"(?<![\w.-]){re.escape(name)}", rf"(?<![\w./-]){re.escape(file)}"]
    return bool(re.search(rf"(?:{'|'.join(forms)})(?![\w-]|\.\w)", text, re.IGNORECASE))


def short_name(name: str) -> str:
    """The part of a name that any text which names it must hold."""
    file = name.rpartition("/")[2]
    return file if "." in file and " " not in name else name


class RepeatIndex(Generic[T]):
    """Texts with values. As a prefilter, two are compared only if one has all the other's words."""

    def __init__(self, entries: Iterable[tuple[str, T]] = ()) -> None:
        self._entries: list[tuple[str, T]] = []
        self._sizes: list[int] = []
        self._holders: defaultdict[str, list[int]] = defaultdict(list)
        self._exact: dict[str, T] = {}
        for text, value in entries:
            self.add(text, value)

    def add(self, text: str, value: T) -> None:
        """Index one more text."""
        roots = _roots(text)
        for root in roots:
            self._holders[root].append(len(self._entries))
        self._entries.append((text, value))
        self._sizes.append(len(roots))
        self._exact.setdefault(plain_form(text), value)

    def like(self, text: str) -> T | None:
        """The value of a statement that `text` repeats. An opposite is never a repeat."""
        if plain_form(text) in self._exact:
            return self._exact[plain_form(text)]
        roots = _roots(text)
        shared = Counter(place for root in roots for place in self._holders.get(root, ()))
        for place, count in shared.most_common(_MOST_COMPARED):
            if count == min(len(roots), self._sizes[place]):
                from agent_session_context.features.memory.language.comparison import similar

                other, value = self._entries[place]
                if similar(text, other):
                    return value
        return None


def plain_form(text: str) -> str:
    """What is the same in two copies of a sentence, whatever their Markdown, case and ending."""
    return " ".join(_MARKUP.sub("", text).lower().split()).rstrip(".!")


def _roots(text: str) -> set[str]:
    words = set(_WORD.findall(text.lower())) - _FRAMING
    return {_ENDING.sub("", word) for word in words}
