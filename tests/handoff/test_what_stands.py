"""A brief leads with what is wanted now, and says nothing that has been overtaken."""

import shlex
import subprocess

import pytest

import agent_session_context as asc
from agent_session_context.features.handoff.api import recovery_note
from tests.support.sessions import PROJECT, ClaudeSession


@pytest.fixture
def session(claude_session):
    claude_session.prompt("Fix the cart")
    return claude_session


def brief_of(session, budget=4000):
    return asc.handoff(session.uid, budget, format="text")


def text_of(session, budget=4000):
    return asc.render_brief(brief_of(session, budget), "text")


def section(session, heading, budget=4000):
    return text_of(session, budget).partition(f"\n{heading}\n")[2].partition("\n\n")[0]


def test_a_short_request_leads_with_the_reply_that_it_answers(session):
    session.reply("Round (1) each line, or (2) the total?")
    session.prompt("do 2")
    assert section(session, "LATEST REQUEST").splitlines() == [
        "[3:1] do 2",
        "[2:1] before it, the agent said: Round (1) each line, or (2) the total?",
    ]
    assert section(session, "THE PERSON'S EARLIER WORDS") == "[1:1] Fix the cart"


def test_a_request_that_broke_into_a_turn_is_shown_with_the_one_before(session):
    session.edit("cart.py")
    session.rate_limit()
    session.prompt("go on")
    assert section(session, "LATEST REQUEST").splitlines() == ["[1:1] Fix the cart", "[5:1] go on"]


def test_an_answer_comes_with_its_question(session):
    questions = [{"question": "Which currency?", "options": []}]
    outcome = {"questions": questions, "answers": {"Which currency?": "Euro"}}
    session.result(session.call("AskUserQuestion", questions=questions), toolUseResult=outcome)
    assert "answering “Which currency?”: Euro" in section(session, "LATEST REQUEST")


def test_a_summary_that_opens_the_record_gives_the_task(claude_session):
    claude_session.compact("The task is to round the totals in cart.py.")
    claude_session.prompt("go on")
    assert "round the totals" in section(claude_session, "BACKGROUND")


def test_commentary_does_not_end_a_turn(codex_session):
    codex_session.prompt("Fix the cart")
    codex_session.event("agent_message", message="Next I run the tests.", phase="commentary")
    assert brief_of(codex_session).state.ending == "unfinished"


def test_plan_mode_lasts_until_a_plan_is_approved(claude_session):
    claude_session.prompt("Fix the cart", permissionMode="plan")
    assert "plan mode" in text_of(claude_session)
    claude_session.result(claude_session.call("ExitPlanMode", plan="# Round"), "approved")
    assert "plan mode" not in text_of(claude_session)
    claude_session.result(claude_session.call("EnterPlanMode"), "Entered")
    assert "plan mode" in text_of(claude_session)


def test_a_cut_reply_keeps_the_item_that_the_request_picks(session):
    items = (
        f"{n}. Move the totals of `report_{n}` to the new ledger, with tests." for n in range(60)
    )
    session.reply("\n".join(items))
    session.prompt("38")
    assert "report_38" in brief_of(session, 600).replied_to.text


def moves_on_with_a_commit(session):
    session.shell("git commit -am Round", "[main 1a2b3c4] Round")


def moves_on_with_a_request(session):
    session.prompt("Now the docs")
    session.edit("README.md")


def moves_on_with_other_work(session):
    for number in range(25):
        session.edit(f"page{number}.md")


@pytest.mark.parametrize(
    "move_on", [moves_on_with_a_commit, moves_on_with_a_request, moves_on_with_other_work]
)
def test_a_failed_check_stops_blocking_but_keeps_its_result(session, move_on):
    session.shell("mise run test", "1 failed", exit_code=1)
    assert brief_of(session).blocker.kind == "failure"
    move_on(session)
    brief = brief_of(session)
    assert brief.blocker is None
    assert "fix" not in [step.kind for step in brief.next_steps]
    assert [(check.text, check.status) for check in brief.checks] == [("mise run test", "error")]


def test_a_partial_pass_after_an_edit_leaves_only_a_step(session):
    session.shell("go test ./...", "--- FAIL: TestCart (0.00s)", exit_code=1)
    session.edit("cart.go")
    session.shell("go test ./cart -run TestCart", "ok  shop/cart 0.1s")
    assert brief_of(session).blocker is None
    assert "Run again what failed before later edits: go test ./..." in text_of(session)


