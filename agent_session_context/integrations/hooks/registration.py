"""Recognises our hook in an agent's settings. It runs before tool calls, so it imports little."""

from __future__ import annotations

import os
import re

from agent_session_context.system.agents import agent_named
from agent_session_context.system.folders import user_home

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator, Mapping
    from typing import Any

_OUR_HOOK = r"""(?:^|[\s/\\'"])agent[-_]session[-_]context(?:\.exe)?['"]?\s+hook\b"""


def is_our_hook(command: object) -> bool:
    """Whether a line runs our hook, from this installation or any other."""
    return isinstance(command, str) and re.search(_OUR_HOOK, command) is not None


def flags_in(command: str) -> set[str]:
    """The flags that a hook command of ours turns on."""
    return set(re.findall(r"\s--([a-z-]+)", command.rpartition(" hook")[2])) - {"agent"}


def has_gates(agent: str, variables: Mapping[str, str]) -> bool:
    """Whether `install AGENT --gates` is in force. Settings that cannot be read say no."""
    try:
        return any(
            is_our_hook(hook.get("command")) and "gates" in flags_in(hook["command"])
            for path in _hook_files(agent, variables)
            for group in _settings_with_gates(path).get("hooks", {}).get("PreToolUse", ())
            for hook in group.get("hooks", ())
        )
    except (OSError, ValueError, TypeError, AttributeError, RecursionError):
        return False


def _hook_files(agent: str, variables: Mapping[str, str]) -> Iterator[str]:
    """The person's own file, and those that `install` writes in homes that are named."""
    facts = agent_named(agent)
    variable, folder, name = facts.folder.variable, facts.folder.default, str(facts.hook_file)
    moved = variables.get(variable, "").strip()
    own = os.path.expanduser(moved) or os.path.join(user_home(variables), folder)
    yield os.path.join(own, name)
    for home in filter(str.strip, variables.get("AGENT_CONTEXT_HOME", "").split(os.pathsep)):
        yield os.path.join(os.path.expanduser(home), folder, name)


def _settings_with_gates(path: str) -> Any:
    """The file's settings, which are parsed only if they mention the flag."""
    if not os.path.isfile(path):
        return {}
    with open(path, "rb") as file:
        text = file.read().decode(errors="replace")
    if "--gates" not in text:
        return {}
    from agent_session_context.text import jsonc  # its patterns take a millisecond to compile

    return jsonc.loads(text)
