"""Unpacks one file into an agent's store: whole or not at all, and never over another."""

import errno
import hashlib
import os
import shutil
import tempfile
from pathlib import Path
from typing import IO

from agent_session_context.features.archive.packing import chunks_of
from agent_session_context.features.archive.values import CannotRestore
from agent_session_context.readers.archived.manifest import Member
from agent_session_context.readers.storage.compression import open_blob
from agent_session_context.system.errors import DataUnwritable
from agent_session_context.system.files import make_folder

_NO_HARD_LINKS = (errno.EPERM, errno.ENOTSUP, errno.EINVAL, errno.ENOSYS)


def place_file(folder: str, member: Member, target: Path) -> bool:
    """Write the file, unless one is there. Raises CannotRestore or UnreadableStore."""
    try:
        make_folder(target.parent)
        with tempfile.NamedTemporaryFile(dir=target.parent, prefix=".", suffix=".tmp") as draft:
            _unpack(Path(folder, member.blob), member, draft.file)
            _publish(draft.name, draft.file, target)
    except FileExistsError:
        return False
    except (OSError, DataUnwritable) as error:
        cause = error.__cause__ if isinstance(error, DataUnwritable) else error
        reason = getattr(cause, "strerror", None) or cause
        raise CannotRestore(f"cannot restore {target}: {reason}") from error
    return True


def _unpack(blob: Path, member: Member, draft: IO[bytes]) -> None:
    digest = hashlib.sha256()
    with open_blob(blob, member.size) as content:
        for chunk in chunks_of(content, blob):
            digest.update(chunk)
            draft.write(chunk)
    if digest.hexdigest() != member.sha256:
        raise CannotRestore(f"{blob} is damaged: it does not hold what was archived")
    draft.flush()
    os.fsync(draft.fileno())


def _publish(name: str, draft: IO[bytes], target: Path) -> None:
    """Unlike a rename, a link fails if another process has made the file in the meantime."""
    try:
        os.link(name, target)
    except OSError as error:
        if error.errno not in _NO_HARD_LINKS:
            raise
        draft.seek(0)
        with open(target, "xb") as file:
            shutil.copyfileobj(draft, file)
