"""Turns a Freebuff CLI chat into events."""

import re
from collections.abc import Iterable, Iterator

from msgspec.structs import replace

from agent_session_context.model.events import Details, Event, Problem, Spawned, Unrecognised
from agent_session_context.model.messages import Injected, Message, Opaque, Part, Reply, Role, Words
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.freebuff.blocks import Turn, unknown_blocks
from agent_session_context.readers.agents.freebuff.calls import Outcomes, read_outcomes
from agent_session_context.readers.agents.freebuff.layout import RUN_STATE
from agent_session_context.readers.agents.freebuff.records import DECODER, Block, Record
from agent_session_context.readers.parsing.stops import client_failure
from agent_session_context.readers.storage.documents import Document

_BUILD = "Build it!"
"""What the buttons under a plan send, as if it were typed."""
_APPROVAL = "plan_approval"
_NOTICE = "sys-"
_SLASH_COMMAND = re.compile(r"/[a-z][\w:-]*(?: .*)?")


def read_chat(session: Session, *, with_outcomes: bool = True) -> Iterator[Event]:
    """A chat's events. Each record waits for the next, on which its meaning can depend."""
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
            turn = Turn(session.project_path, outcomes.by_call, "unknown")
            yield from _events(session, *held, turn, before_notice=record.id.startswith(_NOTICE))
        if offers_plan and record.variant == "user" and record.content == _BUILD:
            record = replace(record, variant=_APPROVAL)
        if _injected_kind(record, before_notice=False) != "notice":
            offers_plan = any(block.type == "plan" for block in record.blocks or ())
        held = record, document.index
    if held:
        turn = Turn(session.project_path, outcomes.by_call, "pending")
        yield from _events(session, *held, turn, before_notice=False)


def spawned_in(blocks: Iterable[Block], session: Session, index: int) -> Iterator[Spawned]:
    """The subagents that these blocks started."""
    for block in blocks:
        if block.type == "agent" and block.agent_id:
            yield Spawned(f"{session.id}:{subagent_key(block.agent_id)}", index)


def subagent_key(agent_id: str) -> str:
    """An agent's id as part of a session's, in which a colon parts parent from child."""
    return agent_id.replace(":", "-")


def _events(
    session: Session, record: Record, index: int, turn: Turn, *, before_notice: bool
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
        yield from spawned_in(record.blocks or (), session, index)
        yield from unknown_blocks(record.blocks or [], place)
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


def _model_parts(record: Record, turn: Turn) -> Iterator[Part]:
    blocks = record.blocks or []
    yield from turn.parts(blocks)
    if record.content and not any(block.content == record.content for block in blocks):
        yield Reply(record.content)
    if record.user_error:
        yield client_failure(record.user_error)
