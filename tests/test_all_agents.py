"""One home that holds every agent: each is read rightly, and none gets in another's way."""

import json
import os
import re
import shutil
import sqlite3
import subprocess
import sys
from contextlib import closing
from dataclasses import replace
from datetime import UTC, datetime
from pathlib import Path
from typing import get_args

import pytest

import agent_session_context as asc
from agent_session_context.model.snapshot import SUMMARY_SECTIONS
from agent_session_context.readers.contract import Feature
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage import sqlite
from agent_session_context.system.agents import AGENTS, SESSION_VARIABLES
from agent_session_context.system.environment import Environment
from tests.summarizers.standin import make_standin
from tests.summarizers.standin_server import completion, running_server
from tests.support.cli import ROOT, modules_loaded_by
from tests.support.recordings import RECORDINGS
from tests.support.sessions import ClaudeSession, CodexSession

RECORDING_OF = {
    "claude": "claude-basic",
    "codex": "codex-direct-tools",
    "devin": "devin-basic",
    "opencode": "opencode-basic",
    "grok": "grok-basic",
    "antigravity": "antigravity-cli",
    "cursor": "cursor-cli",
    "gemini": "gemini-basic",
    "qwen": "qwen-basic",
    "copilot": "copilot-basic",
    "pi": "pi-basic",
    "amp": "amp-basic",
    "freebuff": "freebuff-cli",
}
NAMES = [agent.name for agent in AGENTS]
ANSWERS = {agent: RECORDINGS[RECORDING_OF[agent]].expected for agent in NAMES}
UIDS = {agent: answers["uid"] for agent, answers in ANSWERS.items()}
WITH_DATABASES = ["cursor", "devin", "opencode"]
PROJECT = "/home/dev/shop"
LATER = datetime(2030, 1, 1, tzinfo=UTC)

# What each agent's shell sets, with its older versions. Freebuff's is not known to set anything.
SHELLS = [
    ("claude", "CLAUDECODE=1 CLAUDE_CODE_SESSION_ID={id} AI_AGENT=claude-code_2-1-358_agent"),
    ("claude", "CLAUDECODE=1"),
    ("codex", "CODEX_THREAD_ID=a-subagent CODEX_SESSION_ID={id} CODEX_CI=1"),
    ("codex", "CODEX_THREAD_ID={id}"),
    ("devin", "CHISEL_SESSION_DB={path}"),
    ("opencode", "OPENCODE=1 AGENT=1 OPENCODE_PID=4242"),
    ("opencode", "OPENCODE=1 AGENT=1"),
    ("grok", "GROK_AGENT=1 GROK_SESSION_ID={id}"),
    ("grok", "GROK_AGENT=1"),
    ("antigravity", "ANTIGRAVITY_AGENT=1 ANTIGRAVITY_CONVERSATION_ID={id}"),
    ("antigravity", "ANTIGRAVITY_AGENT=1"),
    ("cursor", "CURSOR_AGENT=1 CURSOR_CONVERSATION_ID={id}"),
    ("cursor", "CURSOR_AGENT=1"),
    ("gemini", "GEMINI_CLI=1 GEMINI_CLI_IN_SHELL=1"),
    ("qwen", "QWEN_CODE=1 QWEN_CODE_SESSION_ID={id} QWEN_CODE_AGENT_ID="),
    ("qwen", "QWEN_CODE=1"),
    ("copilot", "COPILOT_CLI=1 COPILOT_AGENT_SESSION_ID={id}"),
    ("pi", "PI_CODING_AGENT=true AI_AGENT=pi PI_SESSION_ID={id} PI_SESSION_FILE={path}"),
    ("pi", "PI_CODING_AGENT=true"),
    ("amp", "AGENT=amp CLAUDECODE=1 AMP_CURRENT_THREAD_ID={id}"),
]
each_agent = pytest.mark.parametrize("agent", NAMES)


@pytest.fixture(autouse=True)
def all_agents(recording, tmp_path, monkeypatch):
    monkeypatch.setenv("TMPDIR", str(tmp_path))  # where Cursor's logs are looked for
    for name in RECORDING_OF.values():
        recording(name)


