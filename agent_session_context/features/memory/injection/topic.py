"""Reduces a task of any length to short queries and identifiers."""

import re
from collections.abc import Iterable
from typing import NamedTuple

from agent_session_context.retrieval.query import STOP_WORDS
from agent_session_context.system.git import TRUNKS
from agent_session_context.text import marker
from agent_session_context.text.sentences import split_sentences

_FILLER_TEXT = """
    add again ahead always anything bug can't change check code continue doesn't don't done file fix
    get go going good great hello help hey hi i'd i'm implement isn't issue it's just keep know
    let let's lets like look make maybe more need never new next no not now ok okay one out please
    problem proceed really see something still sure take tell thank thanks thing think too try up
    update use using want what's work working write yeah yes
"""
_FILLER = STOP_WORDS | frozenset(_FILLER_TEXT.split())
_BRANCH_PREFIX = re.compile(r"^(?:feat(?:ure)?|(?:bug|hot)?fix|chore|wip)/")
_FENCED = re.compile(r"```.*?(?:```|\Z)", re.DOTALL)
_TOKEN = re.compile(r"[\w@./-]+")
_IDENTIFIER = re.compile(r"\w\.[A-Za-z]\w|\w\w\.[ch]$|\w/.*[/.]\w|[^\W_]_[^\W_]|[a-z]{2}[A-Z]")
_CODE = re.compile(r"[A-Z]+-?\d{3,}[\d-]*|E[A-Z]{5,}|[A-Z]{2,}-\d+")
_EDGES = "\"'`()[]{}<>,.:;!?*"
_END_LENGTH = 2000
_MOST_WORDS = 10
_MOST_SENTENCES = 3
_MOST_IDENTIFIERS = 12
_LONGEST_WORD = 120


class Topic(NamedTuple):
    """Short queries, the exact names among them, and the shortened text that they come from."""

    queries: tuple[str, ...]
    identifiers: tuple[str, ...]
    text: str


def topic_of_task(task: str) -> Topic:
    """A long prompt is searched by its first sentences and its last, where the request is."""
    text = marker.strip(task)
    if len(text) > 2 * _END_LENGTH:
        text = f"{text[:_END_LENGTH]}\n{text[-_END_LENGTH:]}"
    prose = _FENCED.sub("\n", text)
    clauses = split_sentences(prose.replace("; ", "\n"))
    sentences = [words for s in clauses if len(words := _significant_words(s)) > 1]
    parts = [*sentences[: _MOST_SENTENCES - 1], *sentences[-1:]] or [_significant_words(prose)]
    queries = dict.fromkeys(" ".join(words[:_MOST_WORDS]) for words in parts if words)
    tokens = (token.strip("./-") for token in _TOKEN.findall(f"{prose}\n{text}"))
    return Topic(tuple(queries), _first(filter(_is_identifier, tokens)), prose)


def topic_of_work(branch: str | None, changed: Iterable[str]) -> Topic:
    """With no task, the branch and the changed files say what the work is about."""
    name = "" if branch in TRUNKS else _BRANCH_PREFIX.sub("", branch or "")
    words = " ".join(_significant_words(re.sub(r"[-_/]", " ", name)))
    return Topic((words,) if words else (), _first(changed), words)


def _significant_words(text: str) -> list[str]:
    words = (word.strip(_EDGES) for word in text.replace("’", "'").split())
    kept = (word for word in words if 0 < len(word) <= _LONGEST_WORD)
    return list(dict.fromkeys(word for word in kept if word.lower() not in _FILLER))


def _is_identifier(token: str) -> bool:
    return len(token) <= _LONGEST_WORD and bool(_IDENTIFIER.search(token) or _CODE.fullmatch(token))


def _first(names: Iterable[str]) -> tuple[str, ...]:
    return tuple(dict.fromkeys(names))[:_MOST_IDENTIFIERS]
