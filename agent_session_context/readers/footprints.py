"""Tells that an agent was never used in a home, without the cost of loading its reader."""

import os
from typing import NamedTuple

from agent_session_context.system.environment import Home


class Footprint(NamedTuple):
    """An agent has no store unless one of these folders is there, or one of these variables set."""

    folders: tuple[str, ...]
    variables: tuple[str, ...] = ()


# An agent that is not here, such as one that keeps sessions in projects, is always asked.
FOOTPRINTS = {
    "claude": Footprint((".claude",), ("CLAUDE_CONFIG_DIR",)),
    "codex": Footprint((".codex",), ("CODEX_HOME",)),
    "devin": Footprint(
        (".local/share/devin", "Library/Application Support/devin", "AppData/Roaming/devin"),
        ("CHISEL_SESSION_DB", "XDG_DATA_HOME", "APPDATA"),
    ),
    "opencode": Footprint((".local/share/opencode",), ("OPENCODE_DB", "XDG_DATA_HOME")),
    "grok": Footprint((".grok",), ("GROK_HOME",)),
    "antigravity": Footprint((".gemini",)),
    "cursor": Footprint(
        (
            ".cursor",
            ".config/cursor",
            ".config/Cursor",
            "Library/Application Support/Cursor",
            "AppData/Roaming/Cursor",
        ),
        (
            "CURSOR_CONFIG_DIR",
            "CURSOR_DATA_DIR",
            "VSCODE_PORTABLE",
            "VSCODE_APPDATA",
            "XDG_CONFIG_HOME",
            "APPDATA",
        ),
    ),
    "gemini": Footprint((".gemini", ".cache/.gemini"), ("GEMINI_CLI_HOME",)),
    "qwen": Footprint((".qwen",), ("QWEN_HOME", "QWEN_RUNTIME_DIR")),
    "copilot": Footprint((".copilot",), ("COPILOT_HOME",)),
    "pi": Footprint(
        (".pi",), ("PI_CODING_AGENT_DIR", "PI_CODING_AGENT_SESSION_DIR", "PI_SESSION_FILE")
    ),
    "amp": Footprint((".local/share/amp",), ("XDG_DATA_HOME",)),
}


def may_have_store(agent: str, home: Home) -> bool:
    """False only if the agent's reader would find nothing in the home, not even a failure."""
    footprint = FOOTPRINTS.get(agent)
    if footprint is None or any(name in home.variables for name in footprint.variables):
        return True
    return not all(_is_absent(os.path.join(home.path, folder)) for folder in footprint.folders)


def _is_absent(path: str) -> bool:
    try:
        os.lstat(path)
    except OSError as error:
        return isinstance(error, FileNotFoundError)  # any other fault is the reader's to report
    return False
