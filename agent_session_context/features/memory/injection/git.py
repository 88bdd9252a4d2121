"""A working tree's changed files, found without running anything that its repository names."""

import os
from collections.abc import Mapping, Sequence
from pathlib import Path

from agent_session_context.system.environment import Environment

_SECONDS = 1.0
_MOST_BYTES = 1 << 18
_STATUS = ("status", "--porcelain", "-z", "--no-renames", "--ignore-submodules=all")
# A repository can hold a bare one among its files, with a configuration of its own making.
_HARMLESS = ("core.fsmonitor=", f"core.hooksPath={os.devnull}", "safe.bareRepository=explicit")
# With no protocol allowed, a partial clone cannot fetch, and so cannot start its ssh command.
_VARIABLES = {"GIT_OPTIONAL_LOCKS": "0", "GIT_ALLOW_PROTOCOL": "none", "GIT_NO_LAZY_FETCH": "1"}
_STATUS_WIDTH = len("XY ")


def git_output(
    arguments: Sequence[str], folder: Path, variables: Mapping[str, str], seconds: float, most: int
) -> bytes:
    """Run git without hooks, a file monitor or the network. Raises ProgramFailed."""
    from agent_session_context.features.memory.injection.programs import output_of

    kept = {name: value for name, value in variables.items() if not name.startswith("GIT_")}
    command = ["git", *_as_options(_HARMLESS), *arguments]
    return output_of(command, folder, kept | _VARIABLES, seconds, most)


def changed_files(env: Environment, tree: Path) -> list[str]:
    """Staged, modified and untracked paths. None if git is missing, slow or unwilling."""
    if not os.path.exists(tree / ".git"):
        return []
    from agent_session_context.features.memory.injection.programs import ProgramFailed

    def git(*arguments: str) -> bytes:
        return git_output(arguments, tree, env.variables, _SECONDS, _MOST_BYTES)

    try:
        keys = git("config", "--list", "--name-only", "-z")
        # To compare a file, git would pass it through its filter, which is a program.
        filters = [key for key in os.fsdecode(keys).split("\0") if key.startswith("filter.")]
        if len(keys) == _MOST_BYTES or any("=" in key for key in filters):
            return []  # not all of them could be turned off
        status = git(*_as_options([f"{key}=" for key in filters]), *_STATUS)
    except ProgramFailed:
        return []
    return [entry[_STATUS_WIDTH:] for entry in status.decode(errors="replace").split("\0")[:-1]]


def _as_options(settings: Sequence[str]) -> list[str]:
    return [word for setting in settings for word in ("-c", setting)]
