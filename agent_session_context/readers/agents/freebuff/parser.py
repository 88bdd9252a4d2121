"""Turns a Freebuff CLI chat, and the subagents nested in its blocks, into events."""

import dataclasses
import re
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import Literal, NamedTuple

from msgspec.structs import replace

from agent_session_context.model.events import Details, Event, Problem, Spawned, Unrecognised
from agent_session_context.model.messages import (
    Call,
    Injected,
    Message,
    Opaque,
    Part,
    Plan,
    Reply,
    Result,
    Role,
    Status,
    Stop,
    Thinking,
    Words,
)
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.freebuff.calls import (
    Outcome,
    Outcomes,
    call_of,
    read_outcomes,
    result_of,
)
from agent_session_context.readers.agents.freebuff.records import (
    DECODER,
    RUN_STATE,
    Answer,
    Block,
    Record,
)
from agent_session_context.readers.listing import make_title
from agent_session_context.readers.parsing.content import opaque
from agent_session_context.readers.parsing.error_text import client_failure
from agent_session_context.readers.parsing.subagents import embedded_subagent
from agent_session_context.readers.storage.documents import Document
from agent_session_context.readers.storage.folders import stat_file

_BUILD = "Build it!"
"""What the buttons under a plan send, as if it were typed."""
_APPROVAL = "plan_approval"
_NOTICE = "sys-"
_SLASH_COMMAND = re.compile(r"/[a-z][\w:-]*(?: .*)?")

_INTERRUPTED = "[response interrupted]"
_DISPLAY_ONLY = ("mode-divider", "agent-list", "html")
_KNOWN = ("tool", "agent", "ask-user", "text", "plan", "image", *_DISPLAY_ONLY)
_AGENT_STATUSES: dict[str | None, Status] = {
    "complete": "ok",
    "failed": "error",
    "cancelled": "interrupted",
    "running": "pending",
}

_TASK_INDEX, _TURN_INDEX = 1, 2


@dataclass(frozen=True, slots=True)
class _TurnParser:
    """Turns the blocks of one turn into parts."""

    cwd: str | None
    outcomes: Mapping[str | None, Outcome]
    unanswered: Literal["pending", "unknown", "interrupted"]
    """The status of a call with no output, unless the turn itself says that it was stopped."""

    def parts(self, blocks: list[Block]) -> Iterator[Part]:
        """A call is always followed by its result, even a pending one, so that no part moves."""
        stops = (place for place, block in enumerate(blocks) if _says_interrupted(block))
        last_stop = max(stops, default=-1)
        for place, block in enumerate(blocks):
            if block.type == "tool":
                yield call_of(block.tool_call_id, block.tool_name, block.input, self.cwd)
                unanswered: Status = "interrupted" if place < last_stop else self.unanswered
                yield result_of(block, self.outcomes.get(block.tool_call_id), unanswered)
            elif block.type == "agent":
                yield from _delegation(block)
            elif block.type == "ask-user":
                yield from self._question(block)
            elif block.type in ("text", "plan"):
                yield from _text_parts(block)
            elif block.type not in _DISPLAY_ONLY:
                yield opaque(block.type)

    def _question(self, block: Block) -> Iterator[Part]:
        yield call_of(block.tool_call_id, "ask_user", {"questions": block.questions}, self.cwd)
        yield Result(
            block.tool_call_id, "ok" if block.answers or block.skipped else self.unanswered
        )
        yield from (Words(text, "answer") for text in map(_answer, block.answers or ()) if text)


class _NestedAgent(NamedTuple):
    block: Block
    turn_time: datetime | None


