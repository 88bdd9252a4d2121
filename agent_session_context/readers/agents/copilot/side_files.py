"""The files beside a Copilot CLI session's events: its title, and its to-do list."""

import json
import re
from pathlib import Path
from textwrap import dedent

from agent_session_context.model.messages import PlanItem
from agent_session_context.readers.parsing.tools import plan_items
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.readers.storage.sqlite import Database, TableRows, read_database

_FIELD = re.compile(r"^(\w+):[ \t]*(.*)((?:\n(?:[ \t].*)?$)*)", re.MULTILINE)
_TODOS = "SELECT title, status FROM todos ORDER BY rowid"


def workspace_fields(path: Path) -> dict[str, str]:
    """The flat `key: value` lines of `workspace.yaml`. A YAML library would slow every listing."""
    text = (read_bytes(path) or b"").decode("utf-8-sig", "replace").replace("\r\n", "\n")
    return {key: _scalar(value.strip(), more) for key, value, more in _FIELD.findall(text)}


def todo_list(path: Path) -> tuple[PlanItem, ...] | None:
    """The list as it stands, or None if none is kept. Raises SessionNotFound or UnreadableStore."""

    def read(database: Database) -> tuple[PlanItem, ...] | None:
        if not database.has("todos", "title", "status"):
            return None
        rows = database.query(_TODOS)
        return plan_items([{"title": title, "status": status} for title, status in rows])

    return read_database(path, read)


def todo_rows(path: Path) -> list["TableRows"]:
    """The rows behind `todo_list`. Raises SessionNotFound or UnreadableStore."""
    return read_database(path, lambda database: list(database.table_rows("todos", "1")))


def _scalar(value: str, further_lines: str) -> str:
    if value.startswith(("|", ">")):
        return dedent(further_lines).strip()
    value = " ".join([value, *further_lines.split()])
    if value.startswith("'"):
        return value[1:].removesuffix("'").replace("''", "'")
    if value.startswith('"'):
        try:
            return str(json.loads(value)).encode(errors="replace").decode()
        except ValueError:
            return value.strip('"')
    return "" if value in ("null", "~") else value
