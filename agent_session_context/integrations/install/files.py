"""Reads and replaces other programs' files, keeping their encoding, mode and links."""

import os
from collections.abc import Container, Sequence
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.errors import DataUnwritable, reason_of
from agent_session_context.system.files import replace_file

BOM = "\ufeff"


@dataclass(frozen=True, slots=True)
class Rewrite:
    """A file's whole text before and after. None means that there is no file."""

    path: Path
    before: str | None
    after: str | None


def read(path: Path) -> str | None:
    """A file's exact text, or None if it is missing. Raises ConfigurationError."""
    try:
        return path.read_bytes().decode(errors="surrogateescape")
    except FileNotFoundError:
        return None
    except OSError as error:
        raise ConfigurationError(f"cannot read {path}: {error.strerror}") from None


def rewrite_all(rewrites: Sequence[Rewrite], home: Path) -> None:
    """Make every change, or else undo those that were made. Raises ConfigurationError."""
    kept = {home, *(nearest_folder(rewrite.path) for rewrite in rewrites)}
    done: list[Rewrite] = []
    for rewrite in rewrites:
        try:
            _write(rewrite.path, rewrite.after)
        except (OSError, DataUnwritable) as error:
            for earlier in done:
                _write(earlier.path, earlier.before)
            for tried in [*done, rewrite]:
                remove_empty_folders(tried.path, kept)
            raise ConfigurationError(
                f"cannot write {rewrite.path}: {reason_of(error)}; nothing was "
                "changed. Make it writable, or run this outside the agent's sandbox"
            ) from None
        done.append(rewrite)


def nearest_folder(path: Path) -> Path:
    """The closest folder above `path` that exists."""
    return next(folder for folder in path.parents if folder.is_dir())


def remove_empty_folders(path: Path, kept: Container[Path]) -> None:
    """Remove the empty folders above `path`, up to the first that is to be kept."""
    with suppress(OSError):
        for folder in path.parents:
            if folder in kept:
                return
            with suppress(FileNotFoundError):
                folder.rmdir()


def _write(path: Path, text: str | None) -> None:
    real = Path(os.path.realpath(path))  # a link into a dotfiles repository stays a link
    old = real.stat() if real.exists() else None
    if old and not os.access(real, os.W_OK):
        raise PermissionError(0, "it is read-only")
    if text is None:
        real.unlink(missing_ok=True)
        return
    replace_file(real, text.encode(errors="surrogateescape"))
    if old:
        if hasattr(os, "chown"):
            with suppress(PermissionError):
                os.chown(real, old.st_uid, old.st_gid)
        real.chmod(old.st_mode)
