"""Copilot CLI: what its recordings hold beyond the common answers, and the rules none shows."""

import os

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Plan
from agent_session_context.readers.registry import reader_for
from agent_session_context.system.environment import Home
from tests.support.records import Reading, write_lines


def event(kind, agent=None, /, **data):
    own = {"type": kind, "data": data, "timestamp": "2026-12-01T09:00:00.000Z"}
    return {**own, "agentId": agent} if agent else own


def ask(call_id, name="bash", agent=None, **arguments):
    request = {"toolCallId": call_id, "name": name, "arguments": arguments}
    return event("assistant.message", agent, toolRequests=[request])


@pytest.fixture
def folder(home):
    return home / ".copilot/session-state/s1"


@pytest.fixture
def read(folder):
    def run(*events):
        start = event("session.start", sessionId="s1", context={"cwd": "/shop"})
        events = (start, event("user.message", content="Go"), *events)
        write_lines(folder / "events.jsonl", *({**e, "id": f"e{n}"} for n, e in enumerate(events)))
        return Reading("copilot:s1")

    return run


def test_usage_exit_codes_plan_and_branch(recording):
    reading = Reading(recording("copilot-basic"))
    trips = [trip for trip in asc.loop(reading.session).round_trips if trip.speaker == "model"]

    assert reading.usages == [trip.usage for trip in trips] == [Usage(10000, 50, 2000, 0, 10)] * 10
    assert [call.exit_code for call in reading.calls if call.name == "bash"] == [1, 0, None]
    assert reading.plan[1:] == [("Write a changelog", "completed"), ("Release", "pending")]
    assert (reading.capture.details.branch, reading.ending[0]) == ("main", "stopped_in_the_loop")


def test_a_subagent_and_a_compaction(recording):
    parent = Reading(recording("copilot-tui"))
    [session] = parent.children
    child = Reading(session.uid)

    assert parent.parts(Compaction) == [Compaction("manual", 12793)]
    assert (session.title, session.parent_uid) == ("Check stock", parent.session.uid)
    assert (child.outcomes, child.prompts) == ([("view", "ok")], [])
    assert (len(parent.usages), len(child.usages)) == (8, 2)
    assert child.calls[0].ref.message_index == 21
    assert not parent.capture.unrecognised


def test_a_corrupt_list_of_todos_costs_only_the_plan(recording):
    session = asc.resolve(recording("copilot-basic"))
    session.path.with_name("session.db").write_bytes(b"junk" * 100)
    reading = Reading(session.uid)
    assert len(reading.calls) == 9
    assert reading.capture.warnings[0].startswith("session.db")


def test_injected_and_automatic_turns_are_not_prompts(read):
    reading = read(
        event("user.message", content="Steps", source="skill-pdf"),
        event("user.message", content="Go on", isAutopilotContinuation=True),
        event("system.notification", content="Done"),
    )
    assert reading.prompts == ["Go"]


@pytest.mark.parametrize(
    ("kind", "refuser"), [("denied-by-rules", "rule"), ("denied-interactively-by-user", "person")]
)
def test_a_refusal_outlasts_the_failure_that_follows_it(read, kind, refuser):
    [call] = read(
        ask("c"),
        event("permission.completed", toolCallId="c", result={"kind": kind}),
        event("tool.execution_complete", toolCallId="c", success=False, error={"message": "No"}),
    ).calls
    assert (call.status, call.refused_by) == ("rejected", refuser)


def test_a_stop_does_not_reach_the_call_of_a_killed_process(read):
    reading = read(ask("a"), event("session.resume"), ask("b"), event("abort"))
    assert [call.status for call in reading.calls] == ["pending", "interrupted"]
    assert reading.ending[1] == "interrupted"


def test_nested_subagents_their_edits_and_a_stop(read):
    parent = read(
        ask("t1", "task"),
        event("subagent.started", "one", toolCallId="t1"),
        ask("t2", "task", "one"),
        event("subagent.started", "two", toolCallId="t2"),
        ask("c", "create", "two", path="a.py"),
        event("tool.execution_complete", "two", toolCallId="c", success=True),
        ask("d", "bash", "two"),
        event("abort"),
    )
    assert [child.id for child in parent.children] == ["s1:one"]
    assert parent.changed == ["/shop/a.py"]
    assert Reading("copilot:s1:one:two").outcomes == [("create", "ok"), ("bash", "interrupted")]


