"""Reads a session's passages: all of them, or only the end of a long one that has grown."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from agent_session_context.capture import Capture
from agent_session_context.features.search.passages import Passage, Place, Splitter, masked_text
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.line_reader import LineReader, cursor_of
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.lines import is_compressed
from agent_session_context.readers.storage.prefix import Prefix
from agent_session_context.sessions.selection import dependent_subagents

WORTH_RESUMING = 1 << 20
_UNSETTLED = 16  # last messages, which a parser may still revise
_WARM_UP = 64  # messages before those, which tell a parser what calls are open


class Bookmark(msgspec.Struct, frozen=True):
    """Where to take up a growing file again."""

    index: int
    offset: int
    """The message at which parsing starts, and its line."""
    settled: int
    """The last message that need not be looked at again."""
    turn: int
    position: int
    size: int
    seal: int
    """The checksum of the first `size` bytes."""

    @property
    def prefix(self) -> Prefix:
        return Prefix(self.size, self.seal)


class Notes(msgspec.Struct, omit_defaults=True):
    """What is known about a session only when it has been read to its end."""

    undone: set[int] = set()
    spawned: dict[str, int] = {}
    damaged: bool = False
    turns: int = 0
    bookmark: Bookmark | None = None


class _Step(NamedTuple):
    """A message, and the counts after it."""

    message: int
    offset: int | None
    turn: int
    position: int


class Reading:
    """Iterate once for the passages. `notes` is complete when the iteration has ended."""

    def __init__(self, session: Session, earlier: Notes | None = None) -> None:
        self.session = session
        self.notes = Notes()
        self._reader = reader_for(session.agent)
        self._earlier = earlier or Notes()
        mark = self._earlier.bookmark
        self.resumed = mark if mark and self._can_resume(mark) else None
        """The bookmark, if only the passages after it will come."""

    def __iter__(self) -> Iterator[Passage]:
        mark = self.resumed
        prefix = self._prefix()  # before parsing, so that an edit meanwhile fails the next proof
        capture = self._from(mark) if mark else Capture(self.session)
        splitter = Splitter(capture)
        steps = splitter.steps
        recent: deque[_Step] = deque(maxlen=_WARM_UP + _UNSETTLED)
        warming = mark is not None
        for message in capture:
            passages = list(splitter.split(message))
            if not warming:
                yield from passages
            elif mark and message.index == mark.settled:
                warming, steps.turn, splitter.position = False, mark.turn, mark.position
            recent.append(_Step(message.index, message.offset, steps.turn, splitter.position))
        bookmark = prefix and self._mark(recent, prefix.extended(self.session.path))
        self.notes = Notes(capture.undone, capture.spawned, capture.partial, steps.turn, bookmark)
        if mark:
            self._add_earlier_notes()

    def texts(self) -> Iterator[tuple[Place, str]]:
        """Iterate for what belongs in the index: the masked text of each passage that has one."""
        for place, part, echo in self:
            if not echo and (text := masked_text(part)):
                yield place, text

    def _from(self, mark: Bookmark) -> Capture:
        cursor = cursor_of(self._reader, self.session)
        if cursor is None:
            return Capture(self.session, ())
        cursor.start_at(mark.index, mark.offset)
        return Capture(self.session, cursor.read())

    def _can_resume(self, mark: Bookmark) -> bool:
        if not mark.prefix.starts(self.session.path):
            return False
        return any(message.index == mark.settled for message in self._from(mark))

    def _prefix(self) -> Prefix | None:
        """The file as it is now, if it is one that is worth a bookmark."""
        path, size = self.session.path, self.session.bytes
        if size < WORTH_RESUMING or is_compressed(path) or not isinstance(self._reader, LineReader):
            return None
        return (self.resumed.prefix if self.resumed else Prefix()).extended(path)

    def _mark(self, recent: deque[_Step], prefix: Prefix) -> Bookmark | None:
        older = list(recent)[:-_UNSETTLED]
        for index, offset, _, _ in older:
            if offset is not None:
                # Not simply the last: a queued prompt or an early result comes after later lines.
                settled, _, turn, position = max(older, key=lambda step: step.message)
                if self.resumed and settled <= self.resumed.settled:
                    break
                return Bookmark(index, offset, settled, turn, position, *prefix)
        return self.resumed

    def _add_earlier_notes(self) -> None:
        notes, earlier = self.notes, self._earlier
        notes.spawned |= earlier.spawned
        notes.damaged |= earlier.damaged
        if notes.turns > earlier.turns or not notes.undone <= earlier.undone:
            # A new prompt may follow a rewind, and only the whole session shows how far it went.
            notes.undone = Capture.of_prompts(self.session).drain().undone
        else:
            notes.undone = earlier.undone


def subagents_of(session: Session, notes: Notes, failures: list[Failure]) -> Iterator[Session]:
    """The direct subagents that no listing shows. The others are sessions like any."""
    capture = Capture(session)
    capture.spawned = notes.spawned
    return dependent_subagents(capture, failures)


def read_family(session: Session, failures: list[Failure]) -> Iterator[Reading]:
    """A reading of the session, then one of each subagent. Finish each before taking the next."""
    waiting, seen = [session], {session.uid}
    while waiting:
        reading = Reading(waiting.pop())
        yield reading
        for child in subagents_of(reading.session, reading.notes, failures):
            if child.uid not in seen:
                seen.add(child.uid)
                waiting.append(child)
