"""Closed folders, no home, a deleted working folder, a full disk, odd names, and Ctrl-C."""

import json
import os
import signal
import sqlite3
import subprocess
import sys
import time
from contextlib import closing
from datetime import UTC, datetime

import pytest

import agent_session_context as asc
from agent_session_context.system.environment import Environment
from tests.support.cli import COMMAND
from tests.support.permissions import bound_by_permissions, in_a_namespace, run_under
from tests.support.sessions import ClaudeSession

pytestmark = pytest.mark.skipif(sys.platform != "linux", reason="needs Linux's names and tools")

RULE = "Always use pnpm, not npm."
FORCE_PUSH = {
    "hook_event_name": "PreToolUse",
    "tool_name": "Bash",
    "tool_input": {"command": "git push --force origin main"},
}


@pytest.fixture
def session(home, monkeypatch):
    (project := home / "shop").mkdir()
    monkeypatch.chdir(project)
    written = ClaudeSession(home, cwd=str(project), start=datetime.now(UTC))
    written.prompt(RULE)
    written.edit(f"{project}/a.py")
    return written


@pytest.fixture
def closed():
    """Takes all permissions from a folder, until the test ends."""
    folders = []

    def close(folder):
        folders.append(folder)
        folder.chmod(0)

    yield close
    for folder in folders:
        folder.chmod(0o700)


@pytest.mark.parametrize(
    ("line", "code"),
    [("memory list", 1), ("memory export", 1), ("coord task list", 1), ("list", 3), ("doctor", 3)],
)
def test_a_closed_data_folder_is_not_an_empty_one(cli, session, closed, line, code):
    cli("memory", "learn")
    closed(Environment.load().data_dir)
    done = run_under(bound_by_permissions(), *line.split())
    assert done.code == code
    assert "permission denied" in " ".join((done.out + done.err).lower().split())


def test_a_closed_configuration_folder_does_not_lift_the_exclusions(session, closed):
    (folder := Environment.load().config_dir).mkdir(parents=True)
    (folder / "config.yml").write_text("memory: {exclude: [~/shop]}")
    closed(folder)
    done = run_under(bound_by_permissions(), "memory", "learn")
    assert (done.code, done.out) == (1, "")
    assert "config.yml: Permission denied" in done.err


def test_a_link_to_a_disk_that_is_not_mounted_is_not_an_empty_memory(cli):
    (folder := Environment.load().data_dir).mkdir(parents=True)
    (folder / "memory.db").symlink_to("/nowhere/memory.db")
    assert "not a file" in cli("memory", "list", code=1).err


@pytest.fixture
def homeless(session):
    """A user whom the system does not know, and no HOME."""
    return [*in_a_namespace("--map-user=54321"), "env", "-u", "HOME"]


@pytest.mark.parametrize("line", ["memory add Hello", "memory list", "index"])
@pytest.mark.parametrize("variables", [[], ["HOME=~"], ["AGENT_CONTEXT_DATA_DIR=~/data"]])
def test_with_no_home_nothing_is_stored(homeless, line, variables):
    done = run_under([*homeless, *variables], *line.split())
    assert done.code == 1
    assert done.err == "error: this user has no home folder; set HOME, or AGENT_CONTEXT_DATA_DIR\n"
    assert os.listdir() == []


def test_with_no_home_the_gates_hold_and_a_named_home_is_read(home, homeless):
    event = json.dumps(FORCE_PUSH | {"cwd": os.getcwd()})
    assert run_under(homeless, "hook", "--agent", "claude", "--gates", stdin=event).code == 2
    assert RULE in run_under(homeless, "--home", home, "list").out
    assert os.listdir() == []


@pytest.mark.parametrize(
    "line", ["export latest --output a.md", "--home . list", "memory export --output a.json"]
)
def test_a_relative_path_in_a_deleted_folder_is_explained(cli, home, session, line):
    (home / "shop").rmdir()
    assert "working folder has been deleted" in cli(*line.split(), code=1).err


def test_a_deleted_folder_is_still_the_project_that_the_shell_names(
    cli, home, session, monkeypatch
):
    monkeypatch.setenv("PWD", str(home / "shop"))
    (home / "shop").rmdir()
    assert cli.json("memory", "add", "Hello")["facts"][0]["project"] == str(home / "shop")


