"""Where each agent keeps its settings, and what we put there."""

import os
import sys
from collections.abc import Callable, Mapping
from contextlib import suppress
from pathlib import Path
from typing import NamedTuple

from agent_session_context.integrations.install import files, launch_command
from agent_session_context.integrations.install.entries import (
    HookModule,
    Hooks,
    JsonServer,
    OpenCodeServer,
    SettingsEntry,
    SkillFile,
    TomlServer,
)
from agent_session_context.model.errors import ConfigurationError, UnsupportedAgent
from agent_session_context.system.agents import (
    ANTIGRAVITY,
    CLAUDE,
    CODEX,
    COPILOT,
    CURSOR,
    GEMINI,
    MACOS_DATA,
    OPENCODE,
    PI,
    QWEN,
    WINDOWS_DATA,
    XDG_CONFIG,
    Agent,
)
from agent_session_context.system.environment import Home
from agent_session_context.text.jsonc import JsonDocument

Switches = Mapping[str, bool]

_SKILL = Path("skills", launch_command.NAME, "SKILL.md")
# Codex starts a server with a minimal environment, in which it would look in the wrong folders.
_FORWARDED_VARIABLES = [
    "AGENT_CONTEXT_DATA_DIR",
    "AGENT_CONTEXT_HOME",
    CLAUDE.folder.variable,
    CODEX.folder.variable,
    "XDG_CACHE_HOME",
    "XDG_CONFIG_HOME",
    "XDG_DATA_HOME",
]


class InstallTarget(NamedTuple):
    """An agent that can be set up. `steps` are what the person must still do after a change."""

    name: str
    title: str
    entries: Callable[[Home, Switches], list[SettingsEntry]]
    aliases: tuple[str, ...] = ()
    steps: tuple[str, ...] = ()
    has_plugin: Callable[[Home], bool] = lambda _: False
    """Whether our plugin, which holds the same entries, is enabled."""


def _claude(home: Home, switches: Switches) -> list[SettingsEntry]:
    settings = _hook_file(home, CLAUDE)
    state = (home.moved(CLAUDE.folder.variable) or home.path) / ".claude.json"
    return [
        Hooks(settings, CLAUDE.name, switches),
        JsonServer(state, {"type": "stdio", **_server()}),
        SkillFile(settings.parent / _SKILL),
    ]


def _has_claude_plugin(home: Home) -> bool:
    settings = _text_or_empty(_hook_file(home, CLAUDE))
    try:
        plugins = JsonDocument(settings).get(("enabledPlugins",), dict)
    except (ValueError, RecursionError):
        return False
    return any(
        is_on and name.startswith(f"{launch_command.NAME}@") for name, is_on in plugins.items()
    )


def _codex(home: Home, switches: Switches) -> list[SettingsEntry]:
    hooks = Hooks(_hook_file(home, CODEX), CODEX.name, switches)
    folder = hooks.path.parent
    trusted: list[str] = []
    with suppress(ValueError, RecursionError):  # reported when that file's own turn comes
        trusted = hooks.trust_keys(_text_or_empty(hooks.path))
    server = {**_server(), "env_vars": _FORWARDED_VARIABLES}
    return [hooks, TomlServer(folder / "config.toml", server, trusted), SkillFile(folder / _SKILL)]


def _cursor(home: Home, switches: Switches) -> list[SettingsEntry]:
    return [JsonServer(CURSOR.settings_in(home) / "mcp.json", {"type": "stdio", **_server()})]


def _gemini(home: Home, switches: Switches) -> list[SettingsEntry]:
    settings = _hook_file(home, GEMINI)
    return [
        Hooks(settings, GEMINI.name, switches, timeout_units=1000, line=_never_failing_line()),
        JsonServer(settings, _server()),
        SkillFile(settings.parent / _SKILL),
    ]


def _qwen(home: Home, switches: Switches) -> list[SettingsEntry]:
    settings = _hook_file(home, QWEN)
    return [
        Hooks(settings, QWEN.name, switches),
        JsonServer(settings, _server()),
        SkillFile(settings.parent / _SKILL),
    ]


def _copilot(home: Home, switches: Switches) -> list[SettingsEntry]:
    folder = COPILOT.settings_in(home)
    return [
        Hooks(_hook_file(home, COPILOT), COPILOT.name, switches, line=_never_failing_line()),
        JsonServer(folder / "mcp-config.json", {"type": "local", **_server(), "tools": ["*"]}),
        SkillFile(folder / _SKILL),
    ]


