import os
import signal
import subprocess
from datetime import UTC, datetime

import pytest

from agent_session_context.features.activity import follow
from agent_session_context.model.activity import Extras
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment
from tests.support.cli import COMMAND
from tests.support.sessions import ClaudeSession


def follower(**selection):
    env = Environment.load()
    return follow.Follower(env, Selection.of(env, **selection), Extras())


def news(watching):
    return [(update.change, update.name, update.status) for update in watching.poll()]


def test_only_new_and_changed_calls_are_told(claude_session, codex_session):
    claude_session.prompt("Hello")
    claude_session.shell("ls")
    running = claude_session.call("Read", file_path="/a")
    watching = follower()
    assert news(watching) == []
    claude_session.result(running, "text")
    claude_session.call("Grep", pattern="x")
    assert news(watching) == [("changed", "Read", "ok"), ("new", "Grep", "pending")]
    claude_session.subagent().shell("false", exit_code=1)
    assert news(watching) == [("new", "Bash", "error")]
    codex_session.shell("ls")
    assert news(watching) == [("new", "exec_command", "ok")]
    claude_session.path.unlink()
    assert news(watching) == []


def test_an_old_session_that_is_resumed_does_not_repeat_its_past(home, monkeypatch):
    monkeypatch.setattr(follow, "RECENT", 0)
    old = ClaudeSession(home, start=datetime(2020, 1, 1, tzinfo=UTC))
    old.shell("ls")
    watching = follower()
    old.now = datetime.now(UTC)
    old.wait(-0.999)
    old.call("Grep", pattern="x")
    assert news(watching) == [("new", "Grep", "pending")]


def test_other_projects_are_left_out(home):
    watching = follower(project="/work/shop")
    ClaudeSession(home, "here", cwd="/work/shop").shell("ls")
    ClaudeSession(home, "there", cwd="/work/blog").shell("ls")
    assert [update.uid for update in watching.poll()] == ["claude:here"]


def test_damage_is_told_once(claude_session):
    claude_session.prompt("Hello")
    watching = follower()
    claude_session.raw(b"{broken\n")
    (failure,) = watching.poll()
    assert claude_session.uid in failure.message
    claude_session.shell("ls")
    assert news(watching) == [("new", "Bash", "ok")]


def test_json_is_refused_with_advice(cli):
    assert "jsonl" in cli("activity", "--follow", "--format", "json", code=2).err


@pytest.mark.skipif(os.name == "nt", reason="sends a POSIX signal")
def test_ctrl_c_ends_it_cleanly(claude_session):
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE, "text": True}
    with subprocess.Popen([*COMMAND, "activity", "--follow"], **pipes) as process:
        try:
            assert "following" in process.stderr.readline()
            claude_session.call("Bash", command="PLANTED")
            line = process.stdout.readline()
            process.send_signal(signal.SIGINT)
            assert process.communicate(timeout=30) == ("", "")
        finally:
            process.kill()
    assert process.returncode == 0
    assert line.split() == ["09:00:01", "claude:c1a0de00-0000", "pending", "-", "-", "Bash"]
