"""Grok's rules, beyond what the recordings' common answers check."""

import json
import shutil

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Plan, Reply
from agent_session_context.readers.registry import reader_for
from tests.support.records import Reading, write_lines

GROUP = ".grok/sessions/%2Fhome%2Fdev%2Fshop"


def chunk(text, index=None, kind="user_message_chunk", content=None, **meta):
    content = {"type": "text", "text": text, **({"_meta": content} if content else {})}
    return {"sessionUpdate": kind, "content": content, "_meta": {"promptIndex": index, **meta}}


def reply(text):
    return chunk(text, kind="agent_message_chunk")


def call(key="c", name="run_terminal_command", **arguments):
    return {"sessionUpdate": "tool_call", "toolCallId": key, "title": name, "rawInput": arguments}


def ended(status, text="", output=None, key="c"):
    content = [{"type": "content", "content": {"type": "text", "text": text}}]
    update = {"toolCallId": key, "status": status, "content": content, "rawOutput": output}
    return event("tool_call_update", **update)


def event(kind, **fields):
    return {"sessionUpdate": kind, **fields}


@pytest.fixture
def grok(home):
    def write(*updates, name="s1", group=GROUP, old=False, **summary):
        folder = home / group / name
        lines = [{"update": update} for update in updates]
        timed = [{"timestamp": 1797154200 + n, "params": line} for n, line in enumerate(lines)]
        write_lines(folder / "updates.jsonl", *(lines if old else timed))
        if summary:
            (folder / "summary.json").write_text(json.dumps(summary))
        return asc.resolve(f"grok:{name}")

    return write


def test_the_recordings_title_branch_and_usage(recording):
    session = asc.resolve(recording("grok-basic").replace("grok:", "xai:"))
    usages = [trip.usage for trip in asc.loop(session).round_trips if trip.usage]

    assert (session.title, session.project_path) == ("Login throttle", "/home/dev/shop")
    assert Capture(session).drain().details.branch == "main"
    assert usages == [Usage(1200, 180, 4000, None, 40)] * 3
    assert reader_for("grok").resume_command(session) == ["grok", "--resume", session.id]


def test_a_rewound_turn_stays_and_is_marked(recording):
    prompts = asc.prompts(asc.resolve(recording("grok-rewind")))
    assert [prompt.undone for prompt in prompts] == [False, True, False]


@pytest.mark.parametrize("numbered", [True, False])
def test_a_second_rewind_goes_by_the_reused_indexes(grok, numbered):
    def turn(text, index):
        return chunk(text, index if numbered else None), reply("ok")

    back = event("rewind_marker", target_prompt_index=1)
    turns = (*turn("a", 0), *turn("b", 1), *turn("c", 2), back, *turn("d", 1), back, *turn("e", 1))
    session = grok(*turns, old=not numbered)
    assert [prompt.text for prompt in asc.prompts(session) if not prompt.undone] == ["a", "e"]


def test_a_rewind_spares_an_unnumbered_message_in_the_turn_before(grok):
    reminder = chunk("reminder", hideFromScrollback=True)
    back = event("rewind_marker", target_prompt_index=1)
    session = grok(chunk("a", 0), reminder, call(command="ls"), chunk("b", 1), back)
    assert [found.undone for found in asc.loop(session).tool_calls] == [False]


@pytest.mark.parametrize("hollow", [chunk(None, 1), event("rewind_marker")])
def test_a_record_without_its_content_is_reported(grok, hollow):
    prompts = asc.prompts(grok(chunk("a", 0), hollow))
    assert ([prompt.text for prompt in prompts], prompts.partial) == (["a"], True)


def test_chunks_join_and_only_typed_text_is_a_prompt(grok):
    session = grok(
        chunk("<fork-context>earlier</fork-context>\nFix ", 0),
        chunk("the <user_query>tag</user_query>", 0),
        reply("On "),
        event("something_new"),
        reply("it"),
        chunk("Note\n<user_query>\none\n</user_query>\nReminder"),
        chunk("Note\n<user_query>\ntwo\n</user_query>\nReminder"),
        chunk("ls", 1, content={"bash_command": "ls"}),
        chunk("wake up", 2, hostTurn=True),
        chunk("the whole skill", 3, content={"displayText": "/review"}),
    )
    [answer] = [message for message in Capture(session) if message.role == "assistant"]

    assert Reading(session.uid).prompts == [
        "Fix the <user_query>tag</user_query>",
        "one",
        "two",
        "/review",
    ]
    assert answer.parts == (Reply("On it"),)
    assert reader_for("grok").message_at(session, answer.index, answer.offset).parts == answer.parts


