"""How each kind of part reads in a conversation."""

from typing import NamedTuple

import msgspec

from agent_session_context.features.inspect.values import MessageKind
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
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
from agent_session_context.readers.storage.documents import read_spilled
from agent_session_context.text import wording
from agent_session_context.text.masking import mask_data

DIALOGUE = ("prompt", "reply", "plan")
"""The kinds that are whole where calls and results are cut short."""


class Reading(NamedTuple):
    """A part's role, kind and uncut text."""

    role: Role
    kind: MessageKind
    text: str
    detail: str | None = None


def read_part(part: Part, *, whole: bool, redact: bool) -> Reading:
    """`whole` asks for every argument of a call, and for output that was spilled to a file.

    `redact` masks only what needs a call's structure; the caller masks the text.
    """
    match part:
        case Words():
            return Reading(
                "user", "prompt", part.text, None if part.kind == "message" else part.kind
            )
        case Reply():
            return Reading("assistant", "reply", part.text)
        case Plan():
            return Reading("assistant", "plan", part.text)
        case Call():
            text = _arguments(part, whole, redact)
            return Reading("assistant", "call", text, "nested" if part.nested else None)
        case Result():
            return _output(part, whole)
        case Stop():
            return Reading("error", "stop", part.text, part.reason)
        case Compaction():
            return Reading("system", "compaction", "", part.trigger)
        case Injected():
            return Reading("system", "injected", part.text, part.kind)
        case Thinking():
            size = wording.size(byte_size(part.text))
            return Reading("assistant", "thinking", "", f"{size}, never shown")
        case Opaque():
            return Reading("system", "attachment", "", part.kind)


def _arguments(call: Call, whole: bool, redact: bool) -> str:
    if call.command and (not whole or call.input is None):
        return call.command
    data = mask_data(call.input) if redact else call.input
    if isinstance(data, dict):
        return "\n".join(f"{key}: {_plain(value)}" for key, value in data.items())
    return "" if data is None else _plain(data)


def _plain(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _output(result: Result, whole: bool) -> Reading:
    text, detail = result.text, "cut by the agent" if result.truncated else None
    if result.spill_path and not whole:
        detail = "preview; its reference opens the whole"
    elif result.spill_path:
        spilled = read_spilled(result.spill_path)
        if spilled is None:
            detail = "preview; the file with the whole is gone"
        else:
            text, detail = spilled, None
    return Reading("tool", "result", text or "", "output not kept" if text is None else detail)