def _pi(home: Home, switches: Switches) -> list[SettingsEntry]:
    folder = PI.settings_in(home)
    return [
        HookModule(_hook_file(home, PI), PI.name, switches),
        JsonServer(folder / "mcp.json", {**_server(), "exposure": "direct"}),
        SkillFile(folder / _SKILL),
    ]


def _antigravity(home: Home, switches: Switches) -> list[SettingsEntry]:
    return [JsonServer(ANTIGRAVITY.settings_in(home) / "mcp_config.json", _server())]


def _opencode(home: Home, switches: Switches) -> list[SettingsEntry]:
    folder = OPENCODE.settings_in(home)
    plain, commented = folder / "opencode.json", folder / "opencode.jsonc"
    use_plain = not os.path.exists(commented) or f'"{launch_command.NAME}"' in _text_or_empty(plain)
    server = {"type": "local", "command": [*launch_command.program(), "mcp"]}
    return [  # the first one's path names the stored receipt, so it must stay first
        OpenCodeServer(plain if use_plain else commented, server),
        HookModule(_hook_file(home, OPENCODE), OPENCODE.name, switches),
        SkillFile(folder / _SKILL),
    ]


def _claude_desktop(home: Home, switches: Switches) -> list[SettingsEntry]:
    folder = {"darwin": MACOS_DATA, "win32": WINDOWS_DATA}.get(sys.platform, XDG_CONFIG).at(home)
    name = "Claude/claude_desktop_config.json"
    places = [folder / name]
    if sys.platform == "win32":
        # The MSIX package reads the usual file only while it has no private copy.
        packages = home.folder("LOCALAPPDATA", "AppData/Local").glob("Packages/Claude_*")
        places[:0] = [path / "LocalCache/Roaming" / name for path in sorted(packages)]
    return [JsonServer(next(filter(os.path.exists, places), places[0]), _server())]


def _never_failing_line() -> str:
    """Gemini CLI and Copilot CLI take a hook that cannot start for a refusal.

    On Windows they give it to PowerShell, which runs a path in quotes only after `&`.
    """
    return "& {}; exit 0" if sys.platform == "win32" else "{}; exit 0"


def _hook_file(home: Home, agent: Agent) -> Path:
    return agent.settings_in(home) / str(agent.hook_file)


def _text_or_empty(path: Path) -> str:
    try:
        return (files.read(path) or "").removeprefix(files.BOM)
    except ConfigurationError:
        return ""


def _server() -> dict[str, object]:
    command, *arguments = launch_command.program()
    return {"command": command, "args": [*arguments, "mcp"]}


TARGETS = (
    InstallTarget(
        CLAUDE.name, CLAUDE.title, _claude, CLAUDE.aliases, has_plugin=_has_claude_plugin
    ),
    InstallTarget(
        CODEX.name,
        CODEX.title,
        _codex,
        steps=("Run /hooks in Codex and trust our hook. Until then, Codex skips it silently.",),
    ),
    InstallTarget(QWEN.name, QWEN.title, _qwen, QWEN.aliases),
    InstallTarget(GEMINI.name, GEMINI.title, _gemini, GEMINI.aliases),
    InstallTarget(COPILOT.name, COPILOT.title, _copilot, COPILOT.aliases),
    InstallTarget(OPENCODE.name, OPENCODE.title, _opencode, OPENCODE.aliases),
    InstallTarget(PI.name, PI.title, _pi),
    InstallTarget(CURSOR.name, CURSOR.title, _cursor),
    InstallTarget(ANTIGRAVITY.name, ANTIGRAVITY.title, _antigravity),
    InstallTarget("claude-desktop", "Claude Desktop", _claude_desktop),
)


def target_named(name: str) -> InstallTarget:
    """The target with this name or alias. Raises UnsupportedAgent."""
    for target in TARGETS:
        if name.strip().lower() in (target.name, *target.aliases):
            return target
    known = ", ".join(target.name for target in TARGETS)
    raise UnsupportedAgent(
        f'"{name}" is not an agent that can be set up; use one of: {known}. '
        f"Any other MCP client can run `{launch_command.NAME} mcp`"
    )
