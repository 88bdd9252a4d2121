"""Works out what a short answer such as "yes" or "do 2" agreed to, or what "no" turned down."""

import re
from collections.abc import Iterator, Sequence
from functools import partial
from itertools import groupby, takewhile
from typing import NamedTuple

from agent_session_context.model.references import SourceRef
from agent_session_context.summary.evidence import AGENT, PERSON, PLANS, QUESTION, EvidenceLine
from agent_session_context.summary.quotes import Quote
from agent_session_context.summary.support import DRASTIC, POINTER, Claim
from agent_session_context.summary.vocabulary import (
    CLAUSE_END,
    ENGLISH,
    has_negation,
    is_common,
    key_words,
    language_of,
    shared,
    weight,
    words_in,
)
from agent_session_context.text.sentences import split_sentences

_YES = re.compile(
    r"(?:y|ye[sp]+|yea+h?|yup|sure|absolutely|definitely|agreed?|approved?|lgtm|go|go ahead"
    r"|go for it|(?:lets )?do (?:it|th(?:at|is))|that works|(?:good|great) idea|fine by me"
    r"|please do|proceed|ship it|sounds? (?:good|great)|makes sense"
    r"|ja|oui|si|sim|tak|evet|да|так|давай|نعم|כן|हाँ|はい|是的?|对|同意|可以|네|예|응|좋아요?)"
)
_OKAY = re.compile(
    r"(?:ok(?:ay)?|k|alright|fine|good|great|perfect|cool|nice|please|continue|daccord|vale|gut"
    r"|хорошо|好的?|好吧|行|继续|了解|お願いします)"
)
"""These also open a change of subject, so they agree only where nothing else is said."""
_NO = re.compile(r"(?i)\b(?:wait|stop|hold (?:on|off)|later|skip|cancel|before|instead)\b")
_HESITATION = re.compile(r"(?i)\b(?:leave|keep|alone|myself|think about|why|maybe|hm+)\b")
_NEGATIVE_YES = re.compile(
    r"(?i)\b(?:no (?:problem|worries|need to ask(?: again)?)|why not(?=\W*$))"
)
_REQUEST = re.compile(r"(?i)\b(?:can|could|would|will) (?:you|we)\b")
_ORDERS = "add fix apply go proceed try"
_VAGUE = (
    "suggested suggestion recommended recommendation proposed proposal plan approach rest above"
)
_ORDINALS = ("first", "second", "third", "fourth", "fifth")
_CHOICE = re.compile(
    rf"(?i:\b(?:option|approach) ([a-e])\b)|\b(\d\d?|[B-E]|(?i:{'|'.join(_ORDINALS)}))\b"
    r"|^\W*([Aa-e])\W*$"
)
_OPTION = re.compile(
    r"^[#*\-| ]{0,8}(?:(?i:option|approach) ([0-9]{1,2}|[A-E])\b"
    r"|([0-9]{1,2}|[A-Ea-e])[.):|*] ?(?!\d))",
    re.MULTILINE,
)
_OFFER = re.compile(r"(?i)[?？][*_)\s]*$|\b(?:let me know|if you (?:want|like)|say the word)\b")
_PREFERENCE = re.compile(r"(?i)\b(?:instead of|rather than|over)\b")
_CONJUNCTION = re.compile(r"\b(?:and|or)\b")
_MOST_CANDIDATES = 3
_LONGEST_ANSWER = 2000
_LONGEST_PROPOSAL = 20_000
_LONGEST_SHOWN = 600


class Proposal(NamedTuple):
    """The passage of the agent's that an answer is to."""

    ref: SourceRef
    text: str


