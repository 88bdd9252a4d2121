"""A project is a repository with its worktrees and clones, and is the same in every command."""

import json
import shutil
import sqlite3
import subprocess
from contextlib import closing
from datetime import timedelta

import pytest

import agent_session_context as asc
from agent_session_context.sessions.project import ProjectFinder, worktree_holding
from agent_session_context.system.git import branch_of, normalised_remote, repository_of
from tests.support.records import write_lines
from tests.support.sessions import START, ClaudeSession, CodexSession

REMOTE = "git@example.test:team/shop.git"


def git(*words):
    if not shutil.which("git"):
        pytest.skip("needs git")
    settings = ["-c", "user.name=test", "-c", "user.email=test@example.test"]
    subprocess.run(["git", *settings, *words], check=True, capture_output=True)


def repository(folder, remote):
    git("init", "-b", "main", folder)
    git("-C", folder, "commit", "--allow-empty", "-m", "Start")
    git("-C", folder, "remote", "add", "origin", remote)


def work_in(home, name, folder, hour=0, writer=ClaudeSession, **meta):
    session = writer(home, name, home / folder, START + timedelta(hours=hour), **meta)
    session.prompt(f"Never edit {name}.py by hand.")
    session.edit("../cart.py" if folder.endswith("/src") else "cart.py")
    session.shell("git push --force origin main")
    return session


@pytest.fixture
def ours(home):
    """The uids of one project's sessions, oldest first. Those of its namesakes are newer."""
    repository("shop", REMOTE)
    repository("copy", "https://dev:password@example.test/team/shop")
    repository("other/shop", "git@example.test:stranger/shop.git")
    for worktree in ("live", "deleted"):
        git("-C", "shop", "worktree", "add", f"../{worktree}")
    shutil.rmtree(home / "deleted")
    (home / "shop/src").mkdir()
    folders = ["shop", "shop/src", "live", "deleted", "shop__worktrees/pruned", "copy"]
    sessions = [work_in(home, f"ours{n}", folder, n) for n, folder in enumerate(folders)]
    recorded = {"writer": CodexSession, "git": {"repository_url": REMOTE}}
    uuid = "c0de0000-0000-7000-8000-00000000000{}".format
    sessions.append(work_in(home, uuid(1), ".codex/worktrees/1a2b/shop", 7, **recorded))
    work_in(home, uuid(2), ".codex/worktrees/3c4d/shop", 8, CodexSession)
    work_in(home, "stranger", "other/shop", 9)
    work_in(home, "neighbour", "shop-two", 10)
    return [session.uid for session in sessions]


def uids_in(output):
    return {uid for uid in all_uids() if uid in output}


def all_uids():
    return [session.uid for session in asc.list_sessions(limit=0)]


@pytest.mark.parametrize("folder", ["shop", "shop/src", "live", "shop__worktrees/pruned"])
def test_every_command_means_the_same_project(cli, home, ours, folder):
    def run(*words):
        return cli(*words, "--project", folder, "--format", "json").out

    for command in (
        ["list"],
        ["search", "hand"],
        ["search", "hand", "--exact"],
        ["activity", "--since", "all"],
        ["gate", "replay"],
        ["archive"],
        ["archive", "list"],
        ["archive", "expiring", "--within", "9999d"],
    ):
        expected = {uid for uid in ours if "expiring" not in command or "claude" in uid}
        assert uids_in(run(*command)) == expected, command
    assert json.loads(run("show", "latest"))["session_uid"] == ours[-1]
    cli("export", "--all", "--output", "tables", "--machine", "here", "--project", folder)
    assert uids_in((home / "tables/sessions/here.jsonl").read_text()) == set(ours)
    assert json.loads(run("memory", "learn"))["sessions"] == len(ours)
    cli("memory", "learn")
    for command in (["memory", "list"], ["timeline", "cart.py"], ["inject"]):
        assert uids_in(run(*command)) == set(ours), command


def test_the_mcp_tools_mean_the_same_project(ours):
    from tests.integrations.test_mcp import text  # skips without the extra

    for tool, arguments in {
        "list_recent_sessions": {"limit": 20},
        "search_sessions_history": {"query": "hand", "limit": 20},
        "search_memory": {"query": "hand", "limit": 20},
    }.items():
        reply = text(tool, project="live", **arguments)
        named = {uid for uid in all_uids() if uid.partition(":")[2] in reply}
        assert named == set(ours), tool


