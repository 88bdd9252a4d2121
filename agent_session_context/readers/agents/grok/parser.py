"""Turns the lines of `updates.jsonl` into events."""

from collections.abc import Callable, Iterable, Sequence
from dataclasses import dataclass
from datetime import datetime

from agent_session_context.model.events import (
    Details,
    Event,
    Response,
    Spawned,
    TakenBack,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Compaction,
    Message,
    Part,
    Reply,
    Role,
    Stop,
    Thinking,
)
from agent_session_context.readers.agents.grok import prompts
from agent_session_context.readers.agents.grok.calls import CallTracker, feedback_and_answers
from agent_session_context.readers.agents.grok.records import (
    Block,
    Line,
    Tokens,
    Update,
    UpdateMeta,
)
from agent_session_context.readers.line_reader import Parser
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import uncached
from agent_session_context.readers.storage.lines import Lines

_USER = "user_message_chunk"
_THOUGHT = "agent_thought_chunk"
_CHUNKS = (_USER, _THOUGHT, "agent_message_chunk")
_AUTO_COMPACTION = "auto_compact_completed"
_COMPACTIONS = ("compaction_checkpoint", _AUTO_COMPACTION)
_BOOKKEEPING = ("available_commands_update", "current_mode_update", "plan", "auto_compact_started")
_NO_META = UpdateMeta()


@dataclass(frozen=True, slots=True)
class _Position:
    index: int
    at: datetime | None
    id: str | None
    offset: int | None

    def message(self, role: Role, parts: Iterable[Part], model: str | None = None) -> Message:
        return Message(self.index, role, tuple(parts), self.at, self.id, None, model, self.offset)


@dataclass(slots=True)
class _ChunkGroup:
    """Neighbouring updates that make one message, which has the number of the first."""

    place: _Position
    updates: list[Update]
    derived: Sequence[Part] = ()


