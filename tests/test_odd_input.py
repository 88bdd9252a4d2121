"""Values, names, files and streams that no recording has."""

import json
import os
import shutil
import subprocess
import tracemalloc
from datetime import timedelta
from pathlib import Path

import pytest

import agent_session_context as asc
from agent_session_context.readers.agents.claude import mcp_logs
from agent_session_context.readers.agents.codex import rollouts
from agent_session_context.readers.storage import folders
from tests.support.cli import COMMAND
from tests.support.sessions import START, ClaudeSession, CodexSession

KEY = "sk-ant-" + "api03-" + "Zx9Qw8Er7Ty6Ui5Op4As3Df2Gh1Jk0LmNbVcXz" * 2
OTHER_ID = "c0de0000-0000-7000-8000-000000000002"
needs_full_device = pytest.mark.skipif(not os.path.exists("/dev/full"), reason="no /dev/full")


def texts(cli, name):
    return [prompt["text"] for prompt in cli.json("prompts", name)]


def redirected(redirection, *arguments):
    command = ["sh", "-c", f'exec "$@" {redirection}', "sh", *COMMAND, *arguments]
    return subprocess.run(command, capture_output=True, encoding="utf-8", timeout=120)


@needs_full_device
@pytest.mark.parametrize("redirection", [">/dev/full", ">&-"])
def test_unwritable_stdout_is_one_error(redirection):
    done = redirected(redirection, "--demo", "list")
    assert done.returncode == 1
    assert done.stderr.startswith("error: cannot write the output: ")
    assert done.stderr.count("\n") == 1


@needs_full_device
@pytest.mark.parametrize("redirection", ["2>/dev/full", "2>&-"])
def test_unwritable_stderr_leaves_the_result_whole(redirection):
    done = redirected(redirection, "--demo", "prompts", "--format", "json")
    assert done.returncode == 0
    assert json.loads(done.stdout)[0]["index"] == 1


@pytest.mark.parametrize("number", [-5, 10**400], ids=["negative", "huge"])
def test_a_number_that_cannot_be_a_count_is_not_recorded(
    cli, claude_session, codex_session, number
):
    usage = {"input_tokens": number, "output_tokens": 7}
    claude_session.prompt("go")
    claude_session.record("assistant", message={"id": "m", "content": "done", "usage": usage})
    codex_session.prompt("go")
    codex_session.completed("CommandExecution", id="exec-1", duration={"secs": number})
    cli("activity", "--since", "all", "--detail")
    totals = cli.json("activity", "--since", "all")["totals"]
    assert (totals["usage"]["input"], totals["usage"]["output"]) == (None, 7)
    assert not totals["tools"][0]["duration_ms"]


def test_paste_tags_with_no_end_stay_and_cost_no_search(cli, claude_session):
    unclosed = "".join(f'<pasted_content id="{n}">\n' for n in range(50_000))
    paste = '\n\n<pasted_content id="x">\nlog\n</pasted_content id="x">\n'
    claude_session.prompt(f"{unclosed}see{paste}{paste} here")
    assert texts(cli, claude_session.uid) == [f"{unclosed}seeloglog here"]


def test_an_editor_block_beside_an_image_is_no_prompt(cli, claude_session):
    opened = {"type": "text", "text": "<ide_opened_file>a.py</ide_opened_file>"}
    claude_session.prompt([opened, {"type": "image"}])
    assert texts(cli, claude_session.uid) == []


def test_old_hook_output_is_a_prompt_only_if_typed(cli, claude_session):
    claude_session.user("<user-prompt-submit-hook>hook</user-prompt-submit-hook>")
    claude_session.prompt("<user-prompt-submit-hook> is what?")
    assert texts(cli, claude_session.uid) == ["<user-prompt-submit-hook> is what?"]


def test_an_old_exit_code_is_found_in_either_order_of_keys(cli, codex_session):
    call_id = codex_session.call("shell", command=["false"])
    codex_session.result(call_id, json.dumps({"metadata": {"exit_code": 2}, "output": ""}))
    assert cli.json("loop", codex_session.uid)["tool_calls"][0]["status"] == "error"


@pytest.mark.parametrize("command", [["show", "--redact"], ["loop"], ["summarize", "--dry-run"]])
def test_a_secret_in_a_name_is_masked(cli, home, command):
    session = ClaudeSession(home)
    session.cwd = f"/srv/{KEY}"
    session.prompt("go")
    session.result(session.call(KEY, **{KEY: 1}))
    printed = cli(*command, session.uid, "--format", "json").out
    assert "toolu_" in printed or "tool_call" in printed
    assert KEY[:30] not in printed


@pytest.mark.parametrize("view", [asc.show, asc.loop])
def test_memory_does_not_follow_the_commands(claude_session, view):
    command = "cat <<EOF\n" + "x" * 100_000
    for _ in range(100):
        claude_session.shell(command)
    session = asc.resolve(claude_session.uid)
    tracemalloc.start()
    try:
        view(session)
        peak = tracemalloc.get_traced_memory()[1]
    finally:
        tracemalloc.stop()
    assert peak < session.bytes / 2