def test_an_error_is_a_stop(read):
    assert read(event("session.error", message="No", statusCode=401)).ending[1] == "auth_error"


@pytest.mark.parametrize("name", ["'Fix: it''s'", '"Fix: it\'s"', "|-\r\n  Fix:\r\n  it's"])
def test_the_title_in_each_form_of_yaml(read, folder, name):
    write_lines(folder / "workspace.yaml", f"\ufeffid: s1\r\nname: {name}\r\nuser_named: true")
    assert read().session.title == "Fix: it's"


@pytest.mark.parametrize("name", ["null", "Fix: it", "'Fix", "[" * 2000, "[a, b]"])
def test_a_title_that_is_no_text_is_passed_over(read, folder, name):
    untitled = read().session.title
    write_lines(folder / "workspace.yaml", f"name: {name}")
    assert read().session.title == untitled


def test_a_new_title_changes_the_entry(read, folder, home):
    read()
    [before] = reader_for("copilot").discover(Home(home))
    os.utime(write_lines(folder / "workspace.yaml", "name: New"), (0, before.modified + 1))
    assert list(reader_for("copilot").discover(Home(home))) != [before]


def test_the_current_session_in_a_moved_store(read, home):
    read()
    moved = str((home / ".copilot").rename(home / "moved"))
    env = {"HOME": str(home), "COPILOT_HOME": moved, "COPILOT_AGENT_SESSION_ID": "s1"}
    assert asc.current(env=env).uid == "copilot:s1"


def done(call_id, content, agent=None, **data):
    data = {"success": True, "result": {"content": content}, **data}
    return event("tool.execution_complete", agent, toolCallId=call_id, **data)


def failed(call_id, message, code="failure"):
    error = {"message": message, "code": code}
    return event("tool.execution_complete", toolCallId=call_id, success=False, error=error)


@pytest.mark.parametrize(
    ("name", "output", "metrics", "outcome"),
    [
        ("bash", "boom\n<shellId: 4 completed with exit code 2>", {}, ("error", 2)),
        ("powershell", "<exited with exit code -1>\n", {}, ("error", -1)),
        ("bash", "boom\nA hook's note", {"exit_code": 3.0}, ("error", 3)),
        ("bash", "<exited with exit code 1>\n<exited with exit code 0>", {}, ("ok", 0)),
        ("read_bash", "<command with id: 4 exited with exit code 9>", {}, ("error", 9)),
        ("view", "an old log\n<exited with exit code 1>", {}, ("ok", None)),
    ],
)
def test_a_commands_code_is_found_wherever_its_version_keeps_it(
    read, name, output, metrics, outcome
):
    [call] = read(ask("c", name), done("c", output, toolTelemetry={"metrics": metrics})).calls
    assert (call.status, call.exit_code) == outcome


def notice(code):
    kind = {"type": "shell_completed", "shellId": "7", "exitCode": code}
    return event("system.notification", content="Done", kind=kind)


@pytest.mark.parametrize(
    ("later", "status"),
    [
        ([], "unknown"),
        ([notice(0)], "ok"),
        ([notice(2)], "error"),
        ([ask("r", "read_bash", shellId="7"), done("r", "<exited with exit code 1>")], "error"),
        ([ask("r", "read_bash", shellId="8"), done("r", "<exited with exit code 1>")], "unknown"),
        ([ask("s", "stop_bash", shellId="7"), done("s", "<stopped>"), notice(0)], "interrupted"),
        ([event("session.resume"), notice(0)], "unknown"),
    ],
)
def test_a_command_that_runs_on_is_settled_by_what_is_learned_later(read, later, status):
    running = "so far\n<command with shellId: 7 is still running after 30 seconds. Wait.>"
    assert read(ask("c"), done("c", running), *later).calls[0].status == status


def test_a_commit_that_ran_on_has_the_hash_that_was_read_later(read):
    read(
        ask("c", command="git commit -m 'Add tides'"),
        done("c", "<command with shellId: 7 is still running after 30 seconds. Wait.>"),
        ask("r", "read_bash", shellId="7"),
        done("r", "[main 1a2b3c4] Add tides\n<exited with exit code 0>"),
    )
    assert [made.name for made in asc.handoff("copilot:s1").achieved] == ["1a2b3c4"]


