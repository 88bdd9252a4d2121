"""The hook, the MCP server, the skill and the plugin, in the real agents after `install`."""

import json
import shutil
import sys
from http import HTTPStatus
from pathlib import Path

import pytest

from agent_session_context.text import marker
from tests.real_agents.app_server import app_server
from tests.real_agents.machine import REPOSITORY
from tests.real_agents.mock_api import Call, Fail, Say, Script

NAME = "agent-session-context"
RULE = "Never touch the billing tables"
SKILL_LISTED = {"claude": "Look up what happened in earlier sessions", "codex": f"{NAME}/SKILL.md"}


def succeed(machine, *argv, **options):
    done = machine.run(*argv, **options)
    assert done.returncode == 0, done.stderr + done.stdout
    return done.stdout


def install(agent):
    """Install, and then take our folder off the agent's PATH."""
    machine, folder = agent.machine, Path(sys.executable).parent
    succeed(machine, folder / NAME, "install", agent.name)
    machine.env["PATH"] = machine.env["PATH"].replace(f"{folder}:", "")
    machine.write(".profile", f"export PATH='{machine.env['PATH']}'\n")
    if agent.name == "codex":
        agent.trust_hooks()


def notes_after_compaction(agent, *prompts):
    """Our marked blocks in the first request after a compaction."""
    session_id = None
    for prompt in prompts:
        session_id = agent.run(prompt, resume=session_id).session_id
    agent.compact(session_id)
    agent.api.requests.clear()
    agent.run("Carry on", resume=session_id)
    first = next(request for request in agent.api.requests if "Carry on" in json.dumps(request))
    return marker.blocks(json.dumps(first, ensure_ascii=False))


def tool_call(agent, tool, server=NAME, **arguments):
    if agent.name == "claude":
        return Call(f"mcp__{server}__{tool}", arguments)
    name = f"mcp__{server.replace('-', '_')}__{tool}"
    return Script(f"text(JSON.stringify(await tools.{name}({json.dumps(arguments)})));")


def use_tools(agent, prompt, *calls, server=NAME):
    """Play a turn that makes the calls. Returns its uid and their results."""
    agent.api.on(prompt, *calls, Say("Done."))
    flags = ["--allowedTools", f"mcp__{server}"] if agent.name == "claude" else []
    return agent.run(prompt, *flags).uid, [agent.api.result_of(call) for call in calls]


def test_a_rule_comes_back_after_a_compaction_only_with_our_hook(agent):
    assert notes_after_compaction(agent, RULE) == []
    install(agent)
    assert any(RULE in note for note in notes_after_compaction(agent, RULE))


def test_codex_gets_the_note_once_when_it_carries_on_without_a_restart(codex, machine):
    install(codex)
    thread = codex.run(RULE).session_id
    with app_server(machine) as server:
        server.request("thread/resume", threadId=thread)
        server.request("thread/compact/start", threadId=thread)
        server.wait_for("turn/completed")
        server.request("turn/start", threadId=thread, input=[{"type": "text", "text": "Carry on"}])
        server.wait_for("turn/completed")
    (note,) = marker.blocks(json.dumps(codex.api.requests[-1]))
    assert RULE in note


def test_a_note_that_fills_the_budget_arrives_whole(agent):
    install(agent)
    long = [f"Step {number}: " + "价格以分为单位。" * 500 for number in range(3)]
    (note,) = (note for note in notes_after_compaction(agent, RULE, *long) if RULE in note)
    assert len(note.encode()) > 5000
    assert "truncated" not in note
    assert marker.CLOSING in agent.api.sent


def test_the_agent_sees_our_skill_and_calls_our_tools(agent):
    earlier = agent.run(RULE)
    install(agent)
    uid, (listed, prompts, found) = use_tools(
        agent,
        "What came before?",
        tool_call(agent, "list_recent_sessions"),
        tool_call(agent, "session_prompts"),
        tool_call(agent, "search_sessions_history", query="BILLING", role="user"),
    )
    assert earlier.uid in listed
    assert uid in prompts
    assert "What came before?" in prompts
    assert f"{earlier.uid}/message:" in found
    assert SKILL_LISTED[agent.name] in agent.api.sent


