"""Claude Code's tools, and how each call ended."""

import re
from pathlib import Path, PureWindowsPath
from typing import Any

from agent_session_context.model.messages import Call, Plan, Refuser, Result, Status
from agent_session_context.readers.agents.claude.dialogs import REFUSED
from agent_session_context.readers.agents.claude.records import Block, Record, outcome_of, text_in
from agent_session_context.readers.agents.claude.tasks import TaskList
from agent_session_context.readers.parsing.tools import Tool, make_call

TOOLS = {
    "Bash": Tool("shell", ("command",)),
    "PowerShell": Tool("shell", ("command",)),
    "Read": Tool("file_read", ("file_path",)),
    "NotebookRead": Tool("file_read", ("notebook_path",)),
    "Write": Tool("file_write", ("file_path",)),
    "Edit": Tool("file_edit", ("file_path",)),
    "MultiEdit": Tool("file_edit", ("file_path",)),
    "NotebookEdit": Tool("file_edit", ("notebook_path",)),
    "WebFetch": Tool("web_fetch", ("url",)),
    "WebSearch": Tool("web_search"),
    "TodoWrite": Tool("other", plan_key="todos"),
    **dict.fromkeys(("Grep", "Glob", "LS"), Tool("file_search", ("path",))),
    **dict.fromkeys(("Agent", "Task"), Tool("delegate")),
    **dict.fromkeys(("Skill", "SlashCommand"), Tool("skill")),
    **dict.fromkeys(
        ("BashOutput", "KillBash", "KillShell", "Monitor", "TaskOutput", "TaskStop"),
        Tool("shell_control"),
    ),
    **dict.fromkeys(
        ("AskUserQuestion", "EnterPlanMode", "ExitPlanMode", "EnterWorktree", "ExitWorktree"),
        Tool("other"),
    ),
    **dict.fromkeys(
        ("SendMessage", "TaskCreate", "TaskGet", "TaskList", "TaskUpdate", "ToolSearch"),
        Tool("other"),
    ),
}

_REFUSERS: dict[str, Refuser] = {"user": "person", "permission": "rule", "automode": "auto_mode"}
"""By the first word of `toolDenialKind`."""
_DENIALS: dict[Refuser, re.Pattern[str]] = {
    "person": re.compile(rf"{REFUSED}|The user doesn't want to take this action"),
    "auto_mode": re.compile(r"Permission for this action (?:was|has been) denied"),
    "rule": re.compile(
        r"Permission for this (?:tool use|command) was denied|<tool_use_error>Blocked:"
        r"|Permission to use (?s:.*) has been denied"
    ),
}
"""How a denial's text opens, for the versions that write no `toolDenialKind`."""
_CANCELLED = (
    "<tool_use_error>Sibling tool call",
    "<tool_use_error>Cancelled: parallel",
    "<tool_use_error>Error: Streaming fallback",
    "[Tool call skipped:",
    "[Tool call not run:",
)
_BROKEN_OFF = (
    "[Tool call interrupted:",
    "[Tool call did not complete:",
    "[Tool call not completed:",
)
_INTERRUPTED = "[Request interrupted by user for tool use]"
_EXIT_CODE = re.compile(r"Exit code (-?\d{1,9})\b")
_PLAN_FILE = re.compile(r"[\\/]\.claude[\\/]plans[\\/][^\\/]+$")


class Calls:
    """Reads calls and results, with the plans and the task list that they carry."""

    def __init__(self, spill_folder: Path) -> None:
        self.tasks = TaskList()
        self._spill_folder = spill_folder
        self._task_calls: dict[str | None, dict[str, Any]] = {}
        self._proposed: dict[str | None, str | None] = {}
        self._plan_file: str | None = None

    def call(self, block: Block, cwd: str | None) -> Call:
        """A `tool_use` block."""
        if block.name in ("TaskCreate", "TaskUpdate") and isinstance(block.input, dict):
            self._task_calls[block.id] = block.input
        call = make_call(TOOLS, block.id, block.name or "unknown", block.input, cwd)
        if call.edits and _PLAN_FILE.search(call.edits[0]):
            self._plan_file = call.edits[0]
        return call

    def proposed_plan(self, block: Block) -> list[Plan]:
        """The plan that an `ExitPlanMode` block puts to the person, if it holds the text."""
        given = block.input if isinstance(block.input, dict) else {}
        plans = self._plan(block.id, given.get("plan"), given.get("planFilePath"))
        self._proposed[block.id] = plans[0].text.strip() if plans else None
        return plans

    def approved_plan(self, record: Record, result: Result) -> list[Plan]:
        """The plan in a result, if its call held none or the person has edited it."""
        if result.call_id not in self._proposed:
            return []
        proposed, outcome = self._proposed.pop(result.call_id), outcome_of(record)
        plans = self._plan(result.call_id, outcome.plan, outcome.file_path)
        return [plan for plan in plans if plan.text.strip() != proposed]

    def result(self, record: Record, block: Block) -> Result:
        """A `tool_result` block."""
        text, outcome = text_in(block.content), outcome_of(record)
        status, refuser = _failure(record, text) if block.is_error else ("ok", None)
        exited = _EXIT_CODE.match(text) if status == "error" else None
        duration = outcome.duration_ms or outcome.total_duration_ms
        change = self._task_calls.pop(block.tool_use_id, None)
        return Result(
            block.tool_use_id,
            status,
            text,
            exit_code=int(exited[1]) if exited else None,
            duration_ms=int(duration) if duration and 0 < duration < 2**53 else None,
            refused_by=refuser,
            truncated=text.startswith("<persisted-output>"),
            spill_path=self._spill_path(outcome.persisted_output_path),
            plan=self.tasks.change(change, outcome) if change and status == "ok" else None,
            cancelled=status == "interrupted" and text.startswith(_CANCELLED),
        )

    def _plan(self, call_id: str | None, text: object, path: object) -> list[Plan]:
        if not (isinstance(text, str) and text.strip()):
            return []
        return [Plan(text, call_id, path=path if isinstance(path, str) else self._plan_file)]

    def _spill_path(self, recorded: str | None) -> str | None:
        """Only the name is kept: the recorded folder is wrong in a copied home, and untrusted."""
        return recorded and str(self._spill_folder / PureWindowsPath(recorded).name)


def _failure(record: Record, text: str) -> tuple[Status, Refuser | None]:
    # Esc during a run has the same text and denial kind as a refusal, so it is checked first.
    if record.tool_call_ended in ("stopped_during_run", "end_unknown"):
        return "interrupted", None
    if text.startswith((*_CANCELLED, *_BROKEN_OFF)):
        return "interrupted", None
    if record.tool_denial_kind:
        return "rejected", _REFUSERS.get(record.tool_denial_kind.partition("-")[0])
    for refuser, opening in _DENIALS.items():
        if opening.match(text):
            return "rejected", refuser
    # Older versions only leave this mark, at the start of the text or at its end.
    if _INTERRUPTED in text.split("\n", 2)[:2] or text.rstrip().endswith(_INTERRUPTED):
        return "interrupted", None
    return "error", None
