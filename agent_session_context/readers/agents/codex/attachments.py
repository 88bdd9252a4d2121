"""Texts that Codex keeps in a file under `attachments/`, recording only the file's path.

A recorded path is never opened. Its last two names are looked up in the rollout's own Codex home.
"""

import re
from pathlib import Path

from agent_session_context.model.errors import AgentContextError
from agent_session_context.readers.agents.codex.rollouts import root_of
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.readers.storage.folders import is_folder, is_link, stat_file
from agent_session_context.readers.storage.lines import lines_containing

FOLDER = "attachments"
PATH = (
    r"attachments[\\/]{1,2}[\w-]{1,64}[\\/]{1,2}"
    r"(?:approved-plan\.md|goal-objective\.md|pasted-text\.txt)"
)
"""How the path of a plan, a goal or a long paste ends, in plain text or in JSON."""
_PATH = re.compile(PATH)


def read(rollout: Path, message: str) -> str | None:
    """The text of the attachments that a message in this rollout names. None if one has gone."""
    texts = []
    for name in dict.fromkeys(_PATH.findall(message)):
        if not ((path := _locate(rollout, name)) and (content := read_bytes(path))):
            return None
        texts.append(content.decode(errors="replace"))
    return "\n".join(texts) or None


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
