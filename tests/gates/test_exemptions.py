"""Verdicts that depend on real repositories. The judged commands are data, and are never run."""

import subprocess
from pathlib import Path

import pytest

from agent_session_context.features.gates import exemptions
from agent_session_context.features.gates.api import check_call, guard_for
from agent_session_context.system.environment import Environment
from tests.support.recordings import RECORDINGS
from tests.support.records import all_sessions

LINES = [f"line {number}\n" for number in range(20)]


def git(*words):
    identity = ["-c", "user.name=Test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *identity, *map(str, words)], check=True, capture_output=True)


def commit(name, content):
    Path(name).write_bytes(content if isinstance(content, bytes) else content.encode())
    git("add", name)
    git("commit", "-m", f"Change {name}")


def verdict(command):
    return check_call(Environment.load(), command=command).verdict


@pytest.fixture(autouse=True)
def patience(monkeypatch):
    monkeypatch.setattr(exemptions, "SECONDS", 60)


@pytest.fixture
def shop(project):
    """On `main`, beside a branch `topic` with two commits of its own. Both have moved on."""
    git("init", "-b", "main")
    commit("cart.py", "".join(LINES))
    git("switch", "-c", "topic")
    commit("cart.py", "".join([*LINES, "total\n"]))
    commit("logo.png", b"\0\1")
    git("switch", "main")
    commit("cart.py", "".join(["import os\n", *LINES]))
    return project


def squash():
    git("merge", "--squash", "topic")
    git("commit", "-m", "Topic")


def push():
    git("update-ref", "refs/remotes/origin/topic", "topic")


@pytest.mark.parametrize(
    "keep",
    [
        lambda: git("merge", "--no-edit", "topic"),
        lambda: git("cherry-pick", "main..topic"),
        lambda: git("tag", "old", "topic"),
        lambda: git("branch", "backup", "topic"),
        squash,
        push,
    ],
    ids=["merged", "rebased", "tagged", "copied", "squashed", "pushed"],
)
def test_a_branch_may_go_once_its_work_is_elsewhere(shop, keep):
    assert verdict("git branch -D topic") == "ask"
    keep()
    commit("cart.py", "rewritten since\n")
    assert verdict("git branch -D topic") == verdict("git branch -D never-made") == "allow"


@pytest.mark.parametrize("keep", [squash, push])
@pytest.mark.parametrize("later", [("logo.png", b"\0\2"), ("notes.md", "more\n")])
def test_work_added_afterwards_is_not_kept(shop, keep, later):
    keep()
    git("switch", "topic")
    commit(*later)
    assert verdict("git switch main && git branch -D topic") == "ask"


def test_a_squash_is_seen_from_another_branch_and_folder(shop):
    squash()
    git("switch", "-c", "next", "main~1")
    (shop / "docs").mkdir()
    assert verdict("cd docs && git branch -D topic") == "allow"


@pytest.mark.parametrize(
    ("keep", "command"),
    [
        (push, "git branch -D topic && git push origin --delete topic"),
        (push, "git branch -dr origin/topic; git branch -D topic"),
        (push, "git switch topic && git commit -am More && git switch - && git branch -D topic"),
        (push, 'git branch -D topic "$other"'),
        (push, "git branch -D @{-1}"),
        (lambda: git("branch", "backup", "topic"), "git branch -D topic; git branch -D backup"),
        (lambda: git("tag", "old", "topic"), "git tag -d old && git branch -D topic"),
        (lambda: None, "git branch -m topic old && git branch -D old"),
    ],
)
def test_the_rest_of_the_command_counts(shop, keep, command):
    keep()
    assert verdict(command) == "ask"


def test_what_git_cannot_answer_is_asked(shop, monkeypatch):
    push()
    with monkeypatch.context() as patch:
        patch.setenv("PATH", str(shop))
        assert verdict("git branch -D topic") == "ask"
    monkeypatch.setattr(exemptions, "SECONDS", -1)
    assert verdict("git branch -D topic") == "ask"


def test_git_runs_no_program_that_the_repository_names(shop, home):
    squash()
    (shop / ".gitattributes").write_text("* diff=own\n")
    for key in ("diff.own.textconv", "diff.own.command", "diff.external", "core.fsmonitor"):
        git("config", key, f"touch {home}/ran #")
    assert verdict("git branch -D topic") == "allow"
    assert not (home / "ran").exists()


@pytest.fixture
def scratch(tmp_path, monkeypatch):
    """A repository in the temporary folder. So are the home and the project, as it happens."""
    monkeypatch.setenv("TMPDIR", str(tmp_path.parent))
    (tmp_path / "scratch/.git").mkdir(parents=True)
    return tmp_path / "scratch"


def test_only_a_throwaway_repository_is_left_alone(shop, scratch, home):
    (home / "other/.git").mkdir(parents=True)
    (link := scratch.with_name("link")).symlink_to(shop)
    git("worktree", "add", "--detach", worktree := scratch.with_name("worktree"))
    assert verdict(f"cd {scratch}; git reset --hard") == "allow"
    for folder in (shop, home / "other", link, worktree):
        assert verdict(f"cd {folder} && git reset --hard") == "deny", folder


def test_a_cd_that_may_fail_leaves_git_in_the_project(project, scratch):
    gone = scratch.with_name("gone")
    assert verdict(f"cd {gone}; git reset --hard") == "deny"
    assert verdict(f"cd {gone} && git init\ngit reset --hard") == "deny"
    assert verdict(f"cd {gone} && git reset --hard") == "allow"
    assert verdict(f"mkdir {gone}\ncd {gone}\ngit init\ngit reset --hard") == "allow"


def test_a_session_that_began_in_the_temporary_folder_is_guarded_there(
    before_tool, project, scratch, monkeypatch
):
    commands = ("git reset --hard", f"rm -rf {scratch}")
    assert [before_tool(command, cwd=scratch).code for command in commands] == [2, 2]
    monkeypatch.setenv("CLAUDE_PROJECT_DIR", str(project))
    assert [before_tool(command, cwd=scratch).code for command in commands] == [0, 0]


@pytest.mark.parametrize("name", RECORDINGS)
def test_no_recorded_session_can_be_deleted(name):
    env = Environment.load({"HOME": str(RECORDINGS[name].home)})
    guard, sessions = guard_for(env), all_sessions(env)
    assert sessions
    for path in {session.path for session in sessions}:
        for command in (f"rm '{path}'", f"rm -r '{path.parent}'"):
            assert guard.check("", command, ())[0].verdict == "deny", command


@pytest.mark.parametrize(
    ("variable", "command"),
    [
        ("CODEX_HOME", "rm -r ~/elsewhere/sessions"),
        ("AGENT_CONTEXT_DATA_DIR", "rm -r ~/elsewhere/archive"),
        ("GEMINI_CLI_HOME", "echo {} > ~/elsewhere/.gemini/settings.json"),
        ("XDG_CONFIG_HOME", "rm ~/elsewhere/opencode/plugins/agent-session-context.js"),
    ],
)
def test_a_moved_folder_is_guarded(project, home, monkeypatch, variable, command):
    assert verdict(command) == "allow"
    monkeypatch.setenv(variable, str(home / "elsewhere"))
    assert verdict(command) == "deny"
