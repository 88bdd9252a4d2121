"""Parses Copilot CLI's tool calls and results, with the feedback and answers in them."""

import re
from collections.abc import Iterable
from typing import NamedTuple

import msgspec

from agent_session_context.model.messages import Call, Part, Plan, Refuser, Result, Status, Words
from agent_session_context.readers.agents.copilot.records import (
    PLAN,
    SESSIONS,
    Data,
    Error,
    Outcome,
    ToolRequest,
)
from agent_session_context.readers.parsing.content import last_line
from agent_session_context.readers.parsing.edits import text_after
from agent_session_context.readers.parsing.tools import Tool, absolute, make_call

_QUESTION, _PROPOSAL = "ask_user", "exit_plan_mode"
TOOLS = {
    "view": Tool("file_read", ("path",)),
    "create": Tool("file_write", ("path",)),
    "edit": Tool("file_edit", ("path",)),
    "apply_patch": Tool("file_edit", ("input", "patch")),
    "web_fetch": Tool("web_fetch", ("url",)),
    "web_search": Tool("web_search"),
    "task": Tool("delegate"),
    "skill": Tool("skill"),
    **dict.fromkeys(("bash", "powershell"), Tool("shell", ("command",))),
    **dict.fromkeys(("grep", "rg", "glob"), Tool("file_search", ("path",))),
    **dict.fromkeys(("sql", _QUESTION, _PROPOSAL, "report_intent", "task_complete"), Tool("other")),
    **{
        f"{verb}_{shell}": Tool("shell_control")
        for verb in ("read", "write", "stop", "list")
        for shell in ("bash", "powershell")
    },
}

_ERROR_REFUSERS: dict[object, Refuser] = {"rejected": "person", "denied": "rule"}
_ABORTED = (
    *("Tool execution was aborted", "Tool execution was cancelled"),
    "The execution of this tool, or a previous tool was interrupted",
)
_EXITED = re.compile(r"<[^<>]*\b(?:exited|completed) with exit code (-?\d{1,10})>")
_STILL_RUNNING = re.compile(r"<command [^<>]*?\bshellId: ([^\s>]+).*>")
_OWN_FILE = re.compile(rf"[\\/]{SESSIONS}[\\/][0-9a-f-]{{36}}[\\/]")

_REFUSED = "The user rejected this tool call"
_PLAN_DECLINED = "Plan not approved."

_FEEDBACK = f"{_REFUSED}. User feedback: "
_PLAN_FEEDBACK = f"{_PLAN_DECLINED} User feedback:\n\n"
_PLAN_TRAILER = "\n\nPlease update the plan based on this feedback"
_NO_FEEDBACK = "User requested changes but did not provide specific feedback."
_ANSWER = re.compile(r"User (?:responded|selected): (.+)", re.DOTALL)
_FORM = "User responded:\n"
_FIELD = re.compile(r"^([^\n:]+): ", re.MULTILINE)


class TodoCall(NamedTuple):
    """A call that used the to-do list, and the number of the event in which it began."""

    id: str
    started_in: int


