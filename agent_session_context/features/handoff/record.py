"""Reads what a brief is made from: prompts, replies, calls, plans and the files they touched."""

import re
from collections import deque
from collections.abc import Callable, Iterable
from dataclasses import dataclass, field, replace
from datetime import datetime, timedelta
from pathlib import PurePath
from typing import Literal, NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.files import file_items
from agent_session_context.extract.steps import Steps
from agent_session_context.features.handoff.values import Quote
from agent_session_context.model.messages import (
    OPENS_A_TURN,
    Call,
    Injected,
    Part,
    Plan,
    Reply,
    Result,
    Stop,
    Words,
    text_of,
)
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session, split_uid
from agent_session_context.model.snapshot import Item, Prompt, SessionPlan, action_of
from agent_session_context.model.steps import Outcome, PairedCall, Step
from agent_session_context.sessions.chains import with_successors
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.git import is_within
from agent_session_context.text.excerpts import shorten
from agent_session_context.text.marker import PROGRAM_PATTERN
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import short_path

CD = re.compile(r"(?<![\w./-])cd ")
_LINE_CHARS = 240
_LONGEST_ARGUMENTS = 4000
_MOST_FAILURE_OUTPUTS = 100
_MOST_DELEGATIONS = 6
_TASKS = ("delegated_task", "scheduled_task")
_PLAN_MODE_TOOLS = frozenset(agent.plan_mode_tool for agent in AGENTS)
_LEAST_REPORT = 300
_JUST_STARTED = timedelta(minutes=1)
_ASKS_FOR_A_BRIEF = re.compile(rf"{PROGRAM_PATTERN}\b[^\n;|&]{{0,500}}?handoff")


class RecordEvent(NamedTuple):
    """Something that a person, the model, a tool or the client did."""

    ref: SourceRef
    what: Words | Reply | Plan | Stop | PairedCall


@dataclass(slots=True)
class SessionRecord:
    """A session's prompts, events and calls, without those that a rewind undid."""

    steps: Steps
    prompts: list[Prompt] = field(default_factory=list)
    plans: tuple[SessionPlan, ...] = ()
    events: list[RecordEvent] = field(default_factory=list)
    calls: list[PairedCall] = field(default_factory=list)
    failure_outputs: deque[tuple[str, str]] = field(
        default_factory=lambda: deque(maxlen=_MOST_FAILURE_OUTPUTS)
    )
    """The latest, with their spans; still to be masked. An older failure is no blocker."""
    arguments: dict[str, str] = field(default_factory=dict)
    """By span, for calls that have no command or path to show; still to be masked."""
    questions: dict[SourceRef, str] = field(default_factory=dict)
    """By the reference of an answer, what the agent had asked; still to be masked."""
    delegations: deque[tuple[Literal["delegation", "report"], SourceRef, str]] = field(
        default_factory=lambda: deque(maxlen=_MOST_DELEGATIONS)
    )
    """The latest tasks for subagents, and what they found; still to be masked."""
    last_edits: deque[Part] = field(default_factory=lambda: deque(maxlen=2))
    last_results: deque[Part] = field(default_factory=lambda: deque(maxlen=2))
    """These and the edits only tell what work is in hand, and are never shown."""
    handed_plan: SourceRef | None = None
    """The plan that the session was started to carry out."""
    backgrounds: list[tuple[SourceRef, Injected]] = field(default_factory=list)
    """A task that came before anything was said, and the summaries of compactions."""
    plan_mode: SourceRef | None = None
    """The latest request if it was sent in plan mode, or a later call that entered that."""
    summary: str = ""
    """The summary of a compaction after which the model has not spoken."""
    awaits_brief: bool = False
    """Whether the session is waiting for the brief that is being made."""
    has_undone_edits: bool = False

    @property
    def capture(self) -> Capture:
        """The finished pass over the session."""
        return self.steps.capture


class FileAccess(NamedTuple):
    """The last time that a file was changed, or read."""

    place: tuple[int, int]
    """The message and part; for a subagent's edit, the message that started the subagent."""
    path: str
    ref: SourceRef


