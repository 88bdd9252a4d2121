"""Which of Gemini CLI's files belong to one session, and which project it ran in."""

import re
from collections.abc import Iterable, Iterator
from hashlib import sha256
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.documents import read_document, read_end, read_start
from agent_session_context.readers.storage.folders import NameIndex, files_under

CHATS = "chats"
LOG_SUFFIX = ".jsonl"
SHORT_ID = 8
"""How much of a session's id is in its file's name."""

_HEADER_SIZE = 1 << 10
_SEARCHED_SIZE = 1 << 20
_MOST_PATHS_TRIED = 300
_HEADER_FIELD = re.compile(r'"(sessionId|projectHash|kind)"\s*:\s*"([\w.-]+)"')
_ENDING_SIZE = 16 << 10
_KIND_AFTER_MESSAGES = re.compile(r'\]\s*,\s*"kind"\s*:\s*"subagent"')
_HASH = re.compile(r"[0-9a-f]{64}")
_ABSOLUTE_PATH = re.compile(r'(?<=[" ])(?:/|[A-Za-z]:\\\\)(?:[^"\\:]|\\\\){1,300}')
_PATH_END = re.compile(r"[/\\ ]|\Z")


class Identity(NamedTuple):
    """What the start of a file says about whose it is."""

    session_id: str | None
    project_hash: str | None
    is_subagent: bool


def identify(path: Path) -> Identity:
    """Read a file's header without decoding the file, which may be one large document."""
    for size in (_HEADER_SIZE, _SEARCHED_SIZE):
        fields = dict(reversed(_HEADER_FIELD.findall(read_start(path, size))))
        if "sessionId" in fields:
            break
    return Identity(
        fields.get("sessionId"), fields.get("projectHash"), fields.get("kind") == "subagent"
    )


def is_subagent(path: Path) -> bool:
    """Whether the file is a subagent's. A document says so only after its messages."""
    if parent_id_of(path) or identify(path).is_subagent:
        return True
    is_document = path.suffix != LOG_SUFFIX
    return is_document and _KIND_AFTER_MESSAGES.search(read_end(path, _ENDING_SIZE)) is not None


def split_subagents(paths: list[Path]) -> tuple[list[Path], list[Path]]:
    """Of the files with one session id, the session's own and its subagents'.

    For a time a subagent wrote a file beside its parent's, under its parent's id.
    """
    children = list(filter(is_subagent, paths)) if len(paths) > 1 else []
    own = [path for path in paths if path not in children]
    return (own, children) if own else (paths, [])


def session_id_of(path: Path) -> str:
    """The id in the header. If that is lost, as much of it as the file's name holds."""
    if parent_id_of(path):
        return path.stem
    return identify(path).session_id or path.stem[-SHORT_ID:]


def parent_id_of(path: Path) -> str | None:
    """For a subagent's file, the id of the session that it is filed under."""
    return path.parent.name if path.parent.parent.name == CHATS != path.parent.name else None


def is_session_name(name: str) -> bool:
    """Whether a file in a `chats` folder may hold a session."""
    return name.endswith((".json", LOG_SUFFIX)) and not name.startswith(".")


def _short_ids(name: str) -> list[str]:
    """The id ends the name, unless a copy was given a suffix."""
    stem = name.rpartition(".")[0]
    return [stem[-SHORT_ID:], *re.findall(r"[0-9a-f]{8}", stem)] if is_session_name(name) else []


_BY_SHORT_ID = NameIndex(_short_ids)


def pieces(path: Path, session_id: str) -> list[Path]:
    """All the files of the session that has one at `path`, oldest first."""
    return split_subagents(_files_with_id(path, session_id))[0]


def _files_with_id(path: Path, session_id: str) -> list[Path]:
    """A compaction used to start a new file, and an upgrade leaves copies behind.

    One of those is in the folder that is named by the project's hash.
    """
    if path.parent.name != CHATS:
        return [path]
    folders = {path.parent}
    if _HASH.fullmatch(project_hash := identify(path).project_hash or ""):
        folders.add(path.parents[2] / project_hash / CHATS)
    found = {
        other
        for folder in folders
        for other in _BY_SHORT_ID.find(folder, 0, session_id[:SHORT_ID])
        if session_id_of(other) == session_id
    }
    return sorted(found | {path}, key=piece_order)


def store_of_hashed(path: Path) -> Path | None:
    """The folder of all projects, if this file is in one that is named by a hash."""
    return path.parents[2] if _HASH.fullmatch(path.parent.parent.name) else None


def piece_order(path: Path) -> tuple[str, bool, bool, Path]:
    """By the time in the name; of copies, the one that the newest version writes comes last."""
    return path.stem, path.suffix == LOG_SUFFIX, store_of_hashed(path) is None, path


def subagent_files(path: Path, session_id: str) -> dict[str, Path]:
    """The files of the subagents that the session at `path` started, by their ids."""
    chats = _chats_folder(path)
    is_a_name = session_id.strip(".") != ""
    filed = files_under(chats / session_id, 0, is_session_name) if chats and is_a_name else []
    return {child.stem: child for child in filed} | subagents_beside(path, session_id)


def subagents_beside(path: Path, session_id: str) -> dict[str, Path]:
    """The subagents that have the session's own id in their files, by the ids that we give them."""
    children = split_subagents(_files_with_id(path, session_id))[1]
    return {f"{session_id}:{child.stem.removeprefix('session-')}": child for child in children}


def project_of(path: Path) -> str | None:
    """The folder that the session ran in, from the store's notes or else by its hash."""
    chats = _chats_folder(path)
    if chats and (root := read_start(chats.parent / ".project_root", _SEARCHED_SIZE).strip()):
        return root
    known = _known_projects(chats.parent.parent.parent / "projects.json") if chats else {}
    for folder, name in known.items():
        if chats and name == chats.parent.name:
            return folder
    return matching_project(path, known) or matching_project(path, _folders_named_in(path))


def matching_project(path: Path, folders: Iterable[str]) -> str | None:
    """The one of these folders whose hash is that of the session's project."""
    wanted = identify(path).project_hash or path.parent.parent.name
    for folder in folders:
        if sha256(folder.encode(errors="replace")).hexdigest() == wanted:
            return folder
    return None


def _chats_folder(path: Path) -> Path | None:
    return next((folder for folder in path.parents[:2] if folder.name == CHATS), None)


def _known_projects(path: Path) -> dict[str, object]:
    projects = (read_document(path, Decoder(dict[str, object])) or {}).get("projects")
    return projects if isinstance(projects, dict) else {}


def _folders_named_in(path: Path) -> Iterator[str]:
    """Most sessions mention a file in their project, and a hash that matches is proof."""
    mentions = dict.fromkeys(_ABSOLUTE_PATH.findall(read_start(path, _SEARCHED_SIZE)))
    for escaped in islice(mentions, _MOST_PATHS_TRIED):
        mention = escaped.replace("\\\\", "\\")
        for end in _PATH_END.finditer(mention, 1):
            yield mention[: end.start()]
