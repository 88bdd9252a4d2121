"""Sentences that explain: a choice with its reason, and a cause or constraint."""

import re

from agent_session_context.features.memory.language.tables import any_of, phrases, triggers
from agent_session_context.features.memory.language.wording import (
    HEDGE,
    LITERAL,
    TEMPORARY,
    is_question,
    plain,
    without_lead_in,
)

DECISION_TRIGGERS = triggers(
    """chose chosen picked decided decision opted settled went going go switched switching moved
    moving migrated migrating pinned sticking staying standardised standardized kept keeping use
    used using"""
)
REASON_TRIGGERS = triggers("because bc cuz coz becuase becasue since as so avoid due given reason")
GOTCHA_TRIGGERS = triggers(
    """because breaks bug came cause caused causes crashes culprit due expects fails gotcha hangs
    has incompatible issue must needs only otherwise overwritten problem require requires silently
    support supports unless without"""
)

_CHOSE = any_of(
    """chose, chosen, picked, pinned, decided (?:on|to|against), opted (?:for|to), settled on,
    went with, going with, go with, (?:sticking|staying) (?:with|on), standardi[sz]ed on,
    (?:switched|switching|migrated|migrating)(?: \\S+)*? to, (?:moved|moving) (?:to|from \\S+ to)"""
)
_CHOOSER = r"(?:(?:i|we) (?:have |am |are |will )?|let us )"
_CHOICE = re.compile(rf"{_CHOOSER}?{_CHOSE} (?P<chosen>.+)|decision ?[:-] (?P<stated>.+)")
_USE = re.compile(rf"(?P<chooser>{_CHOOSER})?(?:use|used|using|kept|keeping) (?P<chosen>.+)")
_ALTERNATIVE = phrases("instead of, rather than, over, not")
_REASON = re.compile(
    r" (?:because|since(?! \d| last| yesterday| then| the last)|due to|given that|to avoid|so that"
    r"|so (?:we|it|the|they)|as (?:it|they|we|the \w+ (?:is|has|does))) \S+"
)
_UNNAMED_CHOICE = phrases(
    r"""it, that, this, them, yours, option \w+, [ab1-3](?= because),
    the (?:first|second|other|latter|former|next), branch"""
)
_AGENT_HEDGE = phrases(
    """may, could(?! not), would(?! not), should, likely, unlikely, seems?, seemed, appears?,
    looks like, suspect, believe, apparently, presumably, assum(?:e|ing), guess,
    if you (?:want|like|prefer), unclear, possible, potentially, sometimes, hypothesis"""
)
_PLAN = phrases("(?:i|we) (?:will|can|need to|am going to|plan), let (?:me|us), next, todo, now i")
_ADVICE = phrases("use, go with")
_RECALLED = phrases("as (?:you )?(?:asked|requested), you (?:asked|said|told|wanted)")

