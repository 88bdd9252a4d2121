"""OpenCode's `storage` folder, up to 1.1: a JSON file for each session, message and part."""

from collections.abc import Iterator
from datetime import UTC, datetime
from pathlib import Path

from agent_session_context.model.events import Event, Problem
from agent_session_context.model.session import Failure
from agent_session_context.readers.agents.opencode.records import (
    AGENT,
    HEADER,
    INFO,
    PIECE,
    Header,
    Info,
    Stored,
)
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.sqlite_stores import latest_time
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folders import (
    FoundFile,
    cached_by_folder,
    files_under,
    stat_file,
    walk,
)
from agent_session_context.readers.storage.lines import LARGEST_RECORD

SUFFIX = ".json"
_LIVE_MESSAGES = 4
_EARLIEST = datetime.min.replace(tzinfo=UTC)


class Files:
    """The sessions of one project. Ids are taken from file names, never from what a file says."""

    def __init__(self, project_folder: Path) -> None:
        self._project = project_folder
        self.storage = project_folder.parent.parent

    def entry(self, session_id: str) -> Entry | None:
        """A session's stamp, from its messages' files and the parts of the last written."""
        path = self._session_file(session_id)
        if (status := stat_file(path)) is None:
            return None
        messages = sorted(self._listed("message", session_id), key=lambda found: found[1].st_mtime)
        statuses = [status, *(status for _, status in messages)]
        for message, _ in messages[-_LIVE_MESSAGES:]:
            statuses += (status for _, status in self._listed("part", message.stem))
        modified = max(status.st_mtime for status in statuses)
        return Entry(AGENT, session_id, path, modified, sum(status.st_size for status in statuses))

    def children(self, session_id: str) -> list[Entry]:
        """The session's subagents, oldest first, which is the reverse of their ids' order."""
        own = _children_by_parent(self._project).get(session_id, ())
        return [entry for child in own if (entry := self.entry(child))]

    def header(self, session_id: str) -> Header | None:
        path = self._session_file(session_id)
        if path.parent != self._project or stat_file(path) is None:
            return None
        return read_document(path, HEADER, LARGEST_RECORD) or Header()

    def last_active(self, session_id: str) -> datetime | None:
        """When one of its messages was last begun or completed."""
        times = [info.time for _, _, info in self._in_order(session_id) if info]
        return latest_time(*(time.completed or time.created for time in times))

    def size(self, session_id: str) -> int:
        """The bytes of the files that make its stamp. Measuring every part would be slow."""
        entry = self.entry(session_id)
        return entry.size if entry else 0

    def messages(self, session_id: str) -> Iterator[Stored]:
        for _, message_id, info in self._in_order(session_id):
            paths = self._paths("part", message_id)
            pieces = [read_document(path, PIECE, LARGEST_RECORD) for path in paths]
            yield Stored(message_id, parse_time(info and info.time.created), info, pieces)

    def problems(self, session_id: str) -> Iterator[Event]:
        path = self._session_file(session_id)
        if read_document(path, HEADER, LARGEST_RECORD) is None:
            yield Problem("malformed_record", path.name)

    def paths(self, session_id: str) -> list[Path]:
        """Every file of the session."""
        messages = self._paths("message", session_id)
        parts = [path for message in messages for path in self._paths("part", message.stem)]
        todo = self.storage / "todo" / f"{session_id}{SUFFIX}"
        return [self._session_file(session_id), *messages, *parts, *filter(stat_file, [todo])]

    def _in_order(self, session_id: str) -> list[tuple[datetime, str, Info | None]]:
        """A message whose time is lost stays after the one with the id before its own."""
        messages, time = [], _EARLIEST
        for path in self._paths("message", session_id):
            info = read_document(path, INFO, LARGEST_RECORD)
            time = parse_time(info and info.time.created) or time
            messages.append((time, path.stem, info))
        return sorted(messages, key=lambda message: message[:2])

    def _session_file(self, session_id: str) -> Path:
        return self._project / f"{session_id}{SUFFIX}"

    def _paths(self, kind: str, owner: str) -> list[Path]:
        return sorted(path for path, _ in self._listed(kind, owner))

    def _listed(self, kind: str, owner: str) -> list[FoundFile]:
        found = walk(AGENT, self.storage / kind / owner, 0, is_record_name)
        return [item for item in found if not isinstance(item, Failure)]


@cached_by_folder
def _children_by_parent(project: Path) -> dict[str, list[str]]:
    """A session's file names its parent from the start."""
    children: dict[str, list[str]] = {}
    for path in reversed(files_under(project, 0, is_record_name)):
        if (header := Files(project).header(path.stem)) and header.parent_id:
            children.setdefault(header.parent_id, []).append(path.stem)
    return children


def is_record_name(name: str) -> bool:
    """Whether a file in `storage` has the name of a record."""
    return name.endswith(SUFFIX) and not name.startswith(".")
