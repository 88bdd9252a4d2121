"""Amp's tools, and how each call ended."""

import msgspec

from agent_session_context.model.messages import Result, Status
from agent_session_context.readers.agents.amp.records import Block, Run
from agent_session_context.readers.parsing.tools import Tool

_PATH = ("path", "file_path")
TOOLS = {
    "Read": Tool("file_read", _PATH),
    "create_file": Tool("file_write", _PATH),
    "apply_patch": Tool("file_edit", ("patchText",)),
    "read_web_page": Tool("web_fetch", ("url",)),
    "web_search": Tool("web_search"),
    "skill": Tool("skill"),
    "todo_write": Tool("other", plan_key="todos"),
    "todo_read": Tool("other"),
    **dict.fromkeys(("Bash", "shell_command"), Tool("shell", ("cmd", "command"))),
    **dict.fromkeys(("edit_file", "undo_edit", "format_file"), Tool("file_edit", _PATH)),
    **dict.fromkeys(("Grep", "glob", "finder", "list_directory"), Tool("file_search", _PATH)),
    **dict.fromkeys(("Task", "oracle", "librarian"), Tool("delegate")),
}

_STATUSES: dict[str | None, Status] = {
    "done": "ok",
    "error": "error",
    "rejected-by-user": "rejected",
    **dict.fromkeys(("cancelled", "cancellation-requested"), "interrupted"),
    **dict.fromkeys(("in-progress", "queued", "blocked-on-user"), "pending"),
}
_TEXT_KEYS = ("output", "content", "diff", "text", "message")


def result_of(block: Block) -> Result:
    """A `tool_result` block, in Amp's own shape or in Anthropic's."""
    run = block.run or Run("error" if block.is_error else "done", block.content)
    status = _STATUSES.get(run.status, "unknown")
    facts = run.result if isinstance(run.result, dict) else {}
    exit_code = facts.get("exitCode") if type(facts.get("exitCode")) is int else None
    if status == "ok" and (facts.get("success") is False or (exit_code or 0) > 0):
        status = "error"
    if exit_code is not None and exit_code < 0:  # the command's code was not learned
        status, exit_code = "unknown" if status == "ok" else status, None
    return Result(
        block.call_id or block.tool_use_id,
        status,
        text_of(run.error if run.result is None else run.result),
        exit_code=exit_code,
        refused_by="person" if status == "rejected" else None,
    )


def text_of(value: object) -> str | None:
    """The text of a result or an error, which may be a string, a list or an object."""
    if value is None or isinstance(value, str):
        return value
    if isinstance(value, list):
        return "\n".join(_text_of_item(item) for item in value)
    return _text_of_item(value)


def _text_of_item(item: object) -> str:
    candidates = [item.get(key) for key in _TEXT_KEYS] if isinstance(item, dict) else [item]
    text = next((value for value in candidates if isinstance(value, str)), None)
    return msgspec.json.encode(item).decode() if text is None else text