def read_chat(session: Session, *, with_outcomes: bool = True) -> Iterator[Event]:
    """A chat's events. It looks one record ahead, which can change a record's meaning."""
    outcomes = Outcomes({}, [])
    if with_outcomes:
        outcomes = read_outcomes(session.path.with_name(RUN_STATE))
    yield Details(cwd=session.project_path)
    yield from outcomes.problems
    document = Document(session.path, DECODER)
    held: tuple[Record, int] | None = None
    offers_plan = False
    for record in document:
        if isinstance(record, Problem):
            yield record
            continue
        if held:
            turn = _TurnParser(session.project_path, outcomes.by_call, "unknown")
            yield from _events(session, *held, turn, before_notice=record.id.startswith(_NOTICE))
        if offers_plan and record.variant == "user" and record.content == _BUILD:
            record = replace(record, variant=_APPROVAL)
        if _injected_kind(record, before_notice=False) != "notice":
            offers_plan = any(block.type == "plan" for block in record.blocks or ())
        held = record, document.index
    if held:
        turn = _TurnParser(session.project_path, outcomes.by_call, "pending")
        yield from _events(session, *held, turn, before_notice=False)


def describe_subagent(parent: Session, session_id: str) -> Session | None:
    """The subagent with this id. Blocks have no time, so it has that of the turn that it is in."""
    if (nested := _find_subagent(parent.path, session_id)) is None:
        return None
    title, time = make_title(nested.block.agent_name or nested.block.agent_type), nested.turn_time
    session = embedded_subagent(parent, session_id, title, time, time)
    return dataclasses.replace(session, format="json")


def read_subagent(session: Session) -> Iterator[Event]:
    """Two messages: the task, and the turn that did it."""
    if (nested := _find_subagent(session.path, session.id)) is None:
        return
    agent, blocks = nested.block, nested.block.blocks or []
    yield Details(cwd=session.project_path)
    yield Message(_TASK_INDEX, "user", (Injected("delegated_task", agent.initial_prompt or ""),))
    turn = _TurnParser(
        session.project_path, {}, "pending" if agent.status == "running" else "unknown"
    )
    if agent.status == "cancelled":
        turn = _TurnParser(session.project_path, {}, "interrupted")
    parts = list(turn.parts(blocks))
    if agent.content and not any(isinstance(part, Reply) for part in parts):
        parts.append(Reply(agent.content))
    yield Message(_TURN_INDEX, "assistant", tuple(parts), response_id=agent.agent_id)
    yield from _spawned_in(blocks, session, _TURN_INDEX)
    yield from _unknown_blocks(blocks, f"message {_TURN_INDEX}")


def _spawned_in(blocks: Iterable[Block], session: Session, index: int) -> Iterator[Spawned]:
    """The subagents that these blocks started."""
    for block in blocks:
        if block.type == "agent" and block.agent_id:
            yield Spawned(f"{session.id}:{_subagent_key(block.agent_id)}", index)


def _subagent_key(agent_id: str) -> str:
    """An agent's id without colons, which in a session id separate parent from child."""
    return agent_id.replace(":", "-")


def _events(
    session: Session, record: Record, index: int, turn: _TurnParser, *, before_notice: bool
) -> Iterator[Event]:
    role: Role
    parts: list[Part]
    place = f"{session.path.name}, record {index}"
    if kind := _injected_kind(record, before_notice=before_notice):
        text = "\n".join(filter(None, _texts(record)))
        role, parts = "system", [Injected(kind, text)] if text else []
    elif record.variant == "user":
        role, parts = "user", list(_user_parts(record))
    elif record.variant == "error":
        role, parts = "error", [client_failure(record.content or "")]
    elif record.variant == "ai":
        role, parts = "assistant", list(_model_parts(record, turn))
        yield from _spawned_in(record.blocks or (), session, index)
        yield from _unknown_blocks(record.blocks or [], place)
    else:
        yield Unrecognised(record.variant or "", place if record.content or record.blocks else None)
        return
    if parts:
        key = record.id or None
        yield Message(
            index, role, tuple(parts), record.time, key, key if role == "assistant" else None
        )


