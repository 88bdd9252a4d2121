"""`doctor` names what has made the hooks go quiet."""

import json
import os
import sqlite3
import sys
from contextlib import closing
from types import SimpleNamespace

import pytest

from agent_session_context.integrations.hooks import failures, handlers
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.system.database import explained
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataBusy
from tests.support.hooks import send_event

STOP = {"hook_event_name": "Stop"}


def put(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_text(text)
    return path


def checkup(cli, *options, code=0):
    return cli.json("doctor", "--agent", "pi", *options, code=code)


def faults(cli, *options):
    files = checkup(cli, *options, code=3)["own_files"]
    return {file["name"]: file["fault"] for file in files if file["fault"]}


@pytest.fixture
def config():
    return Environment.load().config_dir / "config.yml"


@pytest.fixture
def notes():
    return Environment.load().data_dir / failures.FOLDER


@pytest.fixture
def stop_with(monkeypatch):
    """Runs the hook with one handler, which raises the error if one is given."""

    def run(error=None):
        def handle(event, room):
            if error:
                raise error

        monkeypatch.setitem(sys.modules, "stand_in", SimpleNamespace(handle=handle))
        monkeypatch.setattr(handlers, "HANDLERS", [handlers.Handler("Stop", "stand_in")])
        assert send_event(monkeypatch, STOP, "claude") == 0

    return run


def test_sound_files_are_listed(cli, config, claude_session, monkeypatch):
    put(config, "memory: {exclude: [~/clients]}")
    claude_session.prompt("Always use pnpm, not npm.")
    event = {"hook_event_name": "SessionStart", "session_id": claude_session.id}
    send_event(monkeypatch, event, "claude")
    report = checkup(cli)
    names = ("config.yml", "memory.db", "coord.db")
    assert report["own_files"] == [{"name": name, "fault": None} for name in names]
    assert report["hook_failures"] == []


def test_a_mistyped_key_is_named_until_it_is_mended(cli, config, monkeypatch):
    put(config, "memory:\n  exlude: [~/clients]\n")
    for _ in range(2):
        send_event(monkeypatch, STOP, "codex")
    assert faults(cli) == {
        "config.yml": "~/.config/agent_context/config.yml: memory.exlude is not a known setting"
    }
    printed = cli("doctor", code=3).out
    assert "Stop learn: ConfigurationError" in printed
    assert "2 times" in printed

    put(config, "memory:\n  exclude: [~/clients]\n")
    send_event(monkeypatch, STOP, "codex")
    assert checkup(cli)["hook_failures"] == []


@pytest.mark.parametrize("name", ["memory.db", "coord.db"])
def test_a_corrupt_database_is_named(cli, name):
    put(Environment.load().data_dir / name, "something else" * 100)
    assert "is damaged" in faults(cli)[name]


def test_faults_name_no_project(cli, home, config, monkeypatch):
    put(config, "entities: {aliases: {zebracorn: 5}}")
    put(config.with_name("gates.toml"), "zebracorn")
    monkeypatch.chdir(put(home / "zebracorn/.agent-context.yml", "summarise: {}").parent)
    found = faults(cli)
    assert set(found) == {"config.yml", ".agent-context.yml", "gate rules"}
    assert "zebracorn" not in str(found)
    assert "aliases.zebracorn" in faults(cli, "--include-local")["config.yml"]


def test_a_mode_that_is_not_defined_is_a_fault(cli, config, monkeypatch):
    put(config, "modes: {zebracorn: {}}")
    monkeypatch.setenv("AGENT_CONTEXT_MODE", "zebra")
    assert faults(cli)["config.yml"].endswith("has no mode of the name in AGENT_CONTEXT_MODE")


def test_an_old_sqlite_is_named_by_doctor_and_by_the_statement_that_it_refuses(cli, monkeypatch):
    monkeypatch.setattr(sqlite3, "sqlite_version_info", (3, 34, 1))
    assert "SQLite 3.35 or later" in checkup(cli, code=3)["installation"]["sqlite_fault"]
    with (
        closing(sqlite3.connect(":memory:")) as connection,
        pytest.raises(ConfigurationError, match=r"3\.35"),
        explained("memory.db"),
    ):
        connection.execute("SELECT 1 AS one RETURNING one")


def test_a_bug_is_noted_without_its_message_and_outlasts_a_success(cli, notes, stop_with):
    for _ in range(20):
        stop_with(KeyError("zebracorn"))
    stop_with()
    [note] = notes.iterdir()
    assert json.loads(note.read_text())["version"] == 1
    assert "zebracorn" not in note.read_text()
    [failure] = checkup(cli)["hook_failures"]
    assert (failure["error"], failure["count"]) == ("KeyError", 20)
    assert failure["place"].startswith(os.path.join("integrations", "hooks", "entry.py:"))


def test_input_that_cannot_be_read_is_noted(cli, monkeypatch):
    send_event(monkeypatch, ["not", "an", "event"], "claude")
    assert [failure["handler"] for failure in checkup(cli)["hook_failures"]] == ["input"]


def test_a_lock_is_a_failure_only_if_it_lasts(cli, stop_with):
    counts = []
    for _ in range(3):
        stop_with(DataBusy())
        counts.append(len(checkup(cli)["hook_failures"]))
    assert counts == [0, 0, 1]


@pytest.mark.parametrize("change", [{"last_at": 0}, {"version": 2}, {"count": "x"}])
def test_an_old_later_or_damaged_note_is_passed_over(cli, notes, stop_with, change):
    stop_with(KeyError())
    [note] = notes.iterdir()
    note.write_text(json.dumps(json.loads(note.read_text()) | change))
    assert checkup(cli)["hook_failures"] == []
