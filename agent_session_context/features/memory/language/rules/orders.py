"""Rules that are given as orders, each within one plain clause."""

import re

from agent_session_context.features.memory.language.rules.grammar import (
    CONVENTION,
    FINITE_VERB,
    concerns_craft,
    head,
    is_general,
    is_instruction,
    may_be_commanded,
    names_a_kind,
)
from agent_session_context.features.memory.language.rules.vocabulary import (
    DETERMINERS,
    EVERYWHERE,
    OUTCOMES,
    PRODUCT,
    STANDING,
)
from agent_session_context.features.memory.language.tables import any_of, phrases, words

_ALWAYS_OR_NEVER = any_of(
    """always, use always, never(?: ever)*, do not (?:you )?ever,
    under no circumstances?(?: should you)?, make (?:it )?a (?:habit|rule) (?:of|to)"""
)
_ADVERB = any_of(r"always, just, only, \w+ally, (?:direct|explicit|blind|silent)ly")
_ABSOLUTE = re.compile(rf"{_ALWAYS_OR_NEVER} (?:{_ADVERB} )*(?P<order>.+)")
_IDIOM = phrases("say never, give up, end up, forget (?:how|which|what|the), fail to, have to")
_SAYS_NOTHING_ALONE = re.compile(r"\S+ (?:that|this|it)(?: again)?$")
_DISPLAYS = phrases("(?:show|display|open|render|redirect)(?:ing)?, hid(?:e|ing)")
_CEASE = re.compile(r"(?:stop|quit|no more|refrain from) (?P<verb>[a-z-]+ing)\b ?(?P<object>.*)")
_NOT_HABITS = words(
    """working everything thinking debugging investigating looking searching waiting spinning trying
    being hallucinating lying failing crashing tailing polling watching listening playing"""
)
_PROHIBITION = re.compile(r"do not (?:just )?(?P<verb>\S+) ?(?P<object>.*)")
_OF_THE_SPEAKER = words(
    "forget have recall remember believe recognize recognise notice find expect"
)
_GUARDED_FOLDER = re.compile(r"(?:anything|(?:any )?files|code) (?:in|under|inside) (?:the )?\S+/")
_FOR_THIS_TURN = phrases("it, them, (?:any )?(?:code|changes|edits)$, any (?:code|files|changes)")
_HABITUAL_VERBS = words(
    "use commit assume guess invent hardcode swallow suppress silence catch mock force-push"
)
_OUTDATED = phrases("the (?:deprecated|legacy|built-?in|global|system)")
_REMINDER = re.compile(r"(?P<opening>remember|do not forget) to (?P<order>.+)")
_THIS_OCCASION = phrases(
    "it, too, afterwards, as well, after$, at the end, later, back, (?:me when|when the)"
)
_NONE_OF = re.compile(r"no (?P<more>more )?(?P<object>.+)")
_REPORTS_ABSENCE = phrases(
    r"found, left, showing, needed, yet, after, since, covers?, exists?, \w+ed$"
)
_BAD_PRACTICE = phrases(
    r"""hard-?cod\w+, any(?= types?| in|$), mock(?:s|ing), inline, nested, wildcard, global, bare,
    unnecessary, dead, magic, commented, placeholder, deprecated, latest, sleeps?, monkey-?patch\w*,
    ternaries, fallbacks"""
)
_PREFERENCE = re.compile(
    r"(?:prefer|favou?r|avoid|stick (?:to|with)|only (?:ever )?use|use only|default to)"
    r" (?P<object>.+)"
)
_NO_KIND = phrases("^option, ^whichever, ^whatever, ^not, ^to, anything$, ^\\w+ing (?:the|it|my)")
_STYLE_VERBS = words("keep put name prefix suffix store indent format wrap limit follow place pin")
_STANDING_VERBS = _STYLE_VERBS | words("use write run treat be ask respond reply answer leave get")
_PURPOSE = re.compile(r"use (?!an? |it |.* to \w+ for )(?:.+?) (?:for|in) (?P<purpose>.+)")
_ACTIVITY = re.compile(r"(?:\w+ )?\w+(?:ing|tion|ment)(?: \w+)?")
_LEAVES_ALONE = phrases(
    "as (?:is|they are), somewhere, around, intact, going, running, where, (?<= )[a-z]$"
)
_REPLY_LANGUAGE = re.compile(
    r"(?:respond|reply|answer|talk|speak)(?: to me)? (?:only )?in \w+(?:ish|ese|an|ch)\b"
)
_ONLY_WHEN = re.compile(
    r"only \w+ (?:\w+ ){0,2}(?:when|if|after) "
    r"(?:i (?:ask|say|tell|explicitly|approve|confirm)|asked|told|necessary|needed)"
)
_EVERY_ONE = re.compile(
    r"(?:make sure|ensure) (?:that )?(?:every|any|all new|new) (?P<subject>\w+ \w+)"
)
_ASK_FIRST = re.compile(
    r"(?:ask|check with|confirm with)(?: me| us)?(?: first)? before (?!.*\b(?:it|the)\b)"
)


