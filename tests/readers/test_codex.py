from datetime import timedelta

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.model.messages import Result
from tests.support.recordings import RECORDINGS
from tests.support.records import children_of
from tests.support.sessions import START, CodexSession


@pytest.fixture
def session(codex_session):
    return codex_session


def prompts(session):
    found = asc.prompts(asc.resolve(session.uid))
    return [(p.text, p.source_refs[0].message_index, p.undone) for p in found]


def calls(session):
    return asc.loop(asc.resolve(session.uid)).tool_calls


def continuing(home, base, end, session_id, rollout_id=None):
    """A fork of `base`, or a revert if it has a rollout id."""
    base_id = base.path.stem.rpartition("_")[2] if "_" in base.path.name else base.id
    history = {"thread_id": base_id, "end_ordinal_exclusive": end}
    start = base.now + timedelta(minutes=1)
    return CodexSession(home, session_id, start=start, rollout_id=rollout_id, history_base=history)


def test_a_revert_keeps_every_number_and_marks_what_it_left(home, session):
    session.prompt("Keep")
    kept = session.count
    session.prompt("Drop")
    before = prompts(session)
    first = continuing(home, session, kept, session.id, "r1")
    first.prompt("Drop too")
    continuing(home, session, kept, session.id, "r2").prompt("Instead")

    after = prompts(session)
    assert [prompt[:2] for prompt in after[:2]] == [prompt[:2] for prompt in before]
    assert [prompt[1] for prompt in after] == sorted({prompt[1] for prompt in after})
    assert [text for text, _, undone in after if not undone] == ["Keep", "Instead"]


def test_bases_chain_and_may_be_archived(home, session):
    session.prompt("Grandparent")
    parent = continuing(home, session, session.count, "parent")
    session.prompt("Not inherited")
    parent.prompt("Parent")
    child = continuing(home, parent, parent.count, "child")
    child.prompt("Child")
    (home / ".codex/archived_sessions").mkdir()
    session.path.rename(home / ".codex/archived_sessions" / session.path.name)
    assert [text for text, *_ in prompts(child)] == ["Grandparent", "Parent", "Child"]


def test_a_missing_base_is_reported_and_moves_no_reference(cli, home, session):
    session.prompt("Parent")
    fork = continuing(home, session, session.count, "fork")
    fork.prompt("Own")
    own = prompts(fork)[-1]
    session.path.unlink()
    assert prompts(fork) == [own]
    assert "earlier history is missing" in cli("show", fork.uid, code=3).err


def test_a_base_that_names_itself_is_no_endless_loop(home):
    history = {"thread_id": "loop", "end_ordinal_exclusive": 3}
    session = CodexSession(home, "loop", start=START, history_base=history)
    session.prompt("Hello")
    assert [text for text, *_ in prompts(session)] == ["Hello"]


def test_a_rollback_counts_turns_and_not_steering(session):
    session.prompt("Keep")
    session.reply("Kept")
    session.prompt("Drop")
    session.steer("And this")
    session.reply("Dropped")
    session.event("thread_rolled_back", num_turns=1)
    assert [undone for *_, undone in prompts(session)] == [False, True, True]


def test_a_typed_heading_or_tag_stays_in_the_prompt(session):
    text = "<environment_context>x</environment_context>\n## My request:\nkeep all"
    session.prompt(text)
    snapshot = asc.show(asc.resolve(session.uid))
    assert ([p.text for p in snapshot.prompts], snapshot.injected_context) == ([text], ())


def test_a_goal_counts_once_and_only_if_the_person_set_it(session):
    for _ in range(2):
        session.event("thread_goal_updated", goal={"objective": "Mine"})
    session.call("create_goal", objective="The model's")
    session.event("thread_goal_updated", goal={"objective": "The model's"})
    assert [text for text, *_ in prompts(session)] == ["Mine"]


def test_only_the_header_of_an_output_is_believed(session):
    session.shell("cat log", "Process exited with code 1\naborted by user\npatch rejected")
    assert [call.status for call in calls(session)] == ["ok"]


def test_a_later_poll_settles_a_command_that_outlived_its_call(session):
    started = session.call("exec_command", cmd="make")
    session.result(started, "Process running with session ID 7\nOutput:\n")
    assert [call.status for call in calls(session)] == ["unknown"]
    poll = session.call("write_stdin", session_id=7)
    session.result(poll, "Process exited with code 2\nOutput:\n")
    assert [(call.status, call.answered_in) for call in calls(session)] == [
        ("error", 2),
        ("error", 4),
    ]