def test_a_mistyped_check_is_neither_a_result_nor_for_long_a_blocker(session):
    session.shell("pytset", "bash: pytset: command not found", exit_code=127)
    session.shell("npm run tests", 'npm error Missing script: "tests"', exit_code=1)
    session.edit("cart.py")
    assert (brief_of(session).blocker, brief_of(session).checks) == (None, ())


def test_a_command_that_was_polled_blocks_with_its_output(codex_session):
    codex_session.prompt("Fix the cart")
    header = "Wall time: 1 seconds\nProcess {}\nOutput:\n"
    started = codex_session.call("exec_command", cmd="pytest")
    codex_session.result(started, header.format("running with session ID 7"))
    poll = codex_session.call("write_stdin", session_id=7, chars="")
    codex_session.result(poll, header.format("exited with code 1") + "assert 3 == 4")
    blocker = brief_of(codex_session).blocker
    assert (blocker.text, blocker.excerpt) == ("Failed with exit code 1: pytest", "assert 3 == 4")


def test_each_check_has_its_latest_result_as_it_was_written(session):
    session.shell("uv run pytest tests/a.py", "1 failed", exit_code=1)
    session.shell("npx eslint .", "2 problems (2 errors, 0 warnings)", exit_code=1)
    session.edit("cart.py")
    session.shell(f"cd {PROJECT}/api && just fmt && just typecheck", "a.ts: error TS1: no", 1)
    session.shell("uv run pytest 2>&1 | tail -3", "4 passed")
    assert section(session, "LATEST CHECKS").splitlines() == [
        "- passed: uv run pytest [10:1], just fmt […] (in api) [8:1]",
        "- failed: […] just typecheck (in api) [8:1]",
        "- failed, edited since: npx eslint . [4:1]",
    ]


def test_commits_and_pull_requests_are_listed_but_not_those_of_a_trial(session):
    session.shell("git commit -am Round", "[tax 1a2b3c4] Round")
    session.shell("cd /tmp/trial && git commit -m Try", "[main 9f9f9f9] Try")
    session.shell("git push", "To host:shop\n * [new branch]      tax -> tax")
    session.shell("gh pr create --title Tax", "https://host/o/shop/pull/7")
    assert section(session, "ACHIEVED").splitlines() == [
        "- pull request https://host/o/shop/pull/7 Tax [8:1]",
        "- pushed tax [6:1]",
        "- commit 1a2b3c4 Round [2:1]",
    ]
    assert brief_of(session).branch == "tax"
    session.edit("cart.py")
    assert "Round (files edited since)" in text_of(session)


def test_a_plan_that_was_just_declined_is_there_to_be_revised(session):
    session.refuse(session.call("ExitPlanMode", plan="# Round each line"), "Round the total")
    assert brief_of(session).plan is None
    assert "a plan that the person declined: # Round each line" in text_of(session)


def test_a_check_that_found_nothing_to_check_has_not_passed(session):
    session.shell("go build ./...", 'go: warning: "./..." matched no packages')
    assert [check.status for check in brief_of(session).checks] == ["unknown"]


def test_a_refusal_ends_when_the_same_thing_is_done(session):
    session.refuse(session.call("Bash", command="git add . && git push"))
    session.prompt("Wait for my review")
    session.shell("git add .")
    session.prompt("Push it now")
    assert [call.text for call in brief_of(session).refused] == ["git add . && git push"]
    session.shell("git push origin main")
    assert brief_of(session).refused == ()


@pytest.mark.parametrize(
    ("refused", "then"),
    [
        ("npm run deploy", "npm run lint"),
        ("git push --force origin main", "git push origin main"),
        ("git push && ./notify.sh", "./notify.sh"),
    ],
)
def test_a_refusal_outlasts_a_similar_command(session, refused, then):
    session.refuse(session.call("Bash", command=refused))
    session.shell(then)
    assert [call.text for call in brief_of(session).refused] == [refused]


def test_a_failure_is_not_crowded_out_by_passes_elsewhere(session):
    session.shell(f"cd {PROJECT}/web && npm test", "1 failed", exit_code=1)
    for package in ("api", "cli"):
        session.shell(f"cd {PROJECT}/{package} && npm test")
    assert "- failed: npm test (in web)" in text_of(session)


@pytest.mark.parametrize("then", ["git reset --hard HEAD~1", "git commit --amend --no-edit"])
def test_a_commit_that_was_taken_back_is_no_achievement(session, then):
    session.shell("git commit -am Tax", "[main 0a0a0a0] Tax")
    session.shell("git commit -am Round", "[main 1a2b3c4] Round")
    session.shell(then)
    assert [made.name for made in brief_of(session).achieved if made.name] == ["0a0a0a0"]