def is_absolute(clause: str) -> bool:
    """Match "always run the linter" and "never npm", but not "never seen that"."""
    match = _ABSOLUTE.match(clause)
    if not match or _IDIOM.match(match["order"]) or _SAYS_NOTHING_ALONE.match(match["order"]):
        return False
    if _DISPLAYS.match(match["order"]) and PRODUCT.search(clause):
        return False
    return clause.startswith(("make", "use")) or may_be_commanded(match["order"].split()[0])


def is_correction(clause: str) -> bool:
    """Match "stop adding comments", but not "stop working on the parser"."""
    match = _CEASE.match(clause)
    if not match or match["verb"] in _NOT_HABITS or match["object"] in {"it", "that", "this"}:
        return False
    if match["object"].startswith("and ") or (
        _DISPLAYS.match(match["verb"]) and PRODUCT.search(clause)
    ):
        return False
    is_one_process = match["verb"] == "running" and match["object"].startswith("the ")
    return not is_one_process or bool(
        STANDING.search(clause) or re.search("every|full|whole", clause)
    )


def is_prohibition(clause: str) -> bool:
    """Match "don't use mocks" and "don't push without asking", but not "don't touch the header"."""
    match = _PROHIBITION.match(clause)
    if not match or not may_be_commanded(match["verb"]) or match["verb"] in _OF_THE_SPEAKER:
        return False
    thing = match["object"]
    if STANDING.search(thing):
        return not thing.startswith(("it ", "them "))
    if _GUARDED_FOLDER.match(thing):
        return True
    if not thing or _FOR_THIS_TURN.match(thing):
        return False
    if CONVENTION.search(thing) or EVERYWHERE.search(thing) or _is_in_kind_of_place(thing):
        return True
    if _BAD_PRACTICE.match(thing.removeprefix("on ")) or (
        is_general(thing) and concerns_craft(head(thing))
    ):
        return True
    if match["verb"] == "use" and _OUTDATED.match(thing):
        return True
    if match["verb"] == "assume":
        return thing.startswith(("a ", "anything"))
    return match["verb"] in _HABITUAL_VERBS and thing.split()[0] not in DETERMINERS


def is_reminder(clause: str) -> bool:
    """Match "remember to run the linter"."""
    match = _REMINDER.match(clause)
    if not match or _THIS_OCCASION.search(match["order"]):
        return False
    return match["opening"] == "remember" or is_absolute(match["order"])


def is_exclusion(clause: str) -> bool:
    """Match "no emojis in commit messages", but not "no errors in the logs"."""
    match = _NONE_OF.match(clause)
    if not match or OUTCOMES.match(thing := match["object"]):
        return False
    if thing.endswith(" allowed"):
        return True
    if FINITE_VERB.search(thing) or _REPORTS_ABSENCE.search(thing):
        return False
    if any(mark.search(thing) for mark in (CONVENTION, EVERYWHERE, STANDING, _BAD_PRACTICE)):
        return True
    return _is_in_kind_of_place(thing) or bool(match["more"] and concerns_craft(thing))


def is_preference(clause: str) -> bool:
    """Match "prefer early returns" and "avoid default exports"."""
    match = _PREFERENCE.match(clause)
    if not match:
        return False
    thing = match["object"]
    particular = thing.split()[0] in DETERMINERS or _NO_KIND.search(thing)
    return not particular or bool(EVERYWHERE.search(thing)) or _is_in_kind_of_place(thing)


def is_house_style(clause: str) -> bool:
    """Match "use zod for validation" and "keep functions under 40 lines"."""
    verb, _, rest = clause.partition(" ")
    if _REPLY_LANGUAGE.match(clause) or _ASK_FIRST.match(clause):
        return True
    if verb not in _STANDING_VERBS or not is_instruction(clause):
        return False
    if EVERYWHERE.search(rest) or (CONVENTION.search(rest) and " the " not in clause):
        return True
    if use := _PURPOSE.match(clause):
        purpose = use["purpose"]
        is_activity = _ACTIVITY.fullmatch(purpose) and purpose.split()[0] not in DETERMINERS
        return is_general(purpose) or bool(is_activity)
    rest = rest.removeprefix("your ")
    if verb not in _STYLE_VERBS or " " not in rest or _LEAVES_ALONE.search(rest):
        return False
    return is_general(rest) and concerns_craft(head(rest))


def is_restriction(clause: str) -> bool:
    """Match "only commit when I ask" and "make sure every script has a header"."""
    if match := _EVERY_ONE.match(clause):
        return concerns_craft(match["subject"]) and not re.search("pass|work|green|build", clause)
    return bool(_ONLY_WHEN.match(clause))


def _is_in_kind_of_place(phrase: str) -> bool:
    """Match the ending of "the database in integration tests"."""
    places = re.split(" (?:in|for|inside|from) ", phrase, maxsplit=1)[1:]
    return any(names_a_kind(place) and concerns_craft(place) for place in places)
