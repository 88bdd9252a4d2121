"""Reads sessions again as they change, and reports the accounts that differ from last time.

Parser state is cached for the growing transcripts, so that only their new lines are parsed.
"""

from collections import OrderedDict
from collections.abc import Collection, Iterable
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any, NamedTuple

from agent_session_context.capture import Capture
from agent_session_context.extract.activity import without_text
from agent_session_context.features.activity.session_activity import (
    jobs_for,
    read_family,
    selection_failures,
)
from agent_session_context.model.activity import Collected, Extras, SessionActivity
from agent_session_context.model.events import Event
from agent_session_context.model.session import Session
from agent_session_context.readers.line_reader import Cursor
from agent_session_context.sessions.catalog import Catalog, CatalogEntry
from agent_session_context.sessions.changes import Bookmark, resumable_cursor
from agent_session_context.sessions.scan import select
from agent_session_context.sessions.selection import Selection

RECENT = 32
"""How many of the newest sessions are assumed to be live."""
_MOST_FILES = 128
_MOST_SOURCE_BYTES = 16 << 20


class _LastRead(NamedTuple):
    """A family as it was last read: a digest of each account, and the files that they are in."""

    agent: str
    digests: dict[str, int]
    paths: set[Path]


class Tracker:
    """The state that the collector and the follower share. `reported` is by main session."""

    def __init__(self, selection: Selection, extras: Extras) -> None:
        self.reported: dict[str, _LastRead] = {}
        self._selection, self._extras = selection, extras
        self._cache = _ParseCache()

    def refresh(
        self,
        catalog: Catalog,
        entries: Iterable[CatalogEntry],
        uids: Collection[str],
        changed: Path | None = None,
    ) -> Collected:
        """Read these families again. Returns the accounts that differ, or that `changed` holds."""
        wanted = [entry for entry in entries if entry.uid in uids]
        selected = select(catalog, self._selection, wanted)
        failures = selection_failures(selected, self._extras)
        earlier = (self.reported.pop(uid) for uid in uids if uid in self.reported)
        unmatched = {uid: digest for last in earlier for uid, digest in last.digests.items()}
        sessions: list[SessionActivity] = []
        for job in jobs_for(selected, catalog.env):
            family = read_family(job, self._extras, self._cache.capture)
            failures += family.failures
            digests = {account.uid: hash(account) for account in family.accounts}
            for account in family.accounts:
                differs = unmatched.pop(account.uid, None) != digests[account.uid]
                if differs or (family.paths[account.uid] == changed and not family.in_database):
                    sessions.append(account)
            paths = set(family.paths.values())
            self.reported[job.session.uid] = _LastRead(job.session.agent, digests, paths)
        return Collected(tuple(sessions), tuple(sorted(unmatched)), tuple(failures))


@dataclass(slots=True)
class _ParsedFile:
    """A cursor, the events parsed so far, and the checksum of the bytes that they came from."""

    session: Session
    cursor: Cursor[Any]
    events: list[Event] = field(default_factory=list)
    read: Bookmark = field(default_factory=Bookmark)

    def can_resume(self, session: Session) -> bool:
        return (
            self.cursor.lines.resumable
            and _parser_inputs(self.session) == _parser_inputs(session)
            and self.read.holds(session.path)
        )

    def advance(self) -> None:
        # Checksummed before parsing too, so that a rewrite in between fails the next comparison.
        self._extend_checksum()
        self.events += map(without_text, self.cursor.advance())
        self._extend_checksum()

    def _extend_checksum(self) -> None:
        self.read = self.read.extended(self.session.path)


class _ParseCache:
    """An LRU cache of parsed files, bounded by their number and their bytes."""

    def __init__(self) -> None:
        self._files: OrderedDict[str, _ParsedFile] = OrderedDict()

    def capture(self, session: Session) -> Capture:
        """A capture that gives the same account as a fresh one. Raises as `Reader.read` does."""
        parsed = self._files.pop(session.uid, None)  # a read that fails leaves nothing cached
        cursor = resumable_cursor(session)
        if cursor is None:
            return Capture(session)
        if parsed is None or not parsed.can_resume(session):
            parsed = _ParsedFile(session, cursor)
        parsed.advance()
        self._keep(parsed)
        return Capture(session, [*parsed.events, *parsed.cursor.so_far()])

    def _keep(self, parsed: _ParsedFile) -> None:
        files = self._files
        held = sum(other.read.size for other in files.values()) + parsed.read.size
        while files and (len(files) >= _MOST_FILES or held > _MOST_SOURCE_BYTES):
            held -= files.popitem(last=False)[1].read.size
        files[parsed.session.uid] = parsed


def _parser_inputs(session: Session) -> tuple[object, ...]:
    """The fields of a session that its parser may depend on."""
    return session.path, session.project_path, session.subagent, session.started_at
