"""The base class of the readers whose agents append JSON lines to a file."""

from abc import ABC, abstractmethod
from collections.abc import Iterable, Iterator, Sequence
from datetime import datetime
from itertools import chain
from typing import Any, Generic, TypeVar

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.messages import Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry, Reader, Seekable, find_message
from agent_session_context.readers.listing import Metadata
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines, is_compressed, tail

R = TypeVar("R")

_HEAD_LIMIT = 4 << 20
_TAIL_SIZE = 64 << 10
_LONGEST_STRETCH = 512 << 10
_MOST_NAMED = 3


class Parser(ABC, Generic[R]):
    """Turns one session's records into events, one record at a time."""

    @abstractmethod
    def feed(self, record: R, at: Lines[R]) -> Sequence[Event]:
        """The events that this record makes final. `at` gives its number and offset."""

    def so_far(self) -> Iterable[Event]:
        """The events that hold only if the file ends here. This must change no state."""
        return ()


class Cursor(Generic[R]):
    """Reads a session in steps, so that a follower parses only what was appended."""

    def __init__(self, lines: Lines[R], parser: Parser[R]) -> None:
        self.lines = lines
        self._parser = parser

    def start_at(self, index: int, offset: int) -> None:
        """Before reading, skip to the line at `offset`, which holds the message with this index."""
        self.lines.offset, self.lines.index = offset, index - 1

    def advance(self) -> Iterator[Event]:
        """The final events of the records added since the last call."""
        lines, feed = self.lines, self._parser.feed
        for record in lines:
            if type(record) is Problem:
                yield record
            elif events := feed(record, lines):  # type: ignore[arg-type]
                yield from events

    def so_far(self) -> Iterator[Event]:
        """The events that complete the session as it stands; growth may change them."""
        yield from self._parser.so_far()
        if self.lines.unfinished:
            yield self.lines.unfinished

    def read(self) -> Iterator[Event]:
        """Everything from here to the end."""
        return chain.from_iterable(self._stretches())

    def _stretches(self) -> Iterator[Iterable[Event]]:
        """Parses many records before it yields any of their events.

        Taking turns with the caller at every record is a sixth slower, since the processor's caches
        cannot hold the code of both. Stretches start short and double, for a caller that wants only
        the beginning.
        """
        lines, feed = self.lines, self._parser.feed
        parsed: list[Event] = []
        start = end = lines.offset
        for record in lines:
            parsed += (record,) if type(record) is Problem else feed(record, lines)  # type: ignore[arg-type]
            if lines.offset > end:
                yield parsed
                parsed, end = [], lines.offset + min(lines.offset - start, _LONGEST_STRETCH)
        yield parsed
        yield self.so_far()


class LineReader(Reader, Seekable, Generic[R]):
    """A reader that needs only a decoder, a parser, and a way to find its files."""

    keeps_text_whole = True
    decoder: Decoder[R]
    records_cwd = True
    """Whether the project is in the records, and so worth reading on for."""

    @abstractmethod
    def parser(self, session: Session) -> Parser[R]:
        """A new parser. It must work when started in the middle of a file."""

    @abstractmethod
    def time_of(self, record: R) -> datetime | None:
        """When a record of any type was written, if it says."""

    def affects_title(self, record: R) -> bool:
        """False if the parser finds the same titles without this record, which speeds listing."""
        return True

    def cursor(self, session: Session) -> Cursor[R] | None:
        """A cursor at the session's start, or None if the session is not one growing file."""
        return Cursor(Lines(session.path, self.decoder), self.parser(session))

    def read(self, session: Session) -> Iterator[Event]:
        return Cursor(Lines(session.path, self.decoder), self.parser(session)).read()

    def describe(self, entry: Entry) -> Session:
        bare = Session(agent=entry.agent, id=entry.id, path=entry.path)
        seen = Metadata()
        self._read_head(bare, seen)
        self._read_tail(bare, entry.size, seen)
        return seen.session(entry)

    def describe_each(self, entries: Iterable[Entry | Failure]) -> Iterator[Session]:
        """The sessions that can be read. If some cannot, UnreadableStore comes after the rest."""
        trouble: list[str] = []
        for entry in entries:
            if isinstance(entry, Failure):
                trouble.append(entry.message)
                continue
            try:
                yield self.describe(entry)
            except SessionNotFound:
                continue
            except UnreadableStore as error:
                trouble.append(str(error))
        if trouble:
            raise UnreadableStore("; ".join(trouble[:_MOST_NAMED]))

    def message_at(self, session: Session, index: int, offset: int | None = None) -> Message | None:
        """With an offset only that line is parsed, so parts that need earlier ones may differ."""
        if offset is not None and not is_compressed(session.path) and self.cursor(session):
            lines = Lines(session.path, self.decoder, offset=offset, buffer=SMALL_BUFFER)
            lines.index, parser = index - 1, self.parser(session)
            record = next(iter(lines), None)
            if record is not None and not isinstance(record, Problem):
                for event in (*parser.feed(record, lines), *parser.so_far()):
                    if isinstance(event, Message) and event.index == index:
                        return event
        return find_message(self.read(session), index)

    def _read_head(self, session: Session, seen: Metadata) -> None:
        lines = Lines(session.path, self.decoder, buffer=SMALL_BUFFER)
        parser = self.parser(session)
        for record, events in _parsed(parser, lines):
            seen.first_time = seen.first_time or self.time_of(record)
            for event in events:
                seen.note(event)
            if seen.is_enough and (seen.cwd or not self.records_cwd):
                return
            if lines.offset > _HEAD_LIMIT:
                seen.spoken = True
                return
        for event in parser.so_far():
            seen.note(event)

    def _read_tail(self, session: Session, file_size: int, seen: Metadata) -> None:
        size = _TAIL_SIZE
        while True:
            lines, parser = tail(session.path, self.decoder, size), self.parser(session)
            for record in lines:
                if isinstance(record, Problem):
                    continue
                if moment := self.time_of(record):
                    seen.last_time = max(moment, seen.last_time or moment)
                for event in parser.feed(record, lines) if self.affects_title(record) else ():
                    if isinstance(event, Details) and event.title:
                        seen.title = event.title
            if seen.last_time or not seen.first_time or size >= file_size:
                return
            size *= 8


def cursor_of(reader: Reader, session: Session) -> Cursor[Any] | None:
    """A cursor at the session's start, or None if the session is not one growing file."""
    return reader.cursor(session) if isinstance(reader, LineReader) else None


def _parsed(parser: Parser[R], lines: Lines[R]) -> Iterator[tuple[R, Sequence[Event]]]:
    for record in lines:
        if not isinstance(record, Problem):
            yield record, parser.feed(record, lines)
