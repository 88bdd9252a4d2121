"""Which session continues which, by a handoff, a plan or a fork."""

from datetime import timedelta

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.extract.steps import Steps
from agent_session_context.sessions.chains import chain_before
from agent_session_context.system.environment import Environment
from tests.support.recordings import RECORDINGS
from tests.support.sessions import START, ClaudeSession, CodexSession


def later(hours):
    return START + timedelta(hours=hours)


def chain_of(session):
    steps = Steps(Capture(asc.resolve(session.uid))).drain()
    return list(chain_before(steps, Environment.load()))


def test_a_chain_is_followed_through_a_fork_and_a_handoff(cli, home, claude_session):
    claude_session.prompt("Mend the cart")
    second = CodexSession(home, start=later(1))
    second.prompt(cli("handoff", claude_session.uid).out)
    fork_id = "c0de0000-0000-7000-8000-000000000002"
    third = CodexSession(home, fork_id, start=later(2), forked_from_id=second.id)
    third.prompt("Try another way")

    chain = chain_of(third)
    assert [(link.kind, earlier.capture.session.uid) for link, earlier in chain] == [
        ("fork", second.uid),
        ("handoff", claude_session.uid),
    ]
    assert "Mend the cart" in cli("inspect", chain[1][0].evidence).out

    claude_session.path.unlink()
    assert chain_of(third)[-1] == (chain[-1][0], None)


@pytest.mark.parametrize("name", [n for n, case in RECORDINGS.items() if "plans" in case.expected])
def test_both_ends_of_a_recorded_plan_agree(recording, name):
    recording(name)
    sessions = asc.list_sessions()
    handed_over = {
        (session.uid, plan.carried_out_in)
        for session in sessions
        for plan in asc.show(session).plans
        if plan.carried_out_in not in (None, session.uid)
    }
    links = [link for session in sessions for link, _ in chain_of(session)]
    assert {(link.earlier, link.later) for link in links if link.kind == "plan"} == handed_over


def test_a_fork_of_claude_code_names_its_original(home):
    fork = ClaudeSession(home, "fork")
    fork.prompt("Mend the cart", forkedFrom={"sessionId": "original"})
    ((link, _),) = chain_of(fork)
    assert (link.kind, link.earlier) == ("fork", "claude:original")


def test_sessions_that_hand_over_to_each_other_end_the_chain(cli, home):
    one, two = ClaudeSession(home, "one"), ClaudeSession(home, "two")
    one.prompt("Mend the cart")
    two.prompt(cli("handoff", one.uid).out)
    one.prompt(cli("handoff", two.uid).out)
    chain = chain_of(one)
    assert [link.earlier for link, _ in chain] == [two.uid]
