"""The fields of Codex's records that we use, across its three format versions."""

from typing import Any

import msgspec

from agent_session_context.readers.parsing.scalars import Count
from agent_session_context.readers.storage.decoding import Decoder, Shape


class Block(Shape):
    type: str | None = None
    text: str | None = None


class Tokens(Shape):
    input_tokens: Count | None = None
    cached_input_tokens: Count | None = None
    cache_write_input_tokens: Count | None = None
    output_tokens: Count | None = None
    reasoning_output_tokens: Count | None = None
    total_tokens: Count | None = None


class TokenInfo(Shape):
    last_token_usage: Tokens | None = None
    total_token_usage: Tokens | None = None
    model_context_window: Count | None = None


class Change(Shape):
    type: str | None = None
    move_path: str | None = None
    unified_diff: str | None = None
    content: str | None = None

    def diff(self) -> str:
        """What changed: a diff for an update or a deletion, else the whole content."""
        if self.type == "delete" and self.content:
            return "\n-".join(["@@", *self.content.splitlines()])
        return self.unified_diff or self.content or ""


class Duration(Shape):
    secs: Count = 0
    nanos: Count = 0


class ParsedCommand(Shape):
    type: str | None = None
    path: str | None = None


class Invocation(Shape):
    server: str | None = None
    tool: str | None = None
    arguments: Any = None


class Item(Invocation):
    """What really ran: a completion item, or an older `…_end` event, which has the same fields."""

    type: str | None = None
    id: str | None = None
    status: str | None = None
    phase: str | None = None
    content: str | list[Block] | None = None
    source: Any = None
    cwd: str | None = None
    command: Any = None
    parsed_cmd: list[ParsedCommand] | None = None
    aggregated_output: str | None = None
    stdout: str | None = None
    stderr: str | None = None
    exit_code: int | None = None
    duration: Duration | None = None
    changes: dict[str, Change] | None = None
    success: bool | None = None
    invocation: Invocation | None = None
    result: Any = None
    error: Any = None
    text: str | None = None
    query: str | None = None
    path: str | None = None
    kind: str | None = None
    agent_thread_id: str | None = None
    new_thread_id: str | None = None
    receiver_thread_ids: list[str] | None = None


class HistoryBase(Shape):
    thread_id: str = ""
    """Despite its name, a rollout id."""
    end_ordinal_exclusive: Count = 0


class Git(Shape):
    branch: str | None = None
    repository_url: str | None = None


class Goal(Shape):
    objective: str | None = None


class ThreadSettings(Shape):
    model_provider_id: str | None = None


class Labels(Shape):
    content_item_kinds: list[str | None] | None = None


class Payload(Item):
    """Every kind of payload. Their fields hardly overlap, so one type serves all."""

    role: str | None = None
    labels: Labels | None = msgspec.field(
        default=None, name="internal_chat_message_metadata_passthrough"
    )
    summary: str | list[Block] | None = None
    message: str | None = None
    name: str | None = None
    namespace: str | None = None
    call_id: str | None = None
    input: Any = None
    action: Any = None
    output: str | list[Block] | dict[str, Any] | None = None

    item: Item | None = None
    turn_id: str | None = None
    started_at_ms: int | None = None
    started_at: int | float | str | None = None
    completed_at: int | float | str | None = None
    collaboration_mode_kind: str | None = None
    reason: str | None = None
    num_turns: int | None = None
    goal: Goal | None = None

    info: TokenInfo | None = None
    usage: Tokens | None = None
    response_id: str | None = None
    model: str | None = None
    model_context_window: Count | None = None
    approval_policy: Any = None
    sandbox_policy: Any = None
    model_provider: str | None = None
    thread_settings: ThreadSettings | None = None

    cli_version: str | None = None
    originator: str | None = None
    git: Git | None = None
    history_base: HistoryBase | None = None
    forked_from_id: str | None = None
    session_id: str | None = None
    parent_thread_id: str | None = None
    thread_source: str | None = None
    subagent_history_start_ordinal: int | None = None


class Metadata(Shape):
    compaction_output: bool | None = None


class Record(Payload):
    """An envelope. The oldest format has none, and has the payload's fields at the top level."""

    timestamp: str | float | None = None
    ordinal: int | None = None
    payload: Payload | None = None
    metadata: Metadata | None = None


_BARE_TYPES = ("message", "reasoning", "function_call", "function_call_output")

DECODER = Decoder(
    Record, is_record=lambda value: "payload" in value or value.get("type") in _BARE_TYPES
)
OBJECTS = Decoder(dict[str, Any])


def is_subagent(meta: Payload) -> bool:
    """Whether a `session_meta` is that of a thread which another thread, or Codex, started."""
    named = isinstance(meta.source, dict) and not {"subagent", "internal"}.isdisjoint(meta.source)
    return named or meta.thread_source == "subagent"
