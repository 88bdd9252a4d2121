"""Reads the subagents that are nested in a Freebuff chat's blocks, each as a session."""

from collections.abc import Iterator
from datetime import datetime
from functools import lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.messages import Injected, Message, Reply
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.freebuff.blocks import Turn, unknown_blocks
from agent_session_context.readers.agents.freebuff.chat import spawned_in, subagent_key
from agent_session_context.readers.agents.freebuff.records import DECODER, Block
from agent_session_context.readers.listing.titles import make_title
from agent_session_context.readers.storage.documents import Document
from agent_session_context.readers.storage.folders import stat_file

_TASK_INDEX, _TURN_INDEX = 1, 2


class _Nested(NamedTuple):
    block: Block
    turn_time: datetime | None


def describe_subagent(parent: Session, session_id: str) -> Session | None:
    """The subagent with this id. Blocks have no time, so it has that of the turn that it is in."""
    nested = _find(parent.path, session_id)
    return nested and Session(
        agent=parent.agent,
        id=session_id,
        path=parent.path,
        project_path=parent.project_path,
        started_at=nested.turn_time,
        updated_at=nested.turn_time,
        bytes=parent.bytes,
        format="json",
        title=make_title(nested.block.agent_name or nested.block.agent_type),
        subagent=True,
        parent_uid=f"{parent.agent}:{session_id.rpartition(':')[0]}",
    )


def read_subagent(session: Session) -> Iterator[Event]:
    """Two messages: the task, and the turn that did it."""
    if (nested := _find(session.path, session.id)) is None:
        return
    agent, blocks = nested.block, nested.block.blocks or []
    yield Details(cwd=session.project_path)
    yield Message(_TASK_INDEX, "user", (Injected("delegated_task", agent.initial_prompt or ""),))
    turn = Turn(session.project_path, {}, "pending" if agent.status == "running" else "unknown")
    if agent.status == "cancelled":
        turn = Turn(session.project_path, {}, "interrupted")
    parts = list(turn.parts(blocks))
    if agent.content and not any(isinstance(part, Reply) for part in parts):
        parts.append(Reply(agent.content))
    yield Message(_TURN_INDEX, "assistant", tuple(parts), response_id=agent.agent_id)
    yield from spawned_in(blocks, session, _TURN_INDEX)
    yield from unknown_blocks(blocks, f"message {_TURN_INDEX}")


def _find(path: Path, session_id: str) -> _Nested | None:
    status = stat_file(path)
    agents = _agents_in(path, status and (status.st_mtime_ns, status.st_size))
    return agents.get(session_id.partition(":")[2])


@lru_cache(maxsize=1)
def _agents_in(path: Path, version: object) -> dict[str, _Nested]:
    """One pass serves all of a chat's subagents. `version` only keeps the cache fresh."""
    found: dict[str, _Nested] = {}
    for record in Document(path, DECODER):
        if isinstance(record, Problem):
            continue
        waiting = [("", block) for block in record.blocks or ()]
        while waiting:
            above, block = waiting.pop()
            if block.type == "agent" and block.agent_id:
                key = above + subagent_key(block.agent_id)
                found.setdefault(key, _Nested(block, record.time))
                waiting += [(f"{key}:", inner) for inner in block.blocks or ()]
    return found
