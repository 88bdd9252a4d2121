"""The archive stands in for what has gone."""

import shutil
from pathlib import Path

import pytest

from agent_session_context.readers.archived.layout import AgentArchive
from agent_session_context.system.environment import Home
from tests.support.cli import modules_loaded_by
from tests.support.recordings import RECORDINGS, fingerprint

SAID = ["one", "two", "three"]


def test_an_archived_session_is_marked_and_found_by_every_name(session, cli, wipe, prompts):
    cli("archive")
    assert not cli.json("list")["sessions"][0]["archived"]
    wipe()
    assert cli.json("list")["sessions"][0]["archived"]
    assert "the archive" in cli("show", session.uid).out
    for name in (session.uid, session.id[:8], "latest", session.path):
        assert prompts(name) == SAID


def test_the_original_is_read_while_it_is_there(session, cli, prompts):
    cli("archive")
    session.prompt("four")
    assert prompts(session.uid) == [*SAID, "four"]
    assert len(cli.json("list")["sessions"]) == 1


def test_a_brief_resumes_an_archived_session_by_restoring_it(session, cli, wipe):
    cli("archive")
    wipe()
    command = cli.json("handoff", session.uid)["resume_command"]
    assert command == f"agent-session-context archive restore {session.uid}"


def test_hits_spans_and_exports_outlast_the_store(session, cli, wipe):
    session.shell("make", "the linker found a duplicate symbol")

    def found():
        hits = cli.json("search", "linker")["hits"]
        [account] = cli.json("activity", "--since", "all")["sessions"]
        opened = cli.json("inspect", account["calls"][0]["span"])["messages"]
        return [hit["source_refs"] for hit in hits], account["calls"], opened

    cli("index")
    before = found()
    cli("archive")
    wipe()
    assert all(before)
    assert found() == before
    assert "three" in cli("export", session.uid, "--format", "markdown").out


def test_a_fact_is_explained_from_the_archive(claude_session, cli, home, wipe):
    claude_session.cwd = str(home)
    claude_session.prompt("Never use pip in this project; always use uv.")
    claude_session.reply("Understood")
    cli("memory", "learn")
    fact = cli.json("memory", "list")["facts"][0]["id"]
    before = cli("memory", "why", fact).out
    cli("archive")
    wipe()
    assert "Never use pip" in before
    assert cli("memory", "why", fact).out == before


def test_mcp_tools_read_the_archive(session, cli, wipe):
    client = pytest.importorskip("tests.integrations.test_mcp")
    cli("archive")
    wipe()
    assert session.uid in client.text("list_recent_sessions")
    assert "Done with three" in client.text("inspect_session", session=session.uid)


def test_spilled_output_is_read_from_the_archive(recording, cli, home, wipe):
    uid = recording("claude-large-output")
    spill = next(home.rglob("tool-results/*"))
    last_line = spill.read_text().strip().splitlines()[-1]
    spans = [c["span"] for c in cli.json("activity", "--since", "all")["sessions"][0]["calls"]]
    cli("archive", uid)
    for lose in (spill.unlink, wipe):
        lose()
        assert any(last_line in cli("inspect", span, "-f", "json").out for span in spans)


@pytest.mark.parametrize("archived", ["fork", "base"])
def test_a_fork_whose_base_alone_is_gone_is_whole(archived, recording, cli, home, prompts):
    fork = recording("codex-fork")
    base = RECORDINGS["codex-fork"].expected["other_sessions"][0]["uid"]
    before = cli.jsonl("prompts", fork)
    cli("archive", {"fork": fork, "base": base}[archived])
    next(home.rglob(f"*{base.partition(':')[2]}*")).unlink()
    assert cli.jsonl("prompts", fork) == before
    assert cli.jsonl("prompts", next(home.rglob("rollout-*"))) == before

    assert cli.json("archive")["warnings"] == []
    shutil.rmtree(home / ".codex")
    assert cli.jsonl("prompts", fork) == before


def test_a_reverted_thread_is_whole_without_its_latest_file(recording, cli, home):
    uid = recording("codex-revert")
    before = cli.jsonl("prompts", uid)
    cli("archive")
    max(home.rglob("rollout-*_*")).unlink()
    assert cli.jsonl("prompts", uid) == before


def test_a_subagent_that_is_swept_first_stays_in_the_growing_copy(session, cli, wipe, prompts):
    child = session.subagent()
    child.user("Look around")
    child.reply("Nothing here")
    cli("archive")
    child.path.unlink()
    session.prompt("four")
    assert cli.json("archive")["warnings"] == []
    wipe()
    assert prompts(session.uid) == [*SAID, "four"]
    assert "Nothing here" in cli("inspect", child.uid).out


def test_the_archive_is_read_in_place_of_a_stub(recording, cli, home):
    uid = recording("grok-basic")
    before = cli.json("loop", uid)["round_trips"]
    cli("archive")
    shutil.rmtree(next(home.rglob(uid.partition(":")[2])))
    assert cli.json("loop", uid)["round_trips"] == before


def test_each_home_has_its_own_sessions(session, cli, home, wipe, tmp_path):
    cli("archive")
    wipe()
    assert cli.json("--home", tmp_path, "list")["sessions"] == []
    assert cli.json("--home", home, "list")["sessions"][0]["uid"] == session.uid


def test_a_store_outside_the_home_is_kept_too(session, cli, home, tmp_path, monkeypatch, prompts):
    (home / ".claude").rename(tmp_path / "moved")
    monkeypatch.setenv("CLAUDE_CONFIG_DIR", str(tmp_path / "moved"))
    cli("archive")
    shutil.rmtree(tmp_path / "moved")
    monkeypatch.delenv("CLAUDE_CONFIG_DIR")
    assert prompts(session.uid) == SAID
    assert cli.json("archive", "restore", session.uid)["files"] == [str(session.path)]


@pytest.mark.parametrize("name", ["claude-subagent", "devin-basic"])
def test_reading_a_copy_writes_nothing(name, recording, cli, wipe, tmp_path, monkeypatch):
    uid = recording(name)
    cli("archive")
    wipe()
    monkeypatch.setattr("tempfile.tempdir", str(tmp_path / "absent"))
    before = fingerprint(tmp_path)
    assert cli.json("inspect", uid)["messages"]
    assert fingerprint(tmp_path) == before


def test_with_no_archive_none_of_it_is_loaded(session):
    assert not [name for name in modules_loaded_by("show", session.uid) if "archive" in name]


def test_an_archive_of_format_1_still_opens(cli, home, archive):
    folder = AgentArchive.of(archive, Home(home), "claude").path.parent
    shutil.copytree(Path(__file__).with_name("format-1"), folder)
    for name in ("claude-subagent", "codex-fork", "opencode-basic"):
        said = [one["text"] for one in cli.jsonl("prompts", RECORDINGS[name].uid)]
        assert said == RECORDINGS[name].expected["prompts"]
    assert cli.json("archive", "restore", RECORDINGS["codex-fork"].uid)["files"]
