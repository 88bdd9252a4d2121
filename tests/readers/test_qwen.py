"""Qwen Code: what its recordings hold beyond the common answers, and the rules that none shows."""

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Injected, Plan
from tests.support.records import Reading, write_lines

COMMON = {"sessionId": "s1", "timestamp": "2026-12-01T09:00:00.000Z", "cwd": "/shop"}
TOKENS = Usage(10000, 50, 2000, reasoning=10)


def user(text, **fields):
    return {"type": "user", "message": {"role": "user", "parts": [{"text": text}]}, **fields}


def system(subtype, **payload):
    return {"type": "system", "subtype": subtype, "systemPayload": payload}


def call(name, arguments, response, **outcome):
    asked = {"functionCall": {"id": "c", "name": name, "args": arguments}}
    answer = {"functionResponse": {"id": "c", "name": name, "response": response}}
    return (
        {"type": "assistant", "message": {"parts": [asked]}},
        {"type": "tool_result", "message": {"parts": [answer]}, "toolCallResult": outcome},
    )


@pytest.fixture
def read(home):
    def run(*records, folder=".qwen/projects/-shop/chats"):
        chain = [
            {"uuid": f"u{n}", "parentUuid": f"u{n - 1}" if n > 1 else None, **COMMON, **record}
            for n, record in enumerate(records, 1)
        ]
        return Reading(write_lines(home / folder / "s1.jsonl", *chain))

    return run


@pytest.mark.parametrize("name", ["qwen-basic", "qwen-old"])
def test_usage_exit_codes_plan_and_branch(recording, name):
    reading = Reading(recording(name))
    assert set(reading.usages) == {TOKENS}
    assert [c.exit_code for c in reading.calls if c.tool_class == "shell"][:2] == [1, 0]
    assert reading.plan[-1] == ("Release", "pending")
    assert reading.capture.details.branch == "main"


def test_a_subagent_and_a_compaction(recording):
    parent = Reading(recording("qwen-tui"))
    [session] = parent.children
    child = Reading(session.uid)

    assert parent.parts(Compaction) == [Compaction("manual", 12000)]
    assert parent.capture.spawned == {session.id: parent.calls[0].ref.message_index}
    assert (session.title, session.parent_uid) == ("Check stock", parent.session.uid)
    assert (child.outcomes, child.prompts) == ([("read_file", "ok")], [])
    assert [t.usage for t in asc.loop(session).round_trips if t.speaker == "model"] == [TOKENS] * 2
    assert asc.resolve(str(session.path)) == session


def test_only_what_a_person_typed_is_a_prompt(read):
    reading = read(
        user("Long expansion", systemPayload={"displayText": "/review"}),
        user("Wait", subtype="mid_turn_user_message"),
        *(user("Machine", subtype=kind) for kind in ("notification", "cron", "goal_runtime")),
    )
    assert reading.prompts == ["/review", "Wait"]


@pytest.mark.parametrize(("parent", "undone"), [("u1", ["Two"]), (None, ["One", "Two"])])
def test_a_rewind(read, parent, undone):
    reading = read(user("One"), user("Two"), {**system("rewind"), "parentUuid": parent}, user("3"))
    assert reading.undone == undone


def test_a_title_with_no_parent_takes_back_nothing(read):
    reading = read(user("One"), {**system("custom_title", customTitle="Cart"), "parentUuid": None})
    assert (reading.session.title, reading.prompts) == ("Cart", ["One"])


def test_the_wrapper_means_what_the_tool_inside_does(read):
    write = {"name": "write_file", "arguments": {"file_path": "a.py"}}
    reading = read(
        user("Go"),
        *call("tool_call", write, {"output": ""}),
        *call("tool_call", {"name": "mcp__db__query"}, {"error": "No"}),
    )
    assert reading.changed == ["/shop/a.py"]
    assert (reading.calls[1].mcp_server, reading.calls[1].status) == ("db", "error")


def test_an_exit_that_the_agent_calls_a_success_stays_one(read):
    output, display = {"output": "Output: \nExit Code: 1"}, {"exitCode": 1}
    steps = call("run_shell_command", {}, output, status="success", resultDisplay=display)
    [grep] = read(user("Go"), *steps).calls
    assert (grep.status, grep.exit_code) == ("ok", 1)


def test_a_failed_request_is_a_stop(read):
    event = {"event.name": "qwen-code.api_error", "error_message": "Slow down", "status_code": 429}
    assert read(user("Go"), system("ui_telemetry", uiEvent=event)).ending[1] == "rate_limit"


@pytest.mark.parametrize("variable", ["QWEN_HOME", "QWEN_RUNTIME_DIR"])
def test_an_archived_session_in_a_moved_store(read, home, variable):
    read(user("One"), folder="moved/projects/-shop/chats/archive")
    env = {"HOME": str(home), variable: str(home / "moved"), "QWEN_CODE_SESSION_ID": "s1"}
    assert asc.current(env=env).uid == "qwen:s1"


def test_plans_answers_and_a_custom_command(recording):
    reading = Reading(recording("qwen-plan"))
    verdicts = {call.call_id: call.status for call in reading.calls}

    assert [verdicts[plan.call_id] for plan in reading.parts(Plan)] == ["rejected", "ok"]
    assert reading.prompts == [
        "Plan a discount",
        "Swiss francs",
        "Use whole cents",
        "/tidy the cart",
    ]
    assert [part.kind for part in reading.parts(Injected)] == ["expansion"]


def test_hook_output_is_cut_from_a_prompt_that_has_no_display_text(read):
    tag = "qwen:user-prompt-submit-context"
    parts = [{"text": "Go"}, {"text": f"<{tag}>\nA rule\n</{tag}>"}]
    reading = read({"type": "user", "message": {"parts": parts}})
    assert (reading.prompts, [p.kind for p in reading.parts(Injected)]) == (["Go"], ["hook_output"])


def test_the_prompt_after_a_command_that_sent_nothing_is_the_persons(read):
    reading = read(
        system("slash_command", phase="invocation", rawCommand="/stats", sentToModel=False),
        user("One"),
        system("slash_command", phase="invocation", rawCommand="/blocked", sentToModel=True),
        user("Two", timestamp="2026-12-01T09:00:30.000Z"),
    )
    assert reading.prompts == ["One", "/blocked", "Two"]


def test_several_answers_without_what_a_hook_added(read):
    shown = "User has provided the following answers:\n\n**Rate**: Low\nfor now\n**Unit**: Cents"
    asked = call("ask_user_question", {}, {"output": f"{shown}\n\nA hook"}, resultDisplay=shown)
    assert read(*asked).prompts == ["Low\nfor now", "Cents"]


def test_a_declined_plan_is_rejected_and_a_call_that_never_began_is_cancelled(read):
    declined = {"output": "Plan execution was not approved. Remaining in plan mode."}
    dropped = {"status": "cancelled", "executionStatus": "not_started"}
    reading = read(
        *call("exit_plan_mode", {"plan": "Do it"}, declined, status="success"),
        *call("glob", {}, {"error": "[Operation Cancelled] Reason: Aborted"}, **dropped),
    )
    outcomes = [(call.status, call.cancelled) for call in reading.calls]
    assert outcomes == [("rejected", False), ("interrupted", True)]