def test_the_server_follows_claude_through_a_clear(claude, machine):
    install(claude)
    call = tool_call(claude, "session_prompts")
    claude.api.on("After the clear", call, Say("Done."))
    streams = ["--input-format", "stream-json", "--output-format", "stream-json", "--verbose"]
    process = machine.start("claude", "--print", *streams, "--allowedTools", f"mcp__{NAME}")
    ids = []
    for prompt in (RULE, "/clear", "After the clear"):
        message = {"type": "user", "message": {"role": "user", "content": prompt}}
        print(json.dumps(message), file=process.stdin, flush=True)
        events = map(json.loads, process.stdout)
        ids.append(next(event["session_id"] for event in events if event["type"] == "result"))
    assert ids[0] != ids[-1]
    assert json.loads(claude.api.result_of(call))["session_uid"] == f"claude:{ids[-1]}"


def test_codex_passes_its_moved_home_on_to_the_server(codex, machine):
    moved = shutil.move(machine.home / ".codex", machine.home / "elsewhere")
    machine.env["CODEX_HOME"], codex.config = str(moved), moved / "config.toml"
    install(codex)
    _, (prompts,) = use_tools(codex, RULE, tool_call(codex, "session_prompts"))
    assert RULE in prompts


def test_work_stopped_by_a_rate_limit_in_claude_reaches_codex(claude, codex, machine):
    limit = Fail(HTTPStatus.TOO_MANY_REQUESTS, "Usage limit reached", "rate_limit_error")
    write = Call("Write", {"file_path": str(machine.project / "tax.py"), "content": "RATE = 20\n"})
    claude.api.on(RULE, write, limit)
    stopped = claude.start(
        f"Add tax. {RULE}", "--allowedTools", "Write", env={"CLAUDE_CODE_MAX_RETRIES": "0"}
    )
    assert stopped.process.finish().returncode != 0

    piped = succeed(machine, "sh", "-c", f"{NAME} handoff claude:latest | codex exec --json -")
    assert "turn.completed" in piped
    (by_pipe,) = marker.blocks(codex.api.sent)
    install(codex)
    call = tool_call(codex, "handoff_context", source_harness="claude")
    _, (by_tool,) = use_tools(codex, "Carry on from Claude", call)
    for brief in (by_pipe, by_tool):
        assert RULE in brief
        assert "tax.py" in brief
        assert "rate limit" in brief


def test_uninstall_restores_the_settings(agent, machine):
    settings = machine.write(".claude/settings.json", '{\n    "model": "opus"\n}\n')
    paths = [settings, machine.home / ".codex/hooks.json", machine.home / ".codex/config.toml"]

    def contents():
        return [path.exists() and path.read_text() for path in paths]

    before = contents()
    install(agent)
    assert NAME in succeed(machine, agent.name, "mcp", "list")
    assert contents() != before
    succeed(machine, sys.executable, "-m", "agent_session_context", "uninstall", agent.name)
    assert contents() == before
    assert NAME not in succeed(machine, agent.name, "mcp", "list")


@pytest.mark.parametrize("folder", [".", "plugin"])
def test_the_plugin_and_its_marketplace_validate(claude, machine, folder):
    report = succeed(machine, "claude", "plugin", "validate", REPOSITORY / folder)
    assert "Validation passed" in report


def test_the_plugin_installs_from_the_repository_and_works(claude, machine):
    succeed(machine, "claude", "plugin", "marketplace", "add", REPOSITORY)
    succeed(machine, "claude", "plugin", "install", f"{NAME}@{NAME}")
    assert "hooks (plugin)" in succeed(machine, NAME, "doctor")
    assert any(RULE in note for note in notes_after_compaction(claude, RULE))
    server = f"plugin_{NAME}_asc"
    call = tool_call(claude, "session_prompts", server)
    uid, (prompts,) = use_tools(claude, "What did I say?", call, server=server)
    assert uid in prompts
    assert SKILL_LISTED["claude"] in claude.api.sent
