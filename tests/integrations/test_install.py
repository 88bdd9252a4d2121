import json
import os
import re
import shlex
import subprocess
import sys
import tomllib
from types import SimpleNamespace

import pytest

from agent_session_context.integrations.hooks import handlers
from agent_session_context.integrations.hooks.handlers import is_our_hook
from agent_session_context.integrations.install import api, files, launch_command, targets
from agent_session_context.integrations.install.api import integration_status
from agent_session_context.system.environment import Environment
from agent_session_context.system.errors import DataUnwritable
from agent_session_context.text.jsonc import JsonDocument
from tests.support.cli import COMMAND
from tests.support.recordings import fingerprint

SERVE = ["mcp", "--tools", "core"]
NAME = "agent-session-context"
SECRET = "plain-words-that-no-rule-would-mask"
SERVER_FILES = {
    "claude": ".claude.json",
    "codex": ".codex/config.toml",
    "cursor": ".cursor/mcp.json",
    "gemini": ".gemini/settings.json",
    "qwen": ".qwen/settings.json",
    "copilot": ".copilot/mcp-config.json",
    "pi": ".pi/agent/mcp.json",
    "antigravity": ".gemini/config/mcp_config.json",
    "opencode": ".config/opencode/opencode.json",
    "claude-desktop": ".config/Claude/claude_desktop_config.json",
}
HOOK_FILES = {"claude": ".claude/settings.json", "codex": ".codex/hooks.json"}
OTHER_HOOK = {"type": "command", "command": "notify-send hello"}
JSON_TEXTS = {
    "empty": "",
    "blank": "\n\n",
    "only-comment": "// nothing yet",
    "empty-object": "{}",
    "open-object": "{\n}\n",
    "empty-sections": '{\n  "hooks": {"SessionStart": []},\n  "mcpServers": { }\n}\n',
    "one-line": '{"a":1,"mcpServers":{"x":{"command":"y"}}}',
    "tabs": '{\n\t"a": [1, 2],\n\t"b": "é \\u00e9 // not a comment"\n}',
    "comments": '// top\n{\n  /* a, } */\n  "a": 1 // why  \n  // "b": 2\n}\n// end\n',
    "trailing-commas": '{\n  "mcpServers": {\n    "x": {"args": [1,],},\n  },\n}\n',
    "bom-crlf": '\ufeff{\r\n    "a": 1\r\n}\r\n',
    "latin-1": '{\n  "a": 1 // caf\udce9\n}\n',
    "other-hooks": json.dumps({"hooks": {"SessionStart": [{"hooks": [OTHER_HOOK]}]}}, indent=2),
}
TOML_TEXTS = {
    "empty": "",
    "no-last-newline": 'model = "x" # mine',
    "bom-crlf": '\ufeff# top\r\nmodel = "x"\r\n',
    "servers": '[mcp_servers.a]\ncommand = "a"\n\n# tui\n[tui]\n\n[mcp_servers.b]\nurl = "u"\n\n',
    "schema": "#:schema codex.json\n[tui]\n",
    "own-grace": "mcp_optional_startup_grace_ms = 0\n",
    "split-arrays": "[[a]]\nx = 1\n[b]\ny = 2\n[[a]]\nx = 2\n",
    "inline": 'mcp_servers = { a = { command = "a" } } # inline\n',
    "empty-inline": "mcp_servers = {}\n",
    "dotted": 'mcp_servers.a.command = "a"\n',
    "header-in-text": f'note = """\n[mcp_servers.{NAME}]\n"""\n',
}


def write(path, text):
    path.parent.mkdir(parents=True, exist_ok=True)
    path.write_bytes(text.encode(errors="surrogateescape"))
    return path


def text_of(path):
    return path.read_bytes().decode("utf-8-sig", "replace")


def tree(folder):
    return {path: path.is_file() and path.read_bytes() for path in folder.rglob("*")}


def hooks_in(path):
    events = JsonDocument(text_of(path)).data["hooks"]
    return {e: [h["command"] for g in groups for h in g["hooks"]] for e, groups in events.items()}


def states(agent):
    found = integration_status(Environment.load())
    return {item.kind: item.state for item in found if item.agent == agent}