def test_a_chain_has_the_earlier_session_as_it_was_handed_over(cli, session, codex_session):
    session.reply("Redis or Postgres?")
    session.prompt("the second")
    session.refuse(session.call("Bash", command="npm install pg"))
    codex_session.wait(60)
    codex_session.prompt("Build the login page")
    codex_session.reply("Built.")
    codex_session.prompt(cli("handoff", session.uid).out)
    codex_session.shell("npm install pg")
    session.wait(3600)
    session.prompt("Something else")
    session.result(session.call("ExitPlanMode", plan="# Drop the cache"))

    brief = brief_of(codex_session)
    assert (brief.plan, brief.refused) == (None, ())
    assert section(codex_session, "LATEST REQUEST").splitlines()[1:] == [
        "[3:1] the second",
        "[2:1] before it, the agent said: Redis or Postgres?",
    ]


def test_a_refused_edit_is_forgotten_after_the_next_turn(session):
    session.refuse(session.call("Edit", file_path=f"{PROJECT}/cart.py"))
    session.prompt("Change tax.py instead")
    assert len(brief_of(session).refused) == 1
    session.prompt("Now the docs")
    assert brief_of(session).refused == ()


def test_a_to_do_list_lapses_once_a_later_request_is_met_without_it(session):
    todos = [{"content": "Round the total", "status": "pending"}]
    session.result(session.call("TodoWrite", todos=todos))
    session.prompt("What is the rate?")
    assert "To-do, pending: Round the total" in text_of(session)
    session.reply("It is 19%.")
    assert "Round the total" not in text_of(session)


@pytest.mark.parametrize(
    ("then", "is_said"), [("ls", True), ("./doit.sh", False), ("git commit -qam Round", False)]
)
def test_edits_are_called_unchecked_only_if_nothing_could_have_checked_them(session, then, is_said):
    session.edit("cart.py")
    session.shell(then)
    session.reply("Done")
    assert ("Test what was edited" in text_of(session)) == is_said


def test_the_checkout_is_shown_as_live_if_it_is_here(home):
    project = home / "shop"
    subprocess.run(["git", "init", "-q", "-b", "later", project], check=True)
    (project / "cart.py").write_text("")
    session = ClaudeSession(home, cwd=project)
    session.prompt("Fix the cart")
    assert brief_of(session).branch == "main"
    assert section(session, "THE CHECKOUT NOW: LIVE, NOT FROM THE RECORD").splitlines() == [
        "On later, with 1 uncommitted change.",
        "- ?? cart.py",
    ]
    git = ["git", "-C", project, "-c", "user.name=a", "-c", "user.email=a@example.com"]
    subprocess.run([*git, "commit", "-qm", "Start", "--allow-empty"], check=True)
    subprocess.run([*git, "worktree", "add", "-qb", "tax", "wt"], check=True)
    session.edit("wt/tax.py")
    assert brief_of(session).working_tree.branch == "tax"
    project.rename(home / "gone")
    assert brief_of(session).working_tree is None


def test_words_from_the_planning_session_reach_the_one_that_implements(recording):
    planner = asc.resolve(recording("claude-plan-cleared"))
    briefs = {session.uid: asc.handoff(session, format="text") for session in asc.list_sessions()}
    (brief,) = (brief for brief in briefs.values() if brief.plan_was_handed_over)
    said = [prompt.text for prompt in asc.prompts(brief.continues)]
    assert planner.uid in (brief.continues, brief.session_uid)
    assert [quote.text for quote in brief.goal][: len(said)] == said
    assert f"In {brief.continues}:" in asc.render_brief(brief, "text")
    assert briefs[brief.continues].refused == ()


def test_a_cut_plan_keeps_its_title_and_the_step_in_hand(session):
    steps = [
        f"## Step {n}\n\nThis step needs some thought. Move `load_part{n}` out of the old module."
        for n in range(80)
    ]
    session.result(session.call("ExitPlanMode", plan="\n\n".join(["# Split the cart", *steps])))
    session.edit("cart.py", new="def load_part57(): ...")
    plan = brief_of(session, 700).plan.text
    assert plan.startswith("# Split the cart")
    assert "load_part57" in plan
    assert "load_part70" not in plan


def test_recent_words_fill_the_room_and_narration_goes_first(session):
    session.reply("The fault is that `round_line` runs before `apply_tax`.")
    for _ in range(40):
        session.reply("Let me look at something else.")
    assert "`round_line` runs before" in text_of(session, 500)
    assert 1400 < len(text_of(session, 500).encode()) <= 1500


