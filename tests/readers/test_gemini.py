"""Gemini CLI: what its recordings hold beyond the common answers, and the rules that none shows."""

from hashlib import sha256

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Injected, Plan
from agent_session_context.readers.parsing.gemini_parts import exit_in
from agent_session_context.readers.registry import reader_for
from agent_session_context.system.environment import Home
from tests.support.records import Reading, write_document, write_lines

ID = "abcd1234-0000-4000-8000-000000000001"
TIME = "2026-12-01T09:00:00.000Z"
HEADER = {"sessionId": ID, "projectHash": "0" * 64, "startTime": TIME, "lastUpdated": TIME}
NAME = "session-2026-12-01T09-00-2-abcd1234"


def message(key, kind, content, **fields):
    return {"id": key, "timestamp": TIME, "type": kind, "content": content, **fields}


@pytest.fixture
def read(home):
    def run(*records):
        write_lines(home / f".gemini/tmp/shop/chats/{NAME}.jsonl", HEADER, *records)
        return Reading(f"gemini:{ID}")

    return run


@pytest.mark.parametrize(
    ("name", "responses"), [("gemini-basic", 10), ("gemini-mid-resume", 10), ("gemini-upgraded", 7)]
)
def test_usage_is_counted_once_with_exit_codes_and_the_plan(recording, name, responses):
    reading = Reading(recording(name))
    assert reading.usages == [Usage(10000, 40, 2000, reasoning=10)] * responses
    assert [call.exit_code for call in reading.calls if call.status == "error"] == [None, 1]
    assert reading.plan[-1] == ("Release", "pending")
    assert reading.session.project_path == "/home/dev/shop"


@pytest.mark.parametrize("name", ["gemini-tui", "gemini-mid", "gemini-json"])
def test_a_compaction_is_counted_once(recording, name):
    reading = Reading(recording(name))
    assert reading.parts(Compaction) == [Compaction()]
    assert reading.ending == ("answered", None)


@pytest.mark.parametrize("name", ["gemini-tui", "gemini-mid"])
def test_a_subagent_is_a_session_of_its_own(recording, name):
    parent = Reading(recording(name))
    [session] = parent.children
    child = Reading(session.uid)

    assert list(parent.capture.spawned) == [session.id]
    assert (child.session.parent_uid, child.prompts) == (parent.session.uid, [])
    assert child.outcomes == [("read_file", "ok"), ("complete_task", "ok")]
    assert parent.calls[0].duration_ms > 0


@pytest.mark.parametrize(("name", "count"), [("gemini-json", 2), ("gemini-upgraded", 3)])
def test_a_session_in_several_files_is_one_from_any_of_them(recording, home, name, count):
    session = asc.resolve(recording(name))
    paths = list(home.rglob("session-*"))

    assert len(list(reader_for("gemini").discover(Home(home)))) == 1
    assert [asc.resolve(str(path)) for path in paths] == [session] * count
    assert set(paths) <= set(reader_for("gemini").files(session))


def test_an_upgrade_moves_no_reference(recording, home):
    uid = recording("gemini-upgraded")
    after = asc.prompts(asc.resolve(uid))
    for path in home.glob(".gemini/tmp/shop/chats/*"):
        path.unlink()
    assert asc.prompts(asc.resolve(uid))[0] == after[0]


def test_current_finds_a_project_that_is_kept_only_as_a_hash(home, monkeypatch):
    for name, time in (("shop", TIME), ("other", "2026-12-02T09:00:00Z")):
        digest = sha256(str(home / name).encode()).hexdigest()
        header = {"sessionId": name, "projectHash": digest, "lastUpdated": time}
        document = {**header, "messages": [message("a", "user", "Hi")]}
        write_document(home / f".gemini/tmp/{digest}/chats/session-1-{name}.json", document)
    (home / "shop/src").mkdir(parents=True)
    monkeypatch.chdir(home / "shop/src")
    monkeypatch.setenv("GEMINI_CLI", "1")
    assert (asc.current().id, asc.current().project_path) == ("shop", None)


