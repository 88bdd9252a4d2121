"""OpenCode: the rest of what the recordings show, and the rules that none of them does."""

import os

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.model.events import Response, Usage
from agent_session_context.model.messages import Call, Compaction, Injected, Plan, Stop
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.sqlite import database_image
from agent_session_context.sessions.family import walk
from agent_session_context.system.environment import Home
from tests.support.databases import START, OpenCodeStore, calls, events, parts

READER = reader_for("opencode")
RUN = [{"permission": "question", "action": "deny"}]
STEP = {"type": "step-start"}


@pytest.fixture
def store(home):
    return OpenCodeStore(home)


def tool(name="bash", status="completed", key="c1", **state):
    return {"type": "tool", "tool": name, "callID": key, "state": {"status": status, **state}}


@pytest.mark.parametrize("name", ["opencode-basic", "opencode-json"])
def test_a_recorded_run_is_read_in_depth(recording, name):
    session = asc.resolve(recording(name))
    made, responses = calls(session), events(session, Response)

    assert asc.prompts(session)[1].text == 'Now add a changelog.\nKeep it "short", please.'
    assert [call.exit_code for call in made if call.name == "bash"] == [1, 0, None]
    assert all(call.duration_ms is not None for call in made[:-1])
    assert [item.status for item in parts(session, Call)[-2].plan] == [
        "completed",
        "completed",
        "pending",
    ]
    assert sum(r.usage.input for r in responses if r.usage) == 90_000
    assert (responses[-1].usage, responses[-1].final) == (None, False)
    assert READER.resume_command(session) == ["opencode", "--session", session.id]


def test_a_placeholder_title_gives_way_to_the_first_prompt(recording):
    assert asc.resolve(recording("opencode-json")).title.startswith("Fix the cart total")
    assert asc.resolve(recording("opencode-basic")).title == "Shop maintenance"


def test_the_interactive_recording(recording):
    session = asc.resolve(recording("opencode-tui"))
    capture = Capture(session).drain()
    [_, (child, undone)] = [(m.session, m.undone) for m in walk(capture, [], separate=True)]

    assert (child.parent_uid, undone, list(capture.spawned)) == (session.uid, False, [child.id])
    assert [(call.name, call.status) for call in calls(asc.resolve(child.uid))] == [("read", "ok")]
    assert not asc.prompts(child)
    assert parts(session, Compaction) == [Compaction("manual")]
    assert [stop.reason for stop in parts(session, Stop)] == ["interrupted"]
    kinds = {part.kind for part in parts(session, Injected)}
    assert kinds == {"attached_file", "shell_command", "compaction_summary"}
    assert not capture.unrecognised


def test_an_undone_prompt_stays_and_is_marked(recording):
    prompts = asc.prompts(asc.resolve(recording("opencode-undo")))
    assert [prompt.undone for prompt in prompts] == [False, True]


def test_the_database_wins_over_imported_files(recording, home):
    uid = recording("opencode-upgraded")
    assert [entry.path.name for entry in READER.discover(Home(home))] == ["opencode.db"]
    assert asc.prompts(asc.resolve(uid))[1].text == "Now add a changelog"


def test_stale_files_are_not_passed_off_as_whole(recording, cli):
    uid = recording("opencode-upgraded")
    asc.resolve(uid).path.write_bytes(b"junk" * 100)
    assert "opencode.db" in cli("prompts", uid, code=3).err


@pytest.mark.parametrize(
    ("part", "status", "refused_by"),
    [
        (tool(metadata={"exit": 0}, output="User aborted the command"), "ok", None),
        (tool(metadata={"exit": 2}), "error", None),
        (tool(metadata={"exit": None}, output="terminated after a timeout"), "error", None),
        (
            tool(output="x\n<bash_metadata>\nUser aborted the command\n</bash_metadata>"),
            "interrupted",
            None,
        ),
        (tool("read", output="User aborted the command"), "ok", None),
        (tool("read", "error", error="Tool execution aborted"), "interrupted", None),
        (tool("read", "error", error="No file: The user rejected permission"), "error", None),
        (
            tool("edit", "error", error="Error: The user rejected permission to"),
            "rejected",
            "person",
        ),
        (tool("edit", "error", error="The user has specified a rule which"), "rejected", "rule"),
        (tool(status="pending"), "pending", None),
        (tool(status="paused"), "unknown", None),
    ],
)
def test_statuses(store, part, status, refused_by):
    store.message("assistant", part)
    assert [(call.status, call.refused_by) for call in calls(store.session)] == [
        (status, refused_by)
    ]


@pytest.mark.parametrize(
    ("columns", "stored", "typed"),
    [
        ({}, '"two words"', '"two words"'),
        ({"permission": RUN}, '"word"', '"word"'),
        ({"permission": RUN}, '"say \\"a b\\""', 'say "a b"'),
        ({"permission": RUN}, '"a b" and "c d"', '"a b" and "c d"'),
        ({"permission": RUN}, '"explain this"\npiped\n', "explain this\npiped\n"),
        ({"permission": RUN}, "piped\n", "piped\n"),
        ({"permission": RUN, "version": "1.1.65"}, "word\n", "word"),
    ],
)
def test_only_what_run_added_is_taken_off(home, columns, stored, typed):
    store = OpenCodeStore(home, **columns)
    store.says(stored)
    assert store.prompts() == [typed]


