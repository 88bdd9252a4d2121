"""The instruction files that agents load by themselves. We only ever read them."""

import os
import re
from collections import deque
from collections.abc import Collection, Iterator
from pathlib import Path
from typing import NamedTuple

from agent_session_context.system.agents import AGENTS
from agent_session_context.system.environment import Environment
from agent_session_context.system.git import checkout_of, is_within, repository_of
from agent_session_context.system.repository_files import Budget, real_path
from agent_session_context.text.sentences import split_sentences

PROJECT_FILES = tuple(name for agent in AGENTS for name in agent.instruction_files)
LARGEST_FILE = 1 << 20
_LONGEST_LINE = 4000
IMPORT = re.compile(r"(?<!\S)@([~\w./-]+\.md)\b")

_FENCE = re.compile(r"\s*(`{3,}(?!.*`)|~{3,})")
_LIST_MARK = re.compile(r"^\s*(?:>\s*)*(?:(?:[-*+]|\d+[.)])\s+(?:\[[ xX]\]\s+)?)?")
# The hook reads the loaded files at every prompt.
_MOST_LOADED = 1 << 18
_SECONDS = 0.5


class Line(NamedTuple):
    """A line outside any code block, without its list mark. `number` counts from 1."""

    number: int
    text: str

    @property
    def sentences(self) -> list[str]:
        """What the line states, which is nothing for a heading."""
        return [] if self.text.startswith("#") else split_sentences(self.text)


def working_tree(env: Environment, project: str) -> Path:
    """Where a project's files are: in a linked worktree, that one's."""
    if project in env.checkouts:
        return env.checkouts[project]
    is_current = repository_of(env.cwd, env.user_home) == project
    checkout = checkout_of(os.path.realpath(env.cwd)) if is_current else None
    return Path(checkout if checkout and os.path.exists(f"{project}/.git") else project)


def boundary(env: Environment, tree: Path) -> Path | None:
    """The folder that links in a working tree must stay in. The home's files are the user's."""
    return None if real_path(tree) == real_path(env.user_home) else tree


def prose_lines(text: str) -> Iterator[Line]:
    """The lines that are neither blank nor fenced, with a very long one cut after a word."""
    fence = ""
    for number, whole in enumerate(text.split("\n"), 1):
        line = whole if len(whole) <= _LONGEST_LINE else whole[:_LONGEST_LINE].rpartition(" ")[0]
        found = _FENCE.match(line)
        if found and found[1].startswith(fence):
            fence = "" if fence else found[1]
        elif not fence and (bare := _LIST_MARK.sub("", line).strip()):
            yield Line(number, bare)


def loaded_sentences(env: Environment, tree: Path, names: Collection[str]) -> list[str]:
    """What the named files of a project say, with the project's files that they import.

    What is past the limits is left out, so at worst a session is told something twice.
    """
    budget = Budget(boundary(env, tree), _MOST_LOADED, _SECONDS)
    waiting = deque(tree / name for name in names)
    seen: set[str] = set()
    sentences: list[str] = []
    while waiting and not budget.is_out_of_time():
        path = waiting.popleft()
        if (real := real_path(path)) in seen:
            continue
        seen.add(real)
        try:
            text = budget.read_text(path, _MOST_LOADED)
        except OSError:
            continue
        for line in budget.in_time(prose_lines(text)):
            sentences += dict.fromkeys([line.text, *line.sentences])
            imported = (path.parent / name for name in IMPORT.findall(line.text))
            waiting += (file for file in imported if is_within(os.path.abspath(file), str(tree)))
    return sentences
