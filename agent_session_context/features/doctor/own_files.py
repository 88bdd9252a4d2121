"""Checks our own configuration and databases, and whether the hooks have been failing."""

import os
import re
from collections.abc import Callable, Iterator
from datetime import UTC, datetime
from functools import partial
from pathlib import Path

from agent_session_context.features.coord import schema as coord_schema
from agent_session_context.features.coord.schema import FILE_NAME as COORD_FILE
from agent_session_context.features.doctor.redaction import Discretion
from agent_session_context.features.doctor.values import FileCheck, HookFailure
from agent_session_context.features.gates.guard import Guard
from agent_session_context.features.memory import integrity as memory_integrity
from agent_session_context.features.memory.storage.schema import FILE_NAME as MEMORY_FILE
from agent_session_context.integrations.hooks.failures import recent_failures
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system import folders
from agent_session_context.system.configuration import (
    PROJECT_FILE,
    USER_FILE,
    chosen_mode,
    project_settings,
    user_settings,
)
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy, no_home
from agent_session_context.system.git import checkout_of
from agent_session_context.text.masking import mask
from agent_session_context.text.wording import counted

DATABASES = {MEMORY_FILE: memory_integrity.verify, COORD_FILE: coord_schema.verify_database}
_FEWEST_LOCKED_OUT = 3  # a hook that meets another writer gives up, and the next one makes it good
_CHOSEN_NAME = re.compile(r"\b(modes|probes|entities\.aliases|entities\.patterns)\.[^.\s]+")
_MODE_NAMES = re.compile(r'no mode ".*', re.DOTALL)


def check_own_files(env: Environment, discretion: Discretion) -> Iterator[FileCheck]:
    """Each file that is there, read in the way that the commands and hooks read it."""
    if str(env.data_dir).startswith(folders.NO_HOME):
        yield FileCheck("data folder", str(no_home()))
        return
    projects = list(dict.fromkeys(filter(None, [str(env.cwd), checkout_of(env.cwd)])))
    checks: dict[Path, Callable[[], object]] = {
        env.config_dir / USER_FILE: lambda: user_settings(env) and chosen_mode(env),
        **{Path(folder, PROJECT_FILE): partial(project_settings, folder) for folder in projects},
        **{env.data_dir / name: partial(f, env.data_dir / name) for name, f in DATABASES.items()},
    }
    for path, check in checks.items():
        try:
            if folders.exists(path):
                check()
                yield FileCheck(path.name, None)
        except AgentContextError as error:
            yield FileCheck(path.name, _shareable(str(error), projects, discretion))
    if faults := Guard.load(env.variables, str(env.cwd)).rules.warnings:
        summary = f"{counted(len(faults), 'fault')} in the rule files; `gate list` names them"
        yield FileCheck("gate rules", "; ".join(faults) if discretion.local else summary)


def hook_failures(env: Environment) -> Iterator[HookFailure]:
    """What the hooks have noted of their own failures."""
    for note in recent_failures(env.variables, env.now().timestamp()):
        if note["error"] != DataBusy.__name__ or note["count"] >= _FEWEST_LOCKED_OUT:
            note["last_at"] = datetime.fromtimestamp(note["last_at"], UTC)
            yield HookFailure(**note)


def _shareable(message: str, projects: list[str], discretion: Discretion) -> str:
    """The project's folder, and the names that the person chose, may say whom they work for."""
    if not discretion.local:
        for folder in projects:
            message = message.replace(os.path.join(folder, PROJECT_FILE), PROJECT_FILE)
        message = _MODE_NAMES.sub("no mode of the name in AGENT_CONTEXT_MODE", message)
        message = _CHOSEN_NAME.sub(r"\1.NAME", message)
    return mask(discretion.shortened(message))
