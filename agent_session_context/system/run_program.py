"""Runs a program for its output, with a timeout and an output limit; and git, safely."""

import os
import signal
import subprocess
import sys
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path

# A repository can hold a bare one among its files, with a configuration of its own making.
_GIT_SETTINGS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "safe.bareRepository=explicit")
# With no protocol allowed, a partial clone cannot fetch, and so cannot start its ssh command.
_GIT_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}


class ProgramFailed(Exception):
    """A program could not start, ran out of time, or failed. The message says which."""


def output_of(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float, most: int
) -> bytes:
    """Up to `most` bytes of a program's output. Its process group is killed afterwards.

    Raises ProgramFailed.
    """
    deadline = time.monotonic() + seconds
    # A relative entry would find a program in the repository.
    folders = list(filter(os.path.isabs, os.get_exec_path(variables)))
    try:
        process = subprocess.Popen(
            [_windows_program(command[0], folders), *command[1:]] if os.name == "nt" else command,
            cwd=folder,
            env={**variables, "PATH": os.pathsep.join(folders)},
            stdin=subprocess.DEVNULL,
            stdout=subprocess.PIPE,
            stderr=subprocess.DEVNULL,
            start_new_session=True,
        )
    except OSError as error:
        raise ProgramFailed(f"could not start: {error.strerror}") from None
    try:
        return _collect(process, deadline, most)
    except subprocess.TimeoutExpired:
        raise ProgramFailed(f"did not finish in {seconds:g} s") from None
    finally:
        with suppress(OSError):
            if sys.platform == "win32":
                process.kill()
            else:
                os.killpg(process.pid, signal.SIGKILL)
        process.wait()


def git_output(
    arguments: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float, most: int
) -> bytes:
    """Like `output_of`, for git without hooks, a file monitor or the network."""
    kept = {name: value for name, value in variables.items() if not name.startswith("GIT_")}
    command = ["git", *git_options(_GIT_SETTINGS), *arguments]
    return output_of(command, folder, kept | _GIT_VARIABLES, seconds, most)


def git_options(settings: Sequence[str]) -> list[str]:
    """The arguments that give git these `key=value` settings for one run."""
    return [word for setting in settings for word in ("-c", setting)]


def _windows_program(name: str, folders: Sequence[str]) -> str:
    """Windows would look first in our current folder, which may be the repository."""
    if os.path.dirname(name):
        return name
    name = name.removesuffix(".exe") + ".exe"
    for folder in folders:
        if os.path.isfile(path := os.path.join(folder, name)):
            return path
    raise ProgramFailed(f"could not start: {name} is not on PATH")


def _collect(process: "subprocess.Popen[bytes]", deadline: float, most: int) -> bytes:
    read: list[bytes] = []

    def drain() -> None:
        assert process.stdout
        with process.stdout as pipe:
            read.append(pipe.read(most))

    reader = threading.Thread(target=drain, daemon=True)
    reader.start()
    reader.join(deadline - time.monotonic())
    if not read:
        raise subprocess.TimeoutExpired(process.args, 0)
    if len(read[0]) < most and (code := process.wait(max(0, deadline - time.monotonic()))):
        raise ProgramFailed(f"exited with code {code}")
    return read[0]
