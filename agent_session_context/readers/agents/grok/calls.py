"""Grok's tools, and how each call ended."""

import re
from collections.abc import Iterable
from typing import Any

from msgspec.structs import replace

from agent_session_context.model.messages import Call, Plan, Refuser, Result, Status, Words
from agent_session_context.readers.agents.grok.records import Output, Update
from agent_session_context.readers.parsing.edits import text_after
from agent_session_context.readers.parsing.tools import MergedTodos, Tool, absolute, make_call

_PROPOSAL = "exit_plan_mode"
TOOLS = {
    "read_file": Tool("file_read", ("target_file", "file_path", "path")),
    "list_dir": Tool("file_search", ("target_directory", "path")),
    "grep": Tool("file_search", ("path",)),
    "search_replace": Tool("file_edit", ("file_path",)),
    "apply_patch": Tool("file_edit", ("patch", "input")),
    "write": Tool("file_write", ("file_path",)),
    "spawn_subagent": Tool("delegate"),
    "web_fetch": Tool("web_fetch", ("url",)),
    "use_tool": Tool("mcp"),
    **dict.fromkeys(("run_terminal_command", "run_terminal_cmd"), Tool("shell", ("command",))),
    **dict.fromkeys(("todo_write", "ask_user_question", _PROPOSAL), Tool("other")),
    **dict.fromkeys(("web_search", "x_search"), Tool("web_search")),
}

_REFUSALS: tuple[tuple[re.Pattern[str], Status, Refuser | None], ...] = (
    (re.compile("User rejected|The user elected to avoid"), "rejected", "person"),
    (re.compile(r"Hook denied|Tool `[^`]*` was not executed"), "rejected", "rule"),
    (re.compile("User cancelled|Tool execution (?:was )?cancelled"), "interrupted", None),
)
_DROPPED = "Tool execution cancelled"
_PLAN_FEEDBACK = "The user wants to revise the plan. The user said:\n"
_PLAN_DECLINED = (
    "The user wants to revise the plan.",
    "The user does not want to exit plan mode.",
    "The user chose to abandon the plan",
)
_ANSWERS = re.compile(
    r"User has answered your questions: (.*)\. "
    r"You can now continue with the user's answers in mind\.",
    re.DOTALL,
)
_QUESTION = re.compile(r'(?:\A|, )".{1,2000}?"="', re.DOTALL)
_OWN_ANSWER = "Other"
_PLAN_NAME = "plan.md"
_PLAN_FILE = re.compile(r"[\\/]sessions[\\/][^\\/]+[\\/][0-9a-f-]{36}[\\/]plan\.md\Z")
_EXIT_CODE = re.compile(r"exit: (-?\d{1,9})\b")


class CallTracker:
    """Reads one session's calls, and knows which of them have no result yet."""

    def __init__(self, cwd: str | None) -> None:
        self._cwd = cwd
        self._waiting: dict[str | None, Call] = {}
        self._todos = MergedTodos(merges_by_default=True)
        self._plan: str | None = None

    def call(self, call_id: str | None, name: str, arguments: Any) -> Call:
        """A tool use, which then waits for its result."""
        call = make_call(TOOLS, call_id, name, arguments, self._cwd)
        if name == "use_tool" and isinstance(arguments, dict):
            server, split, tool = str(arguments.get("tool_name") or "").partition("__")
            call = replace(call, mcp_server=server, mcp_tool=tool) if split else call
        elif name == "todo_write":
            call = replace(call, plan=self._todos.after(arguments))
        writes_plan = any(map(_PLAN_FILE.search, call.edits))
        self._waiting[call_id] = call if writes_plan else replace(call, input=None)
        return replace(call, edits=_in_project(call.edits)) if writes_plan else call

    def plans(self, call: Call) -> list[Plan]:
        """The plan that the call proposes: the current text of the plan file."""
        return [Plan(self._plan, call.id)] if call.name == _PROPOSAL and self._plan else []

    def result(self, update: Update) -> Result:
        """The update that ends a call."""
        call = self._waiting.pop(update.call_id, None)
        blocks = update.content if isinstance(update.content, list) else []
        output = update.raw_output if isinstance(update.raw_output, Output) else Output()
        texts = [block.content.text for block in blocks if block.content and block.content.text]
        text = "\n".join(texts) or output.output_for_prompt or ""
        if update.status == "failed" and update.raw_output is None:
            return _refusal(update.call_id, text) or Result(update.call_id, "error", text)
        if update.raw_output is None and (declined := _declined_plan(update.call_id, text)):
            return declined
        was_killed = output.timed_out or (output.signal and output.exit_code is None)
        failed = update.status == "failed" or output.exit_code or was_killed
        if call and call.input is not None and not failed:
            self._plan = text_after(call, _PLAN_NAME, self._plan)
        diffs = (block.path for block in blocks if block.type == "diff" and block.path)
        changed = (*(call.edits if call else ()), *(absolute(path, self._cwd) for path in diffs))
        return Result(
            update.call_id,
            "error" if failed else "ok",
            text,
            exit_code=output.exit_code,
            truncated=bool(output.truncated),
            edits=_in_project(changed),
        )

    def chat_result(self, call_id: str | None, text: str) -> Result:
        """A result of which only the text that the model saw is kept."""
        call = self._waiting.pop(call_id, None)
        if call and call.tool_class == "shell" and (exited := _EXIT_CODE.match(text)):
            code = int(exited[1])
            return Result(call_id, "error" if code else "ok", text, exit_code=code)
        if call and call.name == _PROPOSAL and (declined := _declined_plan(call_id, text)):
            return declined
        return _refusal(call_id, text) or Result(call_id, "unknown", text)

    def close_pending(self, status: Status) -> list[Result]:
        """Return a result with this status for each call that has none."""
        waiting, self._waiting = self._waiting, {}
        return [Result(call_id, status) for call_id in waiting]


def feedback_and_answers(result: Result) -> list[Words]:
    """What the person typed when rejecting a plan, or answered to the agent's questions."""
    text = result.text or ""
    if result.status == "rejected" and text.startswith(_PLAN_FEEDBACK):
        return [Words(text.removeprefix(_PLAN_FEEDBACK), "feedback")]
    if result.exit_code is not None or not (answered := _ANSWERS.fullmatch(text)):
        return []
    said = []
    for entry in _QUESTION.split(answered[1])[1:]:
        choice, _, note = entry.partition(" user notes: ")
        label = choice.partition(" selected preview:\n")[0].removesuffix('"')
        said += [note] if label == _OWN_ANSWER else [label, note]
    return [Words(answer, "answer") for answer in said if answer]


def _declined_plan(call_id: str | None, text: str) -> Result | None:
    """A declined plan is recorded as `completed`, so only the text tells."""
    is_declined = text.startswith(_PLAN_DECLINED)
    return Result(call_id, "rejected", text, refused_by="person") if is_declined else None


def _in_project(paths: Iterable[str]) -> tuple[str, ...]:
    return tuple(path for path in dict.fromkeys(paths) if not _PLAN_FILE.search(path))


def _refusal(call_id: str | None, text: str) -> Result | None:
    for wording, status, refuser in _REFUSALS:
        if wording.match(text):
            was_dropped = text.startswith(_DROPPED)
            return Result(call_id, status, text, refused_by=refuser, cancelled=was_dropped)
    return None
