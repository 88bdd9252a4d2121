import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime, timedelta
from pathlib import Path

import jsonschema
import pytest

from agent_session_context.features.coord.api import take_status
from agent_session_context.system.environment import Environment, Home
from scripts.generate_docs import schemas
from tests.support.cli import modules_loaded_by
from tests.support.secrets import KEY
from tests.support.sessions import ClaudeSession, CodexSession

VERSION_1 = Path(__file__).with_name("version-1.db")


def minutes_ago(count):
    return datetime.now(UTC) - timedelta(minutes=count)


def roster(cli):
    sessions = cli.json("coord", "status")["sessions"]
    return {s["uid"]: (s["branch"], s["last_prompt"], s["files"]) for s in sessions}


def test_the_roster_shows_branch_prompt_and_files(ann, bob, worktree, cli):
    bob.folder = worktree
    ann.prompt("Mend the cart")
    ann.edit("src/cart.py")
    bob.prompt("Add tax")
    assert roster(cli) == {
        ann.uid: ("main", "Mend the cart", ["src/cart.py"]),
        bob.uid: ("tax", "Add tax", []),
    }


@pytest.mark.parametrize("writer", [ClaudeSession, CodexSession])
def test_a_session_with_no_hook_is_found_by_its_transcript(cli, home, project, database, writer):
    def session(digit, folder, minutes):
        session_id = f"{digit * 8}-0000-4000-8000-000000000001"
        made = writer(home, session_id, cwd=folder, start=minutes_ago(minutes))
        made.prompt(f"Log in with {KEY}")
        made.edit("cart.py")
        return made

    here = session("1", project, 5)
    session("2", project, 45)
    session("3", home / "blog", 5)
    ((uid, (branch, prompt, files)),) = roster(cli).items()
    assert (uid, branch, files) == (here.uid, "main", ["cart.py"])
    assert prompt.startswith("Log in with [REDACTED")
    assert not database.exists()


def test_an_ended_session_is_gone_though_its_transcript_is_fresh(ann, cli, home, project):
    session = ClaudeSession(home, cwd=project, start=minutes_ago(1))
    session.prompt("Add tax")
    ann.uid, ann.transcript = session.uid, str(session.path)
    ann.end()
    session.reply("Goodbye.")
    assert roster(cli) == {}
    ann.hook("SessionStart", source="resume")
    assert list(roster(cli)) == [ann.uid]


def test_a_crowded_board_fits_the_screen(ann):
    ann.prompt("価格 " * 200)
    ann("claim", *(f"{'deep/' * 30}{number}" for number in range(40)))
    for _ in range(12):
        ann("task", "add", "word " * 150)
    lines = ann("status").out.splitlines()[1:]
    assert len(lines) < 35
    assert max(map(len, lines)) <= 80
    assert "8 of 12" in "".join(lines)


def test_sessions_whose_ids_begin_alike_are_told_apart(cli):
    for end in "12":
        cli("coord", "status", "--session", f"codex:01a23c5e-8d2{end}-7b43-a1f6-90c4e7d25b18")
    shown = cli("coord", "status").out
    assert "codex:01a23c5e-8d21 " in shown
    assert "codex:01a23c5e-8d22 " in shown


def test_status_works_when_the_variables_clash(cli, monkeypatch):
    monkeypatch.setenv("CLAUDE_CODE_SESSION_ID", "a")
    monkeypatch.setenv("CODEX_THREAD_ID", "b")
    assert cli.json("coord", "status")["session_uid"] is None
    assert "different agents" in cli("coord", "claim", "x", code=1).err


@pytest.mark.skipif(os.name == "nt" or os.getuid() == 0, reason="needs permissions that bind")
def test_in_a_read_only_folder_status_works_and_claim_names_its_tool(ann, bob, database):
    ann("claim", "deploy")
    database.chmod(0o400)
    database.parent.chmod(0o500)
    try:
        assert bob.json("status")["claims"][0]["holder"] == ann.uid
        error = bob("claim", "docs", code=1).err
    finally:
        database.parent.chmod(0o700)
    assert "cannot write" in error
    assert "coord_claim" in error


@pytest.mark.parametrize("fault", ["damaged", "upgrade it"])
def test_a_database_that_cannot_be_used_is_reported_and_kept(ann, database, fault):
    ann("claim", "deploy")
    if fault == "damaged":
        database.write_bytes(b"not a database" * 100)
    else:
        with closing(sqlite3.connect(database)) as db:
            db.execute("PRAGMA user_version = 99")
    before = database.read_bytes()
    assert fault in ann("status", code=3).err
    assert fault in ann("claim", "docs", code=1).err
    assert database.read_bytes() == before


def test_a_database_of_version_1_still_opens(home, database):
    database.parent.mkdir()
    shutil.copy(VERSION_1, database)
    clock = datetime(2026, 12, 3, 17, tzinfo=UTC)
    status = take_status(
        Environment((Home(home),), os.environ, Path("/home/dev/shop"), clock), None
    )
    assert [claim.name for claim in status.claims] == ["migrations/**", "shop/coupons.py"]
    assert [task.state for task in status.tasks] == ["open", "taken"]
    assert [finding.severity for finding in status.findings] == ["high"]
    assert status.sessions[1].files == ("shop/search.py",)


def test_the_demo_has_something_to_show_in_the_published_shapes(cli, home):
    published = schemas()
    for name, key, *command in (
        ("coord-status", "sessions", "status"),
        ("claims", "claims", "claim", "deploy", "--session", "pi:cy"),
        ("findings", "findings", "finding", "list"),
        ("tasks", "tasks", "task", "list"),
    ):
        printed = cli.json("--demo", "coord", *command)
        assert printed[key]
        jsonschema.validate(printed, published[name])
    assert not (home / "data").exists()


def test_status_loads_nothing_heavy():
    assert not {"pydantic", "yaml", "rich", "mcp"} & modules_loaded_by("coord", "status")
