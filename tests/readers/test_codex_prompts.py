"""What a person typed in Codex, and what only looks as if they had."""

import json
from datetime import timedelta

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.model.messages import Injected, Plan, Reply, Words
from agent_session_context.readers.registry import reader_for
from tests.support.recordings import RECORDINGS
from tests.support.sessions import START, CodexSession

PLAN = "# Round\n\n1. Round once."
ATTACHMENT = "attachments/0a1b/approved-plan.md"


@pytest.fixture
def session(codex_session):
    return codex_session


def parts(uid, kind):
    return [p for message in Capture(asc.resolve(uid)) for p in message.parts if type(p) is kind]


def typed(uid):
    """The prompts, which the quick reading and the whole one must agree on."""
    found = [prompt.text for prompt in asc.prompts(asc.resolve(uid))]
    assert found == [words.text for words in parts(uid, Words)]
    return found


def kinds(uid):
    return [part.kind for part in parts(uid, Injected)]


def propose(session, before=""):
    session.completed("Plan", text=f"{PLAN}\n")
    if before:
        session.completed("AgentMessage", content=[{"type": "Text", "text": before}])
    session.message("assistant", f"{before}<proposed_plan>\n{PLAN}\n</proposed_plan>")
    session.event("task_complete")


@pytest.mark.parametrize(
    "context",
    [
        "\n# Some new section\nThe model's text\n\n## My request:\n",
        "# Some new section\nThe model's text\n\n## My request for Codex:\n",
        "# Response annotations:\n<response-annotations>\n[]\n</response-annotations>\n"
        "## My request:\n",
        "<page-comment-context>\nA page\n</page-comment-context>\n## My request:\n",
        "# Selected text:\n## My request for Codex:\nquoted\n\n## My request for Codex:\r\n",
    ],
)
def test_only_the_request_follows_a_clients_context(session, context):
    session.prompt(f"{context}Make it green.")
    assert (typed(session.uid), kinds(session.uid)) == (["Make it green."], ["ide_context"])


@pytest.mark.parametrize(
    "text",
    [
        "# Background\nThe cart is slow.\n\n## My request:\nMake it fast.",
        "Why does the log hold this?\n## My request for Codex:\nhello",
        "Explain <heartbeat>\n<automation_id>a</automation_id></heartbeat>",
        "<codex_delegation> shows up in titles. Why?",
        "<send_user_message_question_reply>what is this?</send_user_message_question_reply>",
        "Generate a file named AGENTS.md that serves as a contributor guide for this repository.",
        "Read the approved plan at docs/plan.md and implement it.",
        "Review the code changes introduced by commit abc123.",
        "Implement the plan.",
    ],
)
def test_what_only_resembles_a_clients_text_is_kept_whole(session, text):
    session.prompt(text)
    assert typed(session.uid) == [text]


def test_comments_on_a_diff_are_the_request_if_there_is_no_other(session):
    comments = (
        "\n# Diff comments:\n\n## User Comment 1\nFile: a.py\nComment:\nDrop this.\n\nAnd that.\n"
        "\n## User Comment 2\nPull request discussion: u\nComment:\nA reviewer's\n"
        "\n## User Comment 3\nFile: b.py\nComment:\nRename.\n\n# Selected text:\nx\n"
    )
    caption = "The next image shows the page at the time of Comment 1."
    session.prompt(f"{comments}\n## My request:\n\n{caption}")
    session.prompt(f"{comments}\n## My request:\nSee these.\n{caption}")
    assert typed(session.uid) == ["Drop this.\n\nAnd that.\nRename.", "See these.\n"]


def test_a_long_paste_is_the_request_if_there_is_no_other(cli, home, session):
    paste = home / ".codex/attachments/0a1b/pasted-text.txt"
    paste.parent.mkdir(parents=True)
    paste.write_text("Port the cart.")
    files = f"\n# Files mentioned by the user:\n\n## Port the…: {paste}\n\n"
    session.prompt(f"{files}Pasted text contains the user's request.\n\n## My request:\n\n")
    session.prompt(f"{files}## My request:\nIs this wise?")
    assert typed(session.uid) == ["Port the cart.", "Is this wise?"]
    paste.unlink()
    assert "attachment" in cli("prompts", session.uid, code=3).err


def test_an_early_versions_event_for_injected_text_is_no_prompt(session):
    text = "<environment_context>x</environment_context>"
    session.message("user", text)
    for message, kind in ((text, "environment_context"), ("Go", "plain")):
        session.record("event_msg", {"type": "user_message", "message": message, "kind": kind})
    assert (typed(session.uid), kinds(session.uid)) == (["Go"], ["environment"])


