"""Gemini CLI's tools, and how each call ended."""

import re
from datetime import datetime

from agent_session_context.model.messages import Call, Plan, Refuser, Result, Status, Words
from agent_session_context.readers.agents.gemini.records import ToolCall, blocks_of
from agent_session_context.readers.parsing.edits import file_name
from agent_session_context.readers.parsing.gemini_parts import (
    COMMON_TOOLS,
    PROPOSAL,
    SHELL,
    Display,
    FunctionResponse,
    exit_in,
    text_in,
    without_hook_output,
)
from agent_session_context.readers.parsing.scalars import milliseconds_between, parse_time
from agent_session_context.readers.parsing.tools import Tool, absolute, make_call
from agent_session_context.readers.storage.decoding import embedded_json

_QUESTION = "ask_user"
TOOLS = {
    **COMMON_TOOLS,
    "write_todos": Tool("other", plan_key="todos"),
    "google_web_search": Tool("web_search"),
    "activate_skill": Tool("skill"),
    **dict.fromkeys(
        ("invoke_agent", "delegate_to_agent", "codebase_investigator", "cli_help", "generalist"),
        Tool("delegate"),
    ),
    **dict.fromkeys(("list_background_processes", "read_background_output"), Tool("shell_control")),
    **dict.fromkeys((_QUESTION, "complete_task", "update_topic"), Tool("other")),
}

_STATUSES: dict[str | None, Status] = {
    "success": "ok",
    "error": "error",
    "cancelled": "interrupted",
    **dict.fromkeys(("validating", "scheduled", "awaiting_approval", "executing"), "pending"),
}
_REFUSED = "User denied execution"
_DENIED = re.compile(
    r"Tool execution (?:blocked: |denied by policy"
    r'|for "[^"]*" (?:denied by policy|requires user confirmation))'
)
_DROPPED = "[Operation Cancelled] Reason: User cancelled operation"
# These calls are a `success` whatever the person chose.
_DECLINED = {
    PROPOSAL: ("Plan rejected.", "User cancelled the plan approval dialog."),
    _QUESTION: ("User dismissed ask_user dialog",),
}
_INVALID_PLAN = "Error: Invalid plan"
_PLAN_FEEDBACK = re.compile(
    r"Plan rejected\. User feedback: (.+)\n\nThe plan is stored at: ", re.DOTALL
)


class PlanFiles:
    """Tracks the latest Markdown file written, since a plan is proposed by its file name."""

    def __init__(self) -> None:
        self._latest: Display | None = None

    def note(self, recorded: ToolCall) -> None:
        """Take a call that has ended. Plan mode allows no other file to be written."""
        display = recorded.result_display
        if isinstance(display, Display) and (display.file_path or "").endswith(".md"):
            self._latest = display

    def proposed_by(self, call: Call) -> list[Plan]:
        """The plan that the call proposes, if it does."""
        if call.name != PROPOSAL or not isinstance(call.input, dict) or self._latest is None:
            return []
        named = str(call.input.get("plan_filename") or call.input.get("plan_path"))
        text, path = self._latest.new_content, self._latest.file_path or ""
        return (
            [Plan(text, call.id, path=path)] if text and file_name(named) == file_name(path) else []
        )


def call_of(recorded: ToolCall, cwd: str | None) -> Call:
    """Parse the request in a recorded tool call."""
    return make_call(TOOLS, recorded.id, recorded.name or "unknown", recorded.args, cwd)


def result_of(recorded: ToolCall, cwd: str | None, asked_at: datetime | None) -> Result:
    """Parse the call's current result. `asked_at` is None if the request's time is unknown."""
    blocks = blocks_of(recorded.result)
    responses = (block.function_response for block in blocks if block.function_response)
    response = next(responses, FunctionResponse())
    status = _STATUSES.get(recorded.status, "unknown")
    if refuser := _refuser(recorded.name, status, response):
        status = "rejected"
    elif recorded.name == PROPOSAL and recorded.result_display == _INVALID_PLAN:
        status = "error"
    exit_code, display = None, recorded.result_display
    if recorded.name == SHELL and status in ("ok", "error"):
        exit_code, failed = exit_in(response.text, display)
        status = "error" if failed else status
    edited = display.file_path if isinstance(display, Display) else None
    return Result(
        recorded.id,
        status,
        (text_in(blocks) or None) if response.text is None else response.text,
        exit_code=exit_code,
        duration_ms=milliseconds_between(asked_at, parse_time(recorded.timestamp)),
        refused_by=refuser,
        edits=(absolute(edited, cwd),) if edited else (),
        cancelled=response.error.startswith(_DROPPED),
    )


def feedback_and_answers(name: str | None, result: Result) -> list[Words]:
    """What the person answered to the agent's questions, or typed when rejecting its plan."""
    if name == PROPOSAL and (feedback := _PLAN_FEEDBACK.match(result.text or "")):
        return [Words(feedback[1], "feedback")]
    if name != _QUESTION:
        return []
    match embedded_json(without_hook_output(result.text or "")):
        case {"answers": dict(answers)}:
            return [
                Words(text, "answer") for text in answers.values() if text and type(text) is str
            ]
    return []


def _refuser(name: str | None, status: Status, response: FunctionResponse) -> Refuser | None:
    if status == "error":
        return "rule" if _DENIED.match(response.error) else None
    if status == "interrupted":
        return "person" if _REFUSED in response.error else None
    return "person" if (response.text or "").startswith(_DECLINED.get(name or "", ())) else None
