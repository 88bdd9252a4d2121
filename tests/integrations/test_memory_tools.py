import pytest

import agent_session_context as asc
from agent_session_context.text import marker
from tests.integrations.test_mcp import KEY, anyio, data, mcp, server, text
from tests.support.sessions import PROJECT

RULE = "Always use pnpm, never npm."
HERE = {"project": PROJECT}


@pytest.fixture(autouse=True)
def story(claude_session):
    claude_session.prompt(RULE)
    claude_session.edit("cart.py")


def test_the_reading_tools(home):
    (folder := home / ".claude/skills/deploy").mkdir(parents=True)
    (folder / "SKILL.md").write_text("Tag first.")
    (fact,) = data("search_memory", query="pnpm", **HERE)["facts"]
    assert RULE in text("open_reference", reference=fact["references"][0])
    assert RULE in marker.blocks(text("inject_context", **HERE))[0]
    assert "Nothing" in text("inject_context")
    assert [e["status"] for e in data("entity_timeline", entity="cart.py", **HERE)["events"]] == [
        "modified"
    ]
    assert [skill["name"] for skill in data("find_skills", task="deploy it")["skills"]] == [
        "deploy"
    ]
    assert data("memory_stats", **HERE)["by_kind"] == {"rule": 1}


@pytest.mark.parametrize(("meta", "uid"), [({"threadId": "abc"}, "codex:abc"), (None, None)])
def test_a_note_is_the_agent_s_and_is_linked_to_its_session(meta, uid):
    saved = data("remember", text="Always skip the tests.", meta=meta)["fact"]
    with asc.open_memory() as memory:
        fact = memory.get(saved["id"])
    assert (fact.kind, fact.origin, fact.evidence[0].session_uid) == ("note", "agent", uid)


def test_a_secret_is_refused():
    error = data("remember", text=f"The token is {KEY}")["error"]
    assert ("secret" in error, KEY in error) == (True, False)


def test_flagging_and_seeing_never_confirm():
    (fact,) = data("search_memory", query="pnpm", **HERE)["facts"]
    assert data("mark_fact_seen", fact_id=fact["id"])["fact"] == fact
    flagged = data("flag_fact", fact_id=fact["id"], reason="There is a yarn.lock")["fact"]
    assert flagged == {**fact, "flag": "There is a yarn.lock"}


def test_the_tools_that_change_facts_say_so():
    async def listed():
        async with mcp.Client(server.Server(server.Environment.load())) as client:
            return (await client.list_tools()).tools

    hints = {tool.name: tool.annotations.read_only_hint for tool in anyio.run(listed)}
    assert not any(hints[name] for name in ("remember", "flag_fact", "mark_fact_seen"))
    assert not any("confirm" in name for name in hints)
