"""Keeps the place in growing transcripts, so that only their new lines are parsed."""

from collections import OrderedDict
from dataclasses import dataclass, field
from typing import Any

from agent_session_context.capture import Capture
from agent_session_context.extract.activity import without_text
from agent_session_context.model.events import Event
from agent_session_context.model.session import Session
from agent_session_context.readers.line_reader import Cursor
from agent_session_context.sessions.changes import Bookmark, resumable_cursor

MOST_FILES = 128
MOST_SOURCE_BYTES = 16 << 20


@dataclass(slots=True)
class _Place:
    """A cursor, the events behind it, and the bytes that they came from."""

    session: Session
    cursor: Cursor[Any]
    events: list[Event] = field(default_factory=list)
    read: Bookmark = field(default_factory=Bookmark)

    def leads_into(self, session: Session) -> bool:
        return (
            self.cursor.lines.resumable
            and _as_parsed(self.session) == _as_parsed(session)
            and self.read.holds(session.path)
        )

    def advance(self) -> None:
        # Summed before parsing too, so that a rewrite in between fails the next comparison.
        self._sum_to_end()
        self.events += map(without_text, self.cursor.advance())
        self._sum_to_end()

    def _sum_to_end(self) -> None:
        self.read = self.read.extended(self.session.path)


class Places:
    """The places in the files most recently read, within a bound on files and source bytes."""

    def __init__(self) -> None:
        self._places: OrderedDict[str, _Place] = OrderedDict()

    def capture(self, session: Session) -> Capture:
        """A capture that gives the same account as a fresh one. Raises as `Reader.read` does."""
        place = self._places.pop(session.uid, None)  # a read that fails leaves no place behind
        cursor = resumable_cursor(session)
        if cursor is None:
            return Capture(session)
        if place is None or not place.leads_into(session):
            place = _Place(session, cursor)
        place.advance()
        self._keep(place)
        return Capture(session, [*place.events, *place.cursor.so_far()])

    def _keep(self, place: _Place) -> None:
        places = self._places
        held = sum(other.read.size for other in places.values()) + place.read.size
        while places and (len(places) >= MOST_FILES or held > MOST_SOURCE_BYTES):
            held -= places.popitem(last=False)[1].read.size
        places[place.session.uid] = place


def _as_parsed(session: Session) -> tuple[object, ...]:
    """What a parser may have taken from the session when it was made."""
    return session.path, session.project_path, session.subagent, session.started_at
