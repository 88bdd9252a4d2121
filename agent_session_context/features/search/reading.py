"""Reads a session's passages: all of them, or only the end of a long one that has grown."""

from collections import deque
from collections.abc import Iterator
from typing import NamedTuple

import msgspec

from agent_session_context.capture import Capture
from agent_session_context.features.search.passages import Passage, Place, Splitter, masked_text
from agent_session_context.sessions.changes import WORTH_RESUMING, Bookmark, resumable_cursor
from agent_session_context.sessions.family import Member

_UNSETTLED = 16  # last messages, which a parser may still revise
_WARM_UP = 64  # messages before those, which tell a parser what calls are open


class Checkpoint(msgspec.Struct, frozen=True):
    """Where to take up a growing file again, and the counts at that place."""

    bookmark: Bookmark
    settled: int
    """The last message that need not be looked at again."""
    turn: int
    position: int


class Notes(msgspec.Struct, omit_defaults=True):
    """What is known about a session only when it has been read to its end."""

    undone: set[int] = set()
    spawned: dict[str, int] = {}
    damaged: bool = False
    turns: int = 0
    checkpoint: Checkpoint | None = None
    is_all_undone: bool = False
    """For a subagent, whether the turn that led to it was taken back."""

    def was_undone(self, place: Place) -> bool:
        """Whether a passage of this session was taken back."""
        return self.is_all_undone or place.message in self.undone


class _Step(NamedTuple):
    """A message, and the counts after it."""

    message: int
    offset: int | None
    turn: int
    position: int


class Reading:
    """Iterate once for the passages. `notes` is complete when the iteration has ended."""

    def __init__(self, member: Member, earlier: Notes | None = None) -> None:
        self.session = member.session
        self.notes = Notes()
        self._member = member
        self._earlier = earlier or Notes()
        mark = self._earlier.checkpoint
        self.resumed = mark if mark and self._can_resume(mark) else None
        """The checkpoint, if only the passages after it will come."""

    def __iter__(self) -> Iterator[Passage]:
        mark = self.resumed
        proof = self._proof()  # before parsing, so that an edit meanwhile fails the next check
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
        reached = proof and self._mark(recent, proof.extended(self.session.path))
        self.notes = Notes(capture.undone, capture.spawned, capture.partial, steps.turn, reached)
        if mark:
            self._add_earlier_notes()
        follow_notes(self._member, self.notes)

    def texts(self) -> Iterator[tuple[Place, str]]:
        """Iterate for what belongs in the index: the masked text of each passage that has one."""
        for place, part, echo in self:
            if not echo and (text := masked_text(part)):
                yield place, text

    def _from(self, mark: Checkpoint) -> Capture:
        cursor = resumable_cursor(self.session, mark.bookmark)
        return Capture(self.session, cursor.read() if cursor else ())

    def _can_resume(self, mark: Checkpoint) -> bool:
        if not mark.bookmark.holds(self.session.path):
            return False
        return any(message.index == mark.settled for message in self._from(mark))

    def _proof(self) -> Bookmark | None:
        """A checksum of the file as it is now, if it is one that is worth a bookmark."""
        if self.session.bytes < WORTH_RESUMING or resumable_cursor(self.session) is None:
            return None
        return (self.resumed.bookmark if self.resumed else Bookmark()).extended(self.session.path)

    def _mark(self, recent: deque[_Step], proof: Bookmark) -> Checkpoint | None:
        older = list(recent)[:-_UNSETTLED]
        for index, offset, _, _ in older:
            if offset is not None:
                # Not simply the last: a queued prompt or an early result comes after later lines.
                settled, _, turn, position = max(older, key=lambda step: step.message)
                if self.resumed and settled <= self.resumed.settled:
                    break
                return Checkpoint(proof.moved_to(index, offset), settled, turn, position)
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


def follow_notes(member: Member, notes: Notes) -> None:
    """Join what the index knows of a whole session with what the walk knows of its ancestors."""
    member.capture.spawned, member.capture.undone = notes.spawned, notes.undone
    notes.is_all_undone = member.undone
