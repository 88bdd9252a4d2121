"""Reads as much of a session as there is time for, from where the last reading stopped."""

import time
from collections import deque
from collections.abc import Iterator
from typing import Any

from agent_session_context.capture import Capture
from agent_session_context.model.events import Event
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Session
from agent_session_context.readers.line_reader import Cursor
from agent_session_context.readers.registry import reader_for
from agent_session_context.sessions.changes import WORTH_RESUMING, Bookmark, resumable_cursor

_OVERLAP_MESSAGES = 300  # read again, so that a fix or a rewind across the seam is seen
_OVERLAP_BYTES = 2 << 20
_LEAST_PROGRESS = 256 << 10
_LEAST_MESSAGES = 5000  # of a store that cannot be resumed
_QUICK_TO_SCAN = 16 << 20


class Stretch:
    """Iterate once for the messages. The attributes are complete when the iteration has ended.

    With no deadline, which is a time of `time.monotonic`, it is the whole session.
    """

    def __init__(self, session: Session, earlier: Bookmark | None, deadline: float | None) -> None:
        self._session = session
        self._deadline = deadline
        self._reader = reader_for(session.agent)
        self._cursor = resumable_cursor(session)
        self._start = earlier if deadline is not None and earlier and self._holds(earlier) else None
        self._recent: deque[tuple[int, int]] = deque(maxlen=_OVERLAP_MESSAGES)
        self.is_resumed = self._start is not None
        self.is_cut_short = False
        self.capture = Capture(session, self._events())

    def __iter__(self) -> Iterator[Message]:
        for message in self.capture:
            if message.offset is not None:
                self._recent.append((message.index, message.offset))
            yield message
        if self.is_resumed and self._session.bytes <= _QUICK_TO_SCAN:
            # A rewind may reach back before the stretch, which only the whole session shows.
            self.capture.undone |= Capture.of_prompts(self._session).drain().undone

    @property
    def is_usable(self) -> bool:
        """False if it was cut short in a store that tells of rewinds only at the end."""
        return self._cursor is not None or not self.is_cut_short

    def bookmark(self) -> Bookmark | None:
        """Where the next reading should start, if not at the beginning."""
        if self._cursor is None or (reached := self._cursor.lines.offset) < WORTH_RESUMING:
            return None
        for index, offset in self._recent:
            if reached - offset <= _OVERLAP_BYTES or index == self._recent[-1][0]:
                proven = (self._start or Bookmark()).extended(self._session.path, reached)
                return proven.moved_to(index, offset)
        return self._start

    def _events(self) -> Iterator[Event]:
        if self._cursor is None:
            return self._whole_in_time()
        if start := self._start:
            self._cursor.start_at(start.message, start.offset)
        if self._deadline is None:
            return self._cursor.read()
        return self._lines_in_time(self._cursor)

    def _lines_in_time(self, cursor: Cursor[Any]) -> Iterator[Event]:
        least = self._start.size + _LEAST_PROGRESS if self._start else WORTH_RESUMING
        for event in cursor.advance():
            yield event
            if least < cursor.lines.offset < self._session.bytes and self._is_late():
                self.is_cut_short = True
                break
        yield from cursor.so_far()

    def _whole_in_time(self) -> Iterator[Event]:
        for event in self._reader.read(self._session):
            if self.capture.message_count > _LEAST_MESSAGES and self._is_late():
                self.is_cut_short = True
                return
            yield event

    def _is_late(self) -> bool:
        return self._deadline is not None and time.monotonic() > self._deadline

    def _holds(self, mark: Bookmark) -> bool:
        """Whether the file has only grown."""
        return self._cursor is not None and mark.holds(self._session.path)
