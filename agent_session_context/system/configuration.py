"""Finds the user's settings and a project's. Pydantic and YAML load only if a file exists."""

import os
from fnmatch import fnmatchcase
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.model.errors import ConfigurationError, UnreadableStore
from agent_session_context.system import folders
from agent_session_context.system.environment import Environment
from agent_session_context.system.folders import expand_home
from agent_session_context.text.paths import is_from_windows

if TYPE_CHECKING:
    from agent_session_context.system.config_schema import Mode, ProjectSettings, UserSettings

PROJECT_FILE = ".agent-context.yml"
USER_FILE = "config.yml"

# In seconds, for the command line and the files alike.
DEFAULT_TIMEOUT = 300
SHORTEST_TIMEOUT = 1
LONGEST_TIMEOUT = 3600

MODE_VARIABLE = "AGENT_CONTEXT_MODE"


def user_settings(env: Environment) -> "UserSettings | None":
    """The user's settings, or None if there is no file. Raises ConfigurationError."""
    path = env.config_dir / USER_FILE
    try:
        if env.isolated or not folders.exists(path):
            return None
    except UnreadableStore as error:
        raise ConfigurationError(str(error)) from error
    from agent_session_context.system.config_schema import UserSettings, load

    return load(path, UserSettings)


def project_settings(project: str | None) -> "ProjectSettings | None":
    """A project's settings, or None if it has no file. Raises ConfigurationError."""
    if not (project and os.path.isabs(project) and os.path.lexists(Path(project, PROJECT_FILE))):
        return None
    from agent_session_context.system.config_schema import ProjectSettings, load

    return load(Path(project, PROJECT_FILE), ProjectSettings, inside=project)


def mode_name(env: Environment, name: str | None = None) -> str | None:
    """The name that was given, else the variable's."""
    return name or env.variable(MODE_VARIABLE)


def chosen_mode(env: Environment, name: str | None = None) -> "Mode | None":
    """The mode that `mode_name` names, if any. Raises ConfigurationError if it is not defined."""
    if (name := mode_name(env, name)) is None:
        return None
    settings = user_settings(env)
    modes = settings.modes if settings else {}
    if name not in modes:
        advice = f"choose from {', '.join(modes)}" if modes else "define it under `modes`"
        raise ConfigurationError(f'{env.config_dir / USER_FILE} has no mode "{name}"; {advice}')
    return modes[name]


class Exclusions:
    """`memory.exclude`, to be asked with `in`. Raises ConfigurationError."""

    def __init__(self, env: Environment) -> None:
        settings = user_settings(env)
        named = settings.memory.exclude if settings else []
        paths = [expand_home(name, env.variables) for name in named]
        paths += [os.path.realpath(path) for path in paths if os.path.isabs(path)]
        self._patterns = set(paths)

    def __contains__(self, folder: str) -> bool:
        """Whether it is, or lies below, a folder that a path or glob names."""
        fold = str.lower if is_from_windows(folder) else str
        names = _segments(fold(folder))
        return any(_starts_with(names, _segments(fold(pattern))) for pattern in self._patterns)


def _segments(path: str) -> tuple[str, ...]:
    return tuple(filter(None, path.replace("\\", "/").split("/")))


def _starts_with(names: tuple[str, ...], pattern: tuple[str, ...]) -> bool:
    # `shop/*` is meant to take in a session that ran in `shop`, which works on those very files.
    while pattern[-1:] in (("*",), ("**",)):
        pattern = pattern[:-1]
    reached = {0}
    for wanted in pattern:
        if wanted == "**" and reached:
            reached = set(range(min(reached), len(names) + 1))
        else:
            reached = {
                at + 1 for at in reached if at < len(names) and _name_matches(names[at], wanted)
            }
    return bool(reached)


def _name_matches(name: str, wanted: str) -> bool:
    """A folder's own name may hold brackets."""
    return name == wanted or fnmatchcase(name, wanted)
