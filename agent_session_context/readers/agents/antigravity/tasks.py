"""The agent's to-do list and its plan, which it keeps in Markdown files of its own."""

import re

from agent_session_context.model.messages import Call, Plan, PlanItem
from agent_session_context.readers.agents.antigravity.calls import text_argument
from agent_session_context.readers.agents.antigravity.words import PLAN_FILE
from agent_session_context.readers.parsing.plan_files import file_name, text_after
from agent_session_context.readers.parsing.tools import plan_items

_TASK_FILE = "task.md"
_ITEM = re.compile(r"^[ \t]*[-*] `?\[([ /xX])\]`? (.+)$", re.MULTILINE)
_STATUSES = {" ": "pending", "/": "in_progress", "x": "completed", "X": "completed"}


class TaskList:
    """Follows the file through the calls that write it, so each plan is the one of its time."""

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
    """Follows the plan that the agent writes for the person to review."""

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


def _writes(call: Call, name: str) -> bool:
    """A call that has `edits` changes a file of the project, whatever its name."""
    return not call.edits and file_name(text_argument(call, "TargetFile") or "") == name
