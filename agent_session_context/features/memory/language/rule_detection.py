"""Decides whether a person's sentence is a lasting instruction.

In English, "always", "never" and "from now on" suffice in an order. A merely general wording
("migrations should be reversible") counts only in a sentence that shows no sign of being about the
task at hand. In Spanish, Portuguese, French, German and Chinese only the plainest markers count.
"""

import re

from agent_session_context.features.memory.language.normalization import (
    HEDGE,
    TEMPORARY,
    any_of,
    clauses,
    is_question,
    phrases,
    plain,
    triggers,
    without_lead_in,
)
from agent_session_context.features.memory.language.rule_forms import (
    CONVENTION,
    FINITE_VERB,
    concerns_craft,
    head,
    is_absolute,
    is_contrast,
    is_correction,
    is_custom,
    is_directive,
    is_exclusion,
    is_fragment,
    is_house_style,
    is_instruction,
    is_obligation,
    is_policy,
    is_preference,
    is_prohibition,
    is_reminder,
    is_restriction,
    is_wish,
    names_a_kind,
)
from agent_session_context.features.memory.language.vocabulary import (
    ALL_PROJECTS,
    LASTING,
    PARTICULAR,
    PRODUCT,
    PROJECT,
    RULE_LABEL,
)

_EVERY_OCCASION = phrases(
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
_REASON = re.compile(r" (?:because|since|so that) .*")
_FIRM = phrases("must (?:always|never)")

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
_EMPTY_ORDER = re.compile(r"\b(?:do|be|keep in mind|remember) (?:that|this|it|better)$|^i want to ")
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
    is_prohibition,
    is_reminder,
    is_exclusion,
    is_preference,
    is_house_style,
    is_restriction,
    is_obligation,
    is_policy,
    is_fragment,
    is_custom,
    is_wish,
)

OTHER_TRIGGERS = triggers(
    """siempre nunca adelante partir vez lugar sempre diante jamais toujours sormais navant lieu
    immer nie niemals ab statt anstatt zukunft nftig"""
)
"""A rule in Latin script holds one of these. An accent ends a word here: "désormais" is cut."""

CHINESE_TRIGGER = re.compile("以后|今后|从现在|永远|始终|一律|禁止|绝不|而不是")

_LEAD_IN = rf"(?:{any_of('por favor, y, e, et, und, bitte, ok, no, não, non, nein')},? )*"
_IBERIAN_ORDER = any_of(
    """usa, use, usar, utiliza, utilize, ejecuta, escribe, escreva, haz, faça, rode, añade, agrega,
    adicione, responde, responda, pregunta, pergunte, pon, coloque, mantén, mantenha, crie"""
)
_IBERIAN_PROHIBITION = any_of(
    """uses, use, usar, utilices, utilize, hagas, faça, ejecutes, rode, subas, suba, toques, edites,
    edite, modifiques, modifique, altere, borres, apague, escribas, escreva, añadas, adicione"""
)
_FRENCH_ORDER = any_of(
    """utilise[zr]?, lance[zr]?, écri(?:s|vez|re), fai(?:s|tes|re), ajoute[zr]?, répond(?:s|ez),
    met(?:s|tez), pousse[zr]?, modifie[zr]?, touche[zr]?, commite?[zr]?, supprime[zr]?,
    demande[zr]?"""
)
_GERMAN_ORDER = any_of(
    "verwende, benutze?, nutze?, nimm, schreibe?, führe?, mache?, antworte, frage?, pushe, committe"
)
_GERMAN_INFINITIVE = any_of(
    "verwenden, benutzen, nutzen, schreiben, ausführen, antworten, pushen, committen, ändern"
)
_ORDER = f"(?:{_IBERIAN_ORDER}|{_FRENCH_ORDER}|{_GERMAN_ORDER})"
_FROM_NOW_ON = any_of(
    """de ahora en adelante, a partir de (?:ahora|agora|maintenant), de agora em diante, désormais,
    dorénavant, ab (?:jetzt|sofort), in zukunft, künftig"""
)
_INSTEAD_OF = any_of("en (?:vez|lugar) de, em vez d[eoa], au lieu de, (?:an)?statt")
_OPENINGS = (
    rf"(?:siempre|sempre|toujours) {_ORDER}",
    rf"{_ORDER} (?:bitte )?(?:siempre|sempre|toujours|immer|nie|niemals)\b",
    rf"(?:nunca|jamás|jamais) {_IBERIAN_PROHIBITION}",
    rf"(?:ne |n'){_FRENCH_ORDER} jamais\b",
    rf"ne jamais {_FRENCH_ORDER}",
    rf"(?:immer|nie|niemals) (?!wenn|wieder|noch).*{_GERMAN_INFINITIVE}\W*$",
    rf"{_FROM_NOW_ON},? (?:\S+ )?{_ORDER}",
    rf"{_FROM_NOW_ON} (?!\w+ (?:ich|wir)).*{_GERMAN_INFINITIVE}\W*$",
    rf"{_ORDER} \S+ {_INSTEAD_OF} \S+$",
    r"请?(?:以后|今后|从现在(?:开始|起))[，,]?.{0,12}?(?:都|请|一律|不要|别|必须|只用|统一)",
    r"请?(?:永远不要|绝不要|禁止(?:使用|提交|直接)|(?:始终|一律|永远)使?用)",
    r"请?使?用.{1,20}而不是",
)
_RULE = re.compile(rf"{_LEAD_IN}(?:{'|'.join(_OPENINGS)})")
_FOR_NOW = phrases(
    "por ahora, por enquanto, pour l'instant, vorerst, erstmal, hoy, hoje, heute, aquí, aqui, ici"
)
_CHINESE_DOUBT = re.compile("[?？吗呢]|暂时|这次|可能|也许|再说")


