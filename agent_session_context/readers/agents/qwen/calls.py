"""Qwen Code's tools, and how each call ended."""

import re

import msgspec

from agent_session_context.model.messages import Call, Plan, Refuser, Result, Status, Words
from agent_session_context.readers.agents.qwen.records import Outcome
from agent_session_context.readers.parsing.gemini_parts import (
    COMMON_TOOLS,
    PROPOSAL,
    SHELL,
    Display,
    FunctionCall,
    FunctionResponse,
    exit_in,
)
from agent_session_context.readers.parsing.scalars import whole_milliseconds
from agent_session_context.readers.parsing.tools import Tool, absolute, make_call

_QUESTION = "ask_user_question"
TOOLS = {
    **COMMON_TOOLS,
    "edit": Tool("file_edit", ("file_path",)),
    "notebook_edit": Tool("file_edit", ("notebook_path",)),
    "todo_write": Tool("other", plan_key="todos"),
    "web_search": Tool("web_search"),
    "skill": Tool("skill"),
    **dict.fromkeys(("agent", "task"), Tool("delegate")),
    **dict.fromkeys((_QUESTION, "tool_search"), Tool("other")),
}

_WRAPPER = "tool_call"
_CANCELLED = "[Operation Cancelled]"
_REFUSED = f"{_CANCELLED} Reason: User did not allow tool call"
# These calls are a `success` whatever the person chose.
_DECLINED = {
    PROPOSAL: ("Plan execution was not approved",),
    _QUESTION: ("User declined to answer",),
}
_PLAN_LEFT = ("Plan exit was cancelled",)
_ANSWERS = "User has provided the following answers:\n"
_ANSWER_START = re.compile(r"\n\*\*[^\n]+?\*\*: ")


def call_of(asked: FunctionCall, cwd: str | None) -> Call:
    """Parse a `functionCall`. A call through the wrapper tool is classed as the inner tool."""
    name, arguments = asked.name or "unknown", asked.args
    if name == _WRAPPER and isinstance(arguments, dict) and isinstance(arguments.get("name"), str):
        inner = make_call(TOOLS, asked.id, arguments["name"], arguments.get("arguments"), cwd)
        return msgspec.structs.replace(inner, name=name, input=arguments)
    return make_call(TOOLS, asked.id, name, arguments, cwd)


def plan_in(call: Call) -> list[Plan]:
    """The plan that the call proposes, if any."""
    text = (
        call.input.get("plan") if call.name == PROPOSAL and isinstance(call.input, dict) else None
    )
    return [Plan(text, call.id)] if text and isinstance(text, str) else []


def answers_in(response: FunctionResponse, outcome: Outcome | None) -> list[Words]:
    """The person's answers. What was shown is preferred, since a hook may add to what was sent."""
    shown = outcome.result_display if outcome else None
    text = shown.text if isinstance(shown, Display) else shown
    text = text if isinstance(text, str) else response.text or ""
    if response.name != _QUESTION or not text.startswith(_ANSWERS):
        return []
    return [Words(answer, "answer") for answer in _ANSWER_START.split(text)[1:] if answer.strip()]


def result_of(response: FunctionResponse, outcome: Outcome | None, cwd: str | None) -> Result:
    """A `functionResponse`, with its record's `toolCallResult` if that is about the same call."""
    if outcome is None or (outcome.call_id and response.id and outcome.call_id != response.id):
        outcome = Outcome()
    display = outcome.result_display if isinstance(outcome.result_display, Display) else Display()
    status, refuser = _status(response, outcome)
    exit_code = display.exit_code
    if exit_code is None and response.name == SHELL and status in ("ok", "error"):
        exit_code, failed = exit_in(response.text)  # 0.15 calls any command that ran a success
        status = "error" if failed else status
    return Result(
        response.id or outcome.call_id,
        status,
        response.text,
        exit_code=exit_code,
        duration_ms=whole_milliseconds(outcome.duration_ms),
        refused_by=refuser,
        truncated=bool(display.truncated),
        edits=(absolute(display.file_path, cwd),) if display.file_path else (),
        cancelled=status == "interrupted" and outcome.execution_status == "not_started",
    )


def _status(response: FunctionResponse, outcome: Outcome) -> tuple[Status, Refuser | None]:
    """A subagent's results have no `status`, so there the error's first words decide."""
    text = response.text or ""
    if response.error.startswith(_REFUSED) or text.startswith(
        _DECLINED.get(response.name or "", ())
    ):
        return "rejected", "person"
    if outcome.status == "cancelled" or response.error.startswith(_CANCELLED):
        return "interrupted", None
    if response.name == PROPOSAL and text.startswith(_PLAN_LEFT):
        return "interrupted", None
    if outcome.error_type == "execution_denied":
        return "rejected", "rule"
    return ("error" if outcome.status == "error" or response.error else "ok"), None
