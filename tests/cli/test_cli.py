import os
import subprocess
import sys

import pytest

import agent_session_context as asc
from agent_session_context.cli.commands import GROUPS
from tests.support.cli import COMMAND, modules_loaded_by, spawn

COMMANDS = [name for group in GROUPS.values() for name in group]
KEY = "ghp_" + "aB3dE5gH7j" * 3 + "K9mN1p"


@pytest.mark.parametrize("arguments", [[], ["help"], ["-h"], ["--help"]])
def test_help_lists_every_command(cli, arguments):
    listed = cli(*arguments).out
    assert all(f"\n  {name} " in listed for name in COMMANDS)


@pytest.mark.parametrize("name", COMMANDS)
def test_each_command_has_help(cli, name):
    assert f"Usage: agent-session-context {name}" in cli("help", name).out
    assert cli(name, "-h").out == cli("help", name).out


@pytest.mark.parametrize("argument", ["version", "-v", "--version"])
def test_version(cli, argument):
    assert cli(argument).out == f"{asc.VERSION}\n"


@pytest.mark.parametrize(
    ("line", "advice"),
    [
        ("promts", "Did you mean 'prompts'"),
        ("show abc --current", "not both"),
        ("show --format jsonl", "markdown"),
        ("summarize --timeout nan", "from 1 to 3600"),
        ("help nothing", "no command"),
        ("--demo --home . show", "not both"),
    ],
)
def test_wrong_usage_exits_2(cli, line, advice):
    assert advice in cli(*line.split(), code=2).err


def test_an_error_is_one_line_and_json_when_asked(cli):
    done = cli("show", "nothing-here", code=1)
    assert (done.out, done.err.count("\n")) == ("", 1)
    assert cli.json("show", "nothing-here", code=1)["error"]["type"] == "SessionNotFound"
    assert cli.json("--home", "missing", "show", code=1)["error"]["type"] == "ConfigurationError"


@pytest.mark.parametrize("command", [["prompts"], ["show", "--include-injected"]])
def test_exact_text_comes_with_a_reminder_unless_redacted(cli, claude_session, command):
    claude_session.prompt(f"Use {KEY}")
    claude_session.attachment("instructions", content=KEY)
    exact, masked = cli(*command), cli(*command, "--redact", "--format", "json")
    assert (KEY in exact.out, "secrets" in exact.err) == (True, True)
    assert (KEY[:12] in masked.out, "secrets" in masked.err) == (False, False)


def test_output_is_utf8_in_any_locale(claude_session):
    claude_session.prompt("割引")
    assert "割引" in spawn("prompts", LC_ALL="C", PYTHONIOENCODING="ascii").out


def test_a_closed_pipe_ends_quietly(claude_session):
    claude_session.prompt("word " * 100_000)
    pipes = {"stdout": subprocess.PIPE, "stderr": subprocess.PIPE}
    with subprocess.Popen([*COMMAND, "prompts", claude_session.uid, "--redact"], **pipes) as us:
        us.stdout.close()
        assert us.stderr.read() == b""
    assert us.returncode == 0


@pytest.mark.skipif(os.name != "posix", reason="needs a pseudo-terminal")
@pytest.mark.parametrize(("variables", "coloured"), [({}, True), ({"NO_COLOR": "1"}, False)])
def test_colour_on_a_terminal(variables, coloured):
    ours, theirs = os.openpty()
    command = [*COMMAND, "--demo", "prompts"]
    subprocess.run(command, stdout=theirs, env={**os.environ, **variables}, check=True)
    assert (b"\x1b[" in os.read(ours, 4096)) == coloured
    os.close(ours)
    os.close(theirs)


def test_the_shell_completes_commands():
    words = {"COMP_WORDS": "agent-session-context pro", "COMP_CWORD": "1"}
    assert spawn(**words, _AGENT_SESSION_CONTEXT_COMPLETE="complete_bash").out.split() == [
        "prompts"
    ]


@pytest.mark.parametrize("command", ["show", "prompts", "loop"])
def test_a_piped_command_loads_nothing_heavy(command):
    assert not modules_loaded_by("--demo", command) & {
        "pydantic",
        "jsonschema",
        "yaml",
        "rich",
        "mcp",
    }


def test_every_public_name_loads_and_none_is_a_module():
    script = (
        "import sys, agent_session_context as asc; assert 'msgspec' not in sys.modules;"
        "import agent_session_context.sessions.resolve;"
        "assert not [n for n in asc.__all__ if isinstance(getattr(asc, n), type(sys))]"
    )
    assert subprocess.run([sys.executable, "-c", script]).returncode == 0
