"""`blame` on real repositories, with sessions that ran in another folder."""

import json
from datetime import timedelta

import jsonschema
import pytest

import agent_session_context as asc
from scripts.generate_docs import schemas
from tests.support.secrets import KEY
from tests.support.sessions import ClaudeSession, CodexSession

PATH = "src/parcel.py"
CODE = """\
def postage_for(parcel, destination_zone):
    billable_grams = max(parcel.grams, parcel.volume // 5)
    return ZONE_RATES[destination_zone] * billable_grams
"""
OTHER = "def label_for(parcel):\n    return f'{parcel.recipient}, {parcel.street_address}'\n"
REQUEST = "Bulky parcels are underpriced; charge by volume too"
REASON = "Postage in parcel.py now takes billable_grams, as couriers do."
SUBJECT = "Charge bulky parcels by their volume"
MINUTE, DAY = timedelta(minutes=1), timedelta(days=1)


def work(session, code=CODE, path=PATH):
    session.prompt(REQUEST)
    session.edit(path, "", code)
    session.reply(REASON)
    return session


def commit_in(session, repo, files, subject=SUBJECT, *, quiet=False):
    session.prompt("ok, commit this")
    name = repo.commit(subject, files, session.now + timedelta(seconds=1))
    output = "" if quiet else f"[main {name[:7]}] {subject}\n 1 file changed"
    session.shell(f"git commit -m \"$(cat <<'EOF'\n{subject}\n\nMore.\nEOF\n)\"", output)
    session.reply("Committed.")
    return name


def relay(session, task, child):
    """Repeat a subagent's records in its session, as Claude Code does."""
    for line in child.path.read_text().splitlines():
        record = json.loads(line)
        inner = {key: record[key] for key in ("type", "message", "uuid", "timestamp")}
        data = {"type": "agent_progress", "agentId": record["agentId"], "message": inner}
        session.record("progress", data=data, parentToolUseID=task)
    session.now = child.now


def named(target, **options):
    return [session.uid for session in asc.blame(target, **options).sessions]


def kinds(target):
    return [evidence.kind for evidence in asc.blame(target).sessions[0].evidence]


@pytest.mark.parametrize("kind", [ClaudeSession, CodexSession])
def test_a_commit_has_its_prompt_request_explanation_and_evidence(cli, home, repo, kind):
    session = work(kind(home))
    name = commit_in(session, repo, {PATH: CODE})
    found = cli.json("blame", name[:9])
    jsonschema.validate(found, schemas()["blame"])
    (first,) = found["sessions"]
    said = [first[key] for key in ("uid", "prompt", "request", "explanation")]
    assert said == [session.uid, "ok, commit this", REQUEST, REASON]
    assert kinds("HEAD") == ["hash", "lines"]
    for ref in asc.blame("HEAD").sessions[0].source_refs:
        cli("inspect", ref)
    for form in ("text", "markdown"):
        assert REQUEST in cli("blame", "HEAD", "--format", form).out


def test_a_quiet_commit_is_known_by_its_subject_and_time(repo, claude_session):
    commit_in(claude_session, repo, {PATH: CODE}, quiet=True)
    assert kinds("HEAD") == ["command"]
    repo.commit(SUBJECT, {"src/label.py": OTHER}, claude_session.now + DAY)
    assert named("HEAD") == []


@pytest.mark.parametrize("cwd", ["/home/dev/shop/.worktrees/post", r"C:\work\shop"])
def test_edits_that_a_person_committed_are_found_from_any_machine(home, repo, cwd):
    session = work(CodexSession(home, cwd=cwd))
    repo.commit("wip", {PATH: CODE.replace("    ", "\t")}, session.now + DAY)
    assert named("HEAD") == named(f"{PATH}:2") == [session.uid]


def test_the_author_comes_before_the_session_that_cherry_picked(home, repo, claude_session):
    name = commit_in(work(claude_session), repo, {PATH: CODE})
    repo.git("checkout", "-q", "-b", "release", "HEAD~")
    picker = CodexSession(home, start=claude_session.now + DAY)
    picker.prompt("Backport the postage fix")
    picker.shell(f"git cherry-pick {name}", repo.git("cherry-pick", name, at=picker.now))
    assert named("HEAD") == [claude_session.uid, picker.uid]


