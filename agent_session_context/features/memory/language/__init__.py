"""What a piece of prose says that is worth remembering, and how two such statements relate.

Everything here is a pure function of text, with no model. Where wording is ambiguous the answer
is no: a missing fact costs less than a wrong one. Secrets are the caller's concern.
"""

from agent_session_context.features.memory.language.comparison import (
    conflicts,
    repeats,
    similar,
    subject_keys,
)
from agent_session_context.features.memory.language.normalization import normalise
from agent_session_context.features.memory.language.sentences import (
    MAX_SENTENCE_LENGTH,
    Statement,
    sentences,
)

__all__ = [
    "MAX_SENTENCE_LENGTH",
    "Statement",
    "conflicts",
    "normalise",
    "repeats",
    "sentences",
    "similar",
    "statements_of_agent",
    "statements_of_person",
    "subject_keys",
]


def statements_of_person(text: str) -> list[Statement]:
    """Return the rules and decisions in what a person typed, in order and without repeats."""
    # The grammar is slow to compile, and a hook that only compares facts should not wait for it.
    from agent_session_context.features.memory.language.statements import of_person

    return list(dict.fromkeys(of_person(text)))


def statements_of_agent(text: str) -> list[Statement]:
    """Return the decisions and gotchas in an agent's last message of a turn, likewise."""
    from agent_session_context.features.memory.language.statements import of_agent

    return list(dict.fromkeys(of_agent(text)))