@pytest.mark.skipif(sys.platform != "linux", reason="Claude Desktop's folder differs")
@pytest.mark.parametrize(("agent", "file"), SERVER_FILES.items())
def test_install_is_repeatable_and_uninstall_leaves_no_trace(cli, home, agent, file):
    assert cli.json("install", agent)["applied"]
    assert launch_command.program()[0] in text_of(home / file)
    assert set(states(agent).values()) == {"installed"}
    installed = tree(home)
    assert "already set up" in cli("install", agent).out
    assert tree(home) == installed
    cli("uninstall", agent)
    assert tree(home) == {}
    assert set(states(agent).values()) == {"absent"}
    assert "not set up" in cli("uninstall", agent).out


@pytest.mark.parametrize("text", JSON_TEXTS.values(), ids=JSON_TEXTS)
def test_json_keeps_every_byte(cli, home, text):
    paths = [write(home / name, text) for name in (".claude/settings.json", ".claude.json")]
    before = tree(home)
    cli("install", "claude")
    assert hooks_in(paths[0])["SessionStart"][-1].endswith("hook --agent claude")
    assert JsonDocument(text_of(paths[1])).data["mcpServers"][NAME]["args"][-3:] == SERVE
    for path in paths:
        remaining = iter(path.read_bytes())
        assert all(byte in remaining for byte in before[path]), "only insertions are made"
        if "\r" in text:
            assert b"\n" not in path.read_bytes().replace(b"\r\n", b"")
    cli("uninstall", "claude")
    assert tree(home) == before


@pytest.mark.parametrize("text", JSON_TEXTS.values(), ids=JSON_TEXTS)
@pytest.mark.parametrize("is_upgrade", [False, True])
@pytest.mark.parametrize("agent", ["gemini", "opencode"])
def test_what_once_got_only_the_server_gets_the_hook_and_keeps_every_byte(
    cli, home, agent, is_upgrade, text
):
    write(home / SERVER_FILES[agent], text)
    before = tree(home)
    if is_upgrade:
        target = api.target_named(agent)
        servers = [e for e in target.entries(Environment.load().homes[0], {}) if e.kind == "mcp"]
        with pytest.MonkeyPatch.context() as patch:
            earlier = target._replace(entries=lambda home, switches: servers)
            patch.setattr(api, "target_named", lambda name: earlier)
            cli("install", agent)
    changed = {change["kind"] for change in cli.json("install", agent, "--gates")["changes"]}
    assert changed == {"hooks", "skill"} | (set() if is_upgrade else {"mcp"})
    assert states(agent) == dict.fromkeys(["hooks", "mcp", "skill"], "installed")
    cli("uninstall", agent)
    assert tree(home) == before


def test_gemini_gets_its_own_events_and_units(cli, home):
    assert "2 files changed" in cli("install", "gemini").out
    events = json.loads(text_of(home / ".gemini/settings.json"))["hooks"]
    assert set(events) == {"BeforeAgent", "BeforeTool", "AfterTool", "AfterAgent", "SessionEnd"}
    (hook,) = events["BeforeTool"][0]["hooks"]
    assert (hook["timeout"], hook["command"].endswith("; exit 0")) == (30_000, True)


@pytest.mark.parametrize("agent", ["qwen", "gemini", "copilot", "opencode", "pi"])
def test_every_agents_switches_stay_as_they_are(cli, agent):
    cli("install", agent, "--gates", "--no-memory")
    assert cli.json("install", agent)["changes"] == []
    added = [line for line in cli("install", agent, "--archive").out.split("\n") if "+ " in line]
    assert f"hook --agent {agent} --archive --gates --no-memory" in added[0]


def test_a_module_is_updated_unless_the_person_took_it_over(cli, home):
    cli("install", "pi", "--gates")
    module = home / f".pi/agent/extensions/{NAME}.js"
    written = text_of(module)
    write(module, written.replace('", "', "',\n  '").replace('["', "['").replace('"]', "']"))
    assert states("pi")["hooks"] == "outdated"
    cli("install", "pi")
    assert text_of(module) == written
    write(module, own := written.partition("\n")[2])
    for operation in ("install", "uninstall"):
        cli(operation, "pi")
        assert text_of(module) == own


