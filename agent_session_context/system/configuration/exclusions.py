"""The folders in which the user wants nothing learned."""

import os
from fnmatch import fnmatchcase

from agent_session_context.system.configuration import user_settings
from agent_session_context.system.environment import Environment
from agent_session_context.system.folders import expand_home


class Exclusions:
    """`memory.exclude`, to be asked with `in`. Raises ConfigurationError."""

    def __init__(self, env: Environment) -> None:
        settings = user_settings(env)
        named = settings.memory.exclude if settings else []
        paths = [expand_home(name, env.variables) for name in named]
        paths += [os.path.realpath(path) for path in paths if os.path.isabs(path)]
        self._patterns = {_segments(path) for path in paths}

    def __contains__(self, folder: str) -> bool:
        """Whether it is, or lies below, a folder that a path or glob names."""
        names = _segments(folder)
        return any(_starts_with(names, pattern) for pattern in self._patterns)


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
            reached = {at + 1 for at in reached if at < len(names) and _fits(names[at], wanted)}
    return bool(reached)


def _fits(name: str, wanted: str) -> bool:
    """A folder's own name may hold brackets."""
    return name == wanted or fnmatchcase(name, wanted)