def _injected_kind(record: Record, *, before_notice: bool) -> str | None:
    if record.id.startswith("bash-result-") or (record.metadata and record.metadata.bash_cwd):
        return "shell_command"
    if record.variant == _APPROVAL:
        return _APPROVAL
    if record.variant == "agent":
        return "subagent_text"
    if record.variant == "user":  # the client echoes its own commands, then answers with a notice
        is_built_in = before_notice and _SLASH_COMMAND.fullmatch(record.content or "")
        return "local_command" if is_built_in else None
    is_notice = record.variant != "error" and record.id.startswith((_NOTICE, "divider-"))
    return "notice" if is_notice else None


def _texts(record: Record) -> Iterator[str | None]:
    yield record.content
    for block in record.blocks or ():
        command = block.input.get("command") if isinstance(block.input, dict) else None
        yield from (command and str(command), block.content, block.output)


def _user_parts(record: Record) -> Iterator[Part]:
    typed = record.content or ""
    pastes = tuple(paste.content for paste in record.text_attachments or () if paste.content)
    pieces = [typed, *(paste for paste in pastes if paste not in typed)]
    if text := "\n\n".join(filter(None, pieces)):
        yield Words(text, pasted=pastes)
    yield from (Opaque("image") for _ in record.attachments or ())
    for file in record.file_attachments or ():
        yield Injected("attached_file", file.path or file.filename or "")


def _model_parts(record: Record, turn: _TurnParser) -> Iterator[Part]:
    blocks = record.blocks or []
    yield from turn.parts(blocks)
    if record.content and not any(block.content == record.content for block in blocks):
        yield Reply(record.content)
    if record.user_error:
        yield client_failure(record.user_error)


def _unknown_blocks(blocks: list[Block], place: str) -> Iterator[Unrecognised]:
    """Report the blocks of unknown type that hold text or a call."""
    for block in blocks:
        if block.type not in _KNOWN and (block.content or block.tool_name or block.blocks):
            yield Unrecognised(f"block:{block.type}", place)


def _says_interrupted(block: Block) -> bool:
    return block.type == "text" and (block.content or "").rstrip().endswith(_INTERRUPTED)


def _text_parts(block: Block) -> Iterator[Part]:
    text, stopped = block.content or "", _says_interrupted(block)
    if stopped:
        text = text.rstrip().removesuffix(_INTERRUPTED).rstrip()
    if text and block.type == "plan":
        yield Plan(text)
    elif text:
        yield Thinking(text) if block.text_type == "reasoning" else Reply(text)
    if stopped:
        yield Stop("interrupted", _INTERRUPTED)


def _delegation(block: Block) -> Iterator[Part]:
    given = {"prompt": block.initial_prompt, "params": block.params}
    arguments = {key: value for key, value in given.items() if value is not None}
    yield Call(block.agent_id, block.agent_type or "agent", arguments, "delegate")
    yield Result(
        block.agent_id, _AGENT_STATUSES.get(block.status, "unknown"), block.content or None
    )


def _answer(answer: Answer) -> str:
    chosen = (answer.selected_option, *(answer.selected_options or ()), answer.other_text)
    return ", ".join(filter(None, chosen))


def _find_subagent(path: Path, session_id: str) -> _NestedAgent | None:
    status = stat_file(path)
    agents = _agents_in(path, status and (status.st_mtime_ns, status.st_size))
    return agents.get(session_id.partition(":")[2])


@lru_cache(maxsize=1)
def _agents_in(path: Path, version: object) -> dict[str, _NestedAgent]:
    """One pass serves all of a chat's subagents. `version` is only a cache key."""
    found: dict[str, _NestedAgent] = {}
    for record in Document(path, DECODER):
        if isinstance(record, Problem):
            continue
        waiting = [("", block) for block in record.blocks or ()]
        while waiting:
            above, block = waiting.pop()
            if block.type == "agent" and block.agent_id:
                key = above + _subagent_key(block.agent_id)
                found.setdefault(key, _NestedAgent(block, record.time))
                waiting += [(f"{key}:", inner) for inner in block.blocks or ()]
    return found
