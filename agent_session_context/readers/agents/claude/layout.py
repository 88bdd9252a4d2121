"""How Claude Code names a session's files, and how we name its subagents."""

import re
from pathlib import Path

SUFFIX = ".jsonl"
SUBAGENT_PREFIX = "agent-"
_PROJECT_FOLDER = re.compile(r"-|[A-Za-z]--")  # what the root of an absolute path turns into


def split_id(session_id: str) -> tuple[str, str | None]:
    """The main session's id, and the subagent's if the id is `PARENT:CHILD`."""
    parent, _, child = session_id.partition(":")
    return parent, child or None


def is_in_a_store(path: Path) -> bool:
    """Whether the file lies where sessions do. Many people keep their own work in `~/projects`."""
    project, projects = path.parent, path.parent.parent
    if path.suffix != SUFFIX or projects.name != "projects":
        return False
    return "claude" in projects.parent.name or bool(_PROJECT_FOLDER.match(project.name))


def is_session_name(name: str) -> bool:
    """Whether a file name is that of a main session's transcript."""
    return name.endswith(SUFFIX) and not name.startswith((SUBAGENT_PREFIX, "."))


def is_subagent_name(name: str) -> bool:
    """Whether a file name is that of a subagent's transcript."""
    return name.startswith(SUBAGENT_PREFIX) and name.endswith(SUFFIX)


def is_subagent_file(path: Path) -> bool:
    """Whether the file holds one subagent and nothing else."""
    return is_subagent_name(path.name)


def side_folder(transcript: Path) -> Path:
    """The folder with the subagents and spilled output of a transcript's main session."""
    if is_subagent_file(transcript):
        for folder in transcript.parents[:3]:
            if folder.name == "subagents":
                return folder.parent
    return transcript.with_suffix("")
