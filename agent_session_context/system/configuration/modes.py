"""Which named mode is chosen."""

from typing import TYPE_CHECKING

from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.configuration import USER_FILE, user_settings
from agent_session_context.system.environment import Environment

if TYPE_CHECKING:
    from agent_session_context.system.configuration.settings import Mode

MODE_VARIABLE = "AGENT_CONTEXT_MODE"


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