def test_a_reply_in_chunks_counts_its_tokens_once(read):
    reading = read(
        event("assistant.message", content="a", chunkIndex=0, outputTokens=30),
        event("assistant.message", content="b", chunkIndex=1, outputTokens=30),
        event("session.usage_record", usage={"inputTokens": 9, "outputTokens": 5}),
        event("assistant.message", content="c", chunkIndex=0),
        event("assistant.message", content="d", chunkIndex=1, outputTokens=5),
    )
    assert reading.usages == [Usage(output=30), Usage(9, 5)]


def test_plans_and_what_was_typed_in_dialogs(recording):
    reading = Reading(recording("copilot-plan"))
    verdicts = {call.call_id: (call.status, call.refused_by) for call in reading.calls}

    assert [(plan.text, verdicts[plan.call_id]) for plan in reading.parts(Plan)] == [
        ("# Discounts\n1. Add a rate\n", ("rejected", "person")),
        ("# Discounts\n1. Add a rate in cents\n", ("ok", None)),
    ]
    answers = [p.text for p in asc.prompts(reading.session) if p.kind == "answer"]
    assert answers == ["Swiss francs", "Low, as now", "None"]
    assert not reading.capture.unrecognised


@pytest.mark.parametrize(
    ("change", "text"),
    [
        ("@@\n One\n-Two\n+Three", "One\nThree"),
        ("@@\n-Not there\n+Three", "In short"),
        ("@@\n+Three", "In short"),
    ],
)
def test_a_plan_is_followed_through_patches_or_else_given_as_its_summary(read, change, text):
    path = f"/home/.copilot/session-state/{'0' * 36}/plan.md"
    reading = read(
        ask("a", "apply_patch", input=f"*** Add File: {path}\n+One\n+Two\n*** End Patch"),
        done("a", "Added"),
        ask("u", "apply_patch", input=f"*** Update File: {path}\n{change}\n*** End Patch"),
        done("u", "Changed"),
        ask("p", "exit_plan_mode", summary="In short"),
    )
    assert (reading.parts(Plan), reading.changed) == ([Plan(text, "p")], [])


@pytest.mark.parametrize(
    ("name", "result", "typed"),
    [
        ("ask_user", done("c", "User responded: Only a=b\nc: d"), ["Only a=b\nc: d"]),
        ("ask_user", done("c", "User selected: Euro"), ["Euro"]),
        ("ask_user", done("c", "User skipped question"), []),
        ("view", done("c", "User responded: in a file"), []),
        (
            "bash",
            failed("c", "The user rejected this tool call. User feedback: No", "denied"),
            ["No"],
        ),
        ("bash", failed("c", "The user rejected this tool call.", "rejected"), []),
    ],
)
def test_words_inside_a_result(read, name, result, typed):
    reading = read(ask("c", name), result)
    assert reading.prompts == ["Go", *typed]
    assert reading.calls[0].refused_by == ("person" if name == "bash" else None)


def test_a_message_whose_source_is_the_user_is_a_prompt(read):
    reading = read(*(event("user.message", content=s, source=s) for s in ("user", "schedule-1")))
    assert reading.prompts == ["Go", "user"]


def test_an_abort_outlasts_the_failure_and_drops_calls_that_had_not_begun(read):
    start = event("tool.execution_start", toolCallId="a")
    reading = read(ask("a"), ask("b"), start, event("abort"), failed("a", "Killed"))
    assert [(call.status, call.cancelled) for call in reading.calls] == [
        ("interrupted", False),
        ("interrupted", True),
    ]


def test_an_older_subagent_is_known_by_its_parents_call(recording):
    parent = Reading(recording("copilot-old"))
    [child] = parent.children

    assert parent.capture.spawned == {child.id: parent.calls[-1].ref.message_index}
    assert (Reading(child.uid).outcomes, child.title) == ([("view", "ok")], "Check stock")
    assert parent.usages == [Usage(output=50)] * 7


def test_a_subagent_in_the_background_belongs_to_the_call_that_has_already_returned(read):
    reading = read(
        ask("t", "task"),
        done("t", "Started"),
        event("assistant.message", "helper", content="Hello", parentToolCallId="t"),
    )
    assert reading.capture.spawned == {"s1:helper": reading.calls[0].ref.message_index}


def test_a_stop_hooks_reason_is_no_prompt_though_the_person_may_type_around_it(read):
    blocked = event("hook.end", output={"decision": "block", "reason": "Run the tests"})
    said = ("Queued first", "Run the tests", "Run the tests")
    reading = read(blocked, *(event("user.message", content=text) for text in said))
    assert reading.prompts == ["Go", "Queued first", "Run the tests"]
