"""Antigravity's tools."""

import re
from typing import Any

from msgspec.structs import replace

from agent_session_context.model.messages import Call
from agent_session_context.readers.agents.antigravity.records import ToolCall
from agent_session_context.readers.parsing.tools import Tool, make_call
from agent_session_context.readers.storage.decoding import embedded_json

TOOLS = {
    "run_command": Tool("shell", ("CommandLine",)),
    "view_file": Tool("file_read", ("AbsolutePath",)),
    "view_file_outline": Tool("file_read", ("AbsolutePath",)),
    "list_dir": Tool("file_search", ("DirectoryPath",)),
    "grep_search": Tool("file_search", ("SearchPath",)),
    "find_by_name": Tool("file_search", ("SearchDirectory",)),
    "write_to_file": Tool("file_write", ("TargetFile",)),
    "replace_file_content": Tool("file_edit", ("TargetFile",)),
    "multi_replace_file_content": Tool("file_edit", ("TargetFile",)),
    "read_url_content": Tool("web_fetch", ("Url",)),
    "search_web": Tool("web_search"),
    "call_mcp_tool": Tool("mcp"),
    **dict.fromkeys(("command_status", "send_command_input"), Tool("shell_control")),
    **dict.fromkeys(("invoke_subagent", "browser_subagent"), Tool("delegate")),
}

_OWN_NOTES = re.compile(r"\.gemini[\\/]antigravity[^\\/]*[\\/]brain[\\/]")


def read_call(call_id: str, recorded: ToolCall, cwd: str | None, *, encoded: bool) -> Call:
    """One call. `encoded` says that each argument is JSON text, as in the shortened log."""
    arguments = recorded.args
    if encoded and isinstance(arguments, dict):
        arguments = {key: embedded_json(value) for key, value in arguments.items()}
    call = make_call(TOOLS, call_id, recorded.name or "unknown", arguments, cwd)
    if call.name == "call_mcp_tool":
        server, tool = text_argument(call, "ServerName"), text_argument(call, "ToolName")
        return replace(call, mcp_server=server, mcp_tool=tool)
    if _argument(call, "IsArtifact") in (True, "true") or any(map(is_own_note, call.edits)):
        return replace(call, edits=())
    return call


def is_own_note(path: str) -> bool:
    """Whether a path is in one of the agent's own folders, and so no part of the project."""
    return _OWN_NOTES.search(path) is not None


def text_argument(call: Call, key: str) -> str | None:
    """An argument, if it is text."""
    value = _argument(call, key)
    return value if isinstance(value, str) else None


def _argument(call: Call, key: str) -> Any:
    return call.input.get(key) if isinstance(call.input, dict) else None
