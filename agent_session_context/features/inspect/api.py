"""The public function `inspect`."""

import sys
from collections.abc import Container, Iterator
from dataclasses import dataclass, replace
from typing import get_args

from agent_session_context.capture import Capture
from agent_session_context.extract.redaction import safe_session
from agent_session_context.features.inspect import view, window
from agent_session_context.features.inspect.excerpt import Candidate, Excerpt
from agent_session_context.features.inspect.parts import DIALOGUE, read_part
from agent_session_context.features.inspect.plans import PlanRepeats
from agent_session_context.features.inspect.values import (
    Conversation,
    ConversationFormat,
    ConversationMessage,
)
from agent_session_context.features.inspect.window import Side, Spot
from agent_session_context.model.errors import ConfigurationError, ReferenceNotFound
from agent_session_context.model.messages import Message, Part, Plan, Result
from agent_session_context.model.references import SourceRef, Target, parse_place, parse_target
from agent_session_context.model.session import Session
from agent_session_context.render.budget import (
    FEWEST_CHARS,
    check_bounds,
    check_format,
    check_offset,
    fit,
)
from agent_session_context.render.page import Page
from agent_session_context.render.suggestions import Suggestion, options_for
from agent_session_context.sessions.resolve import (
    SessionLike,
    name_of,
    resolve_given,
    resolve_session,
)
from agent_session_context.system.environment import Environment, EnvLike
from agent_session_context.text.excerpts import between_cuts, shorten
from agent_session_context.text.lengths import BYTES_PER_TOKEN, tokens_in
from agent_session_context.text.masking import mask

UNCUT = sys.maxsize
"""As `max_chars`, it does what `--full` does."""
_TOOL_CHARS = 600
_CHARS_BESIDE_A_TARGET = 2000
_LEAST_TOKENS_A_MESSAGE = 4


