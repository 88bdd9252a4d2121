"""Totals count what a fork copied once, and what strangers happen to share twice."""

import json
from dataclasses import replace
from datetime import timedelta

import pytest

import agent_session_context as asc
from tests.support.sessions import START, ClaudeSession, CodexSession

FORK_ID = "f02c0000-0000-4000-8000-000000000002"


def totals():
    return asc.read_activity(since="all").totals


def fork(home, original, records=None, **changes):
    copy = ClaudeSession(home, FORK_ID, start=original.now)
    for line in original.path.read_text().splitlines()[:records]:
        record = json.loads(line)
        copy.write({**record, "sessionId": FORK_ID, **changes})
        copy.parent = record["uuid"]
    return copy


@pytest.fixture
def original(claude_session):
    claude_session.prompt("Fix it")
    call = claude_session.call("mcp__docs__find", query="it")
    claude_session.wait(5)
    claude_session.result(call, "Not found", error=True)
    claude_session.refuse(claude_session.call("Bash", command="make clean"), "Not that")
    claude_session.compact("So far")
    claude_session.reply("Done")
    return claude_session


@pytest.mark.parametrize(
    "how",
    [{}, {"records": 2}, {"timestamp": "2026-12-02T00:00:00.000Z"}],
    ids=["whole", "during a call", "stamped anew"],
)
def test_a_copy_adds_nothing_but_a_session(home, original, how):
    alone = totals()
    fork(home, original, **how)
    both = totals()
    assert (both.sessions, both.copied_calls) == (2, 1 if "records" in how else 2)
    same = ("sessions", "copied_calls", "updated_at", "mcp_log_states", "agents")
    assert replace(both, **{name: getattr(alone, name) for name in same}) == alone
    assert both.agents == (replace(alone.agents[0], sessions=2),)


def test_what_a_fork_did_itself_counts(cli, home, original):
    copy = fork(home, original)
    copy.prompt("Fix it")
    copy.shell("make", exit_code=1)
    counted = totals()
    assert (counted.prompts, counted.calls, counted.statuses["error"]) == (3, 3, 2)
    assert "copies, with 2 calls, are not counted again" in cli("activity", "--since", "all").out
    assert cli.json("gate", "replay", "--since", "all")["calls"] == 3


@pytest.mark.parametrize("name", ["claude-resume-fork", "codex-fork", "codex-v140-fork"])
def test_the_agents_own_forks(recording, name):
    recording(name)
    activity = asc.read_activity(since="all")
    typed = [prompt.text for each in activity.sessions for prompt in asc.prompts(each.uid)]
    assert activity.totals.prompts == len(set(typed)) < len(typed)
    calls = {call.call_id for each in activity.sessions for call in each.calls}
    assert activity.totals.calls == len(calls)


def test_a_review_in_its_parents_turn_is_no_copy(recording):
    recording("codex-goal-review")
    activity = asc.read_activity(since="all")
    assert activity.totals.turns == sum(each.turn_count for each in activity.sessions)


@pytest.mark.parametrize("call_id", ["call_1", "functions.exec_command:0"])
def test_strangers_with_one_call_id_both_count(home, call_id):
    for number in (1, 2):
        session_id = f"c0de0000-0000-7000-8000-00000000000{number}"
        session = CodexSession(home, session_id, start=START + timedelta(hours=number))
        session.prompt("Hello")
        for _ in range(2):
            session.item("function_call", name="exec_command", call_id=call_id, arguments="{}")
    assert (totals().prompts, totals().calls, totals().copied_calls) == (2, 4, 0)
