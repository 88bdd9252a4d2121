"""The second pass: reads the chosen parts, and assembles them with notes on what is left out."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.features.inspect.part_text import DIALOGUE, PlanRepeats, read_part
from agent_session_context.features.inspect.values import Conversation, ConversationMessage
from agent_session_context.features.inspect.window import PartPosition, Side
from agent_session_context.model.messages import Message, Part, Plan, Result
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.render.budget import Limits
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.text.excerpts import between_cuts, shorten
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted


@dataclass(frozen=True, slots=True)
class TextOptions:
    """How texts are masked and bounded."""

    redact: bool
    dialogue_chars: int | None
    other_chars: int
    target_chars: int | None
    offset: int
    head_chars: int

    def bound(self, kind: str, is_target: bool) -> int | None:
        """The most characters to show of such a part; None for all."""
        if is_target:
            return self.target_chars
        return self.dialogue_chars if kind in DIALOGUE else self.other_chars


class ExcerptCandidate(NamedTuple):
    """A part that may be shown. `message` is how it reads if there is room."""

    place: int
    message: ConversationMessage
    head: str
    """As much of the uncut text, from the offset on, as could be shown instead."""
    length: int
    """The length of the uncut text."""


@dataclass(frozen=True, slots=True)
class Excerpt:
    """Makes the conversation of any of the candidates, which are in the order of importance."""

    empty: Conversation
    """The conversation with every message left out."""
    candidates: list[ExcerptCandidate]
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
        """The commands that page outwards from the unbroken run of messages around `anchor`."""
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


def read_candidates(
    session: Session,
    positions: dict[int, PartPosition],
    undone: Container[int],
    text_options: TextOptions,
) -> list[ExcerptCandidate]:
    """The texts at these places, in the same order."""
    found = {
        place: _candidate(session.uid, place, positions[place], message, part, undone, text_options)
        for place, message, part in _parts(session, positions)
    }
    return _plans_once([found[place] for place in positions if place in found])


def _parts(
    session: Session, positions: dict[int, PartPosition]
) -> Iterator[tuple[int, Message, Part]]:
    """The wanted parts, reading no further than the last. A target keeps a repeated plan."""
    wanted = {(entry.message, entry.part): place for place, entry in positions.items()}
    plans = PlanRepeats()
    for message in Capture(session):
        plans.add_message(message)
        for position, part in enumerate(message.parts, 1):
            if (place := wanted.pop((message.index, position), None)) is not None:
                yield place, message, part if positions[place].is_target else plans.without(part)
        if not wanted:
            return


def _plans_once(candidates: list[ExcerptCandidate]) -> list[ExcerptCandidate]:
    """Where a target holds a plan whole, the plan beside it only says so."""
    own = [each.message for each in candidates if each.message.target]

    def once(each: ExcerptCandidate) -> ExcerptCandidate:
        plan = each.message
        if plan.kind == "plan" and plan.span and not plan.target:
            for target in own:
                if target.span == plan.span and each.head.strip() in target.text:
                    text = f"[the plan in {target.source_refs[0].short}]"
                    return ExcerptCandidate(
                        each.place, replace(plan, text=text, omitted_chars=0), text, len(text)
                    )
        return each

    return list(map(once, candidates))


def _candidate(
    uid: str,
    place: int,
    entry: PartPosition,
    message: Message,
    part: Part,
    undone: Container[int],
    text_options: TextOptions,
) -> ExcerptCandidate:
    call = entry.call
    part_text = read_part(part, whole=entry.is_target, redact=text_options.redact)
    whole = mask(part_text.text) if text_options.redact else part_text.text
    bound, start = (
        text_options.bound(part_text.kind, entry.is_target),
        min(text_options.offset, len(whole)),
    )
    if start:
        text, omitted = between_cuts(start, whole[start:][:bound], len(whole))
    else:
        text, omitted = shorten(whole, bound)
    outcome = part if isinstance(part, Result) else call
    shown = ConversationMessage(
        role=part_text.role,
        kind=part_text.kind,
        text=text,
        source_refs=(SourceRef(uid, entry.message, entry.part),),
        turn=entry.turn,
        at=message.at,
        detail=(mask(part_text.detail or "") if text_options.redact else part_text.detail)
        or entry.verdict,
        tool=call.name if call else None,
        status=outcome.status if outcome else None,
        exit_code=outcome.exit_code if outcome else None,
        span=call.span if call else None,
        target=entry.is_target,
        undone=message.index in undone,
        omitted_chars=omitted,
        cancelled=outcome is not None and outcome.cancelled,
    )
    head = whole if type(part) is Plan else whole[: start + min(text_options.head_chars, len(text))]
    return ExcerptCandidate(place, shown, head[start:], len(whole))