def test_feedback_and_answers_are_the_persons_words(store):
    refusal = "The user rejected permission to use this with the following feedback: keep it"
    answered = tool("question", key="c2", metadata={"answers": [["red", "blue"], []]})
    store.message("assistant", tool(status="error", error=refusal), answered)
    said = [(prompt.kind, prompt.text) for prompt in asc.prompts(store.session)]
    assert said == [("feedback", "keep it"), ("answer", "red, blue")]


def test_a_subagent_tells_its_parents_tasks_from_the_persons_words(home, store):
    store.message("assistant", tool("task", input={"prompt": "again"}))
    child = OpenCodeStore(home, "ses_child", parent_id=store.id)
    for text in ("first task", "again", "typed here"):
        child.says(text)
    assert child.prompts() == ["typed here"]


def test_files_that_a_command_changed_are_credited_to_it(store):
    edit = tool("apply_patch", input={"patchText": "*** Begin Patch\n*** Add File: a.py\n+x"})
    patch = {"type": "patch", "files": ["/shop/a.py", "/shop/b.py"]}
    store.message("assistant", edit, tool(key="c2", metadata={"exit": 0}), patch)
    assert [call.edits for call in calls(store.session)] == [("/shop/a.py",), ("/shop/b.py",)]


@pytest.mark.parametrize(
    ("error", "reason"),
    [
        ({"name": "APIError", "data": {"message": "slow down", "statusCode": 429}}, "rate_limit"),
        ({"name": "ProviderAuthError", "data": {"message": "no key"}}, "auth_error"),
        ({"name": "UnknownError"}, "api_error"),
    ],
)
def test_client_failures_end_the_turn(store, error, reason):
    store.says("go")
    store.message("assistant", error=error)
    assert asc.loop(store.session).ending.recorded_reason == reason


def test_usage_is_counted_once_from_either_place(store):
    tokens = {"input": 5, "output": 4, "reasoning": 3, "cache": {"read": 2, "write": 1}}
    store.message("assistant", {"type": "step-finish", "tokens": tokens}, tokens=tokens)
    store.message("assistant", {"type": "step-finish", "tokens": tokens})
    assert [r.usage for r in events(store.session, Response)] == [Usage(5, 4, 2, 1, 3)] * 2


def test_order_and_undo_go_by_time_across_the_wrap_of_ids(store):
    store.says("before", key="msg_fff")
    store.says("after", key="msg_000")
    store.run("UPDATE session SET revert = ?", {"messageID": "msg_000"})
    found = [(prompt.text, prompt.undone) for prompt in asc.prompts(store.session)]
    assert found == [("before", False), ("after", True)]


def test_references_and_spans_survive_a_running_step(store):
    step = store.message("assistant", STEP, tool(status="running"), tool(key="c2", output="b"))
    store.says("queued")
    prompts, before = asc.prompts(store.session), calls(store.session)
    store.run("UPDATE part SET data = ? WHERE data LIKE '%running%'", tool(output="a"))
    store.part(step, tool(key="c3"))
    after = calls(store.session)

    assert asc.prompts(store.session) == prompts
    assert (after[0].span, after[0].ref, after[0].status) == (before[0].span, before[0].ref, "ok")
    assert after[1] == before[1]


def test_an_entry_follows_its_own_session_only(home, store):
    store.message("assistant", tool(status="running"))
    first = store.entry
    OpenCodeStore(home, "ses_other").says("elsewhere")
    assert store.entry == first
    store.run(
        "UPDATE part SET time_updated = ? WHERE session_id = ?", (START + 60) * 1000, store.id
    )
    second = store.entry
    assert second.modified == store.session.updated_at.timestamp() == START + 60
    store.run("UPDATE session SET title = 'Renamed'")
    assert store.entry != second


def test_an_entry_in_files_follows_a_part(recording, home):
    session = asc.resolve(recording("opencode-json"))
    for order, path in enumerate(READER.files(session)):
        os.utime(path, (START + order, START + order))
    [before] = READER.discover(Home(home))
    last_part = [path for path in READER.files(session) if path.name.startswith("prt_")][-1]
    last_part.write_text("{}")
    assert list(READER.discover(Home(home))) != [before]


@pytest.mark.parametrize("junk", ['{"type": "te', None, 7, b"\xff", "[]", '{"type": "text"}'])
def test_one_bad_part_costs_one_part(store, cli, junk):
    for text in ("one", "two", "three"):
        store.says(text)
    last = asc.prompts(store.session)[-1].source_refs
    store.run("UPDATE part SET data = ? WHERE data LIKE '%two%'", junk)
    assert store.prompts() == ["one", "three"]
    assert asc.prompts(store.session)[-1].source_refs == last
    assert "a part of message 4" in cli("prompts", store.uid, code=3).err


