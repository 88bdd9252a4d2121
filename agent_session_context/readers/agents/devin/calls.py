"""Devin's tools, and how each call ended."""

from typing import Any

from msgspec.structs import replace

from agent_session_context.model.messages import Call, Refuser, Result, Status
from agent_session_context.readers.agents.devin.records import (
    ARGUMENTS,
    Extensions,
    Timing,
    ToolCall,
)
from agent_session_context.readers.parsing.scalars import (
    milliseconds_between,
    parse_time,
    whole_milliseconds,
)
from agent_session_context.readers.parsing.tools import Tool, make_call

TOOLS = {
    "exec": Tool("shell", ("command",)),
    "read": Tool("file_read", ("file_path",)),
    "notebook_read": Tool("file_read", ("notebook_path",)),
    "write": Tool("file_write", ("file_path",)),
    "edit": Tool("file_edit", ("file_path",)),
    "apply_patch": Tool("file_edit", ("patch", "input", "patch_text", "file_path")),
    "notebook_edit": Tool("file_edit", ("notebook_path",)),
    "webfetch": Tool("web_fetch", ("url",)),
    "web_search": Tool("web_search"),
    "todo_write": Tool("other", plan_key="todos"),
    "skill": Tool("skill"),
    "run_subagent": Tool("delegate"),
    "mcp_call_tool": Tool("mcp"),
    **dict.fromkeys(
        ("grep", "glob", "find_file_by_name", "code_search"), Tool("file_search", ("path",))
    ),
    **dict.fromkeys(("get_output", "write_to_process", "kill_shell"), Tool("shell_control")),
    **dict.fromkeys(("read_subagent", "exit_plan_mode", "request_scope"), Tool("other")),
}

_BY_REASON: dict[str, tuple[Status, Refuser | None]] = {
    "Rejected": ("rejected", "person"),
    "Blocked": ("rejected", "rule"),
    "Canceled": ("interrupted", None),
}


def read_call(recorded: ToolCall, cwd: str | None) -> Call:
    """One of a message's `tool_calls`."""
    function = recorded.function or recorded
    arguments = function.arguments
    if isinstance(arguments, str) and (decoded := ARGUMENTS.decode(arguments)) is not None:
        arguments = decoded
    call = make_call(TOOLS, recorded.id, function.name or "unknown", arguments, cwd)
    if call.name != "mcp_call_tool" or not isinstance(arguments, dict):
        return call
    server, tool = arguments.get("server_name"), arguments.get("tool_name")
    is_named = isinstance(server, str) and isinstance(tool, str)
    return replace(call, mcp_server=server, mcp_tool=tool) if is_named else call


def read_result(call_id: str | None, text: str, facts: Extensions) -> Result:
    """A `tool` message."""
    exit_code = facts.terminal.exit.exit_code if facts.terminal and facts.terminal.exit else None
    status, refuser = _outcome(facts, exit_code)
    duration = _duration(facts.timing) if facts.timing else None
    return Result(
        call_id, status, text, exit_code=exit_code, duration_ms=duration, refused_by=refuser
    )


def _outcome(facts: Extensions, exit_code: int | None) -> tuple[Status, Refuser | None]:
    given = (facts.failure and facts.failure.reason, facts.result and facts.result.failure_reason)
    reasons = [_name_of(reason) for reason in given if reason]
    for reason, outcome in _BY_REASON.items():
        if reason in reasons:
            return outcome
    if reasons or exit_code:  # `success` is true even for a command that failed
        return "error", None
    return ("ok" if facts.result and facts.result.success else "unknown"), None


def _name_of(reason: Any) -> object:
    """A reason with details is an object whose one key is its name."""
    return next(iter(reason)) if isinstance(reason, dict) else reason


def _duration(timing: Timing) -> int | None:
    if timing.duration_ms is not None:
        return whole_milliseconds(timing.duration_ms)
    return milliseconds_between(parse_time(timing.started_at), parse_time(timing.finished_at))
