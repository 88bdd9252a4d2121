"""Freebuff's CLI and desktop app. All of these stores are constructed."""

import json
import sqlite3
import subprocess
from contextlib import closing

import pytest

import agent_session_context as asc
from agent_session_context.model.messages import Injected, Plan
from tests.support.records import Reading, write_document

CHAT = "2026-12-11T09-30-00.236Z"
SHELL = "run_terminal_command"


def user(content, **fields):
    return {"id": "user-1796981409500", "variant": "user", "content": content, **fields}


def ai(*blocks, **fields):
    return {"id": "ai-1796981409520-1", "variant": "ai", "content": "", "blocks": blocks, **fields}


def tool(name, arguments=None, **fields):
    return {"type": "tool", "toolCallId": name, "toolName": name, "input": arguments, **fields}


def agent(key, *blocks, status="complete"):
    return {
        "type": "agent",
        "agentId": key,
        "agentType": "editor",
        "status": status,
        "blocks": blocks,
    }


@pytest.fixture
def read(home):
    def run(*messages, root="manicode"):
        folder = home / ".config" / root / "projects/shop/chats" / CHAT
        state = {"sessionState": {"fileContext": {"projectRoot": "/shop"}}}
        write_document(folder / "run-state.json", state)
        write_document(folder / "chat-messages.json", messages)
        return Reading(f"manicode:{CHAT}")

    return run


def write_desktop(path, *rows):
    path.parent.mkdir(parents=True)
    with closing(sqlite3.connect(path)) as database, database:
        database.execute(
            "CREATE TABLE threads(id, project_path, title, model, created_at, updated_at)"
        )
        database.execute("CREATE TABLE messages(thread_id, seq, role, parts_json, ts)")
        database.execute(
            "INSERT INTO threads VALUES ('t1', '/shop', 'New thread', 'm', 1796981400000, 0)"
        )
        for seq, (role, parts) in reversed(list(enumerate(rows))):
            cell = parts if isinstance(parts, str) else json.dumps(parts)
            database.execute(
                "INSERT INTO messages VALUES ('t1', ?, ?, ?, 1796981409500)", (seq, role, cell)
            )


def test_times_exit_codes_the_stop_and_the_subagent(recording):
    reading = Reading(recording("freebuff-cli"))
    session, [child] = reading.session, reading.children

    assert f"{session.started_at:%T} {session.updated_at:%T}" == "09:30:00 09:31:12"
    assert [call.exit_code for call in reading.calls if call.name == SHELL] == [1, 0, None]
    assert reading.calls[0].paths == ("/home/dev/shop/shop/shipping.py",)
    assert reading.ending == ("not_a_model_record", "interrupted")
    assert Reading(child.uid).outcomes == [("code_search", "unknown")]


@pytest.mark.parametrize(
    ("name", "output", "status"),
    [
        (SHELL, "command: true\nexitCode: 0", "ok"),
        (SHELL, 'command: false\nstdout: ""\nexitCode: 1', "error"),
        (SHELL, "Failed to connect", "unknown"),
        (SHELL, "A log\nexitCode: 0", "unknown"),
        ("write_file", "file: a\nmessage: Created", "ok"),
        ("str_replace", "Failed to apply", "error"),
        (SHELL, None, "pending"),
    ],
)
def test_statuses_without_the_models_side(read, name, output, status):
    assert read(user("Go"), ai(tool(name, output=output))).outcomes == [(name, status)]


def test_a_call_with_no_output_in_an_earlier_turn_is_unknown(read):
    assert read(user("Go"), ai(tool(SHELL)), user("Again")).outcomes == [(SHELL, "unknown")]


def test_a_turn_that_ends_in_a_reply_is_answered(read):
    turn = ai(tool(SHELL, output="x"), {"type": "text", "content": "Done"})
    assert read(user("Go"), turn, root="manicode-dev").ending == ("answered", None)


