"""One bad line costs one line, and is reported."""

import json
import os
import sys

import pytest

import agent_session_context as asc
from agent_session_context.readers.storage import lines

if sys.version_info >= (3, 14):
    from compression import zstd
else:
    from backports import zstd


def texts(session):
    return [prompt.text for prompt in asc.prompts(asc.resolve(session.uid))]


@pytest.fixture(params=["claude_session", "codex_session"])
def session(request):
    session = request.getfixturevalue(request.param)
    session.prompt("First")
    return session


@pytest.mark.parametrize(
    "damage",
    [
        b"SECRET not json\n",
        b'{"type":"user","SECRET\n',
        b'{"type":"user","SECRET',
        b'{"type":"user","message":',
        b"\0" * 500,
        b"[1]\n",
        b'{"a":' + b"[" * 200_000 + b"\n",
    ],
    ids=["prose", "torn", "torn and glued", "torn at a value", "nuls", "array", "deep"],
)
def test_damage_costs_only_itself_and_exits_3(cli, session, damage):
    session.raw(damage)
    line = session.count + 1
    session.prompt("Second")

    done = cli("prompts", session.uid, code=3)
    assert texts(session) == ["First", "Second"]
    assert f"warning: line {line}: " in done.err
    assert "SECRET" not in done.err


def test_repeats_are_counted_and_renumber_nothing(cli, claude_session):
    for text in ("a", "b", "c", "d"):
        claude_session.prompt(text)
    _, _, *rest = claude_session.path.read_bytes().splitlines(keepends=True)
    claude_session.path.write_bytes(b"x\ny\n" + b"".join(rest))

    snapshot = cli.json("show", claude_session.uid, code=3)
    assert snapshot["warnings"] == ["line 1: a damaged record was skipped (2 times in all)"]
    assert [p["source_refs"][0]["message_index"] for p in snapshot["prompts"]] == [3, 4]


@pytest.mark.parametrize(
    "resave",
    [
        lambda data: b"\xef\xbb\xbf" + data,
        lambda data: data.replace(b"\n", b"\r\n"),
        lambda data: b"\n" + data.replace(b"\n", b"\n \n"),
        lambda data: data.rstrip(b"\n"),
        lambda data: data.replace(b"}\n{", b"}{"),
    ],
    ids=["bom", "crlf", "blank lines", "no last newline", "glued"],
)
def test_an_ordinary_file_reads_the_same(cli, session, resave):
    session.reply("Done")
    session.prompt("Second")
    before = cli.json("prompts", session.uid)
    session.path.write_bytes(resave(session.path.read_bytes()))
    assert cli.json("prompts", session.uid) == before
    assert cli.json("loop", session.uid)["warnings"] == []


def test_an_unfinished_last_line_warns_but_exits_0(cli, session):
    session.raw(b'{"type":"user","mess')
    assert "unfinished" in cli("show", session.uid).err


def test_bad_characters_become_replacement_marks(session):
    session.path.write_bytes(
        session.path.read_bytes().replace(b"First", b"a\xff \\ud83d \\\\ud83d")
    )
    assert texts(session) == ["a\ufffd \ufffd \\ud83d"]


def test_an_object_nested_in_a_torn_record_is_not_taken_for_a_record(claude_session):
    claude_session.prompt("First")
    echo = {"type": "user", "uuid": "u", "message": {"content": "A subagent's task"}}
    claude_session.raw(b'{"type":"progress","data":{"message":' + json.dumps(echo).encode() + b"\n")
    assert texts(claude_session) == ["First"]


def test_a_field_that_changes_type_costs_only_that_field(claude_session):
    claude_session.prompt("First", gitBranch={"name": "main"}, turnPosition=[1], timestamp=None)
    prompts = asc.prompts(asc.resolve(claude_session.uid))
    assert [(p.text, p.at) for p in prompts] == [("First", None)]
    assert prompts.warnings == ()


def test_content_of_an_unknown_shape_is_a_reported_loss(cli, claude_session):
    claude_session.user({"words": "Hello"})
    assert "without its usual content" in cli("prompts", claude_session.uid, code=3).err


def test_replies_without_a_prompt_warn_that_the_format_may_have_moved(cli, claude_session):
    claude_session.record("human", text="Hello")
    claude_session.reply("Hi")
    for command in ("prompts", "show"):
        assert "format may have moved" in cli(command, claude_session.uid).err


def test_a_long_line_is_read_but_an_oversized_one_is_skipped(claude_session, monkeypatch):
    monkeypatch.setattr(lines, "_LONG_LINE", 400)
    monkeypatch.setattr(lines, "LARGEST_RECORD", 2000)
    for text in ("x" * 1000, "y" * 3000, "z"):
        claude_session.prompt(text)
    prompts = asc.prompts(asc.resolve(claude_session.uid))
    assert [(p.text[0], p.source_refs[0].short) for p in prompts] == [("x", "1:1"), ("z", "3:1")]
    assert prompts.warnings == ("line 2: a record too large to read was skipped",)


def test_a_cut_compressed_file_gives_what_came_before_the_cut(cli, codex_session):
    codex_session.prompt("First")
    whole_frame = zstd.compress(codex_session.path.read_bytes())
    codex_session.path.unlink()
    codex_session.path.with_suffix(".jsonl.zst").write_bytes(whole_frame + whole_frame[:30])
    done = cli("prompts", codex_session.uid, code=3)
    assert "First" in done.out
    assert "cut short" in done.err


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_pipes_devices_and_link_loops_are_passed_over(claude_session):
    claude_session.prompt("First")
    folder = claude_session.path.parent
    os.mkfifo(folder / "pipe.jsonl")
    (folder / "device.jsonl").symlink_to("/dev/zero")
    (folder / "loop.jsonl").symlink_to("loop.jsonl")
    (folder.parent / "loop").symlink_to("loop")
    assert asc.current().uid == claude_session.uid


def test_a_session_that_vanishes_is_not_found(session):
    found = asc.resolve(session.uid)
    session.path.unlink()
    with pytest.raises(asc.SessionNotFound):
        asc.show(found)


@pytest.mark.parametrize("ending", ["", "é😀", "\\", "true"])
def test_records_far_into_a_torn_line_are_read_whatever_their_length(claude_session, ending):
    said = [f"{'x' * length}{ending}" for length in (*range(3600, 4100, 7), 20_000, 70_000)]
    for text in said:
        claude_session.prompt(text)
    records = claude_session.path.read_bytes().splitlines()
    claude_session.path.write_bytes(b"".join(record[:40] + record for record in records) + b"\n")

    assert texts(claude_session) == said