@pytest.mark.parametrize("root", [".cache/.gemini", "moved/.gemini"])
def test_other_roots_and_the_list_of_projects(home, monkeypatch, root):
    if root.startswith("moved"):
        monkeypatch.setenv("GEMINI_CLI_HOME", str(home / "moved"))
    write_lines(home / root / f"tmp/shop/chats/{NAME}.jsonl", HEADER, message("a", "user", "Hi"))
    write_document(home / root / "projects.json", {"projects": {"C:\\dev\\shop": "shop"}})
    assert asc.resolve(ID).project_path == "C:\\dev\\shop"


def test_hook_output_is_not_the_persons(read):
    hook = {"text": "<hook_context>Be brief</hook_context>"}
    reading = read(
        message("a", "user", [hook]),
        message("b", "user", [{"text": "One"}, hook]),
        message("c", "user", "Expanded", displayContent="/review"),
    )
    assert reading.prompts == ["One", "/review"]


def test_a_rewind_to_the_copy_of_a_prompt_takes_back_the_prompt(read):
    reading = read(
        message("a", "user", "One"),
        message("b", "user", "Two"),
        message("s", "user", "<state_snapshot>So far</state_snapshot>"),
        message("b2", "user", "Two"),
        {"$patch": {"id": "a", "content": "Changed"}},
        {"$rewindTo": "b2"},
        message("c", "user", "Three"),
    )
    assert (reading.prompts, reading.undone) == (["One", "Three"], ["Two"])


def test_a_title_an_error_and_a_damaged_line(read):
    reading = read(
        message("a", "user", "One"),
        '{"id":"b","timest',
        {"$set": {"summary": "Cart"}},
        message("c", "warning", "Slow"),
        message("d", "error", "Quota exceeded"),
    )
    assert (reading.session.title, reading.ending[1]) == ("Cart", "rate_limit")
    assert reading.capture.problems == {"malformed_record": 1}


def test_a_half_written_document_keeps_its_whole_messages(home):
    messages = [message("a", "user", "One"), message("b", "user", "Two")]
    path = write_document(
        home / f".gemini/tmp/x/chats/{NAME}.json", {**HEADER, "messages": messages}
    )
    path.write_bytes(path.read_bytes()[:-10])
    reading = Reading(ID)
    assert (reading.prompts, reading.capture.problems) == (["One"], {"cut_file": 1})


@pytest.mark.parametrize(
    ("output", "shown", "expected"),
    [
        ("Output: x\nExit Code: 2\nProcess Group PGID: 4", "x", (2, True)),
        ("Output: x\nExit Code: 2\nmore\nProcess Group PGID: 4", None, (None, False)),
        ("Output: x\nExit Code: 2\nProcess Group PGID: 4", "x\nExit Code: 2\n", (None, False)),
        ("Output: x\nExit Code: 2\nExit Code: 3", "x\nExit Code: 2", (3, True)),
        ("Output: x\nExit Code: (none)\nSignal: 9", "x", (None, True)),
        ("Output: x\nSignal: 9\nProcess Group PGID: 4", "x", (None, True)),
    ],
)
def test_only_the_clients_own_lines_give_an_exit_code(output, shown, expected):
    assert exit_in(output, shown) == expected


def test_a_damaged_header_costs_one_line(home):
    write_lines(home / f".gemini/tmp/x/chats/{NAME}.jsonl", '{"sess', message("a", "user", "One"))
    reading = Reading(ID)
    assert (reading.prompts, reading.capture.problems) == (["One"], {"malformed_record": 1})


@pytest.mark.parametrize(
    ("closing", "between"),
    [
        ("</state_snapshot>", ['{"$patch": {"remo']),
        ("</state_snapshot>", [{"$set": {"sessionId": ID}}]),
        ("", []),
    ],
)
def test_a_lost_end_of_the_copies_costs_no_later_prompt(read, closing, between):
    summary = message("s", "user", f"<state_snapshot>so far{closing}")
    opening = (message("a", "user", "One"), summary, message("copy", "user", "One"))
    assert read(*opening, *between, message("b", "user", "Two")).prompts == ["One", "Two"]


def tool(name, status="success", display=None, **response):
    result = [{"functionResponse": {"id": "c", "name": name, "response": response}}]
    call = {"id": "c", "name": name, "status": status, "result": result, "resultDisplay": display}
    return message("m", "gemini", "", toolCalls=[call])