@pytest.mark.parametrize("text", TOML_TEXTS.values(), ids=TOML_TEXTS)
def test_toml_keeps_every_byte(cli, home, text):
    config = write(home / ".codex/config.toml", text)
    before = tree(home)
    cli("install", "codex")
    assert tomllib.loads(text_of(config))["mcp_servers"][NAME]["args"][-3:] == SERVE
    assert tomllib.loads(text_of(config))["mcp_optional_startup_grace_ms"] in (0, 5000)
    assert cli.json("install", "codex")["changes"] == []
    cli("uninstall", "codex")
    assert tree(home) == before


def test_new_lines_follow_the_files_own_layout(cli, home):
    path = write(home / ".cursor/mcp.json", '{\n\t"mcpServers": {\n\t\t"x": {} // mine\n\t}\n}\n')
    cli("install", "cursor")
    assert f'\t\t"x": {{}}, // mine\n\t\t"{NAME}": {{\n\t\t\t"type": "stdio",\n' in text_of(path)


def test_what_was_added_after_install_survives_uninstall(cli, home):
    cli("install", "codex")
    config, hooks = home / ".codex/config.toml", home / ".codex/hooks.json"
    later = "\n# about the TUI\n[tui]\ntheme = 1\n"
    write(config, f'model = "x"\n\n{text_of(config)}\n[mcp_servers.{NAME}.env]\nA = "b"\n{later}')
    settings = json.loads(text_of(hooks))
    settings["hooks"]["SessionStart"][0]["hooks"].append(OTHER_HOOK)
    write(hooks, json.dumps(settings, indent=2))
    cli("uninstall", "codex")
    assert text_of(config) == 'model = "x"\n' + later
    assert hooks_in(hooks) == {"SessionStart": [OTHER_HOOK["command"]]}


def test_a_stale_entry_is_updated_in_place_and_keeps_the_persons_keys(cli, home):
    old = {"type": "command", "command": f"'/old place/{NAME}' hook --agent codex", "timeout": 5}
    groups = [{"hooks": [old, OTHER_HOOK]}, {"hooks": [old]}]
    hooks = write(home / ".codex/hooks.json", json.dumps({"hooks": {"SessionStart": groups}}))
    stale = f'[mcp_servers.{NAME}]\ncommand = "/old" # ours\nenabled = false\n\n# next\n[tui]\n'
    config = write(home / ".codex/config.toml", stale)
    assert states("codex") == {"hooks": "outdated", "mcp": "outdated", "skill": "absent"}
    assert '- command = "/old"' in cli("install", "codex").out
    ours = launch_command.hook_command("codex", [])
    assert hooks_in(hooks)["SessionStart"] == [ours, OTHER_HOOK["command"]]
    server = tomllib.loads(text_of(config))["mcp_servers"][NAME]
    assert (server["command"], server["enabled"]) == (launch_command.program()[0], False)
    assert text_of(config).endswith("\n\n# next\n[tui]\n")


def test_a_flag_adds_its_events_and_stays_until_it_is_turned_off(home, monkeypatch):
    optional = handlers.Handler("PostToolUse", "unused", flag="extra")
    monkeypatch.setattr(
        handlers, "HANDLERS", [handlers.Handler("SessionStart", "unused"), optional]
    )

    def install(**switches):
        api.Setup("install", "claude", Environment.load(), switches).apply()
        return hooks_in(home / ".claude/settings.json")

    plain, flagged = ([launch_command.hook_command("claude", flags)] for flags in ([], ["extra"]))
    assert install() == {"SessionStart": plain}
    assert install(extra=True) == {"SessionStart": flagged, "PostToolUse": flagged}
    assert install() == {"SessionStart": flagged, "PostToolUse": flagged}
    assert install(extra=False) == {"SessionStart": plain}


def install_as_earlier_releases_did(cli, agent):
    """They had no hook after a shell command."""
    with pytest.MonkeyPatch.context() as patch:
        earlier = [each for each in handlers.HANDLERS if not each.event.startswith("PostToolUse")]
        patch.setattr(handlers, "HANDLERS", earlier)
        cli("install", agent)


