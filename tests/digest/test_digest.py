"""What `digest` tells, on which day, and what it leaves out."""

import json
import os
import re
import subprocess
from dataclasses import replace
from datetime import date, timedelta

import pytest

import agent_session_context as asc
from agent_session_context.system.environment import Environment
from tests.support.permissions import bound_by_permissions, run_under
from tests.support.platforms import needs_git, posix_only
from tests.support.sessions import PROJECT, START, ClaudeSession, CodexSession

DAY = "2026-12-01"
LATER = START + timedelta(hours=2)


@pytest.fixture(autouse=True)
def in_utc(monkeypatch):
    monkeypatch.setenv("TZ", "UTC")


def branches(when="all", **options):
    days = asc.digest(when, **options).days
    return [branch for day in days for project in day.projects for branch in project.branches]


def texts(field, when="all", **options):
    return [item.text for branch in branches(when, **options) for item in getattr(branch, field)]


def commit(session, title, short, branch="main", flags=""):
    session.shell(f"git commit {flags} -m '{title}'", f"[{branch} {short}] {title}\n")


def todos(session, *items):
    listed = [{"content": text, "status": status, "activeForm": text} for text, status in items]
    session.result(session.call("TodoWrite", todos=listed), "Todos have been modified.")


def test_a_stand_up_note(cli, claude_session):
    claude_session.prompt("ok, can you round the parcel weights up?")
    claude_session.edit("src/weights.py")
    for filler in ("yes", "go on", "Looks good, commit and push it please"):
        claude_session.prompt(filler)
    commit(claude_session, "Round weights", "aaaaaaa")
    commit(claude_session, "Round weights up", "bbbbbbb", flags="--amend")
    claude_session.shell("gh pr create --title 'Weights'", "https://example.com/a/shop/pull/7\n")
    assert cli("digest", DAY, "--format", "markdown", "--no-refs").out.splitlines() == [
        "## Tuesday 1 December 2026",
        "",
        "**shop** · `main`",
        "",
        "- Asked: Round the parcel weights up",
        "- Changed: `src/weights.py`",
        "- Committed: Round weights up (`bbbbbbb`)",
        "- Opened: Weights [#7](https://example.com/a/shop/pull/7)",
    ]
    assert texts("asked") == ["Round the parcel weights up"]


@pytest.mark.parametrize("form", ["text", "markdown"])
def test_inspect_opens_every_reference(cli, claude_session, form):
    claude_session.prompt("Round the parcel weights up")
    commit(claude_session.subagent(), "Round weights", "aaaaaaa")
    references = re.findall(r"claude:\S+", cli("digest", DAY, "--format", form).out)
    asked, committed = (cli("inspect", reference).out for reference in references)
    assert "parcel weights" in asked
    assert "git commit" in committed


def test_each_event_counts_on_the_persons_day(claude_session, monkeypatch):
    monkeypatch.setenv("TZ", "Asia/Tokyo")
    claude_session.prompt("Weigh the parcels")
    claude_session.wait(7 * 3600)  # past midnight in Tokyo
    claude_session.edit("scale.py")
    assert [day.date for day in asc.digest("all").days] == [date(2026, 12, 1), date(2026, 12, 2)]
    assert (texts("changed", DAY), texts("changed", "2026-12-02")) == ([], ["scale.py"])
    assert texts("changed", None, until=DAY) == []


def test_the_default_reaches_back_to_the_last_day_of_work(home):
    for name, days in (("Tuesday", 0), ("Friday", 3), ("Monday", 6)):
        ClaudeSession(home, name, start=START + timedelta(days)).prompt(f"Sort {name} parcels")
    monday = replace(Environment.load(), clock=LATER + timedelta(6))
    assert texts("asked", None, env=monday) == ["Sort Friday parcels", "Sort Monday parcels"]
    assert texts("asked", "today", env=monday) == ["Sort Monday parcels"]


def test_a_plan_is_told_once_by_its_title(home, claude_session):
    plan = "# Plan: Charge by parcel weight\n\n1. Add a scale."
    claude_session.prompt("Postage seems wrong for heavy things")
    claude_session.refuse(claude_session.call("ExitPlanMode", plan=plan))
    heir = ClaudeSession(home, "heir", start=LATER)
    heir.user(f"Implement the following plan:\n\n{plan}", planContent=plan)
    (branch,) = branches()
    assert [item.text for item in branch.asked if not item.follow_up] == ["Charge by parcel weight"]


def test_a_forks_copies_count_once_even_with_new_times(home, claude_session):
    claude_session.prompt("Weigh the parcels")
    commit(claude_session, "Weigh", "aaaaaaa")
    fork = ClaudeSession(home, "fork", start=START + timedelta(3))
    for line in claude_session.path.read_text().splitlines():
        origin = {"sessionId": claude_session.id}
        copy = {"sessionId": fork.id, "timestamp": fork.tick(), "forkedFrom": origin}
        fork.write(json.loads(line) | copy)
    fork.parent = claude_session.parent
    fork.prompt("Label the crates")
    assert texts("commits") == ["Weigh"]
    assert (texts("asked", "2026-12-04"), texts("commits", "2026-12-04")) == (
        ["Label the crates"],
        [],
    )


