"""Split a writer's own prose into whole sentences."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_session_context.features.memory.language.prose import BULLET, GAP, own_lines
from agent_session_context.features.memory.language.tables import words

MAX_SENTENCE_LENGTH = 300

_HEADING = re.compile(r"#{1,6} ")
# Code and quotations are matched only so that the stops inside them are passed over.
_STOP = re.compile(
    r"""`[^`]*`|"[^"]*"|“[^“”]*”|(?P<stop>(?<![.!?])[.!?]++[)*_]*+(?=\s|$)|[。！？]++)"""
)
_ABBREVIATIONS = words("e.g i.e eg ie vs cf approx incl esp resp mr mrs dr z.b bzw ej p.ex")
_MAY_END_SENTENCE = words("etc min max")
_LONGEST_ABBREVIATION = 8
_DANGLING_WORDS = words(
    """a an the and or but of to with for from than because unless until if when that is are not
    never always instead use should must"""
)
_QUALIFIERS = words("unless except because until without")
_FRESH_STARTS = words("always never don't dont do also please stop no use we i oh btw can")
_WRAPPED_WIDTHS = range(64, 101)


class Sentence(NamedTuple):
    """A sentence, and the line that introduces the list in which it stands, if any."""

    text: str
    heading: str


def sentences(text: str) -> list[str]:
    """Return the writer's own whole sentences, each a verbatim substring of the text.

    Fenced, quoted, indented, tagged, log-like and pasted text is left out. A sentence longer than
    `MAX_SENTENCE_LENGTH` is skipped, never cut.
    """
    return [sentence.text for sentence in sentences_with_headings(text)]


def sentences_with_headings(text: str) -> Iterator[Sentence]:
    """Yield what `sentences` returns, with the headings of lists."""
    heading = ""
    for block in _blocks(text):
        if title := _HEADING.match(block):
            heading = block[title.end() :].strip()[-MAX_SENTENCE_LENGTH:]
            continue
        bullet = BULLET.match(block)
        sentence = ""
        for sentence in _split(block[bullet.end() :] if bullet else block):
            if len(sentence) <= MAX_SENTENCE_LENGTH and GAP not in sentence:
                yield Sentence(sentence, heading if bullet or heading.endswith(":") else "")
        if not bullet:
            heading = sentence[-MAX_SENTENCE_LENGTH:] if sentence.rstrip("*").endswith(":") else ""


def _blocks(text: str) -> Iterator[str]:
    """Yield each line, joined with the lines onto which it was wrapped."""
    block: list[str] = []
    for line in own_lines(text):
        if block and not _continues(block[-1], line):
            yield "".join(block)
            block = []
        if line.strip():
            block.append(line)
    if block:
        yield "".join(block)


def _continues(previous: str, line: str) -> bool:
    previous, line = previous.rstrip(), line.strip()
    if not line or previous[-1] in ".!?:。" or BULLET.match(line) or "#" in (line[0], previous[0]):
        return False
    if previous[-1] == "," or previous.rsplit(maxsplit=1)[-1].lower() in _DANGLING_WORDS:
        return True
    opening = line.split(maxsplit=1)[0]
    if opening in _QUALIFIERS:
        return True
    starts_afresh = not line[0].islower() or opening in _FRESH_STARTS
    return len(previous) in _WRAPPED_WIDTHS and not starts_afresh


def _split(block: str) -> Iterator[str]:
    start = 0
    for stop in _STOP.finditer(block):
        if stop["stop"] and _ends_sentence(block, stop):
            yield block[start : stop.end()].strip()
            start = stop.end()
    if rest := block[start:].strip():
        yield rest


def _ends_sentence(block: str, stop: re.Match[str]) -> bool:
    before = block[max(0, stop.start() - _LONGEST_ABBREVIATION) : stop.start()]
    word = before.rpartition(" ")[2].lstrip("(").lower()
    if not stop[0].startswith("."):
        return bool(word) or stop[0] != "!"
    # A dot that follows no word belongs to a command, as in "git add ." or "go test ./...".
    if not word or word.endswith("/") or word in _MAY_END_SENTENCE or stop[0].startswith(".."):
        return block[stop.end() : stop.end() + 2].strip()[:1].isupper()
    return word not in _ABBREVIATIONS