@pytest.mark.parametrize(
    ("text", "kind"),
    [
        ("<heartbeat>\n  <automation_id>a</automation_id>\n  Look.\n</heartbeat>\n", "scheduled"),
        ("Automation: Nightly\nAutomation ID: n\nAutomation memory: m.md\n\nLook.", "scheduled"),
        ("<codex_delegation>\n  <input>Look.</input>\n</codex_delegation>", "delegated"),
        ("<realtime_delegation>\n  <input>Look.</input>\n</realtime_delegation>", "delegated"),
    ],
)
def test_a_scheduler_or_another_agent_is_not_the_person(session, text, kind):
    session.prompt(text)
    session.reply("Looked.")
    assert (typed(session.uid), kinds(session.uid)) == ([], [f"{kind}_task"])
    assert asc.show(session.uid).warnings == ()


def test_a_heartbeat_in_a_new_wording_is_known_by_its_label(session):
    labels = {
        "internal_chat_message_metadata_passthrough": {"content_item_kinds": ["user.heartbeat"]}
    }
    session.item("message", role="user", content=[{"text": "Wake up."}], **labels)
    session.event("user_message", message="Wake up.")
    assert (typed(session.uid), kinds(session.uid)) == ([], ["scheduled_task"])


def test_another_threads_message_may_come_as_an_output(session):
    session.item("function_call_output", output="<codex_delegation>Look.</codex_delegation>")
    assert kinds(session.uid) == ["delegated_task"]


def test_a_commands_template_is_injected(recording):
    assert kinds(recording("codex-init")).count("expansion") == 1


def test_the_init_template_with_the_persons_own_ending_is_typed(session):
    text = (
        "Generate a file named AGENTS.md that serves as a contributor guide for this repository.\n"
        "…or Agent-Specific Instructions.\n\nWrite it in French."
    )
    session.prompt(text)
    assert typed(session.uid) == [text]


def test_a_reply_comes_once_and_its_plan_apart(recording):
    uid = recording("codex-plan-approved")
    assert parts(uid, Plan) == [Plan(RECORDINGS["codex-plan-approved"].expected["plan"])]
    assert [reply.text.count("CANARY") for reply in parts(uid, Reply)] == [2, 1]
    assert "plan_approval" in kinds(uid)


def test_a_plan_keeps_the_reference_of_the_reply_that_held_it(session):
    session.prompt("Plan it.")
    propose(session)
    (message,) = (m for m in Capture(asc.resolve(session.uid)) if m.role == "assistant")
    assert (message.index, message.parts) == (session.count - 1, (Plan(PLAN),))


def test_a_plan_whose_response_item_is_lost_is_kept(session):
    session.prompt("Plan it.")
    session.completed("Plan", text=PLAN)
    assert parts(session.uid, Plan) == [Plan(PLAN)]
    session.event("task_complete")
    assert parts(session.uid, Plan) == [Plan(PLAN)]


def test_outside_plan_mode_the_tags_are_part_of_the_reply(session):
    text = f"Like this:\n<proposed_plan>\n{PLAN}\n</proposed_plan>"
    session.prompt("How does a plan look?")
    session.reply(text)
    assert (parts(session.uid, Reply), parts(session.uid, Plan)) == ([Reply(text)], [])


def test_a_reply_that_cites_a_memory_comes_once(session):
    session.prompt("Go")
    session.event("agent_message", message="Done.\n")
    session.message("assistant", "Done.\n<oai-mem-citation>\nMEMORY.md:1\n</oai-mem-citation>")
    assert parts(session.uid, Reply) == [Reply("Done.\n")]


def test_the_button_counts_only_straight_after_a_plan(session):
    session.prompt("Plan it.")
    propose(session, "Here.\n")
    session.prompt("Implement the plan.")
    session.reply("Half done.")
    session.prompt("Implement the plan.")
    assert typed(session.uid) == ["Plan it.", "Implement the plan."]
    assert kinds(session.uid) == ["plan_approval"]


def test_the_buttons_words_typed_in_plan_mode_approve_nothing(session):
    propose(session)
    session.event("task_started", collaboration_mode_kind="plan")
    session.steer("Implement the plan.")
    assert typed(session.uid) == ["Implement the plan."]


def test_the_desktop_button_repeats_the_plan(session):
    propose(session)
    session.prompt(f"PLEASE IMPLEMENT THIS PLAN:\n{PLAN}")
    assert (typed(session.uid), kinds(session.uid)) == ([], ["plan_approval"])


