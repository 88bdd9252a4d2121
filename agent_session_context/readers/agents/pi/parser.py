"""Turns pi's records into events."""

import re
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime

from agent_session_context.model.events import (
    Details,
    Event,
    Response,
    TakenBack,
    Unrecognised,
    Usage,
)
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Opaque,
    Part,
    Reply,
    Result,
    Role,
    Stop,
    Thinking,
)
from agent_session_context.readers.agents.pi.calls import TOOLS, result_of
from agent_session_context.readers.agents.pi.records import Block, Body, Record, Tokens, blocks_of
from agent_session_context.readers.line_reader import Parser
from agent_session_context.readers.parsing.branches import Branches
from agent_session_context.readers.parsing.content import join_text, opaque, prompt_or_task
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.subagents import Children, Delegations
from agent_session_context.readers.parsing.tools import make_call
from agent_session_context.readers.storage.lines import Lines

At = Lines[Record]

_BOOKKEEPING = frozenset({"thinking_level_change", "custom", "label", "context_edit"})

_ATTACHED_FILE = re.compile(
    r'<file name="(?:[/\\]|[A-Za-z]:)[^\n]*?">(?:\n.*?\n|[^\n]*?)</file>(?:\n|\Z)', re.DOTALL
)
_SKILL = re.compile(r'<skill name="([^"\n]*)" location="[^"\n]*">.*?</skill>(?:\n\n|\Z)', re.DOTALL)


class PiParser(Parser[Record]):
    """Reads every branch of the tree, and marks all but the last record's as taken back."""

    def __init__(self, children: Children, *, delegated: bool) -> None:
        self._children = children
        self._delegated = delegated
        self._delegations = Delegations()
        self._copy_ends: datetime | None = None
        """A forked subagent opens with its parent's records, which are older than its header."""
        self._branches = Branches()
        self._cwd: str | None = None

    def feed(self, record: Record, at: At) -> Sequence[Event]:
        if record.type == "session":
            self._cwd = record.cwd or self._cwd
            self._copy_ends = parse_time(record.timestamp) if self._delegated else None
            return (Details(cwd=record.cwd),)
        parent = record.parent_id
        if record.id and not self._branches.add_to_chain(
            record.id, parent, at.index, is_root=parent is None
        ):
            return ()
        if self._copy_ends and (time := parse_time(record.timestamp)):
            if time < self._copy_ends:
                return ()
            self._copy_ends = None
        if record.type != "message":
            return tuple(_other_record(record, at))
        events = tuple(self._conversation(record, at))
        for event in events:
            if isinstance(event, Message):
                self._delegations.add(event)
        return events

    def so_far(self) -> Iterable[Event]:
        if abandoned := self._branches.abandoned():
            yield TakenBack(abandoned)
        yield from self._delegations.spawned(self._children)

    def _conversation(self, record: Record, at: At) -> Iterator[Event]:
        body = record.message
        if body is None or (body.role in ("user", "assistant") and body.content is None):
            yield at.problem("unexpected_record")
        elif body.role == "user":
            yield _message(record, at, "user", _prompt_parts(body, delegated=self._delegated))
        elif body.role == "assistant":
            yield from self._assistant(record, body, at)
        elif body.role == "toolResult":
            yield _message(record, at, "tool", [result_of(body)])
        elif injected := _injected(body):
            yield _message(record, at, "system", [injected])
        else:
            yield Unrecognised(f"message/{body.role}", at.place if body.content else None)

    def _assistant(self, record: Record, body: Body, at: At) -> Iterator[Event]:
        blocks = blocks_of(body.content)
        parts = [_model_part(block, self._cwd) for block in blocks]
        for block, part in zip(blocks, parts, strict=True):
            if isinstance(part, Opaque) and (block.text or block.arguments):
                yield Unrecognised(f"block:{block.type}", at.place)
        stop = _stop(body)
        if stop and not parts:
            role: Role = "system" if stop.reason == "interrupted" else "error"
            yield _message(record, at, role, [stop])
            if _usage(body.usage):
                yield _response(record, body.usage, body.model)
            return
        if stop:  # the calls of a reply that was stopped, or that failed, are never run
            calls = [part for part in parts if isinstance(part, Call)]
            dropped = [Result(call.id, "interrupted", cancelled=True) for call in calls]
            parts += [*dropped, stop] if stop.reason == "interrupted" else [stop, *dropped]
        key, time = record.id or str(at.index), parse_time(record.timestamp)
        yield Message(
            at.index, "assistant", tuple(parts), time, record.id, key, body.model, at.start
        )
        yield Response(key, _usage(body.usage), body.model, time, body.response_id, final=not stop)


