"""Reads and masks new sessions as steps for the index's writer, so that a worker can do it."""

from collections.abc import Iterable, Iterator
from typing import NamedTuple

from agent_session_context.features.search.reading import Notes, Reading
from agent_session_context.features.search.writer import Row
from agent_session_context.model.session import Failure, Session
from agent_session_context.sessions.catalog import CatalogEntry
from agent_session_context.sessions.changes import fingerprint, fingerprint_of
from agent_session_context.sessions.family import walk


class Opened(NamedTuple):
    """The rows that follow are this session's."""

    session: Session


class Finished(NamedTuple):
    """A session has been read to its end."""

    session: Session
    notes: Notes
    stamp: str


class Done(NamedTuple):
    """The last step of an entry, with what could not be read."""

    failures: list[Failure]


Step = Opened | Row | Finished | Done


def prepare(entries: Iterable[CatalogEntry]) -> Iterator[Step]:
    """The steps of each entry in turn. No session is ever held whole."""
    for entry in entries:
        failures: list[Failure] = []
        yield from _family(entry, failures)
        yield Done(failures)


def size_of(step: Step) -> int:
    """About how many bytes a step holds."""
    return len(step.words) if isinstance(step, Row) else 0


def _family(entry: CatalogEntry, failures: list[Failure]) -> Iterator[Step]:
    stamp = fingerprint(entry)
    if (root := entry.open(failures)) is None:
        return
    last = []
    for member in walk(root, failures):
        with member:
            own, reading = fingerprint_of(member.session), Reading(member)
            yield from _rows(reading)
            if member.session is root:
                last.append(Finished(root, reading.notes, stamp))
            else:
                yield Finished(member.session, reading.notes, own)
    yield from last  # so that a build which is killed halfway takes up the whole family again


def _rows(reading: Reading) -> Iterator[Step]:
    yield Opened(reading.session)
    for place, text in reading.texts():
        yield Row.of(place, text)
