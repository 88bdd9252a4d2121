"""Keeps what we write out of the agents' stores, whichever link or name leads there."""

import os
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import replace
from functools import cached_property
from pathlib import Path

from agent_session_context.model.errors import AgentContextError, ConfigurationError
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.footprints import FOOTPRINTS
from agent_session_context.readers.registry import AGENTS, agent_named, reader_for
from agent_session_context.sessions.catalog import Catalog, is_archived
from agent_session_context.system.environment import Environment, Home
from agent_session_context.system.folders import expand_home

_SHARED_FOLDERS = (".cache", ".config", ".local")
_SHARED_VARIABLES = ("XDG_", "APPDATA", "VSCODE_")
_DATABASE_VARIABLE = "_DB"
_CHECKOUTS = "worktrees"
_OWN_DATA = ("*.db*", "gate-log*.jsonl", "gate-allowances/*", "installs/*")
_OWN_SETTINGS = ("config.yml", "gates.toml")


class OutputGuard:
    """One look at the stores of the homes that are being read, and of the user's own."""

    def __init__(self, env: Environment) -> None:
        self._env = env
        own = Home(env.user_home, env.variables)
        self._homes = env.homes if own in env.homes else (*env.homes, own)

    def checked(self, target: str | os.PathLike[str], files: Iterable[Path] = ()) -> Path:
        """The absolute path of a file or folder that the person named for output.

        Raises ConfigurationError if it is an agent's, one of `files`, or our own stored data.
        """
        named = expand_home(os.fspath(target), self._env.variables)
        path = Path(named).absolute()  # `env.cwd` is made up under --demo
        real = Path(os.path.realpath(path))
        if any(_is_same(real, file) for file in files):
            reason = "is the session's own record"
        elif agent := self.store_holding(path) or self._agent_folder_holding(real):
            reason = f"is inside {agent_named(agent).title}'s store, which is only ever read"
        elif agent := _agent_of_transcript(real):
            reason = f"holds a session of {agent_named(agent).title}, which is only ever read"
        elif _is_inside(real, self._env.archive_dir):
            reason = "is inside the archive"
        elif any(_is_same(real, file) for file in self._own_files()):
            reason = "cannot be replaced, since it holds our own data or settings"
        else:
            return path
        raise ConfigurationError(f"{path} {reason}; name another place for the output")

    def store_holding(self, path: Path) -> str | None:
        """The agent among whose sessions a write to this absolute path would land, if any."""
        real = Path(os.path.realpath(path))
        ways_in = [*path.parents] if ".." not in path.parts else []
        for agent, store in self._stores:
            if _is_inside(real, store) or any(_is_same(way, store) for way in ways_in):
                return agent
        for agent, link in self._linked_folders:
            if _is_inside(real, link):
                return agent
        entries = self._entries if os.path.isfile(real) else ()
        return next((entry.agent for entry in entries if _is_same(real, entry.path)), None)

    def _own_files(self) -> Iterator[Path]:
        for pattern in _OWN_DATA:
            yield from self._env.data_dir.glob(pattern)
        yield from (self._env.config_dir / name for name in _OWN_SETTINGS)

    def _agent_folder_holding(self, real: Path) -> str | None:
        """The rest of a folder such as `~/.claude` counts too, but for the checkouts in it."""
        for agent in AGENTS:
            for home in self._homes:
                for folder in _agent_folders(agent.name, home):
                    if _is_inside(real, folder, unless_below=_CHECKOUTS):
                        return agent.name
        return None

    @cached_property
    def _stores(self) -> list[tuple[str, Path]]:
        return [
            (agent.name, store)
            for agent in AGENTS
            for home in self._homes
            for store in _stores_in(agent.name, home)
        ]

    @cached_property
    def _entries(self) -> list[Entry]:
        catalog = Catalog(self._env if self._env.demo else replace(self._env, homes=self._homes))
        return [entry for entry in catalog.entries() if not is_archived(entry)]

    @cached_property
    def _linked_folders(self) -> list[tuple[str, Path]]:
        """The links in a store behind which there are sessions."""
        folders = {entry.path.parent for entry in self._entries}
        above = {up for folder in folders for up in (folder, *folder.parents)}
        return [
            (agent, link)
            for link in filter(os.path.islink, above)
            for agent, store in self._stores
            if link.is_relative_to(store)
        ]


def _stores_in(agent: str, home: Home) -> list[Path]:
    """A database that a variable names may lie anywhere, and does not make its folder a store."""
    named = [name for name in _variables(agent) if name.endswith(_DATABASE_VARIABLE)]
    others = {name: value for name, value in home.variables.items() if name not in named}
    folders = reader_for(agent).locations(Home(home.path, others))
    stores = [*folders, *filter(None, map(home.moved, named))]
    return [store for store in stores if not home.path.is_relative_to(store)]


def _agent_folders(agent: str, home: Home) -> Iterator[Path]:
    own = (name for name in _variables(agent) if not name.startswith(_SHARED_VARIABLES))
    moved = set(map(home.moved, own))
    for store in _stores_in(agent, home):
        if store.parent in moved and not home.path.is_relative_to(store.parent):
            yield store.parent
        if store.is_relative_to(home.path):
            name = store.relative_to(home.path).parts[0]
            if name.startswith(".") and name not in _SHARED_FOLDERS:
                yield home.path / name
                yield home.path / f"{name}.json"  # Claude Code keeps its login beside its folder


def _variables(agent: str) -> tuple[str, ...]:
    return FOOTPRINTS[agent].variables if agent in FOOTPRINTS else ()


def _agent_of_transcript(path: Path) -> str | None:
    """A transcript is known by its content too, as in a home that was not named."""
    for agent in AGENTS if os.path.isfile(path) else ():
        with suppress(AgentContextError):
            if reader_for(agent.name).entry_at(path):
                return agent.name
    return None


def _is_inside(real: Path, folder: Path, unless_below: str | None = None) -> bool:
    for place in (real, *real.parents):
        if _is_same(place, folder):
            return True
        if place.name == unless_below:
            break
    return False


def _is_same(path: Path, other: Path) -> bool:
    try:
        return path.samefile(other)
    except OSError:
        return path == Path(os.path.realpath(other))