class UpdateParser(Parser[Line]):
    """Reads one log. It names no project, so `details` come from the session's summary."""

    def __init__(self, details: Details, *, delegated: bool) -> None:
        self._details: Details | None = details
        self._delegated = delegated
        self._calls = CallTracker(details.cwd)
        self._model: str | None = None
        self._group: _ChunkGroup | None = None
        self._turn_starts: list[tuple[int, int]] = []
        """For each surviving turn, its prompt index and the number of its first line."""
        self._is_numbered = False
        self._last_call_index = 0
        self._handlers: dict[str | None, Callable[[Update, _Position], Sequence[Event]]] = {
            "tool_call": self._call,
            "tool_call_update": self._result,
            "turn_completed": self._turn_end,
            "rewind_marker": self._rewind,
            "retry_state": self._retry,
        }

    def feed(self, record: Line, at: Lines[Line]) -> Sequence[Event]:
        events = self._events(record, at)
        details, self._details = self._details, None
        return (details, *events) if details else events

    def so_far(self) -> Iterable[Event]:
        return (self._joined(self._group),) if self._group else ()

    def _events(self, record: Line, at: Lines[Line]) -> Sequence[Event]:
        params = record.params or record
        update = params.update
        if update is None:
            is_update = (record.method or "").endswith("session/update")
            return (
                at.problem("unexpected_record") if is_update else Unrecognised(record.method or ""),
            )
        kind = update.kind
        place = _Position(
            at.index, record.time, params.meta.event_id if params.meta else None, at.start
        )
        if _lacks_content(update):
            return (at.problem("unexpected_record"),)
        if kind in _CHUNKS or kind in _COMPACTIONS:
            return self._gather(update, place)
        if handler := self._handlers.get(kind):
            events = handler(update, place)
            return (*self._end_group(), *events) if events or kind == "turn_completed" else ()
        if kind in ("subagent_spawned", "subagent_finished"):
            child = update.child_session_id
            return (Spawned(child, self._last_call_index or at.index),) if child else ()
        if kind in _BOOKKEEPING:
            return ()
        has_content = _block(update).text or update.raw_input
        return (Unrecognised(kind or "", at.place if has_content else None),)

    def _gather(self, update: Update, place: _Position) -> Sequence[Event]:
        if self._group and _continues(self._group.updates, update):
            self._group.updates.append(update)
            return ()
        events = self._end_group()
        self._group = group = _ChunkGroup(place, [update])
        if update.kind == _USER:
            meta = update.meta or _NO_META
            if self._starts_turn(meta, _block(update), place.index):
                group.derived = self._calls.close_pending("unknown")
            if meta.model_id not in (None, self._model):
                self._model = meta.model_id
                return (*events, Details(model=self._model))
        return events

    def _starts_turn(self, meta: UpdateMeta, block: Block, line: int) -> bool:
        number = meta.prompt_index
        self._is_numbered = self._is_numbered or number is not None
        if number is None:  # an old log leaves its prompts to be counted
            if self._is_numbered or meta.host_turn or prompts.is_mid_turn(meta, block):
                return False
            number = self._turn_starts[-1][0] + 1 if self._turn_starts else 0
        self._turn_starts.append((number, line))
        self._last_call_index = 0
        return True

    def _end_group(self) -> Sequence[Event]:
        group, self._group = self._group, None
        return (self._joined(group),) if group else ()

    def _joined(self, group: _ChunkGroup) -> Message:
        first = group.updates[0]
        if first.kind in _COMPACTIONS:
            auto = next((u for u in group.updates if u.kind == _AUTO_COMPACTION), None)
            compaction = Compaction("auto", auto.tokens_before) if auto else Compaction()
            return group.place.message("system", [compaction])
        blocks = [_block(update) for update in group.updates]
        if first.kind == _USER:
            parts = prompts.chunk_parts(first.meta or _NO_META, blocks, delegated=self._delegated)
            return group.place.message("user", [*parts, *group.derived])
        text = "".join(block.text or "" for block in blocks)
        part = Thinking(text) if first.kind == _THOUGHT else Reply(text)
        return group.place.message("assistant", [part], self._model)

    def _call(self, update: Update, place: _Position) -> Sequence[Event]:
        tool = (update.meta or _NO_META).tool
        name = (tool and tool.name) or update.title or "unknown"
        call = self._calls.call(update.call_id, name, update.raw_input)
        parts: list[Part] = [call]
        if _has_ended(update):  # a search that the server ran
            parts.append(self._calls.result(update))
        self._last_call_index = place.index
        return (place.message("assistant", [*parts, *self._calls.plans(call)], self._model),)

    def _result(self, update: Update, place: _Position) -> Sequence[Event]:
        if not _has_ended(update):
            return ()
        result = self._calls.result(update)
        return (place.message("tool", [result, *feedback_and_answers(result)]),)

    def _turn_end(self, update: Update, place: _Position) -> Sequence[Event]:
        parts: Sequence[Part]
        if update.stop_reason == "cancelled":
            parts = [Stop("interrupted"), *self._calls.close_pending("interrupted")]
        else:
            parts = self._calls.close_pending("unknown")
        events: list[Event] = [place.message("system", parts)] if parts else []
        if tokens := update.usage:
            models = list(tokens.model_usage or ())
            model = models[0] if len(models) == 1 else self._model
            key = update.prompt_id or place.id
            events.append(Response(key, _usage(tokens), model, place.at, final=True))
        return events

    def _rewind(self, update: Update, place: _Position) -> Sequence[Event]:
        target, first = update.target_prompt_index, place.index
        while target is not None and self._turn_starts and self._turn_starts[-1][0] >= target:
            first = self._turn_starts.pop()[1]
        return (TakenBack(frozenset(range(first, place.index))),)

    def _retry(self, update: Update, place: _Position) -> Sequence[Event]:
        if update.type not in ("failed", "exhausted"):
            return ()
        return (place.message("error", [client_failure(update.message or update.reason or "")]),)


def _block(update: Update) -> Block:
    return update.content if isinstance(update.content, Block) else Block()


def _lacks_content(update: Update) -> bool:
    if update.kind == "rewind_marker":
        return update.target_prompt_index is None
    block = _block(update)
    return update.kind in _CHUNKS and block.type in (None, "text") and block.text is None


def _has_ended(update: Update) -> bool:
    return update.status in ("completed", "failed")


def _continues(group: list[Update], update: Update) -> bool:
    first = group[0]
    if update.kind in _COMPACTIONS:  # one compaction may leave a record of each kind
        return len(group) == 1 and first.kind in _COMPACTIONS and first.kind != update.kind
    if first.kind != update.kind or update.kind != _USER:
        return first.kind == update.kind
    if prompts.is_mid_turn(update.meta or _NO_META, _block(update)):
        return False
    return _origin(first) == _origin(update)


def _origin(update: Update) -> tuple[object, ...]:
    meta, block = update.meta or _NO_META, _block(update)
    command = block.meta.bash_command if block.meta else None
    return meta.prompt_index, bool(meta.hide_from_scrollback or meta.host_turn), command


def _usage(tokens: Tokens) -> Usage:
    cached = tokens.cached_read_tokens
    fresh = uncached(tokens.input_tokens, cached)
    return Usage(fresh, tokens.output_tokens, cached, reasoning=tokens.reasoning_tokens)
