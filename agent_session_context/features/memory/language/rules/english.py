"""Decide whether a person's English sentence is a lasting instruction.

There are two strengths of evidence. "Always", "never" and "from now on" suffice in an order. A
merely general wording ("migrations should be reversible") counts only in a sentence that shows no
sign of being about the task at hand.
"""

import re

from agent_session_context.features.memory.language.rules import declarations, orders
from agent_session_context.features.memory.language.rules.contrasts import is_contrast
from agent_session_context.features.memory.language.rules.exclusions import (
    REASON,
    heading_sets_aside,
    is_about_the_task,
    is_set_aside,
)
from agent_session_context.features.memory.language.rules.grammar import (
    CONVENTION,
    FINITE_VERB,
    concerns_craft,
    head,
    is_directive,
    names_a_kind,
)
from agent_session_context.features.memory.language.rules.occasions import (
    gives_run_on_order,
    recurs,
)
from agent_session_context.features.memory.language.rules.vocabulary import (
    ALL_PROJECTS,
    LASTING,
    PARTICULAR,
    PROJECT,
    RULE_LABEL,
)
from agent_session_context.features.memory.language.tables import any_of, phrases, triggers
from agent_session_context.features.memory.language.wording import (
    clauses,
    plain,
    without_lead_in,
)

RULE_TRIGGERS = triggers(
    """after all allowed allways alwasy alway always alwyas alwys answer any anything anytime avoid
    aways b4 banned before belong belongs camelcase case circumstances codebase convention
    conventions default dnt don dont dotn each english ensure ever every everytime everywhere favor
    favour follow forbidden format forward forwards future get gets go goes gotta habit has hate
    have henceforth if indent indentation instaed instead insted intead istead keep length like
    limit limits live lives mandatory mind must mustn name need needs neevr never nevr nevre next no
    not now nver only onwards ought over pascalcase pin place policy prefer preference preferred
    prefers prefix prohibited project put quit quotes rather refrain rember remeber remember
    remmeber reply repo require required requires respond rule rules said shall should shouldn
    shouldnt speak standard stay stays stick stop store suffix sure tabs talk throughout told ues
    use uses want we when whenever width wrap write"""
)
"""A rule holds at least one of these words, or stands in a list of rules."""

_OTHER_KIND_OF_RULE = phrases(
    "(?:a|lint|eslint|css|firewall|validation|retry|iam|cache) (?:rule|policy)"
)
_SAYS_NOTHING_ALONE = re.compile(
    r"\b(?:do|be|keep in mind|remember) (?:that|this|it|better)$|^i want to "
)
_INTERJECTION = re.compile(r"^(?!rule|remember)\w+, ")
_SWEEP = phrases(
    "search, find, grep, look, replace, rename, update, fix, remove, delete, bump, check"
)
_INSISTS = phrases(
    r"""i (?:already )?(?:said|told you|keep telling you), how many times, you keep \w+ing,
    last time$"""
)
_PICKS_TOOL = re.compile(r"(?:do not )?use (?!the |an? |it|this|that)\S+$")
_PROJECT_SCOPE = re.compile(rf"(?:in|on|for) (?:{PROJECT}|(?:all|every|any) (?:new )?\w+)")
_FORECAST = phrases("will, would, may, could, fails?, breaks?, might")
_MAX_STANDARD_WORDS = 10
_RESTRICTS = phrases("only, per, with, via")
_DESCRIBES = phrases("i, it, they, he, she, this, that, there, we get")

_EMPHASIS = any_of(
    "under any circumstances?, (?:and )?i mean never, ever(?:\\W+ever)*, again(?= \\w)"
)
_EMPHATIC_NEVER = re.compile(rf"\b(?:do not|never),? {_EMPHASIS},?")

_GENERAL_FORMS = (
    orders.is_prohibition,
    orders.is_reminder,
    orders.is_exclusion,
    orders.is_preference,
    orders.is_house_style,
    orders.is_restriction,
    declarations.is_obligation,
    declarations.is_policy,
    declarations.is_fragment,
    declarations.is_custom,
    declarations.is_wish,
)


def is_rule(sentence: str, heading: str = "") -> bool:
    """Tell whether a sentence, under its list's heading if it has one, is a lasting order."""
    text, heading = _EMPHATIC_NEVER.sub("never", plain(sentence)), plain(heading)
    if is_set_aside(text) or (heading and heading_sets_aside(heading)):
        return False
    parts = clauses(ALL_PROJECTS.sub(",", LASTING.sub(",", text)))
    if any(_is_explicit(clause) for clause in parts):
        return True
    said_to_last = _says_it_lasts(text) or _says_it_lasts(heading)
    if said_to_last and _has_lasting_content(text, parts):
        return True
    return not is_about_the_task(text) and _is_general(text, parts)


def _is_explicit(clause: str) -> bool:
    if orders.is_absolute(clause):
        return True
    return orders.is_correction(clause) and not PARTICULAR.search(clause)


def _says_it_lasts(text: str) -> bool:
    if label := RULE_LABEL.match(without_lead_in(_INTERJECTION.sub("", text))):
        return not _OTHER_KIND_OF_RULE.search(label[0])
    return bool(LASTING.search(text) or ALL_PROJECTS.search(text))


def _has_lasting_content(text: str, parts: list[str]) -> bool:
    """Tell whether a sentence that is said to last also says what to do."""
    label = RULE_LABEL.match(text)
    if label and label["spelled_out"]:
        return True
    if label and label.end() == len(text):
        return False
    for clause in parts:
        is_sweep = _SWEEP.match(clause) and ALL_PROJECTS.search(text)
        if is_sweep or _SAYS_NOTHING_ALONE.search(clause):
            continue
        if is_directive(clause) or gives_run_on_order(clause) or _sets_a_standard(clause):
            return True
    return False


def _sets_a_standard(clause: str) -> bool:
    """Match "new services are written in Go", "small commits" and "one class per file"."""
    if len(clause.split()) > _MAX_STANDARD_WORDS:
        return False
    if _FORECAST.search(clause) or _DESCRIBES.match(clause):
        return False
    if CONVENTION.search(clause) or _RESTRICTS.search(clause):
        return True
    subject = FINITE_VERB.split(clause, maxsplit=1)[0]
    return names_a_kind(subject) and concerns_craft(head(subject))


def _is_general(text: str, parts: list[str]) -> bool:
    general = [clause for clause in parts if not PARTICULAR.search(clause)]
    # "In this repo, X" is read as "X in this repo".
    if general and _PROJECT_SCOPE.fullmatch(general[0]):
        general = [f"{clause} {general[0]}" for clause in general[1:2]] + general[1:]
    if any(form(clause) for clause in general for form in _GENERAL_FORMS):
        return True
    if _INSISTS.search(text) and any(_PICKS_TOOL.match(clause) for clause in parts):
        return True
    return not PARTICULAR.search(REASON.sub("", text)) and (recurs(parts) or is_contrast(text))
