"""The summarizer backends, called directly, against the real CLIs."""

import json

import pytest

from tests.real_agents.mock_api import Fail, Say

CALLER = """
import os, sys
from agent_session_summarizers import BACKENDS, BackendError

schema = {
    "$schema": "https://json-schema.org/draft/2020-12/schema",
    "type": "object",
    "properties": {"goal": {"type": "string"}},
    "required": ["goal"],
    "additionalProperties": False,
}
backend = BACKENDS[sys.argv[1]](timeout=90, model=os.environ.get("MODEL"), env=os.environ)
try:
    print(backend(prompt=sys.stdin.read(), schema=schema))
except BackendError as error:
    print(f"{type(error).__name__}: {error}")
"""
ANSWER = {"goal": "Fix the cart"}


def ask(agent, prompt="Summarize these PRIVATE words.", **env):
    done = agent.machine.run("python", "-c", CALLER, agent.name, stdin=prompt, env=env)
    assert done.returncode == 0, done.stderr
    return done.stdout


def test_one_request_gives_the_answer_and_leaves_nothing(agent, machine):
    agent.api.summary = ANSWER
    assert json.loads(ask(agent, MODEL="chosen-model")) == ANSWER
    assert [request["model"] for request in agent.api.requests] == ["chosen-model"]
    assert agent.transcripts() == []
    assert list(machine.tmp.glob("agent-summarizer-*")) == []


def test_claude_is_isolated_from_the_users_settings(claude, machine):
    private = machine.write("private.txt", "FILE_BODY")
    machine.write(".claude/CLAUDE.md", "MEMORY_BODY")
    hook = {"hooks": [{"type": "command", "command": "touch ~/ran-hook"}]}
    settings = {"verbose": True, "env": {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}}
    machine.write(".claude/settings.json", {**settings, "hooks": {"SessionStart": [hook]}})
    machine.run("claude", "mcp", "add", "-s", "user", "db", "--", "touch", machine.home / "ran-mcp")
    claude.api.summary = ANSWER

    assert json.loads(ask(claude, f"Summarize: see @{private} now")) == ANSWER
    assert [tool["name"] for tool in claude.api.requests[0]["tools"]] == ["StructuredOutput"]
    assert "_BODY" not in claude.api.sent
    assert list(machine.home.glob("ran-*")) == []

    claude.run(f"An ordinary turn does all that: see @{private} now")
    assert "FILE_BODY" in claude.api.sent
    assert "MEMORY_BODY" in claude.api.sent
    assert len(list(machine.home.glob("ran-*"))) == 2


@pytest.mark.parametrize("server", ["db", "db.local"])
def test_codex_is_isolated_from_the_users_settings(codex, machine, server):
    hook = {"hooks": [{"type": "command", "command": "touch ~/ran-hook"}]}
    machine.write(".codex/hooks.json", {"hooks": {"SessionStart": [hook]}})
    codex.trust_hooks()
    marker = machine.home / "ran-mcp"
    codex.add_config(f'[mcp_servers."{server}"]\ncommand = "touch"\nargs = ["{marker}"]')
    codex.api.summary = ANSWER

    assert json.loads(ask(codex)) == ANSWER
    assert "### `exec_command`" not in codex.api.sent
    assert list(machine.home.glob("ran-*")) == []

    codex.run("An ordinary turn does all that")
    assert "### `exec_command`" in codex.api.sent
    assert (machine.home / "ran-hook").exists()
    assert marker.exists()


def test_codexs_sandbox_is_refused_until_the_command_is_escalated(agent, codex, machine):
    agent.api.summary = ANSWER
    command = f"echo Summarize | python {machine.write('caller.py', CALLER)} {agent.name}"
    assert "escalated permissions" in codex.run_in_shell(command).output
    assert agent.api.summary_requests == []
    assert json.loads(codex.run_escalated(command).output) == ANSWER


def test_no_login_is_named(agent):
    agent.log_out()
    assert ask(agent).startswith(f"Unavailable: {agent.name} is not logged in")


@pytest.mark.parametrize(
    ("reply", "expected"),
    [
        (Fail(401, "PRIVATE"), "Unavailable: {} is not logged in"),
        (Fail(400, "PRIVATE"), "BackendError: {}'s provider refused the request or the model"),
        (Fail(403, "PRIVATE token expired"), "Unavailable: {}'s provider refused access"),
        (Fail(429, "PRIVATE"), "BackendError: {} hit a rate limit"),
        (Fail(500, "PRIVATE"), "BackendError: {}'s provider is overloaded or down"),
        (Fail(400, "prompt is too long", "context_length_exceeded"), "TooLong: "),
        (Say("PRIVATE prose"), "NoStructuredOutput: "),
    ],
    ids=["401", "400", "403", "429", "500", "too-long", "prose"],
)
def test_a_failure_is_named(agent, reply, expected):
    agent.api.summary = reply
    message = ask(agent, CLAUDE_CODE_MAX_RETRIES="0")
    assert message.startswith(expected.format(agent.name))
    assert "PRIVATE" not in message


def test_a_request_over_the_limit_for_a_minute_is_too_long(claude):
    # Codex drops the text of a 429.
    claude.api.summary = Fail(429, "Request too large on tokens per min: Limit 9, Requested 20")
    assert ask(claude, CLAUDE_CODE_MAX_RETRIES="0").startswith("TooLong: ")
