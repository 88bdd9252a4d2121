"""Signs that a sentence with the form of a rule is not one."""

import re

from agent_session_context.features.memory.language.rules.occasions import EVERY_OCCASION
from agent_session_context.features.memory.language.rules.vocabulary import (
    LASTING,
    PRODUCT,
    RULE_LABEL,
)
from agent_session_context.features.memory.language.tables import phrases
from agent_session_context.features.memory.language.wording import (
    HEDGE,
    TEMPORARY,
    is_question,
    without_lead_in,
)

_REPORTED = phrases(
    """(?<!i )(?<!i already )said, says, (?:they|people|docs) say, error(?: message)?(?: is)?(?=:),
    saying that, (?:told|tells|(?:is|keeps?) telling) (?:me|us), claims?,
    according to, (?:he|she|they) (?:wants?|thinks?), suggested, recommends, insists, used to,
    i (?:read|heard|thought), apparently, supposedly, complain(?:s|ed|ing), (?:read|say)(?=:),
    (?:that|which) is the (?:bug|problem|issue)"""
)
_SPEAKER = re.compile(r"\w+: (?:we|i) ")
_SPECIFIES_FEATURE = re.compile(
    r"(?:(?:add|write|create|build|implement) (?:a|an|the) |(?:make|change|fix|update) (?:it|the) )"
    r"[^,;]*\b(?:that|so|which)\b|expected\b|(?:the )?(?:bug|problem|issue|goal)(?: is|:)"
)
_NEGATIVE_HEADING = phrases(
    r"""(?:never|do not|avoid|not to|stop)(?: \w+)?(?: any of)?(?: these| this| the following)?\W*$,
    don'ts, donts, bad, anti-?patterns?, forbidden, banned"""
)
_TASK_HEADING = phrases(
    "todo, tasks?, steps, acceptance, expected, requirements, symptoms, bugs?, options"
)
_SITUATION = phrases(
    r"""but (?:it|they|i|the|mine|now|some), which (?:is|explains|means), was, were, still,
    currently, yesterday, last (?:night|week), (?:has|have) (?:started|stopped|been), i am \w+ing,
    too slow, if it \w+ed, is working on, is a bug, fix (?:it|that|this), the wrong, twice, a lot,
    do that, i just want, any other (?:commands?|tools?|files?|changes), anything else,
    (?:is|are|keeps?|started) (?:failing|crashing|broken|throwing|returning|timing),
    and (?:it|now|i)"""
)
REASON = re.compile(r" (?:because|since|so that) .*")
_FIRM = phrases("must (?:always|never)")


def is_set_aside(text: str) -> bool:
    """Tell whether the sentence asks, muses, reports, describes a feature or is for the moment."""
    if is_question(text) or text.rstrip("*").endswith(":") or _REPORTED.search(text):
        return True
    if _SPEAKER.match(without_lead_in(text)) and not RULE_LABEL.match(text):
        return True
    certain = EVERY_OCCASION.sub("", LASTING.sub("", text))
    if HEDGE.search(certain) or TEMPORARY.search(certain):
        return True
    return bool(_SPECIFIES_FEATURE.match(without_lead_in(text)))


def heading_sets_aside(heading: str) -> bool:
    """Tell whether the items under a list's heading cannot be taken as rules one by one."""
    # Under "Never:", the item "push to main" means the opposite of what it says alone.
    marks = (_NEGATIVE_HEADING, _TASK_HEADING, TEMPORARY, _REPORTED, HEDGE)
    return any(mark.search(heading) for mark in marks)


def is_about_the_task(text: str) -> bool:
    """Tell whether the sentence reports on the present work or describes what is being built."""
    without_reason = REASON.sub("", text)
    is_feature = PRODUCT.search(without_reason) and not _FIRM.search(text)
    return bool(is_feature or _SITUATION.search(without_reason))