def test_a_subagent_adds_its_edits_but_not_its_task(claude_session):
    claude_session.prompt("Weigh the parcels")
    claude_session.edit("scale.py")
    child = claude_session.subagent()
    child.user("Calibrate the warehouse scale")
    child.edit("scale.py")
    child.edit("units.py")
    assert (texts("asked"), texts("changed")) == (["Weigh the parcels"], ["scale.py", "units.py"])


def test_a_commit_that_is_amended_or_replayed_later_counts_once(home, claude_session):
    commit(claude_session, "Weigh", "aaaaaaa")
    later = ClaudeSession(home, "later", start=LATER)
    commit(later, "Weigh", "bbbbbbb", flags="--amend")
    later.shell("git rebase --continue", "[detached HEAD ccccccc] Weigh\n")
    assert [item.name for branch in branches() for item in branch.commits] == ["bbbbbbb"]


@needs_git
def test_clones_and_worktrees_are_one_project(home, tmp_path):
    for name, remote in (("shop", "shop"), ("copy", "shop"), ("other/shop", "till")):
        subprocess.run(["git", "init", "-q", tmp_path / name], check=True)
        add = ["remote", "add", "origin", f"https://example.com/a/{remote}.git"]
        subprocess.run(["git", "-C", tmp_path / name, *add], check=True)
    for number, folder in enumerate(("shop", "copy", "shop/.worktrees/a", "other/shop")):
        ClaudeSession(home, f"s{number}", tmp_path / folder).edit("scale.py")
    assert sorted(len(branch.sessions) for branch in branches()) == [1, 3]
    assert texts("changed") == ["scale.py", "scale.py"]


@needs_git
def test_a_commit_in_another_deleted_repository_is_not_the_projects(home, monkeypatch):
    remote = "https://example.com/a/shop.git"
    subprocess.run(["git", "init", "-q", home / "shop"], check=True)
    subprocess.run(["git", "-C", home / "shop", "remote", "add", "origin", remote], check=True)
    monkeypatch.chdir(home / "shop")
    session = CodexSession(home, cwd="/srv/clone", git={"repository_url": remote})
    for folder, short in (("/srv/clone.worktrees/a", "aaaaaaa"), ("/srv/atlas", "bbbbbbb")):
        session.shell(f"cd {folder} && git commit -m Maps", f"[main {short}] Maps\n")
    (day,) = asc.digest("all").days
    found = {p.name: [c.name for b in p.branches for c in b.commits] for p in day.projects}
    assert found == {"shop": ["aaaaaaa"], "atlas": ["bbbbbbb"]}


@pytest.mark.parametrize(
    ("first", "leading"), [("is the scale still in use", 2), ("Look into the scale", 1)]
)
def test_a_question_does_not_hide_the_request_that_led_to_edits(claude_session, first, leading):
    prompts = [first, "Let the scale round up", "Name the constant better"]
    claude_session.prompt(prompts[0])
    for prompt in prompts[1:]:
        claude_session.prompt(prompt)
        claude_session.edit("scale.py")
    (branch,) = branches()
    assert [not item.follow_up for item in branch.asked] == [n < leading for n in range(3)]


def test_a_branch_is_the_start_of_a_pull_request(cli, claude_session):
    claude_session.prompt("Weigh the parcels")
    claude_session.edit("scale.py")
    claude_session.prompt("commit it")
    claude_session.shell("git switch -c scale", "Switched to a new branch 'scale'")
    commit(claude_session, "Add a scale", "aaaaaaa", "scale")
    claude_session.wait(86_400)
    claude_session.edit("scale.py")
    note = cli("digest", "--branch", "scale", "--format", "markdown", "--no-refs").out
    assert note.split("\n\n") == [
        "## What was asked",
        "- Weigh the parcels",
        "## Commits",
        "- Add a scale (`aaaaaaa`)",
        "## Files changed",
        "- `scale.py`\n",
    ]


@needs_git
def test_a_branch_is_sought_in_the_current_repository_first(home, tmp_path, monkeypatch):
    subprocess.run(["git", "init", "-q", "-b", "main", tmp_path / "till"], check=True)
    monkeypatch.chdir(tmp_path / "till")
    ClaudeSession(home, "elsewhere").edit("scale.py")
    assert (texts("changed", branch="main"), texts("changed", branch=".")) == (["scale.py"], [])
    assert "another project" in asc.digest(branch="main").warnings[0]
    ClaudeSession(home, "here", tmp_path / "till").edit("drawer.py")
    assert texts("changed", branch="main") == texts("changed", branch=".") == ["drawer.py"]


