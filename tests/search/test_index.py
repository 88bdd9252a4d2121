"""The index keeps up, and no state of it spoils a search."""

import signal
import sqlite3
import subprocess
import sys
from contextlib import closing
from itertools import islice

import pytest

from agent_session_context import build_index, search_sessions
from agent_session_context.features.search import indexing, passage_reader, passages, ranked_search
from agent_session_context.features.search.index import LOCATION_COLUMNS, writing_index
from tests.support.cli import COMMAND
from tests.support.recordings import RECORDINGS, fingerprint
from tests.support.sessions import ClaudeSession, CodexSession


def snippets(query, **options):
    return [hit.snippet for hit in search_sessions(query, **options).hits]


def contents(index_file):
    query = f"""SELECT uid, {LOCATION_COLUMNS}, checksum FROM passages
        JOIN sessions s ON s.id = session ORDER BY uid, message, part"""
    with closing(sqlite3.connect(index_file)) as connection:
        return connection.execute(query).fetchall()


def work(session, turns):
    for turn in range(turns):
        session.prompt(f"step {session.count}")
        session.shell(f"make {turn}", "output")
        session.reply("done")


def test_only_what_is_new_is_indexed(claude_session, codex_session):
    work(claude_session, 2)
    work(codex_session, 2)
    assert build_index().added == 16
    assert build_index().added == 0
    claude_session.reply("walrus")
    assert build_index().added == 1


@pytest.mark.parametrize("writer", [ClaudeSession, CodexSession])
def test_a_long_session_is_taken_up_near_its_end(home, index_file, monkeypatch, writer):
    monkeypatch.setattr(passage_reader, "WORTH_RESUMING", 0)
    masked = []
    monkeypatch.setattr(
        indexing, "masked_text", lambda part: masked.append(part) or passages.masked_text(part)
    )
    session = writer(home)
    work(session, 100)
    build_index()
    for step in (lambda: session.prompt("walrus"), lambda: session.call("Bash", command="ls")):
        masked.clear()
        step()
        assert [hit.turn for hit in search_sessions("walrus").hits] == [101]
        assert len(masked) < 30
    work(session, 30)
    build_index()
    grown = contents(index_file)
    build_index(rebuild=True)
    assert grown == contents(index_file)


def result_before_call(session):
    session.result("early", "output")
    session.assistant({"type": "tool_use", "id": "early", "name": "Bash", "input": {"a": "walrus"}})


def prompt_queued_before_reply(session):
    session.write({"type": "queue-operation", "operation": "enqueue", "content": "and push"})
    session.reply("walrus")
    session.write({"type": "queue-operation", "operation": "remove"})


@pytest.mark.parametrize("out_of_order", [result_before_call, prompt_queued_before_reply])
def test_nothing_is_lost_at_a_bookmark(claude_session, monkeypatch, out_of_order):
    monkeypatch.setattr(passage_reader, "WORTH_RESUMING", 0)
    claude_session.common["version"] = "2.1.49"
    work(claude_session, 2)
    out_of_order(claude_session)
    for _ in range(20):
        claude_session.reply("more")
        assert snippets("walrus") == ["walrus"]
        build_index(rebuild=True)


def test_a_long_session_may_be_rewound_or_rewritten(claude_session, monkeypatch):
    monkeypatch.setattr(passage_reader, "WORTH_RESUMING", 0)
    claude_session.prompt("go")
    fork = claude_session.reply("ok")
    claude_session.prompt("walrus")
    work(claude_session, 50)
    build_index()
    claude_session.parent = fork
    claude_session.prompt("something else")
    assert [hit.undone for hit in search_sessions("walrus").hits] == [True]
    claude_session.path.write_text(claude_session.path.read_text().replace("walrus", "a narwhal"))
    assert snippets("walrus narwhal") == ["a narwhal"]


def test_subagents_are_followed_while_their_parent_is_still(claude_session):
    claude_session.prompt("go")
    build_index()
    child = claude_session.subagent()
    child.reply("walrus")
    assert snippets("walrus") == ["walrus"]
    child.reply("narwhal")
    assert snippets("narwhal") == ["narwhal"]
    child.path.unlink()
    assert snippets("walrus narwhal") == []


