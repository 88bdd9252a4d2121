"""Reads what a brief is made from: prompts, replies, calls, plans and the files they touched."""

import re
from collections.abc import Iterable
from dataclasses import dataclass, field
from datetime import datetime, timedelta
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.files import file_items
from agent_session_context.extract.steps import Steps
from agent_session_context.model.messages import Call, Plan, Reply, Result, Stop, Words, text_of
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session, split_uid
from agent_session_context.model.snapshot import Item, Prompt, SessionPlan, action_of
from agent_session_context.model.steps import Outcome, PairedCall
from agent_session_context.sessions.chains import with_successors
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.marker import PROGRAM_PATTERN
from agent_session_context.text.masking import mask

EXCERPT_CHARS = 600
# Masking is slow and few outputs are ever shown, so one up to this size is masked later.
_LONGEST_UNMASKED = 4000
_JUST_STARTED = timedelta(minutes=1)
_ASKS_FOR_A_BRIEF = re.compile(rf"{PROGRAM_PATTERN}\b[^\n;|&]{{0,500}}?handoff")


class RecordEvent(NamedTuple):
    """Something that a person, the model, a tool or the client did."""

    ref: SourceRef
    what: Words | Reply | Plan | Stop | PairedCall


@dataclass(slots=True)
class SessionRecord:
    """A session's prompts, events and calls, without those that a rewind undid."""

    capture: Capture
    prompts: list[Prompt] = field(default_factory=list)
    plans: tuple[SessionPlan, ...] = ()
    events: list[RecordEvent] = field(default_factory=list)
    calls: list[PairedCall] = field(default_factory=list)
    failure_outputs: dict[str, str] = field(default_factory=dict)
    """By span; still to be masked."""
    arguments: dict[str, str] = field(default_factory=dict)
    """By span, for calls that have no command or path to show; still to be masked."""
    model: str | None = None
    branch: str | None = None
    awaits_brief: bool = False
    """Whether the session is waiting for the brief that is being made."""
    has_undone_edits: bool = False


class FileAccess(NamedTuple):
    """The last time that a file was changed, or read."""

    place: tuple[int, int]
    """The message and part; for a subagent's edit, the message that started the subagent."""
    path: str
    ref: SourceRef


def read_record(session: Session, inside_at: datetime | None = None) -> SessionRecord:
    """Read a whole session. `inside_at` is the time now, if this runs in that session's shell.

    Raises SessionNotFound or UnreadableStore.
    """
    record = SessionRecord(Capture(session))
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
            record.events.append(RecordEvent(step.ref, part))

    undone = record.capture.undone
    record.model, record.branch = steps.model, steps.branch
    record.plans = with_successors(session, steps.plans())
    surviving = [call for call in steps.calls if not call.is_undone(undone)]
    _mark_approved_proposals(surviving, record.plans)
    if inside_at and surviving and _has_just_started(surviving[-1], inside_at):
        own_spans.add(surviving[-1].span)
    record.calls = [c for c in surviving if c.status != "pending" or c.span not in own_spans]
    record.awaits_brief = len(record.calls) < len(surviving)
    record.prompts = [prompt for prompt in steps.prompts() if not prompt.undone]
    record.events = [act for act in record.events if act.ref.message_index not in undone]
    record.has_undone_edits = any(call.changed and call.is_undone(undone) for call in steps.calls)
    return record


def touched_files(
    record: SessionRecord, delegated: Iterable[Item]
) -> tuple[list[FileAccess], list[FileAccess]]:
    """The files that were changed, by subagents too, and those that were only read."""
    drafts = {plan.path for plan in record.plans}
    items = [
        item for item in (*file_items(record.calls, ()), *delegated) if item.label not in drafts
    ]
    found: dict[str, dict[str, FileAccess]] = {"modified": {}, "read": {}, "referenced": {}}
    accesses = [(_access(record, item), item) for item in items if not item.attributes["undone"]]
    for access, item in sorted(accesses, key=lambda pair: pair[0], reverse=True):
        found[action_of(item)].setdefault(access.path, access)
    changed = found["modified"]
    return list(changed.values()), [a for a in found["read"].values() if a.path not in changed]


def _mark_approved_proposals(calls: list[PairedCall], plans: tuple[SessionPlan, ...]) -> None:
    """A call that put a plan to the person worked if they approved, whatever its result says."""
    approved = {plan.source_refs[0].message_index for plan in plans if plan.approved}
    for call in calls:
        if call.ref.message_index in approved and call.tool_class == "other":
            call.outcome = Outcome("ok")


def _add_call(record: SessionRecord, asked: Call, call: PairedCall) -> None:
    record.events.append(RecordEvent(call.ref, call))
    if not (asked.command or asked.paths or asked.edits) and call.input_bytes <= _LONGEST_UNMASKED:
        record.arguments[call.span] = asked.url or text_of(asked)


def _keep_failure_output(record: SessionRecord, result: Result, call: PairedCall) -> None:
    if call.outcome.status == "error" and (output := result.text):
        if len(output) > _LONGEST_UNMASKED:
            output, _ = shorten(mask(output), EXCERPT_CHARS)
        record.failure_outputs[call.span] = output


def _has_just_started(call: PairedCall, now: datetime) -> bool:
    """A script or an alias hides our name, so only the start time shows that the call is ours."""
    if call.tool_class not in ("shell", "script") or call.started_at is None:
        return False
    return abs(now - call.started_at) < _JUST_STARTED


def _asks_for_a_brief(call: Call) -> bool:
    if call.tool_class == "script":
        return bool(_ASKS_FOR_A_BRIEF.search(text_of(call)))
    if call.command:
        return bool(_ASKS_FOR_A_BRIEF.search(call.command))
    return call.name.endswith("handoff_context")


def _access(record: SessionRecord, item: Item) -> FileAccess:
    ref = item.source_refs[-1]
    if "subagent" not in item.attributes:
        return FileAccess((ref.message_index, ref.part_index), item.label, ref)
    last = record.events[-1].ref.message_index if record.events else 1
    started = record.capture.spawned.get(split_uid(ref.session_uid)[1], last)
    return FileAccess((started, 0), item.label, ref)
