"""Small, disposable notes between runs: probes' output, and the skills that a session has had."""

from contextlib import suppress

import msgspec

from agent_session_context.readers.folder_guard import check_data_path
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataUnwritable
from agent_session_context.system.files import replace_file

_MOST_ENTRIES = 200


class Entry(msgspec.Struct):
    """Lines, and when they were noted."""

    at: float
    lines: list[str]


class Recent:
    """The latest entries under one name. What cannot be read or written is done without."""

    def __init__(self, env: Environment, name: str) -> None:
        self._env = env
        self._path = env.cache_dir / f"{name}-v1.json"

    def get(self, key: str) -> Entry | None:
        """What was last noted under a key."""
        return self._entries().get(key)

    def put(self, key: str, lines: list[str]) -> None:
        """Note lines, in place of any earlier ones."""
        others = [pair for pair in self._entries().items() if pair[0] != key]
        entries = dict([*others, (key, Entry(self._env.now().timestamp(), lines))][-_MOST_ENTRIES:])
        with suppress(DataUnwritable, UnicodeError):
            check_data_path(self._path, self._env)
            replace_file(self._path, msgspec.json.encode(entries))

    def _entries(self) -> dict[str, Entry]:
        try:
            return msgspec.json.decode(self._path.read_bytes(), type=dict[str, Entry])
        except (OSError, ValueError):
            return {}
