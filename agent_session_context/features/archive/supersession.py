"""Decides whether a new copy supersedes an old one. In doubt, both are kept."""

from collections import Counter
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import Self

import msgspec

from agent_session_context.model.messages import Part, Result
from agent_session_context.model.session import Session
from agent_session_context.readers.archived.loss_detection import starts_with
from agent_session_context.readers.archived.manifest import Copy, Member
from agent_session_context.readers.storage.compression import open_blob
from agent_session_context.sessions.family import walk

_DOCUMENTS = (".json", ".yaml", ".md")
"""Agents rewrite these on each change. Any other file is only appended to."""
_SHRUNKEN = 0.5


class ComparedCopy:
    """A copy to compare, which is parsed only if its bytes do not decide the comparison."""

    def __init__(self, copy: Copy, session: Session) -> None:
        self.copy = copy
        self._session = session
        self._is_unreadable = False

    @property
    def fullness(self) -> int:
        """How many parts of messages can be read, those of subagents included."""
        return self._parsed[0].total()

    def supersedes(self, old: Self, folder: Path) -> bool:
        """Whether deleting the old copy would lose nothing."""
        own = {member.path: member for member in self.copy.files}
        changed = [
            (member, own.get(member.path))
            for member in old.copy.files
            if member.path not in own or not _is_extension(own[member.path], member, folder)
        ]
        if not changed:
            return True
        moved = len(own) >= len(old.copy.files) and self.copy.path != old.copy.path
        explained = all(_is_rewrite(was, now) if now else moved for was, now in changed)
        return explained and self._contains(old)

    def _contains(self, old: Self) -> bool:
        now, was = self.copy.session, old.copy.session
        if (was.title and not now.title) or (was.project_path and not now.project_path):
            return False
        (parts, damage), (old_parts, old_damage) = self._parsed, old._parsed
        if old._is_unreadable:  # perhaps only for now, so its content is unknown
            return False
        return damage <= old_damage and old_parts <= parts

    @cached_property
    def _parsed(self) -> tuple[Counter[int], int]:
        """A hash of each part, and the number of places that are damaged."""
        parts: Counter[int] = Counter()
        damage = 0
        for member in walk(self._session, []):
            capture = member.capture
            with member:
                parts.update(_hash_of(part) for message in capture for part in message.parts)
            damage += capture.problems.total() - capture.problems["unfinished_line"]
            self._is_unreadable |= member.is_lost
        return parts, damage + self._is_unreadable


def _is_rewrite(was: Member, now: Member) -> bool:
    return now.rows or (now.path.endswith(_DOCUMENTS) and now.size >= was.size * _SHRUNKEN)


def _hash_of(part: Part) -> int:
    if isinstance(part, Result):  # the path differs from copy to copy
        part = msgspec.structs.replace(part, spill_path=None)
    return hash(repr(part))


def _is_extension(new: Member, old: Member, folder: Path) -> bool:
    """Whether the new file starts with every byte of the old."""
    if new.size <= old.size:
        return new.sha256 == old.sha256
    with suppress(OSError), open_blob(folder / new.blob, new.size) as content:
        return starts_with(content, old)
    return False
