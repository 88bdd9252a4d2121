"""The names of Grok's files, and the fields of their records that we use.

A session is in `sessions/<group>/<id>/`, where a group stands for a project.
"""

from datetime import datetime
from pathlib import Path
from typing import Any
from urllib.parse import unquote

from msgspec import field

from agent_session_context.readers.parsing.scalars import Count, parse_time
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.readers.storage.documents import read_bytes

AGENT = "grok"
UPDATES = "updates.jsonl"
CHAT = "chat_history.jsonl"
SUMMARY = "summary.json"
PROMPT_HISTORY = "prompt_history.jsonl"
GROUP_CWD = ".cwd"
SEARCH_CACHE = "session_search.sqlite"


def group_cwd(group: Path) -> str | None:
    """The folder that a group stands for: its name decoded, or a file where that was too long."""
    if stated := read_bytes(group / GROUP_CWD):
        return stated.decode("utf-8-sig", "replace").strip() or None
    decoded = unquote(group.name)
    return decoded if "/" in decoded or "\\" in decoded else None


class BlockMeta(Shape):
    bash_command: str | None = None
    display_text: str | None = field(default=None, name="displayText")


class Block(Shape):
    type: str | None = None
    text: str | None = None
    path: str | None = None
    content: "Block | None" = None
    meta: BlockMeta | None = field(default=None, name="_meta")


class ToolMeta(Shape):
    name: str | None = None


class UpdateMeta(Shape, rename="camel"):
    prompt_index: int | None = None
    model_id: str | None = None
    hide_from_scrollback: bool | None = None
    host_turn: bool | None = None
    tool: ToolMeta | None = field(default=None, name="x.ai/tool")


class Output(Shape):
    exit_code: int | None = None
    signal: str | int | None = None
    timed_out: bool | None = None
    truncated: bool | None = None
    output_for_prompt: str | None = None


class Tokens(Shape, rename="camel"):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cached_read_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    model_usage: dict[str, Any] | None = None


class Update(Shape):
    kind: str | None = field(default=None, name="sessionUpdate")
    content: Block | list[Block] | None = None
    meta: UpdateMeta | None = field(default=None, name="_meta")
    call_id: str | None = field(default=None, name="toolCallId")
    raw_input: Any = field(default=None, name="rawInput")
    raw_output: Output | str | list[Any] | None = field(default=None, name="rawOutput")
    title: str | None = None
    status: str | None = None
    entries: Any = None
    prompt_id: str | None = None
    stop_reason: str | None = None
    usage: Tokens | None = None
    target_prompt_index: int | None = None
    tokens_before: Count | None = None
    type: str | None = None
    message: str | None = None
    reason: str | None = None
    child_session_id: str | None = None


class EventMeta(Shape, rename="camel"):
    event_id: str | None = None
    agent_timestamp_ms: float | None = None


class Params(Shape):
    update: Update | None = None
    meta: EventMeta | None = field(default=None, name="_meta")


class Line(Params):
    """A line of `updates.jsonl`. An old one is its own `params`."""

    timestamp: float | str | None = None
    method: str | None = None
    params: Params | None = None

    @property
    def time(self) -> datetime | None:
        meta = (self.params or self).meta
        return parse_time(meta and meta.agent_timestamp_ms) or parse_time(self.timestamp)


class Function(Shape):
    name: str | None = None
    arguments: Any = None


class ChatCall(Function):
    id: str | None = None
    function: Function | None = None


class BackendCall(Shape):
    tool_type: str | None = None
    id: str | None = None
    action: Any = None
    status: str | None = None


class ChatRow(Shape):
    """A line of `chat_history.jsonl`. Version 0 has `role` where later ones have `type`."""

    type: str | None = None
    role: str | None = None
    content: str | list[Block] | None = None
    synthetic_reason: str | None = None
    summary: list[Block] | None = None
    reasoning_content: str | None = None
    tool_calls: list[ChatCall] | None = None
    tool_call_id: str | None = None
    model_id: str | None = None
    kind: BackendCall | None = None


class Info(Shape):
    cwd: str | None = None


class Summary(Shape):
    info: Info | None = None
    generated_title: str | None = None
    session_summary: str | None = None
    created_at: str | None = None
    updated_at: str | None = None
    last_active_at: str | None = None
    current_model_id: str | None = None
    head_branch: str | None = None
    source_workspace_dir: str | None = None
    parent_session_id: str | None = None
    session_kind: str | None = None

    @property
    def is_subagent(self) -> bool:
        return (self.session_kind or "").startswith("subagent")


class TypedLine(Shape):
    """A line of `prompt_history.jsonl`."""

    timestamp: str | None = None
    session_id: str | None = None
    prompt: str | None = None
    is_bash: bool | None = None


LINES = Decoder(Line, lambda found: "params" in found or "update" in found)
CHAT_ROWS = Decoder(
    ChatRow,
    lambda found: "content" in found and ("type" in found or "role" in found),
    content=("$.content", "$.content[]", ".text", "$.tool_calls", "$.tool_calls[]"),
)
SUMMARIES = Decoder(Summary)
TYPED_LINES = Decoder(TypedLine, lambda found: "session_id" in found)
