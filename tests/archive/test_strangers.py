"""What is pulled is a stranger's input, and a colleague's words are not the user's."""

import json
import os
import shutil
import sqlite3
from contextlib import closing
from itertools import product

import pytest

from agent_session_context.readers.storage.compression import zstd
from agent_session_context.system.agents import AGENTS
from tests.archive.computers import forge
from tests.support.recordings import RECORDINGS
from tests.support.sessions import CodexSession

RULE = "Always use pnpm in this repository, never npm."
REMOTE = "git@example.com:acme/shop.git"


def facts(computer):
    return " ".join(f["text"] for f in computer.json("memory", "list", "--all-projects")["facts"])


def moved_to(path):
    def change(record):
        copy = record["copies"][0]
        copy["path"] = copy["files"][0]["path"] = path

    return change


def in_copy(**fields):
    return lambda record: record["copies"][0].update(fields)


def in_file(**fields):
    return lambda record: record["copies"][0]["files"][0].update(fields)


def in_session(**fields):
    return lambda record: record["copies"][0]["session"].update(fields)


BOMB = bytes(40 << 20)
OUTSIDE = (
    "../../x.jsonl",
    "/etc/x.jsonl",
    "a/../../x",
    "a\\..\\x",
    "C:/x",
    "a//b",
    "a\0",
    "\ud800",
)


@pytest.mark.parametrize(
    ("change", "content", "reason"),
    [
        *((moved_to(path), None, "outside its place") for path in OUTSIDE),
        (lambda record: record.update(agent="../.."), None, "agent"),
        (lambda record: record.update(id="../../x"), None, "its id"),
        (lambda record: record.update(version=2), None, "upgrade"),
        (lambda record: record.update(copies=[]), None, "damaged"),
        (lambda record: record.update(copies=record["copies"] * 101), None, "copies"),
        (lambda record: record.update(padding="x" * (17 << 20)), None, "larger"),
        (in_copy(path="other.jsonl"), None, "main one"),
        (in_copy(stamp=[1e18, 1]), None, "cannot be"),
        (in_session(updated_at="9999-12-31T23:59:59-10:00"), None, "cannot be"),
        (in_session(title="x" * 5000), None, "characters"),
        (in_file(sha256="../" * 20 + "abcd"), None, "damaged"),
        (in_file(sha256="0" * 64), None, "missing"),
        (in_file(size=1 << 50), None, "would unpack"),
        (in_file(), lambda: BOMB, "would unpack"),
        (in_file(size=100), lambda: BOMB, "hash"),
        (in_file(size=100), lambda: os.urandom(2 << 20), "larger"),
        (moved_to("a.jsonl.zst"), lambda: zstd.compress(BOMB), "would unpack"),
    ],
)
def test_a_bad_record_is_refused_and_costs_no_other(computer, desk, place, change, content, reason):
    good, bad = computer("good"), computer("bad")
    kept, _ = good.session("one"), bad.session("two")
    good.push(place)
    bad.push(place)
    forge(place, "bad", change, content and content())
    [failure] = desk.pull(place, code=3)["failures"]
    assert reason in failure["message"]
    assert desk.listed() == {kept.uid: "good"}
    assert len(list(desk.data.rglob("*.zst"))) == 1


def test_a_changed_record_is_refused_and_the_earlier_copy_stays(laptop, desk, place):
    session = laptop.session("one")
    laptop.push(place)
    desk.pull(place)
    session.prompt("two")
    laptop.push(place)
    [record] = place.glob("*/records/*.2.*")
    record.write_text(record.read_text().replace('"one"', '"won"'))
    assert "hash" in desk.pull(place, code=3)["failures"][0]["message"]
    assert desk.prompts(session.uid) == ["one"]


