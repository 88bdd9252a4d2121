"""Finds and reads the instruction files that apply to a project."""

import os
import re
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import TypeVar

from agent_session_context.features.memory.instructions import (
    LARGEST_FILE,
    PROJECT_FILES,
    Line,
    boundary,
    prose_lines,
)
from agent_session_context.system.agents import AGENTS, CLAUDE
from agent_session_context.system.environment import Environment
from agent_session_context.system.repository_files import Budget, read_text, real_path
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import short_path

T = TypeVar("T")

NAMES = (*(name for name in PROJECT_FILES if "/" not in name), "MEMORY.md")
_NOT_OURS = frozenset({"node_modules", "vendor", "venv", "target", "dist", "build", "__pycache__"})
_MOST_FOLDERS = 20_000
_DEEPEST = 100
_MOST_BYTES = 8 << 20
SECONDS = 10


@dataclass(frozen=True)
class Document:
    """An instruction file. One that `is_global` is for every project.

    A repository's has a `budget`, and gives no more lines once that is out of time.
    """

    path: Path
    name: str
    text: str
    size: int
    modified: float
    is_global: bool
    budget: Budget | None

    @property
    def lines(self) -> Iterator[Line]:
        """Its prose."""
        return self.in_time(prose_lines(self.text))

    def in_time(self, items: Iterable[T]) -> Iterator[T]:
        """The items, for as long as there is time to check this file."""
        return self.budget.in_time(items) if self.budget else iter(items)

    def statements(self) -> Iterator[tuple[int, str]]:
        """Each sentence, with its line's number."""
        return ((line.number, one) for line in self.lines for one in self.in_time(line.sentences))

    @property
    def line_count(self) -> int:
        """As an editor counts them."""
        return len(self.text.removesuffix("\n").split("\n")) if self.text else 0


class Tree:
    """One walk of a project, which leaves out hidden folders, dependencies and other checkouts."""

    def __init__(self, top: Path) -> None:
        self.top = top
        self.folders: list[Path] = []
        self.file_names: set[str] = set()
        self.is_whole = True
        for folder, below, files in os.walk(top):
            self.folders.append(Path(folder))
            self.file_names.update(files)
            below[:] = sorted(name for name in below if _is_own(folder, name))
            if below and folder.count(os.sep) - str(top).count(os.sep) >= _DEEPEST:
                self.is_whole = False
                below.clear()
            if len(self.folders) == _MOST_FOLDERS:
                self.is_whole = False
                break
        self.budget = Budget(top, _MOST_BYTES, SECONDS)


def instruction_paths(env: Environment, project: str, tree: Tree) -> dict[Path, bool]:
    """Each file once, however it is linked, with whether it is for every project."""
    found = {folder / name: False for folder in tree.folders for name in NAMES}
    for home in env.homes:
        slug = re.sub("[^A-Za-z0-9]", "-", project)
        found[CLAUDE.folder.at(home) / "projects" / slug / "memory" / "MEMORY.md"] = False
        for agent in AGENTS:
            if agent.instruction_files:
                found[agent.folder.at(home) / agent.instruction_files[0]] = True
    present = sorted(filter(os.path.lexists, found), key=os.path.islink)
    firsts = set({real_path(path): path for path in reversed(present)}.values())
    return {path: found[path] for path in present if path in firsts}


def shown_name(path: Path, env: Environment, tree: Tree) -> str:
    """From the project's top, or from `~`."""
    inside, at_home = (short_path(str(path), str(top)) for top in (tree.top, env.user_home))
    return mask(inside if inside != str(path) or at_home == inside else f"~/{at_home}")


def read_document(path: Path, env: Environment, tree: Tree, *, is_global: bool) -> Document:
    """Raises OSError."""
    is_the_users = (
        is_global
        or not path.is_relative_to(tree.top)
        or (boundary(env, tree.top) is None and path.parent == tree.top)
    )
    if is_the_users:
        budget, text = None, read_text(path, LARGEST_FILE, inside=None, cut=True)
    else:
        budget, text = tree.budget, tree.budget.read_text(path, LARGEST_FILE)
    status, name = path.stat(), shown_name(path, env, tree)
    return Document(path, name, text, status.st_size, status.st_mtime, is_global, budget)


def _is_own(folder: str, name: str) -> bool:
    is_hidden = name.startswith(".") and name != CLAUDE.project_folder
    return not (is_hidden or name in _NOT_OURS or os.path.exists(f"{folder}/{name}/.git"))
