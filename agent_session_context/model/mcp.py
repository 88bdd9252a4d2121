"""What an agent's logs say about its MCP servers, beyond what the transcript holds."""

from dataclasses import dataclass
from typing import Literal

McpFailure = Literal[
    "auth", "network", "timeout", "http_status", "protocol", "spawn", "policy", "unknown"
]
McpLogState = Literal[
    "applied",
    "not_attempted",
    "no_log_root",
    "log_root_unreadable",
    "no_log_for_session",
    "count_mismatch",
    "session_id_collision",
    "placement_ambiguous",
    "transcript_discovery_incomplete",
    "log_discovery_incomplete",
]


@dataclass(frozen=True, slots=True)
class McpConnection:
    """How a session's connection to one server last stood. It never holds a failure's text."""

    server: str
    transport: str | None = None
    endpoint: str | None = None
    """Local-only: a shareable account leaves it out."""
    advertised_name: str | None = None
    """What the server calls itself. `server` is its name in the agent's settings."""
    advertised_version: str | None = None
    connected: bool | None = None
    """None if the log does not say how the attempt ended."""
    connect_ms: int | None = None
    """How long the attempt took, which may be one that failed."""
    failure: McpFailure | None = None


@dataclass(frozen=True, slots=True)
class LoggedCall:
    """One tool call in a server's log. Logs carry no call id, so only its order identifies it."""

    server: str
    tool: str
    succeeded: bool | None = None
    """None if no end was logged."""
    duration_ms: int | None = None
    overlapped: bool = False
    """Whether another call of the same tool was running, so that the ends cannot be told apart."""


@dataclass(frozen=True, slots=True)
class McpLog:
    """A session's share of the logs. A reader says `applied` when it has found and read it."""

    state: McpLogState = "not_attempted"
    connections: tuple[McpConnection, ...] = ()
    calls: tuple[LoggedCall, ...] | None = None
    """In the order in which they began; None if the agent does not log calls."""
