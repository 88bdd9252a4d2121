"""Titles, projects and parents, which Antigravity keeps outside a conversation's log."""

from contextlib import suppress
from datetime import datetime
from functools import cached_property, lru_cache
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.errors import SessionNotFound, UnreadableStore
from agent_session_context.readers.agents.antigravity.records import (
    BRAIN,
    LAST_CONVERSATIONS,
    SUBAGENT_LINKS,
    SUMMARIES,
    TYPED_LINES,
    TypedLine,
)
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.tools import path_from_uri
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.folders import (
    file_stamp,
    files_under,
    folders_in,
    stat_file,
    subfolders,
)
from agent_session_context.readers.storage.lines import Lines
from agent_session_context.readers.storage.sqlite import Database, database_stamp, read_database

_HISTORY = "history.jsonl"
_LATEST = "cache/last_conversations.json"
_TABLE = "conversation_summaries"
_COLUMNS = ("title", "preview", "workspace_uris", "parent_conversation_id", "last_modified_time")
_SAME_MOMENT = 60  # seconds by which a typed line and its step may differ


class Summary(NamedTuple):
    """A conversation's row in the database."""

    title: str | None = None
    workspace: str | None = None
    parent_id: str | None = None
    modified: datetime | None = None


class SideFiles:
    """The side files of a root. Each file is read at most once, however many conversations ask."""

    def __init__(self, root: Path) -> None:
        self._root = root
        self.failure: str | None = None
        """Why the database could not be read. The conversations are readable without it."""
        self._summaries: dict[str, Summary] = {}
        if stat_file(root / SUMMARIES):
            try:
                self._summaries = _read_summaries(root / SUMMARIES)
            except (SessionNotFound, UnreadableStore) as error:
                self.failure = str(error)

    def summary(self, conversation: str) -> Summary:
        """The conversation's row; a blank one if it has none."""
        return self._summaries.get(conversation, Summary())

    def parent_of(self, conversation: str) -> str | None:
        """The conversation that started this one as a subagent."""
        return self.summary(conversation).parent_id or self._links.get(conversation)

    def children_of(self, conversation: str) -> set[str]:
        """The conversations that this one started."""
        listed = {key for key, row in self._summaries.items() if row.parent_id == conversation}
        return listed | set(_linked(self._root / BRAIN / conversation))

    def workspace(self, conversation: str, prompt: str | None, at: datetime | None) -> str | None:
        """The recorded project. A typed line without an id is known by its text and time."""
        if stated := self.summary(conversation).workspace:
            return stated
        if lines := self._history.get(conversation):
            return lines[0].workspace
        for line in self._history.get(None, ()):
            typed_at = parse_time(line.timestamp)
            is_then = at and typed_at and abs((typed_at - at).total_seconds()) <= _SAME_MOMENT
            if is_then and (line.display or "").strip() == prompt:
                return line.workspace
        return self._latest.get(conversation)

    @cached_property
    def _links(self) -> dict[str, str]:
        folders = (found for found in subfolders("", self._root / BRAIN) if isinstance(found, Path))
        return {child: folder.name for folder in folders for child in _linked(folder)}

    @cached_property
    def _history(self) -> dict[str | None, list[TypedLine]]:
        found: dict[str | None, list[TypedLine]] = {}
        with suppress(SessionNotFound, UnreadableStore):
            for line in Lines(self._root / _HISTORY, TYPED_LINES):
                if isinstance(line, TypedLine) and line.workspace:
                    found.setdefault(line.conversation_id or None, []).append(line)
        return found

    @cached_property
    def _latest(self) -> dict[str, str]:
        latest = read_document(self._root / _LATEST, LAST_CONVERSATIONS)
        return {str(conversation): folder for folder, conversation in (latest or {}).items()}


def side_files_of(root: Path) -> SideFiles:
    """The root's side files, cached until one of them changes or a conversation is added."""
    stamps = [file_stamp(root / name) for name in (_HISTORY, _LATEST)]
    return _cached(root, (database_stamp(root / SUMMARIES), len(folders_in(root / BRAIN)), *stamps))


def forget_side_files() -> None:
    """Empty the cache before a listing, since watching every link file would cost too much."""
    _cached.cache_clear()


@lru_cache(maxsize=16)
def _cached(root: Path, state: object) -> SideFiles:
    return SideFiles(root)


def link_files(folder: Path) -> list[Path]:
    """The files in a conversation's folder that each name one of its subagents."""
    return files_under(folder / SUBAGENT_LINKS, 0, lambda name: name.endswith(".json"))


def _linked(folder: Path) -> list[str]:
    links = ((path, read_document(path, TYPED_LINES)) for path in link_files(folder))
    return [(link and link.conversation_id) or path.stem for path, link in links]


def _read_summaries(path: Path) -> dict[str, Summary]:
    def summaries(database: Database) -> dict[str, Summary]:
        database.require(_TABLE, "conversation_id")
        columns = database.select_list(_TABLE, "conversation_id", *_COLUMNS)
        rows = database.query(f"SELECT {columns} FROM {_TABLE}")
        return {row[0]: _summary(*map(_text, row[1:])) for row in rows}

    return read_database(path, summaries)


def _summary(*cells: str | None) -> Summary:
    title, preview, uris, parent_id, modified = cells
    workspace = embedded_json(uris)
    if isinstance(workspace, list):
        workspace = workspace[0] if workspace else None
    is_uri = isinstance(workspace, str) and workspace.startswith(("file://", "/"))
    folder = path_from_uri(workspace) if is_uri else None
    return Summary(title or preview, folder, parent_id, parse_time(modified))


def _text(cell: object) -> str | None:
    text = cell.decode("utf-8", "replace") if isinstance(cell, bytes) else cell
    return text if isinstance(text, str) and text else None