@pytest.mark.parametrize(
    ("agent", "matchers"),
    [
        ("claude", dict.fromkeys(["PostToolUse", "PostToolUseFailure"], "Bash|Monitor|PowerShell")),
        ("codex", {"PostToolUse": "Bash"}),
    ],
)
def test_an_earlier_install_gains_the_hooks_after_shell_commands(cli, home, agent, matchers):
    install_as_earlier_releases_did(cli, agent)
    (hooks,) = (i for i in cli.json("doctor")["integrations"] if i["missing_events"])
    assert (hooks["state"], hooks["missing_events"]) == ("outdated", list(matchers))
    assert "outdated" not in cli("doctor").out
    before = hooks_in(home / HOOK_FILES[agent])
    cli("install", agent)
    assert before.items() < hooks_in(home / HOOK_FILES[agent]).items()
    events = json.loads(text_of(home / HOOK_FILES[agent]))["hooks"]
    assert {e: g["matcher"] for e, (g,) in events.items() if "matcher" in g} == matchers
    assert states(agent)["hooks"] == "installed"


@pytest.mark.parametrize("agent", HOOK_FILES)
def test_memory_is_switched_either_way_and_stays_as_it_is(cli, home, agent):
    def install(*flags):
        cli("install", agent, *flags)
        assert states(agent)["hooks"] == "installed"
        return hooks_in(home / HOOK_FILES[agent])

    off = install("--no-memory")
    assert off["SessionStart"] == [launch_command.hook_command(agent, ["no-memory"])]
    assert "PostToolUse" not in off
    assert install() == off
    on = install("--memory")
    assert on["SessionStart"] == on["PostToolUse"] == [launch_command.hook_command(agent, [])]
    assert install("--no-memory")["SessionStart"] == off["SessionStart"]


@pytest.mark.parametrize(("agent", "place"), [("claude", 0), ("codex", 1)])
def test_turning_memory_off_moves_no_hook_that_codex_trusts(cli, home, agent, place):
    cli("install", agent)
    settings = json.loads(text_of(path := home / HOOK_FILES[agent]))
    settings["hooks"]["PostToolUse"].append({"hooks": [OTHER_HOOK]})
    write(path, json.dumps(settings))
    cli("install", agent, "--no-memory")
    assert hooks_in(path)["PostToolUse"].index(OTHER_HOOK["command"]) == place


@pytest.mark.parametrize("agent", HOOK_FILES)
@pytest.mark.parametrize("later", [[], ["--memory"], ["--memory", "--no-memory"]])
@pytest.mark.parametrize(
    "text", ['{"hooks": {"PostToolUse": []}}', '{"hooks": {"Stop": [], "PostToolUse": [ ]}}', "{}"]
)
def test_uninstall_restores_what_an_earlier_release_found(cli, home, agent, later, text):
    write(home / HOOK_FILES[agent], text)
    before = tree(home)
    install_as_earlier_releases_did(cli, agent)
    for flag in later:
        cli("install", agent, flag)
    cli("uninstall", agent)
    assert tree(home) == before


@pytest.mark.parametrize("operation", ["install", "uninstall"])
@pytest.mark.parametrize("output_format", ["text", "json"])
def test_the_diff_shows_no_other_setting(cli, home, operation, output_format):
    servers = {NAME: {"command": "/old", "env": {"K": SECRET}}, "x": {"env": {"K": SECRET}}}
    write(home / ".claude.json", json.dumps({"mcpServers": servers, "key": SECRET}))
    shown = cli(operation, "claude", "--format", output_format)
    assert "/old" in shown.out
    assert SECRET not in shown.out + shown.err


@pytest.mark.parametrize(
    ("agent", "text", "cause"),
    [
        ("claude", '{\n  // c\n  "a": 1 "b": 2}', "line 3"),
        ("claude", "[]", "one JSON object"),
        ("claude", '{"mcpServers": []}', '"mcpServers" should be an object'),
        ("claude", '{"a": 1 /* open', "line 1"),
        ("claude", "{\0}\0", "not UTF-8"),
        pytest.param("claude", "[" * 100_000, "nested too deeply", id="deep"),
        ("codex", "a = \n", "line 1"),
        ("codex", "mcp_servers = 3\n", '"mcp_servers" should be a table'),
    ],
)
def test_one_bad_file_leaves_all_of_them_alone(cli, home, agent, text, cause):
    path = write(home / SERVER_FILES[agent], text)
    before = tree(home)
    error = cli("install", agent, code=1).err
    assert str(path) in error
    assert cause in error
    assert tree(home) == before
    assert states(agent)["mcp"] == "unreadable"