def read_record(
    session: Session,
    inside_at: datetime | None = None,
    observe: Callable[[Step, Steps], None] | None = None,
) -> SessionRecord:
    """Read a whole session. `inside_at` is the time now, if this runs in that session's shell.

    `observe` sees each step as it is read. Raises SessionNotFound or UnreadableStore.
    """
    steps = Steps(Capture(session), judged=True)
    record, own_spans, asked = SessionRecord(steps), set[str](), list[str]()
    for step in steps:
        part, call = step.part, step.call
        if observe:
            observe(step, steps)
        if step.message.role == "assistant":
            record.summary = ""
        if call and isinstance(part, Result):
            _keep_output(record, step.ref, part, call)
        elif call and isinstance(part, Call):
            _add_call(record, part, call)
            asked = _questions_in(part.input) or asked
            if _asks_for_a_brief(part):
                own_spans.add(call.span)
        else:
            _add_text(record, step, asked)

    undone = record.capture.undone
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


def read_words(session: Session) -> SessionRecord:
    """Read only what was said in a session, which is quicker. Raises as `read_record` does."""
    steps = Steps(Capture(session), moves=False)
    record, asked = SessionRecord(steps), list[str]()
    for step in steps:
        if type(step.part) is Call:
            asked = _questions_in(step.part.input) or asked
        elif type(step.part) is Words:
            _add_text(record, step, asked)
    record.prompts = [prompt for prompt in steps.prompts() if not prompt.undone]
    return record


def as_of(record: SessionRecord, moment: datetime | None) -> SessionRecord:
    """The record less the turns that began after a moment, such as that of its handoff."""
    later = (p.source_refs[0] for p in record.prompts if moment and p.at and p.at > moment)
    if (end := next(later, None)) is None:
        return record
    return replace(
        record,
        prompts=[prompt for prompt in record.prompts if prompt.source_refs[0] < end],
        plans=tuple(plan for plan in record.plans if plan.source_refs[0] < end),
        events=[event for event in record.events if event.ref < end],
        calls=[call for call in record.calls if call.ref < end],
    )


def touched_files(
    record: SessionRecord, delegated: Iterable[Item]
) -> tuple[list[FileAccess], list[FileAccess]]:
    """The files that were changed, by subagents too, and those only read or searched."""
    drafts = {plan.path for plan in record.plans}
    items = [
        item for item in (*file_items(record.calls, ()), *delegated) if item.label not in drafts
    ]
    found: dict[str, dict[str, FileAccess]] = {"modified": {}, "read": {}, "referenced": {}}
    accesses = [(_access(record, item), item) for item in items if not item.attributes["undone"]]
    for access, item in sorted(accesses, key=lambda pair: pair[0], reverse=True):
        found[action_of(item)].setdefault(access.path, access)
    changed = found["modified"]
    searches = {c.ref for c in record.calls if c.tool_class == "file_search" and c.status == "ok"}
    named = found["referenced"].items()
    searched = {path: a for path, a in named if a.ref in searches and PurePath(path).suffix}
    project = record.capture.session.project_path or ""
    read = sorted((searched | found["read"]).values(), reverse=True)
    read.sort(key=lambda access: not is_within(access.path, project))
    return list(changed.values()), [access for access in read if access.path not in changed]


def is_request(words: Prompt | Quote) -> bool:
    """Whether the words start a turn, which feedback and answers do not."""
    return words.kind in OPENS_A_TURN


def shown_folder(call: PairedCall, record: SessionRecord, text: str) -> str | None:
    """Where a command ran, if neither the project's folder nor `text` tells that."""
    cwd = next((run.cwd for run in call.outcome.checks or call.outcome.runs), "")
    folder = short_path(cwd, record.capture.session.project_path)
    return None if folder in ("", ".") or "$" in folder or CD.search(text) else masked_line(folder)


def is_since(ref: SourceRef, request: SourceRef | None) -> bool:
    """Whether a place in this session comes after the request, which may be in an earlier one."""
    return request is None or request.session_uid != ref.session_uid or ref > request


