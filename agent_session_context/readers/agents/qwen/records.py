"""The fields of Qwen Code's records that we use."""

from typing import Any

import msgspec

from agent_session_context.readers.parsing.counts import Count
from agent_session_context.readers.parsing.gemini_parts import Block, Display
from agent_session_context.readers.storage.decoding import Decoder, Shape


class Body(Shape):
    parts: list[Block] | None = None


class Tokens(Shape, rename="camel"):
    prompt_token_count: Count | None = None
    candidates_token_count: Count | None = None
    thoughts_token_count: Count | None = None
    cached_content_token_count: Count | None = None


class Outcome(Shape, rename="camel"):
    call_id: str | None = None
    status: str | None = None
    execution_status: str | None = None
    error_type: str | None = None
    duration_ms: float | None = None
    result_display: Display | str | list[Any] | None = None


class CompressionInfo(Shape, rename="camel"):
    original_token_count: Count | None = None
    trigger_reason: str | None = None


class Telemetry(Shape):
    name: str | None = msgspec.field(name="event.name", default=None)
    error_message: str | None = None
    status_code: int | str | None = None
    subagent_name: str | None = None


class Payload(Shape, rename="camel"):
    display_text: str | None = None
    custom_title: str | None = None
    phase: str | None = None
    raw_command: str | None = None
    sent_to_model: bool | None = None
    info: CompressionInfo | None = None
    compressed_history: list[Body] | None = None
    ui_event: Telemetry | None = None


class Record(Shape, rename="camel"):
    type: str | None = None
    subtype: str | None = None
    uuid: str | None = None
    parent_uuid: str | None = ""
    """Null at the start of the chain, and empty where the field is missing."""
    session_id: str | None = None
    timestamp: str | float | None = None
    cwd: str | None = None
    version: str | None = None
    git_branch: str | None = None
    provenance: str | None = None
    is_sidechain: bool | None = None
    agent_id: str | None = None
    model: str | None = None
    context_window_size: Count | None = None
    message: Body | None = None
    usage_metadata: Tokens | None = None
    tool_call_result: Outcome | None = None
    system_payload: Payload | None = None


class SubagentMeta(Shape, rename="camel"):
    """The `.meta.json` beside a subagent's transcript."""

    tool_use_id: str | None = None
    description: str | None = None


DECODER = Decoder(
    Record,
    is_record=lambda value: "uuid" in value and "sessionId" in value,
    content=("$.message.parts", "$.message.parts[]", "$.message.parts[].text", ".functionCall"),
)
META = Decoder(SubagentMeta)
