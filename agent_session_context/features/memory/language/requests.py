"""Finds the small requests that a person may make again and again: "add a changelog entry"."""

import re
from collections.abc import Iterator
from typing import NamedTuple

from agent_session_context.features.memory.language.comparison import stems
from agent_session_context.features.memory.language.normalization import respelled
from agent_session_context.features.memory.language.sentences import sentences
from agent_session_context.features.memory.language.vocabulary import ACTIONS, PARTICULAR

_LONGEST_PROMPT = 400
_MOST_WORDS = 8
_JOINT = re.compile(r"(?i)[,;]\s+(?:(?:and|then|also)\s+)*|\s+(?:(?:and|then|also|&)\s+)+")
_ASKING = re.compile(
    r"(?i)(?:(?:ok(?:ay)?|yes|yeah|now|and|also|then|please|pls|just|let[’']?s|go ahead"
    r"|(?:can|could|would) (?:you|we)|(?:do not|don[’']?t) forget to|make sure (?:to|you))\W+)*"
)
_COURTESY = re.compile(r"(?i)(?:\s+(?:please|pls|too|as well|for (?:it|this|me)))*[\s.!?]*$")
_MAKING = frozenset(stems("create open make add write raise put do set up update"))
_ROUTINE = frozenset(
    stems(
        """change fix test code file issue error commit push pull pr branch main review comment plan
        check look go back them again new another everything work failure lint build merge rebase
        address start continue remove both rest one out finding feedback latest
        current take fail close"""
    )
)
"""Every project has these requests, so on their own they are no habit."""


class Request(NamedTuple):
    """A clause as it was typed, and what its rewordings have in common."""

    text: str
    subject: str


def requests_in(prompt: str) -> Iterator[Request]:
    """The short orders in a short prompt that say how something is to be done."""
    for sentence in sentences(prompt) if len(prompt) <= _LONGEST_PROMPT else ():
        for clause in _JOINT.split(sentence):
            order = _COURTESY.sub("", _ASKING.sub("", clause, count=1))
            typed = order.lower().split()
            if not (1 < len(typed) <= _MOST_WORDS and typed[0] in ACTIONS):
                continue
            subject = set(stems(order)) - _MAKING
            is_plain = all(word.isalpha() for word in subject)
            if is_plain and subject - _ROUTINE and not PARTICULAR.search(respelled(order)):
                yield Request(order, " ".join(sorted(subject - {"entry"})))
