"""What is installed where, for `doctor`."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent_session_context.integrations.install import files
from agent_session_context.integrations.install.entries import Entry, Kind
from agent_session_context.integrations.install.plan import edited
from agent_session_context.integrations.install.targets import TARGETS
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.environment import Environment

State = Literal["installed", "outdated", "absent", "unreadable", "plugin", "doubled"]
_BESIDE_PLUGIN: dict[State, State] = {
    "absent": "plugin",
    "installed": "doubled",
    "outdated": "doubled",
}


@dataclass(frozen=True, slots=True)
class Integration:
    """One thing that `install` adds to one agent. `outdated` means that it would change it.

    `plugin` means that our plugin provides it, and `doubled` that both do.
    """

    agent: str
    kind: Kind
    path: Path
    state: State


def integration_status(env: Environment) -> Iterator[Integration]:
    """The state of every hook, MCP entry and skill, in every home. It writes nothing."""
    for home in env.homes:
        for target in TARGETS:
            changed = _BESIDE_PLUGIN if target.has_plugin(home) else {}
            for entry in target.entries(home, {}):
                state = _state(entry)
                yield Integration(target.name, entry.kind, entry.path, changed.get(state, state))


def _state(entry: Entry) -> State:
    try:
        text = files.read(entry.path)
        if edited(entry.path, text, entry.removed) == text:
            return "absent"
        return "installed" if edited(entry.path, text, entry.added) == text else "outdated"
    except ConfigurationError:
        return "unreadable"