_NARRATION = phrases(
    """i, added, updated, fixed, changed, removed, created, ran, renamed, moved, wrote, replaced,
    implemented, made, refactored, checked, verified, skipped, left, done, all, no, nothing,
    the new, tell, ping, send"""
)
_VAGUE_SUBJECT = phrases("it, this(?! repo| project), that, they, these, those, both")
_PASSING_STATE = phrases(
    "now, no longer, already, still, currently, api error, rate limited, sandbox, unrelated, here"
)
# A summary of new code reads like a constraint, but the code itself already says it.
_DESCRIBES_CODE = re.compile(
    rf"must be (?:an? |non-|valid|positive|unique)|fails fast|^{LITERAL} ?[:—–-] "
)
_NOT_ESTABLISHED = (HEDGE, TEMPORARY, _AGENT_HEDGE, _PLAN, _PASSING_STATE, _RECALLED)
_PREAMBLE = any_of(
    "(?:it )?turn(?:s|ed) out, (?:one )?(?:gotcha|caveat|catch), i found, note, fixed(?=:)"
)
_LABEL = re.compile(rf"^{_PREAMBLE}[:,]? (?:that )?")
_FAILURE = any_of(
    """fail(?:s|ed|ing|ures?)?, breaks?, broke, crash(?:es|ed)?, hangs?, hung, errors?, throws?,
    threw, raise[sd], time[sd] out, flaky, reject(?:s|ed), ignored, deadlock(?:s|ed)?, 40\\d, 50\\d,
    \\w+(?:error|exception), (?:does|did|will|can) not \\w+, leak(?:s|ed)?, happen(?:s|ed), stale,
    (?:was|were|is|are) (?:off|wrong|incorrect|corrupted)"""
)
_CAUSE_OR_CONSTRAINT = (
    re.compile(rf"{_FAILURE}.* (?:because|due to|unless) "),
    re.compile(r"\b(?:fails|breaks|crashes|hangs)\b.*\b(?:without|if|when) "),
    phrases(
        r"(?:root )?cause(?: of .+)? (?:is|was), root cause(?=:), caused by, culprit (?:is|was)"
    ),
    phrases("the (?:problem|issue|bug|crash|failure|error) (?:(?:is|was) that|came from)"),
    phrases(r"must (?!have\b)\w+, (?:has|needs) to (?:be|run), requires?, is incompatible with"),
    phrases(r"only (?:works|runs|supports|exposes|reads), (?:works|runs) only, silently \w+"),
    phrases(r"does not support, (?:is|are|gets?) overwritten"),
    re.compile(r"\b(?:needs|expects)\b.*\b(?:otherwise|not|first|before|installed)\b"),
    re.compile(rf"otherwise.*{_FAILURE}"),
)
_NAMES_SOMETHING = re.compile(
    r"""
      `[^`]+`
    | \w\.[a-z]{2,5}\b | \w/[\w.-]+/ | (?<!\S)(?:\.{1,2}/|~/|/|\.)\w       # a file
    | (?<!\S)--[a-z] | \b(?:npm|pnpm|yarn|pip|pytest|cargo|docker|git|mypy|tsc|gradle|kubectl)\b
    | [A-Za-z]_[A-Za-z] | \b[a-z]{2,}[A-Z][a-z] | \w\(\)                   # a symbol
    | [a-z](?:Error|Exception)\b | \bE(?:[A-Z]{5,}|\d{3,})\b | \bTS\d{4}\b # an error
    """,
    re.VERBOSE,
)


def is_decision(sentence: str, *, by_agent: bool) -> bool:
    """Tell whether a sentence states a settled choice together with its reason."""
    text = without_lead_in(plain(sentence).replace(",", ""))
    reason = _REASON.search(text)
    if not reason or is_question(plain(sentence)) or TEMPORARY.search(text):
        return False
    if by_agent and (_PLAN.search(text) or _RECALLED.search(text) or _ADVICE.match(text)):
        return False
    choice = text[: reason.start()]
    if HEDGE.search(choice) or text.endswith(":"):
        return False
    if match := _CHOICE.match(choice):
        return not _UNNAMED_CHOICE.match(match["chosen"] or match["stated"])
    match = _USE.match(choice)
    if not match or _UNNAMED_CHOICE.match(match["chosen"]):
        return False
    # "I used grep because…" only narrates, unless it names what was passed over.
    is_joint = not by_agent and (match["chooser"] or "").startswith(("we", "let"))
    return is_joint or bool(_ALTERNATIVE.search(match["chosen"]))


def is_gotcha(sentence: str) -> bool:
    """Tell whether a sentence asserts a cause or constraint, and names what it applies to."""
    if not _NAMES_SOMETHING.search(sentence):
        return False
    text = without_lead_in(_LABEL.sub("", plain(sentence)))
    if is_question(text) or text.endswith(":"):
        return False
    if any(mark.search(text) for mark in _NOT_ESTABLISHED):
        return False
    if _NARRATION.match(text) or _VAGUE_SUBJECT.match(text) or _DESCRIBES_CODE.search(text):
        return False
    return any(form.search(text) for form in _CAUSE_OR_CONSTRAINT)
