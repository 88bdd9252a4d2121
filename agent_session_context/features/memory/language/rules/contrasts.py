"""Rules that set one thing against another: "use pathlib instead of os.path", "pnpm not npm"."""

import re

from agent_session_context.features.memory.language.rivals import RIVAL_NAMES
from agent_session_context.features.memory.language.rules.grammar import (
    concerns_craft,
    is_instruction,
    names_a_kind,
)
from agent_session_context.features.memory.language.rules.vocabulary import (
    ACTIONS,
    DETERMINERS,
    NOT_COMMANDED,
    PROJECT,
)
from agent_session_context.features.memory.language.tables import any_of, phrases, words
from agent_session_context.features.memory.language.wording import clauses

_AGAINST = any_of("instead of, rather than, not, never, over")
_PAUSE_BEFORE_CONTRAST = re.compile(rf"(?:,| -|—) ?(?={_AGAINST})")
_CONTRAST = re.compile(rf"(?P<wanted>.+?) (?:and |but )?{_AGAINST} (?P<other>.+)")
_FRONTED = re.compile(r"instead of (?P<other>.+?),? (?P<wanted>use .+)")
_CHOOSING_VERBS = words(
    "use run write import install indent throw raise log store rebase squash prefer call"
)
_SHOWING_VERBS = words("use plot show print make pick try open sort display list fix check")
_ONE_PLACE = re.compile(r" (?:in|for|on|when|if) the |\bone$| here$")
_LOOK = phrases(
    "red, green, blue, orange, yellow, purple, pink, white, gr[ae]y, bold, italics?, \\d+px"
)
_ONE_VALUE = phrases("url, port, link, icon, image, one, value, title, label")
_AMOUNT = re.compile(r"\d+(?![\d.]|\s?spaces)")
_PRACTICE = re.compile(
    r"(?P<subject>.+?) (?:is|are) (?:always )?(?:run|built|kept|written|\w+ed)\b"
)
_TRAILING_SCOPE = re.compile(rf" (?:here|in {PROJECT}|(?:for|in) (?:\w+ )?(?:\w+s|code))$")
_NOT_NAMES = (NOT_COMMANDED | DETERMINERS) | words(
    """are were do does did has have can could will would should am still just maybe probably why
    what no yes nope found yet now much bad all left up down ready definitely hmm sorry ideal shown
    sent run set built hopefully clearly obviously currently valid blue black white yellow grey gray
    top bottom big small bigger smaller above below first last east west north south prod
    production staging dev local remote live empty free safe clear clean secure stable alive
    public private"""
)
_NOT_A_TOOL = phrases(
    r"\w+day, \w+(?:ing|ed|ble|ive|thy|ous|ful|ent|ect|ate|line), \d+(?:px|s|ms|%)?"
)
_MAX_TERSE_WORDS = 2


def is_contrast(text: str) -> bool:
    """Tell whether plain text chooses one tool or practice over another."""
    fronted = _FRONTED.search(text)
    if fronted and _is_choice(fronted["wanted"], fronted["other"]):
        return True
    parts = clauses(_PAUSE_BEFORE_CONTRAST.sub(" ", text))
    for clause in parts:
        match = _CONTRAST.match(clause)
        if not match:
            continue
        wanted, other = match["wanted"], match["other"]
        if _is_choice(wanted, other) or _is_practice(wanted, clause):
            return True
        asides = (part for part in parts if part != clause)
        if all(_is_terse(aside) for aside in asides) and _is_terse_choice(wanted, other):
            return True
    return False


def _is_choice(wanted: str, other: str) -> bool:
    wanted = re.sub("^we are using ", "use ", wanted)
    verb, _, thing = wanted.partition(" ")
    if verb not in _CHOOSING_VERBS or not thing or not is_instruction(wanted):
        return False
    if _ONE_PLACE.search(f"{wanted} {other}") or _AMOUNT.match(other):
        return " spaces" in thing
    if thing.endswith(" here") and thing.split()[0] not in RIVAL_NAMES:
        return False
    if _LOOK.search(f"{thing} {other}") or _ONE_VALUE.search(thing):
        return False
    if thing.startswith("the "):
        return verb == "use" and not other.startswith("the ")
    return thing.split()[0] not in DETERMINERS - {"our"}


def _is_practice(wanted: str, clause: str) -> bool:
    """Match "errors are returned, never thrown"."""
    match = _PRACTICE.match(wanted)
    if not match or " never " not in clause or " but " in clause or " and never " in clause:
        return False
    return names_a_kind(match["subject"]) and concerns_craft(match["subject"])


def _is_terse(phrase: str) -> bool:
    return len(phrase.split()) <= _MAX_TERSE_WORDS


def _is_terse_choice(wanted: str, other: str) -> bool:
    wanted = re.sub(r"^(?:it is|its) | here$", "", wanted)
    other = _TRAILING_SCOPE.sub("", other)
    if not (_is_terse(wanted) and _is_terse(other)):
        return False
    if wanted in RIVAL_NAMES and other in RIVAL_NAMES:
        return True
    # "Tests not passing" has the same shape, so both sides must look like names.
    named = f"{wanted} {other}".split()
    if not _NOT_NAMES.isdisjoint(named) or _NOT_A_TOOL.fullmatch(named[-1]):
        return False
    is_order = " " in wanted and " " not in other and named[0] in _SHOWING_VERBS
    return not is_order and (named[-1] not in ACTIONS or named[0] in ACTIONS)
