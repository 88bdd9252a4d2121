"""The values that `activity` returns.

Their fields are its allow-list: every view is made from these values and from nothing else, so
what has no field here cannot be shared by accident. What is not recorded is None.
"""

from dataclasses import dataclass, field
from datetime import datetime
from typing import Literal

from agent_session_context.model.events import Usage
from agent_session_context.model.mcp import McpConnection, McpLogState
from agent_session_context.model.messages import Refuser, Status, ToolClass
from agent_session_context.model.session import Failure, Fidelity, StoreFormat

TurnRole = Literal["user", "assistant", "error"]
Change = Literal["new", "changed"]


@dataclass(frozen=True, slots=True)
class Extras:
    """What an account holds beyond the default."""

    detail: bool = False
    """Each `ActivityTurn` and each response."""
    local: bool = False
    """The working directory, branch and MCP endpoints, and the paths in failures."""


@dataclass(frozen=True, slots=True)
class ActivityCall:
    """A tool use. As its session grows, only the outcome and timing change; never the span."""

    span: str
    """The address of the call with its result, which `inspect` opens."""
    name: str
    call_id: str | None
    """The agent's own id for it, if it has one."""
    tool_class: ToolClass | None
    mcp_server: str | None
    """None, as `mcp_tool` is, unless it is an MCP call."""
    mcp_tool: str | None
    turn: int | None
    """The position of the `ActivityTurn` that asked for it."""
    status: Status
    """As the agent recorded it, for a shell line as a whole."""
    refused_by: Refuser | None
    """With `rejected`: who refused it, if that is recorded."""
    exit_code: int | None
    started_at: datetime | None
    duration_ms: int | None
    """Wall-clock time, which includes any wait for approval."""
    result_bytes: int | None
    """The size of its output. None if there is no result, or its text was not kept."""
    truncated: bool
    """Whether the agent marked the output as cut short."""
    nested: bool
    """Whether a script in another call made it, as in Codex's code mode."""
    undone: bool
    """Whether a rewind took it back."""
    permissions_bypassed: bool | None
    """Whether the agent ran with its permission checks off. None if that is not recorded."""
    cancelled: bool = field(default=False, kw_only=True)
    """With `interrupted`: the client dropped it before it ran."""

    @property
    def label(self) -> str:
        """The name to show: `server/tool` for an MCP call."""
        return f"{self.mcp_server}/{self.mcp_tool or self.name}" if self.mcp_server else self.name


@dataclass(frozen=True, slots=True)
class CallUpdate(ActivityCall):
    """A call that has just appeared or changed in the session `uid`."""

    uid: str
    change: Change


@dataclass(frozen=True, slots=True)
class ActivityTurn:
    """A prompt, a model's move, or a client's failure. Results and injected text are no turns."""

    position: int
    """From 1, in its session."""
    key: str
    """The store's own key for its first record, else that record's number."""
    role: TurnRole
    at: datetime | None
    response_id: str | None
    """The store's key for the model's response, if its first record has one."""
    permission_mode: str | None
    """The agent's own name for the mode that was in force."""
    undone: bool
    """Whether a rewind took it back."""


@dataclass(frozen=True, slots=True)
class ActivityResponse:
    """One request to the provider, however many records repeat it."""

    id: str | None
    request_id: str | None
    model: str | None
    at: datetime | None
    final: bool | None
    """False if it was recorded before it had ended, so that `usage` may be too low."""
    usage: Usage | None
    context_window: int | None
    """The most tokens that the model could take in, as the agent recorded it."""
    tier: str | None
    """The provider's service tier, such as `standard`."""
    speed: str | None
    """The provider's speed setting, such as `fast`."""
    region: str | None
    """Where the provider says that the model ran."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionActivity:
    """The account of one session. A subagent has an account of its own."""

    uid: str
    agent: str
    id: str
    subagent: bool
    parent_uid: str | None
    format: StoreFormat
    fidelity: Fidelity
    """`messages` where the store keeps no tool results."""
    started_at: datetime | None
    updated_at: datetime | None
    model: str | None
    """The one that spoke last, else the one that the session is set to use."""
    agent_version: str | None
    entrypoint: str | None
    """The agent's own name for how it was started, such as `cli`."""
    project_path: str | None
    """Local-only, as `branch` is: None unless it was asked for."""
    branch: str | None
    prompt_count: int
    turn_count: int
    """Prompts, the model's moves and the client's failures, each as an `ActivityTurn`."""
    injected_count: int
    """How many texts reached the model that nobody typed, repeats included."""
    response_count: int | None
    """None, like the next two counts, if the agent does not record such things."""
    compaction_count: int | None
    subagent_count: int | None
    usage: Usage | None
    """All that this session records, with what a fork has copied. The totals count that once."""
    partial_responses: int = 0
    """How many responses were recorded before they had ended, so that `usage` is too low."""
    mcp_log_state: McpLogState = "not_attempted"
    """Whether the agent's MCP log was matched to the calls, or why not."""
    mcp_overlap_withheld: int = 0
    """Calls that took nothing from a log, because they ran at the same time."""
    mcp_connections: tuple[McpConnection, ...] = ()
    """Only a main session has them, for its subagents too."""
    warnings: tuple[str, ...]
    partial: bool
    calls: tuple[ActivityCall, ...]
    turns: tuple[ActivityTurn, ...] | None
    """None without `detail`, as `responses` is."""
    responses: tuple[ActivityResponse, ...] | None
    machine: str | None = None
    """The machine that it was pulled from."""


