"""What the real Codex writes for plans, questions and refusals, read from its own shell."""

import json

from tests.real_agents.app_server import app_server
from tests.real_agents.mock_api import Call, Say

PLAN = "# Round the total\n\n1. Round once."
OPTIONS = [{"label": label, "description": "Why"} for label in ("In the cart", "At checkout")]


def start_turn(server, thread, text, mode):
    server.request(
        "turn/start",
        threadId=thread["id"],
        input=[{"type": "text", "text": text}],
        collaborationMode={"mode": mode, "settings": {"model": thread["model"]}},
    )


def start_thread(server):
    started = server.request("thread/start")
    return {"id": started["thread"]["id"], "model": started["model"]}


def from_its_shell(codex, session_id, command):
    line = f"agent-session-context {command} 2>/dev/null"
    shell = codex.run_in_shell(line, prompt="Look back", resume=session_id)
    assert shell.status == 0, shell.output
    return shell.output


def test_answers_are_the_persons_words_but_a_secret_and_a_plan_are_not(codex, machine):
    question = {"header": "Rounding", "question": "Which?", "options": OPTIONS}
    asked = [{"id": "where", **question}, {"id": "word", "isSecret": True, **question}]
    ask = Call("request_user_input", {"questions": asked})
    codex.api.on("Plan the rounding", ask, Say(f"Here.\n<proposed_plan>\n{PLAN}\n</proposed_plan>"))
    answers = {
        "where": {"answers": ["At checkout", "user_note: as the bank does"]},
        "word": {"answers": ["user_note: marmalade"]},
    }
    with app_server(machine) as server:
        thread = start_thread(server)
        start_turn(server, thread, "Plan the rounding", "plan")
        request = server.wait_for("item/tool/requestUserInput")
        assert [question["isSecret"] for question in request["params"]["questions"]] == [
            False,
            True,
        ]
        server.send({"id": request["id"], "result": {"answers": answers}})
        server.wait_for("turn/completed")
        start_turn(server, thread, "Implement the plan.", "default")
        server.wait_for("turn/completed")

    lines = from_its_shell(codex, thread["id"], "prompts --format jsonl").splitlines()
    assert [(prompt["kind"], prompt["text"]) for prompt in map(json.loads, lines)] == [
        ("message", "Plan the rounding"),
        ("answer", "At checkout"),
        ("answer", "as the bank does"),
        ("message", "Look back"),
    ]
    whole = from_its_shell(codex, thread["id"], "inspect --current --turns 9")
    assert (whole.count("Here."), whole.count("Round once.")) == (1, 1)
    assert "marmalade" not in whole


def test_a_call_that_a_hook_blocks_is_rejected(codex, machine):
    hook = {"type": "command", "command": "grep -q forbidden && echo No >&2 && exit 2; exit 0"}
    machine.write(".codex/hooks.json", {"hooks": {"PreToolUse": [{"hooks": [hook]}]}})
    codex.trust_hooks()
    codex.api.on("Try it", Call("exec_command", {"cmd": "echo forbidden"}), Say("It was blocked."))
    turn = codex.run("Try it")

    loop = json.loads(from_its_shell(codex, turn.session_id, "loop --current --format json"))
    assert [call["status"] for call in loop["tool_calls"]] == ["rejected", "pending"]