@pytest.fixture
def failing(claude_session):
    claude_session.prompt("Weigh the parcels")
    claude_session.shell("pytest", "1 failed in 0.1s", 1)
    return claude_session


def test_a_failing_check_stands_until_the_branch_is_worked_on(home, failing):
    failing.reply("One test fails.")
    elsewhere = ClaudeSession(home, "elsewhere", start=LATER)
    elsewhere.common["gitBranch"] = "labels"
    elsewhere.edit("labels.py")
    assert texts("left_open", DAY) == ["pytest"]
    CodexSession(home, start=START + timedelta(5)).prompt("Mend the scale tests")
    assert texts("left_open", DAY) == []


@pytest.mark.parametrize(
    "then",
    [
        lambda session: session.call("Read", file_path=f"{PROJECT}/scale.py"),
        lambda session: (session.edit("scale.py"), session.reply("Mended.")),
        lambda session: (session.shell("go test ./...", "ok  scale"), session.reply("Fine.")),
    ],
    ids=["still running", "edited", "another runner passed"],
)
def test_a_failure_in_doubt_is_not_left_open(failing, then):
    then(failing)
    assert texts("left_open") == []


def test_a_to_do_is_open_unless_it_may_have_been_done(claude_session):
    claude_session.prompt("Weigh the parcels")
    todos(claude_session, ("Add a scale", "completed"), ("Write its manual", "pending"))
    claude_session.reply("The scale is in.")
    assert texts("left_open") == ["Write its manual"]
    claude_session.edit("manual.md")
    claude_session.reply("All done.")
    assert texts("left_open") == []


def test_a_rate_limit_names_what_it_broke_off(claude_session):
    claude_session.prompt("Weigh the parcels")
    claude_session.rate_limit()
    assert texts("left_open") == ["The agent hit a rate or usage limit on: Weigh the parcels"]


def test_recorded_text_is_masked_and_stays_text(cli, claude_session):
    token = "ghp_" + "aB3dE6gH9jK2mN5pQ8sT1vW4yZ7cF0iL3oR6"
    claude_session.prompt(f"Tell @ops `a``<b>` <img src=x> \x1b[2J about {token}")
    claude_session.edit(f"{token}.py")
    commit(claude_session, token, "aaaaaaa", token)
    printed = [cli("digest", DAY, "--format", form).out for form in ("markdown", "text", "json")]
    assert not any(token in text or "\x1b" in text for text in printed)
    assert r"Tell `@ops` `a` `<b>` \<img src=x\>" in printed[0]


def test_an_empty_day_and_bad_input_get_plain_answers(cli, claude_session):
    claude_session.prompt("Weigh the parcels")
    empty = cli("digest", "2026-11-30")
    assert (empty.out, "no work is recorded" in empty.err) == ("", True)
    assert json.loads(cli("digest", "2026-11-30", "--format", "json").out)["days"] == []
    assert "on the branch nope" in cli("digest", "--branch", "nope").err
    assert "not an age or a date" in cli("digest", "soon", code=2).err
    assert "not both" in cli("digest", "today", "--since", "2d", code=2).err
    assert "no branch" in cli("digest", "--branch", ".", "--project", PROJECT, code=2).err
    for until in ("0001-01-01", "9999-12-30", "99999999999w"):
        assert cli("digest", "--until", until).out == ""


@pytest.mark.parametrize("time", ["0001-01-01T00:00:00Z", "9999-12-31T23:59:59Z", "soon", None])
@pytest.mark.parametrize("zone", ["Asia/Tokyo", "America/Lima", "no such zone"])
def test_an_odd_time_hides_nothing_else(cli, home, claude_session, monkeypatch, time, zone):
    monkeypatch.setenv("TZ", zone)
    ClaudeSession(home, "odd").prompt("Label the crates", timestamp=time)
    claude_session.prompt("Weigh the parcels")
    assert "Weigh the parcels" in cli("digest", "all").out
    cli("digest")


@posix_only("file names that are bytes")
def test_a_name_that_is_not_utf_8_can_be_cached(cli, claude_session):
    claude_session.prompt("Weigh the parcels")
    claude_session.edit("scale.py")
    claude_session.path.rename(claude_session.path.with_name(os.fsdecode(b"caf\xe9.jsonl")))
    assert "scale.py" in cli("digest", DAY).out == cli("digest", DAY).out


def test_a_read_only_cache_is_used_but_never_believed_over_the_record(cli, claude_session):
    claude_session.prompt("Weigh the parcels")
    cli("digest", DAY)
    claude_session.edit("scale.py")
    cache = Environment.load().cache_database("digest")
    cache.chmod(0o400)
    cache.parent.chmod(0o500)
    done = run_under(bound_by_permissions(), "digest", DAY)
    cache.parent.chmod(0o700)
    assert (done.code, done.err, "scale.py" in done.out) == (0, "", True)
