"""The search by bytes may pass over a session only if its reader declares that to be safe."""

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.features.search.prefilter import may_hold
from agent_session_context.model.messages import Reply, Words
from agent_session_context.readers.registry import reader_for
from tests.support.recordings import RECORDINGS


@pytest.mark.parametrize("name", RECORDINGS)
def test_no_word_that_was_said_is_ruled_out(recording, name):
    session = asc.resolve(recording(name))
    parts = (part for message in Capture(session) for part in message.parts)
    said = " ".join(part.text for part in parts if isinstance(part, Words | Reply))
    assert [word for word in set(said.lower().split()) if not may_hold(session, [word])] == []


def test_only_a_reader_that_keeps_text_whole_rules_a_word_out(claude_session, monkeypatch):
    claude_session.prompt("otter")
    session = asc.resolve(claude_session.uid)
    assert not may_hold(session, ["walrus"])
    monkeypatch.setattr(type(reader_for("claude")), "keeps_text_whole", False)
    assert may_hold(session, ["walrus"])
