"""Brings the index up to date with sessions, indexing only the passages that it lacks."""

from collections.abc import Iterable, Iterator

from agent_session_context.features.search.freshness import Family
from agent_session_context.features.search.index import PLACE_COLUMNS, Stored
from agent_session_context.features.search.passages import Place, checksum
from agent_session_context.features.search.prepared import Done, Finished, Opened, Step
from agent_session_context.features.search.reading import Notes, Reading, follow_notes
from agent_session_context.features.search.writer import Row, Writer
from agent_session_context.model.session import Failure
from agent_session_context.sessions.catalog import CatalogEntry
from agent_session_context.sessions.changes import fingerprint, fingerprint_of
from agent_session_context.sessions.family import Member, walk


class Indexer:
    """Updates sessions one by one. What cannot be read gathers in `failures`."""

    def __init__(self, writer: Writer, failures: list[Failure]) -> None:
        self._writer = writer
        self._failures = failures

    def update(self, entry: CatalogEntry, family: Family) -> None:
        """Catch up with a session and its subagents. `family` is what the index has of them."""
        stamp = fingerprint(entry)
        if (root := entry.open(self._failures)) is None:
            return
        unseen = dict(family)
        members = walk(root, self._failures)
        with next(members) as main:
            key, notes = self._read(root.uid, main, unseen.pop(root.uid, None))
            for member in members:
                with member:
                    self._update_subagent(root.uid, member, unseen.pop(member.session.uid, None))
            self.drop(unseen.values())
            # Last, so that a build which is killed halfway takes up the whole family again.
            self._writer.finish_session(key, root, notes, stamp)

    def add(self, entry: CatalogEntry, steps: Iterator[Step]) -> None:
        """Write a new session that a worker is reading. If its steps stop short, read it here."""
        keys: dict[str, int] = {}
        key = 0
        for step in steps:
            match step:
                case Row():
                    self._writer.add_passage(key, step)
                case Opened(session):
                    key = keys[session.uid] = self._writer.new_session(entry.uid, session)
                case Finished(session, notes, stamp):
                    self._writer.finish_session(keys[session.uid], session, notes, stamp)
                case Done(failures):
                    self._failures.extend(failures)
                    return
        self.update(entry, self._writer.index.families().get(entry.uid, {}) if keys else {})

    def drop(self, sessions: Iterable[Stored]) -> None:
        """Forget these sessions."""
        for stored in sessions:
            self._writer.drop_session(stored)

    def _update_subagent(self, root: str, member: Member, stored: Stored | None) -> None:
        child = member.session
        stamp, path = fingerprint_of(child), str(child.path)
        # A database's file need not change when a session in it does.
        if stored and (stored.stamp, stored.path) == (stamp, path) and not child.in_database:
            key, notes = stored.id, self._writer.index.notes(stored.id)
            follow_notes(member, notes)
        else:
            key, notes = self._read(root, member, stored)
        self._writer.finish_session(key, child, notes, stamp)

    def _read(self, root: str, member: Member, stored: Stored | None) -> tuple[int, Notes]:
        writer = self._writer
        if stored:
            key, reading = stored.id, Reading(member, writer.index.notes(stored.id))
        else:
            key, reading = writer.new_session(root, member.session), Reading(member)
        mark = reading.resumed
        known = self._passages(key, mark.bookmark.message if mark else 0) if stored else {}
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
