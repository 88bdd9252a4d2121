"""Choose the variables that a backend may see."""

import os
from collections.abc import Iterable, Mapping
from fnmatch import fnmatchcase
from pathlib import Path

_SYSTEM = ("HOME", "PATH", "USER", "LOGNAME", "TMPDIR", "LANG", "LC_*", "XDG_*")
_KEYRING = ("DBUS_SESSION_BUS_ADDRESS",)
_PROXIES = ("HTTP_PROXY", "HTTPS_PROXY", "ALL_PROXY", "NO_PROXY")
_CERTIFICATES = ("SSL_CERT_FILE", "SSL_CERT_DIR", "NODE_EXTRA_CA_CERTS", "NODE_USE_SYSTEM_CA")
# A CLI from npm may be started through a version manager's shim.
_NODE_MANAGERS = ("VOLTA_HOME", "ASDF_DATA_DIR", "ASDF_NODEJS_VERSION", "MISE_DATA_DIR")
_ALWAYS = (
    *_SYSTEM,
    *_KEYRING,
    *_PROXIES,
    *(name.lower() for name in _PROXIES),
    *_CERTIFICATES,
    *_NODE_MANAGERS,
)
# The child runs in another folder, where a relative path would mean something else.
_PATHS = (
    "CLAUDE_CONFIG_DIR",
    "CLAUDE_SECURESTORAGE_CONFIG_DIR",
    "CODEX_HOME",
    "CODEX_SQLITE_HOME",
    "GOOGLE_APPLICATION_CREDENTIALS",
)


def minimal_environment(env: Mapping[str, str], wanted: Iterable[str]) -> dict[str, str]:
    """Return what any CLI needs from `env`, and the names that match the `wanted` patterns."""
    patterns = (*_ALWAYS, *wanted)
    chosen = {"HOME": str(home_folder(env)), "PATH": os.defpath}
    for name, value in env.items():
        if value and any(fnmatchcase(name, pattern) for pattern in patterns):
            chosen[name] = os.path.abspath(value) if name in _PATHS else value
    return chosen


def home_folder(env: Mapping[str, str]) -> Path:
    """Return the home folder that `env` names, or else the user's."""
    return Path(env.get("HOME") or Path.home())
