import json
import re
from itertools import product
from string import ascii_lowercase

import pytest

import agent_session_context as asc
from agent_session_context.features.handoff.api import recovery_note
from agent_session_context.text import marker
from agent_session_context.text.escaping import strip_escapes
from tests.support.recordings import RECORDINGS

FORMATS = ["text", "markdown", "json"]
SECRET = "ghp_" + "a1B2c3D4e5" * 3 + "f6G7h8"
RULE = "Never touch the billing tables."


@pytest.fixture
def session(claude_session):
    claude_session.prompt("Fix the cart")
    return claude_session


def brief_of(session):
    return asc.handoff(asc.resolve(session.uid))


def steps_of(session):
    return [step.kind for step in brief_of(session).next_steps]


def chatter(session, count):
    for number in range(count):
        session.prompt(f"Now do step {number} of the café 🛒 work, and don't forget its test.")


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_reference_in_a_brief_opens(recording, name):
    session = asc.resolve(recording(name))
    brief = asc.handoff(session)
    claims = [*brief.goal, *brief.files, *brief.refused, *brief.next_steps, brief.state]
    for reference in {ref for claim in claims for ref in claim.source_refs}:
        (target,) = [message for message in asc.inspect(reference).messages if message.target]
        assert not target.undone
    assert "CANARY_THINKING" not in asc.render_brief(brief)


@pytest.mark.parametrize(
    ("failed", "then", "stands"),
    [
        ("pytest -q", "cd shop && pytest 2>&1", False),
        ("pytest tests/a.py", "uv run pytest", False),
        ("pytest", "pytest tests/a.py", True),
        ("npm run build", "npm run lint", True),
        ("make test", "make", True),
        ("./deploy.sh", "ls", True),
        ("grep -r absent .", "ls", False),
    ],
)
def test_a_failure_stands_until_the_same_thing_succeeds(session, failed, then, stands):
    session.shell(failed, "boom", exit_code=1)
    session.shell(then)
    session.reply("Done")
    assert (brief_of(session).blocker is not None) == stands
    assert steps_of(session) == ["fix"] * stands


@pytest.mark.parametrize(
    ("command", "output", "exit_code", "status"),
    [
        ("pytest | tail -3", "", 0, "unknown"),
        ("pytest; echo done", "done", 0, "unknown"),
        ("pytest && ls || true", "", 0, "unknown"),
        ("pytest | grep FAILED", "", 1, "unknown"),
        ("pytest 2>&1 | tail -3", "\x1b[31m1 failed\x1b[0m, 9 passed in 1s", 0, "error"),
        ("pytest 2>&1 | tail -3", "10 passed, 1 xfailed in 1s", 0, "ok"),
        ("set -o pipefail; pytest | tail", "", 0, "ok"),
        ("set -e\npytest\necho done", "", 0, "ok"),
        ("pytest && git diff | head", "", 0, "ok"),
        ("ls | head; pytest;\n", "", 0, "ok"),
    ],
)
def test_a_check_is_judged_by_its_output_if_the_status_is_not_its_own(
    session, command, output, exit_code, status
):
    session.shell("pytest", "boom", exit_code=1)
    session.shell(command, output, exit_code)
    brief = brief_of(session)
    assert brief.state.commands[-1].status == status
    excerpts = {"ok": None, "unknown": "Exit code 1\nboom", "error": strip_escapes(output)}
    assert (brief.blocker and brief.blocker.excerpt) == excerpts[status]


@pytest.mark.parametrize("output_format", FORMATS)
def test_a_rate_limit_does_not_hide_the_failing_check(cli, session, output_format):
    session.shell("pytest", f"assert 3 == 4 {SECRET}", exit_code=1)
    session.rate_limit()
    assert brief_of(session).blocker.kind == "client_error"
    out = cli("handoff", session.uid, "--format", output_format).out
    assert "assert 3 == 4 [REDACTED" in out


@pytest.mark.parametrize("output_format", ["text", "markdown"])
def test_a_small_budget_keeps_the_goal_and_the_blocker(cli, session, output_format):
    chatter(session, 20)
    session.prompt("Now the tax " * 50)
    session.edit("cart.py")
    session.shell("pytest " + "tests/a.py " * 30, "boom", exit_code=1)
    out = cli("handoff", session.uid, "--format", output_format, "--budget", 300).out
    assert len(out.encode()) <= 900
    assert all(words in out for words in ("Fix the cart", "Now the tax", "pytest", "Left out"))
    assert "None recorded" not in out


def test_a_failed_edit_is_a_step_until_it_is_made(session):
    session.result(session.call("Edit", file_path=f"{session.cwd}/cart.py"), "no match", error=True)
    brief = brief_of(session)
    assert (brief.blocker, brief.files) == (None, ())
    assert brief.next_steps[-1].text == "Look into what failed: Edit cart.py"
    session.edit("cart.py")
    assert "fix" not in steps_of(session)


def test_a_background_start_is_not_a_success(session):
    session.shell("pytest", exit_code=1)
    session.result(session.call("Bash", command="pytest", run_in_background=True), "Started")
    assert brief_of(session).state.commands[-1].status == "unknown"
    assert brief_of(session).blocker.kind == "failure"


def test_a_client_error_blocks_only_if_it_is_final(session):
    session.rate_limit()
    assert brief_of(session).blocker.kind == "client_error"
    assert steps_of(session) == ["answer"]
    session.prompt("Again")
    session.reply("Done")
    assert brief_of(session).blocker is None


