"""Pushing and pulling through a folder."""

import json
import os
import shutil
import signal
import stat
import subprocess
import sys
from itertools import product
from pathlib import Path

import pytest

import agent_session_context as asc
from agent_session_context.system.places import Folder
from tests.archive.computers import KILLED
from tests.support.cli import COMMAND, modules_loaded_by
from tests.support.recordings import RECORDINGS, fingerprint

SECRET = "hunter2/Zx9"


def test_a_pulled_session_reads_the_same_and_names_its_machine(laptop, desk, place):
    session, own = laptop.session("Rename the walrus module"), desk.session("Tidy up")
    assert [one["uid"] for one in laptop.push(place)["copied"]] == [session.uid]
    assert desk.pull(place)["machines"] == {"laptop": False}

    assert desk.jsonl("prompts", session.uid) == laptop.jsonl("prompts", session.uid)
    assert desk.listed() == {session.uid: "laptop", own.uid: None}
    assert "MACHINE" in desk("list").out
    assert "MACHINE" not in laptop("list").out
    assert "laptop, a colleague's" in desk("show", session.uid).out
    assert "a colleague's" in desk("handoff", session.uid).out
    assert "from laptop" in desk("archive", "list").out
    assert "on laptop" in desk("search", "walrus").out
    desk("index")
    for mode in ((), ("--exact",)):
        [hit] = desk.json("search", "walrus", *mode)["hits"]
        assert hit["machine"] == "laptop"
    opened = desk("inspect", f"{session.uid}/message:1/part:1").out
    assert "walrus" in opened
    assert "on laptop, a colleague's" in opened
    assert "from laptop" in desk("resume", session.uid, code=1).err
    assert "With 1 session from laptop." in desk("activity", "--since", "all").out
    accounts = desk.json("activity", "--since", "all")["sessions"]
    assert {one["uid"]: one["machine"] for one in accounts} == desk.listed()
    assert desk.prompts(desk.json("show", session.uid)["session"]["path"])


def test_every_recording_reads_the_same_on_another_machine(computer, place):
    desk, read = computer("desk"), set()
    for number, recording in enumerate(RECORDINGS.values()):
        if (agent := recording.uid.partition(":")[0]) in read:
            continue
        read.add(agent)
        there = computer(f"m{number}")
        shutil.copytree(recording.home, there.home, dirs_exist_ok=True)
        there.push(place, code=None)
        desk.pull(place)
        assert desk.jsonl("prompts", recording.uid, code=None) == there.jsonl(
            "prompts", recording.uid, code=None
        )
    assert len(read) > 10


def test_only_what_is_new_is_sent_and_nothing_there_changes(laptop, desk, place):
    growing, _ = laptop.session("one"), laptop.session("other")
    laptop.push(place)
    desk.pull(place)
    before = {path: path.read_bytes() for path in place.rglob("*") if path.is_file()}
    assert (laptop.push(place)["copied"], desk.pull(place)["copied"]) == ([], [])

    growing.prompt("two")
    assert [one["uid"] for one in laptop.push(place)["copied"]] == [growing.uid]
    assert [one["uid"] for one in desk.pull(place)["copied"]] == [growing.uid]
    assert desk.prompts(growing.uid) == ["one", "two"]
    assert all(path.read_bytes() == content for path, content in before.items())
    assert {len(one["copies"]) for one in desk.json("archive", "list")["sessions"]} == {1}


def test_the_search_index_follows_a_session_that_is_pulled_again(laptop, desk, place):
    session = laptop.session("Feed the walrus")
    for _ in range(2):
        laptop.push(place)
        assert desk.pull(place)["copied"]
        assert len(desk.json("search", "walrus")["hits"]) == 1
        desk("index")
        laptop("archive", "remove", session.uid, "--yes")  # so it is archived anew, unchanged


def test_a_later_push_cannot_take_away_what_was_pulled(laptop, desk, place):
    session = laptop.session("one", "two")
    laptop.push(place)
    desk.pull(place)
    laptop("archive", "remove", session.uid, "--yes")
    session.path.write_bytes(session.path.read_bytes().splitlines(keepends=True)[0])
    laptop.push(place)
    assert len(desk.pull(place)["copied"]) == 1
    assert desk.prompts(session.uid) == ["one", "two"]


def test_all_copies_of_a_session_that_shrank_are_pulled(laptop, desk, place):
    session = laptop.session("one", "two")
    laptop("archive")
    session.path.write_bytes(session.path.read_bytes().splitlines(keepends=True)[0])
    laptop.push(place)
    desk.pull(place)
    assert desk.prompts(session.uid) == ["one", "two"]
    assert len(desk.json("archive", "list")["sessions"][0]["copies"]) == 2


def test_pulling_back_duplicates_nothing(laptop, place):
    session = laptop.session("one")
    laptop.push(place)
    session.prompt("two")
    assert laptop.pull(place)["copied"] == []
    shutil.rmtree(laptop.data)  # so that it no longer knows its own name
    assert len(laptop.pull(place, "--mine", "laptop")["copied"]) == 1
    assert laptop.listed() == {session.uid: None}
    assert "warning" not in laptop("show", session.uid).err
    laptop.lose_stores()
    assert laptop.prompts(session.uid) == ["one"]


