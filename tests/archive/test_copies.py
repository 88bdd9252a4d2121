"""What is copied, and what a later state of the original does to the copy."""

import json
import os
import sqlite3
import stat
from contextlib import closing
from datetime import timedelta
from pathlib import Path

import pytest

from agent_session_context.readers.storage.compression import zstd
from tests.support.recordings import RECORDINGS, fingerprint
from tests.support.sessions import START, ClaudeSession, CodexSession

CANARY = "canary-" + "credential-0451"
SAID = ["one", "two", "three"]


def unpacked(archive):
    files = [path for path in archive.rglob("*") if path.is_file()]
    return b"".join(
        zstd.decompress(path.read_bytes()) if path.suffix == ".zst" else path.read_bytes()
        for path in files
    )


def copies(cli):
    [listed] = cli.json("archive", "list")["sessions"]
    return listed["copies"]


def test_it_is_owner_only_and_says_that_it_holds_secrets(session, cli, archive):
    assert "any secret" in cli("archive").err
    modes = {stat.S_IMODE(path.stat().st_mode) for path in [archive, *archive.rglob("*")]}
    assert modes == {0o600, 0o700}


def test_a_second_run_writes_nothing_and_a_dry_run_never_does(session, cli, archive):
    assert cli.json("archive", "--dry-run")["copied"][0]["uid"] == session.uid
    assert not archive.parent.exists()
    cli("archive")
    times = {path: path.stat().st_mtime_ns for path in archive.rglob("*")}
    assert cli.json("archive")["unchanged"] == 1
    assert {path: path.stat().st_mtime_ns for path in archive.rglob("*")} == times


def test_growth_replaces_the_copy_and_a_touch_copies_nothing(session, cli, archive, wipe, prompts):
    cli("archive")
    session.prompt("four")
    assert cli.json("archive")["warnings"] == []
    os.utime(session.path, (1e9, 1e9))
    assert cli.json("archive")["copied"] == []
    assert len(list(archive.rglob("*.zst"))) == 1
    wipe()
    assert prompts(session.uid) == [*SAID, "four"]


