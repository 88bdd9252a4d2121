"""Finds Antigravity's conversations, and describes each from the ends of its log."""

import ntpath
import posixpath
from collections.abc import Collection, Container, Iterator
from dataclasses import replace
from itertools import islice
from pathlib import Path

from agent_session_context.model.events import Event
from agent_session_context.model.messages import Call, Message
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.agents.antigravity.calls import is_own_note, text_argument
from agent_session_context.readers.agents.antigravity.parser import StepParser, as_written, in_order
from agent_session_context.readers.agents.antigravity.records import (
    AGENT,
    BRAIN,
    FULL_LOG,
    LOGS,
    SHORT_LOG,
    STEPS,
)
from agent_session_context.readers.agents.antigravity.side_files import (
    SideFiles,
    forget_side_files,
    link_files,
    side_files_of,
)
from agent_session_context.readers.contract import Entry, Reader, Resumable, Subagents
from agent_session_context.readers.listing import last_time, read_metadata
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.subagents import with_spawns
from agent_session_context.readers.storage.folders import (
    access_failures,
    files_under,
    folders_in,
    stat_file,
    subfolders,
)
from agent_session_context.system.environment import Home

_CLI_ROOT = "antigravity-cli"

_EVENTS_TO_FIND_PROJECT = 1000


class AntigravityReader(Reader, Subagents, Resumable):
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
                elif folder.name.startswith(prefix) and (entry := _entry_in(folder)):
                    entries.append(entry)
                elif folder.name.startswith(prefix):
                    yield from access_failures(AGENT, folder / LOGS / FULL_LOG)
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
        return _describe(entry, side_files_of(root))

    def read(self, session: Session) -> Iterator[Event]:
        events = StepParser(session).events(in_order(session.path))
        return with_spawns(events, lambda: self.subagents(session, ()))

    def subagents(self, session: Session, spawned: Collection[str]) -> Iterator[Session]:
        root = _root_of(session.path)
        side_files = side_files_of(root)
        for child in sorted(side_files.children_of(session.id) - {session.id}):
            if (folder := folders_in(root / BRAIN).get(child)) and (entry := _entry_in(folder)):
                yield self.describe(entry)

    def entry_at(self, path: Path) -> Entry | None:
        folder = _folder_of(path) if path.name in (FULL_LOG, SHORT_LOG) else None
        if folder is None:
            return None
        forget_side_files()
        return _entry_in(folder)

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


def _entry_in(folder: Path) -> Entry | None:
    """The conversation in a folder under `brain`, read from the fuller of its logs."""
    path = folder / LOGS / FULL_LOG
    log = stat_file(path)
    if not (log and log.st_size) and (short := stat_file(path.with_name(SHORT_LOG))):
        path, log = path.with_name(SHORT_LOG), short
    return log and Entry(AGENT, folder.name, path, log.st_mtime, log.st_size)


def _folder_of(log: Path) -> Path | None:
    """The conversation's folder, if the file lies where a log belongs."""
    return log.parents[2] if log.match(f"*/{LOGS}/*") else None


def _describe(entry: Entry, side_files: SideFiles) -> Session:
    """The conversation's project, times and title."""
    parent_id = side_files.parent_of(entry.id)
    seen = read_metadata(_events(entry))
    seen.title = side_files.summary(entry.id).title
    seen.last_time = last_time(entry, STEPS, lambda step: parse_time(step.created_at))
    seen.cwd = side_files.workspace(entry.id, seen.first_prompt, seen.first_time)
    seen.cwd = seen.cwd or _project_from_calls(entry)
    if parent_id in (None, entry.id):
        return seen.session(entry)
    return replace(seen.session(entry), subagent=True, parent_uid=f"{entry.agent}:{parent_id}")


def _events(entry: Entry) -> Iterator[Event]:
    bare = Session(agent=entry.agent, id=entry.id, path=entry.path)
    return StepParser(bare).events(as_written(entry.path))


def _project_from_calls(entry: Entry) -> str | None:
    """Where the first command ran, else the deepest folder that holds all the paths touched."""
    folders = []
    for event in islice(_events(entry), _EVENTS_TO_FIND_PROJECT):
        for call in event.parts if isinstance(event, Message) else ():
            if not isinstance(call, Call):
                continue
            cwd = text_argument(call, "Cwd") if call.tool_class == "shell" else None
            if cwd and (ntpath.isabs(cwd) or posixpath.isabs(cwd)) and not is_own_note(cwd):
                return cwd
            for path in (*call.paths, *call.edits):
                if not is_own_note(path):
                    folders.append(path if call.name == "list_dir" else ntpath.dirname(path))
    return _shared_folder(folders)


def _shared_folder(folders: list[str]) -> str | None:
    rules = posixpath if all(folder.startswith("/") for folder in folders) else ntpath
    try:
        shared: str = rules.commonpath(folders)
    except ValueError:  # none at all, or on different drives
        return None
    return shared if rules.isabs(shared) and rules.dirname(shared) != shared else None
