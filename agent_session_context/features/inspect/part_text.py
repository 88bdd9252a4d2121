"""The text that is shown for each kind of part. A plan's is shown only once, with its verdict."""

from collections import defaultdict
from typing import Any, NamedTuple, TypeVar

import msgspec
from msgspec.structs import replace

from agent_session_context.extract.steps import Steps
from agent_session_context.features.inspect.values import MessageKind
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Opaque,
    Part,
    Plan,
    Reply,
    Result,
    Role,
    Stop,
    Thinking,
    Words,
    byte_size,
)
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Step
from agent_session_context.readers.storage.documents import read_spilled
from agent_session_context.render import labels
from agent_session_context.sessions.chains import with_successors
from agent_session_context.text import wording
from agent_session_context.text.masking import mask_data

DIALOGUE = ("prompt", "reply", "plan")
"""The kinds that are whole where calls and results are cut short."""
_PartT = TypeVar("_PartT", bound=Part)


class PartText(NamedTuple):
    """A part's role, kind and uncut text."""

    role: Role
    kind: MessageKind
    text: str
    detail: str | None = None


def read_part(part: Part, *, whole: bool, redact: bool) -> PartText:
    """`whole` asks for every argument of a call, and for output that was spilled to a file.

    `redact` masks only what needs a call's structure; the caller masks the text.
    """
    match part:
        case Words():
            return PartText(
                "user", "prompt", part.text, None if part.kind == "message" else part.kind
            )
        case Reply():
            return PartText("assistant", "reply", part.text)
        case Plan():
            return PartText("assistant", "plan", part.text)
        case Call():
            text = _arguments(part, whole, redact)
            return PartText("assistant", "call", text, "nested" if part.nested else None)
        case Result():
            return _output(part, whole)
        case Stop():
            return PartText("error", "stop", part.text, part.reason)
        case Compaction():
            return PartText("system", "compaction", "", part.trigger)
        case Injected():
            return PartText("system", "injected", part.text, part.kind)
        case Thinking():
            size = wording.size(byte_size(part.text))
            return PartText("assistant", "thinking", "", f"{size}, never shown")
        case Opaque():
            return PartText("system", "attachment", "", part.kind)


def _arguments(call: Call, whole: bool, redact: bool) -> str:
    if call.command and (not whole or call.input is None):
        return call.command
    data = mask_data(call.input) if redact else call.input
    if isinstance(data, dict):
        return "\n".join(f"{key}: {_plain(value)}" for key, value in data.items())
    return "" if data is None else _plain(data)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _output(result: Result, whole: bool) -> PartText:
    text, detail = result.text, "cut by the agent" if result.truncated else None
    if result.spill_path and not whole:
        detail = "preview; its reference opens the whole"
    elif result.spill_path:
        spilled = read_spilled(result.spill_path)
        if spilled is None:
            detail = "preview; the file with the whole is gone"
        else:
            text, detail = spilled, None
    if text is None:
        detail = "output not kept" if result.printed is None else "its output came earlier"
    return PartText("tool", "result", text or "", detail)


class PlanRepeats:
    """Replaces a plan's text by its reference where its call or the result repeats it."""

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

    def without(self, part: _PartT) -> _PartT:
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
    session = steps.capture.session
    return labels.verdicts(with_successors(session, steps.plans()), session.uid)