def test_a_reworded_commit_and_its_lost_hash_are_found(repo, claude_session):
    old = commit_in(work(claude_session), repo, {PATH: CODE})
    repo.git("commit", "-q", "--amend", "-m", "Reworded", at=claude_session.now + DAY)
    assert kinds("HEAD") == ["command", "lines"]
    repo.git("reflog", "expire", "--expire=all", "--all")
    repo.git("gc", "-q", "--prune=now")
    found = asc.blame(old)
    assert (found.commit, found.sessions[0].uid) == (None, claude_session.uid)


@pytest.mark.parametrize("is_squash", [True, False])
def test_a_pull_request_names_every_session_in_it(home, repo, claude_session, is_squash):
    repo.git("checkout", "-q", "-b", "postage")
    commit_in(work(claude_session), repo, {PATH: CODE})
    second = work(CodexSession(home, start=claude_session.now + MINUTE), OTHER, "src/label.py")
    commit_in(second, repo, {"src/label.py": OTHER}, "Print the street on each label")
    second.shell("gh pr create --title Post", "https://example.com/dev/shop/pull/7")
    stranger = ClaudeSession(home, "stranger")
    stranger.shell("gh pr create --title Fonts", "https://example.com/dev/blog/pull/7")
    repo.git("checkout", "-q", "main")
    later = second.now + 9 * DAY
    if is_squash:
        repo.git("merge", "-q", "--squash", "postage")
        repo.commit(f"Post (#7)\n\n* {SUBJECT}\n\n* Print the street on each label", {}, later)
    else:
        repo.git("merge", "--no-ff", "-m", "Merge pull request #7 from dev/p", "postage", at=later)
    assert set(named("#7")) == set(named("HEAD")) == {claude_session.uid, second.uid}
    assert named("src/label.py:2")[0] == second.uid
    assert (named("#70"), asc.blame("#7", limit=1).left_out) == ([], 1)


def test_an_open_pull_request_must_be_of_this_repository(repo, claude_session):
    claude_session.shell("gh pr create --fill", "https://example.com/dev/shop/pull/7")
    assert named("#7") == []
    assert named("https://example.com/dev/shop/pull/7/files") == [claude_session.uid]
    repo.git("remote", "add", "origin", "git@example.com:dev/shop.git")
    assert named("#7") == [claude_session.uid]


def test_a_subagents_edit_counts_for_its_session(repo, claude_session):
    claude_session.prompt(REQUEST)
    child = claude_session.subagent()
    child.edit(PATH, "", CODE)
    child.reply(REASON)
    repo.commit("wip", {PATH: CODE}, child.now + MINUTE)
    (found,) = asc.blame(f"{PATH}:2").sessions
    assert (found.uid, found.prompt, found.explanation) == (claude_session.uid, REQUEST, REASON)
    assert found.source_refs[0].session_uid == child.uid


@pytest.mark.parametrize("file", ["kept", "lost", "empty"])
def test_a_subagents_calls_count_once_with_or_without_its_file(cli, repo, claude_session, file):
    claude_session.prompt(REQUEST)
    task = claude_session.call("Task", prompt="Do the postage", description="Postage")
    child = claude_session.subagent()
    child.edit(PATH, "", CODE)
    commit_in(child, repo, {PATH: CODE})
    child.shell("gh pr create --fill", address := "https://example.com/dev/shop/pull/7")
    claude_session.record("progress", data={"type": "other", "message": "Waiting"})
    relay(claude_session, task, child)
    claude_session.result(task, "Done.")
    if file == "lost":
        child.path.unlink()
    elif file == "empty":
        child.path.write_text("")
    assert kinds("HEAD") == ["hash", "lines"]
    assert kinds(address) == ["pull_request"]
    (found,) = asc.blame(f"{PATH}:2").sessions
    assert (found.uid, found.prompt) == (claude_session.uid, REQUEST)
    for evidence in found.evidence:
        assert evidence.text.endswith("(by a subagent)")
        (ref,) = evidence.source_refs
        assert ref.session_uid == (child if file == "kept" else claude_session).uid
        assert ("Do the postage" in cli("inspect", ref).out) == (file != "kept")


