"""The forms that a rule takes within one English clause: orders, declarations and contrasts."""

import re

from agent_session_context.features.memory.language.normalization import (
    any_of,
    clauses,
    phrases,
    words,
)
from agent_session_context.features.memory.language.vocabulary import (
    ACTIONS,
    CONVENTIONS,
    CRAFT,
    DETERMINERS,
    EVERYWHERE,
    NOT_COMMANDED,
    OUTCOMES,
    PRODUCT,
    PROJECT,
    RIVAL_NAMES,
    STANDING,
)

_MODAL = any_of(
    """must, should, shall, ha(?:ve|s) to, needs? to, ought to, (?:is|are) to,
    (?:is|are) required to, may(?= not| never| only)"""
)
CONVENTION = re.compile(CONVENTIONS)
FINITE_VERB = phrases(
    """is, are, was, were, has, had, does, did, will, would, fails?, failed, breaks, broke, works,
    worked, passes, passed, crashes, hangs, takes, gets, goes, keeps, seems, looks, returns, dies"""
)

_PHRASE_END = phrases(
    """in, into, on, to, for, with, from, of, at, under, below, over, by, as, via, that, when,
    unless, before, after, like, inside, without, i, you"""
)
_ONE_THING = phrases(
    r"the(?! (?:code|source|docs|imperative|top|present|same)\b), (?:for|of|to) it"
)
_MASS_NOUNS = words("code data sql css html logic state config documentation logging access money")
_SINGULAR_ENDINGS = ("ss", "us", "sis")
_DIRECTIVE = phrases(
    f"""no(?! {OUTCOMES.pattern}), only, do not, let us, i (?:want|expect|would like|do not want),
    (?:we|you) (?:will |only |do not |are )?(?:use|using|write|run|ask|do|go|deploy|commit)"""
)
_OBLIGES = re.compile(rf"(?!i |it |that |this ).*{_MODAL}")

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

_OBLIGATION = re.compile(rf"(?P<subject>.+?) (?P<adverb>always |never )?{_MODAL} (?P<rest>.+)")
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

_AGAINST = any_of("instead of, rather than, not, never, over")
_PAUSE_BEFORE_CONTRAST = re.compile(rf"(?:,| -|—) ?(?={_AGAINST})")
_CONTRAST = re.compile(rf"(?P<wanted>.+?) (?:and |but )?{_AGAINST} (?P<other>.+)")
_FRONTED_CONTRAST = re.compile(r"instead of (?P<other>.+?),? (?P<wanted>use .+)")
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


def is_instruction(clause: str) -> bool:
    """Tell whether a clause opens with an imperative."""
    verb, _, rest = clause.partition(" ")
    return verb in ACTIONS and not (FINITE_VERB.match(rest) or rest.startswith("of "))


def is_directive(clause: str) -> bool:
    """Tell whether a clause says what to do, whether for one occasion or for good."""
    return is_instruction(clause) or bool(_DIRECTIVE.match(clause) or _OBLIGES.match(clause))


def head(phrase: str) -> str:
    """Return a noun phrase up to its first preposition or relative clause."""
    return _PHRASE_END.split(phrase, maxsplit=1)[0].strip()


def names_a_kind(phrase: str) -> bool:
    """Tell whether a noun phrase means a kind of thing ("new tests") and not one ("the test")."""
    parts = head(phrase).split()
    return DETERMINERS.isdisjoint(parts[:1]) and any(_is_plural(word) for word in parts)


def concerns_craft(phrase: str) -> bool:
    """Tell whether a phrase names something that a team has habits about."""
    named = any(_singulars(word) & CRAFT for word in re.findall("[a-z]+", phrase))
    return named or bool(CONVENTION.search(phrase))


def is_absolute(clause: str) -> bool:
    """Match "always run the linter" and "never npm", but not "never seen that"."""
    match = _ABSOLUTE.match(clause)
    if not match or _IDIOM.match(match["order"]) or _SAYS_NOTHING_ALONE.match(match["order"]):
        return False
    if _DISPLAYS.match(match["order"]) and PRODUCT.search(clause):
        return False
    return clause.startswith(("make", "use")) or _may_be_commanded(match["order"].split()[0])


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
    if not match or not _may_be_commanded(match["verb"]) or match["verb"] in _OF_THE_SPEAKER:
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
        _is_general(thing) and concerns_craft(head(thing))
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
        return _is_general(purpose) or bool(is_activity)
    rest = rest.removeprefix("your ")
    if verb not in _STYLE_VERBS or " " not in rest or _LEAVES_ALONE.search(rest):
        return False
    return _is_general(rest) and concerns_craft(head(rest))


def is_restriction(clause: str) -> bool:
    """Match "only commit when I ask" and "make sure every script has a header"."""
    if match := _EVERY_ONE.match(clause):
        return concerns_craft(match["subject"]) and not re.search("pass|work|green|build", clause)
    return bool(_ONLY_WHEN.match(clause))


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
        return verb in ACTIONS and bool(marked or _is_general(rest) or STANDING.search(rest))
    is_upkeep = verb in _UPKEEP_VERBS and (
        _is_general(rest) or rest.startswith(("with ", "every ", "all "))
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


def is_contrast(text: str) -> bool:
    """Tell whether plain text chooses one tool or practice over another."""
    fronted = _FRONTED_CONTRAST.search(text)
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


def _may_be_commanded(word: str) -> bool:
    """Tell whether a word can follow "always" or "never" in an order: a base verb or a name."""
    if word in NOT_COMMANDED:
        return False
    inflected = word.endswith(("ed", "ing", "s")) and not word.endswith(("eed", "ss"))
    return word in ACTIONS or not inflected or bool(CONVENTION.match(word))


def _is_general(phrase: str) -> bool:
    """Tell whether a phrase speaks of a kind of thing, and ties it to no particular one."""
    if EVERYWHERE.search(phrase):
        return True
    return names_a_kind(phrase) and not _ONE_THING.search(phrase.partition(" that ")[0])


def _singulars(word: str) -> set[str]:
    return {word, word.removesuffix("s"), word.removesuffix("es"), re.sub("ies$", "y", word)}


def _is_plural(word: str) -> bool:
    is_word = word.replace("-", "").isalpha()
    regular = is_word and word.endswith("s") and not word.endswith(_SINGULAR_ENDINGS)
    return regular or word in _MASS_NOUNS


def _is_in_kind_of_place(phrase: str) -> bool:
    """Match the ending of "the database in integration tests"."""
    places = re.split(" (?:in|for|inside|from) ", phrase, maxsplit=1)[1:]
    return any(names_a_kind(place) and concerns_craft(place) for place in places)


def _is_subject(phrase: str) -> bool:
    short = len(phrase.split()) <= _MAX_SUBJECT_WORDS
    return short and bool(_UNIVERSAL.match(phrase) or not _NOT_A_SUBJECT.search(phrase))


def _is_kind(subject: str) -> bool:
    if not _is_subject(subject) or _COUNTED.match(subject):
        return False
    return bool(_UNIVERSAL.match(subject)) or (_is_general(subject) and concerns_craft(subject))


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
