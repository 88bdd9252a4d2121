"""On every recording, each command tells the same story as the others."""

import json
from collections import Counter

import pytest

import agent_session_context as asc
from tests.support.recordings import RECORDINGS


@pytest.fixture(params=RECORDINGS)
def uid(request, recording):
    return recording(request.param)


def account_of(uid):
    return next(s for s in asc.read_activity(detail=True, since="all").sessions if s.uid == uid)


def trajectory_of(cli, uid):
    options = ("--format", "atif", "--no-redact", "--include-thinking", "--max-chars", "0")
    return json.loads(cli("export", uid, *options, "--output", "-", code=None).out)["steps"]


def test_prompts_moves_and_outcomes(cli, uid):
    prompts, loop = asc.prompts(uid), asc.loop(uid)
    if not loop.round_trips:
        assert not prompts
        return
    account, steps, snapshot = account_of(uid), trajectory_of(cli, uid), asc.show(uid)
    brief = asc.handoff(uid, budget=1_000_000)

    assert snapshot.prompts == tuple(prompts)
    assert account.prompt_count == len(prompts)
    assert [s["message"] for s in steps if s["source"] == "user"] == [p.text for p in prompts]
    assert brief.prompt_count == sum(not prompt.undone for prompt in prompts)

    moves = [trip for trip in loop.round_trips if trip.speaker == "model"]
    assert sum(turn.role == "assistant" for turn in account.turns) == len(moves)
    move_of = {str(ref): trip.index for trip in moves for ref in trip.source_refs}
    exported = [
        {move_of.get(ref) for ref in step["extra"]["source_refs"]} - {None}
        for step in steps
        if step["source"] == "agent"
    ]
    assert [*filter(None, exported)] == [
        {trip.index} for trip in moves if any(p.bytes or p.name for p in trip.parts)
    ]

    statuses = {call.span: call.status for call in loop.tool_calls}
    uses = [call["extra"] for step in steps for call in step.get("tool_calls", ())]
    assert {use["span"]: use["status"] for use in uses} == statuses
    assert {call.span: call.status for call in account.calls} == statuses
    shown = Counter(item.attributes["status"] for item in snapshot.tool_activity)
    assert shown == Counter(statuses.values())


def test_the_brief_and_the_timeline_give_a_command_one_outcome(uid):
    for command in asc.handoff(uid, budget=1_000_000).state.commands:
        entity = command.text.split()[0]
        for event in asc.timeline(entity, all_projects=True, limit=0).events:
            if event.kind == "command" and event.source_refs[0] == command.source_refs[0]:
                assert event.status == command.status


def opened(uid, ref):
    found = asc.inspect(ref.session_uid, str(ref), max_chars=10**7, max_target_chars=10**7).messages
    (message,) = (m for m in found if m.source_refs[0] == ref)
    return message


def test_every_reference_opens_its_own_text(uid):
    snapshot, brief = asc.show(uid, include_injected=True), asc.handoff(uid, budget=1_000_000)
    for prompt in snapshot.prompts:
        assert "\n".join(opened(uid, ref).text for ref in prompt.source_refs) == prompt.text
    for plan in snapshot.plans:
        assert opened(uid, plan.source_refs[0]).text == plan.text
    for context in snapshot.injected_context:
        assert opened(uid, context.source_refs[0]).text == context.text
    for call in asc.loop(uid).tool_calls:
        kinds = [opened(uid, ref).kind for ref in call.source_refs]
        assert kinds == ["call", "result"][: len(kinds)]
    for file in (*snapshot.files, *brief.files):
        assert opened(uid, file.source_refs[0]).kind == "call"
    if reply := brief.state.last_reply:
        assert opened(uid, reply.source_refs[0]).text.strip() == reply.text
    for hit in asc.search_sessions("CANARY", exact=True, limit=20).hits:
        assert "CANARY" in opened(uid, hit.source_refs[0]).text.upper()


def test_tokens_recorded_after_a_prompt_stay_in_its_turn(cli, recording):
    """Gemini recorded the cancelled response's tokens and its call under different ids."""
    uid = recording("gemini-mid")
    moves = [trip for trip in asc.loop(uid).round_trips if trip.speaker == "model"]
    exported = [step["metrics"] for step in trajectory_of(cli, uid) if step["source"] == "agent"]
    assert [trip.usage.output for trip in moves] == [40] * 7
    assert [metrics["completion_tokens"] for metrics in exported] == [40] * 7


def test_two_typed_blocks_are_one_prompt_everywhere(cli, claude_session):
    claude_session.prompt([{"type": "text", "text": text} for text in ("Round it", "and test")])
    uid = claude_session.uid
    assert [prompt.text for prompt in asc.prompts(uid)] == ["Round it\nand test"]
    assert account_of(uid).prompt_count == 1
    assert [step["message"] for step in trajectory_of(cli, uid)] == ["Round it\nand test"]
