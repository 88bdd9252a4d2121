"""A small bundled home and project, so that a machine with no agent can show the real pipeline."""

import atexit
import os
import shutil
import signal
from collections.abc import Mapping
from contextlib import suppress
from datetime import UTC, datetime
from pathlib import Path

from agent_session_context.system.agents import SESSION_VARIABLES
from agent_session_context.system.configuration import MODE_VARIABLE
from agent_session_context.system.environment import Environment, Home
from agent_session_context.system.folders import DATA_VARIABLE

HOME = Path(__file__).parent / "home"
PROJECT = Path("/home/dev/shop")
"""The folder that the sessions record. Its files are in `FILES`."""
FILES = Path(__file__).parent / "project"
CLOCK = datetime(2026, 12, 3, 17, 0, tzinfo=UTC)

_READ_STORED_DATA = (
    "archive list",
    "coord",
    "gate suggest",
    "handoff",
    "inject",
    "mcp",
    "memory",
    "timeline",
)


def demo_environment(variables: Mapping[str, str], command: str = "") -> Environment:
    """The demo's home, project and clock, and a data folder that is deleted at exit.

    The folder holds what `command` reads, such as the facts for `memory list`.
    """
    dropped = {*SESSION_VARIABLES, MODE_VARIABLE}
    kept = {name: value for name, value in variables.items() if name not in dropped}
    kept[DATA_VARIABLE] = _temporary_folder(variables)
    kept["TZ"] = "UTC"  # so that `today` is the same day everywhere
    env = Environment(
        (Home(HOME, has_file_times=False),),
        kept,
        PROJECT,
        CLOCK,
        isolated=True,
        checkouts=dict.fromkeys((str(PROJECT), PROJECT.as_posix()), FILES),
        cli_options=("--demo",),
    )
    if command.startswith(_READ_STORED_DATA):
        from agent_session_context.demo.seed import seed  # loads most of the features

        seed(env, command)
    return env


def _temporary_folder(variables: Mapping[str, str]) -> str:
    """Only a name, so that the demo runs where nothing can be written."""
    temporary = variables.get("TMPDIR") or variables.get("TEMP") or "/tmp"
    folder = os.path.join(temporary, f"agent-context-demo-{os.urandom(8).hex()}")
    _remove_at_end(folder)
    return folder


def _remove_at_end(folder: str) -> None:
    """A signal that kills runs no exit handler, so it is caught first, and then sent again."""
    owner = os.getpid()

    def remove_and_end(number: int, frame: object) -> None:
        if os.getpid() == owner:  # a forked worker has this handler too
            shutil.rmtree(folder, ignore_errors=True)
        signal.signal(number, signal.SIG_DFL)
        signal.raise_signal(number)

    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    for number in (signal.SIGTERM, getattr(signal, "SIGHUP", signal.SIGTERM)):
        if signal.getsignal(number) is signal.SIG_DFL:
            with suppress(ValueError):  # only the main thread may set a handler
                signal.signal(number, remove_and_end)