class Exchange(NamedTuple):
    """A line of the person's, and the agent's words directly before it."""

    answer: str
    asked: tuple[EvidenceLine, ...]

    @property
    def is_refusal(self) -> bool:
        """Whether the answer opens with a no."""
        opening = self._clauses[0] if self._clauses else ""
        return (has_negation(opening) or bool(_NO.search(opening))) and _is_vague(opening, 1)

    @property
    def is_bare(self) -> bool:
        """Whether the answer is a yes or a no, and says next to nothing else."""
        return (self.is_refusal or self._agrees()) and _is_vague(self.answer, 1.5)

    def is_in(self, quote: Quote) -> bool:
        """Whether the quote takes in the yes, the no or the choice, and is not just any words."""
        if words_in(quote.text)[:1] == words_in(self.answer[:_LONGEST_ANSWER])[:1]:
            return True
        quoted = Exchange(quote.text, self.asked)
        return quoted._agrees() or any(quoted._choices()) or quoted.is_refusal

    def foreign_proposal(self, claim: Claim) -> Proposal | None:
        """The offer that was agreed to, if the claim is in English and the offer is not."""
        if self.is_refusal or not self.asked or not self._agrees():
            return None
        line = self.asked[-1]
        offer = " ".join(_offers(line.text[-_LONGEST_PROPOSAL:]))
        is_foreign = language_of(offer) not in (None, ENGLISH)
        is_english = language_of(claim.text) in (None, ENGLISH)
        if is_foreign and is_english and claim.may_translate(offer):
            return Proposal(line.ref, _shortened(offer))
        return None

    def declines(self, claim: Claim) -> bool:
        """Whether the claim is what the agent asked, and not what the person said in its place."""
        if not self.is_refusal or claim.is_negative or not claim.is_asserted:
            return False
        asked = "\n".join(line.text[-_LONGEST_PROPOSAL:] for line in self.asked)
        return claim.shared_with(self.answer) < claim.shared_with(asked)

    def proposal_for(self, claim: Claim, context: str) -> Proposal | None:
        """The passage that bears the claim out, if the answer makes it the person's.

        The claim may take names and other details from the `context`.
        """
        for line in reversed(self.asked):
            text = line.text[-_LONGEST_PROPOSAL:]
            if line.speaker == QUESTION and (picked := self._picked(text)):
                passage = _picked_passage(claim, text, picked)
            elif self.is_refusal:
                passage = _refused_passage(claim, text)
            else:
                passage = self._agreed_passage(claim, text, context)
            if passage:
                return Proposal(line.ref, _shortened(passage))
        return None

    @property
    def _clauses(self) -> list[str]:
        answer = _NEGATIVE_YES.sub("sure", self.answer[:_LONGEST_ANSWER])
        return [clause for clause in CLAUSE_END.split(answer) if words_in(clause)]

    def _picked(self, question: str) -> list[str]:
        """The options whose labels the answer is made of."""
        answer = f", {self.answer.strip()}, "
        options = (option.removeprefix("- ") for option in question.split("\n")[1:])
        return [
            option
            for option in options
            if any(f", {option[: end.start()]}, " in answer for end in re.finditer(":", option))
        ]

    def _agreed_passage(self, claim: Claim, text: str, context: str) -> str | None:
        reservations = [c for c in self._clauses if has_negation(c) or _NO.search(c)]
        if not claim.is_negative and any(map(claim.shares_subject_with, reservations)):
            return None
        options = _options(text)
        chosen = [options[key] for key in self._choices() if key in options]
        if chosen:
            others = (option for option in options.values() if option not in chosen)
            best = max(chosen, key=claim.coverage)
            is_best = all(claim.coverage(other) <= claim.coverage(best) for other in others)
            return _passage(claim, best, f"{context}\n{text}", self.answer) if is_best else None
        if not self._agrees():
            return None
        if re.search(r"(?i)\brecommend", self.answer):
            text = "\n\n".join(_sections(text, "recommend")) or text
        offers = _offers(text)
        named = shared(key_words(self._clauses[0] if self._clauses else ""), " ".join(offers))
        if weight(named) >= 2 and not shared(named, claim.text):  # it took one of several offers
            return None
        if offers and not any(map(_is_open, offers)):
            first, _, alternative = offers[-1].partition(", or ")
            if claim.coverage(alternative) > claim.coverage(first):  # a yes is to the first
                return None
            return _passage(claim, "\n".join(offers), f"{context}\n{text}", self.answer)
        passage = _passage(claim, text, context, self.answer)
        is_complete = not passage or not offers or offers[-1] in passage
        return passage if is_complete else f"{passage} … {offers[-1]}"

    def _choices(self) -> Iterator[str]:
        for clause in self._clauses:
            if not has_negation(clause) and not _NO.search(clause) and _is_vague(clause, 1):
                for found in _CHOICE.finditer(clause):
                    yield _option_key(found[1] or found[2] or found[3])

    def _agrees(self) -> bool:
        """Whether it says yes, or gives an order that only points at the agent's words."""
        clauses = self._clauses
        if not clauses:
            return self.answer.strip() in ("👍", "✅")
        if any(map(_holds_back, clauses)):
            return False
        if self.answer.rstrip().endswith(("?", "\uff1f")) and not _REQUEST.search(self.answer):
            clauses = clauses[:-1]
        elif _is_just_okay(clauses):
            return True
        return any(map(self._says_yes, takewhile(lambda c: not has_negation(c), clauses[:2])))

    def _says_yes(self, clause: str) -> bool:
        words = words_in(clause)
        if _opens_with(_OKAY, words[:1]) and _opens_with(_YES, words[1:]):
            words = words[1:]
        if _opens_with(_YES, words):
            return words[0] != "go" or _is_vague(clause)
        offers = (offer for line in self.asked for offer in _offers(line.text[-_LONGEST_PROPOSAL:]))
        is_order = bool(shared(key_words(clause)[:1], " ".join([_ORDERS, *offers])))
        return (is_order or "do" in words) and bool(POINTER.search(clause)) and _is_vague(clause, 1)


