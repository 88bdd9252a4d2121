"""Freebuff's tools, and how each call ended."""

import re
from pathlib import Path
from typing import Any, NamedTuple

import msgspec

from agent_session_context.model.events import Problem
from agent_session_context.model.messages import Call, Result, Status
from agent_session_context.readers.agents.freebuff.records import HISTORY, Block, HistoryEntry
from agent_session_context.readers.parsing.tools import Tool, absolute, make_call, plan_items
from agent_session_context.readers.storage.documents import Document
from agent_session_context.readers.storage.folders import stat_file

_SHELL = "run_terminal_command"
_EDITORS = ("write_file", "str_replace", "apply_patch")
TOOLS = {
    _SHELL: Tool("shell", ("command",)),
    "read_files": Tool("file_read"),
    "write_file": Tool("file_write", ("path",)),
    "str_replace": Tool("file_edit", ("path",)),
    "apply_patch": Tool("file_edit"),
    "web_search": Tool("web_search"),
    "read_url": Tool("web_fetch", ("url",)),
    "skill": Tool("skill"),
    **dict.fromkeys(("code_search", "glob", "list_directory"), Tool("file_search", ("path",))),
    **dict.fromkeys(("write_todos", "propose_str_replace", "propose_write_file"), Tool("other")),
    **dict.fromkeys(("ask_user", "set_output", "end_turn", "suggest_followups"), Tool("other")),
}

_SILENT_EXIT = re.compile(r"^exitCode: (-?\d{1,10})$", re.MULTILINE)
_SILENT_START = re.compile(r"\s*(?:command|startingCwd|message|stdout|stderr|exitCode):")
_FILE_LINE = re.compile(r"^file: ", re.MULTILINE)
_MESSAGE_LINE = re.compile(r"^message: ", re.MULTILINE)


class Outcome(NamedTuple):
    """What is known of how a call ended."""

    status: Status
    exit_code: int | None = None


class Outcomes(NamedTuple):
    """The results that are still in the model's message history, by call id."""

    by_call: dict[str | None, Outcome]
    problems: list[Problem]


def read_outcomes(run_state: Path) -> Outcomes:
    """The outcomes in `run-state.json`, which may be absent."""
    found = Outcomes({}, [])
    if stat_file(run_state):
        keys = ("sessionState", "mainAgentState", "messageHistory")
        for entry in Document(run_state, HISTORY, *keys):
            if isinstance(entry, Problem):
                found.problems.append(entry)
            elif entry.role == "tool" and entry.tool_call_id:
                found.by_call[entry.tool_call_id] = _recorded_outcome(entry)
    return found


def call_of(call_id: str | None, name: str | None, arguments: Any, cwd: str | None) -> Call:
    """One tool use, in the CLI or in the desktop app."""
    call = make_call(TOOLS, call_id, name or "unknown", arguments, cwd)
    given = arguments if isinstance(arguments, dict) else {}
    if name == "read_files" and isinstance(given.get("paths"), list):
        return msgspec.structs.replace(call, paths=_absolute_paths(given["paths"], cwd))
    if name == "apply_patch" and isinstance(given.get("operation"), dict):
        return msgspec.structs.replace(call, edits=_absolute_paths([given["operation"]], cwd))
    if name == "write_todos" and isinstance(given.get("todos"), list):
        steps = [_plan_step(todo) for todo in given["todos"] if isinstance(todo, dict)]
        return msgspec.structs.replace(call, plan=plan_items(steps))
    return call


def result_of(block: Block, recorded: Outcome | None, unanswered: Status) -> Result:
    """A `tool` block's result. `unanswered` is its status if there is no sign of one."""
    if recorded is None:
        recorded = Outcome(unanswered) if block.output is None else _shown_outcome(block)
    return Result(block.tool_call_id, recorded.status, block.output, exit_code=recorded.exit_code)


def _recorded_outcome(entry: HistoryEntry) -> Outcome:
    pieces = entry.content if isinstance(entry.content, list) else []
    values = [piece.value for piece in pieces if isinstance(piece.value, dict)]
    codes = (value.get("exitCode") for value in values)
    exit_code = next((code for code in codes if type(code) is int), None)
    failed = exit_code or any(value.get("errorMessage") for value in values)
    return Outcome("error" if failed else "ok", exit_code)


def _shown_outcome(block: Block) -> Outcome:
    """The displayed output has no status, and an exit code only if the command printed nothing."""
    output = block.output or ""
    is_silent = block.tool_name == _SHELL and _SILENT_START.match(output)
    if is_silent and (exited := _SILENT_EXIT.search(output)):
        return Outcome("error" if int(exited[1]) else "ok", int(exited[1]))
    if block.tool_name in _EDITORS:
        if _FILE_LINE.search(output) and _MESSAGE_LINE.search(output):
            return Outcome("ok")
        if output.startswith("Failed to"):
            return Outcome("error")
    return Outcome("unknown")


def _absolute_paths(items: list[object], cwd: str | None) -> tuple[str, ...]:
    paths = (item.get("path") if isinstance(item, dict) else item for item in items)
    return tuple(absolute(path, cwd) for path in paths if isinstance(path, str) and path)


def _plan_step(todo: dict[str, Any]) -> dict[str, Any]:
    status = "completed" if todo.get("completed") else "pending"
    return {"content": todo.get("task"), "status": status, **todo}
