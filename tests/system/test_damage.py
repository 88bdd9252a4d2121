"""Damage inside a value, which SQLite does not notice, is told from a bug."""

import shutil
import sqlite3
from contextlib import closing
from pathlib import Path

import pytest

import agent_session_context as asc
from agent_session_context.features.coord import schema as coord_schema
from agent_session_context.features.memory.storage import database as memory_database
from agent_session_context.system.environment import Environment

TESTS = Path(__file__).parents[1]
BAD_BYTE = "CAST(CAST('zebracorn' AS BLOB) || x'ff' AS TEXT)"


def spoil(path, script):
    with closing(sqlite3.connect(path)) as database:
        database.executescript(script)


@pytest.fixture
def data(cli, monkeypatch):
    cli("memory", "add", "Staging is slow")
    monkeypatch.setenv("AGENT_NAME", "claude")
    monkeypatch.setenv("AGENT_SESSION_ID", "one")
    cli("coord", "finding", "add", "A leak")
    return Environment.load().data_dir


@pytest.mark.parametrize(
    ("name", "line", "script"),
    [
        ("memory.db", "memory list", f"UPDATE facts SET text = {BAD_BYTE}"),
        ("memory.db", "memory export", f"UPDATE evidence SET quote = {BAD_BYTE}"),
        ("memory.db", "memory list", "UPDATE facts SET files = '[zebracorn'"),
        ("memory.db", "memory list", "UPDATE facts SET last_at = 1e300"),
        ("memory.db", "memory list", "ALTER TABLE facts RENAME COLUMN flag TO flog"),
        ("memory.db", "memory search slow", "DROP TABLE words_config"),
        ("coord.db", "coord finding list", f"UPDATE findings SET text = {BAD_BYTE}"),
        ("coord.db", "coord finding list", "UPDATE findings SET severity = 'zebracorn'"),
        ("coord.db", "coord finding list", "UPDATE findings SET created_at = 1e17"),
        ("coord.db", "coord task add Go", "UPDATE sessions SET process = 'zebracorn'"),
        ("coord.db", "coord task add More", "DROP TABLE tasks"),
    ],
)
def test_damage_is_named_and_not_quoted(cli, data, name, line, script):
    spoil(data / name, script)
    error = cli(*line.split(), code=1).err
    assert f"{name} is damaged" in error
    report = cli("doctor", "--agent", "pi", code=3)
    assert f"{name} has a fault" in report.err
    assert "zebracorn" not in error + report.out


def test_a_value_that_breaks_only_the_view_is_damage_too(cli, data):
    [fact] = cli.json("memory", "list")["facts"]
    spoil(data / "memory.db", "UPDATE evidence SET origin = 'other'")
    assert "evidence.origin" in cli("memory", "why", fact["id"], code=1).err


def test_doctor_finds_words_that_disagree_with_their_index(cli, data):
    spoil(data / "memory.db", "UPDATE words_content SET c0 = 'other words'")
    assert "memory.db has a fault" in cli("doctor", "--agent", "pi", code=3).err


def test_a_bad_byte_in_the_schema_is_damage(cli, data):
    path = data / "memory.db"
    spoil(path, "PRAGMA wal_checkpoint(TRUNCATE)")
    path.write_bytes(path.read_bytes().replace(b"CREATE TABLE keys", b"CREATE T\xffBLE keys"))
    assert "memory.db is damaged" in cli("memory", "list", code=1).err


def test_the_status_outlives_damage_and_prints_no_control_character(cli, data):
    spoil(data / "coord.db", "UPDATE findings SET author = char(27) || '[2J'")
    assert "\x1b" not in cli("coord", "status").out
    spoil(data / "coord.db", f"UPDATE findings SET text = {BAD_BYTE}")
    assert "coord.db is damaged" in cli("coord", "status", code=3).err


def test_a_bug_over_a_sound_database_keeps_its_traceback(data):
    with (
        asc.open_memory() as memory,
        pytest.raises(sqlite3.OperationalError, match="no such column"),
        memory.database.reading() as connection,
    ):
        connection.execute("SELECT mistyped FROM facts")


@pytest.mark.parametrize(
    "change",
    [
        "passages SET at = 1e300",
        "sessions SET uid = 5",
        "passages SET turn = x'ff'",
        "passages SET part = -9",
        "sessions SET details = json_set(details, '$.title', 5)",
        "sessions SET details = json_set(details, '$.agent', 'claudd')",
    ],
)
def test_a_search_starts_a_damaged_index_afresh(cli, claude_session, change):
    claude_session.prompt("walrus")
    spoil(cli.json("index")["path"], f"UPDATE {change}")
    found = cli("search", "walrus")
    assert "walrus" in found.out
    assert "a new one was started" in found.err


@pytest.mark.parametrize(
    ("verify", "pattern"),
    [(memory_database.verify, "memory/stores/*.db"), (coord_schema.verify_database, "coord/*.db")],
)
def test_what_earlier_releases_stored_is_sound(tmp_path, verify, pattern):
    copies = [shutil.copy(path, tmp_path) for path in TESTS.glob(pattern)]
    assert copies
    for copy in copies:
        verify(copy)