def test_a_later_layout_is_named_and_odd_files_are_passed_over(laptop, desk, place):
    session = laptop.session("one")
    laptop.push(place)
    for name in ("next.archive-2", ".hidden.archive-1", "notes", "laptop.archive-1/records/x.json"):
        (place / name).mkdir()
    [failure] = desk.pull(place, code=3)["failures"]
    assert "layout 2" in failure["message"]
    assert desk.listed() == {session.uid: "laptop"}


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="it has no pipes")
def test_a_pipe_in_place_of_a_file_is_not_opened(laptop, desk, place):
    laptop.session("one")
    laptop.push(place)
    [blob] = place.rglob("*.zst")
    blob.unlink()
    os.mkfifo(blob)
    assert "missing" in desk.pull(place, code=3)["failures"][0]["message"]


def test_a_record_cannot_lead_to_a_file_of_this_machine(laptop, desk, place):
    session = laptop.session("theirs")
    private = desk.session("private", session_id=session.id)
    hidden = desk.home / "elsewhere"
    hidden.mkdir()
    shutil.move(desk.home / ".claude", hidden)
    laptop.push(place)
    forge(place, "laptop", in_copy(root=str(hidden)))
    desk.pull(place)
    assert desk.prompts(private.uid) == ["theirs"]
    assert str(hidden) not in next(desk.data.rglob("manifest.json")).read_text()


def test_a_database_whose_table_is_an_endless_view_is_not_read(laptop, desk, place):
    recording = next(r for r in RECORDINGS.values() if r.uid.startswith("opencode:"))
    shutil.copytree(recording.home, laptop.home, dirs_exist_ok=True)
    laptop.push(place)
    for path in place.glob("*/records/*"):
        record = json.loads(path.read_text())
        if f"opencode:{record['id']}" == recording.uid:
            blob = next(place.rglob(record["copies"][0]["files"][0]["sha256"] + ".zst"))
        else:
            path.unlink()
    with closing(sqlite3.connect(":memory:")) as database:
        database.deserialize(zstd.decompress(blob.read_bytes()))
        database.executescript(
            "ALTER TABLE message RENAME TO kept; CREATE VIEW message AS WITH RECURSIVE n(i) AS "
            "(SELECT 1 UNION ALL SELECT i + 1 FROM n) SELECT kept.* FROM kept, n WHERE i < 0"
        )
        forge(place, "laptop", in_file(), database.serialize())
    desk.pull(place)
    assert "cannot read" in desk("show", recording.uid, code=1).err


def test_a_colleague_cannot_replace_a_session_by_its_id(laptop, desk, place):
    own = desk.session("mine")
    laptop.session("forged", "and longer", days=1, session_id=own.id)
    laptop.push(place)
    desk.pull(place)
    assert (desk.prompts(own.uid), desk.listed()) == (["mine"], {own.uid: None})


def test_memory_learns_only_from_machines_that_the_user_calls_their_own(laptop, desk, place):
    session = laptop.session(RULE)
    laptop.push(place)
    forge(place, "laptop", lambda record: record.update(own=True, foreign=False))
    desk.pull(place)
    desk("memory", "learn")
    assert "--mine laptop" in desk("memory", "learn", session.uid, code=1).err
    path = desk.json("show", session.uid)["session"]["path"]
    assert "--mine laptop" in desk("memory", "learn", path, code=1).err
    assert "pnpm" not in desk("memory", "learn", "--using", "claude", "--dry-run").out
    assert "pnpm" not in facts(desk)

    assert desk.pull(place, "--mine", "laptop")["machines"] == {"laptop": True}
    assert desk.pull(place)["machines"] == {"laptop": True}
    desk("memory", "learn")
    assert "pnpm" in facts(desk)
    assert desk.pull(place, "--not-mine", "laptop")["machines"] == {"laptop": False}
    assert "it has: laptop" in desk("archive", "pull", place, "--mine", "lap", code=1).err