@pytest.mark.parametrize("name", ["A.JSONL", "a.jsonl.bak", "projects/shop/notes.jsonl"])
@pytest.mark.parametrize("writer", [ClaudeSession, CodexSession])
def test_a_copied_transcript_opens_by_its_path(cli, home, writer, name):
    session = writer(home)
    session.prompt("go")
    os.renames(session.path, home / name)
    assert asc.resolve(name).uid == session.uid
    assert texts(cli, name) == ["go"]


def test_a_path_opens_that_copy_of_a_rollout(cli, codex_session):
    codex_session.prompt("first")
    archived = codex_session.path.parents[4] / "archived_sessions" / codex_session.path.name
    archived.parent.mkdir()
    shutil.copy(codex_session.path, archived)
    codex_session.prompt("second")
    assert texts(cli, codex_session.path) == ["first", "second"]
    assert texts(cli, archived) == ["first"]


def test_backdated_files_hide_nothing_from_a_window(cli, home):
    for name in ("fresh", "copied"):
        session = ClaudeSession(home, name)
        session.prompt(name)
        stamp = session.now.timestamp() if name == "fresh" else 1
        os.utime(session.path, (stamp, stamp))
    for command in ("list", "activity"):
        found = cli.json(command, "--since", START.date())["sessions"]
        assert {session["id"] for session in found} == {"fresh", "copied"}


@pytest.mark.parametrize("barred", ["agent-a.jsonl", "workflow"])
def test_an_unreadable_subagent_is_named_and_hides_no_other(
    cli, claude_session, monkeypatch, barred
):
    def refusing(function):
        def call(path, *arguments):
            if Path(path).name == barred:
                raise PermissionError(13, "Permission denied")
            return function(path, *arguments)

        return call

    claude_session.prompt("go")
    for name in "ab":
        child = claude_session.subagent(name)
        child.edit(f"{name}.py")
    child.path.with_name("workflow").mkdir()
    # File modes do not bind root, who often runs the tests.
    monkeypatch.setattr(folders, "_without_blocking", refusing(folders._without_blocking))
    monkeypatch.setattr(folders, "_listing", refusing(folders._listing))
    shown = cli.json("show", claude_session.uid, code=3)
    assert shown["files"][-1]["label"].endswith("b.py")
    assert barred in shown["warnings"][0]
    assert cli.json("activity", "--since", "all", code=3)["totals"]["subagents"] >= 1


def test_a_fork_with_no_turn_ids_counts_its_copies_once(cli, home):
    def respond(session, total):
        tokens = {"input_tokens": 10, "total_tokens": 10}
        info = {"last_token_usage": tokens, "total_token_usage": {"total_tokens": total}}
        session.event("user_message", message="go")
        session.event("token_count", info=info)

    parent, fork = CodexSession(home), CodexSession(home, OTHER_ID, start=START + timedelta(1))
    respond(parent, 10)
    fork.record("session_meta", {"id": fork.id})
    fork.record("session_meta", {"id": parent.id})
    respond(fork, 10)
    respond(fork, 20)
    totals = cli.json("activity", "--since", "all")["totals"]
    assert (totals["responses"], totals["usage"]["input"]) == (2, 20)


def test_forks_and_subagents_cause_no_further_listing_of_the_store(home, monkeypatch):
    parent = CodexSession(home)
    parent.prompt("go")
    parent.completed("SubAgentActivity", agent_thread_id="child")
    base = {"thread_id": parent.id, "end_ordinal_exclusive": parent.count}
    CodexSession(home, OTHER_ID, history_base=base).prompt("on")
    sought, find = [], rollouts.find
    monkeypatch.setattr(
        rollouts, "find", lambda where, text="": sought.append(text) or find(where, text)
    )
    assert sorted(each.prompt_count for each in asc.read_activity(since="all").sessions) == [1, 2]
    assert sought.count("") == 1


def test_a_project_s_mcp_logs_are_listed_once_a_pass(home, monkeypatch):
    for name in ("first", "second"):
        session = ClaudeSession(home, name)
        session.prompt("go")
        logs = home / ".cache/claude-cli-nodejs" / session.path.parent.name / f"mcp-logs-{name}"
        logs.mkdir(parents=True)
        row = {"sessionId": name, "debug": "Successfully connected (transport: stdio) in 5ms"}
        (logs / "1.jsonl").write_text(json.dumps(row) + "\n")
    listed, log_files = [], mcp_logs._log_files
    monkeypatch.setattr(mcp_logs, "_log_files", lambda at: listed.append(at) or log_files(at))
    for passes in (1, 2):
        sessions = asc.read_activity(since="all").sessions
        assert [each.mcp_connections[0].server for each in sessions] == ["first", "second"]
        assert len(listed) == passes


def test_search_and_inspect_number_turns_alike(cli, claude_session):
    claude_session.prompt("clean up")
    claude_session.refuse(claude_session.call("Bash", command="make clean"), "not that")
    claude_session.prompt("now the zebra")
    (hit,) = cli.json("search", "zebra")["hits"]
    assert hit["turn"] == cli.json("inspect", claude_session.uid)["messages"][-1]["turn"] == 2