def test_a_lost_subagents_failed_edit_is_no_evidence_and_its_share_is_told(repo, claude_session):
    task = claude_session.call("Task", prompt="Do the postage", description="Postage")
    child = claude_session.subagent()
    child.refuse(child.call("Write", file_path="/x/src/refused.py", content=OTHER))
    child.edit(PATH, "", CODE)
    relay(claude_session, task, child)
    child.path.unlink()
    claude_session.edit(PATH, "", "ZONE_RATES = load_rates_from(settings.courier_table)")
    repo.commit("One", {"src/refused.py": OTHER}, claude_session.now)
    assert named("HEAD") == []
    code = f"{CODE}ZONE_RATES = load_rates_from(settings.courier_table)\n"
    repo.commit("Two", {PATH: code}, claude_session.now)
    (evidence,) = asc.blame("HEAD").sessions[0].evidence
    assert evidence.text == "edits match 4 of 4 added lines (partly by a subagent)"


def test_a_subagent_whose_record_is_lost_may_have_reported_the_hash(repo, claude_session):
    older = repo.git("rev-parse", "HEAD")
    task = claude_session.call("Task", prompt="Do the postage", description="Postage")
    claude_session.wait(60)
    name = repo.commit(SUBJECT, {PATH: CODE}, claude_session.now)
    claude_session.result(task, f"Committed as {name[:7]}, on top of {older[:7]}.")
    assert (named(name), named(older)) == ([claude_session.uid], [])


def test_the_request_may_be_in_the_session_that_made_the_plan(home, repo, claude_session):
    plan = "# Charge by volume\n\nUse the greater of the two weights."
    claude_session.prompt(REQUEST)
    claude_session.refuse(claude_session.call("ExitPlanMode", plan=plan))
    worker = ClaudeSession(home, "worker", start=claude_session.now)
    worker.user(f"Implement the following plan:\n\n{plan}", planContent=plan)
    worker.edit(PATH, "", CODE)
    repo.commit("wip", {PATH: CODE}, worker.now + MINUTE)
    (found,) = asc.blame("HEAD").sessions
    assert (found.uid, found.prompt, found.plan) == (worker.uid, REQUEST, "Charge by volume")
    assert found.prompt_ref.session_uid == claude_session.uid


def test_feedback_on_a_call_does_not_hide_the_request(repo, claude_session):
    feedback = "Install packages with uv in this project"
    claude_session.prompt(REQUEST)
    claude_session.refuse(claude_session.call("Bash", command="pip install rates"), feedback)
    claude_session.edit(PATH, "", CODE)
    repo.commit("wip", {PATH: CODE}, claude_session.now + MINUTE)
    (found,) = asc.blame("HEAD").sessions
    assert (found.prompt, found.request) == (feedback, REQUEST)


def test_a_fork_is_not_named_for_what_it_copied(repo, claude_session):
    commit_in(work(claude_session), repo, {PATH: CODE})
    copy = claude_session.path.read_text().replace(claude_session.id, "fork")
    claude_session.path.with_name("fork.jsonl").write_text(copy)
    assert len(named("HEAD")) == 1


def test_shell_commands_and_parts_of_lines_count(repo, claude_session):
    claude_session.shell(f"cat > {PATH} <<'EOF'\n{CODE}EOF")
    repo.commit("One", {PATH: CODE}, claude_session.now)
    assert kinds("HEAD") == ["lines"]
    claude_session.wait(60)
    part = "parcel.grams, parcel.volume // 6"
    claude_session.edit(PATH, "parcel.grams, parcel.volume // 5", part)
    repo.commit("Two", {PATH: CODE.replace("// 5", "// 6")}, claude_session.now)
    assert asc.blame(f"{PATH}:2").sessions[0].evidence[0].text == "wrote this line"
    claude_session.wait(60)
    claude_session.shell(f"git mv {PATH} src/post.py")
    repo.git("mv", PATH, "src/post.py")
    repo.commit("Three", {}, claude_session.now)
    assert kinds("HEAD") == ["files"]


