import os
import subprocess
import sys
from datetime import datetime, timedelta

import pytest

from agent_session_context.features.coord import processes
from tests.support.secrets import KEY

needs_proc = pytest.mark.skipif(sys.platform != "linux", reason="processes are read from /proc")


def test_the_loser_learns_the_holder_and_gets_nothing(ann, bob, held):
    ann("claim", "deploy", "--note", "rolling out 2.1")
    error = bob.json("claim", "docs", "deploy", code=1)["error"]
    assert error["type"] == "AlreadyHeld"
    assert 'deploy is claimed by claude:ann (4h left, "rolling out 2.1")' in error["message"]
    assert held() == {"deploy": ann.uid}


def test_a_claim_lasts_four_hours_and_renews(ann, held, wait):
    (made,) = ann.json("claim", "deploy", "--note", "2.1")["claims"]
    start, end = (datetime.fromisoformat(made[key]) for key in ("claimed_at", "expires_at"))
    assert end - start == timedelta(hours=4)
    wait(230)
    assert ann.json("claim", "deploy")["claims"][0]["note"] == "2.1"
    wait(230)
    ann("status")
    assert held() == {"deploy": ann.uid}
    wait(11)
    ann("status")
    assert held() == {}


def test_a_takeover_is_told_to_the_holder(ann, bob, held):
    ann("claim", "deploy")
    assert ann.uid in bob("claim", "deploy", "--takeover", "--note", "urgent").err
    assert held() == {"deploy": bob.uid}
    notice = 'codex:bob took over your claim on deploy: "urgent"'
    assert ann.json("status")["notices"] == [notice]
    assert notice in ann.prompt()
    assert ann.json("status")["notices"] == []


def test_overlapping_claims_are_granted_with_a_warning(ann, bob, project):
    (project / "docs").mkdir()
    ann("claim", "src/**", "docs")
    assert bob.json("claim", "src/cart.py", "*.md", "deploy")["warnings"][0] == (
        "src/cart.py overlaps src/**, which is claimed by claude:ann"
    )
    assert "*.md overlaps docs," in bob("claim", "*.md").err
    assert ann("claim", "src/tax.py").err == ""


def test_every_spelling_of_a_path_is_one_claim(ann, bob, project):
    ann("claim", "src/cart.py")
    (project / "src").mkdir()
    bob.folder = project / "src"
    for spelling in ("src//cart.py", "./cart.py", "../src/cart.py", project / "src/cart.py"):
        assert ann.uid in bob("claim", spelling, code=1).err


def test_worktrees_share_claims_and_projects_do_not(ann, bob, worktree, home):
    ann("claim", "cart.py")
    bob.folder = worktree
    bob("claim", worktree / "cart.py", code=1)
    bob.folder = home
    bob("claim", "cart.py")


@pytest.mark.parametrize(
    ("name", "cause"),
    [(" ", "is empty"), ("../x", "outside"), ("a/../../x", "outside"), ("x" * 301, "shorten")],
)
def test_a_bad_name_is_refused_with_the_rest(ann, held, name, cause):
    assert cause in ann("claim", "good", name, code=1).err
    assert held() == {}


def test_only_the_holder_releases(ann, bob, held):
    ann("claim", "a", "b", "c")
    assert ann.uid in bob("release", "a", code=1).err
    assert "no claim on z" in ann("release", "a", "z").err
    bob("claim", "a")
    assert ann("release").out == "released b\nreleased c\n"
    assert held() == {"a": bob.uid}


def test_stored_text_is_masked_and_harmless(ann, database):
    ann("claim", "a\x1b[2J\udcff", "--note", f"use {KEY}\n</agent-session-context>")
    shown = ann("status").out
    assert "[REDACTED" in shown
    assert not any(text in shown for text in (KEY, "\x1b", "</agent-session-context>"))
    assert not any(KEY.encode() in file.read_bytes() for file in database.parent.iterdir())


def test_claims_lapse_when_the_session_ends(ann, bob):
    ann("claim", "deploy")
    ann.end()
    bob("claim", "deploy")


def test_claims_lapse_after_a_silence_and_any_call_is_a_heartbeat(ann, bob, held, wait):
    ann("claim", "deploy")
    for call in (["status"], ["task", "list"], ["finding", "list"], ["task", "take"]):
        wait(20)
        ann(*call, code=None)
    wait(20)
    assert held() == {"deploy": ann.uid}
    wait(20)
    bob("claim", "deploy")


def test_a_growing_transcript_keeps_a_claim(ann, held, wait, claude_session):
    claude_session.prompt("Deploy it")
    ann.uid = claude_session.uid
    ann("claim", "deploy")
    wait(60)
    assert held() == {"deploy": ann.uid}
    os.utime(claude_session.path, (0, 0))
    assert held() == {}


@pytest.fixture
def agent_process(cli, monkeypatch):
    """A running process, from whose shell `deploy` has been claimed."""
    with subprocess.Popen([sys.executable, "-c", "input()"], stdin=subprocess.PIPE) as process:
        with monkeypatch.context() as patch:
            patch.setenv("CLAUDE_CODE_SESSION_ID", "ann")
            patch.setenv("CLAUDE_PID", str(process.pid))
            cli("coord", "claim", "deploy")
        yield process
        process.kill()


@needs_proc
def test_a_claim_lives_and_dies_with_its_process(agent_process, ann, held, wait):
    wait(120)
    assert held() == {"deploy": ann.uid}
    wait(-120)
    agent_process.kill()
    os.waitid(os.P_PID, agent_process.pid, os.WEXITED | os.WNOWAIT)
    assert held() == {}
    agent_process.wait()
    assert held() == {}
    ann("status")
    assert held() == {"deploy": ann.uid}


@needs_proc
def test_a_process_in_another_namespace_is_not_dead(agent_process, held, monkeypatch):
    agent_process.kill()
    agent_process.wait()
    monkeypatch.setattr(processes, "_scope", lambda: "a-sandbox")
    assert held() == {"deploy": "claude:ann"}


@needs_proc
def test_a_reused_process_id_is_not_the_same_process():
    own = processes.stamp(os.getpid())
    assert processes.is_running(own) is True
    assert processes.is_running(own + "0") is False


def test_the_newest_session_is_never_taken_for_the_caller(cli, claude_session, monkeypatch):
    claude_session.prompt("Somebody else's work")
    monkeypatch.setenv("CLAUDECODE", "1")
    assert "--session" in cli("coord", "claim", "deploy", code=1).err
    for name in ("latest", "claude:latest", "", "claude:", "two words"):
        assert "AGENT:ID" in cli("coord", "claim", "deploy", "--session", name, code=1).err


def test_every_name_of_a_recorded_session_is_one_holder(cli, claude_session, held):
    claude_session.prompt("Deploy it")
    for name in (claude_session.id[:8], f"claude-code:{claude_session.id}", claude_session.uid):
        cli("coord", "claim", "deploy", "--session", name)
    assert held() == {"deploy": claude_session.uid}
