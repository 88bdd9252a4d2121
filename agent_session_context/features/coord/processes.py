"""Tells whether an agent's process is still running. It needs Linux's `/proc`.

A process is identified by a stamp: its id and start time, with the boot and PID namespace in which
those have meaning. From any other namespace, such as a sandbox's, it is unknown and not dead.
"""

import os

_MOST_ANCESTORS = 8
_DEAD_STATES = ("Z", "X")
# Places in /proc/PID/stat, counted from the field after the program's name.
_STATE, _PARENT, _STARTED = 0, 1, 19


def stamp(pid: int) -> str | None:
    """A text that identifies this process uniquely, or None if it cannot be seen."""
    try:
        return f"{_scope()} {pid} {_status(pid)[1][_STARTED]}"
    except OSError:
        return None


def agent_stamp(agent: str) -> str | None:
    """The stamp of our nearest ancestor that is this agent's program.

    The parent will not do: it may be a shell or a launcher that ends with us.
    """
    pid = os.getppid()
    for _ in range(_MOST_ANCESTORS):
        try:
            name, fields = _status(pid)
        except OSError:
            break
        if name.removesuffix(".exe") == agent:
            return stamp(pid)
        pid = int(fields[_PARENT])
    return None


def is_running(process: str | None) -> bool | None:
    """Whether the process with this stamp still runs, or None if that cannot be known from here."""
    if process is None:
        return None
    scope, pid, started = process.split()
    try:
        if scope != _scope():
            return None
    except OSError:
        return None
    try:
        _, fields = _status(int(pid))
    except (FileNotFoundError, ProcessLookupError):
        return False
    except OSError:
        return None
    return fields[_STARTED] == started and fields[_STATE] not in _DEAD_STATES


def _scope() -> str:
    with open("/proc/sys/kernel/random/boot_id", "rb") as boot:
        return f"{boot.read().decode().strip()}/{os.readlink('/proc/self/ns/pid')}"


def _status(pid: int) -> tuple[str, list[str]]:
    with open(f"/proc/{pid}/stat", "rb") as file:
        head, _, rest = file.read().decode(errors="replace").rpartition(")")
    return head.partition("(")[2], rest.split()
