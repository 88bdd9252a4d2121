import json
import shutil
from importlib import metadata

import jsonschema
import pytest

import agent_session_context as asc
from agent_session_context.features.doctor import stores
from agent_session_context.readers.agents.claude.store import ClaudeReader
from agent_session_context.system.agents import AGENTS
from scripts.generate_docs import DOCS
from tests.summarizers.standin import make_standin
from tests.support.cli import modules_loaded_by
from tests.support.databases import OpenCodeStore
from tests.support.recordings import RECORDINGS, fingerprint
from tests.support.sessions import ClaudeSession

PLANTED = "zebracorn"


@pytest.fixture(autouse=True)
def no_agents_on_the_path(tmp_path, monkeypatch):
    monkeypatch.setenv("PATH", str(tmp_path / "bin"))
    monkeypatch.setenv("TMPDIR", str(tmp_path))


def store(cli, agent="claude", *options, code=0):
    [found] = cli.json("doctor", "--agent", agent, *options, code=code)["agents"]
    return found


def sign_messages(cli, *options):
    return {sign["kind"]: sign["message"] for sign in store(cli, "claude", *options)["signs"]}


def everything_printed(cli, *options):
    runs = (cli("doctor", *options, "--format", form, code=None) for form in ("text", "json"))
    return "".join(run.out + run.err for run in runs)


def test_an_empty_home_takes_one_line_an_agent_and_stays_empty(cli, home):
    lines = cli("doctor").out.splitlines()
    assert "  qwen         ~/.qwen/projects" in lines
    assert len(lines) < len(AGENTS) + 25
    assert max(map(len, lines)) <= 80
    assert list(home.iterdir()) == []


def test_naming_an_agent_shows_every_folder_that_was_tried(cli, monkeypatch):
    monkeypatch.setenv("CODEX_HOME", "~/elsewhere")
    printed = cli("doctor", "--agent", "codex").out
    assert "~/elsewhere/archived_sessions (absent)" in printed
    assert "qwen" not in printed
    assert "use one of" in cli("doctor", "--agent", "emacs", code=1).err


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_recording_is_found_with_no_false_alarm_and_no_leak(cli, home, recording, name):
    agent, answers = recording(name).partition(":")[0], RECORDINGS[name].expected
    before = fingerprint(home)
    report = cli.json("doctor", "--agent", agent)
    [found], listed = report["agents"], asc.list_sessions(limit=1)

    assert (found["newest"] or {}).get("uid") == next((session.uid for session in listed), None)
    assert bool(found["signs"]) <= (name.startswith("edge-") or answers.get("warns", False))
    for private in ("CANARY", "shop", str(home), *(session.title for session in listed)):
        assert private not in json.dumps(report, ensure_ascii=False)
    assert fingerprint(home) == before


def test_the_report_fits_its_schema(cli, recording):
    recording("edge-unknown-records")
    schema = json.loads((DOCS / "schemas" / "doctor.json").read_text("utf-8"))
    jsonschema.validate(cli.json("doctor"), schema)


def test_unknown_records_are_named_with_the_agents_version(cli, claude_session):
    claude_session.prompt("Hello")
    for kind in ("plan-step", "plan-step", "voiceNote"):
        claude_session.write({"type": kind})
    found = store(cli)
    [sign] = found["signs"]
    assert sign["message"] == "3 records of unknown type: plan-step, voiceNote"
    assert sign["agent_version"] == found["newest"]["agent_version"] is not None


def test_a_format_so_new_that_sessions_seem_empty_is_noticed(cli, claude_session):
    claude_session.write({"type": "turn", "said": "Hello"})
    found = store(cli)
    assert (found["session_count"], found["newest"]) == (1, None)
    assert [sign["kind"] for sign in found["signs"]] == ["unknown_records"]


def test_replies_to_nothing_lost_outcomes_and_damage_are_signs(cli, claude_session):
    for number in range(4):
        claude_session.assistant({"type": "tool_use", "id": f"t{number}", "name": "X", "input": {}})
    claude_session.raw(b"{junk\n")
    claude_session.reply("Done.")
    assert sign_messages(cli) == {
        "no_prompts": "replies, but no prompt",
        "unknown_outcomes": "no known outcome for 4 of 4 calls",
        "damage": "damage: malformed_record (1)",
    }


def test_only_the_start_of_the_newest_few_sessions_is_read(cli, home, monkeypatch):
    for number in range(12):
        session = ClaudeSession(home, f"session-{number}")
        for _ in range(30):
            session.prompt("Hello")
    read, taken = ClaudeReader.read, []

    def counting(reader, session):
        for event in read(reader, session):
            taken.append(session.uid)
            yield event

    monkeypatch.setattr(ClaudeReader, "read", counting)
    monkeypatch.setattr(stores, "MOST_EVENTS", 10)
    assert store(cli)["session_count"] == 12
    assert 0 < len(taken) <= 4 * 10