def main_uids(report):
    return sorted(session["uid"] for session in report["sessions"] if not session["subagent"])


def test_list_shows_each_session_once_newest_first_by_an_id_that_opens_it(cli):
    listing = cli.json("list")
    times = [asc.resolve(session["short_id"]).updated_at for session in listing["sessions"]]

    assert sorted(session["uid"] for session in listing["sessions"]) == sorted(UIDS.values())
    assert times == sorted(times, reverse=True)
    assert listing["failures"] == []
    assert all(session["title"] for session in listing["sessions"])
    assert main_uids(cli.json("list", "--project", PROJECT)) == sorted(UIDS.values())


def test_activity_gives_each_agents_prompts_and_calls(cli):
    report = cli.json("activity", "--since", "all")
    accounts = {account["uid"]: account for account in report["sessions"]}

    assert main_uids(report) == sorted(UIDS.values())
    assert report["failures"] == []
    for answers in ANSWERS.values():
        account = accounts[answers["uid"]]
        calls = [{"name": call["name"], "status": call["status"]} for call in account["calls"]]
        assert calls == answers["tool_calls"], answers["uid"]
        assert account["prompt_count"] == len(answers["prompts"]), answers["uid"]


def assert_only_broken(cli, agent, cause=""):
    """Each command over many sessions blames this agent alone, and shows all the others."""
    others = {uid for name, uid in UIDS.items() if name != agent}
    for command in (["list"], ["activity", "--since", "all"]):
        report = cli.json(*command, code=3)
        assert {failure["agent"] for failure in report["failures"]} == {agent}, command
        assert cause in report["failures"][0]["message"].lower(), command
        assert others <= set(main_uids(report)), command
    stores = cli.json("doctor", code=3)["agents"]
    assert [store["agent"] for store in stores if store["failures"]] == [agent]
    assert cause in stores[NAMES.index(agent)]["failures"][0]["message"]
    assert others <= {store["newest"]["uid"] for store in stores if store["newest"]}


@each_agent
def test_a_store_of_junk_hides_no_other(cli, agent):
    session = asc.resolve(UIDS[agent])
    for path in reader_for(agent).files(session):
        path.write_bytes(b"\xff\xfe{junk\n" * 200)
    assert_only_broken(cli, agent)


@each_agent
def test_an_empty_file_hides_no_other(cli, agent):
    asc.resolve(UIDS[agent]).path.write_bytes(b"")
    if agent in WITH_DATABASES:
        assert_only_broken(cli, agent, "empty")
    else:  # an agent that has just started has written nothing yet, and that is no failure
        assert set(UIDS.values()) - set(main_uids(cli.json("list", code=None))) <= {UIDS[agent]}