def test_looking_reverting_and_typing_again_later_are_no_evidence(repo, claude_session):
    name = repo.commit(SUBJECT, {PATH: CODE}, claude_session.now - DAY)
    claude_session.shell("git log --oneline", f"{name[:7]} {SUBJECT}")
    claude_session.shell(f"git show {name}", f"[main {name[:7]}] {SUBJECT}\n{CODE}")
    claude_session.shell(f"git revert {name}", f'[main 1234567] Revert "{SUBJECT}"')
    claude_session.edit(PATH, CODE, "")
    claude_session.edit(PATH, "", CODE)
    assert named(name) == named(f"{PATH}:2") == []


def test_edits_that_failed_or_were_taken_out_again_are_no_evidence(repo, claude_session):
    claude_session.edit(PATH, "", CODE)
    claude_session.edit(PATH, CODE, "pass")
    claude_session.refuse(claude_session.call("Write", file_path=f"/x/{PATH}", content=CODE))
    repo.commit("wip", {PATH: CODE}, claude_session.now + MINUTE)
    assert named("HEAD") == []


def test_common_lines_and_other_files_are_no_evidence(repo, claude_session):
    common = "import os\n\n    return None\n}\n"
    claude_session.edit(PATH, "", common)
    claude_session.edit("src/not_parcel.py", "", CODE)
    repo.commit("wip", {PATH: common + CODE}, claude_session.now + 300 * MINUTE)
    assert named("HEAD") == named(f"{PATH}:1") == []


def test_an_edit_explains_only_the_first_commit_that_holds_it(repo, claude_session):
    commit_in(work(claude_session), repo, {PATH: CODE})
    repo.commit("Take it out", {PATH: ""}, claude_session.now + MINUTE)
    repo.commit("Put it back", {PATH: CODE}, claude_session.now + 2 * MINUTE)
    assert [named(name) for name in ("HEAD~2", "HEAD~", "HEAD")] == [[claude_session.uid], [], []]


def test_each_line_of_a_commit_goes_to_the_session_that_wrote_it(home, repo, claude_session):
    work(claude_session)
    second = work(CodexSession(home), OTHER)
    commit_in(second, repo, {PATH: CODE + OTHER})
    assert named(f"{PATH}:2") == [claude_session.uid, second.uid]
    assert named(f"{PATH}:5") == [second.uid]


def test_a_line_is_followed_through_a_rename_and_uncommitted_changes(cli, repo, claude_session):
    commit_in(work(claude_session), repo, {PATH: CODE})
    repo.git("mv", PATH, 'src/"pöst" age.py')
    repo.commit("Rename", {}, claude_session.now + DAY)
    repo.write('src/"pöst" age.py', f"# A note that a person typed by hand\n{CODE}")
    found = asc.blame('src/"pöst" age.py:3')
    assert (found.sessions[0].uid, found.commit.subject) == (claude_session.uid, SUBJECT)
    assert "not committed" in cli("blame", 'src/"pöst" age.py:1').out
    assert 'renamed it to src/"pöst" age.py' in cli("blame", f"{PATH}:1", code=1).err


def test_a_shallow_clone_says_so_and_is_not_taken_to_add_every_file(repo, tmp_path, claude_session):
    commit_in(work(claude_session), repo, {PATH: CODE})
    repo.commit("Nothing", {}, claude_session.now + MINUTE)
    repo.git("clone", "-q", "--depth=1", repo.folder.as_uri(), str(tmp_path / "shallow"))
    found = asc.blame("HEAD", repository=tmp_path / "shallow")
    assert (found.sessions, "shallow" in found.notes[0]) == ((), True)
    assert named(f"{PATH}:2", repository=tmp_path / "shallow") == [claude_session.uid]
    with pytest.raises(asc.CannotBlame, match="unshallow"):
        asc.blame("HEAD~", repository=tmp_path / "shallow")