def test_the_parts_of_a_bad_message_are_kept_if_their_author_is_certain(store, cli):
    asked = store.says("asked")
    store.message("assistant", parentID=asked)
    store.message("assistant", STEP, tool())
    store.message("assistant", {"type": "text", "text": "whose?"})
    store.run("UPDATE message SET data = '{' WHERE data NOT LIKE '%parentID%'")
    assert (store.prompts(), len(calls(store.session))) == (["asked"], 1)
    assert "3 times" in cli("show", store.uid, code=3).err


def test_a_newer_table_that_lacks_its_columns_is_a_named_failure(store):
    store.run("CREATE TABLE session_message (session_id, type)")
    store.insert("session_message", session_id=store.id, type="user")
    with pytest.raises(asc.UnreadableStore, match="unknown schema"):
        store.prompts()


def test_text_that_is_only_shown_to_the_person_is_no_prompt(store):
    store.says("hello")
    store.message("user", {"type": "text", "text": "A plugin's notice", "ignored": True})
    assert store.prompts() == ["hello"]


@pytest.mark.parametrize(("given", "typed"), [("", "/init"), ("two\nlines", "/init two\nlines")])
def test_a_built_in_command_is_given_as_typed(store, given, typed):
    opening = "Create or update `AGENTS.md` for this repository."
    store.says(
        f"{opening}\n\nWhy.\n\nUser-provided focus or constraints (honor these):\n{given}"
        "\n\n## How to investigate\n\nNever guess."
    )
    store.says(f"{opening} Keep it short.")
    assert store.prompts() == [typed, f"{opening} Keep it short."]


def test_a_plan_is_the_file_that_was_written_before_leaving_plan_mode(store):
    written = {"filePath": ".opencode/plans/1-otter.md", "content": "Add a rate"}
    store.message("assistant", tool("write", input=written))
    store.message("assistant", tool("plan_exit", key="c2"))
    approval = "The plan at x.md has been approved, you can now edit files. Execute the plan"
    store.message("user", {"type": "text", "text": approval, "synthetic": True})

    assert parts(store.session, Plan) == [Plan("Add a rate", "c2")]
    assert parts(store.session, Injected) == [Injected("plan_approval", approval)]
    assert calls(store.session)[0].edits == ()


def test_a_broken_database_hides_no_other(store, home):
    store.says("hello")
    store.path.rename(store.path.with_name("opencode-dev.db"))
    store.path.touch()
    entry, failure = sorted(READER.discover(Home(home)), key=lambda found: type(found).__name__)
    assert entry.id == store.id
    assert "empty" in failure.message


def test_variables_move_the_store(store, home, monkeypatch):
    store.says("hello")
    (folder := home / "xdg" / "opencode").mkdir(parents=True)
    store.path.rename(folder / "mine.sqlite")
    monkeypatch.setenv("XDG_DATA_HOME", str(folder.parent))
    for name in ("mine.sqlite", str(folder / "mine.sqlite")):
        monkeypatch.setenv("OPENCODE_DB", name)
        assert store.prompts() == ["hello"]


def test_current_is_the_newest_main_session_of_this_project(home, monkeypatch):
    here = OpenCodeStore(home, "ses_here", directory=str(home))
    here.says("mine")
    later = {"time_updated": (START + 60) * 1000}
    OpenCodeStore(home, "ses_far", **later).says("another project")
    child = OpenCodeStore(home, "ses_child", directory=str(home), parent_id=here.id, **later)
    child.message("assistant", tool())
    monkeypatch.setenv("OPENCODE", "1")
    assert asc.current().uid == here.uid


def test_its_rows_rebuild_the_session_and_nothing_else(recording, tmp_path):
    session = asc.resolve(recording("opencode-tui"))
    tables = READER.rows(session)
    (tmp_path / "opencode.db").write_bytes(database_image(tables))
    copy = asc.resolve(str(tmp_path / "opencode.db"))

    assert {t.name for t in tables} == {"session", "message", "part", "todo", "session_message"}
    assert (asc.prompts(copy), asc.loop(copy)) == (asc.prompts(session), asc.loop(session))
    with pytest.raises(asc.AmbiguousSession, match="2 sessions"):
        asc.resolve(str(session.path))


def test_spilled_output_is_looked_for_in_the_store_only(store):
    store.message("assistant", tool(metadata={"truncated": True, "outputPath": "/etc/tool_1"}))
    (spilled := store.path.parent / "tool-output" / "tool_1").parent.mkdir()
    spilled.touch()
    assert READER.files(store.session) == [store.path, spilled]


def test_sessions_that_are_each_others_parent_are_read_once(home, cli):
    for own, parent in (("ses_aaaaaa", "ses_bbbbbb"), ("ses_bbbbbb", "ses_aaaaaa")):
        edit = tool("write", input={"filePath": own})
        OpenCodeStore(home, own, parent_id=parent).message("assistant", edit)
    files = cli.json("show", "opencode:ses_aaaaaa")["files"]
    assert [file["label"] for file in files] == ["/shop/ses_aaaaaa", "/shop/ses_bbbbbb"]
