"""Paths and links in an instruction file that lead nowhere. No address is ever fetched."""

import os
import re
from collections.abc import Iterator
from pathlib import Path
from urllib.parse import unquote

from agent_session_context.features.memory.health.documents import Document, Tree
from agent_session_context.features.memory.health.values import HealthFinding
from agent_session_context.features.memory.instructions import IMPORT
from agent_session_context.text.masking import mask

_CODE = re.compile(r"`([^`]+)`")
_LINK = re.compile(r"\]\((?:<([^<>]+)>|((?:[^()\s]|\([^()\s]*\))+))[^()]*\)|^\[[^^\]]+\]: +(\S+)")
_ADDRESS = re.compile(r"[A-Za-z][\w+.-]*:|//")
_PATH = re.compile(r"(?:\.{1,2}/)*[\w.][\w./-]*")
_PLACE_IN_FILE = re.compile(r"(?::\d+)+$|::.*|#.*")
_EXTENSION = re.compile(r"\w\.[A-Za-z]\w{0,7}$")
_HOST = re.compile(r"[\w.-]+\.(?:com|org|net|io|dev|ai|app)/")
_EXAMPLE = re.compile(r"path/to|\b(?:foo|bar|your|my)\b|\.\.\.|NN|YYYY|[Xx]{3}")
_SOURCE_FILE = re.compile(r"[\w-]+\.(?:md|py|sh|ts|tsx|go|rs|rb|java|sql|toml|ya?ml)")
# A file that is forbidden, generated or only an example need not be there.
_NEED_NOT_EXIST = re.compile(
    r"\b(?:e\.g|example|such as|generate[sd]?|gitignored"
    r"|(?:never|not|n't) (?:create|add|commit))\b",
    re.IGNORECASE,
)
_MADE_BY_TOOLS = ("node_modules", "dist", "build", "target", "coverage", "tmp", "out", ".venv")


def dead_references(document: Document, tree: Tree, home: Path) -> Iterator[HealthFinding]:
    """A link is relative to its file. A path may be from any folder of the project."""
    for line in document.lines:
        prose = _CODE.sub(" ", line.text)
        targets = ["".join(found) for found in _LINK.findall(prose)] + IMPORT.findall(prose)
        for target in dict.fromkeys(targets):
            if _is_dead_link(target, document.path.parent, tree, home):
                message = mask(f"the link to {target} leads nowhere")
                yield HealthFinding("dead_link", document.name, line.number, message)
        if document.is_global or _NEED_NOT_EXIST.search(prose):
            continue
        for path in document.in_time(dict.fromkeys(_paths_in(line.text))):
            if path not in targets and _is_dead_path(path, document.path.parent, tree):
                message = mask(f"{path} does not exist")
                yield HealthFinding("dead_path", document.name, line.number, message)


def _is_dead_link(target: str, folder: Path, tree: Tree, home: Path) -> bool:
    path = unquote(re.sub("[#?].*", "", target))
    if not path or _ADDRESS.match(target):
        return False
    if path.startswith("~/"):
        return not os.path.exists(home / path[2:])
    return not (os.path.exists(folder / path) or os.path.exists(tree.top / path.lstrip("/")))


def _paths_in(text: str) -> Iterator[str]:
    """Outside code, only what has both a folder and an extension."""
    for code in _CODE.findall(text):
        for word in code.split():
            path = _PLACE_IN_FILE.sub("", word)
            if "/" in path or (word == code and _SOURCE_FILE.fullmatch(path)):
                yield path
    for word in _CODE.sub(" ", text).split():
        path = _PLACE_IN_FILE.sub("", word.strip("(*\"'").rstrip(".,;:)*\"'"))
        if "/" in path and _EXTENSION.search(path) and not _EXTENSION.search(path.split("/")[0]):
            yield path


def _is_dead_path(path: str, folder: Path, tree: Tree) -> bool:
    first = path.removeprefix("./").partition("/")[0]
    if not _PATH.fullmatch(path) or _HOST.match(path) or _EXAMPLE.search(path):
        return False
    if "/" not in path:
        is_here = path in tree.file_names or os.path.lexists(folder / path)
        return tree.is_whole and not is_here
    has_shape = _EXTENSION.search(path) or path.endswith("/") or path.startswith("./")
    # Without that shape, `origin/main` and `and/or` would be paths.
    if first in _MADE_BY_TOOLS or not (has_shape or os.path.isdir(tree.top / first)):
        return False
    return not any(os.path.lexists(base / path) for base in (folder, *tree.folders))
