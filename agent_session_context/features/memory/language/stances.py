"""Read a statement as the things that it is for and against."""

import re
from collections.abc import Iterator
from itertools import chain, dropwhile
from typing import NamedTuple

from agent_session_context.features.memory.language.normalisation import normalise
from agent_session_context.features.memory.language.rules.vocabulary import ALL_PROJECTS, PROJECT
from agent_session_context.features.memory.language.tables import any_of, phrases, words
from agent_session_context.features.memory.language.wording import clauses, respelled

_FILLER = words(
    """a an the to of is are be it its that this we i you our your my me us do does will should must
    shall have has need needs always ever only just also please and so use uses used using prefer
    prefers preferred want like stick go going went chose picked decided let remember make sure here
    everywhere anywhere anymore again all any every each with by as at for in on into am
    rule allowed now"""
)
# These say little at the start of an order, but "git add" is not "git switch".
_LIGHT_VERBS = words("run running add adding write writing put keep include switch switched")
_FRAME = phrases(
    f"""from now on, going forward, in (?:the )?future, (?:in|for|on) {PROJECT}, {PROJECT},
    do not forget, never forget, no matter what, by default, ^no$"""
)
_REASON = re.compile(r"\b(?:because|since|so that)\b(.*)")
_NEGATION = phrases(
    "not, never, no, avoid, stop, quit, banned, forbidden, prohibited, hate, off limits, against"
)
_REPLACES = re.compile(rf" {any_of('instead of, rather than, in place of')} ")
_PREFERS = re.compile(r"\b(?:prefer|favou?r|chose|picked|use|went with)\b.*?( over )")
_TURNS_TO = re.compile(r"\b(?:switch\w*|migrat\w+|mov(?:ed|ing)) from (.+?) to (.+)")
_CONTRASTS = re.compile(r"^(?P<wanted>.+?) (?:and )?(?:not|never) (?P<refused>.+)")
_AUXILIARY_END = re.compile(r"\b(?:do|does|should|must|can|will|is|are|we|you|i|may|to)$")
_CONDITION = phrases("if, when, whenever, unless, that, which")
_NO_CONTRAST = (_AUXILIARY_END, _NEGATION)
_SCOPE = re.compile(rf"(?:^| ){any_of('for, in, on, when, whenever, inside, within, if')} ")
_ELLIPSIS = re.compile(r"(?:not|never) (?!use\b)\S+(?: \S+)?")
_SHORTEST_STEM = 3
_ENDINGS = ("ing", "ed", "es", "s", "e")


class Stance(NamedTuple):
    """For or against a thing, within a scope. Both are stems of the words that carry meaning."""

    favours: bool
    thing: tuple[str, ...]
    scope: tuple[str, ...]


def stances(text: str) -> list[Stance]:
    """Return what a statement is for and against, leaving out its reasons."""
    # Only words are folded to lower case, since -d and -D are different flags.
    spelled = " ".join(word if word.startswith("-") else respelled(word) for word in text.split())
    spelled = _REASON.sub("", _FRAME.sub("", ALL_PROJECTS.sub("", spelled))).replace("`", "")
    found: list[Stance] = []
    shared: tuple[str, ...] = ()
    for clause in _joined(clauses(spelled)):
        sides = [_stance(favours, side) for favours, side in _sides(clause)]
        scope = tuple(dict.fromkeys(chain(shared, *(side.scope for side in sides))))
        if not any(side.thing for side in sides):
            shared = scope
        found += [side._replace(scope=scope) for side in sides if side.thing]
    return [stance._replace(scope=stance.scope or shared) for stance in found]


def reason(text: str) -> tuple[str, ...]:
    """Return the stems of the reason that a statement gives, if any."""
    match = _REASON.search(respelled(text))
    return stems(match[1]) if match else ()


def stems(text: str) -> tuple[str, ...]:
    """Return the stems of the words that carry meaning, in order."""
    tokens = (token.strip("()") for token in normalise(text).split())
    meaningful = (token for token in tokens if token and token not in _FILLER)
    return tuple(map(_stem, dropwhile(_LIGHT_VERBS.__contains__, meaningful)))


def _stem(word: str) -> str:
    if not word.isalpha():
        return word
    for ending in _ENDINGS:
        stem = word.removesuffix(ending)
        if stem != word and len(stem) >= _SHORTEST_STEM:
            word = stem
            break
    doubled = len(word) > _SHORTEST_STEM and word[-1] == word[-2]
    return word[:-1] if doubled else word


def _joined(parts: list[str]) -> list[str]:
    """Join ", not npm" to the clause whose scope it shares."""
    joined: list[list[str]] = []
    for part in parts:
        is_tail = _ELLIPSIS.fullmatch(part) or part.startswith(("not ", "instead of ", "rather "))
        if joined and is_tail and not _NEGATION.search(joined[-1][0]):
            joined[-1].append(part)
        elif part != "no":
            joined.append([part])
    return [" ".join(group) for group in joined]


def _sides(clause: str) -> Iterator[tuple[bool, str]]:
    wanted, refused = _wanted_and_refused(clause)
    if wanted:
        yield True, wanted
    for side in re.split(r" n?or ", refused) if refused else ():
        yield False, side


def _wanted_and_refused(clause: str) -> tuple[str, str]:
    contrast = _CONTRASTS.match(clause)
    if contrast and not any(mark.search(contrast["wanted"]) for mark in _NO_CONTRAST):
        return contrast["wanted"], contrast["refused"]
    # In "retry if it does not respond", the negation belongs to the condition.
    if _NEGATION.search(_CONDITION.split(clause)[0]):
        return "", _NEGATION.sub("", clause, count=1)
    if clause.startswith("instead of "):
        refused, _, wanted = clause.removeprefix("instead of ").partition(" use ")
        return wanted, refused
    if replaces := _REPLACES.search(clause):
        return clause[: replaces.start()], clause[replaces.end() :]
    if prefers := _PREFERS.search(clause):
        return clause[: prefers.start(1)], clause[prefers.end(1) :]
    if turns := _TURNS_TO.search(clause):
        return turns[2], turns[1]
    return clause.removesuffix(" instead"), ""


def _stance(favours: bool, side: str) -> Stance:
    thing, *scope = _SCOPE.split(side, maxsplit=1)
    return Stance(favours, stems(thing), stems(" ".join(scope)))
