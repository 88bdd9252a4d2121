"""Learning from sessions while they grow gives what learning from them once does."""

import pytest

from agent_session_context import open_memory
from agent_session_context.features.memory.storage.events import EventReader
from agent_session_context.features.memory.values import EVERY_STATE
from tests.memory.remembering import RULE, store_file
from tests.support.recordings import RECORDINGS

STAGES = 3
APPENDED_TO = [name for name, found in RECORDINGS.items() if any(found.home.rglob("*.jsonl"))]


def learn():
    """The facts with their evidence, the rows that hidden facts rest on, and the timeline."""
    with open_memory() as memory:
        memory.learn()
        facts = memory.facts(states=EVERY_STATE, all_projects=True)
        with memory.database.reading() as connection:
            query = """SELECT id, text, event, session, message, part, quote FROM evidence
                JOIN facts ON facts.number = fact"""
            evidence = set(map(tuple, connection.execute(query)))
            columns = ("uid", "message", "part", "kind", "name", "status")
            rows = EventReader(connection).of_project(None)
            events = {tuple(row[column] for column in columns) for row in rows}
    return {(fact.id, fact.text, fact.state, fact.sessions) for fact in facts}, evidence, events


@pytest.mark.parametrize("name", APPENDED_TO)
def test_incremental_learning_equals_fresh(home, recording, name):
    recording(name)
    files = {
        # Few recordings state a rule, so their usual prompts are given one.
        path: path.read_bytes().replace(b"Add the discount", f"{RULE} Add the discount".encode())
        for path in home.rglob("*.jsonl")
    }
    for stage in range(1, STAGES + 1):
        for path, content in files.items():
            lines = content.splitlines(keepends=True)
            path.write_bytes(b"".join(lines[: len(lines) * stage // STAGES]))
        incremental = learn()
    store_file(home).unlink()
    assert incremental == learn()