@pytest.mark.parametrize("line", ["memory add Hello", "coord task add Hello", "index", "archive"])
@pytest.mark.parametrize("size", ["4k", "16k"])
def test_on_a_full_disk_the_advice_is_to_make_room(home, session, monkeypatch, line, size):
    (disk := home / "disk").mkdir()
    session.prompt(os.urandom(40_000).hex())
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(disk))
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session.id)
    script = f'mount -t tmpfs -o size={size} none "$AGENT_CONTEXT_DATA_DIR" && exec "$@"'
    words = [*in_a_namespace("--map-root-user", "--mount"), "sh", "-c", script, "sh"]
    done = run_under(words, *line.split())
    assert done.code in (1, 3)
    assert "make room on the disk" in done.err
    assert "sandbox" not in done.err


def test_a_session_whose_name_is_not_utf_8_can_be_stored_cited_and_typed(cli, session):
    session.path.rename(session.path.with_name(os.fsdecode(b"caf\xe9.jsonl")))
    for line in ("memory learn", "inject", "timeline a.py", "coord status", "archive"):
        cli(*line.split())
    assert "caf%E9" in cli("list").out
    [fact] = cli.json("memory", "list")["facts"]
    ref = asc.SourceRef(**fact["source_refs"][0])
    assert ref.session_uid == "claude:caf%E9"
    assert RULE in cli("inspect", ref).out
    assert cli.json("memory", "learn")["sessions"] == 0
    with asc.open_memory() as memory:
        memory.forget(session="claude:caf%E9")
        assert memory.facts() == []


def test_such_a_session_is_listed_restored_and_removed_by_the_archive(cli, session):
    path = session.path.rename(session.path.with_name(os.fsdecode(b"caf\xe9.jsonl")))
    cli("archive")
    assert not cli.json("archive", "list")["sessions"][0]["original_gone"]
    path.unlink()
    cli("archive", "restore", "claude:caf%E9")
    assert path.exists()
    assert cli.json("archive", "remove", "caf%E9")["uids"] == ["claude:caf%E9"]


def test_a_subagent_whose_name_is_not_utf_8_opens_by_its_uid(cli, session):
    child = session.subagent()
    child.user("Count the files")
    child.reply("Three")
    child.path.rename(child.path.with_name(os.fsdecode(b"agent-\xff.jsonl")))
    cli("memory", "learn")
    assert asc.resolve(f"{session.uid}:%FF").subagent


def test_a_name_that_only_looks_spelled_out_is_taken_as_it_is(session):
    session.path.rename(session.path.with_name("caf%E9.jsonl"))
    assert asc.resolve("claude:caf%E9").path.name == "caf%E9.jsonl"


@pytest.mark.parametrize("digits", [20, 400])
@pytest.mark.parametrize(
    "line",
    [
        "search pnpm --limit",
        "memory list --limit",
        "memory search pnpm --limit",
        "inject --budget",
        "handoff latest --budget",
    ],
)
def test_a_huge_count_is_no_limit(cli, session, line, digits):
    cli("memory", "learn")
    assert "pnpm" in cli(*line.split(), "9" * digits).out


def interrupted(process):
    """Press Ctrl-C, and give the exit code and stderr."""
    with process:
        try:
            process.send_signal(signal.SIGINT)
            return process.wait(60), process.stderr.read()
        finally:
            process.kill()


def started(command):
    return subprocess.Popen(
        command,
        stdin=subprocess.PIPE,
        stdout=subprocess.PIPE,
        stderr=subprocess.PIPE,
        text=True,
    )


def test_ctrl_c_ends_a_wait_for_a_locked_database(cli):
    cli("memory", "add", "Hello")
    script = (
        "import agent_session_context as asc\n"
        "from agent_session_context.system.database import transaction\n"
        "with asc.open_memory(wait=3600) as memory:\n"
        "    with memory.database.writer() as connection:\n"
        "        print(flush=True)\n"
        "        transaction(connection).__enter__()"
    )
    with closing(sqlite3.connect(Environment.load().data_dir / "memory.db")) as rival:
        rival.execute("BEGIN IMMEDIATE")
        process = started([sys.executable, "-c", script])
        process.stdout.readline()
        time.sleep(0.5)  # so that the signal finds it inside SQLite
        assert interrupted(process)[0] == -signal.SIGINT


def test_ctrl_c_ends_the_hook_quietly():
    process = started([*COMMAND, "hook", "--agent", "claude"])
    process.stdin.write(" " * (1 << 20))  # more than a pipe holds, so the hook is reading by then
    process.stdin.flush()
    process.send_signal(signal.SIGINT)
    assert (*process.communicate(timeout=60), process.returncode) == ("", "", 0)


def test_ctrl_c_ends_the_mcp_server():
    pytest.importorskip("mcp")
    process = started([*COMMAND, "mcp"])
    print(json.dumps({"jsonrpc": "2.0", "id": 1, "method": "ping"}), file=process.stdin, flush=True)
    process.stdout.readline()
    assert interrupted(process) == (-signal.SIGINT, "")
