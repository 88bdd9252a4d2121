"""The name under which a project's facts, sessions and events are stored."""

import sqlite3

from agent_session_context.features.memory.storage.schema import key_of
from agent_session_context.text.masking import mask_path

_IS_KNOWN = """SELECT 1 FROM facts WHERE project = :name
    UNION ALL SELECT 1 FROM sessions WHERE project = :name
    UNION ALL SELECT 1 FROM forgotten WHERE key = :key"""


def stored_name(connection: sqlite3.Connection, folder: str) -> str:
    """The folder's masked path, unless an earlier release stored it in clear.

    Ids, verdicts and what was forgotten are all keyed by the name, so it cannot be changed.
    """
    if (masked := mask_path(folder)) == folder:
        return folder
    wanted = {"name": folder, "key": key_of("project", folder)}
    return folder if connection.execute(_IS_KNOWN, wanted).fetchone() else masked
