"""What a tool call is about to do, in the same terms for every agent."""

from __future__ import annotations

import os

from agent_session_context.integrations.hooks.event import usable
from agent_session_context.system.agents import AGENTS, CODEX_PATCH

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping

    from agent_session_context.integrations.hooks.event import Event

_SHELL_TOOLS = {tool for agent in AGENTS for tool in agent.shell_tools}
_PATH_KEYS = {tool: key for agent in AGENTS for tool, key in agent.edit_tools}


class ToolUse:
    """A call to the tool `name`, such as `Bash` or `mcp__broker__place_order`, made in `cwd`.

    `command` is the shell text that it runs, or "". `paths` are the absolute paths of the files
    that an edit tool or a patch changes. A patch that comes through the shell has both.
    """

    __slots__ = ("command", "cwd", "name", "paths")

    def __init__(self, name: str, cwd: str, command: str = "", paths: tuple[str, ...] = ()) -> None:
        self.name = name
        self.cwd = cwd
        self.command = command
        self.paths = paths


def tool_use(event: Event) -> ToolUse:
    """The call that a `PreToolUse` or `PostToolUse` event is about."""
    name, cwd = event.text("tool_name"), os.path.abspath(event.text("cwd"))
    given = event.payload.get("tool_input")
    arguments = given if isinstance(given, dict) else {"command": given}
    if name in _PATH_KEYS:
        return ToolUse(name, cwd, paths=_absolute([_text(arguments, _PATH_KEYS[name])], cwd))
    if name == CODEX_PATCH.tool:
        return ToolUse(name, cwd, paths=_absolute(_patched(_text(arguments, "command")), cwd))
    if name in _SHELL_TOOLS:
        command = _text(arguments, "command")
        return ToolUse(name, cwd, command, _patched_by_shell(command, cwd))
    return ToolUse(name, cwd)


def _text(arguments: Mapping[str, object], key: str) -> str:
    value = arguments.get(key)
    if isinstance(value, list):  # a program with its arguments
        import shlex

        return usable(shlex.join(map(str, value)))
    return usable(value) if isinstance(value, str) else ""


def _patched(patch: str) -> list[str]:
    """The files that a patch in Codex's format names."""
    lines = (line.strip().partition(": ") for line in patch.split("\n"))
    return [path.strip() for heading, _, path in lines if heading in CODEX_PATCH.file_headings]


def _patched_by_shell(command: str, cwd: str) -> tuple[str, ...]:
    """Codex takes `apply_patch <<EOF` from the shell, with or without `cd FOLDER &&` before it."""
    before, _, patch = command.partition(CODEX_PATCH.start)
    if not patch or not any(program in before for program in CODEX_PATCH.programs):
        return ()
    first, joined, _ = before.strip().partition("&&")
    if joined and first.startswith("cd "):
        cwd = os.path.join(cwd, os.path.expanduser(first.removeprefix("cd ").strip(" '\"")))
    return _absolute(_patched(patch), cwd)


def _absolute(paths: list[str], cwd: str) -> tuple[str, ...]:
    joined = (os.path.join(cwd, os.path.expanduser(path)) for path in paths if path)
    return tuple(dict.fromkeys(map(os.path.normpath, joined)))
