"""The names of a Copilot CLI session's files, and the fields of its events that we use."""

from typing import Annotated, Any

from msgspec import Meta, field

from agent_session_context.readers.parsing.scalars import Count
from agent_session_context.readers.storage.decoding import Decoder, Shape

SESSIONS = "session-state"
PLAN = "plan.md"
EVENTS = "events.jsonl"
WORKSPACE = "workspace.yaml"
TODOS = "session.db"


SUBAGENT_START = "subagent.started"
SUBAGENT_ENDINGS = ("subagent.completed", "subagent.failed")


class Context(Shape, rename="camel"):
    cwd: str | None = None
    branch: str | None = None
    repository: str | None = None
    repository_host: str | None = None


class ToolRequest(Shape, rename="camel"):
    tool_call_id: str | None = None
    name: str | None = None
    arguments: Any = None
    mcp_server_name: str | None = None
    mcp_tool_name: str | None = None


class Outcome(Shape, rename="camel"):
    """A tool's `result`, or that of a request for permission."""

    content: str | None = None
    detailed_content: str | None = None
    kind: str | None = None
    feedback: str | None = None


class Error(Shape):
    message: str | None = None
    code: str | int | None = None


class ShellExecution(Shape, rename="camel"):
    """How a command ended, in its result or in a later notification."""

    exit_code: int | None = None
    shell_id: str | None = None


class Metrics(Shape):
    exit_code: Annotated[float, Meta(gt=-(2**32), lt=2**32)] | None = None


class Telemetry(Shape):
    metrics: Metrics | None = None


class FileEdit(Shape):
    path: str | None = None


class HookOutput(Shape):
    decision: str | None = None
    reason: str | None = None


class Tokens(Shape, rename="camel"):
    model: str | None = None
    api_call_id: str | None = None
    input_tokens: Count | None = None
    output_tokens: Count | None = None
    cache_read_tokens: Count | None = None
    cache_write_tokens: Count | None = None
    reasoning_tokens: Count | None = None
    max_prompt_tokens: Count | None = None


class Data(Shape, rename="camel"):
    session_id: str | None = None
    copilot_version: str | None = None
    selected_model: str | None = None
    new_model: str | None = None
    context: Context | None = None
    cwd: str | None = None
    branch: str | None = None
    title: str | None = None
    permission_mode: str | None = None

    content: str | None = None
    source: str | None = None
    is_autopilot_continuation: bool | None = None

    model: str | None = None
    api_call_id: str | None = None
    reasoning_text: str | None = None
    tool_requests: list[ToolRequest] | None = None
    usage: Tokens | None = None
    output_tokens: Count | None = None
    chunk_index: int | None = None
    parent_tool_call_id: str | None = None

    tool_call_id: str | None = None
    arguments: Any = None
    tool_name: str | None = None
    is_user_requested: bool | None = None
    success: bool | None = None
    result: Outcome | None = None
    error: Error | str | None = None
    shell_execution: ShellExecution | None = None
    tool_telemetry: Telemetry | None = None
    kind: ShellExecution | str | None = None
    file_edits: list[FileEdit] | None = None

    hook_output: HookOutput | None = field(default=None, name="output")
    summary_content: str | None = None
    trigger: str | None = None
    pre_compaction_tokens: Count | None = None
    compaction_tokens_used: Tokens | None = None

    message: Any = None
    error_type: str | None = None
    status_code: int | None = None
    agent_description: str | None = None

    @property
    def output(self) -> str | None:
        """What a tool returned, or why it failed."""
        if self.result:
            return self.result.content
        return self.error.message if isinstance(self.error, Error) else self.error


class Record(Shape, rename="camel"):
    type: str | None = None
    id: str | None = None
    timestamp: str | float | None = None
    agent_id: str | None = None
    data: Data | None = None

    @property
    def subagent(self) -> str | None:
        """The id of the subagent whose event this is. Before `agentId`, its parent's call told."""
        if self.agent_id or self.data is None:
            return self.agent_id or None
        is_lifecycle = self.type in (SUBAGENT_START, *SUBAGENT_ENDINGS)
        call_id = self.data.tool_call_id if is_lifecycle else self.data.parent_tool_call_id
        return call_id.replace(":", "-") if call_id else None


DECODER = Decoder(
    Record,
    is_record=lambda value: "type" in value and "data" in value,
    content=("$.data.toolRequests", "$.data.toolRequests[]"),
)
