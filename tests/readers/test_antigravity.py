"""Antigravity's rules, beyond what the recordings' common answers check."""

import json
import os

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Injected, Plan
from agent_session_context.readers.registry import reader_for
from tests.support.records import Reading, write_lines

FAILED = "Encountered error in step execution: "
HEADER = "Created At: 2026-12-08T10:30:00+01:00\nCompleted At: 2026-12-08T09:30:02Z\n"


def typed(text):
    content = f"<USER_REQUEST>\n{text}\n</USER_REQUEST>"
    return {"source": "USER_EXPLICIT", "type": "USER_INPUT", "content": content}


def asks(name="run_command", times=1, **arguments):
    calls = [{"name": name, "args": arguments}] * times
    return {"source": "MODEL", "type": "PLANNER_RESPONSE", "tool_calls": calls}


def result(text="", **fields):
    return {"source": "MODEL", "type": "GENERIC", "content": HEADER + text, **fields}


@pytest.fixture
def antigravity(home):
    def write(*steps, name="c1", root="antigravity-cli"):
        log = home / ".gemini" / root / "brain" / name / ".system_generated/logs"
        common = {"status": "DONE", "created_at": "2026-12-08T09:30:00Z"}
        numbered = [{"step_index": n, **common, **step} for n, step in enumerate(steps)]
        write_lines(log / "transcript_full.jsonl", *numbered)
        return asc.resolve(f"antigravity:{name}")

    return write


def test_the_cli_recordings_title_usage_compaction_and_ending(recording):
    session = asc.resolve(recording("antigravity-cli"))
    loop = asc.loop(session)
    trips = [trip for trip in loop.round_trips if trip.speaker == "model"]

    assert (session.title, session.project_path) == ("Order export", "/home/dev/shop")
    assert {(t.usage, t.model) for t in trips} == {
        (Usage(900, 60, 4000), "Gemini 3.5 Flash (Medium)")
    }
    assert (len(Reading(session.uid).parts(Compaction)), loop.ending.recorded_reason) == (
        1,
        "rate_limit",
    )
    assert reader_for("agy").resume_command(session) == ["agy", "--conversation", session.id]


def test_the_ide_recording_has_no_usage_and_takes_its_project_from_a_command(recording):
    session = asc.resolve(recording("antigravity-ide"))
    assert session.project_path == "/home/dev/shop"
    assert {trip.usage for trip in asc.loop(session).round_trips} == {None}


def test_a_truncated_prompt_is_reported_and_holds_no_injected_text(recording, cli):
    uid = recording("antigravity-cli")
    full = asc.resolve(uid)
    spans = [found.span for found in Reading(full.uid).calls]
    full.path.unlink()
    session = asc.resolve(uid)

    assert Reading(session.uid).prompts[0].endswith("3. Column 3 ke\n<truncated 924 bytes>")
    assert "truncated" in cli("prompts", uid, code=3).err
    assert [found.span for found in Reading(session.uid).calls] == spans


def test_typed_tags_stay_and_the_clients_blocks_go(antigravity):
    session = antigravity(
        typed("a </USER_REQUEST> b <ADDITIONAL_METADATA> c"),
        typed("d<USER_SETTINGS_CHANGE>x</USER_SETTINGS_CHANGE>"),
        {**typed(""), "content": "bare"},
        {**typed("viewed"), "type": "VIEW_FILE"},
    )
    assert Reading(session.uid).prompts == [
        "a </USER_REQUEST> b <ADDITIONAL_METADATA> c",
        "d",
        "bare",
    ]


@pytest.mark.parametrize(
    ("tool", "later", "status", "code"),
    [
        ("run_command", [result(FAILED + "tool call denied by hook")], "rejected", None),
        ("run_command", [result(FAILED + "user cancelled", status="ERROR")], "interrupted", None),
        ("run_command", [result(status="CANCELED")], "interrupted", None),
        ("run_command", [{"type": "ERROR_MESSAGE", "error": "bad call"}], "error", None),
        ("run_command", [result(exit_code=3)], "error", 3),
        ("run_command", [result("\n\tThe command completed successfully.")], "ok", 0),
        ("run_command", [result("Output:\nThe command exited with code 1.")], "unknown", None),
        ("run_command", [result(status="RUNNING")], "pending", None),
        ("run_command", [result(status="RUNNING"), typed("next")], "unknown", None),
        ("run_command", [result(status="RUNNING"), result(exit_code=0, step_index=1)], "ok", 0),
        ("run_command", [typed("next"), result(exit_code=1)], "unknown", None),
        ("view_file", [result(f"File Path: x\n{FAILED}user denied permission")], "ok", None),
    ],
)
def test_statuses(antigravity, tool, later, status, code):
    [found] = Reading(antigravity(asks(tool), *later).uid).calls
    assert (found.status, found.exit_code) == (status, code)


