"""What holds for every reader, checked on every recording."""

import inspect
import shutil
from collections import Counter

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.model.messages import Words
from agent_session_context.readers import contract
from agent_session_context.readers.api import message_at
from agent_session_context.readers.registry import reader_for
from agent_session_context.system.agents import AGENTS
from agent_session_context.system.environment import Home
from tests.support.recordings import RECORDINGS

LINE_BASED = [
    name
    for name, case in RECORDINGS.items()
    if asc.resolve(case.uid, env={"HOME": str(case.home)}).path.suffix == ".jsonl"
]
FRACTION = st.floats(0, 1)
JUNK = st.sampled_from([b"\0" * 9, b"\n", b'"', b"{", b"}", b"\xff", b"\\ud83d", b"null", b"7"])


def read_everything(uid):
    """Run all the views. Damage may hide a session, but only behind one of our errors."""
    try:
        session = asc.resolve(uid)
        return asc.show(session, include_injected=True), asc.prompts(session), asc.loop(session)
    except (asc.SessionNotFound, asc.UnreadableStore):
        return None


@pytest.mark.parametrize("agent", [agent.name for agent in AGENTS])
def test_every_agent_has_a_recording_and_a_missing_store_is_no_sessions(home, agent):
    assert any(case.uid.startswith(f"{agent}:") for case in RECORDINGS.values())
    assert list(reader_for(agent).discover(Home(home))) == []
    assert all(place.is_relative_to(home) for place in reader_for(agent).locations(Home(home)))


@pytest.mark.parametrize("agent", [agent.name for agent in AGENTS])
def test_a_reader_inherits_each_optional_part_that_it_implements(agent):
    """Otherwise its methods would never be called."""
    reader = reader_for(agent)
    for part in vars(contract).values():
        if isinstance(part, type) and part.__module__ == contract.__name__:
            methods = [name for name, _ in inspect.getmembers(part, inspect.isfunction)]
            if any(hasattr(reader, name) for name in methods if not name.startswith("_")):
                assert isinstance(reader, part)


@pytest.mark.parametrize("name", RECORDINGS)
def test_references_and_spans_are_unique_and_open(recording, name):
    session = asc.resolve(recording(name))
    reader, messages = reader_for(session.agent), list(Capture(session))
    spans = Counter(call.span for call in asc.loop(session).tool_calls)

    assert len({message.index for message in messages}) == len(messages)
    assert all(
        count == 1 and span.startswith(f"{session.uid}/call:") for span, count in spans.items()
    )
    assert asc.prompts(session) == asc.show(session).prompts
    assert session.path in reader.files(session)
    for message in messages:
        if any(isinstance(part, Words) for part in message.parts):
            assert message_at(session, message.index, message.offset).parts == message.parts


@pytest.mark.parametrize("name", RECORDINGS)
def test_a_copied_home_gives_the_same_account(recording, tmp_path, name):
    uid = recording(name)
    copy = shutil.copytree(RECORDINGS[name].home, tmp_path / "a #copy", copy_function=shutil.copy)
    here, there = asc.resolve(uid), asc.resolve(uid, env={"AGENT_CONTEXT_HOME": str(copy)})

    assert there.path.is_relative_to(copy)
    assert (asc.prompts(there), asc.loop(there)) == (asc.prompts(here), asc.loop(here))


@pytest.mark.parametrize("name", LINE_BASED)
def test_references_and_spans_survive_growth(recording, name):
    uid = recording(name)
    session = asc.resolve(uid)
    whole = session.path.read_bytes()
    prompts = {(prompt.source_refs, prompt.text) for prompt in asc.prompts(session)}
    calls = {(c.span, c.name, c.source_refs[0]) for c in asc.loop(session).tool_calls}

    @settings(max_examples=10)
    @given(FRACTION)
    def check(fraction):
        session.path.write_bytes(whole[: int(len(whole) * fraction)])
        assert {(p.source_refs, p.text) for p in asc.prompts(session)} <= prompts
        assert {(c.span, c.name, c.source_refs[0]) for c in asc.loop(session).tool_calls} <= calls

    check()


@pytest.mark.parametrize("name", RECORDINGS)
def test_no_cut_or_corruption_crashes_a_reader(recording, name):
    uid = recording(name)
    session = asc.resolve(uid)
    files = {path: path.read_bytes() for path in reader_for(session.agent).files(session)}

    @settings(max_examples=10)
    @given(st.sampled_from(list(files)), FRACTION, st.integers(0, 300) | st.none(), JUNK)
    def check(path, fraction, length, junk):
        whole, start = files[path], int(len(files[path]) * fraction)
        path.write_bytes(
            whole[:start] + (b"" if length is None else junk + whole[start + length :])
        )
        views = read_everything(uid)
        path.write_bytes(whole)
        assert views is None or views[0].session_uid == uid

    check()
