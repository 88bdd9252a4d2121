import os
import shutil
import sqlite3
import tempfile
from contextlib import closing
from pathlib import Path

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_session_context as asc
from agent_session_context.features.activity import tracker
from agent_session_context.readers.agents.claude.parser import ClaudeParser
from tests.support.recordings import RECORDINGS
from tests.support.sessions import ClaudeSession

GROWING = ["claude-rewind", "claude-interrupt", "edge-replayed-uuids", "codex-code-mode"]
GROWING += ["codex-decline-interrupt-steer", "codex-v098-edits"]
CHANGES = st.lists(
    st.tuples(
        st.sampled_from(["append", "append_lines", "cut", "same_size", "grown", "swap", "delete"]),
        st.floats(0, 1),
    ),
    min_size=1,
    max_size=8,
)


def installed(name, folder):
    """The variables for a copy of a recording, and the path of its transcript."""
    shutil.copytree(RECORDINGS[name].home, folder, dirs_exist_ok=True)
    env = {"HOME": str(folder)}
    return env, asc.resolve(RECORDINGS[name].uid, env=env).path


def fresh(env=None):
    sessions = asc.read_activity(since="all", detail=True, env=env).sessions
    return {account.uid: account for account in sessions}


def absorb(accumulated, collected):
    accumulated.update({account.uid: account for account in collected.sessions})
    for uid in collected.removed:
        del accumulated[uid]


def change_file(path, whole, change, share):
    held = path.read_bytes() if path.exists() else b""
    end = len(held) + int(share * (len(whole) - len(held)))
    if change == "delete":
        path.unlink(missing_ok=True)
        return
    altered = held.replace(b"toolu_", b"TOOLU_").replace(b'"call_', b'"CALL_', 2)
    content = {
        "append": held + whole[len(held) : end],
        "append_lines": held + whole[len(held) : whole.find(b"\n", end) + 1 or None],
        "cut": held[: int(share * len(held))],
        "same_size": altered,
        "grown": altered + whole[len(held) : end],
        "swap": whole[:end],
    }[change]
    if change == "swap":
        path.unlink(missing_ok=True)
    path.write_bytes(content)
    os.utime(path, (1e9, 1e9))  # a rewrite need not move the time


@pytest.mark.parametrize("name", GROWING)
@given(changes=CHANGES)
def test_after_any_changes_the_collector_equals_a_fresh_read(name, changes):
    with tempfile.TemporaryDirectory() as folder:
        env, path = installed(name, Path(folder))
        agent, whole = RECORDINGS[name].uid.partition(":")[0], path.read_bytes()
        path.write_bytes(b"")
        collector, accumulated = asc.Collector(detail=True, env=env), fresh(env)
        for change, share in [("append_lines", 0.4), *changes]:
            change_file(path, whole, change, share)
            absorb(accumulated, collector.collect(agent, path))
            assert accumulated == fresh(env)


@pytest.mark.parametrize("name", [*GROWING, "claude-v1", "codex-background-mcp-web"])
def test_a_span_from_any_prefix_names_the_same_call(home, name):
    _, path = installed(name, home)

    def identities():
        calls = (call for account in fresh().values() for call in account.calls)
        return {(call.span, call.name, call.call_id, call.tool_class) for call in calls}

    whole, final, prefix = path.read_bytes(), identities(), b""
    assert final
    for line in whole.splitlines(keepends=True):
        for piece in (line[: len(line) // 2], line[len(line) // 2 :]):
            prefix += piece
            path.write_bytes(prefix)
            assert identities() <= final


def test_only_new_lines_are_parsed_again(claude_session, monkeypatch):
    claude_session.prompt("Hello")
    for _ in range(100):
        claude_session.shell("ls", "x" * 10_000)
    collector = asc.Collector()
    collector.collect("claude", claude_session.path)
    claude_session.shell("pwd")
    fed, feed = [], ClaudeParser.feed
    monkeypatch.setattr(ClaudeParser, "feed", lambda *given: fed.append(1) or feed(*given))
    (account,) = collector.collect("claude", claude_session.path).sessions
    assert len(account.calls) == 101
    assert len(fed) < 30, "the new lines, and the two ends that describe the session"


def test_the_state_is_bounded_but_keeps_the_file_just_read(home, monkeypatch):
    monkeypatch.setattr(tracker, "_MOST_FILES", 2)
    monkeypatch.setattr(tracker, "_MOST_SOURCE_BYTES", 5000)
    cache = tracker._ParseCache()
    for name, text, kept in (
        ("a", "", "a"),
        ("b", "", "ab"),
        ("c", "", "bc"),
        ("d", "x" * 6000, "d"),
    ):
        session = ClaudeSession(home, name)
        session.prompt(f"Hello {text}")
        cache.capture(asc.resolve(session.uid))
        assert list(cache._files) == [f"claude:{each}" for each in kept]


def test_a_subagent_comes_and_goes(claude_session):
    claude_session.prompt("Hello")
    collector, accumulated = asc.Collector(detail=True), {}
    child = claude_session.subagent()
    child.shell("ls")
    absorb(accumulated, collector.collect("claude", child.path))
    assert child.uid in accumulated
    assert accumulated == fresh()
    child.path.unlink()
    absorb(accumulated, collector.collect("claude", child.path))
    assert accumulated == fresh()


def test_a_path_that_is_not_the_agents_gives_nothing(claude_session, home):
    claude_session.prompt("Hello")
    outside = shutil.copy(claude_session.path, home)
    stray = claude_session.path.with_name("notes.txt")
    stray.write_text("Hello")
    for agent, path in (("codex", claude_session.path), ("claude", outside), ("claude", stray)):
        assert asc.Collector().collect(agent, path) == asc.Collected()


def test_a_watcher_may_resolve_links(claude_session, home):
    claude_session.prompt("Hello")
    (home / ".claude").rename(home / "real")
    (home / ".claude").symlink_to(home / "real")
    (account,) = asc.Collector().collect("claude", claude_session.path.resolve()).sessions
    assert account.uid == claude_session.uid


def test_a_database_gives_only_the_sessions_that_differ(recording):
    uid = recording("opencode-tui")
    database = asc.resolve(uid).path
    collector, accumulated = asc.Collector(detail=True), {}
    absorb(accumulated, collector.collect("opencode", database))
    assert accumulated == fresh()
    assert len(accumulated) > 1
    assert collector.collect("opencode", database) == asc.Collected()
    with closing(sqlite3.connect(database, isolation_level=None)) as writer:
        writer.execute("PRAGMA journal_mode = WAL")
        rename = """UPDATE part SET data = replace(data, '"write"', '"edit"')"""
        assert writer.execute(rename).rowcount
        collected = collector.collect("opencode", f"{database}-wal")
        assert [account.uid for account in collected.sessions] == [uid]
        absorb(accumulated, collected)
        assert accumulated == fresh()


def test_a_run_log_gives_the_session_that_it_tells_of(recording, home):
    uid = recording("devin-basic")
    log = next(path for path in home.rglob("logs/*") if path.is_file())
    assert uid in {account.uid for account in asc.Collector().collect("devin", log).sessions}