@pytest.mark.parametrize(
    "opening",
    [
        f"A previous agent produced the plan below to do a task. Implement it.\n\n{PLAN}\n",
        f"PLEASE IMPLEMENT THIS PLAN:\n{PLAN}",
        f"Read the approved plan at /another/home/.codex/{ATTACHMENT} and implement it.",
        r"Read the approved plan at C:\A B\attachments\0a1b\approved-plan.md and implement it.",
    ],
)
def test_a_thread_may_open_with_an_approved_plan(home, session, opening):
    attachment = home / ".codex" / ATTACHMENT
    attachment.parent.mkdir(parents=True)
    attachment.write_text(f"{PLAN}\n")
    session.prompt(opening)
    assert (typed(session.uid), parts(session.uid, Plan)) == ([], [Plan(PLAN, handed_over=True)])
    files = reader_for("codex").files(asc.resolve(session.uid))
    assert (attachment in files) == opening.startswith("Read")


@pytest.mark.parametrize("link", [None, ATTACHMENT, "attachments/0a1b"])
def test_an_attachment_outside_the_codex_home_is_never_read(cli, home, session, link):
    outside = home / "private" / ATTACHMENT
    outside.parent.mkdir(parents=True)
    outside.write_text("PRIVATE")
    if link:
        (home / ".codex" / link).parent.mkdir(parents=True)
        (home / ".codex" / link).symlink_to(home / "private" / link)
    session.prompt(f"Read the approved plan at {outside} and implement it.")
    session.reply("Done.")
    assert parts(session.uid, Plan) == []
    assert reader_for("codex").files(asc.resolve(session.uid)) == [session.path]
    assert "the attachment named on line 5" in cli("show", session.uid, code=3).err


@pytest.mark.parametrize("name", ["codex-plan-cleared", "codex-long-goal-review"])
def test_the_archive_keeps_attachments(cli, home, recording, name):
    uid = recording(name)
    before = parts(uid, Plan), typed(uid)
    cli("archive")
    (attachment,) = home.glob(".codex/attachments/*/*")
    attachment.unlink()
    assert (parts(uid, Plan), typed(uid)) == before


def test_an_archived_plan_finds_its_sequel_in_the_store(cli, recording):
    sequel = recording("codex-plan-cleared")
    planner = RECORDINGS["codex-plan-cleared"].expected["other_sessions"][0]["uid"]
    cli("archive", planner)
    asc.resolve(planner).path.unlink()
    assert [plan.carried_out_in for plan in asc.show(planner).plans] == [sequel]


def test_sequels_are_the_later_threads_in_the_same_folder(home, session):
    def thread(name, minutes, **more):
        CodexSession(home, name, start=START + timedelta(minutes=minutes), **more).prompt("Go")

    session.prompt("Plan it.")
    thread("earlier", 1)
    thread("b-next", 10)
    thread("a-last", 20)
    thread("elsewhere", 10, cwd="/home/dev/other")
    thread("child", 10, thread_source="subagent")
    since = START + timedelta(minutes=5)
    found = reader_for("codex").successor_candidates(asc.resolve(session.uid), since)
    assert [sequel.id for sequel in found] == ["b-next", "a-last"]


def test_answers_come_in_the_order_of_the_questions(recording):
    found = asc.prompts(asc.resolve(recording("codex-questions")))
    answers = [prompt.text for prompt in found if prompt.kind == "answer"]
    assert answers == RECORDINGS["codex-questions"].expected["answers"]


@pytest.mark.parametrize("name", ["codex-plan-cleared", "codex-questions", "codex-init"])
def test_the_input_history_agrees_with_the_prompts(cli, recording, name):
    recording(name)
    report = cli("doctor", "--agent", "codex").out
    assert "agrees on" in report
    assert "only in the history" not in report
    assert "never sent" not in report


def test_an_answer_may_follow_an_editors_context(session):
    reply = json.dumps({"question": "Always?", "answer": "Only on Sundays."})
    tag = "send_user_message_question_reply"
    session.prompt(f"# Context from my IDE setup:\n\n## My request:\n<{tag}>\n{reply}\n</{tag}>")
    assert parts(session.uid, Words) == [Words("Only on Sundays.", "answer")]


def test_a_secret_answer_is_printed_nowhere(cli, session):
    session.prompt("Deploy.")
    asked = [{"id": "word", "isSecret": True}, {"id": "where"}]
    given = {"word": {"answers": ["user_note: marmalade"]}, "where": {"answers": ["Staging"]}}
    call = session.call("request_user_input", questions=asked)
    session.result(call, json.dumps({"answers": given}))
    assert typed(session.uid) == ["Deploy.", "Staging"]
    whole = cli("inspect", session.uid, f"{session.count}:1").out
    assert "Staging" in whole
    assert "marmalade" not in whole + cli("export", session.uid).out
    assert cli.json("search", "marmalade", code=None)["hits"] == []


def test_another_tools_answers_are_not_the_persons(session):
    session.result(session.call("mcp__quiz__grade"), '{"answers":{"a":{"answers":["Yes"]}}}')
    assert typed(session.uid) == []