@pytest.mark.parametrize(
    ("target", "cause"),
    [
        ("nonsense", "not a commit"),
        ("abcdef123", "not a commit"),
        ("HEAD^{tree}", "not a commit"),
        ("HEAD..HEAD", "not a commit"),
        ("--output=written", "not a commit"),
        ("README.md", "add a line"),
        ("README.md:0", "has 1 line"),
        ("README.md:2", "has 1 line"),
        ("missing.py:1", "no file missing.py"),
        (".:1", "cannot read"),
        (" ", "FILE:LINE"),
    ],
)
def test_a_bad_target_gets_its_cause(cli, repo, target, cause):
    assert cause in cli("blame", "--", target, code=1).err
    assert repo.git("status", "--short") == ""


def test_without_git_or_a_repository_the_answer_is_plain(cli, home, repo, monkeypatch):
    assert "not in a git repository" in cli("blame", "HEAD", "-C", home, code=1).err
    monkeypatch.setenv("PATH", str(home))
    assert "needs git on the PATH" in cli("blame", "HEAD", code=1).err


def test_nothing_that_the_repository_configures_is_run(repo, tmp_path, claude_session):
    commit_in(work(claude_session), repo, {PATH: CODE, ".gitattributes": "* filter=x diff=x\n"})
    for key in ("filter.x.clean", "diff.x.textconv", "diff.external", "core.fsmonitor"):
        repo.git("config", key, f"touch {tmp_path}/ran; cat")
    repo.write(PATH, f"{CODE}\n")
    before = {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")}
    assert named("HEAD") == named(f"{PATH}:2") == [claude_session.uid]
    assert {path: path.stat().st_mtime_ns for path in tmp_path.rglob("*")} == before


def test_secrets_are_masked_and_escapes_stay_text(cli, repo, claude_session):
    code = f"{CODE}token = '{KEY}'\n"
    claude_session.prompt(f"Sign postage requests with {KEY} \x1b[2J")
    claude_session.edit(f"src/{KEY}.py", "", code)
    claude_session.reply(f"It uses {KEY}")
    commit_in(claude_session, repo, {f"src/{KEY}.py": code}, f"Use {KEY}")
    for form in ("text", "markdown", "json"):
        for command in (("blame", "HEAD"), ("blame", f"src/{KEY}.py:4"), ("show", "--redact")):
            out = cli(*command, "--format", form).out
            assert claude_session.uid in out
            assert KEY[4:16] not in out
            assert "\x1b" not in out


def test_show_the_timeline_and_the_page_list_commits_and_pull_requests(cli, home, repo):
    session = work(ClaudeSession(home, cwd=repo.folder))
    name = commit_in(session, repo, {PATH: CODE})[:7]
    session.shell("git commit -m Refused", "hook failed", exit_code=1)
    session.shell("git commit -q -m 'Tidy <b>' -m 'A body'")
    address = "https://example.com/dev/shop/pull/7"
    session.subagent().shell("gh pr create --title Postage", address)
    shown = asc.show(session.uid)
    assert [(c.label, c.detail) for c in shown.commits] == [(name, SUBJECT), ("", "Tidy <b>")]
    assert [(p.label, p.detail) for p in shown.pull_requests] == [(address, "Postage")]
    for form in ("text", "markdown"):
        assert address in cli("show", session.uid, "--format", form).out
    assert [e.status for e in asc.timeline(name).events] == ["committed"]
    assert [e.status for e in asc.timeline("#7").events] == ["opened"]
    assert f"{PATH} followed by {name} {SUBJECT}" in cli("timeline", PATH).out
    cli("export", session.uid, "--output", home / "page.html")
    assert "(no hash) Tidy &lt;b&gt;</a>" in (home / "page.html").read_text()


def test_nobody_is_said_to_have_written_a_blank_line(repo, claude_session):
    code = f"{CODE}\n{OTHER}"
    commit_in(work(claude_session, code), repo, {PATH: code})
    (first,) = asc.blame(f"{PATH}:{CODE.count(chr(10)) + 1}").sessions
    assert "wrote this line" not in [evidence.text for evidence in first.evidence]


def test_a_line_that_no_session_wrote_says_so_beside_its_committer(repo, claude_session):
    commit_in(work(claude_session), repo, {PATH: CODE + OTHER})
    written, by_hand = asc.blame(f"{PATH}:2"), asc.blame(f"{PATH}:5")
    assert written.notes == ()
    assert by_hand.sessions
    assert by_hand.notes[0].startswith("no session is known to have written this line")
