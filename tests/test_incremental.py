"""On every recording, keeping up with growing files gives what one fresh read does."""

import sqlite3
from contextlib import closing
from dataclasses import fields
from itertools import product

import pytest

import agent_session_context as asc
from agent_session_context.features.activity.follow import Follower
from agent_session_context.features.search import passage_reader
from agent_session_context.features.search.index import LOCATION_COLUMNS
from agent_session_context.model.activity import Extras
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment
from tests.support.recordings import RECORDINGS

GROWING = [name for name, recorded in RECORDINGS.items() if any(recorded.home.rglob("*.jsonl"))]
SHARES = (0.4, 0.7, 0.9, 1)


@pytest.fixture(params=GROWING)
def growth(request, recording, home):
    """Empties a recording's JSONL files. Each step appends to all, most often up to mid-line."""
    recording(request.param)
    whole = {path: path.read_bytes() for path in home.rglob("*.jsonl")}
    for path in whole:
        path.write_bytes(b"")

    def steps():
        for share in SHARES:
            for path, content in whole.items():
                path.write_bytes(content[: int(share * len(content))])
            yield list(whole)

    return steps()


def indexed(**options):
    query = f"""SELECT uid, {LOCATION_COLUMNS}, checksum FROM passages
        JOIN sessions s ON s.id = session ORDER BY uid, message, part"""
    report = asc.build_index(**options)
    with closing(sqlite3.connect(report.path)) as connection:
        rows = connection.execute(query).fetchall()
    hits = asc.search_sessions("canary file test run", limit=0).hits
    return rows, report.sessions, report.warnings, set(hits)


def test_the_index(growth, monkeypatch):
    monkeypatch.setattr(passage_reader, "WORTH_RESUMING", 0)
    for _ in growth:
        asc.build_index()
    assert indexed() == indexed(rebuild=True)


def fresh_accounts():
    return {each.uid: each for each in asc.read_activity(since="all", detail=True).sessions}


def test_the_collector(growth):
    collector, accounts = asc.Collector(detail=True), fresh_accounts()
    folders = [(agent, folder) for agent, own in asc.locations().items() for folder in own]
    for paths in growth:
        for (agent, folder), path in product(folders, paths):
            if path.is_relative_to(folder):
                collected = collector.collect(agent, path)
                accounts |= {account.uid: account for account in collected.sessions}
                for uid in collected.removed:
                    del accounts[uid]
        assert accounts == fresh_accounts()


def values_of(call):
    return [getattr(call, field.name) for field in fields(asc.ActivityCall)]


def fresh_calls():
    return {call.span: values_of(call) for each in fresh_accounts().values() for call in each.calls}


def test_follow(growth):
    follower, calls = Follower(Environment.load(), Selection(), Extras()), fresh_calls()
    for _ in growth:
        updates = (item for item in follower.poll() if not isinstance(item, asc.Failure))
        calls |= {update.span: values_of(update) for update in updates}
    assert calls == fresh_calls()
