"""Loads an agent's reader, `agents.<name>.READER`, and only when it is needed."""

import os
from functools import cache
from importlib import import_module
from pathlib import Path
from typing import TypeVar

from agent_session_context.readers.contract import Reader
from agent_session_context.system.agents import agent_named
from agent_session_context.system.environment import Home

T = TypeVar("T")


@cache
def reader_for(name: str) -> Reader:
    """The reader of the agent with this name or alias. Raises UnsupportedAgent."""
    reader: Reader = import_module(f"{__package__}.agents.{agent_named(name).name}").READER
    return reader


def capability(name: str, kind: type[T]) -> T:
    """The agent's reader if it has this optional part of the contract, else its defaults."""
    reader = reader_for(name)
    return reader if isinstance(reader, kind) else kind()


def may_have_store(name: str, home: Home) -> bool:
    """False only if the agent's reader would find nothing in the home, not even a failure."""
    agent = agent_named(name)
    if any(map(home.moved, filter(None, (agent.database_variable, agent.transcript_variable)))):
        return True
    in_projects = home.project_folders(agent.project_store) if agent.project_store else []
    return not all(map(_is_absent, [*agent.stores_in(home), *in_projects]))


def _is_absent(path: Path) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)  # any other fault is the reader's to report
    return False