def test_a_session_with_one_prompt_and_no_summary_is_described(grok):
    session = grok(chunk("Hello", 0))
    assert (session.empty, session.title, session.project_path) == (
        False,
        "Hello",
        "/home/dev/shop",
    )


def test_a_long_project_is_named_by_a_file_and_a_worktree_by_its_source(grok, home):
    (home / ".grok/sessions/shop-1a2b").mkdir(parents=True)
    (home / ".grok/sessions/shop-1a2b/.cwd").write_text("/very/long\n")
    assert grok(chunk("a", 0), group=".grok/sessions/shop-1a2b").project_path == "/very/long"

    edit = (call(name="write", file_path="a.py"), ended("completed"))
    session = grok(*edit, name="w", info={"cwd": "/trees/1"}, source_workspace_dir="/real")
    assert (session.project_path, Reading(session.uid).calls[0].edits) == (
        "/real",
        ("/trees/1/a.py",),
    )


@pytest.mark.parametrize(
    ("later", "status", "refuser"),
    [
        ([ended("failed", "The user elected to avoid it")], "rejected", "person"),
        ([ended("failed", "Hook denied: no")], "rejected", "rule"),
        ([ended("failed", "Tool `x` was not executed")], "rejected", "rule"),
        ([ended("failed", "Tool execution was cancelled")], "interrupted", None),
        ([ended("failed", "User rejected", {"type": "Bash"})], "error", None),
        ([ended("completed", "User rejected", {"exit_code": 0})], "ok", None),
        ([ended("completed", output={"exit_code": 2})], "error", None),
        ([ended("completed", output={"timed_out": True})], "error", None),
        ([ended("in_progress")], "pending", None),
        ([event("turn_completed", stop_reason="cancelled")], "interrupted", None),
        ([event("turn_completed", stop_reason="end_turn")], "unknown", None),
        ([chunk("next", 1)], "unknown", None),
        ([event("turn_completed"), ended("completed")], "ok", None),
    ],
)
def test_statuses(grok, later, status, refuser):
    [found] = Reading(grok(chunk("go", 0), call(command="make"), *later).uid).calls
    assert (found.status, found.refused_by) == (status, refuser)


def test_a_background_command_has_no_answer_and_the_last_usage_of_a_turn_counts(grok):
    ends = [event("turn_completed", prompt_id="p", usage={"outputTokens": n}) for n in (1, 2)]
    loop = asc.loop(grok(chunk("go", 0), call(command="serve"), *ends))

    assert (loop.tool_calls[0].status, loop.tool_calls[0].answered) == ("unknown", False)
    assert loop.round_trips[-1].usage == Usage(output=2)


def test_mcp_calls_and_merged_plans(grok):
    first = [{"id": "1", "content": "Read"}, {"id": "2", "content": "Write"}]
    reading = Reading(
        grok(
            call("a", "use_tool", tool_name="tracker__get__ticket"),
            call("b", "todo_write", todos=first),
            call("c", "todo_write", todos=[{"id": "1", "status": "completed"}]),
        ).uid
    )
    mcp = reading.calls[0]
    assert (mcp.mcp_server, mcp.mcp_tool) == ("tracker", "get__ticket")
    assert reading.plan == [("Read", "completed"), ("Write", "pending")]


def test_one_compaction_and_only_a_final_retry_is_a_stop(grok):
    session = grok(
        chunk("go", 0),
        event("compaction_checkpoint"),
        event("auto_compact_completed", tokens_before=9),
        event("retry_state", type="retrying", reason="401"),
        event("retry_state", type="exhausted", reason="429"),
    )
    assert Reading(session.uid).parts(Compaction) == [Compaction("auto", 9)]
    assert [message.role for message in Capture(session)] == ["user", "system", "error"]
    assert asc.loop(session).ending.recorded_reason == "rate_limit"


