"""How a call ended: the typed outcome beside a stored result, or a desktop bubble's status."""

from typing import Any

import msgspec

from agent_session_context.model.messages import Refuser, Result, Status, ToolClass
from agent_session_context.readers.agents.cursor.records import BubbleCall
from agent_session_context.readers.storage.decoding import embedded_json

_CASES: dict[str, Status] = {
    "success": "ok",
    "failure": "error",
    "rejected": "rejected",
    "permissionDenied": "rejected",
    **dict.fromkeys(("timeout", "spawnError", "error", "toolNotFound", "serverNotFound"), "error"),
    **dict.fromkeys(("fileNotFound", "notFile", "invalidFile", "fileBusy"), "error"),
    **dict.fromkeys(("readPermissionDenied", "writePermissionDenied"), "error"),
}
_BUBBLE_STATUSES: dict[str | None, Status] = {
    "completed": "ok",
    "error": "error",
    "cancelled": "interrupted",
    "loading": "pending",
}


def stored_result(
    call_id: str | None, value: object, output: dict[str, Any], tool_class: ToolClass | None
) -> Result:
    """A `tool-result` block, whose message's `output` has one key that names the case."""
    case = next((key for key in output if key in _CASES), None)
    if case is None:
        return Result(call_id, "unknown", result_text(value))
    status, body = _CASES[case], _as_object(output[case])
    if status == "rejected":
        by_person = str(body.get("reason")).startswith("User rejected")
        refuser: Refuser = "person" if by_person else "rule"
        return Result(call_id, status, result_text(value), refused_by=refuser)
    code = _exit_code(body)
    if case == "failure" and body.get("aborted") is True:
        status = "interrupted"
    elif case == "success" and (code or body.get("isError") is True):
        status = "error"
    elif case == "success" and tool_class == "shell" and not output.get("isBackground"):
        code = 0  # protobuf's JSON leaves a zero out
    return Result(call_id, status, result_text(value), exit_code=code)


def bubble_result(call_id: str, recorded: BubbleCall) -> Result:
    """The outcome that a bubble keeps beside its call."""
    body = _as_object(embedded_json(recorded.result))
    output = body.get("output")
    kept = output if isinstance(output, str) else recorded.result or recorded.error
    text = None if kept is None else result_text(kept)
    if recorded.user_decision == "rejected" or body.get("rejected") is True:
        return Result(call_id, "rejected", text, refused_by="person")
    status, code = _BUBBLE_STATUSES.get(recorded.status, "unknown"), _exit_code(body)
    return Result(call_id, "error" if status == "ok" and code else status, text, exit_code=code)


def result_text(value: object) -> str:
    """A result as text, though it may have been recorded as blocks or as any object."""
    if value is None or isinstance(value, str):
        return value or ""
    if isinstance(value, list):
        texts = [_as_object(block).get("text") for block in value]
        if all(isinstance(text, str) for text in texts):
            return "\n".join(map(str, texts))
    return msgspec.json.encode(value).decode()


def _as_object(value: object) -> dict[str, Any]:
    return value if isinstance(value, dict) else {}


def _exit_code(body: dict[str, Any]) -> int | None:
    code = body.get("exitCode")
    return code if type(code) is int and abs(code) < 2**32 else None
