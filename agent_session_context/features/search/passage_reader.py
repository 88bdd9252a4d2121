"""Reads a session as passages: all of them, or only those at the end of a grown file."""

import re
from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.features.search.passages import (
    Checkpoint,
    PassageLocation,
    ReadState,
    raw_text,
)
from agent_session_context.features.search.values import SearchRole
from agent_session_context.model.messages import (
    Call,
    Message,
    Part,
    Plan,
    Reply,
    Result,
    Words,
    only_proposes,
)
from agent_session_context.sessions.changes import WORTH_RESUMING, Bookmark, resumable_cursor
from agent_session_context.sessions.family import Member
from agent_session_context.shell.splitter import split
from agent_session_context.text.marker import PROGRAM_PATTERN

_ROLES: dict[type, SearchRole] = {
    Words: "user",
    Reply: "assistant",
    Plan: "assistant",
    Call: "tool_call",
    Result: "tool_result",
}
_SEARCH_TOOL = "search_sessions_history"
_SEARCH_COMMAND = re.compile(rf"{PROGRAM_PATTERN}\S*(?:\s+--(?:demo|home[=\s]\S+))*\s+search\s")
_UNSETTLED = 16  # the last messages, which a parser may still revise
_WARM_UP = 64  # messages before those, which tell a parser what calls are open


class Passage(NamedTuple):
    """One searchable part."""

    location: PassageLocation
    part: Part
    echo: bool
    """Whether it is an agent's own call of this search, which only repeats a query and its hits."""


class _Counters(NamedTuple):
    """A message, and the counters after it."""

    message: int
    offset: int | None
    turn: int
    position: int


class PassageReader:
    """Iterate once for the passages. `state` is complete when the iteration has ended."""

    def __init__(self, member: Member, earlier: ReadState | None = None) -> None:
        self.session = member.session
        self.state = ReadState()
        self._member = member
        self._earlier = earlier or ReadState()
        checkpoint = self._earlier.checkpoint
        self.resumed = checkpoint if checkpoint and self._can_resume(checkpoint) else None
        """The checkpoint, if only the passages after it will be yielded."""
        self.first: PassageLocation | None = None
        """Where the first passage that was yielded is."""

    def __iter__(self) -> Iterator[Passage]:
        checkpoint = self.resumed
        checked = self._checksum()  # before parsing, so that an edit meanwhile fails the next check
        capture = self._capture_from(checkpoint) if checkpoint else Capture(self.session)
        splitter = _PassageSplitter(capture)
        steps = splitter.steps
        recent: deque[_Counters] = deque(maxlen=_WARM_UP + _UNSETTLED)
        warming = checkpoint is not None
        for message in capture:
            passages = list(splitter.split(message))
            if not warming:
                if passages and self.first is None:
                    self.first = passages[0].location
                yield from passages
            elif checkpoint and message.index == checkpoint.settled:
                warming, steps.turn, splitter.position = False, checkpoint.turn, checkpoint.position
            recent.append(_Counters(message.index, message.offset, steps.turn, splitter.position))
        reached = checked and self._next_checkpoint(recent, checked.extended(self.session.path))
        self.state = ReadState(
            capture.undone, capture.spawned, capture.partial, steps.turn, reached
        )
        if checkpoint:
            self._add_earlier_state()
        self.state.sync_with(self._member)

    def _capture_from(self, checkpoint: Checkpoint) -> Capture:
        cursor = resumable_cursor(self.session, checkpoint.bookmark)
        return Capture(self.session, cursor.read() if cursor else ())

    def _can_resume(self, checkpoint: Checkpoint) -> bool:
        if not checkpoint.bookmark.holds(self.session.path):
            return False
        return any(
            message.index == checkpoint.settled for message in self._capture_from(checkpoint)
        )

    def _checksum(self) -> Bookmark | None:
        """A bookmark with the checksum of the whole file, or None if it is not worth resuming."""
        if self.session.bytes < WORTH_RESUMING or resumable_cursor(self.session) is None:
            return None
        return (self.resumed.bookmark if self.resumed else Bookmark()).extended(self.session.path)

    def _next_checkpoint(self, recent: deque[_Counters], checked: Bookmark) -> Checkpoint | None:
        older = list(recent)[:-_UNSETTLED]
        for index, offset, _, _ in older:
            if offset is not None:
                # Not simply the last: a queued prompt or an early result comes after later lines.
                settled, _, turn, position = max(older, key=lambda step: step.message)
                if self.resumed and settled <= self.resumed.settled:
                    break
                return Checkpoint(checked.moved_to(index, offset), settled, turn, position)
        return self.resumed

    def _add_earlier_state(self) -> None:
        state, earlier = self.state, self._earlier
        state.spawned |= earlier.spawned
        state.damaged |= earlier.damaged
        if state.turns > earlier.turns or not state.undone <= earlier.undone:
            # A new prompt may follow a rewind, and only the whole session shows how far it went.
            state.undone = Capture.of_prompts(self.session).drain().undone
        else:
            state.undone = earlier.undone


class _PassageSplitter:
    """Takes a session's messages in order, and numbers their passages."""

    def __init__(self, capture: Capture) -> None:
        self.steps = Steps(capture, moves=False, effects=False)
        self.position = 0
        self._own_searches: set[str] = set()
        """The spans of the calls that do nothing but use this search."""

    def split(self, message: Message) -> Iterator[Passage]:
        """The message's passages. Thinking and injected text have none."""
        at = message.at.timestamp() if message.at else None
        for step in self.steps.add(message):
            part, call = step.part, step.call
            if (role := _ROLES.get(type(part))) is None:
                continue
            tool, echo, position = None, False, None
            if call and isinstance(part, Call):
                tool, echo = call.name, _is_search(part)
                if echo and _is_alone(part):
                    self._own_searches.add(call.span)
                if only_proposes(part, message):
                    continue
            elif isinstance(part, Result):
                tool, echo = (call.name, call.span in self._own_searches) if call else (None, False)
            else:
                position = self.position = self.position + 1
            location = PassageLocation(
                message.index, step.position, message.offset, role, tool, at, step.turn, position
            )
            yield Passage(location, part, echo)


def _is_search(call: Call) -> bool:
    if call.tool_class == "script":
        source = raw_text(call)
        return _SEARCH_TOOL in source or bool(_SEARCH_COMMAND.search(source))
    return _SEARCH_TOOL in call.name or bool(_SEARCH_COMMAND.search(call.command or ""))


def _is_alone(call: Call) -> bool:
    """Whether the search is all that the call does, apart from changing folder."""
    commands = (segment.command for segment in split(call.command or "") if not segment.is_filter)
    return all(_SEARCH_COMMAND.search(" ".join((c.program, *c.args, ""))) for c in commands)
