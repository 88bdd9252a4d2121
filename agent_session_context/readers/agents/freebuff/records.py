"""The names of Freebuff's files, and the fields of the CLI's that we use."""

import re
from datetime import datetime
from typing import Any

from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import Decoder, Shape

MESSAGES = "chat-messages.json"
RUN_STATE = "run-state.json"
META = "chat-meta.json"
DESKTOP_DATABASE = "desktop-v2.db"


_MILLISECONDS = re.compile(r"-(\d{13})(?:-|$)")


class Answer(Shape, rename="camel"):
    selected_option: str | None = None
    selected_options: list[str] | None = None
    other_text: str | None = None


class Block(Shape, rename="camel"):
    type: str | None = None
    content: str | None = None
    text_type: str | None = None

    tool_call_id: str | None = None
    tool_name: str | None = None
    input: Any = None
    output: str | None = None

    agent_id: str | None = None
    agent_type: str | None = None
    agent_name: str | None = None
    initial_prompt: str | None = None
    params: Any = None
    status: str | None = None
    blocks: "list[Block] | None" = None

    questions: Any = None
    answers: list[Answer] | None = None
    skipped: bool | None = None


class Attachment(Shape):
    content: str | None = None
    filename: str | None = None
    path: str | None = None


class Metadata(Shape, rename="camel"):
    bash_cwd: str | None = None


class Record(Shape, rename="camel"):
    id: str = ""
    variant: str | None = None
    content: str | None = None
    blocks: list[Block] | None = None
    user_error: str | None = None
    metadata: Metadata | None = None
    text_attachments: list[Attachment] | None = None
    file_attachments: list[Attachment] | None = None
    attachments: list[Attachment] | None = None

    @property
    def time(self) -> datetime | None:
        """The time in the id. `timestamp` is only a clock reading, with no date."""
        found = _MILLISECONDS.search(self.id)
        return parse_time(int(found[1])) if found else None


class Piece(Shape):
    value: Any = None


class HistoryEntry(Shape, rename="camel"):
    """One of the messages in `run-state.json` that the model is sent."""

    role: str | None = None
    tool_call_id: str | None = None
    content: list[Piece] | str | None = None


class FileContext(Shape, rename="camel"):
    cwd: str | None = None
    project_root: str | None = None


class SessionState(Shape, rename="camel"):
    file_context: FileContext | None = None


class RunState(Shape, rename="camel"):
    session_state: SessionState | None = None


DECODER = Decoder(
    Record,
    lambda value: "variant" in value and "id" in value,
    content=(".content", ".blocks", ".blocks[]"),
)
HISTORY = Decoder(HistoryEntry, lambda value: "role" in value and "content" in value)
RUN_STATE_DECODER = Decoder(RunState)
