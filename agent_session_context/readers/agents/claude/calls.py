"""Parses Claude Code's tool calls and results, with the plans, tasks and answers in them."""

import re
from collections.abc import Iterator
from pathlib import Path, PureWindowsPath
from typing import Any

from agent_session_context.model.messages import (
    Call,
    Plan,
    PlanItem,
    Refuser,
    Result,
    Status,
    Words,
)
from agent_session_context.readers.agents.claude.records import Block, Outcome, Record, outcome_of
from agent_session_context.readers.parsing.content import join_text
from agent_session_context.readers.parsing.tools import Tool, make_call, plan_items
from agent_session_context.text.lazy_regex import lazy_regex

_REFUSED = "The user doesn't want to proceed"
_FEEDBACK = "the user said:\n"
_MEMORY_HINT = "\n\nNote: The user's next message may contain a correction"
# What the CLI says for a person who leaves its questions. It lists them, with any answers so far.
_LEFT_QUESTIONS = (
    "The user wants to clarify these questions.",
    "The user has indicated they have provided enough answers",
)
_NO_ANSWER = ("", "(notes only)", "[No preference]")

_MOST_TASKS = 200  # every change yields the whole list, so an endless one would take quadratic time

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
    "person": lazy_regex(rf"{_REFUSED}|The user doesn't want to take this action"),
    "auto_mode": lazy_regex(r"Permission for this action (?:was|has been) denied"),
    "rule": lazy_regex(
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
_LEFT_RUNNING = (
    "Command running in background",
    "Command was manually backgrounded",
    "Async agent launched",
)
_INTERRUPTED = "[Request interrupted by user for tool use]"
_EXIT_CODE = lazy_regex(r"Exit code (-?\d{1,9})\b")
_PLAN_FILE = lazy_regex(r"[\\/]\.claude[\\/]plans[\\/][^\\/]+$")


class _TaskList:
    """The list that `TaskCreate` and `TaskUpdate` build.

    Past `_MOST_TASKS` it drops the oldest tasks, finished ones first.
    """

    def __init__(self) -> None:
        self._items: dict[str, PlanItem] = {}
        self._lost_open_task = False

    def overflowed(self) -> bool:
        """Whether an open task was dropped since this was last asked."""
        lost, self._lost_open_task = self._lost_open_task, False
        return lost

    def change(self, arguments: dict[str, Any], outcome: Outcome) -> tuple[PlanItem, ...]:
        """Apply a call that worked, and return the whole list."""
        key = str(outcome.task.id if outcome.task else arguments.get("taskId"))
        before = self._items.get(key)
        task = {
            "content": arguments.get("subject") or (before and before.text),
            "status": arguments.get("status") or (before and before.status),
        }
        if task["status"] == "deleted":
            self._items.pop(key, None)
        elif items := plan_items([task]):
            self._items[key] = items[0]
        if len(self._items) > _MOST_TASKS:
            finished = (key for key, item in self._items.items() if item.status == "completed")
            dropped = self._items.pop(next(finished, next(iter(self._items))))
            self._lost_open_task |= dropped.status != "completed"
        return tuple(self._items.values())


class CallTracker:
    """Parses calls and results, and tracks the plan and the task list that they change."""

    def __init__(self, spill_folder: Path) -> None:
        self.tasks = _TaskList()
        self._spill_folder = spill_folder
        self._task_calls: dict[str | None, dict[str, Any]] = {}
        self._proposed: dict[str | None, str | None] = {}
        self._plan_file: str | None = None

    def call(self, block: Block, cwd: str | None) -> Call:
        """Parse a `tool_use` block."""
        if block.name in ("TaskCreate", "TaskUpdate") and isinstance(block.input, dict):
            self._task_calls[block.id] = block.input
        call = make_call(TOOLS, block.id, block.name or "unknown", block.input, cwd)
        if call.edits and _PLAN_FILE.search(call.edits[0]):
            self._plan_file = call.edits[0]
        return call

    def proposed_plan(self, block: Block) -> list[Plan]:
        """The plan that an `ExitPlanMode` block proposes, if the block holds its text."""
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
        """Parse a `tool_result` block."""
        text, outcome = join_text(block.content), outcome_of(record)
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
            background=status == "ok" and text.startswith(_LEFT_RUNNING),
        )

    def _plan(self, call_id: str | None, text: object, path: object) -> list[Plan]:
        if not (isinstance(text, str) and text.strip()):
            return []
        return [Plan(text, call_id, path=path if isinstance(path, str) else self._plan_file)]

    def _spill_path(self, recorded: str | None) -> str | None:
        """Only the name is kept: the recorded folder is wrong in a copied home, and untrusted."""
        return recorded and str(self._spill_folder / PureWindowsPath(recorded).name)


def feedback_and_answers(record: Record, result: Result) -> list[Words]:
    """What the person typed when refusing the call, or in answer to the agent's questions."""
    if result.status == "rejected":
        return _feedback(record, result.text or "")
    outcome = outcome_of(record)
    # An MCP tool may return a field called `answers` too, but not beside the questions asked.
    if outcome.questions is None:
        return []
    return [Words(text, "answer") for text in _answers(outcome) if text.strip()]


def _feedback(record: Record, text: str) -> list[Words]:
    said = text.partition(_FEEDBACK)[2] if text.startswith(_REFUSED) else ""
    said = record.user_feedback or said.partition(_MEMORY_HINT)[0]
    if not said.startswith(_LEFT_QUESTIONS):
        return [Words(said, "feedback")] if said else []
    questions = re.split(r'^- "', said, flags=re.MULTILINE)[1:]
    answers = (question.partition("\n  Answer: ")[2].rstrip() for question in questions)
    return [Words(answer, "answer") for answer in answers if answer not in _NO_ANSWER]


def _answers(outcome: Outcome) -> Iterator[str]:
    """The answers in order. Notes on them come last, so that each answer keeps its reference."""
    annotations = {key: note for key, note in (outcome.annotations or {}).items() if note}
    notes = {key: note.notes for key, note in annotations.items() if note.notes}
    # A dialog that timed out holds options that were highlighted, but never sent.
    unsent = _labels(outcome.questions) if outcome.afk_timeout_ms is not None else set()
    for question, given in (outcome.answers or {}).items():
        answer = ", ".join(map(str, given)) if isinstance(given, list) else str(given)
        is_skipped = question in annotations and annotations[question].unanswered
        if is_skipped or answer in _NO_ANSWER or answer in unsent:
            answer = notes.pop(question, "")
        elif notes.get(question, "").strip() == answer.strip():
            notes.pop(question, None)
        yield answer
    yield from notes.values()
    if isinstance(outcome.response, str):
        yield outcome.response


def _labels(questions: Any) -> set[str]:
    labels = set()
    for question in questions if isinstance(questions, list) else ():
        match question:
            case {"options": [*options]}:
                labels |= {str(each.get("label")) for each in options if isinstance(each, dict)}
    return labels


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
