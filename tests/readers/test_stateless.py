"""A reader remembers nothing, so a session reads the same in any process."""

import copy
import dataclasses
import json
import os
import pickle
import shutil

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Spawned
from agent_session_context.readers import api
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.subagents import subagents
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.system import workers
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.environment import Environment
from agent_session_context.system.workers import Workers
from tests.support.recordings import RECORDINGS


@pytest.fixture
def no_second_try(monkeypatch):
    """The pool redoes in this process whatever a worker fails to do, which would hide a fault."""

    def results(function, batch, answer):
        assert answer.result() is not None, f"a worker failed in {function}"
        return answer.result()

    monkeypatch.setattr(workers, "_results", results)


@pytest.fixture
def logged_cursor_session(recording, home, monkeypatch):
    """The uid of a Cursor session whose usage is only in a log in the temporary folder."""
    uid = recording("cursor-cli")
    records = [
        {"message": "agent_cli.turn.start", "conversation_id": uid.partition(":")[2]},
        {"message": "Setting token details for client token ring", "inputTokens": 100},
    ]
    log = home / "tmp/cursor-agent-logs-1000/session-1.log"
    log.parent.mkdir(parents=True)
    log.write_text("".join(f"[2026-12-02T09:30:09Z] logger {json.dumps(r)}\n" for r in records))
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))
    return uid


def everything_in(entry):
    """The process that did the reading, and all that it found."""

    def family(session):
        events = list(reader_for(session.agent).read(session))
        spawned = [event.id for event in events if isinstance(event, Spawned)]
        children = [family(child) for child in subagents(session, spawned)]
        return session, events, reader_for(session.agent).files(session), children

    return os.getpid(), family(api.describe(entry))


def input_tokens(session):
    return [trip.usage.input for trip in asc.loop(session).round_trips if trip.usage]


def test_workers_read_every_recording_as_one_process_does(tmp_path, no_second_try):
    homes = [shutil.copytree(case.home, tmp_path / name) for name, case in RECORDINGS.items()]
    environments = [Environment.load({"HOME": str(home), "TMPDIR": str(home)}) for home in homes]
    entries = [entry for env in environments for entry in Catalog(env).entries()]
    assert {entry.agent for entry in entries} == {agent.name for agent in AGENTS}

    with Workers(1) as pool:
        for entry, (pid, found) in zip(entries, pool.map(everything_in, entries), strict=True):
            assert pid != os.getpid()
            assert found == everything_in(entry)[1], entry.uid


def test_activity_keeps_logged_usage_in_a_store_that_needs_workers(
    logged_cursor_session, cli, monkeypatch, no_second_try
):
    def sessions():
        return cli.json("activity", "--since", "all")["sessions"]

    alone = sessions()
    assert [s["usage"]["input"] for s in alone if s["uid"] == logged_cursor_session] == [100]
    monkeypatch.setattr(Workers, "for_reading", classmethod(lambda cls, *_: cls(1)))
    assert sessions() == alone


def test_a_session_keeps_its_home_when_another_is_listed(logged_cursor_session, home):
    session = asc.resolve(logged_cursor_session)
    [listed] = asc.list_sessions()
    named = asc.resolve(logged_cursor_session, env={"AGENT_CONTEXT_HOME": str(home)})

    assert input_tokens(named) == []
    for same in (session, listed, copy.copy(session), pickle.loads(pickle.dumps(listed))):
        assert input_tokens(same) == [100]


def test_a_sessions_home_is_in_no_output(logged_cursor_session, monkeypatch):
    monkeypatch.setenv("API_TOKEN", "walrus")
    session = asc.resolve(logged_cursor_session)
    bare = dataclasses.replace(session)

    assert session.home != bare.home
    for view in (repr, hash, dataclasses.asdict, asc.to_json, lambda same: same):
        assert view(session) == view(bare)
    assert b"walrus" not in pickle.dumps(session)


@pytest.mark.parametrize("agent", [agent.name for agent in AGENTS])
def test_a_reader_holds_nothing(recording, agent):
    name = next(name for name, case in RECORDINGS.items() if case.uid.startswith(f"{agent}:"))
    asc.show(recording(name))
    assert vars(reader_for(agent)) == {}
