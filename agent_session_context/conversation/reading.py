"""The public function `inspect`."""

from collections.abc import Container, Iterator
from dataclasses import dataclass

from agent_session_context.capture import Capture
from agent_session_context.conversation import targets, window
from agent_session_context.conversation.parts import read_part
from agent_session_context.conversation.values import Conversation, ConversationMessage
from agent_session_context.conversation.window import Spot
from agent_session_context.environment import Environment, EnvLike
from agent_session_context.extract.excerpts import shorten
from agent_session_context.masking import mask
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.messages import Message, Result
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.render.wording import counted
from agent_session_context.resolve import SessionLike, resolve_given, resolve_session

_TOOL_CHARS = 600
_CHARS_BESIDE_A_TARGET = 2000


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
    agent: str | None = None,
    env: EnvLike = None,
) -> Conversation:
    """The conversation: whole, its last `turns` turns, or around a reference or span.

    `session` is a session, its name, or a reference or span; `reference` is a place in it.
    `max_chars` bounds each text but the target's, and `max_target_chars` that one.
    `max_messages` keeps the newest, or those nearest the target. Masking comes before any cut.
    Raises ReferenceNotFound, ConfigurationError for a bound under 1, and what `resolve` raises.
    """
    _check_bounds(
        turns=turns,
        max_chars=max_chars,
        max_target_chars=max_target_chars,
        max_messages=max_messages,
    )
    found, target, warnings = _locate(session, reference, agent, env)
    capture = Capture(found)
    spots = window.survey(capture, target, include_injected)
    chosen = window.choose(spots, turns, max_messages)
    form = _Form(
        redact,
        dialogue_chars=max_chars or (_CHARS_BESIDE_A_TARGET if target else None),
        other_chars=max_chars or _TOOL_CHARS,
        target_chars=max_target_chars,
    )
    messages = tuple(_messages(found, chosen, capture.undone, form))
    omitted = len(spots) - len(chosen)
    return Conversation(
        session=found,
        turn_count=spots[-1].turn if spots else 0,
        messages=messages,
        omitted_messages=omitted,
        notes=tuple(_notes(found.uid, messages, omitted)),
        warnings=(*warnings, *capture.warnings),
        partial=capture.partial,
    )


@dataclass(frozen=True, slots=True)
class _Form:
    """How texts are masked and bounded."""

    redact: bool
    dialogue_chars: int | None
    other_chars: int
    target_chars: int | None

    def bound(self, kind: str, is_target: bool) -> int | None:
        if is_target:
            return self.target_chars
        return self.dialogue_chars if kind in ("prompt", "reply") else self.other_chars


def _check_bounds(**bounds: int | None) -> None:
    for name, bound in bounds.items():
        if bound is not None and bound < 1:
            raise ConfigurationError(f"{name} must be 1 or more, not {bound}")


def _locate(
    session: SessionLike | SourceRef,
    reference: SourceRef | str | None,
    agent: str | None,
    env: EnvLike,
) -> tuple[Session, targets.Target | None, tuple[str, ...]]:
    """A reference that names its own session, as a subagent's does, wins over `session`."""
    given: SessionLike | None
    given, target = (
        targets.parse(str(session)) if isinstance(session, str | SourceRef) else (session, None)
    )
    if reference is not None:
        name, target = targets.parse_place(str(reference))
        if name and not (isinstance(given, Session) and given.uid == name):
            given = name
    if given is None:
        resolved = resolve_session(Environment.load(env), None, agent)
    else:
        resolved = resolve_given(given, agent, env)
    return resolved.session, target, resolved.warnings


def _messages(
    session: Session, spots: list[Spot], undone: Container[int], form: _Form
) -> Iterator[ConversationMessage]:
    """The second pass, which ends at the last part that is wanted."""
    wanted = {(spot.message, spot.part): spot for spot in spots}
    for message in Capture(session):
        for position in range(1, len(message.parts) + 1):
            if spot := wanted.pop((message.index, position), None):
                yield _shown(session.uid, message, spot, message.index in undone, form)
        if not wanted:
            return


def _shown(
    uid: str, message: Message, spot: Spot, undone: bool, form: _Form
) -> ConversationMessage:
    part, call = message.parts[spot.part - 1], spot.call
    reading = read_part(part, whole=spot.is_target, redact=form.redact)
    text = mask(reading.text) if form.redact else reading.text
    text, omitted = shorten(text, form.bound(reading.kind, spot.is_target))
    outcome = part if isinstance(part, Result) else call
    return ConversationMessage(
        role=reading.role,
        kind=reading.kind,
        text=text,
        source_refs=(SourceRef(uid, spot.message, spot.part),),
        turn=spot.turn,
        at=message.at,
        detail=reading.detail,
        tool=call.name if call else None,
        status=outcome.status if outcome else None,
        exit_code=outcome.exit_code if outcome else None,
        span=call.span if call else None,
        target=spot.is_target,
        undone=undone,
        omitted_chars=omitted,
    )


def _notes(uid: str, messages: tuple[ConversationMessage, ...], omitted: int) -> Iterator[str]:
    command = f"agent-session-context inspect {uid}"
    if omitted:
        yield f"{counted(omitted, 'message')} not shown. For all: {command}"
    if cut := [message for message in messages if message.omitted_chars]:
        example = cut[-1].source_refs[0].short
        yield f"{counted(len(cut), 'text')} cut. A reference opens one whole: {command} {example}"
