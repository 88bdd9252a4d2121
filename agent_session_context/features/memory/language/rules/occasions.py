"""Rules that are tied to a recurring occasion: "run the linter before every commit"."""

import re

from agent_session_context.features.memory.language.rules.grammar import (
    is_directive,
    is_instruction,
)
from agent_session_context.features.memory.language.rules.orders import is_absolute
from agent_session_context.features.memory.language.tables import any_of, phrases
from agent_session_context.features.memory.language.wording import without_lead_in

EVERY_OCCASION = phrases(
    r"""whenever(?! you (?:can|get|have|want|like|are (?:ready|done))), (?:every|each|any) time,
    (?:before|after) (?:every|each|any),
    (?:on|with|for) (?:every|each) (?:commit|pr|change|push|bug|new|feature|release),
    (?:before|prior to) (?:committing|commiting|pushing|merging|commits|opening (?:a )?prs?),
    before you (?:commit|push|merge|open a pr), when in doubt, (?:if|when) (?:in doubt|unsure),
    if you (?:ever|are (?:ever )?(?:unsure|not sure)), when i (?:say|ask|type),
    for anything (?:that|\w+ing)"""
)
_WORK = any_of(
    """(?:writ|creat|chang|mak|nam|updat|handl|generat|introduc)(?:e|ing), commit(?:ting)?,
    (?:add|edit|touch|modify|open|review|work|refactor|fix|finish)(?:ing)?"""
)
_ONE_THING = any_of("it, this, that, my, them, up, the")
_KIND_OF_OCCASION = re.compile(
    rf"\b(?:when|after|before|if) (?:you (?:are )?)?{_WORK} (?!(?:on |in |to )?{_ONE_THING})"
    r"|\b(?:when|if|after) you (?:change|modify|touch|edit) (?!it\b|th(?:is|at)\b)"
)
_OPENS_WITH_OCCASION = phrases("when, whenever, before, after, if, (?:every|each|any) time, for")
_ORDER_STARTS = any_of(
    "always, never, do not, make sure, please, use, run, ask, add, update, tell, keep, write"
)
_NOT_AFTER_SUBJECT = r"(?<! you)(?<! i)(?<! we)(?<! to)(?<! and)(?<! it)(?<! the)"
_UNPUNCTUATED_ORDER = re.compile(rf"{_NOT_AFTER_SUBJECT} (?={_ORDER_STARTS})")
_OUR_DOING = re.compile(r"$| (?:you|we|i ask|i say|possible)\b")
_PROGRAM_STEP = re.compile(r" (?:request|retry|row|item|iteration|call|click|render|test|line)")
_ONE_OFF_ORDER = phrases("fix, remove, delete, revert, finish, clean, drop, wait")


def recurs(clauses: list[str]) -> bool:
    """Tell whether a sentence's clauses give an order for an occasion that will come again."""
    if not clauses:
        return False
    first = clauses[0]
    if not _OPENS_WITH_OCCASION.match(first):
        return any(_is_order(clause) and _names_our_occasion(clause) for clause in clauses)
    if not _names_our_occasion(first):
        return False
    return gives_run_on_order(first) or any(_directs(clause) for clause in clauses[1:2])


def gives_run_on_order(clause: str) -> bool:
    """Tell whether an order follows an occasion with no comma, as in "if unsure just ask"."""
    if not _OPENS_WITH_OCCASION.match(clause):
        return False
    rests = (clause[split.end() :] for split in _UNPUNCTUATED_ORDER.finditer(clause))
    return any(_directs(without_lead_in(rest)) for rest in rests)


def _directs(clause: str) -> bool:
    return is_directive(clause) or is_absolute(clause) or clause.startswith(("get ", "make sure"))


def _is_order(clause: str) -> bool:
    clause = re.sub(
        r"^(?:do not forget to|remember to|you (?:must|should|need to|have to)) ", "", clause
    )
    return is_instruction(clause) and not _ONE_OFF_ORDER.match(clause)


def _names_our_occasion(clause: str) -> bool:
    """Tell an occasion in our work from one in the program's, as in "whenever a user logs in"."""
    occasion = EVERY_OCCASION.search(clause) or _KIND_OF_OCCASION.search(clause)
    if not occasion:
        return False
    following = clause[occasion.end() :]
    if occasion[0].endswith(("whenever", "time")):
        return bool(_OUR_DOING.match(following))
    return not (occasion[0].endswith(("each", "every")) and _PROGRAM_STEP.match(following))
