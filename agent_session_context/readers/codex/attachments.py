"""Texts that Codex keeps in a file under `attachments/`, recording only the file's path.

A recorded path is never opened. Its last two names are looked up in the rollout's own Codex home.
"""

from pathlib import Path

from agent_session_context.lazy_patterns import lazy_pattern
from agent_session_context.model.errors import AgentContextError
from agent_session_context.readers.codex.rollouts import root_of
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.readers.storage.folders import is_folder, is_link, stat_file
from agent_session_context.readers.storage.lines import lines_containing

FOLDER = "attachments"
PATH = r"attachments[\\/]{1,2}[\w-]{1,64}[\\/]{1,2}(?:approved-plan|goal-objective)\.md"
"""How the path of a plan or a goal ends, in plain text or in JSON."""
_PATH = lazy_pattern(PATH)


def read(rollout: Path, message: str) -> str | None:
    """The text of the attachment that a message in this rollout names. None if it has gone."""
    named = _PATH.search(message)
    path = _locate(rollout, named[0]) if named else None
    content = read_bytes(path) if path else None
    return content.decode(errors="replace") if content else None


def named_in(rollout: Path) -> list[Path]:
    """The attachments that reading this rollout may need."""
    root = root_of(rollout)
    if root is None or not is_folder(root / FOLDER):
        return []
    names: set[str] = set()
    try:
        for line in lines_containing(rollout, FOLDER.encode()):
            names.update(_PATH.findall(line.decode(errors="replace")))
    except AgentContextError:  # reading the rollout will say what is wrong
        pass
    return sorted({path for name in names if (path := _locate(rollout, name))})


def _locate(rollout: Path, name: str) -> Path | None:
    """A link is not followed, since it could lead to any file."""
    if (root := root_of(rollout)) is None:
        return None
    path = root / name.replace("\\", "/")
    return path if stat_file(path) and not (is_link(path) or is_link(path.parent)) else None
