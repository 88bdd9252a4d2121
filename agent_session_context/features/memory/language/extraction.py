"""Put each sentence that holds a trigger word to the grammar."""

from collections.abc import Iterator

from agent_session_context.features.memory.language.explanations import (
    DECISION_TRIGGERS,
    GOTCHA_TRIGGERS,
    REASON_TRIGGERS,
    is_decision,
    is_gotcha,
)
from agent_session_context.features.memory.language.rules.english import RULE_TRIGGERS, is_rule
from agent_session_context.features.memory.language.rules.other_languages import (
    CHINESE_TRIGGER,
    OTHER_TRIGGERS,
    is_rule_in_other_language,
)
from agent_session_context.features.memory.language.rules.vocabulary import ALL_PROJECTS
from agent_session_context.features.memory.language.sentences import (
    Sentence,
    sentences_with_headings,
)
from agent_session_context.features.memory.language.statement import Statement
from agent_session_context.features.memory.language.tables import ascii_words
from agent_session_context.features.memory.language.wording import plain

_PERSON_TRIGGERS = RULE_TRIGGERS | OTHER_TRIGGERS | DECISION_TRIGGERS


def of_person(text: str) -> Iterator[Statement]:
    """Yield a person's rules and decisions."""
    if _PERSON_TRIGGERS.isdisjoint(ascii_words(text)) and not _may_be_chinese_rule(text):
        return
    for sentence in sentences_with_headings(text):
        found = ascii_words(sentence.text)
        if _is_any_rule(sentence, found):
            yield Statement("rule", sentence.text, _holds_in_all_projects(sentence))
        elif _may_decide(found) and is_decision(sentence.text, by_agent=False):
            yield Statement("decision", sentence.text, _holds_in_all_projects(sentence))


def of_agent(text: str) -> Iterator[Statement]:
    """Yield an agent's decisions and gotchas."""
    if not _may_explain(ascii_words(text)):
        return
    for sentence, _heading in sentences_with_headings(text):
        found = ascii_words(sentence)
        if _may_decide(found) and is_decision(sentence, by_agent=True):
            yield Statement("decision", sentence)
        elif not GOTCHA_TRIGGERS.isdisjoint(found) and is_gotcha(sentence):
            yield Statement("gotcha", sentence)


def _is_any_rule(sentence: Sentence, found: list[bytes]) -> bool:
    text, heading = sentence
    if (heading or not RULE_TRIGGERS.isdisjoint(found)) and is_rule(text, heading):
        return True
    triggered = not OTHER_TRIGGERS.isdisjoint(found) or _may_be_chinese_rule(text)
    return triggered and is_rule_in_other_language(plain(text))


def _may_be_chinese_rule(text: str) -> bool:
    return not text.isascii() and bool(CHINESE_TRIGGER.search(text))


def _may_decide(found: list[bytes]) -> bool:
    return not (REASON_TRIGGERS.isdisjoint(found) or DECISION_TRIGGERS.isdisjoint(found))


def _may_explain(found: list[bytes]) -> bool:
    return not GOTCHA_TRIGGERS.isdisjoint(found) or _may_decide(found)


def _holds_in_all_projects(sentence: Sentence) -> bool:
    for text in map(plain, sentence):
        if scope := ALL_PROJECTS.search(text):
            denied = text[: scope.start()].endswith("not ")
            narrowed = text[scope.end() :].startswith((" in ", " of ", " under ", " that "))
            return not (denied or narrowed)
    return False
