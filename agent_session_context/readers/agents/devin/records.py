"""The fields of Devin's records that we use."""

from typing import Any

from msgspec import field

from agent_session_context.readers.parsing.scalars import Count
from agent_session_context.readers.storage.decoding import Decoder, Shape

AGENT = "devin"
MODEL_ROLES = ("assistant", "agent")


class Metrics(Shape):
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_creation_tokens: Count | None = None


class ResultMeta(Shape):
    success: bool | None = None
    failure_reason: Any = None


class ToolFailure(Shape):
    reason: Any = None


class Exit(Shape):
    exit_code: int | None = None


class Terminal(Shape):
    exit: Exit | None = None


class Timing(Shape):
    started_at: str | float | None = None
    finished_at: str | float | None = None
    duration_ms: float | None = None


class Extensions(Shape):
    result: ResultMeta | None = field(default=None, name="chisel/tool_result_meta")
    failure: ToolFailure | None = field(default=None, name="chisel/tool_failure")
    terminal: Terminal | None = field(default=None, name="chisel/terminal_output")
    timing: Timing | None = field(default=None, name="chisel/tool_call_timing")
    handoff: Any = field(default=None, name="subagent/handoff")
    agent_id: str | None = field(default=None, name="subagent/agent_id")
    agent_tip: int | None = field(default=None, name="subagent/chain_node_id")
    summary: Any = field(default=None, name="devin-rs/summary")


class Metadata(Shape):
    created_at: str | float | None = None
    is_user_input: bool | None = None
    request_id: str | None = None
    generation_model: str | None = None
    finish_reason: str | None = None
    metrics: Metrics | None = None
    extensions: Extensions = field(default_factory=Extensions)


class CallId(Shape):
    id: str | None = None


class Outline(Shape):
    """A message without its content: what is held for every node of a session."""

    message_id: str | None = None
    role: str | None = None
    tool_call_id: str | None = None
    tool_calls: list[CallId] | None = None
    metadata: Metadata = field(default_factory=Metadata)

    @property
    def is_handoff(self) -> bool:
        """Whether a parent agent wrote it for its subagent."""
        return self.metadata.extensions.handoff not in (None, False)

    @property
    def is_typed(self) -> bool:
        """Whether a person wrote it. The text cannot tell: a keep-alive reads `continue`."""
        is_input = self.role == "user" and self.metadata.is_user_input is not False
        return is_input and not self.is_handoff


class Function(Shape):
    name: str | None = None
    arguments: Any = None


class ToolCall(Function):
    id: str | None = None
    function: Function | None = None


class Block(Shape):
    type: str | None = None
    text: str | None = None


class Thought(Shape):
    thinking: str | None = None


class Content(Shape):
    """The rest of a message, which is decoded only for the nodes that are shown."""

    content: str | list[Block] | None = None
    thinking: str | Thought | None = None
    tool_calls: list[ToolCall] | None = None

    @property
    def blocks(self) -> list[Block]:
        """The content as a list, whichever way it was written."""
        if isinstance(self.content, str):
            return [Block("text", self.content)] if self.content else []
        return self.content or []

    @property
    def text(self) -> str:
        """All the text in the content."""
        return "\n".join(block.text for block in self.blocks if block.text)


class RowMetadata(Shape):
    """A row's `metadata` column, as against the `metadata` in its message."""

    summarized_from: int | None = None
    num_tokens_preceding: Count | None = None
    is_system_prefix: bool | None = None


OUTLINE = Decoder(Outline)
CONTENT = Decoder(
    Content, content=("$.content", "$.content[]", ".text", "$.tool_calls", "$.tool_calls[]")
)
ROW_METADATA = Decoder(RowMetadata)
ARGUMENTS = Decoder(dict[str, Any])