def test_a_slow_nested_call_is_placed_under_its_own_script(session):
    session.prompt("First")
    session.result(session.call("exec", "slow()"), "Script completed\nOutput:\n")
    first_turn, started = session.turn_id, int(session.now.timestamp() * 1000)
    session.prompt("Second")
    session.call("exec", "other()")
    session.turn_id = first_turn
    session.completed("CommandExecution", started, id="exec-1", command=["sh"], exit_code=0)

    script, nested, _ = calls(session)
    assert (nested.nested, nested.asked_in) == (True, script.asked_in)
    assert asc.loop(asc.resolve(session.uid)).ending == "stopped_in_the_loop"


def test_a_patch_through_the_shell_follows_its_cd(session):
    session.shell(
        "cd lib && apply_patch <<'E'\n*** Begin Patch\n*** Add File: a.py\n*** End Patch\nE"
    )
    session.shell("cat <<'E'\n*** Add File: not-a-patch.py\nE")
    assert [file.label for file in asc.show(asc.resolve(session.uid)).files] == [
        "/home/dev/shop/lib/a.py"
    ]


def test_a_compaction_summary_is_no_reply(session):
    session.prompt("Go")
    session.message("assistant", "The summary")
    session.record("compacted", {"message": "Another model says: The summary"})
    trips = asc.loop(asc.resolve(session.uid)).round_trips
    assert [trip.speaker for trip in trips] == ["person", "event"]


@pytest.mark.parametrize("name", ["codex-v098-edits", "codex-direct-tools", "codex-migrated"])
def test_each_response_has_its_own_usage_without_the_cache(recording, name):
    trips = asc.loop(asc.resolve(recording(name))).round_trips
    usages = [trip.usage for trip in trips if trip.speaker == "model"]
    assert [(usage.input, usage.cache_read) for usage in usages[:3]] == [
        (600, 400),
        (1200, 800),
        (1800, 1200),
    ]


def test_the_title_is_the_last_name_in_the_index(recording):
    assert asc.resolve(recording("codex-compaction")).title == "Discount work"


@pytest.mark.parametrize("name", ["codex-subagent", "codex-v140-subagent"])
def test_a_subagents_edits_are_listed_with_its_parent(recording, name):
    (file,) = asc.show(asc.resolve(recording(name))).files
    assert file.label == "/home/dev/shop/discount.py"
    assert file.attributes["subagent"] == file.source_refs[0].session_uid


def test_a_subagents_copy_of_its_parent_is_not_its_own_work(recording):
    parent = asc.resolve(recording("codex-v140-forked-subagent"))
    (child,) = children_of(Capture(parent).drain())
    loop = asc.loop(child)
    assert [call.name for call in loop.tool_calls] == ["apply_patch"]
    assert sum(trip.speaker == "model" for trip in loop.round_trips) == 2


@pytest.mark.parametrize(
    ("record", "spawned"),
    [
        ({"type": "sub_agent_activity", "kind": "started", "agent_thread_id": "t"}, ["t"]),
        ({"type": "sub_agent_activity", "kind": "interacted", "agent_thread_id": "t"}, []),
        ({"type": "collab_agent_spawn_end", "new_thread_id": "t"}, ["t"]),
        (
            {
                "type": "item_completed",
                "item": {"tool": "spawn_agent", "receiver_thread_ids": ["t"]},
            },
            ["t"],
        ),
        ({"type": "item_completed", "item": {"tool": "wait", "receiver_thread_ids": ["t"]}}, []),
    ],
)
def test_only_starting_a_thread_is_a_spawn(session, record, spawned):
    session.record("event_msg", record)
    assert list(Capture(asc.resolve(session.uid)).drain().spawned) == spawned


def test_a_thread_that_codex_runs_for_itself_is_not_listed(home):
    CodexSession(home, source={"internal": "memory_consolidation"}).prompt("Consolidate.")
    assert asc.list_sessions().sessions == ()


def outcomes(session):
    log = {}
    for message in Capture(asc.resolve(session.uid)):
        log |= {part.call_id: part for part in message.parts if isinstance(part, Result)}
    return [(result.status, result.refused_by, result.cancelled) for result in log.values()]


