"""Turns Copilot CLI's records into events, for the main agent and its subagents.

They share one file, so one pass finds each subagent's range, and each then reads only that.
"""

from collections.abc import Callable, Iterable, Iterator, Sequence
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path

import msgspec

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import (
    Details,
    Event,
    Problem,
    Response,
    Spawned,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Compaction,
    Injected,
    Message,
    Part,
    PlanItem,
    Reply,
    Result,
    Role,
    Stop,
    Thinking,
    Words,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.copilot.calls import CallTracker
from agent_session_context.readers.agents.copilot.records import (
    DECODER,
    SUBAGENT_ENDINGS,
    SUBAGENT_START,
    TODOS,
    Context,
    Data,
    Record,
    ShellExecution,
    Tokens,
)
from agent_session_context.readers.line_reader import Parser
from agent_session_context.readers.listing import make_title
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import parse_time, uncached
from agent_session_context.readers.parsing.subagents import embedded_subagent
from agent_session_context.readers.parsing.tools import plan_items
from agent_session_context.readers.storage.folders import stat_file
from agent_session_context.readers.storage.lines import Lines
from agent_session_context.readers.storage.sqlite import Database, read_database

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
        self._calls = CallTracker()
        self._responses = _UsageMatcher()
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
                plan = _todo_list(self._session.path.with_name(TODOS))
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
        """A hook that blocks the agent from stopping has its reason queued like a prompt."""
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


class _UsageMatcher:
    """Matches each usage record to its reply, which comes just after it."""

    def __init__(self) -> None:
        self.waiting: Response | None = None
        self._uncounted: Response | None = None
        self._latest: Response | None = None

    def count(self, record: Record, tokens: Tokens) -> Iterator[Response]:
        """Take a usage record, and yield any response that is now complete."""
        response, earlier = _response_of(record, tokens), self._uncounted
        if earlier and earlier.request_id and earlier.request_id == response.request_id:
            self._uncounted = None
            yield msgspec.structs.replace(response, id=earlier.id)
            return
        if self.waiting:
            yield self.waiting
        self.waiting = response

    def for_reply(self, record: Record, data: Data) -> Response:
        """The response that an `assistant.message` belongs to, whole or as one of its chunks."""
        waiting, earlier = self.waiting, self._latest if data.chunk_index else None
        # Versions that write no usage records count only the output, on the reply itself.
        usage = None if data.output_tokens is None else Usage(output=data.output_tokens)
        if waiting and data.api_call_id in (None, waiting.request_id or data.api_call_id):
            response, self.waiting, self._uncounted = waiting, None, None
        elif earlier is None:
            time = parse_time(record.timestamp)
            response = Response(record.id, usage, data.model, time, data.api_call_id)
            self._uncounted = response
        elif self._uncounted and usage:
            response = msgspec.structs.replace(earlier, usage=usage)
        else:
            response = earlier
        self._latest = response
        return response


@dataclass(slots=True)
class _SubagentRange:
    """From just before a subagent's first event to the last event that concerns it."""

    offset: int
    line: int
    index: int
    last_index: int = 0
    title: str | None = None
    started_at: datetime | None = None
    updated_at: datetime | None = None


def describe_subagent(parent: Session, session_id: str) -> Session | None:
    """The subagent with this id, or None if the file has no event for it."""
    if (extent := _range_of(parent.path, session_id)) is None:
        return None
    title = make_title(extent.title)
    return embedded_subagent(parent, session_id, title, extent.started_at, extent.updated_at)


def read_subagent(session: Session) -> Iterator[Event]:
    """A subagent's events, with the numbers that they have in the whole file."""
    if (extent := _range_of(session.path, session.id)) is None:
        return
    yield Details(cwd=session.project_path)
    lines, parser = Lines(session.path, DECODER, offset=extent.offset), CopilotParser(session)
    lines.line, lines.index = extent.line, extent.index
    for record in lines:
        if lines.index > extent.last_index:
            break
        yield from (record,) if isinstance(record, Problem) else parser.feed(record, lines)
    yield from parser.so_far()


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
        yield _response_of(record, data.compaction_tokens_used)


def _error(record: Record, data: Data, at: At) -> Iterator[Event]:
    failure = client_failure(str(data.message or ""), (data.status_code, data.error_type))
    yield _message(record, at, "error", failure)


def _injected(record: Record, data: Data, at: At) -> Iterator[Event]:
    if data.content:
        kind = _INJECTED_KINDS[record.type or ""]
        yield _message(record, at, "system", Injected(kind, data.content))


def _message(record: Record, at: At, role: Role, *parts: Part) -> Message:
    return Message(at.index, role, parts, parse_time(record.timestamp), record.id, offset=at.start)


def _response_of(record: Record, tokens: Tokens) -> Response:
    """The request that these tokens were spent on."""
    read, written = tokens.cache_read_tokens, tokens.cache_write_tokens
    fresh = uncached(tokens.input_tokens, read, written)
    return Response(
        record.id,
        Usage(fresh, tokens.output_tokens, read, written, tokens.reasoning_tokens),
        tokens.model,
        parse_time(record.timestamp),
        tokens.api_call_id,
        context_window=tokens.max_prompt_tokens,
    )


def _range_of(path: Path, session_id: str) -> _SubagentRange | None:
    status = stat_file(path)
    ranges = _subagent_ranges(path, status and (status.st_mtime_ns, status.st_size))
    return ranges.get(session_id.rpartition(":")[2])


@lru_cache(maxsize=1)
def _subagent_ranges(path: Path, version: object) -> dict[str, _SubagentRange]:
    """One pass serves all of a file's subagents. `version` is only a cache key."""
    found: dict[str, _SubagentRange] = {}
    running: set[str] = set()
    tasks: dict[str | None, str] = {}
    lines, line_start = Lines(path, DECODER), (0, 0, 0)
    for record in lines:
        if lines.start is not None:
            line_start = (lines.start, lines.line - 1, lines.index - 1)
        if isinstance(record, Problem):
            continue
        data = record.data or Data()
        # In 1.0.68 and before, `agentDescription` describes the kind of agent, and not its task.
        for request in data.tool_requests or ():
            if request.name == "task" and isinstance(request.arguments, dict):
                tasks[request.tool_call_id] = str(request.arguments.get("description") or "")
        if agent_id := record.subagent:
            extent = found.setdefault(agent_id, _SubagentRange(*line_start))
            extent.last_index = lines.index
            extent.title = extent.title or tasks.get(data.tool_call_id) or data.agent_description
            extent.updated_at = parse_time(record.timestamp) or extent.updated_at
            extent.started_at = extent.started_at or extent.updated_at
            has_ended = record.type in SUBAGENT_ENDINGS
            running = running - {agent_id} if has_ended else running | {agent_id}
        elif record.type == "session.resume":
            running.clear()
        elif record.type == "abort":
            while running:
                found[running.pop()].last_index = lines.index
    return found


def _todo_list(path: Path) -> tuple[PlanItem, ...] | None:
    """The list as it stands, or None if none is kept. Raises SessionNotFound or UnreadableStore."""

    def read(database: Database) -> tuple[PlanItem, ...] | None:
        if not database.has("todos", "title", "status"):
            return None
        rows = database.query("SELECT title, status FROM todos ORDER BY rowid")
        return plan_items([{"title": title, "status": status} for title, status in rows])

    return read_database(path, read)
