"""Links subagents to their parents, in stores that do not record the link in full."""

from bisect import bisect_right
from collections.abc import Callable, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from typing import NamedTuple

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Event, Spawned
from agent_session_context.model.messages import Call, Message, opens_turn
from agent_session_context.model.session import Session

Children = Callable[[], Iterable[Session]]

_EARLIEST = datetime.min.replace(tzinfo=UTC)


class _Mark(NamedTuple):
    at: datetime
    message_index: int
    delegates: bool


class Delegations:
    """Finds the call that started a subagent, where only the subagent names its parent.

    It records when each turn began and when the model delegated, and matches by time.
    """

    def __init__(self) -> None:
        self._marks: list[_Mark] = []

    def add(self, message: Message) -> None:
        """Take one message. One with no time is taken to follow the last at once."""
        delegates = any(type(p) is Call and p.tool_class == "delegate" for p in message.parts)
        if delegates or opens_turn(message):
            last = self._marks[-1].at if self._marks else _EARLIEST
            self._marks.append(_Mark(max(message.at or last, last), message.index, delegates))

    def spawned(self, children: Children) -> Iterator[Spawned]:
        """Each child, with the call nearest to its start in the turn that was then running."""
        if not any(mark.delegates for mark in self._marks):
            return
        # A child that cannot be read is reported to whoever asks for the children themselves.
        with suppress(SessionNotFound, UnreadableStore):
            for child in children():
                start = child.started_at or _EARLIEST
                place = max(bisect_right(self._marks, start, key=lambda mark: mark.at) - 1, 0)
                near = self._marks[place : place + 2]
                call = next((mark for mark in near if mark.delegates), near[0])
                yield Spawned(child.id, call.message_index)


def with_spawns(events: Iterable[Event], children: Children) -> Iterator[Event]:
    """The events of a session, and then a `Spawned` for each of its subagents."""
    delegations = Delegations()
    for event in events:
        if isinstance(event, Message):
            delegations.add(event)
        yield event
    yield from delegations.spawned(children)


def embedded_subagent(
    parent: Session,
    session_id: str,
    title: str | None,
    started_at: datetime | None,
    updated_at: datetime | None,
) -> Session:
    """Describe a subagent that is stored inside its parent's file."""
    return Session(
        agent=parent.agent,
        id=session_id,
        path=parent.path,
        project_path=parent.project_path,
        started_at=started_at,
        updated_at=updated_at,
        bytes=parent.bytes,
        title=title,
        subagent=True,
        parent_uid=f"{parent.agent}:{session_id.rpartition(':')[0]}",
    )
