"""Turns Codex's records into events. One file can mix format versions, so none is assumed."""

import re
from collections.abc import Callable, Iterable, Sequence
from datetime import datetime
from functools import cached_property, partial

from agent_session_context.model.events import (
    Details,
    Event,
    Problem,
    Response,
    Spawned,
    TakenBack,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Part,
    Plan,
    Reply,
    Role,
    Stop,
    Thinking,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.codex import attachments, imported_threads
from agent_session_context.readers.agents.codex.calls import (
    TOOL_ITEMS,
    CallTracker,
    output_text,
    spawned_ids,
)
from agent_session_context.readers.agents.codex.prompts import (
    MISSING_ATTACHMENT,
    QUESTION_TOOL,
    MessagePairer,
    PromptParser,
    injected_parts,
    is_labelled_as_typed,
    without_offset,
)
from agent_session_context.readers.agents.codex.records import (
    OBJECTS,
    Item,
    Payload,
    Record,
    Tokens,
    is_subagent,
)
from agent_session_context.readers.line_reader import Parser
from agent_session_context.readers.parsing.content import join_text
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import parse_time, uncached
from agent_session_context.readers.storage.lines import Lines

At = Lines[Record]
Handler = Callable[[Record, Payload, At], Sequence[Event]]

_CALLS = (
    *("function_call", "custom_tool_call", "tool_search_call"),
    *("web_search_call", "local_shell_call", "image_generation_call"),
)
_OUTPUTS = ("function_call_output", "custom_tool_call_output", "tool_search_output")
_END_EVENTS = (
    *("exec_command_end", "patch_apply_end", "mcp_tool_call_end"),
    *("collab_agent_spawn_end", "sub_agent_activity"),
)
_BOOKKEEPING = frozenset(
    {
        *("additional_tools", "agent_reasoning", "agent_reasoning_raw_content"),
        *("collab_agent_interaction_end", "collab_close_end", "collab_resume_end"),
        *("collab_waiting_end", "compaction", "context_compacted", "context_compaction"),
        *("dynamic_tool_call_request", "dynamic_tool_call_response", "entered_review_mode"),
        *("exited_review_mode", "ghost_snapshot", "guardian_assessment", "image_generation_end"),
        *("inter_agent_communication_metadata", "retained_context", "security_risk_score"),
        *("thread_name_updated", "view_image_tool_call", "web_search_end", "world_state"),
    }
)
_END_OF_COPY = "You are the newly spawned agent."
_BARE_CWD = re.compile(r"<environment_context>\s*<cwd>([^<\n]+)</cwd>")

_UUID7 = re.compile(r"[0-9a-f]{8}-[0-9a-f]{4}-7")
_TIME_DIGITS = 13


class CodexParser(Parser[Record]):
    """Reads one thread, which may run through several files."""

    def __init__(self, session: Session, *, prompts_only: bool = False) -> None:
        self._id = session.id
        self._path = session.path
        self._is_subagent = session.subagent
        self._prompts_only = prompts_only
        self._first_own_ordinal = 0
        self._last_index = 0
        self._copies_parent = self._in_parents_turn = False
        self._imported_turn: Payload | None = None
        self._goal: str | None = None
        self._prompts = PromptParser(partial(attachments.read, session.path))
        self._pairer = MessagePairer()
        self._calls = CallTracker()
        self._meter = _UsageMeter()
        self._turns = _Turns()
        self._handlers: dict[str | None, Handler] = {
            "session_meta": self._meta,
            "turn_context": self._turn_context,
            "thread_settings_applied": self._settings_applied,
            "task_started": self._task_started,
            "task_complete": self._task_complete,
            "turn_aborted": self._turn_aborted,
            "error": self._error,
            "thread_rolled_back": self._rolled_back,
            "thread_goal_updated": self._goal_updated,
            "compacted": self._compacted,
            "message": self._response_message,
            "user_message": self._user_message,
            "agent_message": self._agent_message,
            "item_completed": self._item_completed,
            "inter_agent_communication": self._agent_message,
            **dict.fromkeys(_CALLS, self._call),
            **dict.fromkeys(_OUTPUTS, self._output),
        }
        work: dict[str | None, Handler] = {
            "reasoning": self._reasoning,
            "token_usage_record": self._usage_record,
            "token_count": self._token_count,
            **dict.fromkeys(_END_EVENTS, self._item_completed),
        }
        self._handlers |= dict.fromkeys(work, _nothing) if prompts_only else work

    def feed(self, record: Record, at: At) -> Sequence[Event]:
        if record.ordinal is not None and record.ordinal < self._first_own_ordinal:
            return ()  # a subagent's copy of its parent's history
        payload = record.payload or record
        kind = payload.type if record.type in ("event_msg", "response_item") else record.type
        if at.index != self._last_index + 1:
            self._calls.note_lost_line()
        self._last_index = at.index
        if self._copies_parent and self._is_parents(kind, payload):
            return ()
        if handler := self._handlers.get(kind):
            turn, events = self._imported_turn, handler(record, payload, at)
            if turn is None:
                return events
            began = parse_time(turn.started_at)
            return imported_threads.copied_events(events, began, hidden=not self._is_only_copy)
        if kind is None:  # the oldest format's header, or its filler
            return (Details(branch=record.git.branch),) if record.git else ()
        return () if kind in _BOOKKEEPING else (Unrecognised(kind),)

    def so_far(self) -> Iterable[Event]:
        return self._pairer.waiting()

    @cached_property
    def _is_only_copy(self) -> bool:
        return imported_threads.lost_original(self._path, self._id)

    def _is_parents(self, kind: str | None, payload: Payload) -> bool:
        """Whether a subagent copied this record from its parent, where no ordinal says so."""
        if kind == "session_meta":
            return False
        if kind == "task_started" and (older := _predates(payload.turn_id, self._id)) is not None:
            self._in_parents_turn = older
        elif kind == "token_count" and self._in_parents_turn:
            self._meter.count(payload, None, None)  # so that a repeat of this total is no response
        elif isinstance(payload.output, str) and payload.output.startswith(_END_OF_COPY):
            self._in_parents_turn = False
            return True
        return self._in_parents_turn

    def _message(self, record: Record, at: At, role: Role, parts: tuple[Part, ...]) -> Message:
        model = self._meter.model if role == "assistant" else None
        time = parse_time(record.timestamp)
        turn = self._calls.turn_id
        return Message(at.index, role, parts, time, model=model, offset=at.start, turn_id=turn)

    def _emit(self, record: Record, at: At, role: Role, *parts: Part) -> list[Event]:
        """A new message, preceded by any held ones."""
        if not parts:
            return []
        message = self._message(record, at, role, parts)
        return [*self._pairer.release(), message] if self._pairer.held else [message]

    def _meta(self, record: Record, meta: Payload, at: At) -> Sequence[Event]:
        self._calls.cwd = meta.cwd or self._calls.cwd
        self._meter.origin = meta.id
        is_foreign = meta.id not in (self._id, None)
        is_unmarked = self._is_subagent and not self._first_own_ordinal
        self._copies_parent = self._in_parents_turn = is_foreign and is_unmarked
        if is_foreign:  # a fork's parent
            return ()
        self._is_subagent = self._is_subagent or is_subagent(meta)
        self._first_own_ordinal = meta.subagent_history_start_ordinal or 0
        details = Details(
            cwd=meta.cwd,
            branch=meta.git.branch if meta.git else None,
            agent_version=meta.cli_version,
            entrypoint=meta.source if isinstance(meta.source, str) else meta.originator,
            provider=meta.model_provider,
        )
        return (details,)

    def _settings_applied(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        settings = event.thread_settings
        return (Details(provider=settings.model_provider_id),) if settings else ()

    def _turn_context(self, record: Record, context: Payload, at: At) -> Sequence[Event]:
        self._calls.cwd = context.cwd or self._calls.cwd
        self._meter.model = context.model or self._meter.model
        sandbox = context.sandbox_policy
        sandbox = sandbox.get("type", sandbox.get("mode")) if isinstance(sandbox, dict) else sandbox
        policy = context.approval_policy if isinstance(context.approval_policy, str) else None
        bypassed = policy == "never" and sandbox == "danger-full-access"
        details = Details(
            cwd=context.cwd,
            model=context.model,
            permission_mode=policy,
            permissions_bypassed=bypassed if policy else None,
        )
        return (details,)

    def _task_started(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        self._turns.open(at.index)
        self._calls.start_turn(event.turn_id)
        self._imported_turn = event if imported_threads.is_copied(event) else None
        self._prompts.in_plan_mode = event.collaboration_mode_kind == "plan"
        self._meter.context_window = event.model_context_window or self._meter.context_window
        return self._pairer.end_turn()

    def _task_complete(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        self._turns.close()
        self._imported_turn = None
        waiting, left = self._pairer.end_turn(), self._calls.end_turn(aborted=bool(event.error))
        if not isinstance(event.error, dict):
            return [*waiting, *self._emit(record, at, "tool", *left)]
        text, code = str(event.error.get("message") or ""), event.error.get("codex_error_info")
        return [*waiting, *self._emit(record, at, "error", client_failure(text, code), *left)]

    def _error(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        return self._emit(record, at, "error", client_failure(event.message or ""))

    def _turn_aborted(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        self._turns.close()
        if event.reason not in ("interrupted", None):
            return ()
        self._calls.interrupt(event.turn_id)
        left = self._calls.end_turn(aborted=True)
        return self._emit(record, at, "system", Stop("interrupted"), *left)

    def _rolled_back(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        return (TakenBack(self._turns.roll_back(event.num_turns or 0, at.index)),)

    def _goal_updated(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        objective = event.goal.objective if event.goal else None
        if not objective or objective == self._goal or self._is_subagent:
            return ()  # it is written again whenever its status or token count changes
        self._goal = objective
        goal = self._prompts.goal(objective)
        return [*self._emit(record, at, "user", goal), *_missing_attachments((goal,), at)]

    def _compacted(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        if not event.message:
            return self._emit(record, at, "system", Compaction())
        self._pairer.drop_summary()
        summary = Injected("compaction_summary", event.message)
        return self._emit(record, at, "system", Compaction(), summary)

    def _response_message(self, record: Record, item: Payload, at: At) -> Sequence[Event]:
        is_bare = record.payload is None
        if item.role == "assistant":
            reply = _reply_of(item, join_text(item.content, ""))
            if is_bare:
                return self._emit(record, at, "assistant", reply)
            is_summary = record.metadata and record.metadata.compaction_output
            message = self._message(record, at, "assistant", ())
            if not is_summary and self._pairer.hold_reply(message, reply):
                self._prompts.note_plan()
        elif item.role != "user":
            parts = injected_parts(item, "developer_instructions")
            self._pairer.hold(self._message(record, at, "system", parts))
        elif is_bare:
            return self._bare_user_message(record, item, at)
        elif not is_labelled_as_typed(item):
            self._pairer.hold(self._message(record, at, "user", injected_parts(item)))
        return ()

    def _bare_user_message(self, record: Record, item: Payload, at: At) -> Sequence[Event]:
        """The oldest format has no events, so a block is typed unless its prefix says otherwise."""
        blocks = [
            self._prompts.parts(part.text)
            if isinstance(part, Injected) and part.kind == "provider_meta"
            else (part,)
            for part in injected_parts(item)
        ]
        derived = [part for block in blocks for part in block[1:]]
        events = self._emit(record, at, "user", *(block[0] for block in blocks), *derived)
        if found := _BARE_CWD.match(join_text(item.content, "")):
            self._calls.cwd = found[1]
            events.append(Details(cwd=found[1]))
        return events

    def _user_message(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        if event.kind in (
            "user_instructions",
            "environment_context",
        ):  # its response item is injected
            return ()
        return self._prompt(record, event.message, at)

    def _prompt(self, record: Record, text: str | None, at: At) -> Sequence[Event]:
        if text is None:
            return (at.problem("unexpected_record"),)
        self._turns.note_prompt(at.index)
        task = Injected("delegated_task", text)
        parts = (task,) if self._is_subagent else self._prompts.parts(text)
        message = self._message(record, at, "user", parts)
        if type(parts[0]) is Injected and parts[0].kind == "plan_approval":
            message = without_offset(message)
        return [*self._pairer.prompt(message, text), *_missing_attachments(parts, at)]

    def _agent_message(self, record: Record, payload: Payload, at: At) -> Sequence[Event]:
        if record.type == "event_msg":
            return self._reply(record, _reply_of(payload, payload.message or ""), at)
        kind = "delegated_task" if self._is_subagent else "subagent_report"
        return self._emit(record, at, "user", *injected_parts(payload, kind))

    def _reply(self, record: Record, reply: Reply, at: At) -> Sequence[Event]:
        return self._pairer.reply(self._message(record, at, "assistant", (reply,)), reply.text)

    def _reasoning(self, record: Record, item: Payload, at: At) -> Sequence[Event]:
        return self._emit(record, at, "assistant", Thinking(join_text(item.summary)))

    def _item_completed(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        item: Item = event.item or event
        if item.type == "UserMessage":
            return self._prompt(
                record, None if item.content is None else join_text(item.content, ""), at
            )
        if item.type == "AgentMessage":
            return self._reply(record, _reply_of(item, join_text(item.content, "")), at)
        if item.type == "Plan" and item.text:
            self._prompts.note_plan()
            self._pairer.plan = self._message(record, at, "assistant", (Plan(item.text.strip()),))
            return ()
        if item.type in TOOL_ITEMS and not self._prompts_only:
            return self._emit(record, at, "tool", *self._calls.item(item, event))
        return [Spawned(child, at.index) for child in spawned_ids(item)]

    def _call(self, record: Record, item: Payload, at: At) -> Sequence[Event]:
        if self._prompts_only and item.name not in ("create_goal", QUESTION_TOOL):
            return self._pairer.release()
        parts = self._calls.call(item, at.index, parse_time(record.timestamp))
        call = parts[0]
        if item.name == "create_goal" and isinstance(call, Call) and isinstance(call.input, dict):
            self._goal = call.input.get("objective")  # the model's words, not the person's
        return self._emit(record, at, "assistant", *parts)

    def _output(self, record: Record, item: Payload, at: At) -> Sequence[Event]:
        if item.call_id is None:  # goals and other threads' messages come as outputs of no call
            text = output_text(item.output)
            is_task = text.lstrip().startswith("<codex_delegation>")
            return (
                self._emit(record, at, "user", Injected("delegated_task", text)) if is_task else ()
            )
        name = self._calls.name_of(item.call_id)
        if self._prompts_only and name is None:
            return ()
        message = self._message(record, at, "tool", self._calls.output(item))
        if name == QUESTION_TOOL:
            message = without_offset(message)
        events: list[Event] = [*self._pairer.release(), message]
        if name == "spawn_agent":
            child = (OBJECTS.decode(output_text(item.output)) or {}).get("agent_id")
            events += [Spawned(child, at.index)] if isinstance(child, str) else []
        return events

    def _usage_record(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        return self._meter.record(event, parse_time(record.timestamp))

    def _token_count(self, record: Record, event: Payload, at: At) -> Sequence[Event]:
        return self._meter.count(event, self._calls.turn_id, parse_time(record.timestamp))


class _Turns:
    """Where each turn began, for rollbacks, which name only a number of turns."""

    def __init__(self) -> None:
        self._starts: list[int] = []
        self._opened_at: int | None = None
        self._is_open = False

    def open(self, index: int) -> None:
        """A task has started."""
        self._opened_at, self._is_open = index, True

    def close(self) -> None:
        """The task has ended."""
        self._opened_at, self._is_open = None, False

    def note_prompt(self, index: int) -> None:
        """A second prompt in an open task steers it, and starts no turn."""
        if self._opened_at is not None or not self._is_open:
            self._starts.append(self._opened_at or index)
        self._opened_at = None

    def roll_back(self, count: int, index: int) -> frozenset[int]:
        """The indexes of the last `count` turns, which end before `index`."""
        if count < 1 or not self._starts:
            return frozenset()
        first = self._starts[-count:][0]
        del self._starts[-count:]
        return frozenset(range(first, index))


class _UsageMeter:
    """Emits one response for each request, although Codex repeats its running totals."""

    def __init__(self) -> None:
        self.model: str | None = None
        self.context_window: int | None = None
        self.origin: str | None = None
        """The latest thread that the file names: in a fork that copies, the one it came from."""
        self._total: Tokens | None = None
        self._just_recorded = False

    def record(self, payload: Payload, at: datetime | None) -> tuple[Response, ...]:
        """A `token_usage_record`, of which there is exactly one for each response."""
        self._just_recorded = True
        return self._response(payload.response_id, payload.usage, payload.model, at)

    def count(
        self, payload: Payload, turn_id: str | None, at: datetime | None
    ) -> tuple[Response, ...]:
        """A `token_count`. It stands for a new response only if the running total has moved."""
        info = payload.info
        if info is None or info.total_token_usage in (None, self._total):
            return ()
        self._total = total = info.total_token_usage
        self.context_window = info.model_context_window or self.context_window
        if self._just_recorded:
            self._just_recorded = False
            return ()
        # A fork copies both the turn's id and the total, so its copy gets the same made-up id.
        scope, count = turn_id or self.origin, total and total.total_tokens
        made_up = f"{scope}:{count}" if scope and count else None
        return self._response(made_up, info.last_token_usage, None, at)

    def _response(
        self, response_id: str | None, tokens: Tokens | None, model: str | None, at: datetime | None
    ) -> tuple[Response, ...]:
        if tokens is None:
            return ()
        read, written = tokens.cached_input_tokens, tokens.cache_write_input_tokens
        fresh = uncached(tokens.input_tokens, read, written)
        usage = Usage(fresh, tokens.output_tokens, read, written, tokens.reasoning_output_tokens)
        window = self.context_window
        return (Response(response_id, usage, model or self.model, at, None, True, window),)


def _missing_attachments(parts: tuple[Part, ...], at: At) -> list[Problem]:
    missing = any(type(part) is Injected and part.kind == MISSING_ATTACHMENT for part in parts)
    return [Problem("unreadable_store", f"the attachment named on {at.place}")] if missing else []


def _nothing(record: Record, payload: Payload, at: At) -> Sequence[Event]:
    return ()


def _predates(turn_id: str | None, thread_id: str) -> bool | None:
    """Whether a turn began before a thread did, by the times in their ids. None without those."""
    if turn_id and _UUID7.match(turn_id) and _UUID7.match(thread_id):
        return turn_id[:_TIME_DIGITS] < thread_id[:_TIME_DIGITS]
    return None


def _reply_of(item: Item, text: str) -> Reply:
    return Reply(text, interim=item.phase == "commentary")
