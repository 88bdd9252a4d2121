"""Compresses one file into a session's folder, under the hash of its content."""

import hashlib
import io
import os
import sqlite3
from collections.abc import Iterator, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path
from typing import BinaryIO

from agent_session_context.features.archive.sources import Source
from agent_session_context.model.errors import UnreadableStore
from agent_session_context.model.session import Session
from agent_session_context.readers.archived.data_loss import starts_with
from agent_session_context.readers.archived.manifest import Member
from agent_session_context.readers.contract import Archivable
from agent_session_context.readers.registry import capability
from agent_session_context.readers.storage.compression import open_blob, zstd
from agent_session_context.readers.storage.folders import open_file, read_error
from agent_session_context.readers.storage.sqlite import database_image
from agent_session_context.system.errors import unwritable
from agent_session_context.system.files import replacing

_CHUNK = 1 << 20
_INCOMING = "incoming"
_OPTIONS: dict[int, int] = {
    zstd.CompressionParameter.compression_level: 3,
    zstd.CompressionParameter.checksum_flag: 1,
}


def pack(source: Source, session: Session, folder: Path) -> Member:
    """Put a file in the folder, whose lock the caller holds.

    Raises DataUnwritable, or as a reader does.
    """
    digest, size, incoming = hashlib.sha256(), 0, folder / _INCOMING
    compressor = zstd.ZstdCompressor(options=_OPTIONS)
    with _content(source, session) as content, replacing(incoming) as packed:
        for chunk in chunks_of(content, source.path):
            digest.update(chunk)
            size += len(chunk)
            packed.write(compressor.compress(chunk))
        packed.write(compressor.flush())
        packed_size = packed.tell()
    member = Member(source.name, size, digest.hexdigest(), packed_size, source.stamp, source.rows)
    try:
        os.replace(incoming, folder / member.blob)
    except OSError as error:
        raise unwritable(str(folder), error) from error
    return member


def continues(new: Member, old: Member, folder: Path) -> bool:
    """Whether the new file starts with every byte of the old."""
    if new.size <= old.size:
        return new.sha256 == old.sha256
    with suppress(OSError), open_blob(folder / new.blob, new.size) as content:
        return starts_with(content, old)
    return False


def not_in_store(blobs: list[Path], sources: Sequence[Source], session: Session) -> list[Path]:
    """The packed files with which none of a session's files starts. Raises as a reader does."""
    whole = {_digest_of(source, session) for source in sources} if blobs else set()
    return [
        blob
        for blob in blobs
        if blob.stem not in whole and not any(_starts(blob, source, session) for source in sources)
    ]


def chunks_of(file: BinaryIO, path: Path) -> Iterator[bytes]:
    """A file's bytes. A failure to read is a reader's error, lest it pass for one to write."""
    try:
        while chunk := file.read(_CHUNK):
            yield chunk
    except OSError as error:
        raise read_error(path, error) from error


def _digest_of(source: Source, session: Session) -> str:
    digest = hashlib.sha256()
    with _content(source, session) as content:
        for chunk in chunks_of(content, source.path):
            digest.update(chunk)
    return digest.hexdigest()


def _starts(blob: Path, source: Source, session: Session) -> bool:
    try:
        with zstd.ZstdFile(blob) as packed, _content(source, session) as content:
            chunks = iter(partial(packed.read, _CHUNK), b"")
            return all(content.read(len(chunk)) == chunk for chunk in chunks)
    except (OSError, EOFError, zstd.ZstdError):
        return False


def _content(source: Source, session: Session) -> BinaryIO:
    if not source.rows:
        return open_file(source.path, 0)
    reader = capability(session.agent, Archivable)
    if source.path == session.path:
        tables = reader.rows(session)
    else:
        tables = reader.side_rows(session).get(source.path, [])
    try:
        return io.BytesIO(database_image(tables))
    except sqlite3.Error as error:
        raise UnreadableStore(f"cannot copy its rows from {source.path}: {error}") from error
