"""Brings the index up to date with sessions, indexing only the passages that it lacks."""

from collections.abc import Iterable, Iterator

from agent_session_context.features.search.freshness import Family
from agent_session_context.features.search.index import PLACE_COLUMNS, Stored
from agent_session_context.features.search.passages import Place, checksum
from agent_session_context.features.search.prepared import Done, Finished, Opened, Step
from agent_session_context.features.search.reading import Notes, Reading, subagents_of
from agent_session_context.features.search.writer import Row, Writer
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.api import describe
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import file_stamp
from agent_session_context.sessions.catalog import files_of, noting_failure


class Indexer:
    """Updates sessions one by one. What cannot be read gathers in `failures`."""

    def __init__(self, writer: Writer, failures: list[Failure]) -> None:
        self._writer = writer
        self._failures = failures

    def update(self, entry: Entry, family: Family) -> None:
        """Catch up with a session and its subagents. `family` is what the index has of them."""
        with noting_failure(entry.agent, self._failures):
            root = describe(entry)
            files = len(files_of(root))
            key, notes = self._read(root.uid, root, family.get(root.uid))
            unseen = {uid: stored for uid, stored in family.items() if uid != root.uid}
            self._update_subagents(entry, root, notes, unseen)
            self.drop(unseen.values())
            # Last, so that a build which is killed halfway takes up the whole family again.
            self._writer.finish_session(key, root, notes, (entry.modified, entry.size), files)

    def add(self, entry: Entry, steps: Iterator[Step]) -> None:
        """Write a new session that a worker is reading. If its steps stop short, read it here."""
        keys: dict[str, int] = {}
        key = 0
        for step in steps:
            match step:
                case Row():
                    self._writer.add_passage(key, step)
                case Opened(session):
                    key = keys[session.uid] = self._writer.new_session(entry.uid, session)
                case Finished(session, notes, stamp, files):
                    self._writer.finish_session(keys[session.uid], session, notes, stamp, files)
                case Done(failures):
                    self._failures.extend(failures)
                    return
        self.update(entry, self._writer.index.families().get(entry.uid, {}) if keys else {})

    def drop(self, sessions: Iterable[Stored]) -> None:
        """Forget these sessions."""
        for stored in sessions:
            self._writer.drop_session(stored)

    def _update_subagents(
        self, entry: Entry, root: Session, notes: Notes, unseen: dict[str, Stored]
    ) -> None:
        waiting, seen = list(subagents_of(root, notes, self._failures)), {root.uid}
        while waiting:
            child = waiting.pop()
            if child.uid in seen:
                continue
            seen.add(child.uid)
            with noting_failure(child.agent, self._failures):
                learned = self._update_subagent(entry, child, unseen.pop(child.uid, None))
                waiting += subagents_of(child, learned, self._failures)

    def _update_subagent(self, entry: Entry, child: Session, stored: Stored | None) -> Notes:
        own = file_stamp(child.path) if child.path != entry.path else None
        # A database's file need not change when a session in it does.
        if stored and own == (stored.modified, stored.size) and not child.in_database:
            return self._writer.index.notes(stored.id)
        key, notes = self._read(entry.uid, child, stored)
        self._writer.finish_session(key, child, notes, own or (entry.modified, entry.size))
        return notes

    def _read(self, root: str, session: Session, stored: Stored | None) -> tuple[int, Notes]:
        writer = self._writer
        if stored:
            key, reading = stored.id, Reading(session, writer.index.notes(stored.id))
        else:
            key, reading = writer.new_session(root, session), Reading(session)
        mark = reading.resumed
        known = self._passages(key, mark.index if mark else 0) if stored else {}
        for place, text in reading.texts():
            if not known or known.pop((place, checksum(text)), None) is None:
                writer.add_passage(key, Row.of(place, text))
        for (place, _), passage in known.items():
            if mark is None or place.message > mark.settled:
                writer.drop_passage(passage)
        return key, reading.notes

    def _passages(self, session: int, first: int) -> dict[tuple[Place, int], int]:
        query = f"""SELECT id, checksum, {PLACE_COLUMNS} FROM passages
            WHERE session = ? AND message >= ?"""
        rows = self._writer.index.connection.execute(query, (session, first))
        return {(Place(*place), digest): key for key, digest, *place in rows}