class CallTracker:
    """Tracks one agent's calls, since stops and refusals are recorded apart from results."""

    def __init__(self) -> None:
        self.delegations: dict[str | None, int] = {}
        """The calls that may start a subagent, each with the index of the message that asked."""
        self.running: dict[str | None, Call] = {}
        self.last_todo_call: TodoCall | None = None
        self._started: set[str | None] = set()
        self._ended_early: dict[str | None, Result] = {}
        """Refusals and stops, which outlast the failure that may be written after them."""
        self._with_feedback: set[str | None] = set()
        self._todo_calls: dict[str | None, TodoCall] = {}
        self._background: dict[str, tuple[str | None, list[str]]] = {}
        """By its shell, each call whose command ran on after it returned, and the output so far."""
        self._plan: str | None = None

    def ask(self, request: ToolRequest, index: int, cwd: str | None) -> Call:
        """Parse one of a reply's `toolRequests`."""
        call_id, name = request.tool_call_id, request.name or "unknown"
        call = make_call(TOOLS, call_id, name, request.arguments, cwd)
        if (server := request.mcp_server_name) is not None:
            tool = request.mcp_tool_name or name.removeprefix(f"{server}-")
            call = msgspec.structs.replace(call, tool_class="mcp", mcp_server=server, mcp_tool=tool)
        if call.tool_class in ("delegate", "skill", None):
            self.delegations[call_id] = index
        self.running[call_id] = call
        self._ended_early.pop(call_id, None)
        if any(map(_OWN_FILE.search, call.edits)):
            return msgspec.structs.replace(call, edits=_in_project(call.edits))
        return call

    def plans(self, calls: list[Call]) -> list[Plan]:
        """The plans that these calls propose: the plan's file as it stands, or else its summary."""
        texts = (
            (self._plan or _argument(c, "summary"), c.id) for c in calls if c.name == _PROPOSAL
        )
        return [Plan(text, call_id) for text, call_id in texts if text]

    def start(self, data: Data, index: int) -> None:
        """Take a `tool.execution_start`."""
        self._started.add(data.tool_call_id)
        query = data.arguments.get("query") if isinstance(data.arguments, dict) else None
        if data.tool_call_id and data.tool_name == "sql" and "todos" in str(query).lower():
            self._todo_calls[data.tool_call_id] = TodoCall(data.tool_call_id, index)

    def refusal(self, data: Data) -> list[Part]:
        """Parse a `permission.completed`: for a denial, the result and any typed feedback."""
        call_id, outcome = data.tool_call_id, data.result or Outcome()
        kind = outcome.kind or ""
        if not (call_id and (kind == "cancelled" or kind.startswith("denied-"))):
            return []
        refuser: Refuser = "person" if kind == "cancelled" or kind.endswith("by-user") else "rule"
        result = self._ended_early[call_id] = Result(call_id, "rejected", refused_by=refuser)
        self.running.pop(call_id, None)
        if not outcome.feedback:
            return [result]
        self._with_feedback.add(call_id)
        return [result, Words(outcome.feedback, "feedback")]

    def complete(self, data: Data, cwd: str | None) -> list[Part]:
        """Parse a `tool.execution_complete`: its result, then any parts derived from it."""
        call_id = data.tool_call_id
        call = self.running.pop(call_id, None)
        result = _result(data, call, self._ended_early.pop(call_id, None), cwd)
        self._started.discard(call_id)
        if (todo_call := self._todo_calls.pop(call_id, None)) and result.status == "ok":
            self.last_todo_call = todo_call
        if result.refused_by == "person" and call_id not in self._with_feedback:
            return [result, *_feedback_in(result.text or "")]
        if not data.success:
            return [result]
        if call is None or call.name == _QUESTION:  # a line that is read alone has no call
            details = data.result.detailed_content if data.result else None
            return [result, *_answers_in(result.text or "", details or "")]
        if any(map(_OWN_FILE.search, call.edits)):
            self._plan = text_after(call, PLAN, self._plan)
        return self._follow_shell(call, result)

    def shell_ended(self, shell_id: str | None, exit_code: int | None) -> list[Result]:
        """The outcome of the call that left a command running in this shell, if one did."""
        if exit_code is None or shell_id not in self._background:
            return []
        status: Status = "error" if exit_code else "ok"
        call_id, pieces = self._background.pop(shell_id)
        return [Result(call_id, status, exit_code=exit_code, printed="\n".join(pieces))]

    def abort(self) -> list[Result]:
        """Take an `abort`, which interrupts running calls and cancels those not yet started."""
        stopped = [
            Result(call_id, "interrupted", cancelled=call_id not in self._started)
            for call_id in self.running
        ]
        self._ended_early |= {result.call_id: result for result in stopped}
        self.running.clear()
        return stopped

    def restart(self) -> None:
        """Forget the old process's calls and shells. The new one reuses shell ids."""
        self.running.clear()
        self._background.clear()

    def _follow_shell(self, call: Call, result: Result) -> list[Part]:
        shell_id = _argument(call, "shellId")
        if call.tool_class == "shell":
            self._background.pop(shell_id, None)
            running = _STILL_RUNNING.fullmatch(last_line(result.text))
            if running and result.exit_code is None:
                self._background[running[1]] = (call.id, [result.output])
                return [msgspec.structs.replace(result, status="unknown")]
        elif call.tool_class == "shell_control" and shell_id in self._background:
            if call.name.startswith("stop_") and result.exit_code is None:
                return [result, Result(self._background.pop(shell_id)[0], "interrupted")]
            self._background[shell_id][1].append(result.output)
            return [result, *self.shell_ended(shell_id, result.exit_code)]
        return [result]