def test_homes_are_not_mixed(cli, tmp_path):
    for name in ("one", "two"):
        ClaudeSession(tmp_path / name).prompt(f"walrus {name}")
    for name in ("one", "two", "one"):
        hits = cli.json("--home", tmp_path / name, "search", "walrus")["hits"]
        assert [hit["snippet"] for hit in hits] == [f"walrus {name}"]


def run_sql(statement):
    def spoil(path):
        with closing(sqlite3.connect(path)) as connection:
            connection.executescript(statement)

    return spoil


SPOILERS = {
    "garbage": lambda path: path.write_bytes(b"not a database" * 500),
    "cut": lambda path: path.write_bytes(path.read_bytes()[:6000]),
    "zeroed": lambda path: path.write_bytes(path.read_bytes()[:8192].ljust(path.stat().st_size)),
    "newer": run_sql("PRAGMA user_version = 99"),
    "unversioned": run_sql("PRAGMA user_version = 0"),
    "older": run_sql("UPDATE made_by SET version = '0.0.0'"),
    "no table": run_sql("DROP TABLE passages"),
    "bad details": run_sql("UPDATE sessions SET details = '{'"),
}


@pytest.mark.parametrize("command", [("search", "walrus"), ("index",)])
@pytest.mark.parametrize("spoil", SPOILERS)
def test_a_spoilt_index_is_rebuilt(cli, claude_session, index_file, spoil, command):
    claude_session.prompt("walrus")
    build_index()
    SPOILERS[spoil](index_file)
    assert indexing.REBUILT in cli(*command).err
    found = search_sessions("walrus")
    assert (len(found.hits), found.warnings) == (1, ())


def test_the_words_of_deleted_sessions_are_purged(claude_session, codex_session, index_file):
    claude_session.prompt("walrus")
    codex_session.prompt("zzyzx")
    build_index()
    assert b"zzyzx" in index_file.read_bytes()
    codex_session.path.unlink()
    assert build_index().sessions == 1
    assert b"zzyzx" not in index_file.read_bytes()


def test_where_nothing_can_be_written_search_scans_and_index_says_why(
    cli, claude_session, monkeypatch
):
    claude_session.prompt("walrus")
    monkeypatch.setenv("AGENT_CONTEXT_DATA_DIR", str(claude_session.path / "below-a-file"))
    found = cli.json("search", "walrus")
    assert len(found["hits"]) == 1
    assert "cannot be written" in found["warnings"][0]
    assert "AGENT_CONTEXT_DATA_DIR" in cli("index", code=1).err


def test_while_another_process_writes_new_text_is_scanned(
    claude_session, codex_session, index_file, monkeypatch
):
    monkeypatch.setattr(ranked_search, "_LOCK_WAIT", 0)
    codex_session.prompt("walrus old")
    claude_session.prompt("walrus older")
    build_index()
    claude_session.reply("walrus new")
    with writing_index(index_file, 0):
        found = search_sessions("walrus")
    assert len(found.hits) == 3
    assert found.warnings == (
        "scanned 1 session directly, because another process is writing the index",
    )


def test_searches_work_off_a_backlog(home, monkeypatch):
    for number in range(3):
        (session := ClaudeSession(home, f"session-{number}")).prompt("walrus")
    monkeypatch.setattr(indexing, "SEARCH_BYTES", session.path.stat().st_size)
    results = [search_sessions("walrus") for _ in range(3)]
    assert [len(found.hits) for found in results] == [3, 3, 3]
    assert [" ".join(found.warnings)[:9] for found in results] == ["scanned 2", "scanned 1", ""]


def test_two_indexers_at_once_index_each_passage_once(claude_session):
    work(claude_session, 200)
    rivals = [subprocess.Popen([*COMMAND, "index"], stdout=subprocess.DEVNULL) for _ in range(2)]
    assert [rival.wait(120) for rival in rivals] == [0, 0]
    built = build_index()
    assert (built.passages, built.added, built.warnings) == (800, 0, ())


KILLED_BUILD = """
import os, signal
from agent_session_context import build_index
from agent_session_context.features.search import index
index._TEXT_PER_COMMIT = 50
build_index(progress=lambda done, total: done and os.kill(os.getpid(), signal.SIGKILL))
"""


