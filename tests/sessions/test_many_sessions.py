"""A folder of many sessions is not listed again for each of them."""

import os
from collections import Counter

import pytest

from agent_session_context import resolve
from agent_session_context.readers.registry import reader_for
from tests.support.recordings import RECORDINGS
from tests.support.sessions import ClaudeSession

SESSIONS = 30
COMMANDS = [
    ["index"],
    ["memory", "learn"],
    ["archive"],
    ["activity", "--since", "all"],
    ["export", "--all", "--output", "tables"],
    ["search", "--exact", "absent"],
]


def settle(home):
    """Make it long ago that any folder changed."""
    for folder, _, _ in os.walk(home):
        os.utime(folder, (1e9, 1e9))


def loose_subagent(session, agent_id):
    """A subagent beside its session, as Claude Code 2.0 keeps them."""
    child = session.subagent(agent_id)
    child.path = session.path.with_name(child.path.name)
    return child


def files_of(session):
    return reader_for(session.agent).files(resolve(session.uid))


@pytest.fixture
def listings(monkeypatch):
    """How often each folder has been listed."""
    counts, scandir = Counter(), os.scandir

    def counted(folder):
        counts[folder] += 1
        return scandir(folder)

    monkeypatch.setattr(os, "scandir", counted)
    return counts


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
def test_claudes_project_folder(command, home, cli, listings):
    for number in range(SESSIONS):
        session = ClaudeSession(home, f"session-{number:03}")
        session.prompt("Look around")
        session.result(session.call("Task"), "Done", toolUseResult={"agentId": f"a{number}"})
        loose_subagent(session, f"a{number}").user("Look")
    settle(home)
    listings.clear()
    cli(*command)
    assert 0 < listings[str(session.path.parent)] < SESSIONS / 5


def test_a_file_that_joins_a_listed_folder_is_found(claude_session, home):
    claude_session.prompt("Look around")
    settle(home)
    assert files_of(claude_session) == [claude_session.path]
    for count, agent_id in enumerate("abc", 2):  # some of these fall within one tick
        loose_subagent(claude_session, agent_id).user("Look")
        assert len(files_of(claude_session)) == count


def test_a_file_that_was_empty_when_its_folder_was_listed_is_found(claude_session, home):
    claude_session.prompt("Look around")
    child = loose_subagent(claude_session, "a")
    child.raw(b"")
    settle(home)
    assert child.path not in files_of(claude_session)
    child.user("Look")
    assert child.path in files_of(claude_session)


@pytest.mark.parametrize("command", COMMANDS, ids=" ".join)
@pytest.mark.parametrize("name", ["gemini-basic", "codex-fork", "codex-subagent"])
def test_other_agents_folders(name, command, home, cli, listings):
    source = RECORDINGS[name].home
    files = {str(path.relative_to(source)): path for path in source.rglob("*.jsonl")}
    short_id = RECORDINGS[name].uid.partition(":")[2][:6]
    for number in range(SESSIONS):
        for relative, path in files.items():
            copy = home / relative.replace(short_id, f"{number:06}")
            copy.parent.mkdir(parents=True, exist_ok=True)
            copy.write_bytes(path.read_bytes().replace(short_id.encode(), b"%06d" % number))
    assert len(cli.json("list", "--limit", 100)["sessions"]) >= SESSIONS
    settle(home)
    listings.clear()
    cli(*command)
    assert 0 < listings[str(copy.parent)] < SESSIONS / 5
