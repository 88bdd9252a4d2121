"""Sorts Antigravity's steps, since a result can precede its call, and turns them into events."""

from collections import deque
from collections.abc import Iterable, Iterator
from pathlib import Path
from typing import NamedTuple

from msgspec.structs import replace

from agent_session_context.model.events import (
    Details,
    Event,
    Problem,
    Response,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Part,
    Reply,
    Result,
    Role,
    Stop,
    Thinking,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.antigravity.calls import (
    PlanFile,
    TaskList,
    read_call,
    read_result,
    refusal_feedback,
)
from agent_session_context.readers.agents.antigravity.prompts import injected_kind, read_input
from agent_session_context.readers.agents.antigravity.records import (
    ORDINALS,
    SHORT_LOG,
    STEPS,
    StepRecord,
)
from agent_session_context.readers.parsing.content import prompt_or_task
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines

_OPENING_REPLIES = 2


class NumberedStep(NamedTuple):
    """A step, with its number among the file's records."""

    number: int
    step: StepRecord


class StepParser:
    """Reads one conversation. Results name no call, so each answers the oldest open one."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._encoded = session.path.name == SHORT_LOG
        self._waiting: deque[Call] = deque()
        self._running: dict[str, Call] = {}
        """The calls whose result says "not yet", by the key of that result's step."""
        self._tasks = TaskList()
        self._plan = PlanFile()
        self._replies = self._checkpoints = 0
        self._model: str | None = None

    def events(self, records: Iterable[NumberedStep | Problem]) -> Iterator[Event]:
        """The events of these steps."""
        yield Details(cwd=self._session.project_path)
        for record in records:
            if isinstance(record, Problem):
                yield record
            else:
                yield from self._step(record)

    def _step(self, numbered: NumberedStep) -> Iterable[Event]:
        step = numbered.step
        if step.type is None:
            return (Problem("unexpected_record", f"record {numbered.number}"),)
        if step.type == "USER_INPUT" and step.source == "USER_EXPLICIT":
            return self._input(numbered)
        if step.type == "PLANNER_RESPONSE":
            return self._response(numbered)
        if step.type == "ERROR_MESSAGE" and not self._waiting:
            return (
                _message(numbered, "error", [client_failure(step.error or step.content or "")]),
            )
        if step.type == "CHECKPOINT":
            return (_message(numbered, "system", self._checkpoint(step.content or "")),)
        if step.tool_calls or (step.type == "USER_INPUT" and step.source != "SYSTEM"):
            return (Unrecognised(step.type, f"record {numbered.number}"),)
        if step.source == "MODEL" or step.type == "ERROR_MESSAGE":
            return (self._result(numbered),)
        if step.content:
            kind = "shell_command" if step.type == "RUN_COMMAND" else "provider_meta"
            return (_message(numbered, "system", [Injected(kind, step.content)]),)
        return () if step.source in ("SYSTEM", "USER_EXPLICIT") else (Unrecognised(step.type),)

    def _checkpoint(self, text: str) -> list[Part]:
        """Every conversation gets one as it begins, however short, which compacts nothing."""
        self._checkpoints += 1
        if self._checkpoints == 1 and 0 < self._replies <= _OPENING_REPLIES:
            return [Injected("provider_meta", text)]
        return [Injected("compaction_summary", text), Compaction()]

    def _input(self, numbered: NumberedStep) -> Iterator[Event]:
        step = numbered.step
        if step.content is None:
            yield Problem("unexpected_record", f"record {numbered.number}")
            return
        typed, injected, model = read_input(step.content, shortened=step.is_shortened)
        if model:
            self._model = model
            yield Details(model=model)
        parts: list[Part] = []
        if typed.strip():
            parts.append(prompt_or_task(typed, delegated=self._session.subagent))
            if step.is_shortened and "<truncated " in typed:
                yield Problem("shortened_prompt", f"record {numbered.number}")
        kinds = [injected_kind(text) for text in injected]
        self._plan.is_approved |= "plan_approval" in kinds
        parts += map(Injected, kinds, injected)
        yield _message(numbered, "user", [*parts, *self._close_queue()])

    def _response(self, numbered: NumberedStep) -> Iterator[Event]:
        step, key, cwd = numbered.step, _key(numbered), self._session.project_path
        self._replies += 1
        parts: list[Part] = [Thinking(step.thinking)] if step.thinking else []
        if step.content:
            parts.append(Reply(step.content))
        unanswered = self._close_queue()
        for position, recorded in enumerate(step.tool_calls or (), 1):
            call = read_call(f"{key}.{position}", recorded, cwd, encoded=self._encoded)
            self._waiting.append(call)
            parts.append(call)
        if (step.status or "").startswith("CANCEL"):
            parts.append(Stop("interrupted"))
        elif step.error:
            parts.append(client_failure(step.error))
        message = _message(numbered, "assistant", [*parts, *unanswered])
        yield replace(message, response_id=key, model=self._model)
        usage = Usage(step.input_tokens, step.output_tokens, step.cache_read_tokens)
        yield Response(key, None if usage == Usage() else usage, self._model, message.at)

    def _result(self, numbered: NumberedStep) -> Message:
        key = _key(numbered)
        call = self._running.pop(key, None) or (self._waiting.popleft() if self._waiting else None)
        # With no call waiting, the step's own key keeps the result from pairing with any.
        call = call or Call(key, "unknown")
        result = read_result(numbered.step, call)
        if result.status == "pending":
            self._running[key] = call
        elif result.status == "ok" and (plan := self._tasks.after(call)):
            result = replace(result, plan=plan)
        proposed = self._plan.after(call) if result.status == "ok" else []
        return _message(
            numbered, "tool", [result, *refusal_feedback(numbered.step, result), *proposed]
        )

    def _close_queue(self) -> list[Result]:
        left = [*self._running.values(), *self._waiting]
        self._running.clear()
        self._waiting.clear()
        return [Result(call.id, "unknown") for call in left]


def as_written(path: Path) -> Iterator[NumberedStep | Problem]:
    """The steps in the order of the file."""
    lines = Lines(path, STEPS, buffer=SMALL_BUFFER)
    for record in lines:
        yield record if isinstance(record, Problem) else NumberedStep(lines.index, record)
    if lines.unfinished:
        yield lines.unfinished


def in_order(path: Path) -> Iterator[NumberedStep | Problem]:
    """The steps by `step_index`. A first pass finds the order, so only early ones are held."""
    due = deque(_order(path))
    held: dict[int, NumberedStep] = {}
    for record in as_written(path):
        if isinstance(record, Problem):
            yield record
            continue
        held[record.number] = record
        while due and due[0] <= record.number:
            if numbered := held.pop(due.popleft(), None):
                yield numbered
    yield from held.values()  # written since the first pass


def _order(path: Path) -> list[int]:
    lines = Lines(path, ORDINALS)
    keys, latest = [], 0
    for record in lines:
        if not isinstance(record, Problem):
            latest = latest if record.step_index is None else record.step_index
            keys.append((latest, lines.index))
    return [number for _, number in sorted(keys)]


def _key(numbered: NumberedStep) -> str:
    index = numbered.step.step_index
    return f"record-{numbered.number}" if index is None else f"step-{index}"


def _message(numbered: NumberedStep, role: Role, parts: Iterable[Part]) -> Message:
    time = parse_time(numbered.step.created_at)
    # Step numbers start again in every conversation, so they are no `id` that a copy would share.
    return Message(numbered.number, role, tuple(parts), time)
