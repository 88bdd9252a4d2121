"""A secret in a project's path or a call's id breaks no lookup, and nothing that was stored."""

import json
import shutil
from hashlib import sha256

import pytest

from agent_session_context.features.coord import board
from agent_session_context.features.memory.storage import project_names
from tests.support.secrets import KEY
from tests.support.sessions import ClaudeSession

OTHER_KEY = KEY[:-1] + "X"
RULE = "Always use cents for prices."


def session_in(home, name, prompt=RULE):
    (home / name / ".git").mkdir(parents=True)
    session = ClaudeSession(home, f"session-{name[-1]}", cwd=str(home / name))
    session.prompt(prompt)
    session.reply("Done.")
    return session


def call(session, call_id, command):
    block = {"type": "tool_use", "id": call_id, "name": "Bash", "input": {"command": command}}
    session.assistant(block)
    session.result(call_id, "done")


def facts(cli, folder):
    return cli.json("memory", "list", "--project", folder)["facts"]


def test_a_span_opens_as_it_is_printed_and_as_it_was_recorded(cli, claude_session):
    claude_session.prompt("Look")
    calls = {KEY: "ls a", OTHER_KEY: "ls b"}
    for call_id, command in calls.items():
        call(claude_session, call_id, command)
    printed = [each["span"] for each in cli.json("loop", claude_session.uid)["tool_calls"]]

    for span, (call_id, command) in zip(printed, calls.items(), strict=True):
        for name in (span, f"{claude_session.uid}/call:{call_id}"):
            messages = cli.json("inspect", name)["messages"]
            assert command in next(each["text"] for each in messages if each["target"])


def test_the_tables_keep_their_digests(cli, home, tmp_path):
    call(session_in(home, KEY), KEY, "ls")
    cli("export", "--all", "--output", tmp_path)

    (file,) = (tmp_path / "calls").iterdir()
    row = json.loads(file.read_text())
    assert row["project"] == sha256(KEY.encode()).hexdigest()[:12]
    assert row["call_key"] == sha256(f"claude /call:{KEY} Bash ".encode()).hexdigest()[:16]


def test_projects_that_differ_only_in_a_secret_stay_apart(cli, home):
    other_rule = "Never push to main."
    ours, other = session_in(home, KEY), session_in(home, OTHER_KEY, other_rule)
    cli("memory", "learn")
    cli("index")

    for session, rule in [(ours, RULE), (other, other_rule)]:
        (fact,) = facts(cli, session.cwd)
        assert fact["text"] == rule
        assert facts(cli, fact["project"]) == [fact]
        (hit,) = cli.json("search", "done", "--project", session.cwd)["hits"]
        assert hit["session_uid"] == session.uid
    assert cli.json("index")["added"] == 0

    cli("memory", "forget", "--project", ours.cwd)
    assert (len(facts(cli, ours.cwd)), len(facts(cli, other.cwd))) == (0, 1)


@pytest.mark.parametrize("is_forgotten", [False, True])
def test_memory_that_was_stored_under_the_clear_path_holds(cli, home, monkeypatch, is_forgotten):
    session = session_in(home, KEY)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(project_names, "mask_path", str)
        cli("memory", "learn")
        if is_forgotten:
            cli("memory", "forget", "--project", session.cwd)
        before = [fact["id"] for fact in facts(cli, session.cwd)]
    assert len(before) == (not is_forgotten)

    session.prompt("Thanks")
    cli("memory", "learn")
    assert [fact["id"] for fact in facts(cli, session.cwd)] == before


def test_a_task_that_was_stored_under_the_clear_path_is_found(cli, home, monkeypatch):
    session = session_in(home, KEY)
    monkeypatch.chdir(session.cwd)
    with monkeypatch.context() as earlier_release:
        earlier_release.setattr(board, "stored_path", str)
        cli("coord", "task", "add", "Price the cart", "--session", session.uid)

    assert "Price the cart" in cli("coord", "task", "list").out


def test_a_file_that_cannot_be_read_is_named_without_the_secret(cli, home):
    session_in(home, KEY).path.write_text("not a record\n")
    done = cli("list", "--format", "json", code=3)
    assert "cannot read" in done.out
    assert KEY[4:] not in done.out + done.err


def test_a_project_that_has_gone_is_still_searched_by_its_path(cli, home):
    session = session_in(home, KEY)
    cli("index")
    shutil.rmtree(session.cwd)
    assert len(cli.json("search", "cents", "--project", session.cwd)["hits"]) == 1