@dataclass(frozen=True, slots=True)
class AgentTotal:
    """One agent's share. `sessions` leaves the subagents out; the other counts take them in."""

    agent: str
    sessions: int
    subagents: int
    prompts: int
    turns: int
    calls: int


@dataclass(frozen=True, slots=True)
class ToolTotal:
    """The calls of one tool. `duration_ms` sums those that have a duration."""

    name: str
    """For an MCP tool, `server/tool`."""
    calls: int
    errors: int
    """Those with the status `error`, so not the refused or interrupted ones."""
    duration_ms: int | None


@dataclass(frozen=True, slots=True)
class ServerTotal:
    """The calls to one MCP server, and its connections by `connected` or a failure's category."""

    server: str
    calls: int
    errors: int
    connections: dict[str, int]


@dataclass(frozen=True, slots=True)
class ModelTotal:
    """The responses of one model."""

    model: str | None
    responses: int
    usage: Usage | None
    partial_responses: int = 0


@dataclass(frozen=True, slots=True, kw_only=True)
class ActivityTotals:
    """Sums over the sessions, largest first. What forks have copied counts once."""

    started_at: datetime | None
    """The earliest time of any session, which may be before the period."""
    updated_at: datetime | None
    """The latest time of any session, which may be after the period."""
    sessions: int
    """Without the subagents. The counts below take their work in."""
    subagents: int
    prompts: int
    turns: int
    """Prompts, the model's moves and the client's failures, each as an `ActivityTurn`."""
    calls: int
    calls_with_permissions_bypassed: int
    compactions: int
    responses: int
    usage: Usage | None
    partial_responses: int = 0
    """How many responses were recorded before they had ended, so that `usage` is too low."""
    copied_calls: int = 0
    """The copies in forks, which the sessions list and `calls` leaves out."""
    cancelled_calls: int = 0
    """Those among the `interrupted` that the client dropped before they ran."""
    statuses: dict[str, int]
    """Calls by status, with every status present."""
    refusers: dict[str, int]
    """Calls by `refused_by`."""
    tool_classes: dict[str, int]
    """Calls by `tool_class`, where that is known."""
    mcp_log_states: dict[str, int]
    """Sessions by `mcp_log_state`, without the subagents."""
    agents: tuple[AgentTotal, ...]
    tools: tuple[ToolTotal, ...]
    mcp_servers: tuple[ServerTotal, ...]
    models: tuple[ModelTotal, ...]
    machines: dict[str, int] = field(default_factory=dict)
    """How many of the sessions were pulled from each other machine."""


@dataclass(frozen=True, slots=True)
class Cost:
    """An estimate in US dollars at list prices. `usd` is None if nothing could be priced.

    It is too low if any count but `responses` is above zero.
    """

    usd: float | None
    responses: int = 0
    """All of them, priced or not."""
    partial_responses: int = 0
    """Priced from counts that are unfinished, or that lack the input or the output."""
    unpriced_responses: int = 0
    """Left out, since the table has no price for their model."""
    uncounted_responses: int = 0
    """Left out, since they have no token counts."""
    uncounted_sessions: int = 0
    """Left out, since they record no responses at all."""

    @property
    def complete(self) -> bool:
        """Whether every response is priced in full."""
        left_out = self.unpriced_responses + self.uncounted_responses + self.uncounted_sessions
        return not (left_out or self.partial_responses)


@dataclass(frozen=True, slots=True)
class ModelCost:
    """The cost of one model. At its fast rate, the name ends in ` (fast)`."""

    model: str | None
    cost: Cost


@dataclass(frozen=True, slots=True)
class ProjectCost:
    """The cost of one project, named after its repository. `path` is a local detail."""

    project: str | None
    """None for the sessions whose folder is not recorded."""
    path: str | None
    cost: Cost


@dataclass(frozen=True, slots=True)
class SessionCost:
    """The cost of one session with its subagents, less what it copied from an older session."""

    uid: str
    project: str | None
    updated_at: datetime | None
    cost: Cost


@dataclass(frozen=True, slots=True, kw_only=True)
class Costs:
    """Three ways to divide one total, each dearest first. `source` names the table of prices."""

    source: str
    total: Cost
    models: tuple[ModelCost, ...]
    projects: tuple[ProjectCost, ...]
    sessions: tuple[SessionCost, ...]


@dataclass(frozen=True, slots=True)
class Activity:
    """What agents did since a time: sessions newest first, with no text."""

    since: datetime | None
    """None if the period has no start, as `until` is if it has no end."""
    sessions: tuple[SessionActivity, ...]
    totals: ActivityTotals
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]
    until: datetime | None = None
    cost: Costs | None = None
    """Only if it was asked for."""


@dataclass(frozen=True, slots=True)
class Collected:
    """What a change to a file came to: whole sessions, and the uids of those that have gone."""

    sessions: tuple[SessionActivity, ...] = ()
    removed: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
