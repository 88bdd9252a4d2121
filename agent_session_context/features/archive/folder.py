"""The archive's own folder: its format version, its locks, and cleanup."""

import json
import os
import zlib
from contextlib import AbstractContextManager, suppress
from pathlib import Path

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.readers.archived.layout import FORMAT_FILE
from agent_session_context.readers.archived.manifest import (
    MANIFEST,
    VERSION,
    check_format,
    load_manifest,
)
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system.environment import Environment
from agent_session_context.system.files import replace_file
from agent_session_context.system.lock import locked

SET_ASIDE = ".damaged-"
"""Joins a random tag to the name of a session's folder, for files that no manifest names."""
_LOCKS = 64
_LOCK_WAIT = 120.0


def checked_archive(env: Environment) -> Path:
    """The archive's folder. Raises UnreadableStore if a later version wrote it."""
    check_format(env.archive_dir / FORMAT_FILE)
    return env.archive_dir


def create_archive(env: Environment) -> None:
    """Create the archive, unless it exists. Raises DataUnwritable."""
    check_data_path(archive := env.archive_dir, env)
    if not os.path.isfile(archive / FORMAT_FILE):
        replace_file(archive / FORMAT_FILE, json.dumps({"version": VERSION}).encode() + b"\n")


def session_lock(archive: Path, folder: Path) -> AbstractContextManager[None]:
    """The lock for changing one session's folder, so that a long run blocks no hook."""
    number = zlib.crc32(os.fsencode(folder.name)) % _LOCKS
    return locked(archive / "locks" / str(number), _LOCK_WAIT)


def unlisted_files(folder: Path) -> list[Path]:
    """The files that the manifest does not name. Raises OSError or UnreadableStore."""
    manifest = load_manifest(folder)
    copies = manifest.copies if manifest else ()
    named = {MANIFEST, *(member.blob for copy in copies for member in copy.files)}
    return [folder / name for name in sorted(set(os.listdir(folder)) - named)]


def clean_up(folder: Path) -> None:
    """Delete the files that the manifest does not name: replaced ones, and a killed run's."""
    with suppress(OSError, UnreadableStore):
        for path in unlisted_files(folder):
            os.unlink(path)
        os.rmdir(folder)  # if it is empty


def sync_folder(folder: Path) -> None:
    """Make the folder's renames durable, where the system allows it."""
    with suppress(OSError):
        handle = os.open(folder, os.O_RDONLY)
        try:
            os.fsync(handle)
        finally:
            os.close(handle)