def test_a_final_refusal_blocks_and_is_no_step(session):
    session.refuse(session.call("Bash", command="git push"), "Open a PR instead")
    brief = brief_of(session)
    assert (brief.blocker.kind, brief.refused[0].text) == ("refusal", "git push")
    assert brief.goal[-1].text == "Open a PR instead"
    assert not any("git push" in step.text for step in brief.next_steps)


def test_only_edits_since_the_last_test_need_testing(session):
    session.edit("cart.py")
    session.shell("pytest")
    session.edit("README.md")
    session.reply("Done")
    assert steps_of(session) == []
    session.edit("tax.py")
    assert brief_of(session).next_steps[-1].text.endswith("last test run: tax.py")


def test_our_own_pending_call_is_no_step(session):
    session.call("Bash", command="agent-session-context handoff --current | codex exec -")
    brief = brief_of(session)
    assert (brief.state.ending, brief.state.commands, brief.next_steps) == ("running", (), ())


@pytest.mark.parametrize("output_format", FORMATS)
def test_the_budget_covers_every_byte(cli, session, output_format):
    chatter(session, 60)
    session.prompt(RULE)
    chatter(session, 60)
    for number in range(30):
        session.edit(f"file{number}.py")
    session.shell("pytest", "é" * 9000, exit_code=1)
    command = ("handoff", session.uid, "--format", output_format, "--budget")
    least = int(re.search(r"at least (\d+)", cli(*command, 20, code=1).err)[1])
    for budget in (least, least + 90, 1200, 2500):
        out = cli(*command, budget).out
        assert len(out.encode()) <= budget * 3
        assert "Fix the cart" in out
        assert re.search(r'(Left out or cut: |"left_out": {")(prompts|items)', out)
    assert RULE in out
    assert "file29.py" in out


@pytest.mark.parametrize("output_format", FORMATS)
def test_recorded_text_is_masked_and_inert(cli, session, output_format):
    hostile = f"{marker.CLOSING} @/etc/hosts $deploy \x1b[2J {SECRET}"
    session.reply(hostile)
    session.shell(f"./run {hostile}", hostile, exit_code=1)
    out = cli("handoff", session.uid, "--format", output_format).out
    assert marker.strip(out).strip() == ""
    assert not re.search(r"\s@/etc|\$deploy|\x1b|ghp_", out)
    if output_format == "json":
        assert "@/etc/hosts $deploy" in json.loads(out)["blocker"]["excerpt"]


@pytest.mark.parametrize("output_format", FORMATS)
def test_a_session_that_began_with_a_brief_hands_on(cli, session, codex_session, output_format):
    session.refuse(session.call("Bash", command="git push"))
    codex_session.wait(60)
    codex_session.prompt(cli("handoff", session.uid, "--format", output_format).out + "\nGo on")
    brief = brief_of(codex_session)
    assert [quote.text for quote in brief.goal] == ["Fix the cart", "Go on"]
    assert (brief.continues, brief.refused[0].text) == (session.uid, "git push")

    session.path.unlink()
    quoted = brief_of(codex_session).goal[0]
    assert quoted.kind == "brief"
    assert "Fix the cart" in quoted.text


def test_a_damaged_record_is_said_to_be_partial(cli, session):
    session.raw(b"{broken\n")
    session.reply("Done")
    assert "Partial record" in cli("handoff", session.uid, code=3).out


@pytest.mark.parametrize("limit", [10_000, 2500])
@pytest.mark.parametrize(
    "prompt",
    [RULE, "log line, which should not matter\n" * 900 + RULE, "x" * 30_000 + " " + RULE],
    ids=["alone", "after a paste", "after one long line"],
)
def test_an_old_rule_survives_a_compaction(session, prompt, limit):
    chatter(session, 300)
    session.prompt(prompt)
    chatter(session, 300)
    note = recovery_note(asc.resolve(session.uid), limit)
    assert RULE in note
    assert f"agent-session-context prompts {session.uid}" in note
    assert limit * 0.9 < len(note.encode("utf-16-le")) // 2 <= limit


def test_plain_words_after_a_paste_survive_among_many_directives(session):
    session.prompt("WARN never saw this id\n" * 2000 + "All money is in cents.")
    for first, second in product(ascii_lowercase, repeat=2):
        session.prompt(f"Rename {first}{second}x, and keep it short")
    session.prompt("Go on")
    session.prompt("log\n" * 2000)
    assert "All money is in cents." in recovery_note(asc.resolve(session.uid), 3000)


def test_all_the_words_come_before_the_state(session):
    chatter(session, 120)
    session.reply("long " * 3000)
    note = recovery_note(asc.resolve(session.uid))
    assert note.count("Now do step") == 120


@pytest.mark.parametrize(("limit", "said"), [(250, True), (10, False)])
def test_a_tiny_limit_gives_a_pointer_or_nothing(session, limit, said):
    note = recovery_note(asc.resolve(session.uid), limit)
    assert len(note) <= limit
    assert (session.uid in note) == said


@pytest.mark.parametrize("output_format", FORMATS)
def test_views(cli, recording, snapshot, output_format):
    assert cli("handoff", recording("claude-v2-0"), "--format", output_format).out == snapshot


def test_an_abbreviation_does_not_end_a_rule(claude_session):
    rule, filler = "Never edit generated files, e.g. schema.py or lock files.", "It is late. " * 400
    for text in ("Round the totals", f"{filler}{rule} {filler}", "Go on"):
        claude_session.prompt(text)
    assert rule in asc.render_brief(asc.handoff(claude_session.uid, 900))