def test_list_names_the_repository(cli, ours, monkeypatch):
    monkeypatch.chdir("shop")
    rows = [line.split() for line in cli("list", "--project", ".").out.splitlines()[1:]]
    assert [row[3] for row in rows] == ["shop", "copy", *["shop"] * 5]


def test_a_clone_keeps_the_shared_facts_when_the_first_one_is_deleted(home):
    for hour, name in enumerate(("first", "second")):
        repository(name, REMOTE)
        work_in(home, name, name, hour)
    with asc.open_memory("second") as memory:
        memory.learn()
    shutil.rmtree(home / "first")
    with asc.open_memory("second") as memory:
        assert len(memory.facts()) == 2


def test_a_new_clone_has_the_facts_that_were_learned_before_there_was_one(home):
    uuid = "c0de0000-0000-7000-8000-000000000001"
    work_in(home, uuid, "gone", writer=CodexSession, git={"repository_url": REMOTE})
    with asc.open_memory() as memory:
        memory.learn()
    repository("shop", REMOTE)
    repository("blog", "git@example.test:team/blog.git")

    with asc.open_memory("shop") as shop, asc.open_memory("blog") as blog:
        assert f"Never edit {uuid}.py by hand." in [fact.text for fact in shop.facts()]
        assert not blog.facts()


def test_a_project_can_be_given_by_its_name_from_inside_another(cli, home, monkeypatch):
    for folder in ("shop", "spare/shop"):
        repository(folder, REMOTE)
    repository("blog", "git@example.test:team/blog.git")
    shop = [work_in(home, "spare", "spare/shop", 1).uid, work_in(home, "first", "shop").uid]
    blog = work_in(home, "posts", "blog", 2).uid
    draft = work_in(home, "draft", "blog/removed", 3).uid
    monkeypatch.chdir("blog")

    def listed(name):
        return [session.uid for session in asc.list_sessions(project=name)]

    assert listed("shop") == shop
    assert listed("blog") == listed("removed") == [draft, blog]
    assert shop[0] in cli("handoff", "latest", "--project", "shop").out
    assert "Never edit first.py" in cli("memory", "suggest", "--project", "shop").out
    with pytest.raises(asc.ConfigurationError, match='"shpo" is no folder here'):
        listed("shpo")


def test_a_name_that_two_projects_have_is_refused(cli, home):
    work_in(home, "ours", "team/shop")
    work_in(home, "theirs", "other/shop")

    with pytest.raises(asc.ConfigurationError, match=r"(?s)2 projects.*other/shop.*team/shop"):
        asc.list_sessions(project="shop")
    for line in (
        *("list", "search x", "activity", "digest", "digest --branch main", "show latest"),
        *("timeline x", "inject", "memory list", "memory learn", "memory health", "gate replay"),
        *("archive", "archive list", "archive expiring"),
    ):
        error = cli.json(*line.split(), "--project", "shop", code=1)["error"]
        assert error["message"].startswith("2 projects"), line


def test_a_project_without_sessions_points_to_those_of_others(cli, home):
    work_in(home, "posts", "blog")

    assert "other projects" in cli("handoff", "latest", "--project", home / "shop", code=1).err


def test_clones_that_memory_knew_apart_keep_their_own_facts(home):
    for name in ("first", "second"):
        repository(name, f"git@example.test:{name}/shop")
        with asc.open_memory(name) as memory:
            memory.add(f"This is the {name}.")
        git("-C", name, "remote", "set-url", "origin", REMOTE)
        work_in(home, name, name)
    for name in ("first", "second"):
        with asc.open_memory(name) as memory:
            memory.learn()
            assert [name in fact.text for fact in memory.facts()] == [True, True]


def test_a_learned_session_stays_in_its_project_when_its_worktree_is_removed(home):
    repository("shop", REMOTE)
    git("-C", "shop", "worktree", "add", "../beside")
    session = work_in(home, "one", "beside")
    with asc.open_memory("shop") as memory:
        memory.learn()
        git("-C", "shop", "worktree", "remove", "../beside")
        session.prompt("Always use pnpm, never npm.")
        memory.learn()
        assert len(memory.facts()) == len(memory.facts(all_projects=True)) == 2


