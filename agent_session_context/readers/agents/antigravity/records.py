"""The names of Antigravity's files, and the fields of their records that we use.

A conversation's logs are in `<root>/brain/<id>/.system_generated/logs/`.
"""

from typing import Any

from agent_session_context.readers.parsing.scalars import Count
from agent_session_context.readers.storage.decoding import Decoder, Shape

AGENT = "antigravity"
BRAIN = "brain"
LOGS = ".system_generated/logs"
SUBAGENT_LINKS = ".system_generated/subagents"
FULL_LOG = "transcript_full.jsonl"
SHORT_LOG = "transcript.jsonl"
SUMMARIES = "conversation_summaries.db"


class ToolCall(Shape):
    name: str | None = None
    args: Any = None


class Ordinal(Shape):
    step_index: int | None = None


class StepRecord(Ordinal):
    source: str | None = None
    type: str | None = None
    status: str | None = None
    created_at: str | None = None
    content: str | None = None
    thinking: str | None = None
    error: str | None = None
    exit_code: int | None = None
    tool_calls: list[ToolCall] | None = None
    truncated_fields: list[str] | None = None
    input_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    output_tokens: Count | None = None

    @property
    def is_shortened(self) -> bool:
        """Whether `content` has lost its middle."""
        return "content" in (self.truncated_fields or ())


class TypedLine(Shape, rename="camel"):
    """A line of `history.jsonl`."""

    display: str | None = None
    timestamp: float | None = None
    workspace: str | None = None
    conversation_id: str | None = None


def _is_step(found: dict[str, Any]) -> bool:
    return "step_index" in found


STEPS = Decoder(StepRecord, _is_step, content=("$.content", "$.tool_calls", "$.tool_calls[]"))
ORDINALS = Decoder(Ordinal, _is_step)
TYPED_LINES = Decoder(TypedLine, lambda found: "display" in found)
LAST_CONVERSATIONS = Decoder(dict[str, Any])