def inspect(
    session: SessionLike | SourceRef,
    reference: SourceRef | str | None = None,
    *,
    turns: int | None = None,
    include_injected: bool = False,
    redact: bool = False,
    max_chars: int | None = None,
    max_target_chars: int | None = None,
    max_messages: int | None = None,
    before: SourceRef | str | None = None,
    after: SourceRef | str | None = None,
    offset: int = 0,
    budget: int | None = None,
    format: ConversationFormat = "json",
    agent: str | None = None,
    env: EnvLike = None,
) -> Conversation:
    """The conversation: whole, its last `turns` turns, or around a reference or span.

    `session` is a session, its name, or a reference or span; `reference` is a place in it.
    `before` or `after` names a place instead, and keeps what is on that side of it. `offset` keeps
    only the target, from that character on.
    `max_chars` bounds each text but the target's, and `max_target_chars` that one.
    `max_messages` keeps the newest, or those nearest the place. So does `budget`, as many as can be
    printed in so many tokens of `format`. Masking comes before any cut.
    Raises ReferenceNotFound, ConfigurationError for a bound that is too small, and what `resolve`
    raises.
    """
    check_bounds(
        turns=turns,
        max_chars=max_chars,
        max_target_chars=max_target_chars,
        max_messages=max_messages,
        budget=budget,
    )
    check_bounds(0, offset=offset)
    check_format(format, get_args(ConversationFormat))
    side, place = _side(session, reference, before, after)
    found, target, warnings = _locate(session, place, agent, env)
    is_around = target is not None and side is None
    if offset and not is_around:
        raise ConfigurationError("an offset is into one text; give that text's reference too")
    loaded, is_full = Environment.load(env), max_chars == UNCUT
    options = options_for(format, full=is_full, include_injected=include_injected, redact=redact)
    more = Suggestion("inspect", name_of(found, loaded), options, budget, loaded)

    capture = Capture(found)
    spots = window.survey(capture, target, include_injected)
    if target is not None and not any(spot.is_target for spot in spots):
        raise ReferenceNotFound(
            f"{found.uid} has nothing at {target}; `{more.line()}` shows its references"
            + "".join(f" ({warning})" for warning in capture.warnings)
        )
    places = window.choose(spots, turns, side)[:max_messages]
    places = [at for at in places if spots[at].is_target] if offset else places
    pinned = window.requests(spots, places) if budget and target is None else []
    if budget:
        places = list(dict.fromkeys([*places[:1], *pinned, *places]))
        del places[budget // _LEAST_TOKENS_A_MESSAGE + 1 :]
    form = _Form(
        redact,
        dialogue_chars=max_chars or (_CHARS_BESIDE_A_TARGET if is_around else None),
        other_chars=max_chars or _TOOL_CHARS,
        target_chars=max_target_chars,
        offset=offset,
        head_chars=max(FEWEST_CHARS, (budget or 0) * BYTES_PER_TOKEN),
    )
    candidates = _candidates(found, {at: spots[at] for at in places}, capture.undone, form)
    check_offset(offset, max((each.length for each in candidates), default=0))
    empty = Conversation(
        session=safe_session(found) if redact else found,
        turn_count=spots[-1].turn if spots else 0,
        messages=(),
        omitted_messages=len(spots),
        notes=(),
        warnings=(*warnings, *capture.warnings),
        partial=capture.partial,
    )
    uncut = more.line(*_arguments(target, side, turns), "--full") if budget else None
    excerpt = Excerpt(empty, candidates, side, offset, more, None if is_full else uncut)
    if budget is None:
        return excerpt.build({at: len(each.message.text) for at, each in enumerate(candidates)})
    return _fitted(excerpt, pinned, budget, format)


@dataclass(frozen=True, slots=True)
class _Form:
    """How texts are masked and bounded."""

    redact: bool
    dialogue_chars: int | None
    other_chars: int
    target_chars: int | None
    offset: int
    head_chars: int

    def bound(self, kind: str, is_target: bool) -> int | None:
        if is_target:
            return self.target_chars
        return self.dialogue_chars if kind in DIALOGUE else self.other_chars


def _side(
    session: SessionLike | SourceRef,
    reference: SourceRef | str | None,
    before: SourceRef | str | None,
    after: SourceRef | str | None,
) -> tuple[Side | None, SourceRef | str | None]:
    """The place that was given, and the side of it that is wanted."""
    if before is None and after is None:
        return None, reference
    inside = parse_target(str(session))[1] if isinstance(session, str | SourceRef) else None
    if sum(place is not None for place in (inside, reference, before, after)) > 1:
        raise ConfigurationError("give only one of a reference, before and after")
    return ("after", after) if before is None else ("before", before)


def _locate(
    session: SessionLike | SourceRef,
    reference: SourceRef | str | None,
    agent: str | None,
    env: EnvLike,
) -> tuple[Session, Target | None, tuple[str, ...]]:
    """A reference that names its own session, as a subagent's does, wins over `session`."""
    given: SessionLike | None
    given, target = (
        parse_target(str(session)) if isinstance(session, str | SourceRef) else (session, None)
    )
    if reference is not None:
        name, target = parse_place(str(reference))
        if name and not (isinstance(given, Session) and given.uid == name):
            given = name
    if given is None:
        resolved = resolve_session(Environment.load(env), None, agent)
    else:
        resolved = resolve_given(given, agent, env)
    return resolved.session, target, resolved.warnings


def _arguments(target: Target | None, side: Side | None, turns: int | None) -> list[object]:
    """The arguments that ask for this window."""
    place: list[object] = [f"--{side}", target] if side else [target] if target else []
    return [*place, "--turns", turns] if turns else place


def _fitted(
    excerpt: Excerpt, pinned: Container[int], budget: int, format: ConversationFormat
) -> Conversation:
    """There are neighbours only if the targets fit whole. The `pinned` parts may be cut."""

    def tokens(conversation: Conversation) -> int:
        return tokens_in("\n".join([*view.lines(conversation, format, Page()), ""]))

    candidates = excerpt.candidates
    lengths = [len(each.message.text) for each in candidates]
    own = {at: lengths[at] for at, each in enumerate(candidates) if each.message.target}
    if own and (
        sum(own.values()) > budget * BYTES_PER_TOKEN or tokens(excerpt.build(own)) > budget
    ):
        return fit(lengths[: len(own)], excerpt.build, tokens, budget, may_cut=own)
    may_cut = {at for at, each in enumerate(candidates) if each.place in pinned}
    return fit(lengths, excerpt.build, tokens, budget, may_cut=may_cut)


def _candidates(
    session: Session, spots: dict[int, Spot], undone: Container[int], form: _Form
) -> list[Candidate]:
    """The texts at these places, in the same order."""
    found = {
        place: _candidate(session.uid, place, spots[place], message, part, undone, form)
        for place, message, part in _parts(session, spots)
    }
    return _plans_once([found[place] for place in spots if place in found])


def _parts(session: Session, spots: dict[int, Spot]) -> Iterator[tuple[int, Message, Part]]:
    """The second pass, which ends at the last part that is wanted. A target is as recorded."""
    wanted = {(spot.message, spot.part): place for place, spot in spots.items()}
    plans = PlanRepeats()
    for message in Capture(session):
        plans.add_message(message)
        for position, part in enumerate(message.parts, 1):
            if (place := wanted.pop((message.index, position), None)) is not None:
                yield place, message, part if spots[place].is_target else plans.without(part)
        if not wanted:
            return


def _plans_once(candidates: list[Candidate]) -> list[Candidate]:
    """Where a target holds a plan whole, the plan beside it only says so."""
    own = [each.message for each in candidates if each.message.target]

    def once(each: Candidate) -> Candidate:
        plan = each.message
        if plan.kind == "plan" and plan.span and not plan.target:
            for target in own:
                if target.span == plan.span and each.head.strip() in target.text:
                    text = f"[the plan in {target.source_refs[0].short}]"
                    return Candidate(
                        each.place, replace(plan, text=text, omitted_chars=0), text, len(text)
                    )
        return each

    return list(map(once, candidates))


def _candidate(
    uid: str,
    place: int,
    spot: Spot,
    message: Message,
    part: Part,
    undone: Container[int],
    form: _Form,
) -> Candidate:
    call = spot.call
    reading = read_part(part, whole=spot.is_target, redact=form.redact)
    whole = mask(reading.text) if form.redact else reading.text
    bound, start = form.bound(reading.kind, spot.is_target), min(form.offset, len(whole))
    if start:
        text, omitted = between_cuts(start, whole[start:][:bound], len(whole))
    else:
        text, omitted = shorten(whole, bound)
    outcome = part if isinstance(part, Result) else call
    shown = ConversationMessage(
        role=reading.role,
        kind=reading.kind,
        text=text,
        source_refs=(SourceRef(uid, spot.message, spot.part),),
        turn=spot.turn,
        at=message.at,
        detail=(mask(reading.detail or "") if form.redact else reading.detail) or spot.verdict,
        tool=call.name if call else None,
        status=outcome.status if outcome else None,
        exit_code=outcome.exit_code if outcome else None,
        span=call.span if call else None,
        target=spot.is_target,
        undone=message.index in undone,
        omitted_chars=omitted,
        cancelled=outcome is not None and outcome.cancelled,
    )
    head = whole if type(part) is Plan else whole[: start + min(form.head_chars, len(text))]
    return Candidate(place, shown, head[start:], len(whole))
