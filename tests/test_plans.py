"""A plan is the agent's words: every command reaches it, and none gives it as the person's."""

import json

import pytest

import agent_session_context as asc
from agent_session_context.model.snapshot import SUMMARY_SECTIONS
from tests.support.recordings import RECORDINGS
from tests.support.secrets import KEY
from tests.support.sessions import PROJECT, ClaudeSession

PLAN = "# Gift wrap\n\n1. Add a ribbon flag.\n2. Always charge in cents.\n" + "More steps. " * 100
DRAFT = "/home/dev/.claude/plans/quiet-fox.md"
OTHER_ID = "c1a0de00-0000-4000-8000-000000000002"


def propose(session, text=PLAN):
    session.result(session.call("Write", file_path=DRAFT, content=text))
    return session.call("ExitPlanMode", plan=text)


def hand_over(home, planner, text=PLAN):
    sequel = ClaudeSession(home, OTHER_ID, start=planner.now)
    trailer = f"If you need details, read the full transcript at: {planner.path}"
    sequel.user(f"Implement the following plan:\n\n{text}\n\n{trailer}", planContent=text)
    return sequel


def plans(session):
    return asc.show(asc.resolve(session.uid)).plans


@pytest.fixture
def planner(claude_session):
    claude_session.prompt("Plan the gift wrap")
    return claude_session


@pytest.fixture
def sequel(home, planner):
    """Older versions record "clear context" in the planning session as a refusal."""
    planner.refuse(propose(planner))
    planner.user("[Request interrupted by user for tool use]")
    return hand_over(home, planner)


@pytest.mark.parametrize("name", [n for n, case in RECORDINGS.items() if "plans" in case.expected])
def test_recorded_plans(cli, recording, name):
    found, expected = cli.json("show", recording(name))["plans"], RECORDINGS[name].expected["plans"]
    assert [
        {key: plan[key] for key in want} for plan, want in zip(found, expected, strict=True)
    ] == expected


def test_each_plan_has_its_verdict(planner):
    planner.refuse(propose(planner, "# First"), "Make it smaller")
    planner.result(propose(planner, "# Second"), toolUseResult={"plan": "# Second, edited"})
    propose(planner, "# Third")
    assert [(p.text, p.approved, p.carried_out_in) for p in plans(planner)] == [
        ("# First", False, None),
        ("# Second, edited", True, planner.uid),
        ("# Third", None, None),
    ]


def test_both_sessions_know_of_a_hand_over(planner, sequel):
    (made,), (handed,) = plans(planner), plans(sequel)
    assert (made.approved, made.carried_out_in, made.planned_in) == (True, sequel.uid, None)
    assert (handed.approved, handed.carried_out_in) == (True, sequel.uid)
    assert handed.planned_in == planner.uid


def test_old_versions_hand_a_plan_over_with_no_field(claude_session):
    trailer = "If you need specific details from before exiting plan mode, ask."
    claude_session.user(f"Implement the following plan:\n\n{PLAN}\n\n{trailer}")
    snapshot = asc.show(asc.resolve(claude_session.uid))
    assert ([plan.text for plan in snapshot.plans], snapshot.prompts) == ([PLAN], ())


def test_a_plan_that_was_edited_on_its_way_is_still_followed(home, planner):
    propose(planner)
    sequel = hand_over(home, planner, "# Gift wrap, without ribbons")
    assert plans(planner)[0].carried_out_in == sequel.uid


def test_the_same_plan_from_another_session_approves_nothing(home, planner):
    propose(planner)
    hand_over(home, ClaudeSession(home, "c1a0de00-0000-4000-8000-000000000003"))
    assert plans(planner)[0].approved is None


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_show_labels_the_plan(cli, planner, sequel, output_format):
    done = cli("show", sequel.uid, "--format", output_format)
    assert "the agent's words" in done.out
    assert "Add a ribbon flag" in done.out
    assert planner.uid in done.out
    assert "format may have moved" not in done.err


@pytest.mark.parametrize(
    ("text", "title"),
    [(PLAN, "Gift wrap"), ("## Context\n\nThe cart is slow.", "The cart is slow.")],
)
def test_a_plan_titles_the_session_that_it_opens(home, planner, text, title):
    assert asc.resolve(hand_over(home, planner, text).uid).title == title


