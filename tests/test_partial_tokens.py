"""Tokens that were recorded before a response had ended are never passed off as its whole."""

import json

import pytest

import agent_session_context as asc

VIEWS = [
    "loop UID",
    "loop UID --format markdown",
    "activity --since all",
    "export UID --format html",
    "export UID --format markdown",
    "export UID --format atif",
]


def respond(session, response_id, tokens, stop_reason):
    usage = {"input_tokens": 9, "output_tokens": tokens}
    body = {"id": response_id, "role": "assistant", "model": "claude-opus-5-6", "usage": usage}
    content = [{"type": "text", "text": "Well"}]
    session.record("assistant", message={**body, "content": content, "stop_reason": stop_reason})


@pytest.fixture
def session(claude_session):
    """Its one response is recorded twice, and the second time whole."""
    claude_session.prompt("Go")
    respond(claude_session, "msg_1", 2, None)
    respond(claude_session, "msg_1", 400, "end_turn")
    return claude_session


@pytest.mark.parametrize("view", VIEWS)
def test_a_view_says_so_only_if_counts_are_partial(cli, session, view):
    def printed():
        return " ".join(cli(*view.replace("UID", session.uid).split()).out.split())

    assert "partial counts" not in printed()
    assert "≥" not in printed()
    respond(session, "msg_2", 10, None)
    assert "partial counts for 1 of 2 responses" in printed()
    assert "atif" in view or "≥410" in printed() or "at least 410 out" in printed()


def test_programs_can_tell_which_counts_are_partial(session):
    respond(session, "msg_2", 10, None)
    assert [trip.final for trip in asc.loop(session.uid).round_trips] == [None, True, False]
    activity = asc.read_activity(since="all")
    holders = (activity.totals, *activity.totals.models, *activity.sessions)
    assert [holder.partial_responses for holder in holders] == [1, 1, 1]
    trajectory = json.loads(asc.export_session(session.uid, "atif").text)
    assert [step["metrics"].get("extra") for step in trajectory["steps"][1:]] == [
        None,
        {"partial": True},
    ]
    assert trajectory["final_metrics"]["extra"] == {"partial_responses": 1}
