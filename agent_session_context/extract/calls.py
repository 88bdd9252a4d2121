"""Pairs calls with their results, and gives each call its span."""

from collections import Counter
from collections.abc import Container
from datetime import datetime

import msgspec

from agent_session_context.extract.names import safe_name
from agent_session_context.model.messages import (
    Call,
    Message,
    Plan,
    PlanItem,
    Refuser,
    Result,
    Status,
    ToolClass,
    byte_size,
)
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import Item
from agent_session_context.text.masking import mask_identifier


class Paired(msgspec.Struct, gc=False):
    """A call with what is known so far of its result. It keeps neither input nor output."""

    span: str
    ref: SourceRef
    call_id: str | None
    name: str
    tool_class: ToolClass | None
    mcp_server: str | None
    mcp_tool: str | None
    command: str | None
    paths: tuple[str, ...]
    edits: tuple[str, ...]
    plan: tuple[PlanItem, ...] | None
    input_keys: tuple[str, ...]
    input_bytes: int
    nested: bool
    asked_index: int
    """The message in which the model asked: the script's, for a nested call."""
    started_at: datetime | None
    recorded_span: str | None = None
    """The span before masking, if its id holds a secret. It is never shown."""
    status: Status = "pending"
    result_ref: SourceRef | None = None
    result_bytes: int | None = None
    exit_code: int | None = None
    duration_ms: int | None = None
    refused_by: Refuser | None = None
    truncated: bool = False
    cancelled: bool = False

    @property
    def refs(self) -> tuple[SourceRef, ...]:
        """The call's reference, then its result's if it has one."""
        return (self.ref, self.result_ref) if self.result_ref else (self.ref,)

    def is_undone(self, undone: Container[int]) -> bool:
        """Whether the turn that asked for it was taken back."""
        return self.asked_index in undone


class CallLog:
    """The calls of one session, in the order in which they were recorded.

    Without `keep_text` it holds no command or plan, so that memory does not follow the file.
    """

    def __init__(self, uid: str, *, keep_text: bool = True) -> None:
        self._keep_text = keep_text
        self.calls: list[Paired] = []
        self._uid = uid
        self._latest: dict[str | None, Paired] = {}
        self._repeats: Counter[str] = Counter()
        self._key_sets: dict[tuple[str, ...], tuple[str, ...]] = {}

    def add(self, message: Message) -> list[tuple[Call | Result, Paired]]:
        """Take one message. Returns each call and result in it, with the call that it concerns."""
        touched: list[tuple[Call | Result, Paired]] = []
        for position, part in enumerate(message.parts, 1):
            if type(part) is Call:
                touched.append((part, self._open(part, message, position)))
            elif type(part) is Result and (paired := self._latest.get(part.call_id)):
                self._settle(paired, part, message, position)
                touched.append((part, paired))
        return touched

    def of_plan(self, plan: Plan) -> Paired | None:
        """The call that put a plan to the person, once the plan's message has been taken."""
        return self._latest.get(plan.call_id) if plan.call_id else None

    def _open(self, call: Call, message: Message, position: int) -> Paired:
        key = call.id or f"{message.id or message.index}.{position}"
        if key in self._latest:
            self._repeats[key] += 1
        repeat = self._repeats.get(key) if call.repeat is None else call.repeat
        input_keys = tuple(call.input) if isinstance(call.input, dict) else ()
        shown, number = mask_identifier(key), f"#{repeat + 1}" if repeat else ""
        paired = Paired(
            f"{self._uid}/call:{shown}{number}",
            SourceRef(self._uid, message.index, position),
            shown if call.id else call.id,
            safe_name(call.name),
            call.tool_class,
            call.mcp_server,
            call.mcp_tool,
            call.command if self._keep_text else None,
            call.paths,
            call.edits,
            call.plan if self._keep_text else None,
            self._key_sets.setdefault(input_keys, input_keys),
            byte_size(call.input),
            call.nested,
            call.script_index or message.index,
            call.started_at or message.at,
            recorded_span=None if shown == key else f"{self._uid}/call:{key}{number}",
        )
        self.calls.append(paired)
        self._latest[key] = self._latest[None] = paired
        return paired

    def _settle(self, paired: Paired, result: Result, message: Message, position: int) -> None:
        paired.status = result.status
        paired.refused_by = result.refused_by
        paired.cancelled = result.cancelled
        if result.exit_code is not None:
            paired.exit_code = result.exit_code
        if result.duration_ms is not None:
            paired.duration_ms = result.duration_ms
        if result.plan is not None and self._keep_text:
            paired.plan = result.plan
        paired.edits = result.edits or paired.edits
        paired.paths = paired.paths or result.reads
        if paired.result_ref is None and result.is_answer:
            paired.result_ref = SourceRef(self._uid, message.index, position)
            paired.result_bytes = result.bytes
            paired.truncated = result.truncated
            # A result in the call's own record shares its time, which says nothing of how long.
            is_later = message.index != paired.ref.message_index
            if paired.duration_ms is None and is_later:
                paired.duration_ms = _milliseconds(paired.started_at, message.at)


def tool_items(calls: list[Paired], undone: Container[int]) -> tuple[Item, ...]:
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


def _milliseconds(start: datetime | None, end: datetime | None) -> int | None:
    if start is None or end is None or end < start:
        return None
    return round((end - start).total_seconds() * 1000)
