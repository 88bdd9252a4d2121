"""The exceptions for our own data files."""

import errno
import os

from agent_session_context.model.errors import AgentContextError, ConfigurationError
from agent_session_context.system.folders import DATA_VARIABLE

_NO_ROOM = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)
_LEAST_ROOM = 1 << 20


class DataUnwritable(AgentContextError):
    """Our data cannot be written here: the folder is read-only, as in a sandbox, or full."""

    may_be_sandbox = True
    """False where the cause is known to be another, so that advice on sandboxes would mislead."""


class DataBusy(AgentContextError):
    """Another process kept a database of ours locked for too long."""


class DataDamaged(AgentContextError):
    """A database of ours is corrupt, or the file is something else."""


class DataTooNew(AgentContextError):
    """A database of ours was written by a later version, and is left as it is."""


def unwritable(path: str, cause: object) -> DataUnwritable:
    """The error for a write that failed, with the advice that fits its cause."""
    if path.startswith(os.devnull):
        return _with_known_cause(str(no_home()))
    reason = f"cannot write {path}: {reason_of(cause)}"
    elsewhere = f"or set {DATA_VARIABLE} to a folder that can be written"
    if _is_disk_full(path, cause):
        return _with_known_cause(f"{reason}; make room on the disk, {elsewhere}")
    if isinstance(cause, FileExistsError | NotADirectoryError):
        return _with_known_cause(f"{reason}; move the file that is in the way, {elsewhere}")
    return DataUnwritable(f"{reason}; run this outside the sandbox, {elsewhere}")


def reason_of(error: object) -> str:
    """Why a file could not be used, without the path and the advice that `unwritable` adds."""
    cause = (error.__cause__ or error) if isinstance(error, DataUnwritable) else error
    return getattr(cause, "strerror", None) or str(cause)


def no_home() -> ConfigurationError:
    """The error for stored data that has no folder to be in."""
    return ConfigurationError(f"this user has no home folder; set HOME, or {DATA_VARIABLE}")


def _with_known_cause(message: str) -> DataUnwritable:
    error = DataUnwritable(message)
    error.may_be_sandbox = False
    return error


def _is_disk_full(path: str, cause: object) -> bool:
    if isinstance(cause, OSError):
        return cause.errno in _NO_ROOM
    code = getattr(cause, "sqlite_errorname", "")
    if code in ("SQLITE_FULL", "SQLITE_IOERR_WRITE", "SQLITE_IOERR_SHMSIZE"):
        return True  # the last two are how SQLite reports a quota, or no room for its side files
    if not code.startswith(("SQLITE_IOERR", "SQLITE_CANTOPEN")):
        return False
    import shutil

    folder = os.path.dirname(path)
    return os.access(folder, os.W_OK) and shutil.disk_usage(folder).free < _LEAST_ROOM
