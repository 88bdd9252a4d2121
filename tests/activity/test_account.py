import errno
import os
import shutil
from datetime import UTC, datetime, timedelta

import jsonschema
import pytest

import agent_session_context as asc
from agent_session_context.readers.agents.claude.store import ClaudeReader
from agent_session_context.readers.storage import folders
from scripts.generate_docs import schemas
from tests.support.recordings import RECORDINGS, fingerprint
from tests.support.sessions import START, ClaudeSession, CodexSession

ALL = ("activity", "--since", "all")
VIEWS = [
    (*detail, "-f", form) for detail in ((), ("--detail",)) for form in ("text", "json", "jsonl")
]
SCHEMA = jsonschema.Draft202012Validator(schemas()["activity"])


def refuse_to_open(monkeypatch, name):
    """File modes would not stop the root user, who runs the tests in a container."""

    def opener(path, flags):
        if name in str(path):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return os.open(path, flags)

    monkeypatch.setattr(folders, "_without_blocking", opener)


def test_calls_turns_and_counts(claude_session):
    claude_session.prompt("Fix it")
    slow = claude_session.call("Read", file_path="/a")
    claude_session.wait(2)
    claude_session.result(slow, "four")
    claude_session.shell("false", exit_code=2)
    claude_session.refuse(claude_session.call("Bash", command="make"))
    claude_session.compact("So far")
    claude_session.rate_limit()
    claude_session.prompt("Go on", permissionMode="bypassPermissions")
    claude_session.call("mcp__stock__look__up")
    activity = asc.read_activity(since="all", detail=True)
    (account,) = activity.sessions
    read, failed, refused, running = account.calls
    assert read.span == f"{claude_session.uid}/call:{slow}"
    assert (read.tool_class, read.duration_ms, read.result_bytes) == ("file_read", 3000, 4)
    assert (failed.status, failed.exit_code) == ("error", 2)
    assert (refused.status, refused.refused_by) == ("rejected", "person")
    assert (running.status, running.label, running.duration_ms) == (
        "pending",
        "stock/look__up",
        None,
    )
    roles = [turn.role for turn in account.turns]
    assert roles == ["user", "assistant", "assistant", "assistant", "error", "user", "assistant"]
    assert [call.turn for call in account.calls] == [2, 3, 4, 7]
    assert (account.prompt_count, account.compaction_count, account.response_count) == (2, 1, 4)
    assert account.usage == asc.Usage(input=400, output=200, cache_read=1200)
    assert activity.totals.calls_with_permissions_bypassed == 1


def test_what_an_agent_cannot_record_is_null(claude_session, monkeypatch):
    claude_session.prompt("Hello")
    claude_session.call("Bash", command="ls")
    (account,) = asc.read_activity(since=None).sessions
    assert (account.compaction_count, account.subagent_count) == (0, 0)
    monkeypatch.setattr(ClaudeReader, "provides", frozenset())
    (account,) = asc.read_activity(since=None).sessions
    assert (account.compaction_count, account.subagent_count) == (None, None)
    assert account.calls[0].status == "unknown"


def test_the_default_window_is_fourteen_days(cli, home):
    for days in (13, 15):
        start = datetime.now(UTC) - timedelta(days=days)
        ClaudeSession(home, f"days-{days}", start=start).prompt("Hello")
    assert [each["id"] for each in cli.json("activity")["sessions"]] == ["days-13"]
    assert [each["id"] for each in cli.json(*ALL)["sessions"]] == ["days-13", "days-15"]


@pytest.mark.parametrize("name", ["claude-resume-fork", "codex-fork", "codex-v140-fork"])
def test_a_forks_copies_count_once(recording, name):
    recording(name)
    activity = asc.read_activity(since="all", detail=True)
    held = [response for account in activity.sessions for response in account.responses]
    distinct = {response.id: response.usage.output for response in held}
    assert activity.totals.responses == len(distinct) < len(held)
    assert activity.totals.usage.output == sum(distinct.values())


def test_strangers_with_one_response_id_both_count(home):
    for number in (1, 2):
        session_id = f"c0de0000-0000-7000-8000-00000000000{number}"
        session = CodexSession(home, session_id, start=START + timedelta(hours=number))
        session.prompt("Hello")
        usage = {"input_tokens": 10, "output_tokens": 5}
        session.record("token_usage_record", {"response_id": "resp_1", "usage": usage})
    assert asc.read_activity(since="all").totals.usage.output == 10


@pytest.mark.parametrize("name", RECORDINGS)
def test_recordings_agree_with_loop_and_the_schema(cli, recording, home, name):
    uid = recording(name)
    before = fingerprint(home)
    document = cli.json(*ALL, "--detail", code=None)
    SCHEMA.validate(document)
    accounts = {account["uid"]: account for account in document["sessions"]}
    assert len(accounts) == len(document["sessions"])
    calls = accounts[uid]["calls"] if uid in accounts else []
    expected = {call.span: call.status for call in asc.loop(asc.resolve(uid)).tool_calls}
    assert {call["span"]: call["status"] for call in calls} == expected
    assert "CANARY" not in str(document)
    assert fingerprint(home) == before


