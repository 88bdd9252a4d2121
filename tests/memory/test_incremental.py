"""Learning from sessions while they grow gives what learning from them once does."""

import json
import re

import pytest

from agent_session_context import open_memory
from agent_session_context.features.memory.storage.timeline_events import EventReader
from agent_session_context.features.memory.values import EVERY_STATE
from tests.memory.remembering import RULE, store_file
from tests.support.recordings import RECORDINGS

STAGES = 3
# They stand in for a missing transcript, so they are written after it.
GROK_FALLBACKS = ("chat_history.jsonl", "prompt_history.jsonl")
TOPICS = re.compile("basic|compact|fork|subagent|rewind|rollback|revert|retract|replayed|result")
"""The recordings that hold a fix, or in which later records change the meaning of earlier ones."""
NAMES = [
    n for n, found in RECORDINGS.items() if TOPICS.search(n) and any(found.home.rglob("*.jsonl"))
]


def learn():
    """The facts, all evidence (that of hidden facts too), and the timeline."""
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


@pytest.mark.parametrize("name", NAMES)
def test_incremental_learning_equals_fresh(home, recording, name):
    recording(name)
    files = {path: path.read_bytes() for path in home.rglob("*.jsonl")}
    for prompt in RECORDINGS[name].expected["prompts"]:  # so that each gives a fact
        typed, ruled = (json.dumps(text).encode() for text in (prompt, f"{RULE} {prompt}"))
        files = {path: content.replace(typed, ruled) for path, content in files.items()}
    for path in files:
        path.unlink()
    # One file after another, oldest first: a Codex fork refers to lines that its original has.
    for path in sorted(files, key=lambda path: (path.name in GROK_FALLBACKS, path.name)):
        lines = files[path].splitlines(keepends=True)
        for stage in range(1, STAGES + 1):
            path.write_bytes(b"".join(lines[: len(lines) * stage // STAGES]))
            incremental = learn()
    store_file(home).unlink()
    assert incremental == learn()