def _result(data: Data, call: Call | None, earlier: Result | None, cwd: str | None) -> Result:
    text = data.output
    exit_code = _exit_code(data, call, text)
    if earlier and not data.success:
        return msgspec.structs.replace(earlier, text=text, exit_code=exit_code)
    refuser = _refuser(data, call, text or "")
    status: Status
    if refuser:
        status = "rejected"
    elif data.success is False:
        status = "interrupted" if (text or "").startswith(_ABORTED) else "error"
    else:
        status = "error" if exit_code else "ok" if data.success else "unknown"
    edits = (absolute(edit.path, cwd) for edit in data.file_edits or () if edit.path)
    return Result(
        data.tool_call_id,
        status,
        text,
        exit_code=exit_code,
        refused_by=refuser,
        edits=_in_project(edits),
    )


def _refuser(data: Data, call: Call | None, text: str) -> Refuser | None:
    if data.success:  # as is a plan that was sent back
        is_proposal = call is None or call.name == _PROPOSAL
        return "person" if is_proposal and text.startswith(_PLAN_DECLINED) else None
    code = data.error.code if isinstance(data.error, Error) else None
    return "person" if text.startswith(_REFUSED) else _ERROR_REFUSERS.get(code)


def _exit_code(data: Data, call: Call | None, text: str | None) -> int | None:
    """A failed command is a `success`. Where its code is kept depends on the version."""
    if data.shell_execution and data.shell_execution.exit_code is not None:
        return data.shell_execution.exit_code
    if call and call.tool_class not in ("shell", "shell_control", None):
        return None
    metrics = data.tool_telemetry.metrics if data.tool_telemetry else None
    if metrics and metrics.exit_code is not None:
        return int(metrics.exit_code)
    exited = _EXITED.fullmatch(last_line(text))
    return int(exited[1]) if exited else None


def _argument(call: Call, key: str) -> str:
    return str(call.input.get(key) or "") if isinstance(call.input, dict) else ""


def _in_project(paths: Iterable[str]) -> tuple[str, ...]:
    """Without the agent's plan and other notes, which it keeps in the session's folder."""
    return tuple(path for path in paths if not _OWN_FILE.search(path))


def _feedback_in(text: str) -> list[Words]:
    """What was typed while refusing a call or sending a plan back."""
    said = ""
    if text.startswith(_FEEDBACK):
        said = text.removeprefix(_FEEDBACK)
    elif text.startswith(_PLAN_FEEDBACK):
        said = text.removeprefix(_PLAN_FEEDBACK).rsplit(_PLAN_TRAILER, 1)[0]
    return [Words(said, "feedback")] if said.strip() and said != _NO_FEEDBACK else []


def _answers_in(text: str, details: str) -> list[Words]:
    """The answers to `ask_user`. A form's fields have their own lines only in `details`."""
    if not (answer := _ANSWER.fullmatch(text)):
        return []
    form = details.removeprefix(_FORM) if details.startswith(_FORM) else ""
    fields = [field for field in _FIELD.finditer(form) if f"{field[1]}=" in text]
    if len(fields) < 2:
        return [Words(answer[1], "answer")]
    ends = [field.start() - 1 for field in fields[1:]] + [len(form)]
    values = (form[field.end() : end] for field, end in zip(fields, ends, strict=True))
    return [Words(value, "answer") for value in values if value.strip()]