@pytest.mark.parametrize("name", ["claude-subagent", "claude-v1", "codex-subagent"])
def test_a_subagent_has_one_account(recording, name):
    uid = recording(name)
    activity = asc.read_activity(since="all")
    children = [account for account in activity.sessions if account.parent_uid == uid]
    (parent,) = (account for account in activity.sessions if account.uid == uid)
    assert parent.subagent_count == len(children) == activity.totals.subagents > 0


@pytest.mark.parametrize("view", VIEWS, ids=" ".join)
def test_planted_text_appears_nowhere(cli, home, monkeypatch, view):
    key = "ghp_" + "Zx9Qw8Er7Ty6" * 3
    claude = ClaudeSession(home, cwd="/home/PLANTED/shop")
    claude.common["gitBranch"] = "PLANTED"
    codex = CodexSession(home, cwd="/home/PLANTED/shop", git={"branch": "PLANTED"})
    for session in (claude, codex):
        session.prompt(f"PLANTED {key}")
        session.shell("echo PLANTED", "PLANTED", exit_code=1)
        session.edit("PLANTED.py", "PLANTED", "PLANTED too")
        session.call(key, PLANTED="PLANTED")
        session.reply("PLANTED")
        session.write({"type": "PLANTED"})
        session.raw(b'{"PLANTED\n')
    claude.refuse(claude.call("Bash", command="PLANTED"), "PLANTED")
    claude.title("PLANTED")
    claude.compact("PLANTED")
    claude.rate_limit("PLANTED")
    claude.subagent().shell("PLANTED", "PLANTED")
    ClaudeSession(home, "locked", cwd="/home/PLANTED/shop").prompt("PLANTED")
    refuse_to_open(monkeypatch, "locked")
    printed = cli(*ALL, *view, code=3)
    assert "Bash" in printed.out
    assert "cannot read claude:locked: permission denied" in printed.err
    for planted in ("PLANTED", "Zx9Qw8", str(home)):
        assert planted not in printed.out + printed.err


def test_local_facts_come_on_request(cli, claude_session, home, monkeypatch):
    claude_session.prompt("Hello")
    locked = ClaudeSession(home, "locked")
    locked.prompt("Hello")
    refuse_to_open(monkeypatch, "locked")
    document = cli.json(*ALL, "--include-local", code=3)
    (account,) = document["sessions"]
    assert (account["project_path"], account["branch"]) == (claude_session.cwd, "main")
    assert str(locked.path) in document["failures"][0]["message"]


def test_a_folder_that_cannot_be_listed_is_not_named(cli, home, codex_session, monkeypatch):
    codex_session.prompt("Hello")
    ClaudeSession(home, cwd="/PLANTED").prompt("Hello")
    scandir = os.scandir

    def refusing(path):
        if "PLANTED" in str(path):
            raise PermissionError(errno.EACCES, os.strerror(errno.EACCES))
        return scandir(path)

    monkeypatch.setattr(os, "scandir", refusing)
    document = cli.json(*ALL, code=3)
    assert [account["uid"] for account in document["sessions"]] == [codex_session.uid]
    assert [failure["agent"] for failure in document["failures"]] == ["claude"]
    assert "PLANTED" not in str(document)


def test_a_file_that_vanishes_before_it_is_read_is_left_out(cli, claude_session, monkeypatch):
    claude_session.prompt("Hello")
    read = ClaudeReader.read
    monkeypatch.setattr(ClaudeReader, "read", lambda r, s: s.path.unlink() or read(r, s))
    assert cli.json(*ALL)["sessions"] == []


def test_of_two_copies_one_is_kept_with_a_warning(cli, claude_session):
    claude_session.prompt("Hello")
    shutil.copytree(claude_session.path.parent, claude_session.path.parents[1] / "moved")
    claude_session.shell("ls")
    document = cli.json(*ALL)
    assert document["totals"]["sessions"] == document["totals"]["calls"] == 1
    assert "stored 2 times" in document["warnings"][0]


def test_a_missing_store_is_no_sessions(cli):
    assert "No sessions" in cli("activity").out
    assert cli.json("activity")["failures"] == []


def test_the_report_fits_the_page_and_cannot_act_on_a_terminal(cli, recording, claude_session):
    for name in ("claude-mcp", "claude-v2-0", "codex-direct-tools"):
        recording(name)
    claude_session.prompt("Hello")
    claude_session.call("\x1b[2J" + "long" * 50)
    assert max(map(len, cli(*ALL).out.splitlines())) <= 80
    assert "\x1b" not in cli(*ALL, "--detail").out


def test_only_json_has_turns_of_the_smaller_kind(cli):
    assert "turn" not in cli("--demo", "activity", "--detail").out
    totals = cli.json("--demo", "activity")["totals"]
    assert totals["turns"] >= totals["prompts"] + totals["responses"]