@pytest.mark.parametrize(
    ("folder", "root"),
    [
        ("/gone/shop/.worktrees/3", "/gone/shop"),
        ("/gone/shop/.worktrees/ann/fix/src", "/gone/shop"),
        ("/gone/shop/.claude/worktrees/fix", "/gone/shop"),
        ("/gone/shop__worktrees/fix/.worktrees/3", "/gone/shop"),
        ("/gone/shop.worktrees/fix", "/gone/shop"),
        ("C:\\dev\\shop\\.worktrees\\3", "C:\\dev\\shop"),
        ("/gone/.codex/worktrees/1a2b/shop/src", "/gone/.codex/worktrees/1a2b/shop"),
        ("/gone/conductor/workspaces/shop/oslo", "/gone/conductor/workspaces/shop"),
        ("/Users/ann/.worktrees/shop", "/Users/ann/.worktrees/shop"),
        ("/gone/worktrees/shop", "/gone/worktrees/shop"),
    ],
)
def test_a_missing_worktree_is_placed_by_its_path(home, folder, root):
    assert ProjectFinder(home).root_at(folder) == root


def test_what_is_on_disk_outweighs_a_path(home):
    finder = ProjectFinder(home)
    repository("shop/.worktrees/vendored", REMOTE)
    for folder in ("shop/.worktrees/vendored", "shop/.worktrees/3"):  # `shop` is no repository
        assert finder.root_at(str(home / folder)) == str(home.resolve() / folder)
    repository("blog", REMOTE)
    git("-C", "blog", "worktree", "add", "../conductor/workspaces/site/oslo")
    gone = home / "conductor/workspaces/site/lima"
    assert finder.root_at(str(gone)) == str(home.resolve() / "blog")


@pytest.mark.parametrize(
    "url",
    [
        REMOTE,
        "ssh://git@example.test:22/team/shop.git/",
        "https://dev:p@ss@Example.test/Team/shop",
        "git://example.test/team/shop.git",
    ],
)
def test_the_spellings_of_a_remote_are_equal(url):
    assert normalised_remote(url) == "example.test/team/shop"


@pytest.mark.parametrize(
    ("url", "joins"),
    [(None, True), ("https://example.test/..git", True), ("git@example.test:blog", False)],
)
def test_a_deleted_clone_is_placed_by_any_of_its_sessions(home, url, joins):
    repository("shop", REMOTE)
    uuid = "c0de0000-0000-7000-8000-00000000000{}".format
    work_in(home, "silent", "gone")
    work_in(home, uuid(1), "gone__worktrees/a", 1, CodexSession, git={"repository_url": REMOTE})
    found = {session.id for session in asc.list_sessions(project="shop")}
    assert found == {"silent", uuid(1)}
    work_in(home, uuid(2), "gone", 2, CodexSession, git={"repository_url": url})
    assert (uuid(2) in {session.id for session in asc.list_sessions(project="shop")}) == joins


def test_a_relative_remote_joins_nothing():
    assert normalised_remote("../upstream") is None


def test_worktrees_share_a_project_and_keep_their_branches(home):
    git("init", "-b", "main", "shop")
    git("-C", "shop", "commit", "--allow-empty", "-m", "Start")
    git("-C", "shop", "worktree", "add", "-b", "fix/cart", "../beside")
    git("-C", "shop", "worktree", "add", "--detach", "../detached")
    folders = [home / "shop/gone/since", home / "beside", home / "detached"]
    assert set(map(repository_of, folders)) == {str((home / "shop").resolve())}
    assert list(map(branch_of, folders)) == ["main", "fix/cart", None]


def test_a_dotfiles_repository_is_not_every_project(home):
    (home / ".git").mkdir()
    assert repository_of(home / "notes", home) == str(home.resolve() / "notes")


def test_a_folder_from_another_machine_is_its_own_project():
    assert repository_of("C:\\dev\\shop\\") == "C:\\dev\\shop"
    assert branch_of("C:\\dev\\shop") is None


@pytest.mark.parametrize("folder", ["shop", "copy", "shop-deleted", "copy-deleted/src"])
def test_the_deleted_worktrees_of_every_clone_belong(cli, home, folder):
    uids = set()
    for name in ("shop", "copy"):
        repository(name, REMOTE)
        git("-C", name, "worktree", "add", f"../{name}-deleted")
        shutil.rmtree(home / f"{name}-deleted")
        uids.add(work_in(home, f"{name}1", name).uid)
    cli("memory", "learn")  # so that later the worktrees are learned without their repositories
    for name in ("shop", "copy"):
        uids.add(work_in(home, f"{name}2", f"{name}-deleted", 1).uid)
    cli("memory", "learn")
    for command in (
        ["list"],
        ["search", "hand"],
        ["activity", "--since", "all"],
        ["gate", "replay"],
        ["archive"],
        ["memory", "list"],
        ["timeline", "cart.py"],
        ["inject"],
    ):
        assert uids_in(cli(*command, "--project", folder, "--format", "json").out) == uids, command
    with asc.open_memory() as memory:
        memory.forget(project=folder)
        assert not memory.facts(all_projects=True)