def test_a_subagent_is_its_own_session_and_its_edits_are_the_parents(grok):
    work = (chunk("task", 0), call(name="write", file_path="/a.py"), ended("completed"))
    marks = {"session_kind": "subagent_fork", "parent_session_id": "s1"}
    child = grok(*work, name="kid", group=".grok/sessions/%2Ftree", **marks)
    parent = grok(chunk("go", 0), event("subagent_spawned", child_session_id="kid"))
    [edit] = asc.show(parent).files

    assert (child.subagent, child.parent_uid, Reading(child.uid).prompts) == (True, "grok:s1", [])
    assert (edit.label, edit.attributes["subagent"]) == ("/a.py", "grok:kid")


def test_chat_history_stands_in_for_a_missing_log(recording):
    uid = recording("grok-basic")
    whole = asc.resolve(uid)
    prompts = Reading(whole.uid).prompts
    whole.path.unlink()
    session = asc.resolve(uid)
    statuses = [found.status for found in Reading(session.uid).calls]

    assert (Reading(session.uid).prompts, session.updated_at) == (prompts, whole.updated_at)
    assert statuses == [*["unknown"] * 3, "error", "unknown", "rejected", "pending"]


def test_chat_history_of_version_0(home):
    function = {"name": "run_terminal_cmd", "arguments": '{"command": "ls"}'}
    rows = [
        {"role": "user", "content": "<git_status>clean</git_status>\nList it"},
        {"role": "assistant", "tool_calls": [{"id": "c", "function": function}]},
        {"role": "tool", "tool_call_id": "c", "content": "exit: 0"},
        {"type": "backend_tool_call", "kind": {"tool_type": "web_search", "status": "completed"}},
    ]
    write_lines(home / GROUP / "old/chat_history.jsonl", *rows)
    session = asc.resolve("grok:old")

    assert Reading(session.uid).prompts == ["List it"]
    assert [(c.command, c.status) for c in Reading(session.uid).calls] == [
        ("ls", "ok"),
        (None, "ok"),
    ]


def test_a_session_whose_folder_is_gone_is_partial(recording, cli):
    uid = recording("grok-basic")
    shutil.rmtree(asc.resolve(uid).path.parent)
    session = asc.resolve(uid)

    assert (session.title, session.fidelity) == ("Login throttle", "messages")
    assert len(cli.jsonl("prompts", uid, code=3)) == 3
    assert [len(table.rows) for table in reader_for("grok").rows(session)] == [1]


def test_a_broken_search_cache_hides_no_session(recording, home, cli):
    uid = recording("grok-basic")
    (home / ".grok/sessions/session_search.sqlite").write_bytes(b"junk" * 100)
    listing = cli.json("list", code=None)

    assert [session["uid"] for session in listing["sessions"]] == [uid]
    assert "session_search.sqlite" in listing["failures"][0]["message"]


def test_the_home_variable_and_the_current_session(recording, home):
    uid = recording("grok-basic")
    moved = (home / ".grok").rename(home / "elsewhere")
    env = {"HOME": str(home), "GROK_HOME": str(moved), "GROK_SESSION_ID": uid.partition(":")[2]}
    assert asc.current(env=env).uid == uid


def test_a_plan_is_its_file_and_sending_it_back_is_a_refusal_with_feedback(grok):
    path = f"/home/{GROUP}/{'0' * 36}/plan.md"
    session = grok(
        *(call("w", "write", file_path=path, content="One"), ended("completed", key="w")),
        call("p", "exit_plan_mode"),
        ended("completed", "The user wants to revise the plan. The user said:\nShorter", key="p"),
    )
    reading = Reading(session.uid)
    assert (reading.parts(Plan), reading.changed) == ([Plan("One", "p")], [])
    assert (reading.outcomes[1], reading.prompts) == (("exit_plan_mode", "rejected"), ["Shorter"])


def test_answers_come_without_their_questions_and_previews(grok):
    text = (
        'User has answered your questions: "Which, "a" or "b"?"="Other" user notes: Neither, '
        '"Unit?"="Cents" selected preview:\n100 user notes: whole ones. '
        "You can now continue with the user's answers in mind."
    )
    session = grok(call(name="ask_user_question"), ended("completed", text))
    assert Reading(session.uid).prompts == ["Neither", "Cents", "whole ones"]


def test_the_sibling_of_a_refused_call_is_cancelled(grok):
    dropped = "Tool execution cancelled due to earlier permission rejection for tool `write`"
    stopped = "User cancelled the execution for tool `write`"
    session = grok(call(), ended("failed", dropped), call(), ended("failed", stopped))
    assert [call.cancelled for call in Reading(session.uid).calls] == [True, False]