def test_this_turns_subagent_report_is_kept_as_data(session):
    report = "The totals are rounded in three places. " * 10
    session.result(session.call("Task", description="Look", prompt="Find it"), report)
    session.result(session.call("Task", prompt="More"), "Async agent launched. " * 20)
    assert [(quote.kind, quote.text) for quote in brief_of(session).replies] == [
        ("report", report.strip())
    ]
    session.reply("Done")
    session.prompt("Now the docs")
    assert brief_of(session).replies == ()


def test_the_note_adds_to_the_summary_and_does_not_say_where_the_turn_stands(session):
    session.prompt("Keep every amount in whole cents")
    session.result(session.call("ExitPlanMode", plan="# Round once"))
    session.shell("mise run lint", "0 issues.")
    session.shell("./seed.sh --small")
    session.shell("psql -c 'select 1' || true", "psql: command not found")
    session.shell("pytest", "1 failed", exit_code=1)
    session.reply("Done for now")
    session.compact("The person said: Keep every amount in whole cents.")
    note = recovery_note(asc.resolve(session.uid))
    assert all(kept in note for kept in ("Fix the cart", "# Round once", "./seed.sh --small"))
    assert "mise run lint" in note
    assert not any(lost in note for lost in ("whole cents", "psql", "pytest", "turn", "BLOCKER"))


def test_a_summary_that_the_model_no_longer_has_hides_nothing(session):
    session.prompt("Keep every amount in whole cents")
    session.compact("The person said: Keep every amount in whole cents.")
    session.reply("Going on")
    assert "whole cents" in recovery_note(asc.resolve(session.uid))


def test_short_asides_do_not_push_the_task_out_of_the_request(session):
    for aside in ("use the helper", "mend the remote", "go on"):
        session.edit("cart.py")
        session.prompt(aside)
    assert section(session, "LATEST REQUEST").startswith("[1:1] Fix the cart")


def test_a_check_behind_a_failed_cd_has_no_result(session):
    session.shell("cd api && pytest", "(eval):cd:1: no such file or directory: api", exit_code=1)
    assert brief_of(session).checks == ()


def test_a_failure_is_not_the_latest_result_of_a_check_that_ran_again(session):
    session.shell("pytest | tail", "1 failed in 0.1s")
    session.edit("cart.py")
    session.shell("pytest | tail -1", "")
    assert [check.status for check in brief_of(session).checks] == ["unknown"]


def test_a_build_that_ticks_itself_off_has_passed(session):
    session.shell("npm run build | tail", "✓ 12 modules transformed.\n✓ built in 1.10s")
    assert [check.status for check in brief_of(session).checks] == ["ok"]


def test_work_that_moved_to_a_worktree_has_its_branch_and_short_paths(codex_session):
    codex_session.prompt("Fix the cart")
    codex_session.edit(f"{PROJECT}/notes.txt")
    codex_session.shell("cd /home/dev/trees/cart && git status", "On branch fix/cart")
    assert brief_of(codex_session).branch == "main"
    codex_session.edit("/home/dev/trees/cart/src/cart.py")
    brief = brief_of(codex_session)
    assert (brief.worktree, brief.branch) == ("/home/dev/trees/cart", "fix/cart")
    files = section(codex_session, "FILES CHANGED OR REMOVED").splitlines()
    assert [line.split()[1] for line in files] == ["src/cart.py", f"{PROJECT}/notes.txt"]


def test_a_scratch_file_does_not_make_a_check_stale(session):
    session.shell("pytest", "3 passed in 0.1s")
    session.result(session.call("Write", file_path="/tmp/try.py", content=""))
    assert [check.stale for check in brief_of(session).checks] == [False]


def test_a_record_that_ends_on_a_refused_plan_says_so(session):
    session.refuse(session.call("ExitPlanMode", plan="# Round each line"))
    assert section(session, "THE AGENT'S PLAN").splitlines()[0].endswith("not accepted here")
    assert "The latest plan was not accepted here" in section(session, "NEXT STEPS")


def test_the_suggested_commands_find_a_transcript_outside_the_stores(cli, session, tmp_path):
    brief = asc.handoff(session.path.rename(tmp_path / "moved.jsonl"))
    for command in (brief.more, brief.more_words):
        assert "Fix the cart" in cli(*shlex.split(command)[1:]).out


def test_the_suggested_command_keeps_to_the_demo(cli):
    assert "agent-session-context --demo inspect" in cli("--demo", "handoff", "latest").out


