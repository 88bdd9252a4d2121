"""Rules that are stated as how things are or must be, each within one plain clause."""

import re

from agent_session_context.features.memory.language.rivals import RIVAL_NAMES
from agent_session_context.features.memory.language.rules.grammar import (
    CONVENTION,
    FINITE_VERB,
    MODAL,
    concerns_craft,
    is_general,
    names_a_kind,
)
from agent_session_context.features.memory.language.rules.orders import (
    is_absolute,
    is_preference,
    is_prohibition,
)
from agent_session_context.features.memory.language.rules.vocabulary import (
    ACTIONS,
    CONVENTIONS,
    EVERYWHERE,
    PROJECT,
    STANDING,
)
from agent_session_context.features.memory.language.tables import any_of, phrases, words

_OBLIGATION = re.compile(rf"(?P<subject>.+?) (?P<adverb>always |never )?{MODAL} (?P<rest>.+)")
_EXPECTED = any_of(
    r"""have (?:been|\w+ed|\w+en), happen, occur, work, pass$, do it, already, still, show,
    get here,
    be (?:fine|ok|okay|good|enough|there|ready|done|able|working|easy|passing|back|green|\w+er$),
    be (?:updated|fixed|removed|deleted|changed|redone|rewritten|upgraded|bumped)$,
    be (?:rebuilt|restarted)$"""
)
_EXPECTATION = re.compile(rf"(?:not |never |always |all )?{_EXPECTED}")
_UNIVERSAL = phrases("all, every, each, any, no, new, anything, everything, nothing, nobody, only")
_COUNTED = re.compile(r"all (?:of )?(?:the|my|\d+|two|three|four|five) ")
_NOT_A_SUBJECT = phrases(
    "i, you, it, that, this, they, if, when, why, how, think, is, there, something"
)
_ONE_PIECE_OF_CODE = re.compile(
    r"the (?:\w+ )?(?:function|method|loop|value|test|script|endpoint|variable|field|list|result)$"
)
_MAX_SUBJECT_WORDS = 7

_PLACED = r"(?:go(?:es)?|lives?|belongs?|stays?) (?:in|into|under|through|next to|beside|behind|at)"
_NEEDS = (
    r"(?:needs?|requires?|gets?) (?:an?|its|their|--\w+|docstrings|tests|types|review)(?!.* to run)"
)
_KEPT = r"(?:is|are) (?:always|only ever) (?:stored|represented|written|named|kept|done|in|run)"
_CASED = r"(?:are|use) (?:snake|camel|kebab|pascal)[ _-]?case"
_POLICY = re.compile(
    rf"(?P<subject>.+?) (?:always |only )?(?:{_PLACED}|{_NEEDS}|{_KEPT}|{_CASED})\b"
)
_BANNED = any_of(
    """banned, forbidden, prohibited, off[ -]limits, (?:not|never) (?:allowed|permitted|ok),
    mandatory, a no-go, non-negotiable, preferred"""
)
_BAN = re.compile(rf"(?P<subject>.+?) (?:is|are) (?:strictly |always )?{_BANNED}(?! in the | by )")
_SETTING = re.compile(
    rf"(?:the )?(?:max(?:imum)? )?{CONVENTIONS}(?: limit)? (?:is |of |= )?\d+\b(?! in)"
)
_STYLE_FOR = re.compile(
    rf"{CONVENTIONS} for (?!the )"
    rf"|(?:all (?:new )?\w+|{CONVENTIONS}|comments) in (?:utc|english|typescript)$"
)
_NAMED_POLICY = re.compile(
    r"we have an? (?:\w+ )?no[ -]\S+ (?:policy|rule)"
    r"|(?:the|our) convention (?:\S+ )*?is (?!not |wrong)"
)
_FRAGMENT = re.compile(r"(?P<thing>\S+(?: \S+)??(?: in \w+)?) (?:only|always|everywhere)")

_CUSTOM = re.compile(
    rf"(?:(?:around )?here )?(?:we|{PROJECT}) "
    r"(?P<adverb>(?:always|never|only|do not(?: ever)?|does not) )?(?P<verb>\S+) (?P<rest>.+)"
)
_CUSTOM_VERBS = words("use uses prefer prefers follow follows avoid indent squash allow")
_UPKEEP_VERBS = words("keep put name write format lint prefix pin sign tag review rebase")
_NO_TOOL = phrases(r"it, them, to, that, this, about, around, too, more, less, \d+(?:[kmgt]b|%)")
_NOT_CUSTOMS = words("do go be let look start stop end make take say talk work set fix wait handle")
_WISH = re.compile(
    r"i (?:(?P<absolute>(?:always|never|do not ever) (?:want|prefer|use))"
    r"|(?:\w+ly |much )?(?P<prefer>prefer)"
    r"|(?P<refuse>do not (?:want|like)|hate)"
    r"|(?P<rather>would (?:rather|prefer)(?: if| that)? you)|like) (?P<object>.+)"
)


