"""Cursor's tools, under the names of its stores and of the desktop's bubbles."""

from collections.abc import Iterable, Mapping
from typing import Any

from msgspec.structs import replace

from agent_session_context.model.messages import Call, Part, Plan
from agent_session_context.readers.parsing.tools import MergedTodos, Tool, make_call, patched_paths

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
