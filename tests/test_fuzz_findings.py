"""The smallest case of each kind of fault that the fuzzer has found."""

import json
import re

import pytest

from agent_session_context import ConfigurationError, SessionNotFound
from agent_session_context.readers.storage import folders
from agent_session_context.system import configuration
from agent_session_context.system.environment import Environment
from tests.support.cli import spawn
from tests.support.sessions import ClaudeSession

TOKEN_COUNT = re.compile(rb'("(?:\w*[tT]oken\w*|input|output)": ?)\d+')


@pytest.mark.parametrize("number", [-5, 10**400], ids=["negative", "huge"])
@pytest.mark.parametrize(
    "name",
    ["amp-basic", "copilot-basic", "gemini-basic", "opencode-json", "pi-basic", "qwen-basic"],
)
def test_no_reader_takes_an_impossible_token_count(cli, home, recording, name, number):
    recording(name)
    assert cli.json("activity", "--since", "all")["totals"]["usage"]["output"]
    for path in home.rglob("*.json*"):
        path.write_bytes(TOKEN_COUNT.sub(rb"\g<1>%d" % number, path.read_bytes()))
    cli("activity", "--since", "all")
    assert not (cli.json("activity", "--since", "all")["totals"]["usage"] or {}).get("output")


def test_a_nul_in_a_recorded_folder_stops_no_command(cli, home):
    session = ClaudeSession(home, cwd="/home/dev/a\0b")
    session.prompt("Always use pnpm")
    session.call("Write", file_path="/home/dev/a\0b/c.py", content="")
    assert cli.json("list")["sessions"][0]["project_path"] == "/home/dev/a\ufffdb"
    cli("gate", "replay")
    cli("memory", "learn")
    cli("handoff", session.uid)


@pytest.mark.parametrize("character", ["\0", "\ud83d"], ids=["nul", "half an emoji"])
def test_a_character_that_no_path_can_hold_fails_no_hook_handler(home, character):
    event = {
        "hook_event_name": "PreToolUse",
        "session_id": "6",
        "cwd": f"{home}/{character}",
        "tool_name": "Write",
        "tool_input": {"file_path": f"~{character}/a{character}.py"},
    }
    arguments = ("hook", "--agent", "claude", "--gates")
    done = spawn(*arguments, stdin=json.dumps(event), AGENT_CONTEXT_DEBUG="1")
    assert (done.code, done.err) == (0, "")


@pytest.mark.parametrize("start", ['"size": ', '"packed_size": ', '"bytes": ', '"stamp": ['])
def test_a_manifest_with_an_impossible_number_is_damaged(cli, home, claude_session, start):
    claude_session.prompt("Go")
    cli("archive")
    [manifest] = home.rglob("manifest.json")
    number = re.compile(rf"{re.escape(start)}[\d.]+")
    manifest.write_text(number.sub(f"{start}{10**300}", manifest.read_text()))
    assert "is damaged" in cli("archive", "list", code=3).err


def test_a_toml_key_of_thousands_of_parts_is_refused_before_it_is_parsed(cli, home):
    settings = home / ".codex/config.toml"
    settings.parent.mkdir()
    settings.write_text("a." * 2000 + "b = 1\n")
    assert "more than 200 parts" in cli("install", "codex", "--yes", code=1).err


@pytest.mark.parametrize("time", ["9999-12-31T23:59:59.999999Z", "0001-01-01T00:00:00Z"])
def test_a_time_at_an_end_of_the_calendar_is_not_recorded(cli, claude_session, time):
    claude_session.prompt("Mend the coupon", timestamp=time)
    assert cli.json("prompts", claude_session.uid)[0]["at"] is None
    cli("index")
    assert "coupon" in cli("search", "coupon").out


def test_a_pattern_that_python_only_warns_about_is_refused():
    env = Environment.load()
    env.config_dir.mkdir(parents=True)
    (env.config_dir / "config.yml").write_text("entities: {patterns: {a: '[[:digit:]]'}}")
    with pytest.raises(ConfigurationError, match="nested set"):
        configuration.user_settings(env)


def test_a_nul_in_a_later_working_folder_does_not_stop_a_replay(cli, claude_session):
    claude_session.prompt("Go")
    call = {"type": "tool_use", "id": "c", "name": "Write", "input": {"file_path": "a.py"}}
    claude_session.assistant(call, cwd="a\0b")
    assert "1 call" in cli("gate", "replay").out


def test_a_path_built_from_an_id_with_a_nul_is_an_absent_file(home):
    path = home / "amber\0lantern"
    with pytest.raises(SessionNotFound):
        folders.open_file(path)
    assert list(folders.walk("devin", path, 1, bool)) == []
    assert list(folders.subfolders("devin", path)) == []
    assert list(folders.access_failures("devin", path)) == []