def test_the_same_name_at_another_place_is_not_the_users(computer, laptop, desk, place, tmp_path):
    laptop.session("one")
    laptop.push(place)
    desk.pull(place, "--mine", "laptop")
    other = computer("other")
    other.session(RULE)
    other.push(tmp_path / "team", "--machine", "laptop")
    assert desk.pull(tmp_path / "team")["machines"] == {"laptop": False}
    desk("memory", "learn")
    assert "pnpm" not in facts(desk)


def test_latest_and_digest_are_the_users_and_current_is_this_machines(laptop, desk, place):
    here, there = desk.session("Mend the basket"), laptop.session("Paint the shed", days=1)
    laptop.push(place)

    def seen(*options):
        latest, current = (desk.json("show", name)["session"] for name in ("latest", "--current"))
        digest = desk("digest", "--since", "2026-11-01", *options).out
        return latest["uid"], current["uid"], "shed" in digest

    desk.pull(place)
    assert seen() == (here.uid, here.uid, False)
    assert seen("--everyone") == (here.uid, here.uid, True)
    desk.pull(place, "--mine", "laptop")
    assert seen() == (there.uid, here.uid, True)


def test_a_digest_keeps_each_machines_work_apart(laptop, desk, place):
    here, there = desk.session("Mend the basket"), laptop.session("Paint the shed")
    laptop.push(place)
    desk.pull(place)
    digest = ("digest", "--since", "2026-11-01", "--everyone")
    [day] = desk.json(*digest)["days"]
    found = {b["machine"]: b["sessions"] for p in day["projects"] for b in p["branches"]}
    assert found == {None: [here.uid], "laptop": [there.uid]}
    for format in ("text", "markdown"):
        assert desk(*digest, "-f", format).out.count("on laptop, a colleague") == 1


def test_blame_names_the_machine_and_gives_no_colleagues_work_to_the_user(laptop, desk, place):
    own = CodexSession(desk.home)
    own.prompt("Mend the basket")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": own.id, "depth": 1}}}
    theirs = CodexSession(laptop.home, "c0de0000-0000-7000-8000-000000000002", source=source)
    theirs.prompt("Paint the shed")
    theirs.shell("gh pr create --fill", address := "https://example.com/acme/shop/pull/7")
    laptop.push(place)
    desk.pull(place)
    [found] = desk.json("blame", address)["sessions"]
    assert (found["uid"], found["machine"], found["foreign"]) == (theirs.uid, "laptop", True)
    for format in ("text", "markdown"):
        assert "on laptop, a colleague" in desk("blame", address, "-f", format).out


def test_the_remote_is_pushed_without_credentials_and_outlasts_the_checkout(laptop, desk, place):
    theirs = laptop.clone("work/shop", "https://ana:hunter2@example.com/acme/shop")
    session = laptop.session(RULE, cwd=theirs / "web")
    laptop.push(place)
    desk.pull(place)
    shutil.rmtree(theirs)
    session.prompt("Thanks")
    laptop.push(place)
    desk.pull(place)
    assert desk.listed("--project", desk.clone("store", REMOTE)) == {session.uid: "laptop"}
    assert not any(b"hunter2" in path.read_bytes() for path in place.rglob("*.json"))


def test_pulled_sessions_belong_to_the_clone_and_not_to_a_namesake(laptop, desk, place):
    theirs = laptop.clone("work/shop", "https://example.com/acme/shop")
    session = laptop.session(RULE, cwd=theirs / "web")
    laptop.push(place)
    shutil.rmtree(theirs)
    unrelated = laptop.clone("work/shop", "https://example.com/other/shop")  # at the same path
    desk.pull(place, "--mine", "laptop")
    assert desk.listed("--project", unrelated) == {}
    desk("memory", "learn")
    assert "pnpm" not in facts(desk)

    desk.cwd = desk.clone("store", REMOTE)
    assert desk.listed("--project", ".") == {session.uid: "laptop"}
    assert " store " in desk("list").out
    desk("memory", "learn")
    assert "pnpm" in desk("memory", "list").out


