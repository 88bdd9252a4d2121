"""One-time permissions to run a blocked command.

Each is a file named after its command's digest. Renaming a file succeeds for only one process, so
using an allowance needs no lock.
"""

import hashlib
import json
import uuid
from contextlib import suppress
from datetime import datetime, timedelta
from pathlib import Path

from agent_session_context.features.gates.values import AllowanceRefused
from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.environment import Environment
from agent_session_context.system.files import replace_file

FOLDER = "gate-allowances"
DEFAULT_MINUTES = 10
LONGEST_MINUTES = 24 * 60
_VERSION = 1


def allow_once(command: str, minutes: int, env: Environment, *, at_terminal: bool) -> datetime:
    """Allow the command once, and return when that expires.

    Raises AllowanceRefused or DataUnwritable.
    """
    _require_person(env, at_terminal=at_terminal)
    check_data_path(env.data_dir / FOLDER, env)
    expires_at = env.now() + timedelta(minutes=minutes)
    record = {"version": _VERSION, "expires_at": expires_at.isoformat()}
    for path in (env.data_dir / FOLDER).glob("*.json"):
        if not _is_live(path, env.now()):
            with suppress(OSError):
                path.unlink()
    replace_file(_path_of(command, env), json.dumps(record).encode())
    return expires_at


def redeem(command: str, env: Environment, call_id: str = "") -> bool:
    """Whether the command had an allowance, which from now on holds only for this call.

    A hook that is registered twice is asked about one call twice, and must answer alike.
    """
    path = _path_of(command, env)
    used = path.with_stem(f"{path.stem}-{_digest(call_id or uuid.uuid4().hex)}")
    with suppress(OSError):
        if _is_live(path, env.now()):
            path.replace(used)
    return _is_live(used, env.now())


def _require_person(env: Environment, *, at_terminal: bool) -> None:
    advice = "only a person can allow a command, so run this in a terminal of your own"
    for agent in AGENTS:
        for name in filter(env.variable, (*agent.id_variables, *agent.markers)):
            raise AllowanceRefused(f"this is {agent.title}'s shell ({name} is set); {advice}")
    if not at_terminal:
        raise AllowanceRefused(f"there is no terminal here; {advice}")


def _path_of(command: str, env: Environment) -> Path:
    return env.data_dir / FOLDER / f"{_digest(command.strip())}.json"


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode(errors="surrogatepass")).hexdigest()


def _is_live(path: Path, now: datetime) -> bool:
    try:
        record = json.loads(path.read_bytes()) if path.is_file() else {}
        return record["version"] == _VERSION and now < datetime.fromisoformat(record["expires_at"])
    except (OSError, ValueError, KeyError, TypeError):
        return False
