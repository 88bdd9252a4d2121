"""Turns Copilot CLI's events into ours."""

from collections.abc import Callable, Iterable, Iterator, Sequence

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event, Problem, Spawned, Unrecognised
from agent_session_context.model.messages import (
    Compaction,
    Injected,
    Message,
    Part,
    Reply,
    Result,
    Role,
    Stop,
    Thinking,
    Words,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.copilot.calls import Calls
from agent_session_context.readers.agents.copilot.layout import TODOS
from agent_session_context.readers.agents.copilot.records import (
    SUBAGENT_START,
    Context,
    Data,
    Record,
    ShellExecution,
)
from agent_session_context.readers.agents.copilot.side_files import todo_list
from agent_session_context.readers.agents.copilot.usage import Responses, response_of
from agent_session_context.readers.line_reader import Parser
from agent_session_context.readers.parsing.stops import client_failure
from agent_session_context.readers.storage.lines import Lines
from agent_session_context.readers.storage.times import parse_time

At = Lines[Record]

_BOOKKEEPING = (
    *("session.", "model.", "hook.", "subagent.", "permission.", "tool."),
    *("assistant.turn_", "assistant.reasoning", "assistant.intent", "assistant.usage"),
    *("assistant.fusion_", "skill.", "human_response.", "external_tool.", "tool_search.", "mcp."),
)
_INJECTED_KINDS = {"system.message": "instructions", "skill.invoked": "skill"}


class CopilotParser(Parser[Record]):
    """Reads the main agent, or one subagent, out of the file that they share."""

    def __init__(self, session: Session) -> None:
        self._session = session
        self._agent_id = session.id.rpartition(":")[2] if ":" in session.id else None
        self._cwd = session.project_path
        self._calls = Calls()
        self._responses = Responses()
        self._others_calls: set[str | None] = set()
        self._subagents: set[str] = set()
        self._hook_reasons: list[str] = []
        self._handlers: dict[str | None, Callable[[Record, Data, At], Iterable[Event]]] = {
            "user.message": self._user,
            "assistant.message": self._assistant,
            "session.usage_record": self._usage,
            "tool.execution_start": self._tool_start,
            "tool.execution_complete": self._tool_complete,
            "tool.user_requested": _own_command,
            "permission.completed": self._permission,
            "system.notification": self._notification,
            "hook.end": self._hook,
            "abort": self._abort,
            "session.compaction_complete": _compaction,
            "session.error": _error,
            **dict.fromkeys(("session.start", "session.resume"), self._start),
            **dict.fromkeys(("session.context_changed", "session.model_change"), self._details),
            **dict.fromkeys(("session.title_changed", "permission.requested"), self._details),
            **dict.fromkeys(_INJECTED_KINDS, _injected),
        }

    def feed(self, record: Record, at: At) -> Sequence[Event]:
        if record.subagent != self._agent_id:
            return tuple(self._from_another_agent(record, record.data or Data(), at))
        if handler := self._handlers.get(record.type):
            return tuple(handler(record, record.data or Data(), at))
        kind, data = record.type or "", record.data or Data()
        if kind.startswith(_BOOKKEEPING):
            return ()
        return (Unrecognised(kind, at.place if data.content or data.tool_requests else None),)

    def so_far(self) -> Iterable[Event]:
        """Only the latest to-do list is kept, so it is given to the last call that used it."""
        if self._responses.waiting:
            yield self._responses.waiting
        if (call := self._calls.last_todo_call) and not self._agent_id:
            try:
                plan = todo_list(self._session.path.with_name(TODOS))
            except SessionNotFound:
                return
            except UnreadableStore:
                yield Problem("unreadable_store", TODOS)
            else:
                yield Message(call.started_in, "tool", (Result(call.id, "ok", plan=plan),))

    def _from_another_agent(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        subagent = record.subagent
        if subagent is None:
            if record.type == "abort" and self._calls.running:
                yield from self._abort(record, data, at)
        elif (
            record.type in (SUBAGENT_START, "assistant.message") and subagent not in self._subagents
        ):
            self._subagents.add(subagent)
            call_id = data.tool_call_id or data.parent_tool_call_id
            index = self._calls.delegations.get(call_id)
            if index or not (self._agent_id or call_id in self._others_calls):
                yield Spawned(f"{self._session.id}:{subagent}", index or at.index)
        self._others_calls.update(request.tool_call_id for request in data.tool_requests or ())

    def _start(self, record: Record, data: Data, at: At) -> Iterable[Event]:
        self._calls.restart()
        return self._details(record, data, at)

    def _details(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        context = data.context or Context(data.cwd, data.branch)
        self._cwd = context.cwd or self._cwd
        yield Details(
            cwd=context.cwd,
            title=data.title,
            branch=context.branch,
            model=data.new_model or data.selected_model,
            agent_version=data.copilot_version,
            permission_mode=data.permission_mode,
        )

    def _user(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        if data.content is None:
            yield at.problem("unexpected_record")
        elif self._agent_id:
            yield _message(record, at, "user", Injected("delegated_task", data.content))
        elif data.source not in (None, "", "user") or data.is_autopilot_continuation:
            kind = "skill" if (data.source or "").startswith("skill") else "provider_meta"
            yield _message(record, at, "user", Injected(kind, data.content))
        elif self._is_from_hook(data.content):
            yield _message(record, at, "user", Injected("hook_output", data.content))
        elif data.content:
            yield _message(record, at, "user", Words(data.content))

    def _hook(self, record: Record, data: Data, at: At) -> Iterable[Event]:
        output = data.hook_output
        if output and output.decision == "block" and output.reason:
            self._hook_reasons.append(output.reason.strip())
        return ()

    def _is_from_hook(self, text: str) -> bool:
        """A hook that will not let the agent stop has its reason queued like any prompt."""
        if text.strip() not in self._hook_reasons:
            return False
        self._hook_reasons.remove(text.strip())
        return True

    def _assistant(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        if data.content is None and not (data.tool_requests or data.reasoning_text):
            yield at.problem("unexpected_record")
        parts: list[Part] = [Thinking(data.reasoning_text)] if data.reasoning_text else []
        if data.content:
            parts.append(Reply(data.content))
        calls = [self._calls.ask(asked, at.index, self._cwd) for asked in data.tool_requests or ()]
        parts += [*calls, *self._calls.plans(calls)]
        response, time = self._responses.for_reply(record, data), parse_time(record.timestamp)
        yield Message(
            at.index, "assistant", tuple(parts), time, record.id, response.id, data.model, at.start
        )
        yield response

    def _usage(self, record: Record, data: Data, at: At) -> Iterable[Event]:
        return self._responses.count(record, data.usage) if data.usage else ()

    def _tool_start(self, record: Record, data: Data, at: At) -> Iterable[Event]:
        self._calls.start(data, at.index)
        return ()

    def _tool_complete(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        if data.is_user_requested:
            yield _message(record, at, "system", Injected("shell_command", data.output or ""))
        else:
            yield _message(record, at, "tool", *self._calls.complete(data, self._cwd))

    def _permission(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        if parts := self._calls.refusal(data):
            yield _message(record, at, "user" if isinstance(parts[-1], Words) else "tool", *parts)

    def _notification(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        shell = data.kind if isinstance(data.kind, ShellExecution) else ShellExecution()
        ended = self._calls.shell_ended(shell.shell_id, shell.exit_code)
        if data.content:
            yield _message(record, at, "system", Injected("notice", data.content), *ended)

    def _abort(self, record: Record, data: Data, at: At) -> Iterator[Event]:
        yield _message(record, at, "system", Stop("interrupted"), *self._calls.abort())


def _own_command(record: Record, data: Data, at: At) -> Iterator[Event]:
    command = data.arguments.get("command") if isinstance(data.arguments, dict) else None
    yield _message(record, at, "system", Injected("shell_command", str(command or "")))


def _compaction(record: Record, data: Data, at: At) -> Iterator[Event]:
    if data.success is not False:
        mark = Compaction(None, data.pre_compaction_tokens)
        if data.trigger:
            mark = Compaction("manual" if data.trigger == "manual" else "auto", mark.tokens_before)
        summary = Injected("compaction_summary", data.summary_content or "")
        yield _message(record, at, "system", mark, summary)
    if data.compaction_tokens_used:
        yield response_of(record, data.compaction_tokens_used)


def _error(record: Record, data: Data, at: At) -> Iterator[Event]:
    failure = client_failure(str(data.message or ""), (data.status_code, data.error_type))
    yield _message(record, at, "error", failure)


def _injected(record: Record, data: Data, at: At) -> Iterator[Event]:
    if data.content:
        kind = _INJECTED_KINDS[record.type or ""]
        yield _message(record, at, "system", Injected(kind, data.content))


def _message(record: Record, at: At, role: Role, *parts: Part) -> Message:
    return Message(at.index, role, parts, parse_time(record.timestamp), record.id, offset=at.start)
