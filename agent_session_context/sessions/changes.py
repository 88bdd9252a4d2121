"""Whether a session has changed since it was last read, and where to read on from.

Search, memory and `activity --follow` each keep their own state, and share these two tests.
"""

import json
import os
import zlib
from pathlib import Path
from typing import Any, NamedTuple

from agent_session_context.model.session import Session
from agent_session_context.readers.api import is_archived
from agent_session_context.readers.contract import Entry, Subagents
from agent_session_context.readers.line_reader import Cursor, cursor_of
from agent_session_context.readers.registry import capability, reader_for
from agent_session_context.readers.storage.folders import file_stamp
from agent_session_context.readers.storage.lines import Prefix, is_compressed
from agent_session_context.sessions.catalog import CatalogEntry

WORTH_RESUMING = 1 << 20
"""A smaller file is as quickly read again from its start."""


class Bookmark(NamedTuple):
    """A place in a growing file, with the proof that what was read of the file has not changed.

    Memory stores it as a JSON list, so the order of the fields is fixed. Methods that take a path
    raise as a reader does.
    """

    message: int = 1
    offset: int = 0
    """The message at which parsing starts again, and where its line begins."""
    checksum: int = 0
    size: int = 0
    """The file's first `size` bytes had this checksum."""

    @classmethod
    def loads(cls, text: str | None) -> "Bookmark | None":
        """A stored bookmark. None for anything else, so that the session is read afresh."""
        try:
            mark = cls._make(json.loads(text or ""))
        except (ValueError, TypeError):
            return None
        return mark if all(type(number) is int and number >= 0 for number in mark) else None

    def holds(self, path: Path) -> bool:
        """Whether the file has only grown."""
        return Prefix(self.size, self.checksum).starts(path)

    def extended(self, path: Path, end: int | None = None) -> "Bookmark":
        """The same place, with the proof covering the file up to `end`, or else all of it."""
        size, checksum = Prefix(self.size, self.checksum).extended(path, end)
        return self._replace(size=size, checksum=checksum)

    def moved_to(self, message: int, offset: int) -> "Bookmark":
        """Another place, with the same proof."""
        return self._replace(message=message, offset=offset)


def resumable_cursor(session: Session, start: Bookmark | None = None) -> Cursor[Any] | None:
    """A cursor at `start` or the beginning. None unless the session is one plain, growing file."""
    cursor = None if is_compressed(session.path) else cursor_of(reader_for(session.agent), session)
    if cursor and start:
        cursor.start_at(start.message, start.offset)
    return cursor


def fingerprint(entry: CatalogEntry) -> str:
    """A text that changes when any copy of the session does, or any of its subagents.

    It takes only names, times and sizes. Take it before reading, so that no write is missed.
    """
    return " ".join(sorted(map(_fingerprint, entry.copies)))


def fingerprint_of(session: Session) -> str:
    """The same without a look at the store. Where it differs, it costs one more reading."""
    modified, size = file_stamp(session.path) or (0.0, 0)
    if session.subagent:  # its own subagents are filed under the main session
        return f"{modified}/{size}/0"
    return _fingerprint(Entry(session.agent, session.id, session.path, modified, size))


def _fingerprint(copy: Entry) -> str:
    checksum = 0
    for path in () if is_archived(copy) else capability(copy.agent, Subagents).subagent_files(copy):
        checksum = zlib.crc32(os.fsencode(f"{path.name}{file_stamp(path)}"), checksum)
    return f"{copy.modified}/{copy.size}/{checksum:x}"
