"""What a home holds about its conversations outside their stores."""

import os
from collections.abc import Iterator
from contextlib import suppress
from functools import cached_property
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.model.session import Failure
from agent_session_context.readers.agents.cursor.layout import (
    AGENT,
    PROJECTS,
    has_slug,
    stores_named,
)
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.storage.folders import files_under, subfolders
from agent_session_context.system.environment import Home

if TYPE_CHECKING:
    from agent_session_context.readers.agents.cursor.debug_log import DebugLog

_LOG_FOLDER = "cursor-agent-logs-"


class Surroundings:
    """One look at a home, shared by the sessions of one listing. With no home it finds nothing."""

    def __init__(self, home: Home | None = None) -> None:
        self._home = home
        self.subagents: dict[Path, list[tuple[str, Entry] | Failure]] = {}
        """For each place searched, its subagents, each after its parent's id."""
        self.troubled_desktops: list[Path] = []
        """The desktop databases in which the listing met a failure."""

    @cached_property
    def log(self) -> "DebugLog":
        """The debug logs."""
        from agent_session_context.readers.agents.cursor.debug_log import DebugLog

        return DebugLog([path for folder in self.log_folders() for path in _logs_in(folder)])

    def log_folders(self) -> list[Path]:
        """The temporary folder is this machine's, so a home named with `--home` has no logs."""
        if not (self._home and self._home.variables):
            return []
        named = filter(None, map(self._home.moved, ("TMPDIR", "TMP", "TEMP")))
        with suppress(OSError), os.scandir(next(named, "/tmp")) as listing:
            ours = (item for item in listing if item.name.startswith(_LOG_FOLDER) and _is_own(item))
            return sorted(Path(item.path) for item in ours)
        return []

    def project_folders(self, cwd: str | None) -> Iterator[Path]:
        """The folders under `projects` that stand for this one."""
        return (folder for folder in self._projects if cwd and has_slug(cwd, folder.name))

    def servers(self, cwd: str | None) -> dict[str, str]:
        """The names of a project's MCP servers, by the identifiers that the desktop records."""
        found = map(self.servers_in, self.project_folders(cwd))
        return {identifier: name for names in found for identifier, name in names.items()}

    @staticmethod
    def servers_in(project: Path) -> dict[str, str]:
        """Like `servers`, for a folder under `projects`."""
        from agent_session_context.readers.agents.cursor.records import SERVERS
        from agent_session_context.readers.storage.documents import read_document

        return {
            server.server_identifier or path.parent.name: server.server_name
            for path in server_files(project)
            if (server := read_document(path, SERVERS)) and server.server_name
        }

    @cached_property
    def _projects(self) -> list[Path]:
        roots = stores_named(PROJECTS, self._home) if self._home else []
        found = (folder for root in roots for folder in subfolders(AGENT, root))
        return [folder for folder in found if isinstance(folder, Path)]


def server_files(project: Path) -> list[Path]:
    """The files that give a project's MCP servers their names. They hold no settings."""
    return files_under(project / "mcps", 1, "SERVER_METADATA.json".__eq__)


def _logs_in(folder: Path) -> list[Path]:
    return files_under(
        folder, 0, lambda name: name.startswith("session-") and name.endswith(".log")
    )


def _is_own(item: os.DirEntry[str]) -> bool:
    """Anyone can write to a shared temporary folder."""
    return not hasattr(os, "getuid") or item.stat(follow_symlinks=False).st_uid == os.getuid()
