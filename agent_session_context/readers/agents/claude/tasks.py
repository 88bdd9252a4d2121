"""The to-do list that Claude Code's `TaskCreate` and `TaskUpdate` build up in steps."""

from typing import Any

from agent_session_context.model.messages import PlanItem
from agent_session_context.readers.agents.claude.records import Outcome
from agent_session_context.readers.parsing.tools import plan_items

MOST_TASKS = 200  # every change yields the whole list, so an endless one would take square time


class TaskList:
    """The list as it stands. Past `MOST_TASKS` it drops the oldest, finished ones first."""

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
        if len(self._items) > MOST_TASKS:
            finished = (key for key, item in self._items.items() if item.status == "completed")
            dropped = self._items.pop(next(finished, next(iter(self._items))))
            self._lost_open_task |= dropped.status != "completed"
        return tuple(self._items.values())