def test_pastes_and_answers_are_the_persons_but_commands_are_not(read):
    question = {"type": "ask-user", "questions": [], "answers": [{"otherText": "Blue"}]}
    reading = read(
        user("See", textAttachments=[{"content": "A log"}]),
        ai(question),
        user("/usage"),
        {"id": "sys-1796981409600", "variant": "ai", "content": "5 credits"},
        {**ai(tool(SHELL, {"command": "ls"}, output="a")), "id": "bash-result-1"},
    )
    assert reading.prompts == ["See\n\nA log", "Blue"]
    assert asc.show(reading.session).prompts[1].kind == "answer"
    assert reading.outcomes == [("ask_user", "ok")]


def test_edits_at_any_depth_but_not_proposals(read):
    done = "file: a\nmessage: Done"
    patch = tool("apply_patch", {"operation": {"path": "a.py"}}, output=done)
    proposal = tool("propose_write_file", {"path": "b.py"}, output=done)
    reading = read(user("Go"), ai(agent("one", agent("two", patch), proposal, status="failed")))
    assert (reading.changed, reading.outcomes) == (["/shop/a.py"], [("editor", "error")])
    assert Reading(f"freebuff:{CHAT}:one:two").outcomes == [("apply_patch", "ok")]


def test_the_plan_and_a_client_error(read):
    todos = [{"task": "Fix", "completed": True}, {"task": "Test", "completed": False}]
    reading = read(user("Go"), ai(tool("write_todos", {"todos": todos}), userError="Rate limit"))
    assert reading.plan == [("Fix", "completed"), ("Test", "pending")]
    assert reading.ending[1] == "rate_limit"


def test_a_desktop_thread_with_a_bad_row(home):
    write_desktop(
        home / ".config/freebuff-desktop/projects/shop/desktop-v2.db",
        ("user", [{"kind": "text", "text": "<system>Hi"}]),
        ("user", [{"kind": "text", "text": "Go"}]),
        ("assistant", "[{"),
        ("assistant", [{"kind": "tool", "id": "c", "toolName": SHELL, "input": {}}]),
    )
    reading = Reading("freebuff:t1")
    assert (reading.session.title, reading.session.fidelity) == ("Go", "messages")
    assert (reading.prompts, reading.outcomes) == (["Go"], [(SHELL, "unknown")])
    assert reading.capture.problems == {"malformed_record": 1}


def test_an_early_desktop_database_is_found_from_inside_its_project(home, monkeypatch):
    write_desktop(home / "shop/.freebuff/desktop-v2.db", ("user", [{"kind": "text", "text": "Go"}]))
    monkeypatch.setenv("PWD", str(home / "shop/src"))
    assert Reading("freebuff:t1").prompts == ["Go"]


@pytest.mark.parametrize("is_linked", [False, True])
def test_a_database_that_came_with_a_clone_is_not_the_persons(cli, home, monkeypatch, is_linked):
    subprocess.run(["git", "init", "-q", "shop"], check=True)
    folder = home / ("elsewhere" if is_linked else "shop/.freebuff")
    write_desktop(folder / "desktop-v2.db", ("user", [{"kind": "text", "text": "Go"}]))
    if is_linked:
        (home / "shop/.freebuff").symlink_to(folder)
    subprocess.run(["git", "-C", "shop", "add", "."], check=True)
    monkeypatch.setenv("PWD", str(home / "shop"))
    listing = cli.json("list", code=3)
    assert (listing["sessions"], len(listing["failures"])) == ([], 1)
    assert "Go" in cli("prompts", folder / "desktop-v2.db").out


def test_a_corrupt_database_hides_no_chat(cli, home, read):
    read(user("Go"))
    write_document(home / ".config/freebuff-desktop/projects/shop/desktop-v2.db", ["junk"] * 99)
    listing = cli.json("list", code=3)
    assert (len(listing["sessions"]), len(listing["failures"])) == (1, 1)


def test_a_plan_is_no_reply_and_its_button_is_no_prompt(read):
    divider = ai({"type": "mode-divider"}, id="divider-1796981409530")
    reading = read(
        user("Build it!"),
        ai({"type": "plan", "content": "Add a fee"}),
        divider,
        user("Build it!"),
        user("Build it!"),
    )
    assert (reading.parts(Plan), reading.prompts) == ([Plan("Add a fee")], ["Build it!"] * 2)
    assert reading.parts(Injected) == [Injected("plan_approval", "Build it!")]
