"""Finds which agent's store a path is in, through any link, so that we never write there."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from itertools import product
from pathlib import Path

from agent_session_context.model.errors import AgentContextError
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.registry import may_have_store, reader_for
from agent_session_context.system.agents import AGENTS, Agent
from agent_session_context.system.environment import Environment, Home

_SHARED_FOLDERS = (".cache", ".config", ".local")
_SHARED_VARIABLES = ("XDG_", "APPDATA", "VSCODE_")
_CHECKOUTS = "worktrees"


class StoreLocations:
    """The stores of the homes that are being read, and of the user's own."""

    def __init__(self, env: Environment) -> None:
        own = Home(env.user_home, env.variables)
        self._homes = tuple(dict.fromkeys((*env.homes, own)))
        self._listed_homes = env.homes if env.isolated else self._homes

    def store_holding(self, path: Path) -> Agent | None:
        """The agent whose store a write to this absolute path would change, if any."""
        real = Path(os.path.realpath(path))
        ways_in = [*path.parents] if ".." not in path.parts else []
        for agent, store in self._stores:
            if is_inside(real, store) or any(is_same(way, store) for way in ways_in):
                return agent
        for agent, link in self._linked_folders:
            if is_inside(real, link):
                return agent
        transcripts = self._transcripts if os.path.isfile(real) else ()
        return next((agent for agent, file in transcripts if is_same(real, file)), None)

    def folder_holding(self, real: Path) -> Agent | None:
        """The agent whose own folder, such as `~/.claude`, holds a path outside its checkouts."""
        for agent, home in product(AGENTS, self._homes):
            for folder in _own_folders(agent, home):
                if is_inside(real, folder, unless_below=_CHECKOUTS):
                    return agent
        return None

    @cached_property
    def _stores(self) -> list[tuple[Agent, Path]]:
        pairs = product(AGENTS, self._homes)
        return [(agent, store) for agent, home in pairs for store in _stores_in(agent, home)]

    @cached_property
    def _transcripts(self) -> list[tuple[Agent, Path]]:
        return [
            (agent, found.path)
            for agent, home in product(AGENTS, self._listed_homes)
            if may_have_store(agent.name, home)
            for found in reader_for(agent.name).discover(home)
            if isinstance(found, Entry)
        ]

    @cached_property
    def _linked_folders(self) -> list[tuple[Agent, Path]]:
        """The links in a store behind which there are sessions."""
        folders = {file.parent for _, file in self._transcripts}
        above = {up for folder in folders for up in (folder, *folder.parents)}
        return [
            (agent, link)
            for link in filter(os.path.islink, above)
            for agent, store in self._stores
            if link.is_relative_to(store)
        ]


def agent_of_transcript(path: Path) -> Agent | None:
    """The agent that wrote a file, known by its content, as in a home that was not named."""
    for agent in AGENTS if os.path.isfile(path) else ():
        with suppress(AgentContextError):
            if reader_for(agent.name).entry_at(path):
                return agent
    return None


def is_inside(real: Path, folder: Path, unless_below: str | None = None) -> bool:
    """Whether a path with no links is in a folder, and not under one named `unless_below`."""
    for place in (real, *real.parents):
        if is_same(place, folder):
            return True
        if place.name == unless_below:
            break
    return False


def is_same(path: Path, other: Path) -> bool:
    """Whether two paths lead to one file, or would if it existed."""
    try:
        return path.samefile(other)
    except OSError:
        return path == Path(os.path.realpath(other))


def _stores_in(agent: Agent, home: Home) -> list[Path]:
    """A database that a variable names may lie anywhere, and does not make its folder a store."""
    database = home.moved(agent.database_variable) if agent.database_variable else None
    stores = [*agent.stores_in(home), *filter(None, [database])]
    return [store for store in stores if not home.path.is_relative_to(store)]


def _own_folders(agent: Agent, home: Home) -> Iterator[Path]:
    own = (name for name in agent.store_variables if not name.startswith(_SHARED_VARIABLES))
    moved = set(map(home.moved, own))
    for store in _stores_in(agent, home):
        if store.parent in moved and not home.path.is_relative_to(store.parent):
            yield store.parent
        if store.is_relative_to(home.path):
            name = store.relative_to(home.path).parts[0]
            if name.startswith(".") and name not in _SHARED_FOLDERS:
                yield home.path / name
                yield home.path / f"{name}.json"  # Claude Code keeps its login beside its folder