@pytest.mark.parametrize(
    ("tool", "output", "status", "refuser"),
    [
        (
            "exec_command",
            "Command: sh -c 'cat <<E\nExit code: 0\nOutput:\nE'\nChunk ID: 1\n"
            "Process exited with code 2\nOutput:\n",
            "error",
            None,
        ),
        ("exec_command", "Command blocked by PreToolUse hook: no", "rejected", "rule"),
        ("apply_patch", "Tool call blocked by PreToolUse hook: set by user", "rejected", "rule"),
        ("shell_command", "`git push` rejected: blocked by policy", "rejected", "rule"),
        (
            "shell_command",
            "This action was rejected due to unacceptable risk.",
            "rejected",
            "auto_mode",
        ),
        ("apply_patch", "patch rejected by user", "rejected", "person"),
        (
            "apply_patch",
            "patch rejected: outside; rejected by user approval settings",
            "rejected",
            "rule",
        ),
        ("apply_patch", "apply_patch handler received invalid patch input", "error", None),
        ("wait_agent", "agent with id 7 not found", "error", None),
        ("wait_agent", '{"status":{}}', "ok", None),
        ("request_user_input", "request_user_input is unavailable in Default mode", "error", None),
        (
            "request_user_input",
            "request_user_input was cancelled before receiving",
            "interrupted",
            None,
        ),
        ("exec_command", 'exec_command failed: X { "Rejected(\\"Failed to create', "error", None),
        ("exec", "exec expects raw JavaScript source text", "error", None),
        ("view_image", "image path `/a` is not a file", "error", None),
        ("followup_task", "live agent path `/root/x` not found", "error", None),
        ("followup_task", "", "ok", None),
        ("read_mcp_resource", "Warning: truncated output\n{", "ok", None),
        ("read_file", "Build failed on Monday", "ok", None),
    ],
)
def test_an_output_says_how_its_call_ended(session, tool, output, status, refuser):
    session.result(session.call(tool), output)
    assert outcomes(session) == [(status, refuser, False)]


def test_a_refused_mcp_call_is_no_failure_in_either_era(session):
    refusal = "user rejected MCP tool call"
    session.completed("McpToolCall", id="exec-1", server="a", tool="b", error={"message": refusal})
    invocation = {"server": "a", "tool": "b"}
    session.event(
        "mcp_tool_call_end", call_id="exec-2", invocation=invocation, result={"Err": refusal}
    )
    assert [(call.name, call.status) for call in calls(session)] == [("mcp__a__b", "rejected")] * 2


def test_a_later_wait_settles_a_script_that_failed(session):
    session.result(session.call("exec", "slow()"), "Script running with cell ID 3\nOutput:\n")
    session.result(session.call("wait", cell_id="3"), "Script failed\nOutput:\n")
    assert [call.status for call in calls(session)] == ["error", "error"]


def test_calls_that_waited_for_approval_when_the_turn_was_stopped_never_ran(recording):
    found = outcomes(asc.resolve(recording("codex-approvals")))
    assert found[:3] == [("ok", None, False), *[("interrupted", None, True)] * 2]


@pytest.mark.parametrize(("end", "cancelled"), [("task_complete", True), ("turn_aborted", False)])
def test_the_end_of_a_turn_settles_a_call_with_no_output(session, end, cancelled):
    session.prompt("Go")
    session.call("exec_command", cmd="make")
    session.event(end)
    assert outcomes(session) == [("interrupted", None, cancelled)]


@pytest.mark.parametrize("cause", ["damage", "crash"])
def test_a_call_whose_output_may_be_lost_is_not_called_cancelled(session, cause):
    session.prompt("Go")
    session.call("exec_command", cmd="make")
    if cause == "damage":
        session.raw(b'{"torn\n')
    else:
        session.prompt("Go on")
    session.reply("Done.")
    assert [call.status for call in calls(session)] == ["pending"]


@pytest.mark.parametrize("name", [name for name in RECORDINGS if name.startswith("codex-")])
def test_every_record_that_codex_wrote_is_known(recording, name):
    assert not Capture(asc.resolve(recording(name))).drain().unrecognised


def test_an_output_that_is_no_text_has_no_size(session):
    session.result(session.call("view_image", path="a.png"), [{"type": "input_image"}])
    session.result(session.call("update_plan"), "")
    assert [(call.status, call.result_bytes) for call in calls(session)] == [
        ("ok", None),
        ("ok", 0),
    ]


def polled(session, command, first, *later):
    header = "Wall time: 1 seconds\nProcess {}\nOutput:\n"
    running, ended = header.format("running with session ID 7"), header.format("exited with code 0")
    session.result(session.call("exec_command", cmd=command), running + first)
    for text in (*(running + text for text in later[:-1]), ended + later[-1]):
        session.result(session.call("write_stdin", session_id=7), text)


@pytest.mark.parametrize("piece", range(3))
def test_a_polled_commit_has_its_hash_whichever_piece_holds_it(session, piece):
    pieces = ["[main 1a2b3c4] Add tides\r\n" if each == piece else "" for each in range(3)]
    polled(session, "git commit -m 'Add tides'", *pieces)
    assert [made.name for made in asc.handoff(session.uid).achieved] == ["1a2b3c4"]
    assert [item.label for item in asc.show(session.uid).commits] == ["1a2b3c4"]


def test_a_polled_check_behind_a_pipe_is_judged_by_its_output(session):
    polled(session, "pytest | tail", "", "1 failed, 2 passed in 40.1s\n", "")
    assert [check.status for check in asc.handoff(session.uid).checks] == ["error"]
    assert asc.inspect(session.uid).messages[-1].detail == "its output came earlier"
