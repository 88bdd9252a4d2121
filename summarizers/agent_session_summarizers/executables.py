"""Finds the words that start a CLI, without a shell.

On Windows npm installs a CLI as a `.cmd` shim. cmd.exe would run it, and would take the quotes, `%`
and `&` in our arguments for its own. So the shim is read, and what it names is run directly.
"""

import os
import re
import shutil
import sys
from collections.abc import Sequence
from pathlib import Path

from agent_session_summarizers.errors import Unavailable

_SHIM_START = "@ECHO off\nGOTO start\n:find_dp0\n"
_SHIM_CALL = re.compile(r'(?:^|& "%_prog%" ([^"%\n]*))"%dp0%\\([^"%\n]+)" +%\*\n*\Z', re.MULTILINE)
_SHIM_INTERPRETER = re.compile(r'SET "_prog=([^"%\n]+)"')


def find_command(name: str, path: str) -> list[str] | None:
    """Return the words that start the program `name` on `path`, if it is there.

    Raises `Unavailable` for a batch file that is not npm's.
    """
    if sys.platform == "win32":
        return find_windows_command(name, path.split(os.pathsep))
    found = shutil.which(name, path=path)
    return [os.path.abspath(found)] if found else None


def find_windows_command(name: str, folders: Sequence[str]) -> list[str] | None:
    """Like `find_command`. `shutil.which` would look first in the current folder: a repository."""
    found = _first_file(folders, f"{name}.exe", f"{name}.cmd", f"{name}.bat")
    if found is None:
        return None
    return [str(found)] if found.suffix == ".exe" else _command_in_shim(found, folders)


def _command_in_shim(shim: Path, folders: Sequence[str]) -> list[str]:
    try:
        text = shim.read_text(encoding="utf-8", errors="replace")
    except OSError as error:
        raise Unavailable(f"cannot read {shim}: {error.strerror}") from error
    # Someone's own wrapper may choose the provider, so it cannot be gone around.
    if not (text.startswith(_SHIM_START) and (call := _SHIM_CALL.search(text))):
        raise Unavailable(
            f"{shim} is a batch file that npm did not write, and cmd.exe would garble its "
            f"arguments; put {shim.stem}.exe or npm's {shim.stem}.cmd before it on PATH"
        )
    target = os.path.normpath(shim.parent / call[2].replace("\\", "/"))
    if not (named := _SHIM_INTERPRETER.search(text)):
        return [target]
    program = named[1].removesuffix(".exe") + ".exe"
    if not (interpreter := _first_file([str(shim.parent), *folders], program)):
        raise Unavailable(f"{shim} needs {program}, which is not on PATH")
    return [str(interpreter), *(call[1] or "").split(), target]


def _first_file(folders: Sequence[str], *names: str) -> Path | None:
    paths = (Path(folder.strip('"'), name) for folder in folders for name in names)
    return next((path for path in paths if path.is_absolute() and os.path.isfile(path)), None)
