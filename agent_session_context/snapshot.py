"""Runs the extractors over a capture, to give the accounts of one session."""

from collections.abc import Container, Iterator
from dataclasses import dataclass, field, replace
from datetime import datetime
from typing import TYPE_CHECKING

from agent_session_context.capture import Capture
from agent_session_context.extract.files import file_items, is_document
from agent_session_context.extract.injected import InjectedLog
from agent_session_context.extract.names import safe_name, safe_path, safe_session
from agent_session_context.extract.prompts import PromptLog
from agent_session_context.extract.steps import Steps
from agent_session_context.model.messages import Injected
from agent_session_context.model.plan import SessionPlan
from agent_session_context.model.session import Failure, Session
from agent_session_context.model.snapshot import Item, Prompts, Snapshot, action_of
from agent_session_context.model.steps import PairedCall
from agent_session_context.sessions.chains import with_sequels
from agent_session_context.sessions.family import Member, walk
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

if TYPE_CHECKING:
    from agent_session_context.model.loop import Loop


def take_prompts(session: Session) -> Prompts:
    """The person's words, read without looking into calls."""
    capture = Capture.of_prompts(session)
    log = PromptLog(session.uid)
    for message in capture:
        log.add(message)
    return Prompts(log.prompts(capture.undone), capture.warnings, capture.partial)


def take_loop(session: Session) -> "Loop":
    """The round trips and calls."""
    from agent_session_context.extract.loop import loop_of

    return loop_of(Capture(session))


def take_snapshot(session: Session, now: datetime, *, include_injected: bool = False) -> Snapshot:
    """The prompts, injected context, files and tool activity."""
    steps, injected = Steps(Capture(session)), InjectedLog(keep_text=include_injected)
    for step in steps:
        if type(step.part) is Injected and step.message.role != "assistant":
            injected.add(step.part, step.ref)
    return replace(
        observed(steps, now), prompts=steps.prompts(), injected_context=injected.contexts()
    )


def observed(steps: Steps, now: datetime) -> Snapshot:
    """A snapshot of only the plans, files and calls, from steps that have been read."""
    capture = steps.capture
    session, delegated = capture.session, Delegated.by(capture)
    files = (*file_items(steps.calls, capture.undone), *delegated.edits)
    return Snapshot(
        session_uid=session.uid,
        agent=session.agent,
        project_path=session.project_path,
        captured_at=now,
        message_count=capture.message_count,
        session=session,
        plans=with_sequels(session, steps.plans()),
        files=files,
        documents=tuple(item for item in files if is_document(item.label)),
        tool_activity=_tool_items(steps.calls, capture.undone),
        warnings=(*capture.warnings, *delegated.warnings),
        partial=capture.partial or delegated.partial,
    )


@dataclass(slots=True)
class Delegated:
    """The edits that a session's subagents made, at any depth, and the trouble in reading them."""

    edits: list[Item] = field(default_factory=list)
    warnings: list[str] = field(default_factory=list)
    partial: bool = False

    @classmethod
    def by(cls, capture: Capture) -> "Delegated":
        """Read the subagents of a finished capture."""
        found, failures = cls(), list[Failure]()
        spawned: set[str] = set()
        seen: set[str] = set()
        for member in walk(capture, failures, separate=True):
            with member:
                if member.capture is not capture:
                    found._read(member)
                seen.add(member.session.id)
                spawned.update(member.capture.spawned)
        found.warnings += [f"a subagent was left out: {failure.message}" for failure in failures]
        found.partial = found.partial or bool(failures)
        if (missing := len(spawned - seen)) and not (found.partial or capture.session.subagent):
            found.warnings.append(
                f"no record was found of {counted(missing, 'subagent')}, "
                "so the list of changed files may be short"
            )
        return found

    def _read(self, member: Member) -> None:
        child, capture, undone = member.session, member.capture, member.undone
        for item in file_items(Steps(capture).drain().calls, capture.undone):
            if action_of(item) == "modified":
                marks = {"subagent": child.uid, "undone": undone or item.attributes["undone"]}
                self.edits.append(replace(item, attributes={**item.attributes, **marks}))
        self.warnings += [f"subagent {child.uid}, {warning}" for warning in capture.warnings]
        self.partial = self.partial or capture.partial


def _tool_items(calls: list[PairedCall], undone: Container[int]) -> tuple[Item, ...]:
    """One item for each call: its name, id and input keys, but no values."""
    items = []
    for call in calls:
        attributes = {
            "call_id": call.call_id,
            "input_keys": sorted(call.input_keys),
            "status": call.status,
            "nested": call.nested,
            "undone": call.is_undone(undone),
        }
        items.append(Item("tool", call.name, None, "observed", (call.ref,), attributes))
    return tuple(items)


def redact_prompts(prompts: Prompts) -> Prompts:
    """The same prompts with their secrets masked."""
    masked = (replace(prompt, text=mask(prompt.text)) for prompt in prompts)
    return Prompts(masked, prompts.warnings, prompts.partial)


def redact_plan(plan: SessionPlan) -> SessionPlan:
    """The same plan with its secrets masked."""
    path, planned_in = plan.path and mask(plan.path), plan.planned_in and mask(plan.planned_in)
    return replace(plan, text=mask(plan.text), path=path, planned_in=planned_in)


def redact_snapshot(snapshot: Snapshot) -> Snapshot:
    """The same snapshot with the secrets in its recorded text masked."""
    return replace(
        snapshot,
        project_path=safe_path(snapshot.project_path),
        session=safe_session(snapshot.session),
        tool_activity=tuple(map(_masked_keys, snapshot.tool_activity)),
        prompts=tuple(redact_prompts(Prompts(snapshot.prompts))),
        plans=tuple(map(redact_plan, snapshot.plans)),
        injected_context=tuple(
            replace(context, kind=safe_name(context.kind), text=context.text and mask(context.text))
            for context in snapshot.injected_context
        ),
        files=tuple(_masked_labels(snapshot.files)),
        documents=tuple(_masked_labels(snapshot.documents)),
    )


def _masked_keys(tool: Item) -> Item:
    keys = [safe_name(key) for key in tool.attributes["input_keys"]]
    return replace(tool, attributes={**tool.attributes, "input_keys": keys})


def _masked_labels(items: tuple[Item, ...]) -> Iterator[Item]:
    return (replace(item, label=mask(item.label)) for item in items)
