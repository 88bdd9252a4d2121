"""How a call ended, by the header of its output. What follows `Output:` is never searched."""

import re
from typing import Any, NamedTuple

import msgspec

from agent_session_context.model.messages import Refuser, Status
from agent_session_context.readers.agents.codex.records import OBJECTS, Block, text_in

_HEADER = re.compile(
    r"(?:Command: (?s:.*?)\n(?=Chunk ID:|Wall time))?"  # the command may run over several lines
    r"(?P<fields>(?:(?:Chunk ID:|Wall time|Process |Exit code:|Original token|Total output|Script )"
    r"[^\n]*\n){1,8}(?:Output:\n?|(?=aborted by user)))"
)
_EXIT_CODE = re.compile(r"(?:Process exited with code|Exit code:) (-?\d{1,10})")
_RUNNING = re.compile(r"running with ((?:session|cell) ID \w+)")
_ABORTED = re.compile(r"aborted(?: by user|\Z)|\w+ was cancelled before receiving")
_CANCELLED = re.compile(r"MCP tool call cancelled before approval")
_REJECTED = re.compile(
    r"(?:exec_command|shell(?:_command)?) failed[^\n]{0,2000}?Rejected\((?!.{0,2}Failed to )"
    r"|(?:patch|exec command) rejected|rejected by (?:user|configuration)"
    r"|`[^\n]{0,2000}?` rejected: "
    r"|(?:\w+ failed[^\n]{0,200})?approval request failed|approval policy is \w+; reject"
    r"|(?:Command|Tool call) blocked by PreToolUse hook|This action was rejected due to"
    r"|user (?:rejected|cancelled) MCP tool call|MCP tool call cancelled: interactive approval"
)
_BY_REVIEWER = re.compile(r"rejected due to unacceptable risk|[Aa]utomatic approval review")
_BY_PERSON = re.compile(r"rejected by user\b(?! approval settings)|\Auser ")
_FAILED = re.compile(
    r"apply_patch verification failed|unsupported (?:custom tool )?call|failed to parse "
    r"|failed in sandbox|execution error|unable to |(?:shell|collab \w+) failed|tool call error"
    r"|image path `|exec (?:expects|pragma) "
    r"|[a-z]+_\w+ (?:failed|is unavailable|is not allowed|handler received)"
)
_TRUNCATED = ("Warning: truncated output", "Total output lines:")


class Output(NamedTuple):
    """A call's output, taken apart. `status` is None where it does not say."""

    body: str
    status: Status | None = None
    exit_code: int | None = None
    refused_by: Refuser | None = None
    process: str | None = None
    """What is still running, for a later call to poll: `session ID 7` or `cell ID 1`."""
    truncated: bool = False
    cancelled: bool = False
    ended: bool = False
    """Whether the status is that of a process or script, and not of the attempt to reach it."""


def output_text(output: str | list[Block] | dict[str, Any] | None) -> str:
    """Output as one text, whichever way it was written."""
    if isinstance(output, dict):
        content = output.get("content")
        return content if isinstance(content, str) else msgspec.json.encode(output).decode()
    return text_in(output)


def parse_output(text: str) -> Output:
    """Take a call's output apart."""
    if header := _HEADER.match(text):
        return _with_header(header["fields"], text[header.end() :])
    if text.startswith(('{"output":', '{"metadata":')) and (older := _from_json(text)):
        return older
    return parse_notice(text)


def parse_notice(text: str) -> Output:
    """Read what Codex says in place of a tool's own output, by its fixed opening."""
    if _ABORTED.match(text):
        return Output(text, "interrupted")
    if _CANCELLED.match(text):
        return Output(text, "interrupted", cancelled=True)
    if _REJECTED.match(text):
        return Output(text, "rejected", refused_by=_refuser(text))
    return Output(
        text, "error" if _FAILED.match(text) else None, truncated=text.startswith(_TRUNCATED)
    )


def _refuser(text: str) -> Refuser:
    if _BY_REVIEWER.search(text):
        return "auto_mode"
    return "person" if _BY_PERSON.search(text) else "rule"


def _with_header(header: str, body: str) -> Output:
    if "Output:" not in header:
        return Output(body, "interrupted")
    truncated = "Total output" in header or body.startswith(_TRUNCATED)
    if exited := _EXIT_CODE.search(header):
        code = int(exited[1])
        return Output(body, "error" if code else "ok", code, truncated=truncated, ended=True)
    if running := _RUNNING.search(header):
        return Output(body, process=running[1], truncated=truncated)
    if header.startswith("Script failed"):
        return Output(body, "error", truncated=truncated, ended=True)
    return Output(body, truncated=truncated)


def _from_json(text: str) -> Output | None:
    document = OBJECTS.decode(text) or {}
    body, metadata = document.get("output"), document.get("metadata")
    code = metadata.get("exit_code") if isinstance(metadata, dict) else None
    if isinstance(body, str) and isinstance(code, int):
        return Output(body, "error" if code else "ok", code)
    return None
