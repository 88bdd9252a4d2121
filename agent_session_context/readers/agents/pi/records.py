"""The fields of pi's records that we use."""

from typing import Any

from agent_session_context.readers.parsing.scalars import Count
from agent_session_context.readers.storage.decoding import Decoder, Shape


class Block(Shape):
    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    arguments: Any = None


class Tokens(Shape, rename="camel"):
    input: Count | None = None
    output: Count | None = None
    cache_read: Count | None = None
    cache_write: Count | None = None
    reasoning: Count | None = None


class Truncation(Shape):
    truncated: bool | None = None


class Outcome(Shape):
    truncation: Truncation | None = None


class Body(Shape, rename="camel"):
    role: str | None = None
    content: str | list[Block] | None = None
    sections: dict[str, Any] | None = None
    summary: str | None = None

    model: str | None = None
    usage: Tokens | None = None
    response_id: str | None = None
    stop_reason: str | None = None
    error_message: str | None = None

    tool_call_id: str | None = None
    tool_name: str | None = None
    is_error: bool | None = None
    duration_ms: float | None = None
    details: Outcome | None = None

    command: str | None = None
    output: str | None = None


class Record(Shape, rename="camel"):
    type: str | None = None
    id: str | None = None
    parent_id: str | None = ""
    """Null at a root of the tree, and empty where the field is missing."""
    timestamp: str | float | None = None
    cwd: str | None = None
    message: Body | None = None
    model_id: str | None = None
    model: str | None = None
    name: str | None = None
    summary: str | None = None
    tokens_before: Count | None = None
    usage: Tokens | None = None
    content: str | list[Block] | None = None


DECODER = Decoder(
    Record,
    is_record=lambda value: "type" in value and "timestamp" in value,
    content=("$.message.content[]", "$.message.content[].text"),
)


def blocks_of(content: str | list[Block] | None) -> list[Block]:
    """Content as a list, whichever way it was written."""
    return [Block("text", content)] if isinstance(content, str) else content or []
