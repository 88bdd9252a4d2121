"""Finds Antigravity's conversations."""

from collections.abc import Collection, Container, Iterator
from pathlib import Path

from agent_session_context.model.events import Event
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.antigravity.description import describe
from agent_session_context.readers.agents.antigravity.layout import (
    AGENT,
    BRAIN,
    FULL_LOG,
    LOGS,
    SHORT_LOG,
    entry_in,
    folder_of,
)
from agent_session_context.readers.agents.antigravity.parser import StepParser, in_order
from agent_session_context.readers.agents.antigravity.side_files import (
    SideFiles,
    forget_side_files,
    link_files,
    side_files_of,
)
from agent_session_context.readers.contract import Entry, Reader
from agent_session_context.readers.parsing.subagents import with_spawns
from agent_session_context.readers.storage.folder_cache import folders_in
from agent_session_context.readers.storage.folders import barred, files_under, stat_file, subfolders
from agent_session_context.system.environment import Home

_CLI_ROOT = "antigravity-cli"


class AntigravityReader(Reader):
    agent = AGENT
    provides = frozenset({"results", "usage", "compactions", "subagents"})

    def discover(self, home: Home, prefix: str = "") -> Iterator[Entry | Failure]:
        forget_side_files()
        roots = self.locations(home)
        newest: dict[str, tuple[float, Entry]] = {}
        for root in roots:
            entries = []
            for folder in subfolders(AGENT, root / BRAIN):
                if isinstance(folder, Failure):
                    yield folder
                elif folder.name.startswith(prefix) and (entry := entry_in(folder)):
                    entries.append(entry)
                elif folder.name.startswith(prefix):
                    yield from barred(AGENT, folder / LOGS / FULL_LOG)
            if not entries:
                continue
            side_files = side_files_of(root)
            if side_files.failure:
                yield Failure(AGENT, side_files.failure)
            for entry in entries:
                if entry.id not in newest or entry.modified > newest[entry.id][0]:
                    newest[entry.id] = entry.modified, _with_summary_time(entry, side_files)
        yield from (entry for _, entry in newest.values())
        for root in roots:
            yield from _without_logs(root, prefix, newest)

    def describe(self, entry: Entry) -> Session:
        root = _root_of(entry.path)
        return describe(entry, side_files_of(root))

    def read(self, session: Session) -> Iterator[Event]:
        events = StepParser(session).events(in_order(session.path))
        return with_spawns(events, lambda: self.subagents(session, ()))

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        root = _root_of(session.path)
        side_files = side_files_of(root)
        for child in sorted(side_files.children_of(session.id) - {session.id}):
            if (folder := folders_in(root / BRAIN).get(child)) and (entry := entry_in(folder)):
                yield self.describe(entry)

    def entry_at(self, path: Path) -> Entry | None:
        folder = folder_of(path) if path.name in (FULL_LOG, SHORT_LOG) else None
        if folder is None:
            return None
        forget_side_files()
        return entry_in(folder)

    def files(self, session: Session) -> list[Path]:
        folder = session.path.parents[2]
        logs = (session.path.with_name(name) for name in (FULL_LOG, SHORT_LOG))
        notes = files_under(folder, 0, lambda name: name.endswith(".md"))
        return [*filter(stat_file, logs), *link_files(folder), *notes]

    def resume_command(self, session: Session) -> list[str] | None:
        """Only the CLI can be told which conversation to open."""
        is_cli = _root_of(session.path).name == _CLI_ROOT
        return ["agy", "--conversation", session.id] if is_cli else None


def _with_summary_time(entry: Entry, side_files: SideFiles) -> Entry:
    """A new title changes the database and not the log."""
    changed = side_files.summary(entry.id).modified
    return entry._replace(modified=max(entry.modified, changed.timestamp() if changed else 0))


def _root_of(log: Path) -> Path:
    return log.parents[2].parent.parent


def _without_logs(root: Path, prefix: str, logged: Container[str]) -> Iterator[Failure]:
    """Say that encrypted conversations exist, since "not found" would mislead."""
    folder = root / "conversations"
    # A `.db` alone is usually a conversation in which nothing was said, so only asking reports it.
    suffixes = (".pb", ".db") if prefix else (".pb",)
    stored = files_under(
        folder, 0, lambda name: name.startswith(prefix) and name.endswith(suffixes)
    )
    if ids := sorted({path.stem for path in stored if path.stem not in logged}):
        which = f"conversation {ids[0]}" if len(ids) == 1 else f"{len(ids)} conversations"
        yield Failure(
            AGENT,
            f"cannot read {which} in {folder}: there is no step log, only Antigravity's "
            "encrypted or undocumented form, which Antigravity alone can open",
        )
