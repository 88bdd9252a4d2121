"""Parses Antigravity's tool calls and results, and tracks its task list and plan files.

How a call ended is mostly recorded as fixed wording above its output.
"""

import re
from typing import Any

from msgspec.structs import replace

from agent_session_context.model.messages import (
    Call,
    Plan,
    PlanItem,
    Refuser,
    Result,
    Status,
    Words,
    byte_size,
)
from agent_session_context.readers.agents.antigravity.prompts import PLAN_FILE
from agent_session_context.readers.agents.antigravity.records import StepRecord, ToolCall
from agent_session_context.readers.parsing.edits import file_name, text_after
from agent_session_context.readers.parsing.scalars import milliseconds_between, parse_time
from agent_session_context.readers.parsing.tools import Tool, make_call, plan_items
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

_HEADER = re.compile(r"Created At: (.*)(?:\nCompleted At: (.*))?\n?")
_OUTPUT = re.compile(r"^\t*(?:Output|Stdout|Stderr):", re.MULTILINE)
_FAILED = "Encountered error in step execution"
_EXITED = re.compile(r"The command (?:failed with exit code:|exited with code) (-?\d{1,10})\b")
_SUCCEEDED = "The command completed successfully."
_ALTERNATIVE = "The following instruction was provided by the user as an alternative:"

_TASK_FILE = "task.md"
_ITEM = re.compile(r"^[ \t]*[-*] `?\[([ /xX])\]`? (.+)$", re.MULTILINE)
_STATUSES = {" ": "pending", "/": "in_progress", "x": "completed", "X": "completed"}


class TaskList:
    """Tracks `task.md` through the calls that write it, to give the list at each point."""

    def __init__(self) -> None:
        self._text = ""

    def after(self, call: Call) -> tuple[PlanItem, ...] | None:
        """The whole list after a successful call; None if the call did not change it."""
        if not _writes(call, _TASK_FILE):
            return None
        self._text = text_after(call, _TASK_FILE, self._text) or self._text
        steps = [
            {"content": text.partition("<!--")[0].strip(), "status": _STATUSES[mark]}
            for mark, text in _ITEM.findall(self._text)
        ]
        return plan_items(steps) or None


class PlanFile:
    """Tracks the plan file that the agent writes for the person to review."""

    def __init__(self) -> None:
        self.is_approved = False
        self._text: str | None = None

    def after(self, call: Call) -> list[Plan]:
        """The plan that a successful call proposes. Edits to an approved one propose nothing."""
        if not _writes(call, PLAN_FILE):
            return []
        self._text = text_after(call, PLAN_FILE, self._text)
        self.is_approved &= call.tool_class != "file_write"
        return [Plan(self._text)] if self._text and not self.is_approved else []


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
    """Whether a path is in one of the agent's own folders, outside the project."""
    return _OWN_NOTES.search(path) is not None


def text_argument(call: Call, key: str) -> str | None:
    """An argument, if it is text."""
    value = _argument(call, key)
    return value if isinstance(value, str) else None


def read_result(step: StepRecord, call: Call) -> Result:
    """The result step that answers this call."""
    content = step.content or ""
    header = _HEADER.match(content)
    text = content[header.end() :] if header else content
    is_command = call.tool_class in ("shell", "shell_control") or step.type == "RUN_COMMAND"
    verdict = _verdict_lines(text, is_command=is_command)
    code = step.exit_code
    if code is None and is_command:
        code = _exit_code(verdict)
    status, refuser = _failure(step, verdict) or (_ordinary_status(step, call, code), None)
    return Result(
        call.id,
        status,
        text or step.error or "",
        size=byte_size(content) if header else None,
        exit_code=code,
        duration_ms=_duration(header[1], header[2]) if header else None,
        refused_by=refuser,
        truncated=step.is_shortened,
    )


def refusal_feedback(step: StepRecord, result: Result) -> list[Words]:
    """What the person typed when refusing the call."""
    if result.status != "rejected":
        return []
    said = ((text or "").partition(_ALTERNATIVE)[2].strip() for text in (result.text, step.error))
    feedback = next(filter(None, said), None)
    return [Words(feedback, "feedback")] if feedback else []


def _argument(call: Call, key: str) -> Any:
    return call.input.get(key) if isinstance(call.input, dict) else None


def _verdict_lines(text: str, *, is_command: bool) -> list[str]:
    """The client's status lines. File content has no `Output:` header, so only line one counts."""
    output = _OUTPUT.search(text)
    above = text[: output.start()] if output else text
    lines = above.lstrip().split("\n") if is_command else [above.lstrip().partition("\n")[0]]
    return [line.strip() for line in lines]


def _failure(step: StepRecord, verdict: list[str]) -> tuple[Status, Refuser | None] | None:
    stated = [line.removeprefix(_FAILED) for line in verdict if line.startswith(_FAILED)]
    if step.status == "ERROR" or step.type == "ERROR_MESSAGE":
        stated += [(step.error or "").removeprefix(_FAILED), *verdict[:1]]
    reasons = [reason.lstrip(": ").lower() for reason in stated]
    if any(reason.startswith("user denied permission") for reason in reasons):
        return "rejected", "person"
    is_bare_denial = verdict[0].startswith("tool call denied")
    if is_bare_denial or any("tool call denied" in reason for reason in reasons):
        return "rejected", "rule"
    was_cancelled = any(reason.startswith("user cancelled") for reason in reasons)
    if was_cancelled or (step.status or "").startswith("CANCEL"):
        return "interrupted", None
    return ("error", None) if stated else None


def _exit_code(verdict: list[str]) -> int | None:
    for line in verdict:
        if exited := _EXITED.match(line):
            return int(exited[1])
        if line.startswith(_SUCCEEDED):
            return 0
    return None


def _ordinary_status(step: StepRecord, call: Call, exit_code: int | None) -> Status:
    if exit_code is not None:
        return "error" if exit_code else "ok"
    if step.status != "DONE":
        return "pending"
    return "unknown" if call.tool_class == "shell" else "ok"  # it may run on in the background


def _duration(created: str, completed: str | None) -> int | None:
    start, end = parse_time(created.strip()), parse_time(completed and completed.strip())
    return milliseconds_between(start, end)


def _writes(call: Call, name: str) -> bool:
    """A call that has `edits` changes a file of the project, whatever its name."""
    return not call.edits and file_name(text_argument(call, "TargetFile") or "") == name
