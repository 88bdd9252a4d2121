"""pi: what its recordings hold beyond the common answers, and the rules that none shows."""

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Injected
from tests.support.records import Reading, write_lines

TIME = "2026-12-01T09:00:00.000Z"
HEADER = {"type": "session", "version": 3, "id": "my_id", "timestamp": TIME, "cwd": "/shop"}


def say(role, content, **fields):
    return {"type": "message", "message": {"role": role, "content": content, **fields}}


def chained(records):
    for number, record in enumerate(records, 1):
        parent = f"r{number - 1}" if number > 1 else None
        yield {"id": f"r{number}", "parentId": parent, "timestamp": TIME, **record}


@pytest.fixture
def path(home):
    return home / ".pi/agent/sessions/--shop--/2026-12-01T09-00-00-000Z_my_id.jsonl"


@pytest.fixture
def read(path):
    def run(*records):
        write_lines(path, HEADER, *chained(records))
        return Reading("pi:my_id")

    return run


def test_usage_exit_codes_and_durations(recording):
    reading = Reading(recording("pi-basic"))
    assert set(reading.usages) == {Usage(10000, 50, 2000, 0, 10)}
    assert (reading.calls[2].exit_code, reading.calls[2].duration_ms) == (1, 67)
    assert reading.session.project_path == "/home/dev/shop"


def test_a_compaction_and_the_persons_own_command(recording):
    reading = Reading(recording("pi-tui"))
    assert reading.parts(Compaction) == [Compaction(None, 12066)]
    kinds = {part.kind for part in reading.parts(Injected)}
    assert kinds == {"instructions", "shell_command", "compaction_summary"}


def test_an_api_error_ends_the_session(recording):
    assert Reading(recording("pi-attach")).ending == ("not_a_model_record", "api_error")


def test_files_are_not_the_persons_words_and_a_skill_is_given_as_typed(read):
    files = '<file name="/a.md">\nA\n</file>\n<file name="/b.png"></file>\n'
    skill = '<skill name="s" location="/s/SKILL.md">\nSteps\n</skill>'
    typed = "Explain </file>\nplease"
    reading = read(say("user", files + typed), say("user", f"{skill}\n\nGo"), say("user", skill))
    assert reading.prompts == [typed, "/skill:s Go", "/skill:s"]


def test_going_back_to_the_first_prompt_takes_back_everything(read):
    again = {**say("user", "Two"), "parentId": None}
    reading = read(say("user", "One"), say("assistant", "Done"), again)
    assert (reading.prompts, reading.undone) == (["Two"], ["One"])


def test_a_branch_left_in_the_middle_of_a_turn_is_taken_back(read):
    call = {"type": "toolCall", "id": "c", "name": "write", "arguments": {"path": "a"}}
    summary = {"type": "branch_summary", "summary": "Tried a", "parentId": "r1"}
    reading = read(say("user", "One"), say("assistant", [call]), summary)
    assert [call.undone for call in asc.loop(reading.session).tool_calls] == [True]
    assert reading.prompts == ["One"]


def test_a_damaged_line_takes_back_nothing(path):
    first, _, third = chained([say("user", "One"), say("assistant", "Done"), say("user", "Two")])
    reading = Reading(write_lines(path, HEADER, first, '{"type":"mess', third))
    assert (reading.prompts, reading.capture.partial) == (["One", "Two"], True)


def test_version_1_is_read_in_order(path):
    write_lines(path, HEADER, say("user", "One"), say("hookMessage", "Hi"), say("user", "Two"))
    assert Reading(path).prompts == ["One", "Two"]


def test_title_extensions_and_usage_outside_a_reply(read):
    reading = read(
        say("user", "One"),
        {"type": "session_info", "name": "Cart"},
        {"type": "custom_message", "content": "Injected"},
        {"type": "usage", "usage": {"input": 5, "output": 1}},
        {"type": "label"},
    )
    assert (reading.session.title, reading.prompts) == ("Cart", ["One"])
    assert (reading.usages, reading.capture.unrecognised) == ([Usage(5, 1)], {})


def test_a_reply_stopped_midway_keeps_its_text_and_stops_its_calls(read):
    blocks = [{"type": "text", "text": "I will"}, {"type": "toolCall", "id": "c", "name": "bash"}]
    reading = read(say("user", "One"), say("assistant", blocks, stopReason="aborted"))
    assert reading.outcomes == [("bash", "interrupted")]
    assert reading.ending == ("not_a_model_record", "interrupted")


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("PI_SESSION_FILE", "sessions/a.jsonl"),
        ("PI_CODING_AGENT_SESSION_DIR", "sessions"),
        ("PI_CODING_AGENT_DIR", "."),
    ],
)
def test_the_current_session_is_found_where_it_was_moved(home, variable, value):
    write_lines(home / "sessions/a.jsonl", HEADER, say("user", "One"))
    env = {"HOME": str(home), "PI_SESSION_ID": "my_id", variable: str(home / value)}
    assert asc.current(env=env).uid == "pi:my_id"


def test_subagents_have_only_their_own_work(recording):
    parent = Reading(recording("pi-subagents"))
    fresh, forked = (Reading(child.uid) for child in parent.children)
    asked = [call.ref.message_index for call in parent.calls if call.name == "subagent"]

    assert (fresh.outcomes, forked.outcomes) == ([("edit", "ok")], [("read", "ok")])
    assert (fresh.prompts, forked.prompts, len(forked.usages)) == ([], [], 2)
    assert {child.parent_uid for child in parent.children} == {parent.session.uid}
    assert parent.capture.spawned == {fresh.session.id: asked[0], forked.session.id: asked[1]}


def test_a_subagents_subagent_is_its_own_and_other_deep_files_are_no_sessions(read, path):
    child = path.with_suffix("") / "a/run-0/session.jsonl"
    for name, place in [
        ("child", child),
        ("grandchild", child.with_suffix("") / "b/run-0/session.jsonl"),
        ("stray", path.parent / "subagent-artifacts/a_transcript.jsonl"),
    ]:
        write_lines(place, {**HEADER, "id": name}, *chained([say("user", "Task")]))

    assert [session.id for session in read(say("user", "Go")).children] == ["child"]
    assert [session.id for session in Reading("pi:child").children] == ["grandchild"]
    with pytest.raises(asc.SessionNotFound):
        asc.resolve("pi:stray")


def test_calls_that_never_ran_are_not_failures(read):
    def asks(key, **fields):
        return say("assistant", [{"type": "toolCall", "id": key, "name": "bash"}], **fields)

    reading = read(
        asks("a"),
        say("toolResult", "Tool execution was blocked", toolCallId="a", isError=True),
        asks("b"),
        say("toolResult", 'Tool call "bash" was not executed: cut', toolCallId="b", isError=True),
        asks("c", stopReason="error"),
    )
    assert [(call.status, call.cancelled) for call in reading.calls] == [
        ("rejected", False),
        ("interrupted", True),
        ("interrupted", True),
    ]
