"""Small judgements about plain words and phrases, from their shape alone."""

import re

from agent_session_context.features.memory.language.rules.vocabulary import (
    ACTIONS,
    CONVENTIONS,
    CRAFT,
    DETERMINERS,
    EVERYWHERE,
    NOT_COMMANDED,
    OUTCOMES,
)
from agent_session_context.features.memory.language.tables import any_of, phrases, words

MODAL = any_of(
    """must, should, shall, ha(?:ve|s) to, needs? to, ought to, (?:is|are) to,
    (?:is|are) required to, may(?= not| never| only)"""
)
CONVENTION = re.compile(CONVENTIONS)
FINITE_VERB = phrases(
    """is, are, was, were, has, had, does, did, will, would, fails?, failed, breaks, broke, works,
    worked, passes, passed, crashes, hangs, takes, gets, goes, keeps, seems, looks, returns, dies"""
)

_PHRASE_END = phrases(
    """in, into, on, to, for, with, from, of, at, under, below, over, by, as, via, that, when,
    unless, before, after, like, inside, without, i, you"""
)
_ONE_THING = phrases(
    r"the(?! (?:code|source|docs|imperative|top|present|same)\b), (?:for|of|to) it"
)
_MASS_NOUNS = words("code data sql css html logic state config documentation logging access money")
_SINGULAR_ENDINGS = ("ss", "us", "sis")
_DIRECTIVE = phrases(
    f"""no(?! {OUTCOMES.pattern}), only, do not, let us, i (?:want|expect|would like|do not want),
    (?:we|you) (?:will |only |do not |are )?(?:use|using|write|run|ask|do|go|deploy|commit)"""
)
_OBLIGES = re.compile(rf"(?!i |it |that |this ).*{MODAL}")


def is_instruction(clause: str) -> bool:
    """Tell whether a clause opens with an imperative."""
    verb, _, rest = clause.partition(" ")
    return verb in ACTIONS and not (FINITE_VERB.match(rest) or rest.startswith("of "))


def is_directive(clause: str) -> bool:
    """Tell whether a clause says what to do, whether for one occasion or for good."""
    return is_instruction(clause) or bool(_DIRECTIVE.match(clause) or _OBLIGES.match(clause))


def may_be_commanded(word: str) -> bool:
    """Tell whether a word can follow "always" or "never" in an order: a base verb or a name."""
    if word in NOT_COMMANDED:
        return False
    inflected = word.endswith(("ed", "ing", "s")) and not word.endswith(("eed", "ss"))
    return word in ACTIONS or not inflected or bool(CONVENTION.match(word))


def head(phrase: str) -> str:
    """Return a noun phrase up to its first preposition or relative clause."""
    return _PHRASE_END.split(phrase, maxsplit=1)[0].strip()


def names_a_kind(phrase: str) -> bool:
    """Tell whether a noun phrase means a kind of thing ("new tests") and not one ("the test")."""
    parts = head(phrase).split()
    return DETERMINERS.isdisjoint(parts[:1]) and any(_is_plural(word) for word in parts)


def is_general(phrase: str) -> bool:
    """Tell whether a phrase speaks of a kind of thing, and ties it to no particular one."""
    if EVERYWHERE.search(phrase):
        return True
    return names_a_kind(phrase) and not _ONE_THING.search(phrase.partition(" that ")[0])


def concerns_craft(phrase: str) -> bool:
    """Tell whether a phrase names something that a team has habits about."""
    named = any(_singulars(word) & CRAFT for word in re.findall("[a-z]+", phrase))
    return named or bool(CONVENTION.search(phrase))


def _singulars(word: str) -> set[str]:
    return {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}


def _is_plural(word: str) -> bool:
    is_word = word.replace("-", "").isalpha()
    regular = is_word and word.endswith("s") and not word.endswith(_SINGULAR_ENDINGS)
    return regular or word in _MASS_NOUNS