@pytest.mark.skipif(sys.platform == "win32", reason="needs SIGKILL")
def test_a_killed_build_is_carried_on(claude_session, codex_session):
    work(claude_session, 20)
    work(codex_session, 20)
    assert subprocess.run([sys.executable, "-c", KILLED_BUILD]).returncode == -signal.SIGKILL
    built = build_index()
    assert (built.passages, built.warnings) == (160, ())
    assert 80 <= built.added < 160


def test_workers_build_the_same_index(claude_session, codex_session, index_file, monkeypatch):
    work(claude_session, 3)
    work(codex_session, 3)
    claude_session.subagent().reply("walrus")
    search_sessions("walrus")
    alone = contents(index_file)
    monkeypatch.setattr(indexing, "WORTHWHILE_BYTES", 0)
    monkeypatch.delattr(indexing, "walk")  # so that only the worker can read
    build_index(rebuild=True)
    assert contents(index_file) == alone


def test_a_worker_updates_an_indexed_family(claude_session, index_file, monkeypatch):
    monkeypatch.setattr(passage_reader, "WORTH_RESUMING", 0)
    work(claude_session, 30)
    claude_session.subagent().reply("walrus")
    build_index()
    work(claude_session, 1)
    with monkeypatch.context() as patch:
        patch.setattr(indexing, "WORTHWHILE_BYTES", 0)
        patch.delattr(indexing, "walk")
        assert build_index().added == 4
    grown = contents(index_file)
    build_index(rebuild=True)
    assert contents(index_file) == grown


@pytest.mark.parametrize("steps", range(1, 12, 2))
def test_a_worker_that_stops_short_loses_nothing(claude_session, index_file, monkeypatch, steps):
    claude_session.prompt("walrus")
    claude_session.reply("a tusk")
    claude_session.subagent().reply("walrus")
    build_index()
    whole = contents(index_file)

    def cut_stream(workers, generator, argument, size):
        return islice(generator(argument), steps)

    monkeypatch.setattr(indexing.Workers, "stream", cut_stream)
    build_index(rebuild=True)
    assert contents(index_file) == whole


def test_an_unreadable_store_is_reported_beside_the_hits(cli, home, claude_session):
    claude_session.prompt("walrus")
    broken = home / ".local/share/opencode/opencode.db"
    broken.parent.mkdir(parents=True)
    broken.write_bytes(b"not a database" * 500)
    found = cli.json("search", "walrus", code=3)
    assert (len(found["hits"]), found["failures"][0]["agent"]) == (1, "opencode")


@pytest.mark.parametrize("name", RECORDINGS)
def test_what_a_recording_holds_is_found_both_ways(name, tmp_path):
    store = RECORDINGS[name].home
    before = fingerprint(store)
    env = {"AGENT_CONTEXT_HOME": str(store), "AGENT_CONTEXT_DATA_DIR": str(tmp_path)}
    build_index(env=env)
    assert build_index(env=env).added == 0
    for hit in search_sessions("e", exact=True, limit=0, env=env).hits[::3]:
        word = max(hit.snippet.split(), key=lambda word: ("…" not in word, len(word)))
        for exact in (True, False):
            again = search_sessions(word, exact=exact, limit=0, env=env).hits
            assert hit.source_refs in [other.source_refs for other in again], (word, exact)
    assert fingerprint(store) == before


@pytest.mark.parametrize("writer", [ClaudeSession, CodexSession])
def test_an_edit_of_the_same_length_in_a_long_session_that_grows(home, monkeypatch, writer):
    monkeypatch.setattr(passage_reader, "WORTH_RESUMING", 0)
    session = writer(home)
    work(session, 50)
    session.prompt("walrus")
    work(session, 50)
    build_index()
    for old, new in ((b"walrus", b"beluga"), (b"beluga", b"dugong")):
        work(session, 30)
        build_index()  # the bookmark is now one that was carried on from another
        session.path.write_bytes(session.path.read_bytes().replace(old, new))
        session.prompt("more")
        assert snippets("walrus beluga dugong") == [new.decode()]
