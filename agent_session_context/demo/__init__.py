"""A small bundled home, so that a machine with no agent on it can show the real pipeline."""

import atexit
import os
import shutil
from collections.abc import Mapping
from datetime import UTC, datetime
from pathlib import Path

from agent_session_context.system.agents import SESSION_VARIABLES
from agent_session_context.system.environment import Environment, Home
from agent_session_context.system.folders import DATA_VARIABLE

HOME = Path(__file__).parent / "home"
PROJECT = Path("/home/dev/shop")
FILES = Path(__file__).parent / "project"
"""Stands in for the project's folder, which does not exist."""
CLOCK = datetime(2026, 12, 3, 17, 0, tzinfo=UTC)


def demo_environment(variables: Mapping[str, str]) -> Environment:
    """The demo's home, project and clock. Variables that name a session are left out."""
    kept = {name: value for name, value in variables.items() if name not in SESSION_VARIABLES}
    kept[DATA_VARIABLE] = _throw_away_folder(variables)
    return Environment((Home(HOME),), kept, PROJECT, CLOCK, demo=True)


def _throw_away_folder(variables: Mapping[str, str]) -> str:
    """Only a name, so that the demo runs where nothing can be written."""
    temporary = variables.get("TMPDIR") or variables.get("TEMP") or "/tmp"
    folder = os.path.join(temporary, f"agent-context-demo-{os.urandom(8).hex()}")
    atexit.register(shutil.rmtree, folder, ignore_errors=True)
    return folder