def test_a_failed_write_undoes_the_earlier_ones(cli, home, monkeypatch):
    write(home / ".claude.json", '{"a": 1}')
    before, replace_file = tree(home), files.replace_file

    def fill_the_disk(path, content):
        if path.name == "SKILL.md":
            raise OSError(28, "No space left on device")
        replace_file(path, content)

    monkeypatch.setattr(files, "replace_file", fill_the_disk)
    assert "No space left" in cli("install", "claude", code=1).err
    assert tree(home) == before


def test_links_modes_and_empty_folders_stay(cli, home):
    real = write(home / "dotfiles/claude.json", "{}\n")
    real.chmod(0o640)
    (home / ".claude.json").symlink_to(real)
    (home / ".claude/skills").mkdir(parents=True)
    before = tree(home)
    cli("install", "claude")
    assert NAME in text_of(real)
    cli("uninstall", "claude")
    assert tree(home) == before
    assert (home / ".claude.json").is_symlink()
    assert real.stat().st_mode & 0o777 == 0o640


def test_a_skill_that_the_person_took_over_is_left_alone(cli, home):
    skill = write(home / f".claude/skills/{NAME}/SKILL.md", "My own words\n")
    for operation in ("install", "uninstall"):
        cli(operation, "claude")
        assert text_of(skill) == "My own words\n"


def test_opencode_gets_the_entry_in_the_file_and_layout_that_it_uses(cli, home):
    path = write(home / ".config/opencode/opencode.jsonc", '{"mcp": {"servers": {"x": {}}}}')
    cli("install", "opencode")
    server = json.loads(text_of(path))["mcp"]["servers"][NAME]
    assert server == {"type": "local", "command": [*launch_command.program(), *SERVE]}


def test_variables_move_the_files_unless_a_home_is_named(cli, home, monkeypatch, tmp_path):
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(home / "a"))
    monkeypatch.setenv("CODEX_HOME", str(home / "b"))
    for agent, folder in [("claude", "a"), ("codex", "b")]:
        named = cli.json("--home", tmp_path, "install", agent)["changes"]
        moved = cli.json("install", agent)["changes"]
        assert [change["path"].startswith(str(tmp_path)) for change in named] == [True] * 3
        assert [change["path"].startswith(str(home / folder)) for change in moved] == [True] * 3


def test_dry_runs_and_refusals_write_nothing(cli, home, tmp_path):
    assert "+ hooks.SessionStart" in cli("install", "claude", "--dry-run").out
    assert not cli.json("install", "claude", "--dry-run")["applied"]
    assert "without --demo" in cli("--demo", "install", "claude", code=1).err
    assert "one home" in cli("--home", home, "--home", tmp_path, "install", "codex", code=1).err
    assert "claude-desktop" in cli("install", "vim", code=1).err
    assert tree(home) == {}


def test_it_says_what_is_left_to_do(cli, monkeypatch):
    monkeypatch.setattr(api, "find_spec", lambda name: None)
    shown = cli("install", "codex").out
    assert "/hooks" in shown
    assert "'.[mcp]'" in shown


@pytest.mark.parametrize(
    ("flags", "typed", "code"), [([], "n\n", 1), ([], "y\n", 0), (["-y"], "", 0)]
)
def test_on_a_terminal_it_asks_first(home, flags, typed, code):
    keyboard, terminal = pytest.importorskip("pty").openpty()
    os.write(keyboard, typed.encode())
    command = [*COMMAND, "install", "cursor", *flags]
    done = subprocess.run(command, stdin=terminal, capture_output=True, text=True, timeout=60)
    os.close(keyboard)
    os.close(terminal)
    assert done.returncode == code
    assert ("Make these changes?" in done.stderr) == bool(typed)
    assert (home / ".cursor").exists() == (code == 0)


