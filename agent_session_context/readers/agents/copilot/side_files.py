"""The files beside a Copilot CLI session's events: its title, and its to-do list."""

from pathlib import Path

import yaml

from agent_session_context.model.messages import PlanItem
from agent_session_context.readers.parsing.tools import plan_items
from agent_session_context.readers.storage.documents import read_bytes
from agent_session_context.readers.storage.sqlite import Database, TableRows, read_database

_LARGEST_WORKSPACE = 64 << 10
_YAML_LOADER = getattr(yaml, "CBaseLoader", yaml.BaseLoader)
_TODOS = "SELECT title, status FROM todos ORDER BY rowid"


def workspace_fields(path: Path) -> dict[str, str]:
    """The top-level texts of `workspace.yaml`; none if it is damaged."""
    content = (read_bytes(path, _LARGEST_WORKSPACE) or b"").decode("utf-8-sig", "replace")
    # Loading would recurse in C, without a limit, on a deeply nested file. Events do not.
    items: list[str] = []
    depth = 0
    try:
        for event in yaml.parse(content, _YAML_LOADER):
            if depth == 1 and isinstance(event, yaml.NodeEvent):
                items.append(_text_of(event))
            depth += isinstance(event, yaml.CollectionStartEvent)
            depth -= isinstance(event, yaml.CollectionEndEvent)
    except yaml.YAMLError:
        return {}
    return dict(zip(items[::2], items[1::2], strict=False))


def _text_of(event: yaml.NodeEvent) -> str:
    if not isinstance(event, yaml.ScalarEvent):
        return ""
    return "" if not event.style and event.value in ("null", "~") else event.value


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