@pytest.mark.parametrize("agent", WITH_DATABASES)
def test_a_locked_database_hides_no_other(cli, agent, monkeypatch):
    monkeypatch.setattr(sqlite, "LOCK_WAIT", 0.01)
    with closing(sqlite3.connect(asc.resolve(UIDS[agent]).path, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = DELETE")
        writer.execute("BEGIN EXCLUSIVE")
        assert_only_broken(cli, agent, "locked")


@pytest.mark.parametrize("agent", WITH_DATABASES)
def test_a_newer_schema_hides_no_other(cli, agent):
    with closing(sqlite3.connect(asc.resolve(UIDS[agent]).path, isolation_level=None)) as writer:
        tables = writer.execute("SELECT name FROM sqlite_master WHERE type = 'table'").fetchall()
        for (table,) in tables:
            if not table.startswith("sqlite_"):
                writer.execute(f'ALTER TABLE "{table}" RENAME TO "{table}_next"')
    assert_only_broken(cli, agent, "unknown schema")


@each_agent
def test_a_file_or_folder_without_permissions_hides_no_other(cli, agent):
    transcript = asc.resolve(UIDS[agent]).path
    [store] = [folder for folder in asc.locations()[agent] if transcript.is_relative_to(folder)]
    for path in (transcript, *(up for up in transcript.parents if up.is_relative_to(store))):
        path.chmod(0)
        try:
            if os.access(path, os.R_OK):
                pytest.skip("permissions do not bind root; the next test runs this without it")
            assert_only_broken(cli, agent, "permission denied")
        finally:
            path.chmod(0o700)


@pytest.mark.skipif(os.geteuid() != 0 or not shutil.which("setpriv"), reason="only for root")
def test_permissions_again_once_root_has_given_up_its_rights(tmp_path):
    bound = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    if subprocess.run([*bound, "true"], capture_output=True).returncode:
        pytest.skip("this machine does not let root give up its rights")
    tests = [__file__, "-k", "without_permissions", "-pno:cacheprovider"]
    command = [*bound, sys.executable, "-m", "pytest", *tests, f"--basetemp={tmp_path / 'run'}"]
    done = subprocess.run(command, cwd=ROOT, capture_output=True, text=True, timeout=300)
    assert f"{len(NAMES)} passed" in done.stdout, done.stdout


@each_agent
def test_the_collector_gives_the_account_that_activity_gives(agent):
    path = asc.resolve(UIDS[agent]).path
    collected = asc.Collector().collect(agent, path)

    assert any(map(path.is_relative_to, asc.locations()[agent]))
    assert UIDS[agent] in {account.uid for account in collected.sessions}
    assert set(collected.sessions) <= set(asc.read_activity(agents=agent, since="all").sessions)


@each_agent
def test_any_session_can_be_summarized_by_a_backend_that_was_asked_for(
    cli, agent, tmp_path, monkeypatch
):
    nothing = {section: [] for section in SUMMARY_SECTIONS}
    backend = make_standin(tmp_path / "bin", "claude", f"answer({nothing!r})")
    monkeypatch.setenv("PATH", str(backend.folder))
    monkeypatch.setenv("ANTHROPIC_BASE_URL", "https://mock.example")  # as when it was recorded
    if agent not in ("claude", "codex"):
        advice = "--using claude or --using codex, or --using local"
        assert advice in cli("summarize", UIDS[agent], code=1).err
        assert backend.calls == []

    assert cli.json("summarize", UIDS[agent], "--using", "claude")["session_uid"] == UIDS[agent]
    [call] = backend.calls
    assert re.match(r"[\w ]+", ANSWERS[agent]["prompts"][-1], re.ASCII)[0] in call["prompt"]


@each_agent
def test_any_session_can_be_summarized_by_a_local_server(agent):
    nothing = json.dumps({section: [] for section in SUMMARY_SECTIONS})
    with running_server() as server:
        server.reply = lambda request: completion(request, nothing)
        asc.summarize(UIDS[agent], "local", url=server.url, model="small")
    last_prompt = re.match(r"[\w ]+", ANSWERS[agent]["prompts"][-1], re.ASCII)[0]
    assert last_prompt in "".join(server.prompts)


def enter_shell(monkeypatch, agent, variables):
    session = asc.resolve(UIDS[agent])
    for name, _, value in (setting.partition("=") for setting in variables.split()):
        monkeypatch.setenv(name, value.format(id=session.id, path=session.path))


@pytest.mark.parametrize(("agent", "variables"), SHELLS)
def test_current_finds_the_session_of_the_shell(cli, home, agent, variables, monkeypatch):
    rival = CodexSession if agent == "claude" else ClaudeSession
    rival(home, cwd=PROJECT, start=LATER).prompt("The newest session of all")
    enter_shell(monkeypatch, agent, variables)
    in_a_subfolder = replace(Environment.load(), cwd=Path(PROJECT, "tests"))
    assert asc.current(env=in_a_subfolder).uid == UIDS[agent]

    done = cli("show", "--current", "--project", PROJECT, "--format", "json")
    assert json.loads(done.out)["session_uid"] == UIDS[agent]
    assert ("recency chose" in done.err) == ("{id}" not in variables)
    assert "is set too" not in done.err


@each_agent
def test_any_agents_session_can_be_named_by_our_own_variables(agent, monkeypatch):
    enter_shell(monkeypatch, agent, f"AGENT_NAME={agent} AGENT_SESSION_ID={{id}} GEMINI_CLI=1")
    assert asc.current().uid == UIDS[agent]


def test_an_inherited_id_wins_over_a_marker_but_not_silently(cli, monkeypatch):
    enter_shell(monkeypatch, "qwen", "QWEN_CODE=1 QWEN_CODE_SESSION_ID={id} GEMINI_CLI=1")
    done = cli("loop", "--current")
    assert UIDS["qwen"] in done.out
    assert "GEMINI_CLI is set too" in done.err
    assert "gemini:latest" in done.err


def test_of_two_marked_agents_the_one_that_wrote_last_is_current(cli, monkeypatch):
    enter_shell(monkeypatch, "gemini", "GEMINI_CLI=1 QWEN_CODE=1")
    newest = asc.list_sessions(agents=["gemini", "qwen"]).sessions[0]
    assert cli.json("show", "--project", PROJECT)["session_uid"] == newest.uid


def test_cursors_logs_are_watched_but_are_no_store(tmp_path):
    logs = tmp_path / "cursor-agent-logs-1000"
    logs.mkdir()
    reader, env = reader_for("cursor"), Environment.load()
    assert reader.log_locations(env.homes[0]) == [logs]
    assert logs not in reader.locations(env.homes[0])
    assert logs in asc.locations()["cursor"]


def test_no_variable_or_name_belongs_to_two_agents():
    names = [name for agent in AGENTS for name in (agent.name, *agent.aliases)]
    assert len(set(names)) == len(names)
    assert len(set(SESSION_VARIABLES)) == len(SESSION_VARIABLES)


def readers_loaded_by(*arguments):
    loaded = modules_loaded_by(*arguments)
    return [name for name in NAMES if f"agent_session_context.readers.agents.{name}" in loaded]


@each_agent
def test_naming_a_session_imports_no_other_agents_reader(agent):
    assert readers_loaded_by("show", UIDS[agent]) == [agent]


@pytest.mark.parametrize("command", ["list", "activity", "doctor", "prompts", "handoff"])
def test_naming_an_agent_imports_no_other_agents_reader(command):
    assert readers_loaded_by(command, "--agent", "qwen") == ["qwen"]


def test_only_readers_and_integrations_know_an_agent_by_name():
    package, any_name = ROOT / "agent_session_context", "|".join(NAMES)
    knowing = re.compile(rf"""agents\.({any_name})\b|(==|!=| in \W?) *["']({any_name})["':]""")
    modules = [
        path.relative_to(package)
        for path in package.rglob("*.py")
        if knowing.search(path.read_text("utf-8"))
    ]
    assert {module.parts[0] for module in modules} <= {"readers", "integrations"}


def documented_rows(heading):
    """The cells of each row of the table under a heading of the agents' page, by agent."""
    section = (ROOT / "docs" / "agents.md").read_text("utf-8").split(f"## {heading}\n")[1]
    lines = re.findall(r"^\| \[.*", section.split("\n## ")[0], re.MULTILINE)
    rows = [[cell.strip() for cell in line.strip("|").split("|")] for line in lines]
    return {re.search(r"formats/(\w+)\.md", row[0])[1]: row[1:] for row in rows}


@each_agent
def test_the_docs_say_what_each_agent_records_and_how_it_was_checked(agent):
    *marks, checked_on = documented_rows("What each records")[agent]
    recorded = {name for name, mark in zip(get_args(Feature), marks, strict=True) if mark == "yes"}
    own = [case.expected for case in RECORDINGS.values() if case.uid.startswith(f"{agent}:")]

    assert recorded == reader_for(agent).provides
    assert ("constructed" in checked_on) == all(answers.get("constructed") for answers in own)


@pytest.mark.parametrize("agent", AGENTS, ids=NAMES)
def test_the_docs_give_each_agents_names_and_variables(agent):
    row = documented_rows("Names, and the current session")[agent.name]
    documented = [tuple(re.findall("`(.+?)`", cell)) for cell in row]
    assert documented == [(agent.name, *agent.aliases), agent.id_variables, agent.markers]