def exchanges(lines: Sequence[EvidenceLine]) -> dict[SourceRef, Exchange]:
    """Each line of the person's with what it answers. After a call, that is nothing."""
    found: dict[SourceRef, Exchange] = {}
    before: list[EvidenceLine] = []
    for is_person, group in groupby(lines, lambda line: line.speaker == PERSON):
        run = list(group)
        if not is_person:
            before = run
            continue
        asked = _last_words(before)
        answers = [line for line in run if line.ref.message_index == run[0].ref.message_index]
        found |= {line.ref: Exchange(line.text, ()) for line in run}
        is_paired = len(answers) >= len(asked) and all(q.speaker == QUESTION for q in asked)
        for place, line in enumerate(answers):
            found[line.ref] = Exchange(line.text, asked[place : place + 1] if is_paired else asked)
    return found


def _last_words(lines: list[EvidenceLine]) -> tuple[EvidenceLine, ...]:
    """The questions of one call, or else the replies and plans that end the lines."""
    is_question = bool(lines) and lines[-1].speaker == QUESTION
    start = len(lines)
    for line in reversed(lines):
        if line.ref != lines[-1].ref and is_question:
            break
        if not is_question and line.speaker not in (AGENT, *PLANS.values()):
            break
        start -= 1
    return tuple(lines[start:])


def _passage(claim: Claim, proposal: str, context: str = "", answer: str = "") -> str | None:
    """The one or two sentences of the proposal that say most of the claim, if they say enough."""
    sentences = split_sentences(proposal)
    for best in sorted(sentences, key=claim.coverage, reverse=True)[:_MOST_CANDIDATES]:
        second = max(sentences, key=partial(claim.coverage, best))
        adds_enough = weight(claim.shared_with(second) - claim.shared_with(best)) >= 1
        passage = " … ".join(sorted([best, second] if adds_enough else [best], key=sentences.index))
        if not claim.shared_with(passage) or claim.goes_against(passage):
            return None
        if claim.adds_action_to(passage, "\n".join([*_offers(proposal), answer])):
            continue
        if claim.swaps_subject_of(passage, f"{context}\n{answer}"):
            continue
        if claim.has_a_subject_of_its_own(proposal, context, answer):
            continue
        parts = (part for part in _CONJUNCTION.split(best) if claim.shares_subject_with(part))
        is_restated = any(map(claim.restates, parts)) or weight(claim.shared_with(passage)) >= 2.5
        is_covered = claim.coverage(proposal, context, answer) > 1 / 2
        if claim.coverage(passage) > 1 / 2 or (is_restated and is_covered):
            return passage
    return None


