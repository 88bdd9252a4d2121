"""The few values that are taken from an agent's own settings."""

from datetime import timedelta
from pathlib import Path

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.text import jsonc

_AS_GOOD_AS_FOREVER = 1_000_000  # days; a date much further off cannot be represented


def setting(path: Path, *keys: str) -> object:
    """The value that the keys lead to in a JSON file, which may have comments, or else None.

    Raises UnreadableStore if the file is there and is not JSON.
    """
    try:
        value: object = jsonc.loads(read_bytes(path) or b"")
    except (ValueError, RecursionError) as error:
        raise UnreadableStore(f"{path} is not valid JSON ({error})") from None
    for key in keys:
        value = value.get(key) if isinstance(value, dict) else None
    return value


def days_kept(days: object, path: Path) -> timedelta | None:
    """A number of days that `path` sets, as a time. None is for ever. Raises UnreadableStore."""
    if isinstance(days, bool) or not isinstance(days, int | float) or not days >= 0:
        raise UnreadableStore(f"{path} keeps sessions for {days!r}, which is no length of time")
    return timedelta(days=days) if days < _AS_GOOD_AS_FOREVER else None