def test_nothing_private_is_printed_wherever_it_was_planted(cli, home, monkeypatch):
    project = home / f"my {PLANTED} app"
    project.mkdir()
    monkeypatch.chdir(project)
    monkeypatch.setenv("CLAUDECODE", PLANTED)
    session = ClaudeSession(home, "planted")
    session.prompt(PLANTED, cwd=str(project), version=f"2.1.0-{PLANTED}", gitBranch=PLANTED)
    session.write({"type": "custom-title", "customTitle": PLANTED})
    for kind in (f"fix the {PLANTED}", f"/home/{PLANTED}", PLANTED.upper(), f"{PLANTED}\x1b[2J"):
        session.write({"type": kind})
    slug = session.path.parent.rename(session.path.parent.with_name(f"-my {PLANTED} app"))
    (slug / "broken.jsonl").write_text(f"{{{PLANTED}\n")
    OpenCodeStore(home, title=PLANTED, version=PLANTED, directory=str(project)).says(PLANTED)

    shared = everything_printed(cli)
    assert PLANTED not in shared.lower()
    assert str(home) not in shared
    assert "cannot read claude:broken in ~/.claude/projects: damaged" in shared
    assert "4 types not shown" in shared
    assert "the newest claude session in this project" in shared
    local = everything_printed(cli, "--include-local")
    assert f"~/.claude/projects/-my {PLANTED} app/broken.jsonl" in local
    assert f"fix the {PLANTED}" in local
    assert "\x1b" not in local


def test_current_says_which_variable_chose(cli, claude_session, monkeypatch):
    claude_session.prompt("Hello")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", claude_session.uid.removeprefix("claude:"))
    assert cli.json("doctor")["current"] == {
        "uid": claude_session.uid,
        "reason": "CLAUDE_CODE_SESSION_ID names it",
        "variables": ["CLAUDE_CODE_SESSION_ID"],
    }
    monkeypatch.setenv("CODEX_THREAD_ID", "other")
    current = cli.json("doctor")["current"]
    assert current["uid"] is None
    assert "different agents" in current["reason"]


def test_why_there_is_no_current_session_names_no_project(cli, home, recording, monkeypatch):
    (home / PLANTED).mkdir()
    monkeypatch.chdir(home / PLANTED)
    monkeypatch.setenv("GEMINI_CLI", "1")
    assert "no gemini session in this project was found under ~;" in everything_printed(cli)

    recording("claude-basic")
    [transcript] = home.glob(".claude/projects/*/*.jsonl")
    other = shutil.copytree(transcript.parent, transcript.parents[1] / PLANTED) / transcript.name
    other.write_text(other.read_text("utf-8").replace('"2026-', '"2025-'), "utf-8")
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", transcript.stem)
    assert "several sessions fit" in everything_printed(cli)
    assert PLANTED not in everything_printed(cli)


def test_a_summarizer_is_looked_for_but_never_started(cli, tmp_path):
    standin = make_standin(tmp_path / "bin", "codex", "answer({})")
    claude, codex = cli.json("doctor")["summarizers"]
    assert (claude["usable"], codex["usable"]) == (False, True)
    assert "not on PATH" in claude["reason"]
    assert standin.calls == []


def test_what_is_installed_is_reported(cli, home):
    cli("install", "claude", "--yes")
    assert "  claude       hooks, MCP server, skill\n" in cli("doctor").out
    (home / ".claude" / "settings.json").write_text("{broken")
    states = cli.json("doctor", "--agent", "claude")["integrations"]
    assert [item["state"] for item in states] == ["unreadable", "installed", "installed"]
    assert "~/.claude/settings.json cannot be read" in cli("doctor").out


def test_a_data_folder_that_cannot_be_made_is_not_writable(cli, home, monkeypatch):
    assert cli.json("doctor")["installation"]["data_folder_writable"]
    (home / "file").touch()
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(home / "file" / "data"))
    assert "~/file/data (not writable)" in cli("doctor").out


def test_an_extra_is_installed_only_if_all_its_packages_are(cli, monkeypatch):
    requirements = [
        "typer>=0.28",
        "pytest>=8; extra == 'test'",
        "msgspec>=0.19; extra == 'whole'",
        "not-a-package>=1; extra == 'half'",
        "msgspec>=0.19; python_version > '3' and extra == \"half\"",
    ]
    monkeypatch.setattr(metadata, "requires", lambda name: requirements)
    assert cli.json("doctor")["installation"]["extras"] == {"whole": True, "half": False}


def test_it_loads_no_heavy_module():
    assert not modules_loaded_by("doctor") & {"pydantic", "jsonschema", "yaml", "rich", "mcp"}
