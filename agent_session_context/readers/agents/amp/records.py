"""The fields of Amp's threads that we use."""

from typing import Any

import msgspec

from agent_session_context.readers.parsing.scalars import Count
from agent_session_context.readers.storage.decoding import Decoder, Shape

Time = float | str | None


class Run(Shape):
    status: str | None = None
    result: Any = None
    error: Any = None


class Text(Shape):
    type: str | None = None
    text: str | None = None


class Block(Text):
    thinking: str | None = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    call_id: str | None = msgspec.field(name="toolUseID", default=None)
    run: Run | None = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None
    summary: Any = None


class Tokens(Shape, rename="camel"):
    model: str | None = None
    timestamp: Time = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_input_tokens: Count | None = None
    cache_creation_input_tokens: Count | None = None
    max_input_tokens: Count | None = None


class Trace(Shape, rename="camel"):
    end_time: Time = None


class Meta(Shape, rename="camel"):
    sent_at: Time = None
    traces: list[Trace] = msgspec.field(default_factory=list)


class State(Shape):
    type: str | None = None
    error: Any = None


class Stamped(Shape):
    role: str | None = None
    meta: Meta | None = None
    usage: Tokens | None = None

    @property
    def time(self) -> Time:
        """When a prompt was sent, or a reply came."""
        sent_at = self.meta.sent_at if self.meta else None
        return sent_at or (self.usage.timestamp if self.usage else None)


class Brief(Stamped):
    """As much of a message as a listing needs."""

    content: str | list[Text] | None = None


class Record(Stamped, rename="camel"):
    message_id: int | str | None = None
    content: str | list[Block] | None = None
    state: State | None = None


class Tree(Shape):
    uri: str | None = None


class Initial(Shape):
    trees: list[Tree] = msgspec.field(default_factory=list)


class Env(Shape):
    initial: Initial | None = None


class Outline(Shape):
    """A thread without its calls and results."""

    id: str | None = None
    created: Time = None
    title: str | None = None
    env: Env | None = None
    meta: Meta | None = None
    messages: list[Brief] = msgspec.field(default_factory=list)


def _is_message(value: dict[str, Any]) -> bool:
    return "role" in value and "content" in value


DECODER = Decoder(Record, _is_message, content=("$.content[]", "$.content[].text"))
BRIEF = Decoder(Brief, _is_message)
OUTLINE = Decoder(Outline)