def test_pulled_sessions_are_not_sent_on_and_filters_hold(laptop, desk, place, tmp_path):
    laptop.session("theirs")
    laptop.push(place)
    desk.pull(place, "--mine", "laptop")
    shared, _ = desk.session("work"), desk.session("private", cwd="/home/dev/diary")
    desk("archive")
    sent = desk.push(tmp_path / "team", "--project", shared.cwd)["copied"]
    assert [one["uid"] for one in sent] == [shared.uid]


def test_a_machine_keeps_its_name(laptop, desk, place):
    laptop.session("one")
    first, again = (laptop.json("archive", "push", place, "--yes") for _ in range(2))
    assert (again["machines"], again["copied"]) == (first["machines"], [])
    assert desk.json("archive", "push", place, "--yes")["machines"] != first["machines"]
    assert "cannot name" in laptop("archive", "push", place, "-y", "--machine", "../x", code=1).err


def test_a_push_says_what_it_holds_and_asks(laptop, place, monkeypatch):
    laptop.session("one")
    refused = laptop("archive", "push", place, code=2).err
    assert "secrets included" in refused
    assert "--yes" in refused
    monkeypatch.setattr("sys.stdin.isatty", lambda: True)
    monkeypatch.setattr("typer.confirm", lambda *_, **__: False)
    laptop("archive", "push", place, code=1)
    assert not place.exists()
    monkeypatch.setattr("typer.confirm", lambda *_, **__: True)
    assert "Pushed 1 session" in laptop("archive", "push", place).out


@pytest.mark.skipif(os.name != "posix", reason="it has no such permissions")
def test_what_is_pushed_is_never_for_everyone_to_read(laptop, place):
    laptop.session("one")
    laptop.push(place.as_uri())
    assert stat.S_IMODE(place.stat().st_mode) == 0o700
    assert not any(path.stat().st_mode & stat.S_IRWXO for path in place.rglob("*"))


@pytest.mark.parametrize(
    "url",
    [
        f"https://ana:{SECRET}@127.0.0.1/x",
        f"ana:{SECRET}@127.0.0.1:/x",
        f"sftp://ana:{SECRET}@127.0.0.1:port/x",
        f"sftp://127.0.0.1/x?password={SECRET}",
        f"s3://key:{SECRET}@/x",
        f"s3:/key:{SECRET}@bucket",
        "",
    ],
)
def test_a_bad_url_is_refused_without_being_repeated(laptop, url):
    for command in (["push", url, "--yes"], ["pull", url]):
        done = laptop("archive", *command, "--format", "json", code=1)
        assert "s3://BUCKET/PATH" in done.err
        assert "hunter2" not in done.out + done.err
    assert not any(laptop.home.iterdir())


def test_places_that_cannot_serve_are_named(laptop, place, monkeypatch):
    session = laptop.session("one")
    assert "nothing has been pushed" in laptop("archive", "pull", place, code=1).err
    assert "store" in laptop("archive", "push", session.path.parent, "-y", code=1).err
    place.write_text("a file")
    assert f"cannot read {place}" in laptop("archive", "push", place, "-y", code=1).err
    monkeypatch.setattr("agent_session_context.system.places.find_spec", lambda name: None)
    assert "`remote` extra" in laptop("archive", "pull", "sftp://127.0.0.1/x", code=1).err


@pytest.mark.parametrize("writes", range(4))
def test_a_push_that_is_cut_off_is_finished_by_the_next(laptop, desk, place, monkeypatch, writes):
    sessions, write, allowed = [laptop.session(w) for w in "ab"], Folder._write, iter(range(writes))

    def failing(*arguments):
        if next(allowed, None) is None:
            raise ConnectionResetError("the share has gone")
        write(*arguments)

    with monkeypatch.context() as patch:
        patch.setattr(Folder, "_write", failing)
        assert "the share has gone" in laptop.push(place, code=1)["error"]["message"]
    if writes:
        assert len(desk.pull(place)["copied"]) == writes // 2
    laptop.push(place)
    desk.pull(place)
    assert [desk.prompts(session.uid) for session in sessions] == [["a"], ["b"]]


@pytest.mark.skipif(os.name != "posix", reason="it has no SIGKILL")
def test_killed_pushes_lose_nothing(laptop, desk, place):
    sessions = [laptop.session(word) for word in "abc"]
    for steps in (1, 2, 3, 5):
        line = [str(steps), "archive", "push", place, "--yes", "--machine", "laptop"]
        variables = {**os.environ, **laptop.variables}
        killed = subprocess.run([sys.executable, "-c", KILLED, *line], env=variables)
        assert killed.returncode == -signal.SIGKILL
        desk.pull(place)
    laptop.push(place)
    desk.pull(place)
    assert [desk.prompts(session.uid) for session in sessions] == [["a"], ["b"], ["c"]]


