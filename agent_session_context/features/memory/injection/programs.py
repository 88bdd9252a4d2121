"""Runs a program for its output, for no longer than it is given."""

import os
import signal
import subprocess
import threading
import time
from collections.abc import Mapping, Sequence
from contextlib import suppress
from pathlib import Path


class ProgramFailed(Exception):
    """A program could not start, ran out of time, or failed. The message says which."""


def output_of(
    command: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float, most: int
) -> bytes:
    """Up to `most` bytes of a program's output. It ends with all that it started."""
    deadline = time.monotonic() + seconds
    # A relative entry would find a program in the repository.
    path = os.pathsep.join(filter(os.path.isabs, os.get_exec_path(variables)))
    try:
        process = subprocess.Popen(
            command,
            cwd=folder,
            env={**variables, "PATH": path},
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
            os.killpg(process.pid, signal.SIGKILL) if os.name == "posix" else process.kill()
        process.wait()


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