def _picked_passage(claim: Claim, question: str, picked: list[str]) -> str | None:
    """The question with the option, unless one that was passed over says more of the claim."""
    asked, *options = (line.removeprefix("- ") for line in question.split("\n"))
    best = max(picked, key=claim.coverage)
    passage, label = f"{asked} … {best}", best.partition(":")[0]
    if _opens_with(_YES, words_in(label)):
        return passage if _passage(claim, f"{asked} {best}") else None
    if has_negation(label) and not claim.is_negative and not claim.restates(best):
        return None
    rivals = (option for option in options if option not in picked)
    is_against = has_negation(claim.text) or bool(_PREFERENCE.search(claim.text))
    if not is_against and any(claim.coverage(r) > claim.coverage(best) for r in rivals):
        return None
    is_enough = claim.coverage(question) >= 1 / 2 and not claim.goes_against(best)
    return passage if is_enough and claim.shared_with(best) else None


def _refused_passage(claim: Claim, text: str) -> str | None:
    """A refusal bears out only the claim that the offer is not to be taken up."""
    offers = _offers(text)
    if not has_negation(claim.text):
        return None
    return _passage(Claim(claim.text, is_asserted=False), "\n".join(offers))


def _offers(text: str) -> list[str]:
    """Where, in the last three paragraphs, the agent asks how to go on."""
    closing = "\n".join(text.strip().split("\n\n")[-3:])
    return [sentence for sentence in split_sentences(closing) if _OFFER.search(sentence)]


def _options(text: str) -> dict[str, str]:
    """Numbered or lettered items. Named options win over steps, and so does the last list."""
    marks = list(_OPTION.finditer(text))
    named = [mark for mark in marks if mark[1]]
    marks = named or marks
    ends = [*(mark.start() for mark in marks[1:]), len(text)]
    options: dict[str, str] = {}
    for mark, end in zip(marks, ends, strict=False):
        key, body = _option_key(mark[1] or mark[2]), text[mark.start() : end]
        options[key] = options.get(key, "") + body if named else body
    return options


def _option_key(name: str) -> str:
    """`B`, `2` and `second` are all `2`."""
    name = name.lower()
    if name in _ORDINALS:
        return str(_ORDINALS.index(name) + 1)
    return name if name.isdigit() else str(ord(name) - ord("a") + 1)


def _sections(text: str, word: str) -> list[str]:
    """The parts of a text, from one heading to the next, that have the word."""
    return [section for section in re.split(r"\n(?=#+ )", text) if word in section.lower()]


def _opens_with(pattern: re.Pattern[str], words: list[str]) -> bool:
    return any(_is_only(pattern, words[:count]) for count in range(1, 7))


def _is_only(pattern: re.Pattern[str], words: list[str]) -> bool:
    """Scripts without spaces come as single characters, so the words are also tried joined."""
    return any(pattern.fullmatch(joint.join(words)) for joint in (" ", ""))


def _is_just_okay(clauses: list[str]) -> bool:
    says_more = any(key_words(c) and not _is_only(_OKAY, words_in(c)) for c in clauses)
    return not says_more and _opens_with(_OKAY, words_in(clauses[0]))


def _holds_back(clause: str) -> bool:
    """Whether it takes back the whole of a yes, as do `later` and `but leave it alone`."""
    rest = _HESITATION.sub("", _NO.sub("", clause))
    return (rest != clause or has_negation(clause)) and _is_vague(rest)


def _is_open(offer: str) -> bool:
    """Whether an offer stands for what was said before it, as `Shall I apply these fixes?` does."""
    if shared(key_words(DRASTIC), offer):
        return False
    return _is_vague(offer, 3 if POINTER.search(offer) else 0)


def _is_vague(text: str, most: float = 0) -> bool:
    """Whether the text says no more than `most` about any subject of its own."""
    vague = key_words(" ".join([_VAGUE, *_ORDINALS]))
    words = (word for word in key_words(text[:_LONGEST_ANSWER]) if not word.isdigit())
    return weight(word for word in words if not is_common(word) and word not in vague) <= most


def _shortened(passage: str) -> str:
    return passage if len(passage) <= _LONGEST_SHOWN else passage[:_LONGEST_SHOWN].rstrip() + " …"