def ends_a_turn(what: object) -> bool:
    """Whether the agent may have finished with this: a last reply, or a plan that it proposes."""
    if isinstance(what, Reply):
        return not (what.interim or what.text.rstrip().endswith(":"))
    return isinstance(what, Plan) and not what.handed_over


def place_of(call: PairedCall) -> tuple[int, int]:
    """Where a call is, to compare with `FileAccess.place`."""
    return call.ref.message_index, call.ref.part_index


def masked_line(text: str) -> str:
    """Recorded text, masked and cut to one line."""
    line = " ⏎ ".join(part.strip() for part in mask(text).strip().splitlines())
    return shorten(line, _LINE_CHARS)[0]


def _mark_approved_proposals(calls: list[PairedCall], plans: tuple[SessionPlan, ...]) -> None:
    """A call that put a plan to the person worked if they approved, whatever its result says."""
    approved = {plan.source_refs[0].message_index for plan in plans if plan.approved}
    for call in calls:
        if call.ref.message_index in approved and call.tool_class == "other":
            call.outcome = Outcome("ok")


def _add_text(record: SessionRecord, step: Step, asked: list[str]) -> None:
    part = step.part
    if isinstance(part, Injected):
        if part.kind in _TASKS and not record.events:
            record.backgrounds = [(step.ref, part)]
        elif part.kind == "compaction_summary":
            record.backgrounds[1:] = [(step.ref, part)]
            record.summary = part.text
        elif part.kind == "subagent_report":
            _add_report(record, step.ref, part.text)
    elif (
        isinstance(part, Words | Stop)
        or (isinstance(part, Reply) and part.text.strip())
        or (isinstance(part, Plan) and part.call_id is None)
    ):
        record.events.append(RecordEvent(step.ref, part))
        if isinstance(part, Plan) and part.handed_over:
            record.handed_plan = step.ref
        if isinstance(part, Words) and part.kind == "answer":
            _match_question(record, step, asked)
        elif isinstance(part, Words) and part.kind == "message":
            is_planning = record.capture.details.permission_mode == "plan"
            record.plan_mode = step.ref if is_planning else None


def _add_report(record: SessionRecord, ref: SourceRef, text: str) -> None:
    if len(text) >= _LEAST_REPORT:  # a shorter one only says that the subagent has started
        record.delegations.append(("report", ref, text))


def _questions_in(arguments: object) -> list[str]:
    """Every agent's dialog has a `question`, or a list of `questions` that each have one."""
    match arguments:
        case {"questions": [*questions]}:
            return [text for question in questions for text in _questions_in(question)]
        case {"question": str(text)}:
            return [text]
    return []


def _match_question(record: SessionRecord, step: Step, asked: list[str]) -> None:
    """Answers come in the order of their questions, but one may be skipped or carry a note."""
    parts = enumerate(step.message.parts, 1)
    places = [place for place, part in parts if type(part) is Words and part.kind == "answer"]
    if len(places) == len(asked):
        record.questions[step.ref] = asked[places.index(step.position)]


def _add_call(record: SessionRecord, asked: Call, call: PairedCall) -> None:
    record.events.append(RecordEvent(call.ref, call))
    if asked.edits:
        record.last_edits.append(asked)
    if asked.tool_class == "delegate" and isinstance(asked.input, dict):
        task = max(
            (text for text in asked.input.values() if type(text) is str), key=len, default=""
        )
        record.arguments[call.span] = str(asked.input.get("description") or "")
        if len(task) >= _LEAST_REPORT:
            record.delegations.append(("delegation", call.ref, task))
    elif (
        not (asked.command or asked.paths or asked.edits) and call.input_bytes <= _LONGEST_ARGUMENTS
    ):
        record.arguments[call.span] = asked.url or text_of(asked)


def _keep_output(record: SessionRecord, ref: SourceRef, result: Result, call: PairedCall) -> None:
    record.last_results.append(result)
    if result.status == "ok" and call.name in _PLAN_MODE_TOOLS:
        record.plan_mode = call.ref
    if call.tool_class == "delegate" and result.status == "ok" and not result.background:
        _add_report(record, ref, result.text or "")
    if call.outcome.status == "error" and (output := result.output):
        record.failure_outputs.append((call.span, output))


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