def is_obligation(clause: str) -> bool:
    """Match "you must never push" and "migrations should be reversible"."""
    match = _OBLIGATION.match(clause)
    if not match or _EXPECTATION.match(match["rest"]):
        return False
    subject, rest = match["subject"], match["rest"]
    absolute = rest.startswith(("always ", "never ", "not ever ", "only ever "))
    if subject in {"you", "we"}:
        return absolute or match["adverb"] == "always " or is_prohibition(f"do {rest}")
    if subject in {"no", "nothing", "anything", "everything"} or not _is_subject(subject):
        return False
    if absolute:
        return not _ONE_PIECE_OF_CODE.match(subject)
    if names_a_kind(subject) and re.match(r"(?:not )?be (?:committed|checked in|reviewed)", rest):
        return True
    return _is_kind(subject) or bool(EVERYWHERE.search(rest))


def is_policy(clause: str) -> bool:
    """Match "tests go in tests/", "every endpoint needs a test" and "lodash is banned"."""
    if policy := _POLICY.match(clause):
        subject = policy["subject"]
        return _is_kind(subject) and concerns_craft(
            clause if _UNIVERSAL.match(subject) else subject
        )
    if ban := _BAN.match(clause):
        return ban["subject"] == "you" or _is_subject(ban["subject"])
    return bool(_SETTING.match(clause) or _STYLE_FOR.match(clause) or _NAMED_POLICY.match(clause))


def is_fragment(clause: str) -> bool:
    """Match "yarn only" and "4 spaces always"."""
    match = _FRAGMENT.fullmatch(clause)
    if not match or FINITE_VERB.search(clause):
        return False
    thing = match["thing"]
    is_setting = CONVENTION.search(thing) or re.search(
        r"\d spaces| in \w+(?:ish|ese|an|ch)$", thing
    )
    return bool(is_setting) or thing in RIVAL_NAMES


def is_custom(clause: str) -> bool:
    """Match "we use pnpm here" and "we never mock the database"."""
    match = _CUSTOM.match(clause)
    if not match:
        return False
    verb, rest = match["verb"], match["rest"]
    if verb in _CUSTOM_VERBS:
        return not _NO_TOOL.match(rest)
    marked = rest.endswith(" here") or EVERYWHERE.search(clause)
    if verb in _NOT_CUSTOMS:
        return verb == "do" and bool(marked or match["adverb"])
    if match["adverb"] in {"do not ", "does not "}:
        return verb in ACTIONS and bool(marked or is_general(rest) or STANDING.search(rest))
    is_upkeep = verb in _UPKEEP_VERBS and (
        is_general(rest) or rest.startswith(("with ", "every ", "all "))
    )
    general = CONVENTION.search(rest) or is_upkeep
    return verb in ACTIONS and bool(match["adverb"] or marked or general)


def is_wish(clause: str) -> bool:
    """Match "I prefer small commits" and "I don't want you committing for me"."""
    match = _WISH.match(clause)
    if not match:
        return False
    thing = match["object"].removeprefix("to see ")
    if match["absolute"]:
        if " use " in clause[: match.start("object")]:
            return thing.split()[0] in RIVAL_NAMES
        return not thing.startswith("to ") or is_absolute(f"always {thing[3:]}")
    if match["prefer"]:
        return thing.startswith("you ") or is_preference(f"prefer {thing}")
    if match["rather"] and thing.startswith("did not "):
        return is_prohibition(thing.replace("did", "do", 1))
    if match["rather"]:
        return names_a_kind(" ".join(thing.split()[-2:])) and " the " not in thing
    is_habit = match["refuse"] and re.match(r"you \w+ing (?!the |it|my )|(?:it )?when you ", thing)
    return bool(is_habit) or any(mark.search(thing) for mark in (CONVENTION, EVERYWHERE))


def _is_subject(phrase: str) -> bool:
    short = len(phrase.split()) <= _MAX_SUBJECT_WORDS
    return short and bool(_UNIVERSAL.match(phrase) or not _NOT_A_SUBJECT.search(phrase))


def _is_kind(subject: str) -> bool:
    if not _is_subject(subject) or _COUNTED.match(subject):
        return False
    return bool(_UNIVERSAL.match(subject)) or (is_general(subject) and concerns_craft(subject))
