"""Where pi keeps a session, and where the extension `pi-subagents` keeps its subagents."""

import re
from collections.abc import Iterator
from pathlib import Path

from agent_session_context.readers.storage.folders import Found, files_under, stat_file

SUFFIX = ".jsonl"
FILE_NAME = re.compile(r"\d{4}-[\dT-]+Z_(.+)\.jsonl")
_SUBAGENT_DEPTH = 3
"""How many folders may lie between a session's own folder and the file of a subagent."""

_SUBAGENT_FILE = "session.jsonl"


def is_session_name(name: str) -> bool:
    """Whether a file has a name that pi or the extension gives to a session."""
    return name == _SUBAGENT_FILE or FILE_NAME.fullmatch(name) is not None


def parent_file(path: Path) -> Path | None:
    """For a subagent's file, its parent's: it lies in a folder that is named after that."""
    if is_session_name(path.name):
        for folder in path.parents[1 : _SUBAGENT_DEPTH + 1]:
            if is_session_name(name := folder.name + SUFFIX):
                return folder.with_name(name)
    return None


def subagent_files(path: Path) -> list[Path]:
    """The files of the subagents that the session at `path` started itself."""
    found = files_under(path.with_suffix(""), _SUBAGENT_DEPTH, is_session_name)
    return [child for child in found if parent_file(child) == path]


def descendants(path: Path) -> Iterator[Found]:
    """The files of the session's subagents, and of theirs."""
    for child in subagent_files(path):
        if status := stat_file(child):
            yield child, status
            yield from descendants(child)
