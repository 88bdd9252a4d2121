"""Where sentences end."""

import re
from collections.abc import Iterator
from itertools import pairwise

_END = re.compile(r"[.!?](?<!e\.g\.)(?<!i\.e\.)\s+|[。！？\n]\s*")


def sentence_starts(text: str, start: int, stop: int) -> Iterator[int]:
    """The offsets, after `start` and up to `stop`, that follow the end of a sentence or a line."""
    return (end.end() for end in _END.finditer(text, start, stop))


def split_sentences(text: str) -> list[str]:
    """The sentences of a text, each with its closing punctuation and no space around it."""
    offsets = [0, *sentence_starts(text, 0, len(text)), len(text)]
    return [sentence for a, b in pairwise(offsets) if (sentence := text[a:b].strip())]
