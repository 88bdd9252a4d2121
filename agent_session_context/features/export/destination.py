"""Writes an export whole or not at all. `data.output_guard` says where it may go."""

import os
import re
import sys
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from typing import BinaryIO

from agent_session_context.system.errors import DataUnwritable
from agent_session_context.system.files import replacing

_ORDINARY_MODE = 0o666  # less the umask, since an export is made for others to read
_OWNER_ONLY_MODE = 0o600


@contextmanager
def writing(path: Path, *, private: bool = False) -> Iterator[BinaryIO]:
    """A stream whose content replaces the file if the block ends well. Raises DataUnwritable."""
    try:
        if path.exists() and not path.is_file():  # a pipe or a device cannot be replaced
            with path.open("wb") as stream:
                yield stream
            return
        real = Path(os.path.realpath(path))
        real.parent.mkdir(parents=True, exist_ok=True)
        _clear_leftovers(real)
        mode = _OWNER_ONLY_MODE if private else _ORDINARY_MODE
        with replacing(real, mode & real.stat().st_mode if real.exists() else mode) as stream:
            _claim(stream)
            yield stream
    except (OSError, DataUnwritable) as error:
        cause = error if isinstance(error, OSError) else error.__cause__
        raise DataUnwritable(
            f"cannot write {path}: {getattr(cause, 'strerror', None) or cause}; what was there "
            "is unchanged. Mend that, or choose another --output"
        ) from cause


def _clear_leftovers(path: Path) -> None:
    """Remove the drafts of killed runs. A run that is alive holds a lock on its own."""
    draft = re.compile(rf"{re.escape(path.name)}\.[0-9a-f]{{12}}\.tmp")
    for name in filter(draft.fullmatch, os.listdir(path.parent)):
        with suppress(OSError):
            with path.with_name(name).open("rb") as stream:
                is_abandoned = _claim(stream)
            if is_abandoned:
                path.with_name(name).unlink()


def _claim(stream: BinaryIO) -> bool:
    """Lock an open file, unless another has. Windows needs no lock: it keeps open files."""
    if sys.platform != "win32":
        import fcntl

        try:
            fcntl.flock(stream, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except OSError as error:  # some network file systems have no locks
            return not isinstance(error, BlockingIOError)
    return True
