"""The fields of Cursor's JSON that we use. Its encryption keys are not among them."""

from typing import Any

from msgspec import field

from agent_session_context.readers.storage.decoding import Decoder, Shape


class Block(Shape):
    """A block of a stored message or of a transcript, which name the same things differently."""

    type: str | None = None
    text: str | None = None
    thinking: str | None = None
    call_id: str | None = field(default=None, name="toolCallId")
    tool_name: str | None = field(default=None, name="toolName")
    args: Any = None
    result: Any = None
    id: str | None = None
    name: str | None = None
    input: Any = None
    tool_use_id: str | None = None
    content: Any = None
    is_error: bool | None = None


class Outcome(Shape):
    output: dict[str, Any] | None = None


class CursorOptions(Shape, rename="camel"):
    high_level_tool_call_result: Outcome | None = None
    is_summary: bool | None = None


class Options(Shape):
    cursor: CursorOptions | None = None


class Stored(Shape, rename="camel"):
    """A JSON message in a blob."""

    role: str | None = None
    id: str | None = None
    content: str | list[Block] | None = None
    provider_options: Options | None = None

    @property
    def options(self) -> CursorOptions:
        return (self.provider_options and self.provider_options.cursor) or CursorOptions()


class Line(Shape):
    """A line of a transcript."""

    role: str | None = None
    message: Stored | None = None
    timestamp: str | float | None = None
    type: str | None = None
    status: str | None = None
    error: str | None = None


class SubagentInfo(Shape, rename="camel", omit_defaults=True):
    parent_agent_id: str | None = None
    parent_composer_id: str | None = None
    tool_call_id: str | None = None


class Chat(Shape, rename="camel", omit_defaults=True):
    """The `meta` row of a CLI store."""

    agent_id: str | None = None
    latest_root_blob_id: str | None = None
    name: str | None = None
    created_at: int | float | None = None
    mode: str | None = None
    last_used_model: str | None = None
    subagent_info: SubagentInfo | None = None


class ChatMeta(Shape, rename="camel"):
    """`meta.json`."""

    cwd: str | None = None
    title: str | None = None
    created_at_ms: float | None = None
    updated_at_ms: float | None = None


class Uri(Shape, rename="camel"):
    fs_path: str | None = None


class Workspace(Shape):
    uri: Uri | None = None


class ModelConfig(Shape, rename="camel"):
    model_name: str | None = None


class Header(Shape, rename="camel"):
    bubble_id: str | None = None
    type: int | None = None


class Composer(Shape, rename="camel", omit_defaults=True):
    """A desktop conversation's `composerData` row."""

    name: str | None = None
    created_at: int | float | str | None = None
    last_updated_at: int | float | str | None = None
    workspace_identifier: Workspace | None = None
    model_config: ModelConfig | None = None
    conversation_state: str | None = None
    headers: list[Header] | None = field(default=None, name="fullConversationHeadersOnly")
    subagent_info: SubagentInfo | None = None


class BubbleCall(Shape, rename="camel"):
    tool_call_id: str | None = None
    name: str | None = None
    params: Any = None
    raw_args: Any = None
    result: Any = None
    status: str | None = None
    error: Any = None
    user_decision: str | None = None


class Bubble(Shape, rename="camel"):
    type: int | None = None
    text: str | None = None
    raw_text: str | None = None
    created_at: str | float | None = None
    timestamp: float | None = None
    thinking: Block | None = None
    workspace_project_dir: str | None = None
    tool_former_data: BubbleCall | None = None


class Server(Shape, rename="camel"):
    server_identifier: str | None = None
    server_name: str | None = None


_CONTENT = (".content[]", ".content[].text")
STORED = Decoder(Stored, content=_CONTENT)
LINES = Decoder(
    Line, lambda found: "role" in found or found.get("type") == "turn_ended", content=_CONTENT
)
CHATS = Decoder(Chat)
CHAT_METAS = Decoder(ChatMeta)
COMPOSERS = Decoder(Composer)
BUBBLES = Decoder(Bubble)
SERVERS = Decoder(Server)
