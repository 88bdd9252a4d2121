"""One pass over a session, keeping what survived of what a brief is made from."""

import re
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.model.messages import Call, Plan, Reply, Result, Stop, Words, text_of
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Prompt, SessionPlan
from agent_session_context.model.steps import Outcome, PairedCall
from agent_session_context.sessions.chains import with_sequels
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.masking import mask

EXCERPT_CHARS = 600
# Masking is slow and few outputs are ever shown, so one of up to this size waits unmasked.
_HELD_CHARS = 4000
_JUST_NOW = timedelta(minutes=1)
_ASKS_FOR_A_BRIEF = re.compile(r"agent[-_]session[-_]context\b[^\n;|&]{0,500}?handoff")


class Act(NamedTuple):
    """Something that a person, the model, a tool or the client did."""

    ref: SourceRef
    what: Words | Reply | Plan | Stop | PairedCall


@dataclass(slots=True)
class Record:
    """A session's prompts, acts and calls, without those that a rewind took back."""

    capture: Capture
    prompts: list[Prompt] = field(default_factory=list)
    plans: tuple[SessionPlan, ...] = ()
    acts: list[Act] = field(default_factory=list)
    calls: list[PairedCall] = field(default_factory=list)
    failure_outputs: dict[str, str] = field(default_factory=dict)
    """By span; still to be masked."""
    arguments: dict[str, str] = field(default_factory=dict)
    """By span, for calls that have no command or path to be known by; still to be masked."""
    model: str | None = None
    branch: str | None = None
    is_asking: bool = False
    """Whether the session is waiting for this very brief."""
    has_undone_edits: bool = False


def read_record(session: Session, inside_at: datetime | None = None) -> Record:
    """Read a session through. `inside_at` is the time now, if this runs in that session's shell.

    Raises SessionNotFound or UnreadableStore.
    """
    record = Record(Capture(session))
    steps, own_spans = Steps(record.capture, judged=True), set[str]()
    for step in steps:
        part, call = step.part, step.call
        if call and isinstance(part, Result):
            _keep_failure_output(record, part, call)
        elif call and isinstance(part, Call):
            _add_call(record, part, call)
            if _asks_for_a_brief(part):
                own_spans.add(call.span)
        elif (
            isinstance(part, Words | Stop)
            or (isinstance(part, Reply) and part.text.strip())
            or (isinstance(part, Plan) and part.call_id is None)
        ):
            record.acts.append(Act(step.ref, part))

    undone = record.capture.undone
    record.model, record.branch = steps.model, steps.branch
    record.plans = with_sequels(session, steps.plans())
    surviving = [call for call in steps.calls if not call.is_undone(undone)]
    _settle_proposals(surviving, record.plans)
    if inside_at and surviving and _has_just_started(surviving[-1], inside_at):
        own_spans.add(surviving[-1].span)
    record.calls = [c for c in surviving if c.status != "pending" or c.span not in own_spans]
    record.is_asking = len(record.calls) < len(surviving)
    record.prompts = [prompt for prompt in steps.prompts() if not prompt.undone]
    record.acts = [act for act in record.acts if act.ref.message_index not in undone]
    record.has_undone_edits = any(call.changed and call.is_undone(undone) for call in steps.calls)
    return record


def _settle_proposals(calls: list[PairedCall], plans: tuple[SessionPlan, ...]) -> None:
    """A call that put a plan to the person worked if they approved, whatever its result says."""
    approved = {plan.source_refs[0].message_index for plan in plans if plan.approved}
    for call in calls:
        if call.ref.message_index in approved and call.tool_class == "other":
            call.outcome = Outcome("ok")


def _add_call(record: Record, asked: Call, call: PairedCall) -> None:
    record.acts.append(Act(call.ref, call))
    if not (asked.command or asked.paths or asked.edits) and call.input_bytes <= _HELD_CHARS:
        record.arguments[call.span] = asked.url or text_of(asked)


def _keep_failure_output(record: Record, result: Result, call: PairedCall) -> None:
    if call.outcome.status == "error" and (output := result.text):
        if len(output) > _HELD_CHARS:
            output, _ = shorten(mask(output), EXCERPT_CHARS)
        record.failure_outputs[call.span] = output


def _has_just_started(call: PairedCall, now: datetime) -> bool:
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
