"""The user's configuration file and a project's. Pydantic and YAML load only if one exists."""

import os
from pathlib import Path
from typing import TYPE_CHECKING

from agent_session_context.model.errors import ConfigurationError, UnreadableStore
from agent_session_context.system import folders
from agent_session_context.system.environment import Environment

if TYPE_CHECKING:
    from agent_session_context.system.configuration.settings import ProjectSettings, UserSettings

PROJECT_FILE = ".agent-context.yml"
USER_FILE = "config.yml"


def user_settings(env: Environment) -> "UserSettings | None":
    """The user's settings, or None if there is no file. Raises ConfigurationError."""
    path = env.config_dir / USER_FILE
    try:
        if env.isolated or not folders.exists(path):
            return None
    except UnreadableStore as error:
        raise ConfigurationError(str(error)) from error
    from agent_session_context.system.configuration.loading import load
    from agent_session_context.system.configuration.settings import UserSettings

    return load(path, UserSettings)


def project_settings(project: str | None) -> "ProjectSettings | None":
    """A project's settings, or None if it has no file. Raises ConfigurationError."""
    if not (project and os.path.isabs(project) and os.path.lexists(Path(project, PROJECT_FILE))):
        return None
    from agent_session_context.system.configuration.loading import load
    from agent_session_context.system.configuration.settings import ProjectSettings

    return load(Path(project, PROJECT_FILE), ProjectSettings, inside=project)
