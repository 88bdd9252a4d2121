"""A session from Windows is read by Windows' rules for paths, on any machine."""

import pytest

from agent_session_context import inject
from agent_session_context.text.paths import sqlite_uri
from tests.support.sessions import ClaudeSession

PROJECT = r"C:\Users\Dev\Shop"


def session(home, number=1):
    talk = ClaudeSession(home, f"c1a0de00-0000-4000-8000-{number:012}", cwd=PROJECT)
    talk.prompt("Round the prices")
    return talk


@pytest.fixture
def edits(home):
    talk = session(home)
    for path in (rf"{PROJECT}\src\cart.ts", "c:/users/dev/shop/src/tax.ts", r"D:\notes\todo.md"):
        call = talk.call("Edit", file_path=path, old_string="a", new_string="b")
        talk.result(call, "The file has been updated.")
    talk.shell("cd /c/Users/Dev/Shop/src && sed -i s/a/b/ cart.ts")
    return talk


@pytest.mark.parametrize(
    ("name", "count"),
    [
        ("src/cart.ts", 2),
        (r"src\cart.ts", 2),
        (r"SRC\Cart.ts", 2),
        ("cart.ts", 2),
        (r"c:\users\dev\shop\src\cart.ts", 2),
        ("src\\", 3),
        (r"D:\notes\todo.md", 1),
        (r"lib\cart.ts", 0),
    ],
)
def test_timeline_takes_either_separator(cli, edits, name, count):
    cli("memory", "learn", "--project", PROJECT)
    events = cli.json("timeline", name, "--project", PROJECT, code=None)["events"]
    assert [event["kind"] for event in events].count("file") == count


@pytest.mark.parametrize("command", [["show"], ["handoff"], ["export", "--format", "markdown"]])
def test_views_name_files_from_the_project(cli, edits, command):
    text = cli(*command, edits.uid).out
    assert "tax.ts" in text
    assert r"shop\src\tax.ts" not in text


def test_a_digest_names_files_from_the_project(cli, edits):
    text = cli("digest", "--since", "all", "--format", "json").out
    assert '"src/cart.ts"' in text
    assert '"src/tax.ts"' in text
    assert "todo.md" not in text


@pytest.mark.parametrize("project", ["c:/users/dev/shop", "C:\\Users\\Dev\\Shop\\"])
def test_a_project_is_found_however_it_is_written(cli, edits, project):
    assert edits.uid in cli("list", "--project", project, "--format", "json").out


def test_commands_are_learned_from_the_project(cli, home):
    folders = [r'cd "C:\Users\Dev\Shop\web" &&', "cd /c/Users/Dev/Shop/web &&"]
    folders += [r"Set-Location C:\Users\Dev\Shop\web;", r"cd .\web;"]
    for number, start in enumerate(folders):
        talk = session(home, number)
        talk.shell(f"{start} pnpm test")
        talk.shell(r"cd D:\other; cargo test")
    cli("memory", "learn", "--project", PROJECT)
    items = [item for item in inject(project=PROJECT).items if item.section == "commands"]
    assert [(item.text, item.sessions) for item in items] == [("cd web && pnpm test", 4)]


def test_the_latest_session_is_told_by_files_of_the_project(cli, edits):
    edits.prompt("Never edit the changelog.")
    cli("memory", "learn", "--project", PROJECT)
    (latest,) = (item for item in inject(project=PROJECT).items if item.section == "handoff")
    assert "last edited cart.ts and tax.ts;" in latest.text


@pytest.mark.parametrize(
    ("path", "uri"),
    [
        (r"C:\Data\100%.db", "file:///C:/Data/100%25.db?mode=ro"),
        (r"\\nas\dev\a.db", "file:////nas/dev/a.db?mode=ro"),
        (r"/data/a\b?#.db", r"file:///data/a\b%3f%23.db?mode=ro"),
    ],
)
def test_a_database_on_a_share_is_named_without_a_host(path, uri):
    assert sqlite_uri(path) == uri
