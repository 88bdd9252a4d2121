"""Nothing that we write lands in an agent's store, by whatever way it is named."""

import json
import os
import shutil
import sys

import pytest

from tests.support.cli import spawn
from tests.support.recordings import fingerprint
from tests.support.sessions import PROJECT, ClaudeSession

pytestmark = pytest.mark.skipif(sys.platform == "win32", reason="needs links")

RULE = "Always use pnpm, never npm."
TO_A_FILE = ["export -f markdown --output", "memory export --output"]
TO_A_FOLDER = ["export --all --output", "memory export --obsidian"]
each_file_writer = pytest.mark.parametrize("writer", TO_A_FILE)
each_writer = pytest.mark.parametrize("writer", TO_A_FILE + TO_A_FOLDER)


@pytest.fixture(autouse=True)
def session(claude_session):
    claude_session.prompt(RULE)
    claude_session.reply("Understood")
    return claude_session


@pytest.fixture
def other(home):
    """A session that is not the one being exported."""
    older = ClaudeSession(home, "older-session")
    older.prompt("Hello")
    return older


@pytest.fixture
def refused(cli, home, tmp_path):
    def check(writer, target, reason="only ever read"):
        before = fingerprint(home), fingerprint(tmp_path)
        assert reason in cli(*writer.split(), target, code=1).err
        assert (fingerprint(home), fingerprint(tmp_path)) == before

    return check


@each_writer
@pytest.mark.parametrize(
    "target",
    [
        ".claude/projects/new",
        ".claude/settings.json",
        ".claude.json",
        ".codex/sessions/a",
        "link/a",
    ],
)
def test_a_place_in_a_store(writer, target, home, session, refused):
    (home / "link").symlink_to(session.path.parent)
    refused(writer, target)


@each_file_writer
@pytest.mark.parametrize("link", [None, os.symlink, os.link])
def test_a_transcript_by_any_name(writer, link, other, home, refused):
    if link:
        link(other.path, home / "notes.md")
    refused(writer, home / "notes.md" if link else other.path)


@each_writer
def test_a_project_folder_that_was_moved_and_linked(writer, session, tmp_path, refused):
    shutil.move(session.path.parent, tmp_path / "disk")
    session.path.parent.symlink_to(tmp_path / "disk")
    refused(writer, session.path.parent / "new")
    refused(writer, tmp_path / "disk" / "new")


@each_file_writer
def test_a_transcript_in_a_home_that_was_not_named(writer, tmp_path, refused):
    elsewhere = ClaudeSession(tmp_path)
    elsewhere.prompt("Hello")
    refused(writer, elsewhere.path)


@each_file_writer
def test_the_settings_of_an_agent_that_was_moved(writer, home, tmp_path, monkeypatch, refused):
    shutil.move(home / ".claude", tmp_path / "moved")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    refused(writer, tmp_path / "moved" / "settings.json")


@each_file_writer
def test_our_own_stored_data(writer, cli, home, refused):
    cli("archive")
    cli("memory", "learn")
    refused(writer, next(home.rglob("*.zst")), "archive")
    refused(writer, next(home.rglob("memory.db")), "our own data")


@each_file_writer
@pytest.mark.parametrize(
    "name",
    [
        ".local/share/agent_context/gate-log.jsonl",
        ".local/share/agent_context/installs/claude-0.json",
        ".config/agent_context/gates.toml",
    ],
)
def test_our_own_logs_receipts_and_settings(writer, cli, home, refused, name):
    cli("memory", "learn")
    (home / name).parent.mkdir(parents=True, exist_ok=True)
    (home / name).write_text("\n")
    refused(writer, home / name, "our own data or settings")


@pytest.mark.parametrize(
    ("writer", "name"), list(zip(TO_A_FOLDER, ["calls", "facts"], strict=True))
)
def test_a_link_inside_the_output_folder(writer, name, home, session, refused):
    (home / "out").mkdir()
    (home / "out" / name).symlink_to(session.path.parent)
    refused(writer, "out")


@each_writer
@pytest.mark.parametrize("target", [".claude/worktrees/fix/out", "out"])
def test_what_is_no_store_is_written_again_and_again(writer, target, cli, home, monkeypatch):
    monkeypatch.setenv("OPENCODE_DB", str(home / "opencode.db"))
    for _ in range(2):
        cli(*writer.split(), target)
    assert (home / target).exists()


@pytest.mark.parametrize("way", ["AGENT_CONTEXT_DATA_DIR", "XDG", "link"])
def test_a_data_folder_in_a_store(way, cli, home, session, monkeypatch):
    store = session.path.parent
    if way == "link":
        (home / ".local").symlink_to(store)
        (home / ".cache").symlink_to(store)
    for name in {"XDG": ["XDG_DATA_HOME", "XDG_CACHE_HOME"], "link": []}.get(way, [way]):
        monkeypatch.setenv(name, str(store))
    before = sorted(store.rglob("*"))

    claim = f"coord claim cart.py --session {session.uid}"
    for line in ("archive", "index", "memory learn", "memory add Tidy", claim):
        assert "only ever read" in cli(*line.split(), code=1).err, line
    assert cli.json("search", "pnpm")["hits"]
    assert RULE in cli("inject", "--project", PROJECT).out
    event = {"hook_event_name": "PreToolUse", "session_id": session.id, "cwd": str(home)}
    call = {"tool_name": "Bash", "tool_input": {"command": "git push --force origin main"}}
    answer = spawn("hook", "--agent", "claude", "--gates", stdin=json.dumps(event | call))
    assert (answer.code, "force-push" in answer.err) == (2, True)
    start = json.dumps(event | {"hook_event_name": "SessionStart"})
    assert spawn("hook", "--agent", "claude", stdin=start).code == 0
    assert sorted(store.rglob("*")) == before


def test_an_archive_folder_that_is_a_link_into_a_store(cli, home, session, tmp_path, monkeypatch):
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(tmp_path))
    (tmp_path / "archive").symlink_to(session.path.parent)
    assert "only ever read" in cli("archive", code=1).err
    assert list(session.path.parent.iterdir()) == [session.path]


def test_memory_that_already_lies_in_a_store_stays_usable(cli, home, session, monkeypatch):
    cli("memory", "add", "Deploys go through make")
    data = shutil.move(next(home.rglob("memory.db")).parent, session.path.parent)
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(data))
    cli("memory", "add", "Releases are tagged by hand")
    assert len(cli.json("memory", "list")["facts"]) == 2
