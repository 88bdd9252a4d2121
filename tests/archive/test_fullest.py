"""An original that has shrunk or is damaged gives way to its fuller copy, with a note."""

import json
import os
from pathlib import Path

import pytest

from tests.support.recordings import RECORDINGS
from tests.support.sessions import PROJECT

SAID = ["one", "two", "three"]
NOTE = "its fuller archived copy is read"
DAMAGE = {
    "emptied": lambda data: b"",
    "cut": lambda data: data[: len(data) // 3],
    "zeroed": lambda data: bytes(len(data)),
    "holed": lambda data: (
        data[: len(data) // 3].ljust(len(data) * 2 // 3, b"\0") + data[len(data) * 2 // 3 :]
    ),
}
each_damage = pytest.mark.parametrize("damage", DAMAGE)
IN_FILES = [
    *("amp-basic", "antigravity-cli", "claude-subagent", "codex-fork", "codex-revert"),
    *("codex-archived-compressed", "copilot-basic", "freebuff-cli", "gemini-basic", "gemini-json"),
    *("grok-basic", "opencode-json", "pi-basic", "qwen-basic"),
]


def harm(path, damage):
    path.write_bytes(DAMAGE[damage](path.read_bytes()))


@each_damage
@pytest.mark.parametrize("is_archived_again", [False, True])
def test_every_command_reads_the_copy(damage, is_archived_again, session, cli):
    session.prompt("Never edit walrus.py.")
    cli("archive")
    harm(session.path, damage)
    if is_archived_again:
        cli("archive")
    named = ["prompts", "show", "inspect", "handoff", "export -f markdown"]
    lines = {f"{command} {session.uid}": "walrus" for command in named} | {
        f"loop {session.uid}": "4 person",
        "prompts latest": "walrus",
        f"prompts {session.path}": "walrus",
        "search walrus": "Never edit",
        "search --exact walrus": "Never edit",
        "index": "",
        "list": "one",
        "activity --since all": "",
        "export --all --output tables": "",
        "memory learn": "1 new fact",
    }
    for line, wanted in lines.items():
        done = cli(*line.split())
        assert wanted in done.out, line
        assert NOTE in done.out + done.err, line
    assert "walrus" in cli("memory", "list", "--project", PROJECT).out


@each_damage
@pytest.mark.parametrize("name", IN_FILES)
def test_each_agents_main_file(name, damage, recording, cli, prompts):
    said = prompts(uid := recording(name))
    cli("archive")
    harm(path := Path(cli.json("show", uid)["session"]["path"]), damage)
    assert prompts(uid) == prompts(path) == said


@each_damage
@pytest.mark.parametrize("keeps_its_time", [False, True])
def test_an_index_follows_the_copy(damage, keeps_its_time, session, cli):
    cli("archive")
    cli("index")
    before = session.path.stat()
    harm(session.path, damage)
    if keeps_its_time:
        os.utime(session.path, ns=(before.st_atime_ns, before.st_mtime_ns))
    for _ in range(2):
        found = cli.json("search", "two")
        assert len(found["hits"]) == 2
        assert NOTE in found["warnings"][0]


def test_an_index_lets_go_of_a_removed_copy(session, cli):
    cli("archive")
    session.path.write_bytes(session.path.read_bytes().splitlines(True)[0])
    assert cli.json("search", "three")["hits"]
    cli("archive", "remove", session.uid)
    assert cli.json("search", "three")["hits"] == []


def test_a_damaged_subagent_beside_a_parent_that_grows(session, cli, prompts):
    child = session.subagent()
    child.user("Look around")
    child.reply("A walrus")
    cli("archive")
    harm(child.path, "zeroed")
    session.prompt("four")
    assert prompts(session.uid) == [*SAID, "four"]
    assert NOTE in cli("inspect", child.uid).err
    assert cli.json("search", "walrus")["hits"]


@pytest.mark.parametrize("damage", ["emptied", "cut", "zeroed"])
@pytest.mark.parametrize("name", ["codex-subagent", "codex-v140-subagent"])
def test_a_parent_lists_the_edits_of_a_damaged_subagent(name, damage, recording, cli):
    uid = recording(name)
    (edit,) = cli.json("show", uid)["files"]
    child = cli.json("show", edit["attributes"]["subagent"])["session"]
    cli("archive")
    harm(Path(child["path"]), damage)
    shown = cli.json("show", uid)
    assert shown["files"] == [edit]
    assert NOTE in "".join(shown["warnings"])


def test_cut_output_is_read_from_the_copy(recording, cli, home):
    recording("claude-large-output")
    spill = next(home.rglob("tool-results/*"))
    last_line = spill.read_text().strip().splitlines()[-1]
    spans = [c["span"] for c in cli.json("activity", "--since", "all")["sessions"][0]["calls"]]
    cli("archive")
    harm(spill, "cut")
    assert any(last_line in cli("inspect", span, "-f", "json").out for span in spans)


def test_what_is_said_after_the_damage_is_archived_too(session, cli, prompts):
    cli("archive")
    session.path.write_bytes(b"")
    session.prompt("later")
    cli("archive")
    assert prompts(session.uid) == SAID
    [_, newer] = cli.json("archive", "list")["sessions"][0]["copies"]
    assert prompts(newer["path"]) == ["later"]


def test_an_original_with_a_word_taken_out_is_read(session, cli, prompts):
    cli("archive")
    session.path.write_text(session.path.read_text().replace("three", "x"))
    assert prompts(session.uid) == ["one", "two", "x"]
    assert NOTE not in cli("prompts", session.uid).err


def test_a_sound_document_with_a_turn_taken_back_is_read(recording, cli, home, prompts):
    uid = recording("amp-basic")
    cli("archive")
    thread = next(home.rglob("T-*.json"))
    document = json.loads(thread.read_text())
    thread.write_text(json.dumps(document | {"messages": document["messages"][:1]}))
    assert prompts(uid) == RECORDINGS["amp-basic"].expected["prompts"][:1]


def test_a_damaged_copy_does_not_cost_the_original(session, cli, archive, prompts):
    cli("archive")
    harm(next(archive.rglob("*.zst")), "cut")
    session.path.write_bytes(session.path.read_bytes().splitlines(True)[0])
    assert prompts(session.uid) == SAID[:1]