@pytest.mark.parametrize("has_script", [True, False])
def test_the_command_needs_no_path_and_imports_nothing_from_the_project(
    home, monkeypatch, has_script
):
    if not has_script:
        monkeypatch.setattr(launch_command.shutil, "which", lambda path: None)
    write(home / "json.py", "print('imported')")
    line = launch_command.hook_command("claude", [])
    assert is_our_hook(line)
    done = subprocess.run(
        shlex.split(line), input=b"{}", capture_output=True, env={"HOME": str(home)}
    )
    assert (done.returncode, done.stdout, done.stderr) == (0, b"", b"")


@pytest.mark.parametrize("is_mended", [False, True])
@pytest.mark.parametrize(
    ("agent", "name", "text"),
    [("claude", ".claude/settings.json", '{"hooks": {}}'), ("codex", ".codex/config.toml", "")],
)
def test_an_unwritable_data_folder_costs_no_file(
    agent, name, text, is_mended, cli, home, tmp_path, monkeypatch
):
    (tmp_path / "blocked").touch()
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(tmp_path / "blocked" / "data"))
    write(home / name, text)
    before = fingerprint(home)
    assert "warning: cannot write" in cli("install", agent, "--yes").err
    if is_mended:
        (tmp_path / "blocked").unlink()
        cli("install", agent, "--yes", "--gates")
    cli("uninstall", agent, "--yes")
    assert fingerprint(home) == before


def test_with_nowhere_for_a_receipt_nothing_is_installed(cli, home, monkeypatch):
    def refuse(receipt, path):
        raise DataUnwritable("the disk is full")

    monkeypatch.setattr(api.Receipt, "save", refuse)
    write(home / ".claude/settings.json", '{"hooks": {}}')
    before = fingerprint(home)
    assert "nothing was changed" in cli("install", "claude", "--yes", code=1).err
    assert fingerprint(home) == before


def test_with_a_damaged_receipt_no_settings_file_is_deleted(cli, home):
    write(home / ".claude/settings.json", '{"hooks": {}}')
    cli("install", "claude", "--yes")
    next(home.rglob("installs/*")).write_bytes(b"\0\xff")
    assert "cannot read" in cli("uninstall", "claude", "--yes").err
    assert json.loads((home / ".claude/settings.json").read_text()) == {}


@pytest.mark.skipif(os.name == "nt", reason="a closed pipe is another error there")
@pytest.mark.parametrize("output_format", ["text", "json"])
def test_a_closed_pipe_does_not_stop_the_work(output_format, home):
    for operation in ("install", "uninstall"):
        reading, writing = os.pipe()
        os.close(reading)
        command = [*COMMAND, operation, "claude", "--yes", "--format", output_format]
        done = subprocess.run(command, stdout=writing, stderr=subprocess.PIPE, timeout=120)
        os.close(writing)
        assert (done.returncode, done.stderr) == (0, b"")
        assert (home / ".claude/settings.json").exists() == (operation == "install")


@pytest.mark.parametrize("agent", ["claude", "codex", "opencode"])
def test_a_new_entry_has_the_core_tools_and_an_old_one_keeps_its_own(cli, agent, monkeypatch):
    def has_core():
        (change,) = (
            each
            for each in cli.json("uninstall", agent, "--dry-run")["changes"]
            if each["kind"] == "mcp"
        )
        return '"mcp", "--tools", "core"]' in "".join(change["diff"])

    cli("install", agent)
    assert has_core()
    for tools in ("all", "core"):
        cli("install", agent, "--tools", tools)
        assert cli.json("install", agent)["changes"] == []
        monkeypatch.setattr(
            launch_command, "program", lambda to=tools: [f"/{to}/agent-session-context"]
        )
        assert cli.json("install", agent)["changes"]
        assert has_core() == (tools == "core")


@pytest.mark.parametrize("agent", ["gemini", "copilot"])
def test_powershell_is_told_to_run_a_path_in_quotes(cli, home, monkeypatch, agent):
    monkeypatch.setattr(targets, "sys", SimpleNamespace(platform="win32"))
    monkeypatch.setattr(launch_command, "program", lambda: ["C:/A B/agent-session-context.exe"])
    before = tree(home)
    assert re.search(r""": & ["']C:/A B/.*; exit 0\n""", cli("install", agent).out)
    cli("uninstall", agent)
    assert tree(home) == before
