"""Completion items: Codex's typed record of what really ran."""

from typing import Any

from agent_session_context.model.messages import Result, Status
from agent_session_context.readers.agents.codex.outputs import parse_notice
from agent_session_context.readers.agents.codex.records import Change, Item, ParsedCommand
from agent_session_context.readers.parsing.tools import absolute, command_line, path_from_uri

COMMANDS = ("CommandExecution", "exec_command_end")
PATCHES = ("FileChange", "patch_apply_end")
MCP_CALLS = ("McpToolCall", "mcp_tool_call_end")
LOOKUPS = ("WebSearch", "ImageView")
RAN = frozenset({*COMMANDS, *PATCHES, *MCP_CALLS, *LOOKUPS})


def item_result(item: Item, call_id: str | None, cwd: str | None) -> Result:
    """The outcome that an item records."""
    if (error := _error(item)) and (notice := parse_notice(error)).status:
        refuser, cancelled = notice.refused_by, notice.cancelled
        return Result(call_id, notice.status, error, refused_by=refuser, cancelled=cancelled)
    status = _status(item)
    cwd = path_from_uri(item.cwd) if item.cwd else cwd
    took = item.duration
    return Result(
        call_id,
        status,
        error or _output(item),
        exit_code=item.exit_code,
        duration_ms=took.secs * 1000 + took.nanos // 1_000_000 if took else None,
        refused_by="person" if status == "rejected" else None,
        reads=_reads(item.parsed_cmd, cwd) if item.parsed_cmd else (),
        edits=_edits(item.changes, cwd) if item.changes else (),
    )


def item_request(item: Item) -> tuple[str, Any]:
    """The name and input of the tool that a script must have called to leave this item."""
    if item.type in COMMANDS:
        return "exec_command", {"cmd": command_line(item.command)}
    if item.type in PATCHES:
        changes = (item.changes or {}).items()
        return "apply_patch", {"changes": {path: change.diff() for path, change in changes}}
    if item.type in MCP_CALLS:
        asked = item.invocation or item
        return f"mcp__{asked.server}__{asked.tool}", asked.arguments
    if item.type == "ImageView":
        return "view_image", {"path": path_from_uri(item.path or "")}
    return "web_search", {"query": item.query}


def spawned_ids(item: Item) -> list[str]:
    """The threads that this item or event says were started."""
    if item.agent_thread_id:  # it also tells of messages, which may go to a parent or a sibling
        return [item.agent_thread_id] if item.kind in ("started", None) else []
    if item.tool == "spawn_agent":
        return item.receiver_thread_ids or []
    return [item.new_thread_id] if item.new_thread_id else []


def _reads(commands: list[ParsedCommand], cwd: str | None) -> tuple[str, ...]:
    return tuple(absolute(part.path, cwd) for part in commands if part.type == "read" and part.path)


def _edits(changes: dict[str, Change], cwd: str | None) -> tuple[str, ...]:
    """A move changes both of its ends."""
    ends = (end for path, change in changes.items() for end in (path, change.move_path))
    return tuple(absolute(end, cwd) for end in ends if end)


def _status(item: Item) -> Status:
    if item.status == "declined":
        return "rejected"
    result = _mcp_result(item)
    failed = item.status == "failed" or item.success is False or item.exit_code
    return "error" if failed or result.get("isError") or "Err" in result else "ok"


def _error(item: Item) -> str | None:
    """Why an MCP call gave no result."""
    error = item.error.get("message") if isinstance(item.error, dict) else None
    error = error or _mcp_result(item).get("Err")
    return error if isinstance(error, str) else None


def _output(item: Item) -> str | None:
    if item.type in COMMANDS:
        return item.aggregated_output
    if item.type in PATCHES:
        return (item.stdout or "") + (item.stderr or "")
    blocks = _mcp_result(item).get("content")
    if not isinstance(blocks, list):
        return None
    return "\n".join(str(block.get("text", "")) for block in blocks if isinstance(block, dict))


def _mcp_result(item: Item) -> dict[str, Any]:
    """The older event wraps it as `{"Ok": …}` or `{"Err": …}`."""
    result = item.result.get("Ok", item.result) if isinstance(item.result, dict) else None
    return result if isinstance(result, dict) else {}
