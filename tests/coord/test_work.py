"""Findings, tasks, and what a handoff passes on."""

import pytest

from agent_session_context.features.memory.api import open_memory

FOUND = "The price cache is not safe to share between threads"


def states(peer, kind):
    return [row["state"] for row in peer.json(kind, "list")[f"{kind}s"]]


def test_a_confirmed_finding_becomes_a_fact_of_agent_origin(ann, bob, claude_session):
    claude_session.prompt("Look at the cache")
    cited = f"{claude_session.uid}/message:000001/part:000001"
    ann("finding", "add", FOUND, "--severity", "high", "--ref", "cache.py:12", "--ref", cited)
    bob("finding", "review", 1)
    assert states(ann, "finding") == ["reviewing"]
    (finding,) = bob.json("finding", "confirm", 1, "--note", "reproduced")["findings"]
    assert finding["references"] == ["cache.py:12", cited]
    with open_memory() as memory:
        (fact,) = memory.facts()
    assert (fact.id, fact.text, fact.origin) == (finding["fact_id"], FOUND, "agent")
    assert list(map(str, fact.source_refs)) == [cited]
    assert ann.json("status")["findings"] == []
    assert 'codex:bob confirmed your finding 1: "reproduced"' in ann.prompt()


def test_a_refuted_finding_is_final_and_not_remembered(ann, bob):
    ann("finding", "add", FOUND)
    bob("finding", "refute", 1)
    assert "has been refuted" in bob("finding", "confirm", 1, code=1).err
    assert bob.json("finding", "list", "--open")["findings"] == []
    with open_memory() as memory:
        assert memory.facts() == []


def test_a_finding_stays_open_if_memory_is_damaged(ann, bob, database):
    ann("finding", "add", FOUND)
    (database.parent / "memory.db").write_bytes(b"not a database" * 100)
    assert "memory.db" in bob("finding", "confirm", 1, code=1).err
    assert states(ann, "finding") == ["open"]


@pytest.mark.parametrize("verb", ["review", "confirm", "refute"])
def test_nobody_judges_their_own_finding(ann, verb):
    ann("finding", "add", FOUND)
    assert "your own" in ann("finding", verb, 1, code=1).err
    assert "no finding" in ann("finding", verb, 10**30, code=1).err


def test_a_review_is_one_sessions_until_it_dies(ann, bob, cli):
    ann("finding", "add", FOUND)
    bob("finding", "review", 1)
    assert bob.uid in cli("coord", "finding", "review", 1, "--session", "pi:cy", code=1).err
    bob.end()
    assert states(ann, "finding") == ["open"]


def test_the_gravest_finding_comes_first(ann):
    for severity in ("low", "critical", "medium"):
        ann("finding", "add", FOUND, "--severity", severity)
    assert [finding["id"] for finding in ann.json("finding", "list")["findings"]] == [2, 3, 1]


def test_tasks_are_taken_in_order_by_one_session_each(ann, bob):
    ann("task", "add", "Write the docs")
    ann("task", "add", "Tag the release")
    assert bob.json("task", "take")["tasks"][0]["text"] == "Write the docs"
    for verb in ("take", "done", "release"):
        assert bob.uid in ann("task", verb, 1, code=1).err
    assert ann.json("task", "take")["tasks"][0]["id"] == 2
    assert "no open task" in ann("task", "take", code=1).err
    ann("task", "release", 2)
    bob("task", "done", 1)
    assert states(ann, "task") == ["done", "open"]
    assert "has been done" in ann("task", "take", 1, code=1).err
    assert "codex:bob finished your task 1" in ann.prompt()


def test_a_dead_holders_task_returns(ann, bob):
    ann("task", "add", "Write the docs")
    bob("task", "take")
    bob.end()
    assert ann.json("task", "take")["tasks"][0]["holder"] == ann.uid


@pytest.mark.parametrize("kind", ["task", "finding"])
@pytest.mark.parametrize(("text", "cause"), [(" \n", "is empty"), ("word " * 300, "shorten")])
def test_bad_text_is_refused(ann, kind, text, cause):
    assert cause in ann(kind, "add", text, code=1).err
    assert states(ann, kind) == []


@pytest.fixture
def leaver(ann, claude_session):
    claude_session.prompt("Add tax")
    ann.uid = claude_session.uid
    ann("claim", "tax/**", "--note", "the new rates")
    return ann


def test_a_plain_handoff_writes_nothing(leaver, cli, database):
    before = {file: file.read_bytes() for file in database.parent.iterdir()}
    cli("handoff", leaver.uid)
    assert {file: file.read_bytes() for file in database.parent.iterdir()} == before


def test_a_handoff_turns_claims_into_tasks(leaver, bob, cli, held, home, monkeypatch):
    leaver.end()
    with monkeypatch.context() as patch:
        patch.chdir(home)
        assert "task 1 is open" in cli("handoff", leaver.uid, "--pass-claims").err
        assert "no claims" in cli("handoff", leaver.uid, "--pass-claims").err
    assert cli.json("coord", "status")["sessions"] == []
    assert "Carry on with tax/**: the new rates" in bob.prompt()
    bob("task", "take")
    assert held() == {"tax/**": bob.uid}
    bob("task", "done", 1)
    assert held() == {}


def test_a_handoff_puts_taken_tasks_back(leaver, bob, cli):
    bob("task", "add", "Write the docs")
    leaver("task", "take")
    cli("handoff", leaver.uid, "--pass-claims")
    assert states(bob, "task") == ["open", "open"]


def test_a_session_chosen_by_recency_keeps_its_claims(leaver, cli, held):
    assert "name the SESSION" in cli("handoff", "--pass-claims", code=2).err
    assert held() == {"tax/**": leaver.uid}


def test_a_person_with_no_session_adds_a_task(cli, ann):
    assert "from terminal" in cli("coord", "task", "add", "Write the docs").out
    assert cli.json("coord", "status")["sessions"] == []
    assert "Write the docs" in ann.prompt()
    assert ann.json("task", "done", 1)["tasks"][0]["state"] == "done"


@pytest.mark.parametrize("kind", ["task", "finding"])
def test_options_may_come_before_the_verb_and_no_verb_lists(cli, kind):
    assert (
        '"author":"claude:x"'
        in cli("coord", kind, "--session=claude:x", "--format=json", "add", FOUND).out
    )
    assert [row["text"] for row in cli.json("coord", kind)[f"{kind}s"]] == [FOUND]
