"""Where each agent keeps its settings, and what we put there."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent_session_context.integrations.hooks.registration import HOOK_FILES
from agent_session_context.integrations.install import files, launcher
from agent_session_context.integrations.install.entries import (
    Entry,
    Hooks,
    JsonServer,
    OpenCodeServer,
    Skill,
    TomlServer,
)
from agent_session_context.model.errors import ConfigurationError, UnsupportedAgent
from agent_session_context.system.environment import Home
from agent_session_context.text.jsonc import JsonDocument

Switches = Mapping[str, bool]

_SKILL = Path("skills", launcher.NAME, "SKILL.md")
# Codex starts a server with a minimal environment, in which it would look in the wrong folders.
_FORWARDED_VARIABLES = [
    "AGENT_CONTEXT_DATA_DIR",
    "AGENT_CONTEXT_HOME",
    "CLAUDE_CONFIG_DIR",
    "CODEX_HOME",
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
]


class Target(NamedTuple):
    """An agent that can be set up. `steps` are what the person must still do after a change."""

    name: str
    title: str
    entries: Callable[[Home, Switches], list[Entry]]
    aliases: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    has_plugin: Callable[[Home], bool] = lambda _: False
    """Whether our plugin, which holds the same entries, is enabled."""


def _claude(home: Home, switches: Switches) -> list[Entry]:
    settings = _hook_file(home, "claude")
    state = (home.moved("CLAUDE_CONFIG_DIR") or home.path) / ".claude.json"
    return [
        Hooks(settings, "claude", switches),
        JsonServer(state, {"type": "stdio", **_server()}),
        Skill(settings.parent / _SKILL),
    ]


def _has_claude_plugin(home: Home) -> bool:
    settings = _glance_at(_hook_file(home, "claude"))
    try:
        plugins = JsonDocument(settings).get(("enabledPlugins",), dict)
    except (ValueError, RecursionError):
        return False
    return any(is_on and name.startswith(f"{launcher.NAME}@") for name, is_on in plugins.items())


def _codex(home: Home, switches: Switches) -> list[Entry]:
    hooks = Hooks(_hook_file(home, "codex"), "codex", switches)
    folder = hooks.path.parent
    trusted: list[str] = []
    with suppress(ValueError, RecursionError):  # reported when that file's own turn comes
        trusted = hooks.trust_keys(_glance_at(hooks.path))
    server = {**_server(), "env_vars": _FORWARDED_VARIABLES}
    return [hooks, TomlServer(folder / "config.toml", server, trusted), Skill(folder / _SKILL)]


def _cursor(home: Home, switches: Switches) -> list[Entry]:
    return [JsonServer(home.path / ".cursor/mcp.json", {"type": "stdio", **_server()})]


def _gemini(home: Home, switches: Switches) -> list[Entry]:
    return [JsonServer(home.folder("GEMINI_CLI_HOME", "") / ".gemini/settings.json", _server())]


def _antigravity(home: Home, switches: Switches) -> list[Entry]:
    return [JsonServer(home.path / ".gemini/config/mcp_config.json", _server())]


def _opencode(home: Home, switches: Switches) -> list[Entry]:
    folder = home.folder("XDG_CONFIG_HOME", ".config") / "opencode"
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    use_plain = not os.path.exists(commented) or f'"{launcher.NAME}"' in _glance_at(plain)
    server = {"type": "local", "command": [*launcher.program(), "mcp"]}
    return [OpenCodeServer(plain if use_plain else commented, server)]


def _claude_desktop(home: Home, switches: Switches) -> list[Entry]:
    folders = {
        "darwin": home.path / "Library/Application Support",
        "win32": home.folder("APPDATA", "AppData/Roaming"),
    }
    folder = folders.get(sys.platform) or home.folder("XDG_CONFIG_HOME", ".config")
    return [JsonServer(folder / "Claude/claude_desktop_config.json", _server())]


def _hook_file(home: Home, agent: str) -> Path:
    variable, folder, name = HOOK_FILES[agent]
    return home.folder(variable, folder) / name


def _glance_at(path: Path) -> str:
    try:
        return (files.read(path) or "").removeprefix(files.BOM)
    except ConfigurationError:
        return ""


def _server() -> dict[str, object]:
    command, *arguments = launcher.program()
    return {"command": command, "args": [*arguments, "mcp"]}


TARGETS = (
    Target("claude", "Claude Code", _claude, ("claude-code",), has_plugin=_has_claude_plugin),
    Target(
        "codex",
        "Codex",
        _codex,
        steps=("Run /hooks in Codex and trust our hook. Until then, Codex skips it silently.",),
    ),
    Target("cursor", "Cursor", _cursor),
    Target("gemini", "Gemini CLI", _gemini, ("gemini-cli",)),
    Target("antigravity", "Antigravity", _antigravity),
    Target("opencode", "OpenCode", _opencode, ("open-code",)),
    Target("claude-desktop", "Claude Desktop", _claude_desktop),
)


def target_named(name: str) -> Target:
    """The target with this name or alias. Raises UnsupportedAgent."""
    for target in TARGETS:
        if name.strip().lower() in (target.name, *target.aliases):
            return target
    known = ", ".join(target.name for target in TARGETS)
    raise UnsupportedAgent(
        f'"{name}" is not an agent that can be set up; use one of: {known}. '
        f"Any other MCP client can run `{launcher.NAME} mcp`"
    )
