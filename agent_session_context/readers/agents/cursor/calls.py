"""Cursor's tool calls and their results, as its stores and the desktop's bubbles record them."""

from collections.abc import Iterable, Mapping
from typing import Any

import msgspec
from msgspec.structs import replace

from agent_session_context.model.messages import (
    Call,
    Part,
    Plan,
    Refuser,
    Result,
    Status,
    ToolClass,
)
from agent_session_context.readers.agents.cursor.records import BubbleCall
from agent_session_context.readers.parsing.tools import MergedTodos, Tool, make_call, patched_paths
from agent_session_context.readers.storage.decoding import embedded_json

_PATH = ("path", "file_path", "target_file", "targetFile", "relativeWorkspacePath")
_FOLDER = (*_PATH, "target_directory", "targetDirectory")
_PLAN_TOOLS = ("CreatePlan", "create_plan")
_TODO_TOOLS = ("TodoWrite", "todo_write")

TOOLS = {
    **dict.fromkeys(
        ("Shell", "run_terminal_command_v2", "run_terminal_cmd"), Tool("shell", ("command",))
    ),
    **dict.fromkeys(("Read", "ReadFile", "read_file_v2", "read_file"), Tool("file_read", _PATH)),
    **dict.fromkeys(
        ("Grep", "rg", "Glob", "LS", "SemanticSearch", "grep", "list_dir", "glob_file_search"),
        Tool("file_search", _FOLDER),
    ),
    **dict.fromkeys(("Write", "write"), Tool("file_write", _PATH)),
    **dict.fromkeys(
        ("StrReplace", "Delete", "edit_file_v2", "edit_file", "delete_file", "search_replace"),
        Tool("file_edit", _PATH),
    ),
    **dict.fromkeys(("Task", "Subagent", "task_v2"), Tool("delegate")),
    **dict.fromkeys(("WebSearch", "web_search"), Tool("web_search")),
    **dict.fromkeys(_TODO_TOOLS, Tool("other")),
    **dict.fromkeys(_PLAN_TOOLS, Tool("other", plan_key="todos")),
    "EditNotebook": Tool("file_edit", ("target_notebook", *_PATH)),
    "ApplyPatch": Tool("file_edit", _PATH),
    "WebFetch": Tool("web_fetch", ("url",)),
    "CallMcpTool": Tool("mcp"),
}

_CASES: dict[str, Status] = {
    "success": "ok",
    "failure": "error",
    "rejected": "rejected",
    "permissionDenied": "rejected",
    **dict.fromkeys(("timeout", "spawnError", "error", "toolNotFound", "serverNotFound"), "error"),
    **dict.fromkeys(("fileNotFound", "notFile", "invalidFile", "fileBusy"), "error"),
    **dict.fromkeys(("readPermissionDenied", "writePermissionDenied"), "error"),
}
_BUBBLE_STATUSES: dict[str | None, Status] = {
    "completed": "ok",
    "error": "error",
    "cancelled": "interrupted",
    "loading": "pending",
}


class Calls:
    """Reads one session's calls. `servers` gives the name for an MCP server's identifier."""

    def __init__(self, cwd: str | None, servers: Mapping[str, str]) -> None:
        self._cwd = cwd
        self._servers = servers
        self._todos = MergedTodos(merges_by_default=False)

    def call(self, call_id: str, name: str | None, arguments: Any) -> Call:
        """One tool use."""
        call = make_call(TOOLS, call_id, name or "unknown", arguments, self._cwd)
        if name in _TODO_TOOLS:
            return replace(call, plan=self._todos.after(arguments))
        if name == "ApplyPatch":  # the key that holds the patch varies with the model
            values = arguments.values() if isinstance(arguments, dict) else [arguments]
            patch = "\n".join(value for value in values if isinstance(value, str))
            return replace(call, edits=patched_paths(patch, self._cwd) or call.edits)
        match name, arguments:
            case "CallMcpTool", {"server": str(server), "toolName": str(tool)}:
                return replace(call, mcp_server=self._servers.get(server, server), mcp_tool=tool)
        return call


def plans_in(parts: Iterable[Part]) -> list[Plan]:
    """The plans that a reply's calls write. Such a call succeeds before the person has judged."""
    given = (part.input for part in parts if isinstance(part, Call) and part.name in _PLAN_TOOLS)
    texts = (arguments.get("plan") for arguments in given if isinstance(arguments, dict))
    return [Plan(text) for text in texts if text and isinstance(text, str)]


def stored_result(
    call_id: str | None, value: object, output: dict[str, Any], tool_class: ToolClass | None
) -> Result:
    """A `tool-result` block, whose message's `output` has one key that names the case."""
    case = next((key for key in output if key in _CASES), None)
    if case is None:
        return Result(call_id, "unknown", result_text(value))
    status, body = _CASES[case], _as_object(output[case])
    if status == "rejected":
        by_person = str(body.get("reason")).startswith("User rejected")
        refuser: Refuser = "person" if by_person else "rule"
        return Result(call_id, status, result_text(value), refused_by=refuser)
    code = _exit_code(body)
    if case == "failure" and body.get("aborted") is True:
        status = "interrupted"
    elif case == "success" and (code or body.get("isError") is True):
        status = "error"
    elif case == "success" and tool_class == "shell" and not output.get("isBackground"):
        code = 0  # protobuf's JSON leaves a zero out
    return Result(call_id, status, result_text(value), exit_code=code)


def bubble_result(call_id: str, recorded: BubbleCall) -> Result:
    """The outcome that a bubble keeps beside its call."""
    body = _as_object(embedded_json(recorded.result))
    output = body.get("output")
    kept = output if isinstance(output, str) else recorded.result or recorded.error
    text = None if kept is None else result_text(kept)
    if recorded.user_decision == "rejected" or body.get("rejected") is True:
        return Result(call_id, "rejected", text, refused_by="person")
    status, code = _BUBBLE_STATUSES.get(recorded.status, "unknown"), _exit_code(body)
    return Result(call_id, "error" if status == "ok" and code else status, text, exit_code=code)


def result_text(value: object) -> str:
    """A result as text, though it may have been recorded as blocks or as any object."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list):
        texts = [_as_object(block).get("text") for block in value]
        if all(isinstance(text, str) for text in texts):
            return "\n".join(map(str, texts))
    return msgspec.json.encode(value).decode()


def _as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _exit_code(body: dict[str, Any]) -> int | None:
    code = body.get("exitCode")
    return code if type(code) is int and abs(code) < 2**32 else None
