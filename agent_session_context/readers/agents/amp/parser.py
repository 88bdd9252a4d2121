"""Turns an Amp thread into events."""

from collections.abc import Iterable, Iterator

import msgspec

from agent_session_context.model.events import (
    Details,
    Event,
    Problem,
    Response,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Part,
    Reply,
    Result,
    Stop,
    Thinking,
    Words,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.amp.calls import TOOLS, result_of, text_of
from agent_session_context.readers.agents.amp.records import DECODER, Block, Record, State, Tokens
from agent_session_context.readers.parsing.content import opaque
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.tools import make_call
from agent_session_context.readers.storage.documents import Document

_BLOCKS = ("text", "thinking", "redacted_thinking", "tool_use", "tool_result", "image")


def read_thread(session: Session) -> Iterator[Event]:
    """The events of a thread. A step is held until it is known whether the thread went on."""
    step: list[Event] = []
    for event in _events(session):
        if isinstance(event, Message) and _opens_a_step(event):
            yield from _close_step(step, event.parts)  # a prompt may bring the last results with it
            step = []
        step.append(event)
    yield from step


def _events(session: Session) -> Iterator[Event]:
    document = Document(session.path, DECODER, "messages")
    yield Details(cwd=session.project_path)
    for record in document:
        if isinstance(record, Problem):
            yield record
        elif record.role not in ("user", "assistant", "info"):
            yield Unrecognised(record.role or "", document.place if record.content else None)
        elif record.content is None:
            yield document.problem("unexpected_record")
        else:
            yield from _message(record, document.index, session)
            for block in record.content if isinstance(record.content, list) else ():
                if block.type not in _BLOCKS and record.role != "info" and _has_content(block):
                    yield Unrecognised(f"block:{block.type}", document.place)
    if isinstance(title := document.fields.get("title"), str):
        yield Details(title=title or None)


def _has_content(block: Block) -> bool:
    return bool(block.text or block.input or block.run)


def _message(record: Record, index: int, session: Session) -> Iterator[Event]:
    content, cwd = record.content, session.project_path
    blocks = [Block("text", content)] if isinstance(content, str) else content or []
    # Message ids count from 0 in every thread, so alone they would make threads look like forks.
    key = f"{session.id}/{index - 1 if record.message_id is None else record.message_id}"
    time = parse_time(record.time)
    if record.role == "info":
        yield Message(index, "system", tuple(_info_parts(blocks)), time, key)
    elif record.role == "user":
        parts = tuple(_user_parts(blocks))
        if parts and all(isinstance(part, Result) for part in parts):
            yield Message(index, "tool", parts, None, key)
        else:
            yield Message(index, "user", parts, time, key)
    else:
        parts = (*(_model_part(block, cwd) for block in blocks), *_stop(record.state))
        tokens = record.usage or Tokens()
        yield Message(index, "assistant", parts, time, key, key, tokens.model)
        usage = _usage(tokens) if record.usage else None
        yield Response(key, usage, tokens.model, time, context_window=tokens.max_input_tokens)


def _user_parts(blocks: list[Block]) -> Iterator[Part]:
    """The text blocks are one prompt, which takes the place of the first."""
    typed = "\n".join(block.text for block in blocks if block.type == "text" and block.text)
    for block in blocks:
        if block.type == "tool_result":
            yield result_of(block)
        elif block.type != "text":
            yield opaque(block.type)
        elif typed.strip():
            yield Words(typed)
            typed = ""


def _model_part(block: Block, cwd: str | None) -> Part:
    if block.type == "tool_use":
        return make_call(TOOLS, block.id, block.name or "unknown", block.input, cwd)
    if block.type in ("thinking", "redacted_thinking"):
        return Thinking(block.thinking or block.text or "")
    return Reply(block.text or "") if block.type == "text" else opaque(block.type)


def _info_parts(blocks: list[Block]) -> Iterator[Part]:
    for block in blocks:
        if block.type == "summary":
            summary = block.summary
            text = text_of(summary.get("summary") if isinstance(summary, dict) else summary)
            yield Compaction()
            yield Injected("compaction_summary", text or "")
        else:
            yield Injected("notice", block.text) if block.text else opaque(block.type)


def _stop(state: State | None) -> Iterator[Stop]:
    if state and state.type == "cancelled":
        yield Stop("interrupted")
    elif state and state.type == "error":
        yield client_failure(text_of(state.error) or "")


def _opens_a_step(message: Message) -> bool:
    return message.role == "assistant" or any(isinstance(part, Words) for part in message.parts)


def _close_step(step: list[Event], next_parts: Iterable[Part]) -> Iterator[Event]:
    """Mark a finished step's unanswered and pending calls as `unknown`."""
    parts = [part for event in step if isinstance(event, Message) for part in event.parts]
    answered = {part.call_id for part in (*parts, *next_parts) if isinstance(part, Result)}
    for event in step:
        if isinstance(event, Message):
            calls = [part for part in event.parts if isinstance(part, Call)]
            lost = [Result(call.id, "unknown") for call in calls if call.id not in answered]
            yield msgspec.structs.replace(
                event, parts=(*map(_pending_to_unknown, event.parts), *lost)
            )
        else:
            yield event


def _pending_to_unknown(part: Part) -> Part:
    is_pending = isinstance(part, Result) and part.status == "pending"
    return msgspec.structs.replace(part, status="unknown") if is_pending else part


def _usage(tokens: Tokens) -> Usage:
    fresh, written = tokens.input_tokens, tokens.cache_creation_input_tokens
    if (tokens.model or "").startswith("gpt-") and not fresh:  # it files fresh input as written
        fresh, written = written, None
    return Usage(fresh, tokens.output_tokens, tokens.cache_read_input_tokens, written)
