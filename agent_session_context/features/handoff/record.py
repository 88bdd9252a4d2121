"""One pass over a session, keeping what survived of what a brief is made from."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.calls import CallLog, Paired
from agent_session_context.extract.plans import PlanLog
from agent_session_context.extract.prompts import PromptLog
from agent_session_context.features.handoff.checks import hidden_outcome
from agent_session_context.model.messages import (
    Call,
    Message,
    Plan,
    Reply,
    Result,
    Stop,
    Words,
    text_of,
)
from agent_session_context.model.plan import SessionPlan
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Prompt
from agent_session_context.sessions.chains import with_sequels
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask

EXCERPT_CHARS = 600
# Masking is slow and few outputs are ever shown, so one of up to this size waits unmasked.
_HELD_CHARS = 4000
_JUST_NOW = timedelta(minutes=1)
_ASKS_FOR_A_BRIEF = re.compile(r"agent[-_]session[-_]context\b[^\n;|&]{0,500}?handoff")


class Move(NamedTuple):
    """Something that a person, the model, a tool or the client did."""

    ref: SourceRef
    what: Words | Reply | Plan | Stop | Paired


@dataclass(slots=True)
class Record:
    """A session's prompts, moves and calls, without those that a rewind took back."""

    capture: Capture
    prompts: list[Prompt] = field(default_factory=list)
    plans: tuple[SessionPlan, ...] = ()
    moves: list[Move] = field(default_factory=list)
    calls: list[Paired] = field(default_factory=list)
    failure_outputs: dict[str, str] = field(default_factory=dict)
    """By span; still to be masked."""
    arguments: dict[str, str] = field(default_factory=dict)
    """By span, for calls that have no command or path to be known by; still to be masked."""
    in_background: set[str] = field(default_factory=set)
    model: str | None = None
    is_asking: bool = False
    """Whether the session is waiting for this very brief."""
    has_undone_edits: bool = False


def read_record(session: Session, inside_at: datetime | None = None) -> Record:
    """Read a session through. `inside_at` is the time now, if this runs in that session's shell.

    Raises SessionNotFound or UnreadableStore.
    """
    record, prompts = Record(Capture(session)), PromptLog(session.uid)
    calls, plans = CallLog(session.uid), PlanLog(session.uid)
    own_spans: set[str] = set()
    for message in record.capture:
        prompts.add(message)
        plans.add(message)
        record.model = message.model or record.model
        record.moves += _speech(message, session.uid)
        for part, call in calls.add(message):
            if isinstance(part, Result):
                _add_result(record, part, call)
            else:
                _add_call(record, part, call)
                if _asks_for_a_brief(part):
                    own_spans.add(call.span)

    undone = record.capture.undone
    record.plans = with_sequels(session, plans.plans(undone))
    surviving = [call for call in calls.calls if not call.is_undone(undone)]
    _settle_proposals(surviving, record.plans)
    if inside_at and surviving and _has_just_started(surviving[-1], inside_at):
        own_spans.add(surviving[-1].span)
    record.calls = [c for c in surviving if c.status != "pending" or c.span not in own_spans]
    record.is_asking = len(record.calls) < len(surviving)
    record.prompts = [prompt for prompt in prompts.prompts(undone) if not prompt.undone]
    record.moves = [move for move in record.moves if move.ref.message_index not in undone]
    record.has_undone_edits = any(
        call.edits and call.status == "ok" and call.is_undone(undone) for call in calls.calls
    )
    return record


def _speech(message: Message, uid: str) -> list[Move]:
    return [
        Move(SourceRef(uid, message.index, position), part)
        for position, part in enumerate(message.parts, 1)
        if isinstance(part, Words | Stop)
        or (isinstance(part, Reply) and part.text.strip())
        or (isinstance(part, Plan) and part.call_id is None)
    ]


def _settle_proposals(calls: list[Paired], plans: tuple[SessionPlan, ...]) -> None:
    """A call that put a plan to the person worked if they approved, whatever its result says."""
    approved = {plan.source_refs[0].message_index for plan in plans if plan.approved}
    for call in calls:
        if call.ref.message_index in approved and call.tool_class == "other":
            call.status, call.refused_by = "ok", None


def _add_call(record: Record, asked: Call, call: Paired) -> None:
    record.moves.append(Move(call.ref, call))
    if asked.command and isinstance(asked.input, dict):
        if any("background" in key and value is True for key, value in asked.input.items()):
            record.in_background.add(call.span)
    elif not (asked.paths or asked.edits) and call.input_bytes <= _HELD_CHARS:
        record.arguments[call.span] = asked.url or text_of(asked)


def _add_result(record: Record, result: Result, call: Paired) -> None:
    if call.span in record.in_background and result.status == "ok" and result.exit_code is None:
        call.status = "unknown"  # it started well, which says nothing of how it ended
    elif call.command and (outcome := hidden_outcome(call.command, result)):
        call.status, call.exit_code = outcome, None
    if call.status == "error" and (output := result.text):
        if len(output) > _HELD_CHARS:
            output, _ = shorten(mask(output), EXCERPT_CHARS)
        record.failure_outputs[call.span] = output


def _has_just_started(call: Paired, now: datetime) -> bool:
    """A script or an alias hides our name, so the time has to show that the call is ours."""
    if call.tool_class not in ("shell", "script") or call.started_at is None:
        return False
    return abs(now - call.started_at) < _JUST_NOW


def _asks_for_a_brief(call: Call) -> bool:
    if call.tool_class == "script":
        return bool(_ASKS_FOR_A_BRIEF.search(text_of(call)))
    if call.command:
        return bool(_ASKS_FOR_A_BRIEF.search(call.command))
    return call.name.endswith("handoff_context")