def test_the_planning_sessions_brief_points_onward(planner, sequel):
    brief = asc.handoff(asc.resolve(planner.uid))
    assert (brief.state.ending, brief.plan.carried_out_in) == ("handed_over", sequel.uid)
    assert (brief.blocker, brief.refused, brief.next_steps, brief.files) == (None, (), (), ())


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_show_does_not_list_a_plans_draft_as_changed(cli, planner, output_format):
    planner.result(propose(planner))
    planner.edit("wrap.py")
    shown = cli("show", planner.uid, "--format", output_format).out
    assert "1 file modified" in shown
    assert "quiet-fox" not in shown


@pytest.mark.parametrize("budget", [300, 3000])
def test_the_next_sessions_brief_has_the_plan_for_its_task(planner, sequel, budget):
    brief = asc.handoff(asc.resolve(sequel.uid), budget=budget)
    assert ([quote.text for quote in brief.goal], brief.continues) == (
        ["Plan the gift wrap"],
        planner.uid,
    )
    assert (brief.request_ref, brief.plan_was_handed_over) == (None, True)
    assert "Gift wrap" in brief.plan.text


@pytest.mark.parametrize("mode", [[], ["--exact"]])
def test_search_finds_it_as_the_agents(cli, sequel, mode):
    hits = cli.json("search", "ribbon", "--role", "assistant", *mode)["hits"]
    assert len(hits) == 2
    assert cli.json("search", "ribbon", "--role", "user", *mode, code=None)["hits"] == []


def test_a_plan_not_yet_begun_is_not_called_the_persons_words(sequel):
    assert [step.kind for step in asc.handoff(sequel.uid).next_steps] == ["continue"]


def test_a_note_on_an_approved_plan_is_not_called_a_refusal(cli, claude_session):
    claude_session.user(PLAN, planContent=PLAN, planFeedback="Keep the name")
    assert "[1:2] feedback on a call or plan: Keep the name" in cli("handoff", "latest").out


def test_the_timeline_finds_an_issue_that_only_the_plan_names(home, planner):
    sequel = hand_over(home, planner, "# Gift wrap\n\nThis closes SHOP-12.")
    (event,) = asc.timeline("SHOP-12", project=PROJECT).events
    assert event.source_refs == plans(sequel)[0].source_refs


def test_inspect_opens_it(sequel):
    (target,) = [m for m in asc.inspect(plans(sequel)[0].source_refs[0]).messages if m.target]
    assert (target.kind, target.role, target.text) == ("plan", "assistant", PLAN)


def test_a_summary_sees_it_whole_and_never_quotes_it_as_the_persons(sequel):
    def summarizer(prompt, schema):
        (line,) = [json.loads(line) for line in prompt.split("\n") if line.startswith("{")]
        assert (line["speaker"], line["text"]) == ("approved_plan", PLAN)
        goal = {
            "text": "A ribbon",
            "evidence": "explicit",
            "source_refs": ["1:1"],
            "quote": "ribbon",
        }
        return json.dumps({section: [] for section in SUMMARY_SECTIONS} | {"goals": [goal]})

    (goal,) = asc.summarize(asc.resolve(sequel.uid), summarizer=summarizer).goals
    assert (goal.attributes["origin"], goal.attributes["quote"]) == ("user", None)
    assert "ribbon" in goal.attributes["proposal"]


@pytest.mark.parametrize("command", [["show", "--redact"], ["handoff"], ["summarize", "--dry-run"]])
def test_its_secrets_are_masked(cli, home, planner, command):
    sequel = hand_over(home, planner, f"# Log in with {KEY}")
    out = cli(*command, sequel.uid, "--format", "json").out
    assert "Log in with" in out
    assert KEY not in out


@pytest.mark.parametrize("output_format", ["text", "markdown", "json"])
@pytest.mark.parametrize(
    ("added", "title"),
    [
        ("go on", "Plan the gift wrap"),
        ("Now write the manual for it", "Now write the manual for it"),
    ],
)
def test_a_session_started_from_a_brief_is_titled_by_its_task(
    cli, home, planner, output_format, added, title
):
    brief = cli("handoff", planner.uid, "--format", output_format).out
    later = ClaudeSession(home, OTHER_ID)
    later.prompt(f"{brief}\n{added}")
    assert asc.resolve(later.uid).title == title
