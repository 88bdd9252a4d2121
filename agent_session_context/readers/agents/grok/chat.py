"""Reads `chat_history.jsonl`, the messages sent to the model, if there is no `updates.jsonl`."""

from collections.abc import Iterator
from pathlib import Path

from agent_session_context.model.events import Details, Event, Problem, Unrecognised
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Opaque,
    Part,
    Reply,
    Result,
    Role,
    Status,
    Thinking,
    Words,
)
from agent_session_context.readers.agents.grok.calls import CallTracker, feedback_and_answers
from agent_session_context.readers.agents.grok.prompts import chat_parts
from agent_session_context.readers.agents.grok.records import CHAT_ROWS, BackendCall, Block, ChatRow
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.lines import Lines

_ROLES: dict[str | None, Role] = {
    "system": "system",
    "user": "user",
    "assistant": "assistant",
    "reasoning": "assistant",
    "backend_tool_call": "assistant",
    "tool_result": "tool",
    "tool": "tool",
}
_BACKEND_STATUSES: dict[str | None, Status] = {"completed": "ok", "failed": "error"}


def read_chat(path: Path, details: Details, *, delegated: bool) -> Iterator[Event]:
    """The events of the file, which holds no times."""
    lines, calls = Lines(path, CHAT_ROWS), CallTracker(details.cwd)
    yield details
    for row in lines:
        if isinstance(row, Problem):
            yield row
        elif role := _ROLES.get(row.type or row.role):
            parts = tuple(_parts(row, calls, delegated))
            yield Message(lines.index, role, parts, model=row.model_id)
        else:
            has_content = row.content or row.tool_calls
            yield Unrecognised(row.type or row.role or "", lines.place if has_content else None)
    if lines.unfinished:
        yield lines.unfinished


def _parts(row: ChatRow, calls: CallTracker, delegated: bool) -> list[Part]:
    match row.type or row.role:
        case "system":
            return [Injected("instructions", _text(row.content))]
        case "user":
            return _user_parts(row, calls, delegated)
        case "reasoning":
            return [Thinking(_text(row.summary))]
        case "assistant":
            return _model_parts(row, calls)
        case "backend_tool_call":
            return _search(row.kind or BackendCall())
        case _:
            result = calls.chat_result(row.tool_call_id, _text(row.content))
            return [result, *feedback_and_answers(result)]


def _user_parts(row: ChatRow, calls: CallTracker, delegated: bool) -> list[Part]:
    text, reason = _text(row.content), row.synthetic_reason
    if reason and reason.startswith("compaction"):
        return [Injected("compaction_summary", text), Compaction()]
    parts = chat_parts(text, reason, delegated=delegated)
    if isinstance(row.content, list):
        parts += [Opaque("image") for block in row.content if block.type == "image"]
    if reason is None and any(isinstance(part, Words) for part in parts):
        parts += calls.close_pending("unknown")
    return parts


def _model_parts(row: ChatRow, calls: CallTracker) -> list[Part]:
    parts: list[Part] = [Thinking(row.reasoning_content)] if row.reasoning_content else []
    if text := _text(row.content):
        parts.append(Reply(text))
    passed_over = calls.close_pending("unknown")
    for call in row.tool_calls or ():
        function = call.function or call
        name, arguments = function.name or "unknown", embedded_json(function.arguments)
        parts.append(calls.call(call.id, name, arguments))
    return [*parts, *passed_over]


def _search(search: BackendCall) -> list[Part]:
    call = Call(search.id, search.tool_type or "web_search", search.action, "web_search")
    return [call, Result(search.id, _BACKEND_STATUSES.get(search.status, "unknown"))]


def _text(content: str | list[Block] | None) -> str:
    if isinstance(content, list):
        return "\n".join(block.text for block in content if block.text)
    return content or ""