def test_tables_name_the_machine_that_a_session_is_from(laptop, desk, place):
    theirs = laptop.clone("shop", "https://example.com/acme/shop")
    laptop.session("one", cwd=theirs / "web")
    laptop.push(place)
    laptop("export", "--all", "-o", place.as_uri(), "--machine", "laptop")
    shutil.rmtree(theirs)
    desk.pull(place)
    desk("export", "--all", "-o", place, "--machine", "desk")
    for table in ("sessions", "responses"):
        own, pulled = (
            json.loads((place / table / f"{m}.jsonl").read_text()) for m in ("laptop", "desk")
        )
        assert own["source_machine"] is None
        assert pulled == {**own, "machine": "desk", "source_machine": "laptop"}
    assert "only tables" in laptop("export", "latest", "-o", "s3://team/a.md", code=1).err


def test_machines_push_at_once(computer, desk, place):
    machines = [computer(name) for name in ("one", "two")]
    expected = {m.session(f"task {n}").uid: m.name for m in machines for n in range(15)}
    pushes = [
        subprocess.Popen(
            [*COMMAND, "archive", "push", place, "--yes", "--machine", machine.name],
            env={**os.environ, **machine.variables},
            stdout=subprocess.DEVNULL,
            stderr=subprocess.DEVNULL,
        )
        for machine in (*machines, machines[0])
    ]
    assert [push.wait() for push in pushes] == [0, 0, 0]
    desk.pull(place)
    assert desk.listed() == expected


def test_damage_on_either_side_is_mended_by_the_next_run(laptop, desk, place):
    session = laptop.session("one")
    laptop.push(place)
    [blob] = place.rglob("*.zst")
    blob.write_bytes(blob.read_bytes()[:-9])
    assert "hash" in desk.pull(place, code=3)["failures"][0]["message"]
    laptop.push(place)
    desk.pull(place)
    for name in ("*.zst", "manifest.json"):
        next(desk.data.rglob(name)).write_bytes(b"{")
        assert len(desk.pull(place)["copied"]) == 1
        assert desk.prompts(session.uid) == ["one"]


def test_a_damaged_copy_is_not_pushed(laptop, place):
    laptop.session("one")
    laptop("archive")
    [blob] = laptop.data.rglob("*.zst")
    blob.write_bytes(blob.read_bytes()[:-9] + bytes(9))
    assert "was not pushed" in laptop.push(place, code=3)["failures"][0]["message"]
    assert not place.exists()


def test_a_pull_leaves_the_place_alone_and_a_session_can_be_removed(laptop, desk, place):
    session = laptop.session("one")
    laptop.push(place)
    before = fingerprint(place)
    desk.pull(place)
    desk("archive", "remove", session.uid, "--yes")
    assert (desk.listed(), fingerprint(place)) == ({}, before)


def test_a_place_of_layout_1_is_still_read(desk):
    [pulled] = desk.pull(Path(__file__).parent / "layout-1")["copied"]
    assert desk.prompts(pulled["uid"]) == ["Sort the invoices by date"]


def test_local_manifests_are_as_they_were(laptop, place):
    laptop.session("one")
    laptop.push(place)
    manifest = json.loads(next(laptop.data.rglob("manifest.json")).read_text())
    assert manifest.keys() == {"version", "agent", "id", "copies"}


def test_python_functions_and_the_demo(desk, place):
    assert desk.json("--demo", "archive", "push", place, "--yes", "--machine", "demo")["copied"]
    assert desk.json("--demo", "archive", "pull", place)["copied"]
    assert asc.pull_archive(place, mine="demo", env=desk.variables).machines == {"demo": True}
    assert asc.push_archive(place, env=desk.variables).copied == ()


def test_listing_loads_nothing_of_syncing(session, cli):
    cli("archive")
    assert not {"agent_session_context.system.places", "obstore"} & modules_loaded_by("list")


def test_every_view_of_a_pulled_session_names_its_machine(laptop, desk, place):
    session = laptop.session("Never edit kayak.py by hand.")
    session.edit("kayak.py")
    laptop.push(place)
    desk.pull(place)
    for command, form in product(("prompts", "loop"), ("text", "markdown")):
        assert "laptop, a colleague" in desk(command, session.uid, "-f", form).out
    for form in ("markdown", "html"):
        assert "laptop" in desk("export", session.uid, "-f", form).out
        assert "Machine" not in laptop("export", session.uid, "-f", form).out
    assert "Typed on laptop" in desk("prompts", session.uid, "-f", "json").err
    assert desk.json("loop", session.uid)["session"]["machine"] == "laptop"

    desk.pull(place, "--mine", "laptop")
    asked = ("timeline", "kayak.py", "--all-projects")
    assert "on laptop" in desk(*asked).out
    for computer, machine in ((desk, "laptop"), (laptop, None)):
        found = computer.json(*asked)
        assert [one["machine"] for one in (*found["events"], *found["facts"])] == [machine] * 2
