"""All that a reader yields: messages, and the facts about a session that are not messages."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from msgspec.structs import force_setattr

from agent_session_context.model.messages import Message, Value

ProblemCode = Literal[
    "malformed_record",
    "unexpected_record",
    "oversized_record",
    "nested_too_deeply",
    "cut_file",
    "missing_history",
    "read_limit",
    "shortened_prompt",
    "unfinished_line",
    "unexpected_field",
    "unknown_content",
    "unreadable_store",
    "compacted_history",
    "long_task_list",
    "missing_continuation",
    "damaged_original",
    "excerpt",
]


@dataclass(frozen=True, slots=True)
class Usage:
    """Tokens as recorded. `input` leaves out those read from or written to the cache."""

    input: int | None = None
    output: int | None = None
    cache_read: int | None = None
    cache_creation: int | None = None
    """Written to the cache."""
    reasoning: int | None = None
    """Some agents count these in `output` too, and others do not."""


class Response(Value, frozen=True):
    """One request to the provider. A later one with the same id replaces it."""

    id: str | None
    usage: Usage | None
    model: str | None = None
    at: datetime | None = None
    request_id: str | None = None
    final: bool | None = None
    """Whether the record was written once the response had ended, so that its counts are whole."""
    context_window: int | None = None
    tier: str | None = None
    speed: str | None = None
    region: str | None = None
    cached_for_an_hour: int | None = None
    """The part of `usage.cache_creation` that is kept longer, and costs more."""
    total_tokens: int | None = None
    """The agent's own sum. Only that tells whether `usage.output` includes the reasoning."""


class Details(Value, frozen=True):
    """Facts that hold from here on. A field that is None leaves the earlier value standing."""

    cwd: str | None = None
    title: str | None = None
    branch: str | None = None
    model: str | None = None
    agent_version: str | None = None
    entrypoint: str | None = None
    permission_mode: str | None = None
    permissions_bypassed: bool | None = None
    provider: str | None = None
    """The agent's own name for the service that runs the model."""
    credential: str | None = None
    """The kind of login that the provider was given, such as `key` or `cloud`."""

    def __post_init__(self) -> None:
        if self.cwd and "\0" in self.cwd:  # the system refuses such a path
            force_setattr(self, "cwd", self.cwd.replace("\0", "\ufffd"))


class Spawned(Value, frozen=True):
    """The message at `message_index` started the subagent whose session has this id."""

    id: str
    message_index: int


class TakenBack(Value, frozen=True):
    """The person rewound these messages. It may come before or after them."""

    indexes: frozenset[int]


class Unrecognised(Value, frozen=True):
    """A whole record of a type that the reader does not know. It is no damage."""

    record_type: str
    place: str | None = None
    """Given if it seems to hold part of the conversation, so that skipping it earns a warning."""


class Problem(Value, frozen=True):
    """Something that could not be read. `place` is such as `line 12`, never transcript text."""

    code: ProblemCode
    place: str


Event = Message | Response | Details | Spawned | TakenBack | Unrecognised | Problem
