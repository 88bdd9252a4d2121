"""Finds the rules, decisions and gotchas in a text. Only sentences with a trigger are parsed."""

import re
from collections.abc import Iterator

from agent_session_context.features.memory.language.normalization import (
    HEDGE,
    LITERAL,
    TEMPORARY,
    any_of,
    ascii_words,
    is_question,
    phrases,
    plain,
    triggers,
    without_lead_in,
)
from agent_session_context.features.memory.language.rule_detection import (
    CHINESE_TRIGGER,
    OTHER_TRIGGERS,
    RULE_TRIGGERS,
    is_rule,
    is_rule_in_other_language,
)
from agent_session_context.features.memory.language.sentences import (
    Sentence,
    Statement,
    sentences_with_headings,
)
from agent_session_context.features.memory.language.vocabulary import ALL_PROJECTS

_DECISION_TRIGGERS = triggers(
    """chose chosen picked decided decision opted settled went going go switched switching moved
    moving migrated migrating pinned sticking staying standardised standardized kept keeping use
    used using"""
)
_REASON_TRIGGERS = triggers("because bc cuz coz becuase becasue since as so avoid due given reason")
_GOTCHA_TRIGGERS = triggers(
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

_PERSON_TRIGGERS = RULE_TRIGGERS | OTHER_TRIGGERS | _DECISION_TRIGGERS


def of_person(text: str) -> Iterator[Statement]:
    """Yield a person's rules and decisions."""
    if _PERSON_TRIGGERS.isdisjoint(ascii_words(text)) and not _may_be_chinese_rule(text):
        return
    for sentence in sentences_with_headings(text):
        found = ascii_words(sentence.text)
        if _is_any_rule(sentence, found):
            yield Statement("rule", sentence.text, _holds_in_all_projects(sentence))
        elif _may_decide(found) and _is_decision(sentence.text, by_agent=False):
            yield Statement("decision", sentence.text, _holds_in_all_projects(sentence))


def of_agent(text: str) -> Iterator[Statement]:
    """Yield an agent's decisions and gotchas."""
    if not _may_explain(ascii_words(text)):
        return
    for sentence, _heading in sentences_with_headings(text):
        found = ascii_words(sentence)
        if _may_decide(found) and _is_decision(sentence, by_agent=True):
            yield Statement("decision", sentence)
        elif not _GOTCHA_TRIGGERS.isdisjoint(found) and _is_gotcha(sentence):
            yield Statement("gotcha", sentence)


def _is_decision(sentence: str, *, by_agent: bool) -> bool:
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


def _is_gotcha(sentence: str) -> bool:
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


def _is_any_rule(sentence: Sentence, found: list[bytes]) -> bool:
    text, heading = sentence
    if (heading or not RULE_TRIGGERS.isdisjoint(found)) and is_rule(text, heading):
        return True
    triggered = not OTHER_TRIGGERS.isdisjoint(found) or _may_be_chinese_rule(text)
    return triggered and is_rule_in_other_language(plain(text))


def _may_be_chinese_rule(text: str) -> bool:
    return not text.isascii() and bool(CHINESE_TRIGGER.search(text))


def _may_decide(found: list[bytes]) -> bool:
    return not (_REASON_TRIGGERS.isdisjoint(found) or _DECISION_TRIGGERS.isdisjoint(found))


def _may_explain(found: list[bytes]) -> bool:
    return not _GOTCHA_TRIGGERS.isdisjoint(found) or _may_decide(found)


def _holds_in_all_projects(sentence: Sentence) -> bool:
    for text in map(plain, sentence):
        if scope := ALL_PROJECTS.search(text):
            denied = text[: scope.start()].endswith("not ")
            narrowed = text[scope.end() :].startswith((" in ", " of ", " under ", " that "))
            return not (denied or narrowed)
    return False