def test_a_removed_worktree_of_codex_stands_for_its_repository(home, ours):
    listed = asc.list_sessions(project=".codex/worktrees/1a2b/shop")
    assert {session.uid for session in listed} == set(ours)


@pytest.mark.parametrize("state", ["live", "deleted", "removed"])
@pytest.mark.parametrize(
    "worktree",
    [
        "shop/.worktrees/old",
        "shop/.worktrees/ann/fix",
        "shop/.claude/worktrees/old",
        "shop__worktrees/old",
        "shop.worktrees/old",
    ],
)
def test_a_file_has_one_name_in_every_worktree(home, worktree, state):
    repository("shop", REMOTE)
    (home / "shop/src").mkdir()
    git("-C", "shop", "worktree", "add", home / worktree)
    (home / worktree / "src").mkdir()
    if state == "deleted":
        shutil.rmtree(home / worktree)
    elif state == "removed":
        git("-C", "shop", "worktree", "remove", home / worktree)
    uids = set()
    for number, folder in enumerate(["shop", worktree, f"{worktree}/src", "shop"]):
        session = ClaudeSession(home, f"s{number}", home / folder, START + timedelta(hours=number))
        session.prompt("Go on.")
        session.edit(str(home / (worktree if number else "shop") / "src/cart.py"))
        uids.add(session.uid)
    for name in ("src/cart.py", str(home / worktree / "src/cart.py")):
        events = asc.timeline(name, project="shop").events
        assert {ref.session_uid for event in events for ref in event.source_refs} == uids


def test_a_file_in_a_folder_that_only_a_removed_worktree_had_keeps_the_folder(home):
    repository("shop", REMOTE)
    root, top = str(home.resolve() / "shop"), str(home.resolve() / "shop/.worktrees/old")
    assert worktree_holding(f"{top}/new/cart.py", root, is_file=True) == top


def coord(cli, monkeypatch, folder, *words, code=0):
    monkeypatch.chdir(folder)
    return cli("coord", *words, "--session", f"claude:{folder.name}", code=code)


def test_clones_share_a_board_that_outlasts_the_first(cli, home, monkeypatch):
    for name, remote in {"shop": REMOTE, "copy": REMOTE, "blog": "git@example.test:blog"}.items():
        repository(name, remote)
        work_in(home, name, name)
    coord(cli, monkeypatch, home / "shop", "claim", "cart.py")
    coord(cli, monkeypatch, home / "shop", "task", "add", "Time the search")
    assert "claude:shop" in coord(cli, monkeypatch, home / "copy", "claim", "cart.py", code=1).err
    assert "cart.py" not in coord(cli, monkeypatch, home / "blog", "status").out
    shutil.rmtree(home / "shop")
    assert "Time the search" in coord(cli, monkeypatch, home / "copy", "task", "list").out


def test_boards_of_version_1_stay_whole_and_a_new_clone_joins_one(cli, home, monkeypatch):
    for name in ("first", "second", "third"):
        repository(home / name, f"git@example.test:{name}")
        work_in(home, name, name)
        if name != "third":
            coord(cli, monkeypatch, home / name, "task", "add", f"Task of the {name}")
        git("-C", home / name, "remote", "set-url", "origin", REMOTE)
    with closing(sqlite3.connect(next(home.rglob("coord.db")))) as db:
        db.executescript("DROP TABLE remotes; PRAGMA user_version = 1")
    for words in (["status"], ["claim", "cart.py", "--takeover"]):  # only the second upgrades it
        for name, owner in {"third": "first", "second": "second", "first": "first"}.items():
            coord(cli, monkeypatch, home / name, *words)
            assert f"Task of the {owner}" in coord(cli, monkeypatch, home / name, "status").out


def test_a_copilot_session_whose_folder_has_gone_belongs_to_the_repository_it_recorded(cli, home):
    repository("shop", REMOTE)
    context = {
        "cwd": str(home / "gone"),
        "repository": "team/shop",
        "repositoryHost": "example.test",
    }
    write_lines(
        home / ".copilot/session-state/s1/events.jsonl",
        {"type": "session.start", "data": {"sessionId": "s1", "context": context}},
        {"type": "user.message", "data": {"content": "Add tides"}},
    )
    assert "Add tides" in cli("list", "--project", "shop").out
