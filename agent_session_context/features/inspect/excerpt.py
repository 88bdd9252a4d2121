"""Puts the chosen parts together, with a note on each thing that is left out."""

from collections.abc import Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent_session_context.features.inspect.values import Conversation, ConversationMessage
from agent_session_context.features.inspect.window import Side
from agent_session_context.render.budget import Limits
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.text.excerpts import between_cuts
from agent_session_context.text.wording import counted


class Candidate(NamedTuple):
    """A part that may be shown. `message` is how it reads if there is room."""

    place: int
    message: ConversationMessage
    head: str
    """As much of the uncut text, from the offset on, as could be shown in its stead."""
    length: int
    """That of the uncut text."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Makes the conversation of any of the candidates, which are in the order of importance."""

    empty: Conversation
    """The conversation with every message left out."""
    candidates: list[Candidate]
    side: Side | None
    offset: int
    more: Suggestion
    uncut: str | None
    """The command that shows the same parts without the usual cuts, if one is to be given."""

    def build(self, limits: Limits) -> Conversation:
        """The conversation of these candidates, each with at most so many characters."""
        chosen = sorted((self.candidates[at].place, at, chars) for at, chars in limits.items())
        shown: dict[int, ConversationMessage] = {}
        rests, shortened, previous = [], [], None
        for place, at, chars in chosen:
            _, message, head, length = self.candidates[at]
            reference = message.source_refs[0].short
            if chars < len(message.text) and (end := self.offset + len(head[:chars])) < length:
                text, omitted = between_cuts(self.offset, head[:chars], length)
                message = replace(message, text=text, omitted_chars=omitted)
                command = self.more.line(reference, "--offset", end)
                rests.append(f"{reference} is cut. For the rest: {command}")
            elif message.omitted_chars > self.offset:
                shortened.append(reference)
            gap = 0 if previous is None else place - previous - 1
            shown[place] = replace(message, omitted_before=gap) if gap else message
            previous = place
        sides = self._sides(shown, self.candidates[min(limits)].place) if limits else ()
        return replace(
            self.empty,
            messages=tuple(shown.values()),
            omitted_messages=self.empty.omitted_messages - len(shown),
            notes=(*self._shortened(shortened), *rests, *sides),
        )

    def _shortened(self, references: list[str]) -> Iterator[str]:
        if references:
            command = self.more.line(references[-1])
            yield f"{counted(len(references), 'text')} cut. A reference opens one: {command}"
        if self.uncut and len(references) > 1:
            yield f"Or read them all: {self.uncut}"

    def _sides(self, shown: dict[int, ConversationMessage], anchor: int) -> Iterator[str]:
        """Reading goes on from the ends of the unbroken run around `anchor`, and not back."""
        if self.offset:
            return
        for side, step, word in (("before", -1, "earlier"), ("after", 1, "later")):
            edge = anchor
            while edge + step in shown:
                edge += step
            beyond = range(edge) if step < 0 else range(edge + 1, self.empty.omitted_messages)
            missing = len(beyond) - sum(place in beyond for place in shown)
            if missing and self.side in (None, side):
                command = self.more.line(f"--{side}", shown[edge].source_refs[0].short)
                yield f"{counted(missing, f'{word} message')} not shown. To read on: {command}"
