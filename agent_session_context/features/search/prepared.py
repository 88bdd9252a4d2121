"""Reads and masks new sessions as steps for the index's writer, so that a worker can do it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent_session_context.features.search.reading import Notes, Reading, read_family
from agent_session_context.features.search.writer import Row, Stamp
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.api import describe
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import file_stamp
from agent_session_context.sessions.catalog import files_of, noting_failure


class Opened(NamedTuple):
    """The rows that follow are this session's."""

    session: Session


class Finished(NamedTuple):
    """A session has been read to its end."""

    session: Session
    notes: Notes
    stamp: Stamp
    files: int = 0


class Done(NamedTuple):
    """The last step of an entry, with what could not be read."""

    failures: list[Failure]


Step = Opened | Row | Finished | Done


def prepare(entries: Iterable[Entry]) -> Iterator[Step]:
    """The steps of each entry in turn. No session is ever held whole."""
    for entry in entries:
        failures: list[Failure] = []
        with noting_failure(entry.agent, failures):
            yield from _family(entry, failures)
        yield Done(failures)


def size_of(step: Step) -> int:
    """About how many bytes a step holds."""
    return len(step.words) if isinstance(step, Row) else 0


def _family(entry: Entry, failures: list[Failure]) -> Iterator[Step]:
    root = describe(entry)
    files, whole = len(files_of(root)), (entry.modified, entry.size)
    readings = read_family(root, failures)
    yield from _rows(main := next(readings))
    for reading in readings:
        child = reading.session
        own = file_stamp(child.path) if child.path != entry.path else None
        with noting_failure(child.agent, failures):
            yield from _rows(reading)
            yield Finished(child, reading.notes, own or whole)
    # Last, so that a build which is killed halfway takes up the whole family again.
    yield Finished(root, main.notes, whole, files)


def _rows(reading: Reading) -> Iterator[Step]:
    yield Opened(reading.session)
    for place, text in reading.texts():
        yield Row.of(place, text)