def test_a_refusal_keeps_its_duration_and_what_the_person_typed(antigravity):
    alternative = "The following instruction was provided by the user as an alternative: Use uv"
    session = antigravity(asks(), result(f"{FAILED}user denied permission. {alternative}"))

    assert [(c.refused_by, c.duration_ms) for c in Reading(session.uid).calls] == [("person", 2000)]
    assert [(p.kind, p.text) for p in asc.prompts(session)] == [("feedback", "Use uv")]


def test_a_bad_line_costs_one_step(antigravity):
    session = antigravity(typed("a"), typed("b"), typed("c"))
    session.path.write_text(session.path.read_text().replace('"step_index": 1', "oops"))
    assert (Reading(session.uid).prompts, asc.prompts(session).partial) == (["a", "c"], True)


def test_the_task_list_is_a_plan_and_no_project_file(antigravity):
    target = {"TargetFile": r"C:\Users\d\.gemini\antigravity\brain\c1\task.md"}
    tick = {"TargetContent": "[ ] Read", "ReplacementContent": "[x] Read", **target}
    session = antigravity(
        *(asks("write_to_file", CodeContent="- [ ] Read\n- [/] Write", **target), result()),
        *(asks("replace_file_content", **tick), result()),
    )
    plan = Reading(session.uid).plan
    assert (plan, asc.show(session).files) == (
        [("Read", "completed"), ("Write", "in_progress")],
        (),
    )


def test_the_project_comes_from_the_first_source_that_has_one(antigravity, home):
    root = home / ".gemini/antigravity-cli"
    views = [asks("view_file", AbsolutePath=path) for path in (r"C:\p\a\x.py", r"C:\p\y.py")]
    assert antigravity(typed("go"), *views).project_path == r"C:\p"

    write_lines(root / "cache/last_conversations.json", {"/latest": "c1"})
    assert asc.resolve("antigravity:c1").project_path == "/latest"

    row = {"display": "go", "timestamp": 1796722200000, "workspace": "/typed"}
    write_lines(root / "history.jsonl", {**row, "timestamp": 5, "workspace": "/old"}, row)
    assert asc.resolve("antigravity:c1").project_path == "/typed"


def test_of_two_roots_the_newer_log_is_read(antigravity):
    os.utime(antigravity(typed("old"), root="antigravity").path, (1, 1))
    assert Reading(antigravity(typed("new"), root="antigravity-next").uid).prompts == ["new"]


def test_a_linked_subagent(antigravity):
    parent = antigravity(typed("go"), asks("invoke_subagent"))
    link = parent.path.parents[1] / "subagents/kid.json"
    link.parent.mkdir()
    link.write_text(json.dumps({"conversationId": "kid"}))
    work = (typed("task"), asks("write_to_file", TargetFile="/p/a.py"), result())
    child = antigravity(*work, name="kid")

    assert (child.parent_uid, Reading(child.uid).prompts) == ("antigravity:c1", [])
    assert [file.attributes["subagent"] for file in asc.show(parent).files] == ["antigravity:kid"]
    assert Reading(parent.uid).capture.spawned == {"kid": 2}


def test_an_encrypted_conversation_and_a_broken_database_are_named(recording, home, cli):
    uid, root = recording("antigravity-cli"), home / ".gemini/antigravity-cli"
    write_lines(root / "conversations/locked-away.pb", "x")
    (root / "conversation_summaries.db").write_bytes(b"junk" * 100)
    listing = cli.json("list", code=None)

    assert [(s["uid"], s["project_path"]) for s in listing["sessions"]] == [(uid, "/home/dev/shop")]
    assert len(listing["failures"]) == 2
    with pytest.raises(asc.UnreadableStore, match="encrypted"):
        asc.resolve("antigravity:locked-away")


def test_only_the_opening_checkpoint_is_no_compaction(antigravity):
    checkpoint = {"source": "SYSTEM", "type": "CHECKPOINT", "content": "So far"}
    session = antigravity(typed("Go"), asks(), result(), checkpoint, asks(), result(), checkpoint)
    kinds = [part.kind for part in Reading(session.uid).parts(Injected)]
    assert kinds == ["provider_meta", "compaction_summary"]


def test_a_plan_is_proposed_until_it_is_approved(antigravity):
    path = "/home/.gemini/antigravity/brain/c1/implementation_plan.md"

    def edit(old, new):
        return asks(
            "replace_file_content", TargetFile=path, TargetContent=old, ReplacementContent=new
        )

    approval = f"Comments on artifact URI: file://{path}\n\nThe user has approved this document."
    session = antigravity(
        *(typed("Go"), asks("write_to_file", TargetFile=path, CodeContent="One"), result()),
        *(edit("One", "Two"), result(), {**typed(""), "content": approval}),
        *(edit("Two", "Two, done"), result()),
    )
    reading = Reading(session.uid)
    assert reading.parts(Plan) == [Plan("One"), Plan("Two")]
    assert reading.parts(Injected) == [Injected("plan_approval", approval)]
