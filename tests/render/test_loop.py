"""`loop`'s rows lead to the parts that they stand for."""

import re

import pytest

import agent_session_context as asc
from tests.support.recordings import RECORDINGS

ROW = re.compile(r"^ *(\d\S*)  (.*)$", re.MULTILINE)
KINDS = {"tool_use": "call", "tool_result": "result", "image": "attachment", "other": "attachment"}


def opened(uid, reference):
    (target,) = (m for m in asc.inspect(uid, reference, max_messages=1).messages if m.target)
    return target


@pytest.fixture
def session(claude_session):
    claude_session.title("A record that is no message")
    claude_session.prompt("Fix the build")
    claude_session.assistant(
        {"type": "thinking", "thinking": "Hm"}, {"type": "text", "text": "Why?"}
    )
    claude_session.prompt("It is red")
    for step in range(20):
        claude_session.edit(f"file{step}.py")
        claude_session.shell(f"make step{step}", exit_code=2 * (step == 7))
    claude_session.compact("So far")
    claude_session.reply("Done")
    return claude_session


def test_each_row_of_the_text_opens_what_it_names(cli, session):
    rows = {ref: " ".join(rest.split()) for ref, rest in ROW.findall(cli("loop", session.uid).out)}
    texts = {opened(session.uid, ref).text.split("\n")[0]: rest for ref, rest in rows.items()}
    assert texts["Fix the build"].startswith("prompt")
    assert "reply" in texts["Why?"]
    assert "reply" in texts["Done"]
    assert texts["command: make step7"].startswith("error ×1")
    assert texts["So far"].startswith("context")
    assert texts[""] == "! compaction"


def test_every_number_that_leads_a_markdown_row_is_a_reference(cli, session):
    printed, loop = cli("loop", session.uid, "--format", "markdown").out, asc.loop(session.uid)
    cells = [cell.strip() for line in printed.splitlines() for cell in line.split("|")[1:]]
    assert not [cell for cell in cells if re.fullmatch(r"\d+( \(.*)?", cell)]
    cited = {cell for cell in cells if re.fullmatch(r"\d+:\d+", cell)}
    assert cited == {trip.source_refs[0].short for trip in loop.round_trips}
    assert opened(session.uid, loop.tool_calls[0].source_refs[1]).kind == "result"


@pytest.mark.parametrize("name", RECORDINGS)
def test_each_part_of_a_round_trip_has_its_own_reference(recording, name):
    session = asc.resolve(recording(name))
    shown = asc.inspect(session, include_injected=True).messages
    kinds = {message.source_refs[0]: message.kind for message in shown}
    for trip in asc.loop(session).round_trips:
        for part, ref in zip(trip.parts, trip.source_refs, strict=True):
            wanted = (
                ("prompt", "reply") if part.type == "text" else (KINDS.get(part.type, part.type),)
            )
            assert kinds.get(ref, "thinking") in wanted


def test_a_json_line_holds_its_references(cli, session):
    first = cli.jsonl("loop", session.uid)[0]["source_refs"]
    assert first == [{"session_uid": session.uid, "message_index": 2, "part_index": 1}]