@pytest.mark.parametrize(
    ("between", "later", "blocks"),
    [
        ("git restore src", "eslint src/cart", False),
        ("git checkout src/", "eslint src/cart", False),
        ("git status", "eslint src/cart", True),
        ("git restore src", "vitest src/cart", True),
        ("git restore src", "ruff check src/cart", True),
    ],
)
def test_a_partial_pass_counts_without_the_runner(session, between, later, blocks):
    session.shell("npm run lint", "2 problems", exit_code=1)
    session.shell(between, "")
    session.shell(later, "")
    assert bool(brief_of(session).blocker) == blocks


def test_what_was_made_in_another_repository_says_where(session):
    session.shell("cd /srv/atlas && git commit -m Maps", "[main 1a2b3c4] Maps")
    session.shell("git commit --amend -m Tides", "[main 5d6e7f8] Tides")
    session.edit("cart.py")
    assert [line.rpartition(" [")[0] for line in section(session, "ACHIEVED").splitlines()] == [
        "- commit 5d6e7f8 Tides (files edited since)",
        "- commit 1a2b3c4 Maps (in /srv/atlas)",
    ]


@pytest.mark.parametrize(
    ("remote", "names"), [("example.test:atlas", ["maps"]), ("/tmp/bare", []), ("C:/bare", [])]
)
def test_a_push_from_a_temporary_clone_counts_if_it_reached_a_server(session, remote, names):
    session.shell("cd /tmp/atlas && git push", f"To {remote}\n * [new branch]  maps -> maps")
    assert [made.name for made in brief_of(session).achieved] == names


def test_a_commit_that_a_rebase_made_again_is_given_once(session):
    session.shell("git commit -m Tides", "[tides 1a2b3c4] Tides")
    session.shell("git rebase --continue", "[detached HEAD 5d6e7f8] Tides")
    assert [made.name for made in brief_of(session).achieved] == ["5d6e7f8"]
    session.shell("git commit --amend --no-edit", "[tides 9a8b7c6] Tides")
    assert [made.name for made in brief_of(session).achieved] == ["9a8b7c6"]


def test_other_commands_are_those_worth_running_again(session):
    session.shell("# Fill the tables\nseed --small")
    session.shell("seed --help")
    session.shell("node - <<'JS'\nconsole.log(1)\nJS")
    assert [call.text for call in brief_of(session).other_commands] == ["seed --small"]


def test_a_request_for_help_that_got_no_result_is_no_next_step(codex_session):
    codex_session.prompt("Fill the tables")
    codex_session.call("exec_command", cmd="seed --help")
    assert [step.kind for step in brief_of(codex_session).next_steps] == ["continue"]


@pytest.mark.parametrize("lines", [40, 100])
def test_a_blockers_excerpt_holds_an_error_from_the_middle_of_its_output(session, lines):
    chatter = "loading one more module\n" * lines
    session.shell("npm test", f"{chatter}1) high tide\nTypeError: no moon\n{chatter}", exit_code=1)
    assert "1) high tide\nTypeError: no moon" in brief_of(session).blocker.excerpt


def test_a_prompt_that_ends_in_a_line_break_takes_one_line(codex_session):
    codex_session.reply("Ready.")
    codex_session.prompt("Add tides \n")
    codex_session.steer("And the moon")
    first, _, reply = section(codex_session, "LATEST REQUEST").splitlines()
    assert first.endswith("] Add tides")
    assert reply.endswith("before these, the agent said: Ready.")


def test_a_secret_that_only_its_colour_sets_apart_is_masked(session):
    key = "AKIA" + "Q3ZX7PLM2VB9KD4R"
    session.shell("npm test", f"key\x1b[1m{key}\x1b[0mrefused", exit_code=1)
    assert brief_of(session).blocker.excerpt.endswith("key[REDACTED:aws-key-id]refused")


def test_another_repositorys_subfolder_is_the_same_checkout(session):
    session.shell("cd /srv/atlas && git commit -m Maps", "[main 1a2b3c4] Maps")
    session.shell("cd /srv/atlas/web && git commit --amend -m Maps", "[main 5d6e7f8] Maps")
    achieved = brief_of(session).achieved
    assert [(made.name, made.folder) for made in achieved] == [("5d6e7f8", "/srv/atlas")]


@pytest.mark.parametrize("start", ["", "cd /srv/atlas && "])
def test_a_rebase_replaces_one_commit_of_its_own_checkout(session, start):
    session.shell("git commit -m Tides", "[tides 0f0f0f0] Tides")
    session.shell(f"{start}git commit -m Tides", "[tides 1a2b3c4] Tides")
    session.shell("git rebase --continue", "[detached HEAD 5d6e7f8] Tides")
    names = [made.name for made in brief_of(session).achieved]
    assert names == ["5d6e7f8", "1a2b3c4" if start else "0f0f0f0"]
