"""Tells whether a file in a store has lost something that its archived copy still holds."""

import hashlib
from collections.abc import Iterator
from functools import lru_cache, partial
from pathlib import Path
from typing import BinaryIO

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.model.events import Problem
from agent_session_context.readers.archived.manifest import Copy, Member
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.readers.storage.folders import open_file, stat_file
from agent_session_context.readers.storage.lines import Lines, Prefix, is_named_as_lines

_CHUNK = 1 << 20
_CACHED_COMPARISONS = 4096
_ANY_RECORD = Decoder(Shape)
_ANY_DOCUMENT = Decoder(object)


def has_lost_data(copy: Copy, member: Member, archived: str) -> bool:
    """Whether the member's original is there, and holds less than the file read as `archived`.

    In doubt it does not, since the original is the newer.
    """
    original = Path(copy.root, member.path)
    if member.rows or (status := stat_file(original)) is None:
        return False
    try:
        if (
            (status.st_mtime, status.st_size) == member.stamp
            and status.st_ctime <= copy.archived_at.timestamp()
            and not _ends_in_nul(original, status.st_size)  # as after a power cut
        ):
            return False
        state = (status.st_mtime_ns, status.st_ctime_ns, status.st_size)
        return _compare(original, Path(archived), member, state)
    except (OSError, SessionNotFound, UnreadableStore):
        return False


def starts_with(file: BinaryIO, member: Member) -> bool:
    """Whether a stream starts with every byte of an archived file. Raises OSError."""
    digest, left = hashlib.sha256(), member.size
    while left and (chunk := file.read(min(left, _CHUNK))):
        digest.update(chunk)
        left -= len(chunk)
    return digest.hexdigest() == member.sha256


@lru_cache(_CACHED_COMPARISONS)
def _compare(original: Path, archived: Path, member: Member, state: object) -> bool:
    """`state` is an argument so that a changed original is compared again."""
    with open_file(original, 0) as file:
        if starts_with(file, member):
            return False
    if is_named_as_lines(original):
        return _records_in(original) < _records_in(archived)
    # Agents write their other files anew, and a shorter one may mean that a turn was taken back.
    return _content_size(original) <= _content_size(archived) and _is_broken(original, archived)


def _is_broken(original: Path, archived: Path) -> bool:
    if original.suffix == ".json":
        return not _is_json(original) and _is_json(archived)
    whole = Prefix().extended(original)
    is_cut = whole.starts(archived)
    return is_cut or _content_size(original) < min(whole.size, _content_size(archived))


def _records_in(path: Path) -> int:
    return sum(not isinstance(record, Problem) for record in Lines(path, _ANY_RECORD))


def _is_json(path: Path) -> bool:
    return _ANY_DOCUMENT.decode(b"".join(_chunks(path))) is not None


def _content_size(path: Path) -> int:
    """How many of its bytes are not NUL."""
    return sum(len(chunk) - chunk.count(0) for chunk in _chunks(path))


def _ends_in_nul(path: Path, size: int) -> bool:
    with open_file(path, 0) as file:
        file.seek(max(0, size - 1))
        return file.read(1) == b"\0"


def _chunks(path: Path) -> Iterator[bytes]:
    with open_file(path, 0) as file:
        yield from iter(partial(file.read, _CHUNK), b"")
