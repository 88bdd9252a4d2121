"""The demo has something for every reading command, and keeps away from the user's own files."""

import os
import signal
import subprocess

import pytest

from agent_session_context.readers.agents.claude.store import ClaudeReader
from agent_session_context.system.environment import Environment
from tests.support.cli import COMMAND
from tests.support.platforms import posix_only
from tests.support.recordings import fingerprint

NEED_NO_FOLDER = {
    "archive expiring": "sessions",
    "blame migrations/014_search.sql:1": "sessions",
    "coord status": "claims",
    "coord task list": "tasks",
    "digest": "days",
    "gate log": "entries",
    "gate replay": "hits",
    "gate suggest": "suggestions",
    "inject": "items",
    "memory health": "findings",
    "memory learn": "facts_added",
    "memory list": "facts",
    "timeline src/checkout.ts": "events",
}
READING = {**NEED_NO_FOLDER, "archive list": "sessions", "search coupon": "hits"}


@pytest.mark.parametrize(("line", "key"), READING.items())
def test_there_is_something_to_show_and_the_home_is_left_alone(cli, home, line, key):
    before = fingerprint(home)
    assert cli.json("--demo", *line.split())[key]
    assert fingerprint(home) == before


@pytest.mark.parametrize(("line", "key"), NEED_NO_FOLDER.items())
def test_the_answer_is_the_same_where_nothing_can_be_written(cli, monkeypatch, line, key):
    expected = cli.json("--demo", *line.split())[key]
    monkeypatch.setenv("TMPDIR", os.path.join(os.devnull, "tmp"))
    assert cli.json("--demo", *line.split())[key] == expected


def test_the_callers_session_and_mode_are_ignored(cli, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "mine")
    monkeypatch.setenv("AGENT_CONTEXT_MODE", "mine")
    assert "coupon" in cli("--demo", "show", "--current").out
    assert cli.json("--demo", "inject")["items"]


def test_the_users_configuration_is_not_read(cli):
    folder = Environment.load().config_dir
    folder.mkdir(parents=True)
    for name in ("config.yml", "gates.toml"):
        (folder / name).write_text("[broken")
    assert cli.json("gate", "list")["warnings"]
    assert not cli.json("--demo", "gate", "list")["warnings"]
    cli("inject", code=1)
    cli("--demo", "inject")


@pytest.mark.parametrize("is_writable", [True, False])
def test_the_users_stores_are_not_listed(cli, claude_session, home, monkeypatch, is_writable):
    claude_session.prompt("a private question")
    listed, discover = set(), ClaudeReader.discover

    def recording(self, looked_in, *rest, **named):
        listed.add(looked_in.path)
        return discover(self, looked_in, *rest, **named)

    monkeypatch.setattr(ClaudeReader, "discover", recording)
    if not is_writable:
        monkeypatch.setenv("TMPDIR", os.path.join(os.devnull, "tmp"))
    cli("--demo", "inject")
    assert listed
    assert home not in listed


@posix_only("signals")
@pytest.mark.parametrize("name", ["SIGINT", "SIGTERM", "SIGHUP"])
def test_a_server_that_is_stopped_leaves_no_folder(tmp_path, name):
    pytest.importorskip("mcp")
    number, pipe = getattr(signal, name), subprocess.PIPE
    with subprocess.Popen(
        [*COMMAND, "--demo", "mcp"],
        env={**os.environ, "TMPDIR": str(tmp_path)},
        stdin=pipe,
        stdout=pipe,
        preexec_fn=lambda: signal.signal(number, signal.SIG_DFL),  # as it is not under nohup
    ) as server:
        server.stdin.write(b'{"jsonrpc": "2.0", "id": 1, "method": "ping"}\n')
        server.stdin.flush()
        assert server.stdout.readline()
        assert any(tmp_path.iterdir())
        server.send_signal(number)
        assert server.wait(60) == -number
    assert not any(tmp_path.iterdir())
