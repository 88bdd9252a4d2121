"""Cuts a prompt down to a line for a note, or to nothing if it only says "yes" or "go on"."""

import re

from agent_session_context.summary.vocabulary import words_in
from agent_session_context.text import marker
from agent_session_context.text.excerpts import plan_title, without_links
from agent_session_context.text.masking import mask_start
from agent_session_context.text.sentences import split_sentences

CUT = "…"
_READ_CHARS = 2000
_LONGEST = 140
_ENOUGH = 50
_LEAST_OWN_WORDS = 2
_ACKNOWLEDGEMENT = re.compile(
    r"(?:(?:ok(?:ay)?|yes|yeah|yep|sure|great|cool|nice|thanks|alright|hi|hey|hm+|so|and|also"
    r"|now|please|sorry)[\s,.!]+)*",
    re.IGNORECASE,
)
_ASKING = re.compile(r"(?:can|could|would) you (?:(?:please|also|now|just) )*", re.IGNORECASE)
_MARKUP_LINE = re.compile(r"^[ \t]*(?:```.*|</?[\w-]+>|\[.*\]|[\W_]+)[ \t]*$", re.MULTILINE)
BARE_COMMAND = re.compile(r"\s*/\S+\s*")
_LINE_MARK = re.compile(r"^[ \t]*(?:#+|>|[-*•]) +", re.MULTILINE)
_ROUTINE = frozenset(
    words_in(
        """a about above again ahead all also an and any are as at back be both but by can could
        did do does doing done else first for from get go going got had has have here how i if in
        is it it's just last let let's me more my next no not now of on one or other our out
        please pls rest same see should so some still that that's the them then there these they
        thing things this those to too two up us want was we were what when which why will with
        would yet you your y n k ok okay yes yeah yep yup sure nope agreed alright cool fine good
        great hello hey hi lgtm looks makes nice perfect right sense sorry sounds thank thanks
        works
        add address apply approved carry change changes check continue double finish fix implement
        issue issues keep make option plan proceed resume retry run start stop try update wait
        amend branch checkout commit create draft latest main master merge merged new open pr pull
        push rebase remote request ship stage switch
        ja nein bitte danke weiter mach oui non merci si sí gracias sigue sim да нет давай продолжай
        好的 可以 继续 是的 谢谢 提交 はい お願いします 続けて 네 계속"""
    )
)
"""Words that name no subject. In another language, a prompt of one word is dropped all the same."""


def request_headline(prompt: str) -> str:
    """The masked start of a prompt, less its courtesies. Empty if it names no subject."""
    text = without_links(mask_start(marker.strip(prompt), _READ_CHARS))
    sentences = split_sentences(_LINE_MARK.sub("", _MARKUP_LINE.sub("", text)))
    if BARE_COMMAND.fullmatch(text) or len(_own_words(" ".join(sentences))) < _LEAST_OWN_WORDS:
        return ""
    while len(sentences) > 1 and not _own_words(sentences[0]):
        del sentences[0]
    line = _without_courtesy(sentences.pop(0))
    while sentences and (len(line) < _ENOUGH or line.endswith(":")):
        line += (" " if line.endswith(tuple(".?!:,;")) else ". ") + sentences.pop(0)
    return shortened(line.removesuffix("."))


def plan_headline(plan: str) -> str:
    """A plan's masked title."""
    title = plan_title(mask_start(plan, _READ_CHARS))
    return shortened(re.sub(r"(?i)^(?:implementation )?plan\s*[:—–-]\s*", "", title.strip("* ")))


def shortened(masked: str) -> str:
    """One line, cut between words if it is long."""
    line = " ".join(masked.split())
    if len(line) <= _LONGEST:
        return line
    space = line.rfind(" ", _LONGEST // 2, _LONGEST)
    return line[: space if space > 0 else _LONGEST].rstrip(",;:.") + CUT


def _own_words(text: str) -> list[str]:
    return [word for word in words_in(text) if word not in _ROUTINE and not word.isdigit()]


def _without_courtesy(sentence: str) -> str:
    line = _ACKNOWLEDGEMENT.sub("", sentence, count=1) or sentence
    if asking := _ASKING.match(line):
        line = line[asking.end() :].removesuffix("?")
    first = line.partition(" ")[0].replace("'", "")
    return line[0].upper() + line[1:] if first.isalpha() and first.islower() else line
