"""A checkout's uncommitted changes, from a git that runs nothing the repository configures."""

import os
from pathlib import Path
from typing import NamedTuple

from agent_session_context.system.environment import Environment
from agent_session_context.system.run_program import ProgramFailed, git_options, git_output

_SECONDS = 1.0
_MOST_BYTES = 1 << 18
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all")


class Change(NamedTuple):
    """A staged, modified or untracked path, with the code that `git status --short` gives it."""

    code: str
    path: str


def uncommitted_changes(tree: Path, env: Environment) -> list[Change] | None:
    """The changes in the checkout at `tree`. None if git is missing, slow or fails."""

    def git(*arguments: str) -> bytes:
        return git_output(arguments, tree, env.variables, _SECONDS, _MOST_BYTES)

    try:
        keys = git("config", "--list", "--name-only", "-z")
        # To compare a file, git would pass it through its filter, which is a program.
        filters = [key for key in os.fsdecode(keys).split("\0") if key.startswith("filter.")]
        if len(keys) == _MOST_BYTES or any("=" in key for key in filters):
            return None  # not all of them could be turned off
        status = git(*git_options([f"{key}=" for key in filters]), *_STATUS)
    except ProgramFailed:
        return None
    entries = status.decode(errors="replace").split("\0")[:-1]
    return [Change(entry[:2].strip(), entry[3:]) for entry in entries]
