"""Runs subprocesses with a deadline and an output cap, and cleans up after them.

Each has its own process group, so a signal to us does not reach it, and a paid call would run
on. `stop_on_signals` prevents that.
"""

import os
import selectors
import shutil
import signal
import subprocess
import tempfile
import threading
import time
from collections.abc import Callable, Iterator, Mapping, Sequence
from contextlib import contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from types import FrameType
from typing import IO

# Time for a CLI to finish a write to its own files, such as a refreshed login.
_GRACE_SECONDS = 0.5
_STOP_SIGNALS = ("SIGINT", "SIGTERM", "SIGHUP")
OUTPUT_LIMIT = 1024 * 1024
_BLOCK_BYTES = 64 * 1024
_POLL_SECONDS = 0.02


class Cancelled(Exception):
    """`Supervisor.cancel` was called."""


class OutOfTime(Exception):
    """The deadline passed before the child exited."""


class TooMuchOutput(Exception):
    """The child wrote more than `OUTPUT_LIMIT` bytes to one place."""


@dataclass(frozen=True, slots=True)
class ProcessResult:
    """A child's exit status (negative for a signal) and what it printed."""

    status: int
    stdout: str
    stderr: str


class Supervisor:
    """Runs bounded subprocesses for any number of threads, and can end them all at once."""

    def __init__(self) -> None:
        # Reentrant, since a signal handler may cancel on the thread that holds it.
        self._lock = threading.RLock()
        self._cancelled = False
        self._processes: set[subprocess.Popen[bytes]] = set()
        self._folders: set[Path] = set()

    @contextmanager
    def folder(self, files: Mapping[str, str]) -> Iterator[Path]:
        """Yield a private temporary folder that holds `files`, given as name and text."""
        with self._lock:
            self._refuse_if_cancelled()
            folder = Path(tempfile.mkdtemp(prefix="agent-summarizer-")).absolute()
            self._folders.add(folder)
        try:
            with self._lock:
                for name, text in files.items():
                    (folder / name).write_text(text, encoding="utf-8")
            yield folder
        finally:
            with self._lock:
                shutil.rmtree(folder, ignore_errors=True)
                self._folders.discard(folder)

    def run(
        self, argv: Sequence[str], *, stdin: bytes, env: Mapping[str, str], deadline: float
    ) -> ProcessResult:
        """Run `argv` in an empty folder and a process group of its own, then end the group.

        Raises `Cancelled`, `OutOfTime`, `TooMuchOutput`, or `OSError` if it cannot start.
        """
        with self.folder({}) as cwd, self._start(argv, env, cwd) as process:
            try:
                finished = _communicate(process, stdin, deadline)
            finally:
                _end_groups([process])
                with self._lock:
                    self._processes.discard(process)
        self._refuse_if_cancelled()
        return finished

    def cancel(self) -> None:
        """End every process group, remove every folder, and refuse new work.

        All is done on return, since a caller in a signal handler may be about to die.
        """
        with self._lock:
            self._cancelled = True
            _end_groups(list(self._processes))
            for folder in list(self._folders):
                shutil.rmtree(folder, ignore_errors=True)

    def _refuse_if_cancelled(self) -> None:
        if self._cancelled:
            raise Cancelled

    def _start(
        self, argv: Sequence[str], env: Mapping[str, str], cwd: Path
    ) -> subprocess.Popen[bytes]:
        pipe = subprocess.PIPE
        with self._lock:
            self._refuse_if_cancelled()
            process = subprocess.Popen(
                argv, stdin=pipe, stdout=pipe, stderr=pipe, env=env, cwd=cwd, start_new_session=True
            )
            self._processes.add(process)
        return process


@contextmanager
def stop_on_signals(cancel: Callable[[], None]) -> Iterator[None]:
    """On SIGINT, SIGTERM or SIGHUP, call `cancel`, then let the signal take its usual effect.

    An ignored signal, as under `nohup`, stays ignored. Outside the main thread, where Python
    allows no handlers, this does nothing.
    """
    usual = {number: signal.getsignal(number) for number in _signals_to_handle()}

    def stop(number: int, _frame: FrameType | None) -> None:
        try:
            cancel()
        finally:
            signal.signal(number, usual[number])
            signal.raise_signal(number)

    try:
        for number in usual:
            signal.signal(number, stop)
        yield
    finally:
        for number, handler in usual.items():
            signal.signal(number, handler)


def _end_groups(leaders: Sequence[subprocess.Popen[bytes]]) -> None:
    try:
        _signal_groups(leaders, signal.SIGTERM)
        for leader in leaders:
            with suppress(subprocess.TimeoutExpired):
                leader.wait(_GRACE_SECONDS / len(leaders))
    finally:
        _signal_groups(leaders, signal.SIGKILL)


def _signal_groups(leaders: Sequence[subprocess.Popen[bytes]], number: int) -> None:
    for leader in leaders:
        # macOS refuses permission for a group in which only zombies are left.
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(leader.pid, number)


def _signals_to_handle() -> list[int]:
    if threading.current_thread() is not threading.main_thread():
        return []
    numbers = [getattr(signal, name) for name in _STOP_SIGNALS if hasattr(signal, name)]
    # None stands for a handler set outside Python, which could not be put back.
    return [number for number in numbers if signal.getsignal(number) not in (signal.SIG_IGN, None)]


def _communicate(process: subprocess.Popen[bytes], data: bytes, deadline: float) -> ProcessResult:
    """Write `data` to the child and read both of its outputs until it exits.

    `Popen.communicate` has no cap on output, and waits for the pipes to close, which a
    grandchild can put off for ever. `deadline` is a `time.monotonic` value.
    """
    assert process.stdin is not None
    assert process.stdout is not None
    assert process.stderr is not None
    stdout, stderr = bytearray(), bytearray()
    unsent = memoryview(data)
    with selectors.DefaultSelector() as selector:
        os.set_blocking(process.stdin.fileno(), False)
        selector.register(process.stdin, selectors.EVENT_WRITE)
        selector.register(process.stdout, selectors.EVENT_READ, stdout)
        selector.register(process.stderr, selectors.EVENT_READ, stderr)
        while True:
            # Polled first: once the child has exited, all that it wrote is in the pipes.
            status = process.poll()
            ready = selector.select(_POLL_SECONDS if status is None else 0)
            if status is not None and all(key.fileobj is process.stdin for key, _ in ready):
                return ProcessResult(status, _decode(stdout), _decode(stderr))
            if time.monotonic() >= deadline:
                raise OutOfTime
            for key, _ in ready:
                if key.fileobj is process.stdin:
                    unsent = _send(selector, process.stdin, unsent)
                else:
                    _receive(selector, key)


def _send(selector: selectors.BaseSelector, pipe: IO[bytes], unsent: memoryview) -> memoryview:
    """Write what the pipe takes and return the rest. Close the pipe when nothing is left."""
    try:
        written = os.write(pipe.fileno(), unsent[:_BLOCK_BYTES])
    except BlockingIOError:
        written = 0
    except BrokenPipeError:
        written = len(unsent)  # The child stopped reading; its exit will say why.
    if written == len(unsent):
        selector.unregister(pipe)
        pipe.close()
    return unsent[written:]


def _receive(selector: selectors.BaseSelector, key: selectors.SelectorKey) -> None:
    block = os.read(key.fd, _BLOCK_BYTES)
    if not block:
        selector.unregister(key.fileobj)
    key.data.extend(block)
    if len(key.data) > OUTPUT_LIMIT:
        raise TooMuchOutput


def _decode(output: bytearray) -> str:
    return output.decode(errors="replace")