HOOK = "<hook_context>Say: Go on</hook_context>"


@pytest.mark.parametrize(
    ("content", "displayed"),
    [
        (f"{HOOK}\n\nGo on", f"{HOOK}\n\nGo on"),
        (f"{HOOK}\n\nGo on", None),
        ([{"text": f"{HOOK}\n\nGo on"}, {"text": HOOK}], None),
    ],
)
def test_hook_output_is_no_part_of_a_prompt_or_its_title(read, content, displayed):
    reading = read(message("u", "user", content, displayContent=displayed))
    assert (reading.prompts, reading.session.title) == (["Go on"], "Go on")
    assert {(part.kind, part.text) for part in reading.parts(Injected)} == {("hook_output", HOOK)}


def test_a_prompt_about_the_hooks_tag_is_kept_whole(read):
    text = "What is <hook_context>x</hook_context> for?"
    assert read(message("u", "user", text)).prompts == [text]


def test_text_that_sends_the_model_back_is_no_prompt_but_a_repeated_prompt_is(read):
    reading = read(
        message("u1", "user", "Fix it"),
        message("u2", "user", "A hook's reason", displayContent="Fix it"),
        message("u3", "user", "System: Please continue.", displayContent="Fix it"),
        message("u4", "user", "Fix it"),
        message("u5", "user", "Diff one", displayContent="/diff"),
        message("u6", "user", "Diff two", displayContent="/diff"),
        message("w", "warning", "Agent execution blocked: Not that prompt"),
        {**message("u7", "user", "Another"), "timestamp": "2026-12-01T09:00:09.000Z"},
    )
    assert reading.prompts == ["Fix it", "Fix it", "/diff", "/diff", "Another"]


def test_a_hint_typed_during_a_turn_is_a_prompt(read):
    hint = {"text": "User steering update:\n<user_input>\nUse cents\n</user_input>\nRe-evaluate."}
    reading = read(
        message("u1", "user", [hint, {"functionResponse": {"id": "c"}}]),
        message("u2", "user", "Background execution update:\n<background_output>\nok"),
    )
    assert reading.prompts == ["Use cents"]


@pytest.mark.parametrize(
    ("record", "outcome"),
    [
        (
            tool("glob", "error", error="Tool execution denied by policy."),
            ("rejected", "rule", False),
        ),
        (tool("glob", "error", error="Tool result blocked: no"), ("error", None, False)),
        (tool("ask_user", output="User dismissed ask_user dialog"), ("rejected", "person", False)),
        (tool("read_file", output="Plan rejected. In a file"), ("ok", None, False)),
        (tool("exit_plan_mode", display="Error: Invalid plan", output="?"), ("error", None, False)),
        (
            tool(
                "glob", "cancelled", error="[Operation Cancelled] Reason: User cancelled operation"
            ),
            ("interrupted", None, True),
        ),
    ],
)
def test_denials_and_dropped_calls_are_not_failures(read, record, outcome):
    [call] = read(record).calls
    assert (call.status, call.refused_by, call.cancelled) == outcome


def test_a_plan_is_the_file_that_its_call_names(recording):
    reading = Reading(recording("gemini-plan"))
    verdicts = {call.call_id: call.status for call in reading.calls}
    assert [(plan.text, verdicts[plan.call_id]) for plan in reading.parts(Plan)] == [
        ("# Discounts\n1. Add a rate\n", verdict) for verdict in ("rejected", "ok")
    ]
    assert [p.text for p in asc.prompts(reading.session) if p.kind == "answer"] == ["Swiss francs"]


def test_a_subagent_with_its_parents_id_is_a_session_of_its_own(recording, home):
    parent = Reading(recording("report-gemini-subagent-same-id"))
    [child] = parent.children
    by_id, by_path = Reading(child.uid), Reading(child.path)

    assert (child.parent_uid, by_id.prompts) == (parent.session.uid, [])
    assert by_id.messages == by_path.messages
    assert by_id.parts(Injected)[0].kind == "delegated_task"
    assert parent.capture.spawned == {child.id: parent.calls[0].ref.message_index}
    assert child.path in reader_for("gemini").files(parent.session)

    parent.session.path.unlink()
    assert Reading(parent.session.uid).prompts == []