def test_only_a_session_of_the_users_own_is_restored(laptop, desk, place):
    session = laptop.session("one")
    laptop.push(place)
    desk.pull(place)
    assert "--mine laptop" in desk("archive", "restore", session.uid, code=1).err
    assert "handoff" in desk("resume", session.uid, code=1).err
    desk.pull(place, "--mine", "laptop")
    assert "archive restore" in desk("resume", session.uid, code=1).err
    desk("archive", "restore", session.uid)
    restored = desk.home / session.path.relative_to(laptop.home)
    assert restored.read_bytes() == session.path.read_bytes()
    assert desk.listed() == {session.uid: None}
    assert "warning" not in desk("show", session.uid).err


@pytest.mark.parametrize("path", [".bashrc", ".claude/settings.json", ".claude/projects/x/a.md"])
def test_a_restore_plants_no_other_file(laptop, desk, place, path):
    def planted(record):
        files = record["copies"][0]["files"]
        files.append({**files[0], "path": path})

    session = laptop.session("one")
    laptop.push(place)
    forge(place, "laptop", planted)
    desk.pull(place, "--mine", "laptop")
    desk("archive", "restore", session.uid, code=None)
    assert not (desk.home / path).exists()


@pytest.mark.parametrize("agent", [agent.name for agent in AGENTS])
def test_a_record_that_lies_about_its_files_breaks_no_command(laptop, desk, place, agent):
    laptop.session("Feed the walrus")
    laptop.push(place)
    for form, path in product(("jsonl", "json", "sqlite"), ("a", "b/c/d/e.json")):

        def lie(record, form=form, path=path):
            record.update(agent=agent, id=f"{form}-{path[0]}")
            moved_to(path)(record)
            in_session(format=form, project_path="", parent_uid="x")(record)
            in_copy(subagents=[record["id"], "../x"])(record)

        forge(place, "laptop", lie)
        [pulled] = desk.pull(place, "--mine", "laptop")["copied"]
        for command in ("show", "handoff", "archive restore"):
            assert desk(*command.split(), pulled["uid"], code=None).code in (0, 1, 3)
    for line in ("list", "search walrus", "activity --since all", "memory learn", "digest 9999d"):
        assert desk(*line.split(), code=None).code in (0, 3)


@pytest.mark.parametrize("remote", [REMOTE, None])
def test_a_project_that_was_only_pulled_has_its_name(laptop, desk, place, remote):
    folder = laptop.clone("checkout", remote) if remote else laptop.home / "shop"
    session = laptop.session("Paint the kayak", cwd=folder)
    laptop.session("Paint the canoe", cwd=laptop.home / "boats")
    laptop.push(place)
    shutil.rmtree(laptop.home)
    desk.pull(place)
    desk.cwd = desk.clone("blog", "git@example.com:acme/blog.git")

    assert desk.listed("--project", "shop") == {session.uid: "laptop"}
    assert len(desk.json("search", "paint", "--project", "shop")["hits"]) == 1
    digest = ("digest", "--since", "all", "--project", "shop")
    assert "only with --everyone" in desk(*digest).err
    assert "kayak" in desk(*digest, "--everyone").out
    assert "no work is recorded on" in desk(*digest, "--everyone", "--branch", "other").err
    if remote:
        assert "clone it" in desk("memory", "add", "Be brief.", "--project", "shop", code=1).err


def test_pulled_namesakes_are_told_apart_and_never_hide_a_project_here(laptop, desk, place):
    first = laptop.session("one", cwd=laptop.clone("a", REMOTE))
    laptop.session("two", cwd=laptop.clone("b", "git@example.com:rival/shop.git"))
    laptop.push(place)
    shutil.rmtree(laptop.home)
    desk.pull(place)

    assert "\n  example.com/acme/shop\n" in desk("list", "--project", "shop", code=1).err
    assert list(desk.listed("--project", "example.com/acme/shop")) == [first.uid]
    own = desk.session("three", cwd=desk.home / "work" / "shop")
    assert list(desk.listed("--project", "shop")) == [own.uid]
