"""A change to any file of a family is seen by whatever keeps state about it."""

import os
import sqlite3
from contextlib import closing

import pytest

import agent_session_context as asc
from tests.memory.remembering import store_file
from tests.support.sessions import PROJECT, ClaudeSession


def test_memory_reads_a_subagent_that_writes_while_its_parent_is_still(claude_session):
    claude_session.prompt("Mend the cart")
    child = claude_session.subagent()
    child.reply("Looking.")
    with asc.open_memory(PROJECT) as memory:
        assert memory.learn().sessions == 1
        assert memory.learn().sessions == 0
        child.edit("cart.py")
        assert memory.learn().sessions == 1
    assert [event.status for event in asc.timeline("cart.py", project=PROJECT).events] == [
        "modified"
    ]


def test_search_finds_a_new_subagent_of_an_old_session(home):
    sessions = [ClaudeSession(home, f"session-{number}") for number in range(10)]
    for session in sessions:
        session.prompt("Look around")
    os.utime(sessions[0].path, (1e9, 1e9))
    asc.build_index()
    sessions[0].subagent().reply("walrus")
    assert asc.build_index().added == 1
    assert [hit.snippet for hit in asc.search_sessions("walrus").hits] == ["walrus"]


def test_a_session_that_was_learned_alone_is_not_read_again(claude_session):
    claude_session.prompt("Mend the cart")
    claude_session.subagent().reply("Looking.")
    with asc.open_memory(PROJECT) as memory:
        memory.learn(claude_session.uid)
        assert memory.learn().sessions == 0


@pytest.mark.parametrize("bookmark", ["[2, 10, 12345, 99]", "[2, 10]", "[-1, -1, 0, -1]", "null"])
def test_an_old_stamp_or_bookmark_reads_as_changed(home, claude_session, bookmark):
    claude_session.prompt("Always use pnpm, never npm.")
    with asc.open_memory(PROJECT) as memory:
        memory.learn()
        with closing(sqlite3.connect(store_file(home))) as connection, connection:
            connection.execute("UPDATE sessions SET stamp = '1.5/20 ', bookmark = ?", (bookmark,))
        assert memory.learn(seconds=60).sessions == 1
