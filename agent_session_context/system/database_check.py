"""Checks all of a database of ours: its pages, its tables, and the value in each cell.

It reads everything, so it runs only for `doctor` and once something has gone wrong.
"""

import os
import sqlite3
from collections.abc import Iterator, Mapping, Sequence
from contextlib import closing
from itertools import chain
from typing import Annotated, Any, NamedTuple

import msgspec

from agent_session_context.system.database import damaged, explained, in_memory, open_read_only

Time = Annotated[float, msgspec.Meta(ge=-62_135_596_800, lt=253_402_300_800)]
"""Epoch seconds that a datetime can hold."""

_DECLARED_TYPES = {"TEXT": str, "INTEGER": int, "REAL": Time, "BLOB": bytes}
_TABLES = "SELECT name FROM sqlite_master WHERE sql LIKE 'CREATE TABLE%'"
_FULL_TEXT_TABLES = "SELECT name FROM sqlite_master WHERE sql LIKE '%USING fts5(%'"


class Json(NamedTuple):
    """The type of a column whose text is JSON of this shape."""

    shape: Any


def verify(
    path: str | os.PathLike[str],
    steps: Sequence[Sequence[str]],
    types: Mapping[str, Any],
    contradictions: Mapping[str, str],
) -> None:
    """Raise DataDamaged, which quotes nothing that is stored, or what `open_read_only` raises.

    `types` gives, by `table.column`, a msgspec type or a `Json` that is narrower than the declared
    type; a REAL is a time. `contradictions` gives, by its description, a query that finds no row.
    """
    if (connection := open_read_only(path, steps)) is None:
        return
    with closing(connection), explained(path):
        connection.text_factory = _strict_text
        try:
            connection.execute("BEGIN")
            faults = chain(
                _structure_faults(connection, steps),
                _cell_faults(connection, types),
                (name for name, query in contradictions.items() if _finds(connection, query)),
            )
            fault = next(faults, None)
        except UnicodeDecodeError:
            fault = "a text is not UTF-8"
        except sqlite3.Error as error:
            if getattr(error, "sqlite_errorname", None) != "SQLITE_ERROR":
                raise
            fault = "a table cannot be read"
    if fault:
        raise damaged(path, fault)


def _strict_text(stored: bytes) -> str:
    """The default decoder's error would quote the text."""
    return stored.decode()


def _finds(connection: sqlite3.Connection, query: str) -> bool:
    return connection.execute(query).fetchone() is not None


def _structure_faults(
    connection: sqlite3.Connection, steps: Sequence[Sequence[str]]
) -> Iterator[str]:
    (version,) = connection.execute("PRAGMA user_version").fetchone()
    with closing(in_memory(steps[:version])) as sound:
        found = _definitions(connection)
        for name, definition in _definitions(sound).items():
            if found.get(name) != definition:
                yield f"the definition of {name} is missing or altered"
    if connection.execute("PRAGMA integrity_check(1)").fetchone() != ("ok",):
        yield "it fails SQLite's integrity check"
    if _finds(connection, "PRAGMA foreign_key_check"):
        yield "a row refers to one that is missing"
    for (table,) in connection.execute(_FULL_TEXT_TABLES).fetchall():
        with closing(sqlite3.connect(":memory:")) as copy:  # FTS5's own check counts as a write
            connection.backup(copy)
            copy.execute(f"INSERT INTO {table} ({table}) VALUES ('integrity-check')")


def _definitions(connection: sqlite3.Connection) -> dict[str, str]:
    """Those of our own statements. FTS5 quotes the names of its tables, which are its business."""
    query = """SELECT name, CAST(sql AS TEXT) FROM sqlite_master
        WHERE sql NOT LIKE 'CREATE TABLE ''%'"""
    return {name: "".join(sql.split()) for name, sql in connection.execute(query)}


def _cell_faults(connection: sqlite3.Connection, types: Mapping[str, Any]) -> Iterator[str]:
    for (table,) in connection.execute(_TABLES).fetchall():
        columns = connection.execute("SELECT name, type, pk FROM pragma_table_info(?)", [table])
        for column, declared, is_key in columns.fetchall():
            wanted = types.get(f"{table}.{column}") or _DECLARED_TYPES.get(declared, Any)
            query = f'SELECT "{column}" FROM "{table}" WHERE {is_key} OR "{column}" NOT NULL'
            if not all(_is_of_type(value, wanted) for (value,) in connection.execute(query)):
                yield f"{table}.{column} holds a value that we never write"


def _is_of_type(value: Any, wanted: Any) -> bool:
    try:
        if isinstance(wanted, Json):
            msgspec.json.decode(msgspec.convert(value, str), type=wanted.shape)
        else:
            msgspec.convert(value, wanted, builtin_types=(bytes,))
    except (ValueError, msgspec.MsgspecError, RecursionError):
        return False
    return True
