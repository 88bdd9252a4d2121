import tracemalloc

import pytest

import agent_session_context as asc
from tests.support.recordings import RECORDINGS

SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"


def texts(document):
    return [message["text"] for message in document["messages"]]


def targets(document):
    return [message["text"] for message in document["messages"] if message["target"]]


@pytest.fixture
def session(claude_session):
    for turn in range(1, 6):
        claude_session.prompt(f"ask {turn}")
        claude_session.shell(f"run {turn}", f"output {turn}")
        claude_session.reply(f"reply {turn}")
    return claude_session


@pytest.mark.parametrize("name", [name for name in RECORDINGS if name.startswith(("cl", "cod"))])
def test_the_user_says_exactly_the_prompts_and_every_span_opens(recording, name):
    session = asc.resolve(recording(name))
    messages = asc.inspect(session).messages
    said = [message.text for message in messages if message.role == "user"]
    assert "\n".join(said) == "\n".join(prompt.text for prompt in asc.prompts(session))
    assert not {"thinking", "injected"} & {message.kind for message in messages}
    for call in asc.loop(session).tool_calls:
        marked = [m.source_refs[0] for m in asc.inspect(call.span).messages if m.target]
        assert set(call.source_refs) <= set(marked)


def test_the_last_turns(cli, session):
    document = cli.json("inspect", session.uid, "--turns", 1)
    assert texts(document) == ["ask 5", "run 5", "output 5", "reply 5"]
    assert document["omitted_messages"] == 16
    assert len(texts(cli.json("inspect", session.uid, "--turns", 9))) == 20


def test_turns_around_a_target(cli, session):
    document = cli.json("inspect", session.uid, "11:1", "--turns", 3)
    assert {message["turn"] for message in document["messages"]} == {2, 3, 4}


@pytest.mark.parametrize(
    "form",
    [
        "{uid}/message:000007/part:000001",
        "{uid}/message:7",
        "c1a0de00/message:7",
        "{path}/message:7",
        "{uid} 7:1",
        "{uid} [7:1]",
        "7:1",
    ],
)
def test_every_form_of_reference_opens(cli, session, monkeypatch, form):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", session.id)
    arguments = [word.format(uid=session.uid, path=session.path) for word in form.split()]
    assert targets(cli.json("inspect", *arguments)) == ["output 2"]


def test_a_repeated_call_id_has_its_own_span(cli, claude_session):
    for word in ("first", "second"):
        claude_session.assistant({"type": "tool_use", "id": "x", "name": "Bash", "input": {}})
        claude_session.result("x", word)
    assert targets(cli.json("inspect", f"{claude_session.uid}/call:x#2"))[-1] == "second"


def test_a_subagents_reference_opens(cli, recording):
    uid = recording("claude-subagent")
    reference = asc.handoff(asc.resolve(uid)).files[0].source_refs[0]
    assert reference.session_uid != uid
    assert "cart.py" in targets(cli.json("inspect", reference))[0]
    assert "cart.py" in targets(cli.json("inspect", uid, reference))[0]


@pytest.mark.parametrize("place", ["99:1", "7:2", "0:0", "call:none", "message:x", "seven"])
def test_a_place_that_is_not_there_is_an_error(cli, session, place):
    assert cli.json("inspect", session.uid, place, code=1)["error"]["type"] == "ReferenceNotFound"


def test_output_is_cut_unless_it_is_the_target(cli, claude_session):
    claude_session.prompt("go")
    claude_session.shell("cat log", "x" * 5000)
    document = cli.json("inspect", claude_session.uid)
    assert document["messages"][-1]["omitted_chars"] > 4000
    assert f"inspect {claude_session.uid} 3:1 " in document["notes"][0]
    assert targets(cli.json("inspect", claude_session.uid, "3:1")) == ["x" * 5000]
    assert texts(cli.json("inspect", claude_session.uid, "--full"))[-1] == "x" * 5000


def test_spilled_output_is_opened_but_a_link_is_not(recording, home):
    session = asc.resolve(recording("claude-large-output"))
    span = asc.loop(session).tool_calls[0].span
    assert "order 1100\n" in "".join(message.text for message in asc.inspect(span).messages)
    (spill,) = home.glob(".claude/projects/*/*/tool-results/*")
    spill.symlink_to(spill.rename(home / "elsewhere"))
    assert "order 1100\n" not in "".join(message.text for message in asc.inspect(span).messages)


def test_injected_text_needs_asking_for_and_thinking_is_never_shown(cli, claude_session):
    claude_session.prompt("go")
    claude_session.assistant({"type": "thinking", "thinking": "PRIVATE"})
    claude_session.compact("SUMMARY")
    uid = claude_session.uid
    assert "SUMMARY" not in cli("inspect", uid).out
    assert "SUMMARY" in cli("inspect", uid, "4:1").out
    assert "SUMMARY" in cli("inspect", uid, "--include-injected").out
    assert "PRIVATE" not in cli("inspect", uid, "2:1", "--include-injected").out


def test_bounds_apply_after_masking(claude_session):
    claude_session.prompt("one")
    claude_session.prompt(f"{SECRET} and so on")
    bounded = asc.inspect(claude_session.uid, redact=True, max_chars=20, max_messages=1)
    assert [message.text[:9] for message in bounded.messages] == ["[REDACTED"]
    assert len(bounded.notes) == 2
    with pytest.raises(asc.ConfigurationError, match="turns"):
        asc.inspect(claude_session.uid, turns=0)


def test_output_that_is_not_shown_is_not_held(claude_session):
    for _ in range(200):
        claude_session.shell("cat log", "x" * 100_000)
    session = asc.resolve(claude_session.uid)
    tracemalloc.start()
    asc.inspect(session, turns=1)
    _, peak = tracemalloc.get_traced_memory()
    tracemalloc.stop()
    assert peak < claude_session.path.stat().st_size / 3


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_views(cli, recording, snapshot, output_format):
    uid = recording("claude-rewind")
    assert cli("inspect", uid, "52:1", "--format", output_format).out == snapshot


def test_the_results_of_parallel_calls_name_their_calls(cli, codex_session):
    codex_session.prompt("Check the tides")
    calls = [codex_session.call("exec_command", cmd=command) for command in ("mypy", "pytest")]
    for call in calls:
        codex_session.result(call, "Process exited with code 0\nOutput:\n")
    codex_session.shell("ls")
    messages = asc.inspect(codex_session.uid).messages
    first, second, _ = (each.source_refs[0].short for each in messages if each.kind == "call")
    lines = cli("inspect", codex_session.uid).out.splitlines()
    assert [line.split("  ")[2] for line in lines if " result " in line] == [
        f"result exec_command of {first}",
        f"result exec_command of {second}",
        "result exec_command",
    ]