DAMAGE = {
    "emptied": lambda data: b"",
    "halved": lambda data: data[: len(data) // 2],
    "zeroed": lambda data: data[:300] + bytes(len(data) - 300),
    "reworded": lambda data: data.replace(b'"two"', b'"owt"'),
    "larger": lambda data: data[:300] + b"x" * len(data) * 2 + b"\n",
}


@pytest.mark.parametrize("damage", DAMAGE)
def test_damage_never_replaces_the_fuller_copy(damage, session, cli, wipe, prompts):
    cli("archive")
    session.path.write_bytes(DAMAGE[damage](session.path.read_bytes()))
    outcome = cli("archive")
    assert "earlier copy is kept" in outcome.err
    assert cli.json("archive")["copied"] == []
    wipe()
    assert prompts(session.uid) == SAID


def test_a_damaged_session_that_outgrows_its_copy_keeps_both(session, cli, wipe, prompts):
    cli("archive")
    session.path.write_bytes(b"")
    later = [f"later {number}" for number in range(9)]
    for text in later:
        session.prompt(text)
        cli("archive")
    wipe()
    fullest, earlier = copies(cli)
    assert prompts(session.uid) == prompts(fullest["path"]) == later
    assert prompts(earlier["path"]) == SAID
    cli("archive", "restore", session.uid, "--copy", earlier["number"])
    assert prompts(session.path) == SAID


def test_a_shrunken_spill_file_is_not_lost(recording, cli, home, wipe):
    uid = recording("claude-large-output")
    spill = next(home.rglob("tool-results/*"))
    whole = spill.read_bytes()
    cli("archive")
    spill.write_bytes(whole[:-10])
    assert cli.json("archive")["warnings"]
    wipe()
    cli("archive", "restore", uid)
    assert spill.read_bytes() == whole


def test_a_compressed_rollout_takes_the_place_of_the_plain_one(codex_session, cli):
    codex_session.prompt("one")
    cli("archive")
    path = codex_session.path
    path.with_name(f"{path.name}.zst").write_bytes(zstd.compress(path.read_bytes()))
    path.unlink()
    assert cli.json("archive")["warnings"] == []
    assert len(copies(cli)) == 1


def test_rows_that_change_replace_the_copy_and_lost_rows_do_not(
    recording, cli, home, wipe, prompts
):
    uid = recording("opencode-basic")
    said, own = prompts(uid), (uid.partition(":")[2],)

    def change(statement):
        with closing(sqlite3.connect(next(home.rglob("opencode.db")))) as database, database:
            database.execute(statement, own)
        return cli.json("archive")

    cli("archive")
    renamed = change("UPDATE session SET title = 'Renamed' WHERE id = ?")
    assert (len(renamed["copied"]), renamed["warnings"]) == (1, [])
    assert change("DELETE FROM part WHERE session_id = ?")["warnings"]
    wipe()
    assert prompts(uid) == said
    assert cli.json("show", uid)["session"]["title"] == "Renamed"


def test_no_credential_or_setting_is_copied_from_any_store(recording, cli, home, archive):
    for name in {one.uid.partition(":")[0]: name for name, one in RECORDINGS.items()}.values():
        recording(name)
    databases = [p for p in home.rglob("*") if p.suffix in (".db", ".vscdb", ".sqlite")]
    for path in databases:
        with closing(sqlite3.connect(path)) as database, database:
            database.execute("CREATE TABLE planted AS SELECT ? AS token", (CANARY,))
    for folder in [path for path in home.rglob("*") if path.is_dir()]:
        if len(folder.relative_to(home).parts) <= 3:
            for name in ("auth.json", ".credentials.json", "settings.json", "config.toml", ".env"):
                (folder / name).write_text(json.dumps({"token": CANARY}))
    assert databases
    assert len(cli.json("archive")["copied"]) >= 13
    assert CANARY.encode() not in unpacked(archive)


def test_a_link_to_another_file_is_not_followed(session, cli, home, archive):
    (home / "private").mkdir()
    (secret := home / "private/key.txt").write_text(CANARY)
    (results := session.path.with_suffix("") / "tool-results").mkdir(parents=True)
    (results / "a.txt").symlink_to(secret)
    (results / "folder").symlink_to(secret.parent)
    session.path.with_name("0000aaaa.jsonl").symlink_to(secret)

    report = cli.json("archive", code=3)
    assert [one["uid"] for one in report["copied"]] == [session.uid]
    assert (len(report["warnings"]), len(report["failures"])) == (2, 1)
    assert CANARY.encode() not in unpacked(archive)


def test_a_store_that_is_a_link_is_archived(session, cli, home, tmp_path, prompts):
    (home / ".claude").rename(tmp_path / "disk")
    (home / ".claude").symlink_to(tmp_path / "disk")
    cli("archive")
    session.path.unlink()
    assert prompts(session.uid) == SAID


def test_the_shared_filters_choose_and_a_subagent_goes_with_its_parent(home, cli):
    ClaudeSession(home, cwd="/other").prompt("elsewhere")
    parent = CodexSession(home, start=START + timedelta(days=9))
    parent.prompt("delegate")
    source = {"subagent": {"thread_spawn": {"parent_thread_id": parent.id}}}
    child = CodexSession(home, "c0de0000-0000-7000-8000-000000000002", "/worktree", source=source)
    child.prompt("work")

    for chosen in (["--agent", "codex"], ["--project", parent.cwd], ["--since", "2026-12-05"]):
        copied = cli.json("archive", "--dry-run", *chosen)["copied"]
        assert {one["uid"] for one in copied} == {parent.uid, child.uid}


def test_a_file_outside_any_store_is_refused(session, cli, tmp_path):
    session.path.rename(loose := tmp_path / "loose.jsonl")
    assert "--home" in cli("archive", loose, code=1).err


@pytest.mark.parametrize("name", ["format.json", "manifest.json"])
def test_a_newer_format_is_refused_and_left_untouched(name, session, cli, archive, prompts):
    cli("archive")
    next(archive.rglob(name)).write_text('{"version": 2, "something": "else"}')
    before = fingerprint(archive)
    session.prompt("four")
    for line in ([], ["list"], ["restore", session.uid], ["remove", session.uid]):
        outcome = cli("archive", *line, code=None)
        assert outcome.code in (1, 3)
        assert "upgrade" in outcome.err
    assert fingerprint(archive) == before
    assert prompts(session.uid) == [*SAID, "four"]


def test_a_damaged_manifest_is_set_aside_with_its_files(session, cli, archive, wipe, prompts):
    cli("archive")
    next(archive.rglob("manifest.json")).write_text("{")
    assert "damaged" in cli("archive").err
    assert len(list(archive.rglob("*.zst"))) == 2
    wipe()
    assert prompts(session.uid) == SAID


def test_a_damaged_copy_is_reported_and_made_again(session, cli, archive, prompts):
    cli("archive")
    blob = next(archive.rglob("*.zst"))
    blob.write_bytes(blob.read_bytes()[:-20])
    original = session.path.rename(session.path.with_suffix(".away"))
    assert "damaged" in cli("prompts", session.uid, code=1).err
    assert "damaged" in cli("archive", "restore", session.uid, code=1).err
    assert not session.path.exists()

    original.rename(session.path)
    cli("archive")
    session.path.unlink()
    assert prompts(session.uid) == SAID


@pytest.mark.parametrize("manifest", ["missing", "outdated"])
def test_a_copy_that_no_manifest_names_is_set_aside(manifest, session, cli, archive):
    cli("archive")
    path = next(archive.rglob("manifest.json"))
    outdated = path.read_bytes()
    session.prompt("four")
    cli("archive")
    path.unlink() if manifest == "missing" else path.write_bytes(outdated)
    whole = session.path.read_bytes()
    session.path.write_bytes(whole.splitlines(True)[0])

    [aside] = [w.split()[-1] for w in cli.json("archive")["warnings"] if "set aside" in w]
    session.prompt("five")
    cli("archive")
    assert [zstd.decompress(blob.read_bytes()) for blob in Path(aside).iterdir()] == [whole]


def test_what_the_store_still_holds_is_not_set_aside(session, cli, archive):
    session.subagent().user("Look around")
    cli("archive")
    next(archive.rglob("manifest.json")).unlink()
    session.prompt("four")
    assert cli.json("archive")["warnings"] == []
    assert len(list(archive.rglob("*.zst"))) == 2


def test_a_copy_that_cannot_be_read_just_now_is_not_replaced(recording, cli, home, archive):
    recording("amp-basic")
    cli("archive")
    blob = next(archive.rglob("*.zst"))
    away = blob.rename(home / "away")
    thread = next(home.rglob("T-*.json"))
    document = json.loads(thread.read_text())
    thread.write_text(json.dumps(document | {"messages": document["messages"][:-1]}, indent=2))
    cli("archive")
    away.rename(blob)
    assert len(copies(cli)) == 2


def test_a_folder_that_has_lost_its_manifest_and_its_original_is_named(session, cli, archive):
    cli("archive")
    next(archive.rglob("manifest.json")).unlink()
    cli("archive", "list")  # the next run mends that
    session.path.unlink()
    cli("archive")
    assert "still hold the session" in cli("archive", "list", code=3).err
