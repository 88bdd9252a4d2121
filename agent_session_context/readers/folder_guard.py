"""Refuses a data or cache folder in an agent's store, at next to no cost to the hooks."""

from __future__ import annotations

import os
import stat
from contextlib import suppress
from typing import TYPE_CHECKING

from agent_session_context.system import folders
from agent_session_context.system.errors import DataUnwritable

if TYPE_CHECKING:
    from collections.abc import Mapping

    from agent_session_context.system.environment import Environment


def check_data_path(path: str | os.PathLike[str], env: Environment | Mapping[str, str]) -> None:
    """Call this before writing a file or folder of ours. Raises DataUnwritable.

    A plain file that is already there passes, so what was once stored stays usable.
    """
    variables: Mapping[str, str] = getattr(env, "variables", env)  # type: ignore[arg-type]
    if _is_plain_file(path) or _is_in_usual_place(path, variables):
        return
    # These would double the time of a hook, which nearly always has returned by now.
    from pathlib import Path

    from agent_session_context.readers.store_locations import StoreLocations
    from agent_session_context.system.database import is_in_memory
    from agent_session_context.system.environment import Environment

    if is_in_memory(path):
        return
    loaded = env if isinstance(env, Environment) else Environment((), variables, Path(os.sep))
    if agent := StoreLocations(loaded).store_holding(Path(path).absolute()):
        raise DataUnwritable(
            f"{os.fspath(path)} is inside {agent.title}'s store, which is only ever "
            f"read; set {folders.DATA_VARIABLE} to a folder outside it"
        )


def _is_plain_file(path: str | os.PathLike[str]) -> bool:
    with suppress(OSError):
        status = os.lstat(path)
        return stat.S_ISREG(status.st_mode) and status.st_nlink == 1
    return False


def _is_in_usual_place(path: str | os.PathLike[str], variables: Mapping[str, str]) -> bool:
    """Whether it is a folder, or nothing yet, where no variable and no link has moved it."""
    home = os.path.realpath(folders.user_home(variables))
    plain = {"HOME": home, "USERPROFILE": home}
    usual = (folders.data_folder(plain) + os.sep, folders.cache_folder(plain) + os.sep)
    return not os.path.isfile(path) and os.path.realpath(path).startswith(usual)