def is_rule(sentence: str, heading: str = "") -> bool:
    """Tell whether a sentence, under its list's heading if it has one, is a lasting order."""
    text, heading = _EMPHATIC_NEVER.sub("never", plain(sentence)), plain(heading)
    if _is_set_aside(text) or (heading and _heading_sets_aside(heading)):
        return False
    parts = clauses(ALL_PROJECTS.sub(",", LASTING.sub(",", text)))
    if any(_is_explicit(clause) for clause in parts):
        return True
    said_to_last = _says_it_lasts(text) or _says_it_lasts(heading)
    if said_to_last and _has_lasting_content(text, parts):
        return True
    return not _is_about_the_task(text) and _is_general(text, parts)


def is_rule_in_other_language(text: str) -> bool:
    """Tell whether plain text is a lasting order in one of the languages above."""
    return bool(_RULE.match(text)) and not (_FOR_NOW.search(text) or _CHINESE_DOUBT.search(text))


def _recurs(clauses: list[str]) -> bool:
    """Tell whether a sentence's clauses give an order for an occasion that will come again."""
    if not clauses:
        return False
    first = clauses[0]
    if not _OPENS_WITH_OCCASION.match(first):
        return any(_is_order(clause) and _names_our_occasion(clause) for clause in clauses)
    if not _names_our_occasion(first):
        return False
    return _gives_run_on_order(first) or any(_directs(clause) for clause in clauses[1:2])


def _gives_run_on_order(clause: str) -> bool:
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
    occasion = _EVERY_OCCASION.search(clause) or _KIND_OF_OCCASION.search(clause)
    if not occasion:
        return False
    following = clause[occasion.end() :]
    if occasion[0].endswith(("whenever", "time")):
        return bool(_OUR_DOING.match(following))
    return not (occasion[0].endswith(("each", "every")) and _PROGRAM_STEP.match(following))


def _is_set_aside(text: str) -> bool:
    """Tell whether the sentence asks, muses, reports, describes a feature or is for the moment."""
    if is_question(text) or text.rstrip("*").endswith(":") or _REPORTED.search(text):
        return True
    if _SPEAKER.match(without_lead_in(text)) and not RULE_LABEL.match(text):
        return True
    certain = _EVERY_OCCASION.sub("", LASTING.sub("", text))
    if HEDGE.search(certain) or TEMPORARY.search(certain):
        return True
    return bool(_SPECIFIES_FEATURE.match(without_lead_in(text)))


def _heading_sets_aside(heading: str) -> bool:
    """Tell whether the items under a list's heading cannot be taken as rules one by one."""
    # Under "Never:", the item "push to main" means the opposite of what it says alone.
    marks = (_NEGATIVE_HEADING, _TASK_HEADING, TEMPORARY, _REPORTED, HEDGE)
    return any(mark.search(heading) for mark in marks)


def _is_about_the_task(text: str) -> bool:
    """Tell whether the sentence reports on the present work or describes what is being built."""
    without_reason = _REASON.sub("", text)
    is_feature = PRODUCT.search(without_reason) and not _FIRM.search(text)
    return bool(is_feature or _SITUATION.search(without_reason))


def _is_explicit(clause: str) -> bool:
    if is_absolute(clause):
        return True
    return is_correction(clause) and not PARTICULAR.search(clause)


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
        if is_sweep or _EMPTY_ORDER.search(clause):
            continue
        if is_directive(clause) or _gives_run_on_order(clause) or _sets_a_standard(clause):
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
    return not PARTICULAR.search(_REASON.sub("", text)) and (_recurs(parts) or is_contrast(text))
