"""A plan is shown once, with its verdict, although its call and the result may hold it too."""

import dataclasses
from collections import defaultdict
from typing import Any, TypeVar

from msgspec.structs import replace

from agent_session_context.extract.steps import Steps
from agent_session_context.model.messages import Call, Message, Part, Plan, Result
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Step
from agent_session_context.render.labels import verdict
from agent_session_context.sessions.chains import with_sequels

P = TypeVar("P", bound=Part)

_EDITED = "as proposed; the person then edited it"


class PlanRepeats:
    """Puts a plan's reference in the place of its text, in its call and in the result."""

    def __init__(self) -> None:
        self._plans: dict[str | None, dict[str, str]] = {}
        """By the id of a call, the text of each of its plans and what stands for that."""

    def add(self, step: Step) -> None:
        """Take a step, before its part is given to `without`."""
        if step.position == 1:  # a plan comes after the call that repeats it
            self.add_message(step.message)

    def add_message(self, message: Message) -> None:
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


def verdicts(steps: Steps) -> defaultdict[SourceRef, str]:
    """By a plan's reference, what became of it, once all the steps have been read."""
    session, said = steps.capture.session, defaultdict[SourceRef, str](lambda: _EDITED)
    for plan in with_sequels(session, steps.plans()):
        said[plan.source_refs[0]] = verdict(dataclasses.replace(plan, undone=False), session.uid)
    return said
