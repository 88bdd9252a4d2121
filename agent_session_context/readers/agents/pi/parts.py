"""What the blocks of pi's messages mean: prompts, calls and results."""

import re

from agent_session_context.model.messages import (
    Injected,
    Part,
    Reply,
    Result,
    Status,
    Thinking,
    Words,
)
from agent_session_context.readers.agents.pi.records import Block, Body, blocks_of, text_in
from agent_session_context.readers.parsing.counts import whole_milliseconds
from agent_session_context.readers.parsing.opaque import opaque
from agent_session_context.readers.parsing.tools import Tool, make_call

_SHELLS = ("bash", "powershell")
TOOLS = {
    "read": Tool("file_read", ("path", "file_path")),
    "edit": Tool("file_edit", ("path", "file_path")),
    "write": Tool("file_write", ("path", "file_path")),
    "subagent": Tool("delegate"),
    **dict.fromkeys(_SHELLS, Tool("shell", ("command",))),
    **dict.fromkeys(("grep", "find", "ls"), Tool("file_search", ("path",))),
}

_ATTACHED_FILE = re.compile(
    r'<file name="(?:[/\\]|[A-Za-z]:)[^\n]*?">(?:\n.*?\n|[^\n]*?)</file>(?:\n|\Z)', re.DOTALL
)
_SKILL = re.compile(r'<skill name="([^"\n]*)" location="[^"\n]*">.*?</skill>(?:\n\n|\Z)', re.DOTALL)
_EXITED = re.compile(r"Command exited with code (-?\d{1,10})")
_ABORTED = ("Command aborted", "Operation aborted")
_BLOCKED = "Tool execution was blocked"
_NOT_RUN = re.compile(r'Tool call "[^"]*" was not executed: ')


def prompt_parts(body: Body, *, delegated: bool) -> list[Part]:
    """A `user` message: the files and skill that the client put first, then the person's words."""
    text, position = text_in(body.content), 0
    parts: list[Part] = []
    while found := _ATTACHED_FILE.match(text, position):
        parts.append(Injected("attached_file", found[0].rstrip("\n")))
        position = found.end()
    typed = text[position:]
    if skill := _SKILL.match(text, position):
        parts.append(Injected("skill", skill[0].rstrip("\n")))
        typed = f"/skill:{skill[1]} {text[skill.end() :]}".rstrip()
    if typed.strip():
        parts.append(Injected("delegated_task", typed) if delegated else Words(typed))
    return parts + [opaque(block.type) for block in blocks_of(body.content) if block.text is None]


def model_part(block: Block, cwd: str | None) -> Part:
    """One block of an `assistant` message."""
    if block.type == "toolCall":
        return make_call(TOOLS, block.id, block.name or "unknown", block.arguments, cwd)
    if block.type == "thinking":
        return Thinking(block.thinking or "")
    return Reply(block.text or "") if block.type == "text" else opaque(block.type)


def result_of(body: Body) -> Result:
    """A `toolResult` message. The client's own words are the last line of a failure."""
    text = text_in(body.content)
    status: Status = "ok"
    exited = None
    if body.is_error and text == _BLOCKED:
        return Result(body.tool_call_id, "rejected", text, refused_by="rule")
    if body.is_error and _NOT_RUN.match(text):
        return Result(body.tool_call_id, "interrupted", text, cancelled=True)
    if body.is_error:
        last_line = text.rstrip().rpartition("\n")[2]
        status = "interrupted" if last_line in _ABORTED else "error"
        exited = _EXITED.fullmatch(last_line) if body.tool_name in _SHELLS else None
    truncation = body.details.truncation if body.details else None
    return Result(
        body.tool_call_id,
        status,
        text,
        exit_code=int(exited[1]) if exited else None,
        duration_ms=whole_milliseconds(body.duration_ms),
        truncated=bool(truncation and truncation.truncated),
    )
