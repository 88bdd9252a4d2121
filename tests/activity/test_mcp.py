import json
import shutil

import pytest

import agent_session_context as asc
from agent_session_context.features.activity.mcp_join import join_log
from agent_session_context.model.activity import Extras
from agent_session_context.model.mcp import LoggedCall, McpLog
from agent_session_context.readers.agents.claude.store import ClaudeReader
from agent_session_context.readers.parsing.error_text import failure_category

CALLING = "Calling MCP tool: level"
DONE = "Tool 'level' completed successfully in 34ms"


@pytest.fixture
def log(home, claude_session):
    """Appends lines to the session's log for the server `my_stock`, and returns its path."""
    claude_session.prompt("Hello")

    def write(*lines, cache=".cache", session_id=claude_session.id):
        project = home / cache / "claude-cli-nodejs" / claude_session.path.parent.name
        path = project / "mcp-logs-my-stock" / "2026-12-01T09-00-00-000Z.jsonl"
        path.parent.mkdir(parents=True, exist_ok=True)
        with path.open("a") as file:
            file.writelines(json.dumps({"debug": s, "sessionId": session_id}) + "\n" for s in lines)
        return path

    return write


def untimed_call(session):
    session.result(session.call("mcp__my_stock__level"), "7", timestamp=None)


def account(**options):
    return asc.read_activity(since="all", **options).sessions[0]


def test_connections_in_a_real_log(recording):
    recording("claude-mcp")
    broken, stock = account().mcp_connections
    assert (broken.server, broken.connected, broken.failure) == ("broken", False, "protocol")
    assert (stock.transport, stock.connected, stock.connect_ms) == ("stdio", True, 383)
    assert (stock.advertised_name, stock.advertised_version) == ("stock", "1.0.0")


@pytest.mark.parametrize("cache", [".cache", "Library/Caches", "AppData/Local"])
def test_a_log_fills_a_duration_but_overrides_nothing(log, claude_session, cache):
    untimed_call(claude_session)
    claude_session.refuse(claude_session.call("mcp__my_stock__level"))
    claude_session.result(claude_session.call("mcp__my_stock__level"), "7")
    log(CALLING, DONE, CALLING, "Tool 'level' failed in 5ms", cache=cache)
    found = account()
    outcomes = [(call.status, call.duration_ms) for call in found.calls]
    assert outcomes == [("ok", 34), ("rejected", 1000), ("ok", 1000)]
    assert (found.mcp_log_state, found.mcp_connections[0].server) == ("applied", "my_stock")


def test_a_log_settles_an_unknown_outcome(claude_session, monkeypatch):
    monkeypatch.setattr(ClaudeReader, "provides", frozenset())
    claude_session.call("mcp__stock__level")
    logged = McpLog("applied", calls=(LoggedCall("stock", "level", succeeded=False),))
    (joined,) = join_log([account()], logged, Extras())
    assert joined.calls[0].status == "error"


def test_a_cancelled_call_is_not_looked_for_in_the_log(log, claude_session):
    untimed_call(claude_session)
    call = claude_session.call("mcp__my_stock__level")
    claude_session.result(call, "<tool_use_error>Sibling tool call errored", error=True)
    log(CALLING, DONE)
    assert (account().mcp_log_state, account().calls[0].duration_ms) == ("applied", 34)


def test_nothing_is_joined_when_the_counts_differ(log, claude_session):
    untimed_call(claude_session)
    log(CALLING, DONE, CALLING, DONE)
    assert (account().mcp_log_state, account().calls[0].duration_ms) == ("count_mismatch", None)


def test_overlapping_calls_are_withheld(log, claude_session):
    untimed_call(claude_session)
    untimed_call(claude_session)
    log(CALLING, CALLING, DONE, DONE)
    assert account().mcp_overlap_withheld == 2
    assert [call.duration_ms for call in account().calls] == [None, None]


def test_calls_shared_with_a_subagent_cannot_be_placed(log, claude_session):
    untimed_call(claude_session)
    untimed_call(claude_session.subagent())
    log(CALLING, DONE, CALLING, DONE)
    assert account().mcp_log_state == "placement_ambiguous"


def test_the_state_says_why_there_is_no_log(log, claude_session):
    assert account().mcp_log_state == "no_log_root"
    log(CALLING, session_id="another")
    assert account().mcp_log_state == "no_log_for_session"
    log(CALLING)
    shutil.copytree(claude_session.path.parent, claude_session.path.parents[1] / "moved")
    assert (account().mcp_log_state, account().mcp_connections) == ("session_id_collision", ())


def test_endpoints_come_on_request_and_reasons_never(log, cli):
    log(
        "Initializing HTTP transport to https://PLANTED.example/mcp",
        "Connection failed after 9ms (401): REASON",
    )
    shared = cli("activity", "--since", "all", "--detail").out
    assert "failed (auth)" in shared
    assert "PLANTED" not in shared + repr(account())
    local = account(include_local=True)
    assert local.mcp_connections[0].endpoint == "https://PLANTED.example/mcp"
    assert "REASON" not in repr(local)


def test_the_collector_takes_a_log_to_its_session(log, claude_session):
    path = log("Successfully connected (transport: stdio) in 3ms")
    assert any(map(path.is_relative_to, asc.locations()["claude"]))
    collector = asc.Collector()
    assert collector.collect("claude", path).sessions == (account(),)
    log("Connection failed after 9ms: timed out")
    (changed,) = collector.collect("claude", path).sessions
    assert changed.mcp_connections[0].failure == "timeout"


@pytest.mark.parametrize(
    ("reason", "category"),
    [
        ("HTTP 401 Unauthorized", "auth"),
        ("connect ECONNREFUSED 127.0.0.1:401", "network"),
        ("error sending request for url (https://oauth.example/timeout)", "network"),
        ("connection timed out after 30000ms", "timeout"),
        ("Error POSTing to endpoint (HTTP 502)", "http_status"),
        ("MCP error -32602: Invalid params", "protocol"),
        ("spawn uvx ENOENT", "spawn"),
        ("blocked by enterprise policy", "policy"),
        ("something else", "unknown"),
    ],
)
def test_failure_categories(reason, category):
    assert failure_category(reason) == category