def _other_record(record: Record, at: At) -> Iterator[Event]:
    kind, summary = record.type, record.summary or ""
    if kind == "compaction":
        parts = (Compaction(None, record.tokens_before), Injected("compaction_summary", summary))
        yield _message(record, at, "system", parts)
    elif kind == "branch_summary":
        yield _message(record, at, "system", [Injected("branch_summary", summary)])
    elif kind == "custom_message":
        yield _message(record, at, "system", [Injected("extension", join_text(record.content))])
    elif kind == "model_change":
        yield Details(model=record.model_id)
    elif kind == "session_info":
        yield Details(title=record.name or None)
    elif kind != "usage" and kind not in _BOOKKEEPING:
        yield Unrecognised(kind or "", at.place if record.message else None)
    if record.usage:
        yield _response(record, record.usage, record.model)


def _injected(body: Body) -> Injected | None:
    if body.role == "bashExecution":
        return Injected("shell_command", f"{body.command or ''}\n{body.output or ''}")
    if body.role == "system":
        sections = [text for text in (body.sections or {}).values() if isinstance(text, str)]
        return Injected(
            "instructions", "\n\n".join(filter(None, [join_text(body.content), *sections]))
        )
    if body.role in ("custom", "hookMessage"):
        return Injected("extension", join_text(body.content))
    return None


def _stop(body: Body) -> Stop | None:
    if body.stop_reason == "aborted":
        return Stop("interrupted", body.error_message or "")
    return client_failure(body.error_message or "") if body.stop_reason == "error" else None


def _usage(tokens: Tokens | None) -> Usage | None:
    """A request that failed is written with zeros, which stand for no count at all."""
    if tokens is None or not (tokens.input or tokens.output or tokens.cache_read):
        return None
    return Usage(
        tokens.input, tokens.output, tokens.cache_read, tokens.cache_write, tokens.reasoning
    )


def _response(record: Record, tokens: Tokens | None, model: str | None) -> Response:
    return Response(record.id, _usage(tokens), model, parse_time(record.timestamp))


def _message(record: Record, at: At, role: Role, parts: Iterable[Part]) -> Message:
    time = parse_time(record.timestamp)
    return Message(at.index, role, tuple(parts), time, record.id, offset=at.start)


def _prompt_parts(body: Body, *, delegated: bool) -> list[Part]:
    """A `user` message: the files and skill that the client put first, then the person's words."""
    text, position = join_text(body.content), 0
    parts: list[Part] = []
    while found := _ATTACHED_FILE.match(text, position):
        parts.append(Injected("attached_file", found[0].rstrip("\n")))
        position = found.end()
    typed = text[position:]
    if skill := _SKILL.match(text, position):
        parts.append(Injected("skill", skill[0].rstrip("\n")))
        typed = f"/skill:{skill[1]} {text[skill.end() :]}".rstrip()
    if typed.strip():
        parts.append(prompt_or_task(typed, delegated=delegated))
    return parts + [opaque(block.type) for block in blocks_of(body.content) if block.text is None]


def _model_part(block: Block, cwd: str | None) -> Part:
    """One block of an `assistant` message."""
    if block.type == "toolCall":
        return make_call(TOOLS, block.id, block.name or "unknown", block.arguments, cwd)
    if block.type == "thinking":
        return Thinking(block.thinking or "")
    return Reply(block.text or "") if block.type == "text" else opaque(block.type)
