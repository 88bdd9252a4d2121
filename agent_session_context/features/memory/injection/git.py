"""A working tree's changed files, found without running anything that its repository names."""

import os
from pathlib import Path

from agent_session_context.system.environment import Environment

_SECONDS = 1.0
_MOST_BYTES = 1 << 18
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
_STATUS_WIDTH = len("XY ")


def changed_files(env: Environment, tree: Path) -> list[str]:
    """Staged, modified and untracked paths. None if git is missing, slow or unwilling."""
    if not os.path.exists(tree / ".git"):
        return []

    from agent_session_context.system.run_program import ProgramFailed, git_options, git_output

    def git(*arguments: str) -> bytes:
        return git_output(arguments, tree, env.variables, _SECONDS, _MOST_BYTES)

    try:
        keys = git("config", "--list", "--name-only", "-z")
        # To compare a file, git would pass it through its filter, which is a program.
        filters = [key for key in os.fsdecode(keys).split("\0") if key.startswith("filter.")]
        if len(keys) == _MOST_BYTES or any("=" in key for key in filters):
            return []  # not all of them could be turned off
        status = git(*git_options([f"{key}=" for key in filters]), *_STATUS)
    except ProgramFailed:
        return []
    return [entry[_STATUS_WIDTH:] for entry in status.decode(errors="replace").split("\0")[:-1]]
