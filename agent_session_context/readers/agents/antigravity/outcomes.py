"""How a call ended, which Antigravity mostly records as fixed wording above the output."""

import re

from agent_session_context.model.messages import Call, Refuser, Result, Status, Words, byte_size
from agent_session_context.readers.agents.antigravity.records import Step
from agent_session_context.readers.parsing.counts import milliseconds_between
from agent_session_context.readers.storage.times import parse_time

_HEADER = re.compile(r"Created At: (.*)(?:\nCompleted At: (.*))?\n?")
_OUTPUT = re.compile(r"^\t*(?:Output|Stdout|Stderr):", re.MULTILINE)
_FAILED = "Encountered error in step execution"
_EXITED = re.compile(r"The command (?:failed with exit code:|exited with code) (-?\d{1,10})\b")
_SUCCEEDED = "The command completed successfully."
_ALTERNATIVE = "The following instruction was provided by the user as an alternative:"


def read_result(step: Step, call: Call) -> Result:
    """The result step that answers this call."""
    content = step.content or ""
    header = _HEADER.match(content)
    text = content[header.end() :] if header else content
    is_command = call.tool_class in ("shell", "shell_control") or step.type == "RUN_COMMAND"
    verdict = _verdict_lines(text, is_command=is_command)
    code = step.exit_code
    if code is None and is_command:
        code = _exit_code(verdict)
    status, refuser = _failure(step, verdict) or (_ordinary_status(step, call, code), None)
    return Result(
        call.id,
        status,
        text or step.error or "",
        size=byte_size(content) if header else None,
        exit_code=code,
        duration_ms=_duration(header[1], header[2]) if header else None,
        refused_by=refuser,
        truncated=step.is_shortened,
    )


def words_with(step: Step, result: Result) -> list[Words]:
    """What the person typed when refusing the call."""
    if result.status != "rejected":
        return []
    said = ((text or "").partition(_ALTERNATIVE)[2].strip() for text in (result.text, step.error))
    feedback = next(filter(None, said), None)
    return [Words(feedback, "feedback")] if feedback else []


def _verdict_lines(text: str, *, is_command: bool) -> list[str]:
    """The client's own lines. A file's content has no `Output:` above it, so only one is safe."""
    output = _OUTPUT.search(text)
    above = text[: output.start()] if output else text
    lines = above.lstrip().split("\n") if is_command else [above.lstrip().partition("\n")[0]]
    return [line.strip() for line in lines]


def _failure(step: Step, verdict: list[str]) -> tuple[Status, Refuser | None] | None:
    stated = [line.removeprefix(_FAILED) for line in verdict if line.startswith(_FAILED)]
    if step.status == "ERROR" or step.type == "ERROR_MESSAGE":
        stated += [(step.error or "").removeprefix(_FAILED), *verdict[:1]]
    reasons = [reason.lstrip(": ").lower() for reason in stated]
    if any(reason.startswith("user denied permission") for reason in reasons):
        return "rejected", "person"
    is_bare_denial = verdict[0].startswith("tool call denied")
    if is_bare_denial or any("tool call denied" in reason for reason in reasons):
        return "rejected", "rule"
    was_cancelled = any(reason.startswith("user cancelled") for reason in reasons)
    if was_cancelled or (step.status or "").startswith("CANCEL"):
        return "interrupted", None
    return ("error", None) if stated else None


def _exit_code(verdict: list[str]) -> int | None:
    for line in verdict:
        if exited := _EXITED.match(line):
            return int(exited[1])
        if line.startswith(_SUCCEEDED):
            return 0
    return None


def _ordinary_status(step: Step, call: Call, exit_code: int | None) -> Status:
    if exit_code is not None:
        return "error" if exit_code else "ok"
    if step.status != "DONE":
        return "pending"
    return "unknown" if call.tool_class == "shell" else "ok"  # it may run on in the background


def _duration(created: str, completed: str | None) -> int | None:
    start, end = parse_time(created.strip()), parse_time(completed and completed.strip())
    return milliseconds_between(start, end)
