"""A plan is shown once, with its verdict, although its call and the result may hold it too."""

from typing import Any, TypeVar

from msgspec.structs import replace

from agent_session_context.extract.calls import CallLog, Paired
from agent_session_context.model.messages import Call, Injected, Message, Part, Plan, Result

P = TypeVar("P", bound=Part)

_VERDICTS = {"ok": "approved", "rejected": "declined"}


class PlanRepeats:
    """Puts a plan's reference in the place of its text, in its call and in the result."""

    def __init__(self) -> None:
        self._plans: dict[str | None, dict[str, str]] = {}
        """By the id of a call, the text of each of its plans and what stands for that."""

    def add(self, message: Message) -> None:
        """Take a message, before any of its parts is given to `without`."""
        for position, part in enumerate(message.parts, 1):
            if type(part) is Plan and part.call_id and (text := part.text.strip()):
                pointer = f"[the plan at {message.index}:{position}]"
                self._plans.setdefault(part.call_id, {})[text] = pointer

    def without(self, part: P) -> P:
        """The part, less any plan that it repeats."""
        if isinstance(part, Result) and part.text and part.call_id in self._plans:
            return replace(part, text=self._replaced(part.text, part.call_id))
        if isinstance(part, Call) and part.id in self._plans:
            return replace(part, input=self._replaced(part.input, part.id))
        return part

    def _replaced(self, value: Any, call_id: str | None) -> Any:
        if isinstance(value, dict):
            return {key: self._replaced(item, call_id) for key, item in value.items()}
        if isinstance(value, str):
            plans = self._plans[call_id]
            if text := max((text for text in plans if text in value), key=len, default=None):
                return value.replace(text, plans[text], 1)
        return value


class PlanVerdicts:
    """What the person said to each plan: through its call, or else with a button."""

    def __init__(self, calls: CallLog) -> None:
        self._calls = calls
        self._plans: dict[tuple[int, int], Paired | str | None] = {}

    def add(self, message: Message) -> None:
        """Take a message that `calls` has taken."""
        for position, part in enumerate(message.parts, 1):
            latest = next(reversed(self._plans), None)
            if type(part) is Plan:
                call = self._calls.of_plan(part)
                if latest and call and self._plans[latest] is call:
                    self._plans[latest] = "changed before approval"
                self._plans[message.index, position] = call
            elif latest and type(part) is Injected and part.kind == "plan_approval":
                self._plans[latest] = "approved"

    def of(self, message: int, position: int) -> str | None:
        """The verdict on the part, if it is a plan that has one."""
        known = self._plans.get((message, position))
        return _VERDICTS.get(known.status) if isinstance(known, Paired) else known
