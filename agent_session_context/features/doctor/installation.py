"""What this program runs on."""

import os
import platform
import re
import sqlite3
from contextlib import closing
from importlib import metadata
from pathlib import Path

from agent_session_context.features.doctor.redaction import Discretion
from agent_session_context.features.doctor.values import Installation
from agent_session_context.system.database import outdated_sqlite
from agent_session_context.system.environment import Environment
from agent_session_context.system.version import VERSION

_DISTRIBUTION = "agent-session-context"
_DEVELOPMENT_EXTRAS = ("lint", "test")
_OPTIONAL_REQUIREMENT = re.compile(r"""(?P<package>[\w.-]+).*extra == ['"](?P<extra>[\w-]+)""")


def check_installation(env: Environment, discretion: Discretion) -> Installation:
    """Versions, extras and the data folder. It imports no extra and writes no file."""
    return Installation(
        version=VERSION,
        python=platform.python_version(),
        platform=f"{platform.system()} {platform.machine()}",
        sqlite=sqlite3.sqlite_version,
        fts5=_has_fts5(),
        extras=_extras(),
        data_folder=discretion.shortened(env.data_dir),
        data_folder_writable=_is_writable(env.data_dir),
        sqlite_fault=outdated_sqlite(),
    )


def _has_fts5() -> bool:
    with closing(sqlite3.connect(":memory:")) as database:
        try:
            database.execute("CREATE VIRTUAL TABLE probe USING fts5(text)")
        except sqlite3.OperationalError:
            return False
    return True


def _extras() -> dict[str, bool]:
    """Taken from the package's own metadata, so that a new extra needs no entry here."""
    requirements = metadata.requires(_DISTRIBUTION) if _is_installed(_DISTRIBUTION) else None
    extras: dict[str, bool] = {}
    for found in filter(None, map(_OPTIONAL_REQUIREMENT.match, requirements or ())):
        if (extra := found["extra"]) not in _DEVELOPMENT_EXTRAS:
            extras[extra] = extras.get(extra, True) and _is_installed(found["package"])
    return extras


def _is_installed(package: str) -> bool:
    try:
        metadata.distribution(package)
    except metadata.PackageNotFoundError:
        return False
    return True


def _is_writable(folder: Path) -> bool:
    """A folder that is not there yet can be made if the nearest one above it can be written."""
    nearest = next((path for path in (folder, *folder.parents) if os.path.lexists(path)), folder)
    return os.path.isdir(nearest) and os.access(nearest, os.W_OK | os.X_OK)
