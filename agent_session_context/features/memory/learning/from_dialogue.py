"""Rules, decisions and gotchas in what the person typed and in how the agent ended its turns."""

import re
from collections import deque
from collections.abc import Iterable

from agent_session_context.features.memory import language
from agent_session_context.features.memory.learning.findings import Citation, CitedQuote, Occurrence
from agent_session_context.features.memory.values import Origin
from agent_session_context.model.messages import Words
from agent_session_context.text import marker
from agent_session_context.text.escaping import storable
from agent_session_context.text.masking import find_secrets, has_secret, mask_end, mask_start
from agent_session_context.text.masking.secret import MARKER_START

LONGEST_PROMPT = 100_000
_END_LENGTH = 20_000
_FENCE = "```"
_CONTEXT_LENGTH = 800
_TEXTS_KEPT = 200
_LENGTH_KEPT = 100_000
_FACTS_KEPT = 400
_LEFT_OUT = "\n>\n"  # a quoted line, which ends the sentence before it
_ANSWER_KIND = "answer"
_DECORATION = re.compile(r"[`*_\"“”]")
_LOWER_CASE_RUN = re.compile("[a-z]+")
_LEAD_IN = re.compile(r"^[^:]{0,60}: ")


def own_words(words: Words) -> str:
    """What the person wrote, without what they pasted or what came from us."""
    text = words.text
    for pasted in filter(None, words.pasted):
        text = text.replace(pasted, _LEFT_OUT)
    text = marker.strip(text)
    return text if len(text) <= LONGEST_PROMPT else _ends(text)


def _ends(text: str) -> str:
    """The whole lines at a long text's ends, masked. A fence that is open at the cut stays so."""
    start = mask_start(text, _END_LENGTH).rpartition("\n")[0]
    end = mask_end(text, _END_LENGTH).partition("\n")[2]
    fences = text.count(_FENCE) - start.count(_FENCE) - end.count(_FENCE)
    return start + _LEFT_OUT + f"{_FENCE}\n" * (fences % 2) + end


class DialogueScanner:
    """Takes a session's parts in order. `given` holds the facts that we gave the session."""

    def __init__(self, given: Iterable[str]) -> None:
        self.occurrences: list[Occurrence] = []
        self.narration: set[int] = set()
        """Replies that turned out not to end their turn, though they once may have seemed to."""
        self.has_cut = False
        """Whether a prompt was too long to be read whole."""
        self._given = list(given)
        self._shown_facts: deque[str] = deque(maxlen=_FACTS_KEPT)
        self._shown: deque[str] = deque(maxlen=_TEXTS_KEPT)
        self._previous = ""
        self._closing: list[tuple[Citation, str, str]] = []

    def add_prompt(self, citation: Citation, words: Words) -> None:
        """A prompt, which ends the turn before it."""
        self.end_turn()
        self.add_shown(words.text if words.pasted or marker.is_marked(words.text) else "")
        text = own_words(words)
        self.has_cut |= len(words.text) - sum(map(len, words.pasted)) > LONGEST_PROMPT
        if words.kind != _ANSWER_KIND:  # the choices on offer were worded by the agent
            self._add_occurrences(
                language.statements_of_person(text), "user", citation, text, self._previous
            )
        self._previous = text

    def add_reply(self, citation: Citation, text: str) -> None:
        """A reply, which counts only if no call follows it in its turn."""
        text = marker.strip(text)
        self._closing.append((citation, text, self._previous))
        self._previous = text

    def continue_turn(self) -> None:
        """A call or a failure, which makes narration of the replies just before it."""
        self.narration.update(citation.message for citation, _, _ in self._closing)
        self._closing.clear()

    def add_shown(self, text: str, *, is_ours: bool = False) -> None:
        """Text that the agent read and may repeat, such as a tool's output."""
        if not text:
            return
        self._shown.append(text[:_LENGTH_KEPT])
        for block in [text] if is_ours else marker.blocks(text):
            self._shown_facts.extend(filter(None, block[:_LENGTH_KEPT].splitlines()))

    def end_turn(self) -> None:
        """Take the replies that no call followed."""
        for citation, text, previous in self._closing:
            statements = language.statements_of_agent(text)
            own = [found for found in statements if not self._is_echo(found.text)]
            self._add_occurrences(own, "agent", citation, text, previous)
        self._closing.clear()

    def _is_echo(self, sentence: str) -> bool:
        if any(language.repeats(sentence, fact) for fact in self._given):
            return True
        wanted = _plain(_LEAD_IN.sub("", sentence)).rstrip(".!")
        clue = max(_LOWER_CASE_RUN.findall(_LEAD_IN.sub("", sentence)), key=len, default="")
        if any(wanted in _plain(text) for text in self._shown if clue in text):
            return True
        # In our own output a fact stands among its id, date and reference.
        return any(language.repeats(line, sentence) for line in self._shown_facts)

    def _add_occurrences(
        self,
        statements: list[language.Statement],
        origin: Origin,
        citation: Citation,
        text: str,
        previous: str,
    ) -> None:
        if not statements:
            return
        context = "\n".join(
            storable(mask_start(message, _END_LENGTH)[:_CONTEXT_LENGTH])
            for message in (previous, text)
        )
        secrets = [text[secret.start : secret.end] for secret in find_secrets(text)]
        secrets.append(MARKER_START)
        for statement in statements:
            # A secret may show itself only by what stands in the sentence beside it.
            if has_secret(statement.text) or any(secret in statement.text for secret in secrets):
                continue
            sentence = " ".join(storable(statement.text).split())
            quotes = (CitedQuote(citation, sentence),)
            everywhere = statement.all_projects
            self.occurrences.append(
                Occurrence(statement.kind, sentence, origin, quotes, context, (), everywhere)
            )


def _plain(text: str) -> str:
    return " ".join(_DECORATION.sub("", text).lower().split())
