"""Every answer fits the smallest client, the rest can be reached, and the core list is small."""

import json
import re

import pytest

import agent_session_context as asc
from agent_session_context.features.handoff.view import render_brief
from agent_session_context.integrations.install.entries import skill_text
from agent_session_context.system.environment import Environment
from agent_session_context.text import marker
from agent_session_context.text.lengths import tokens_in
from tests.integrations.test_mcp import PAGE_BYTES, anyio, call, data, mcp, server, text
from tests.support.sessions import ClaudeSession

PADDING = 'a "quoted" word, ' * 40


def pages(tool, **arguments):
    found = [data(tool, **arguments)]
    while offset := found[-1].get("next_offset"):
        assert found[-1]["notes"][-1].endswith(f"offset={offset}")
        found.append(data(tool, offset=offset, **arguments))
    assert len(found) > 1
    return found


def gathered(found, name, key):
    return [item[key] for page in found for item in page[name]]


def listed(tools):
    async def ask():
        async with mcp.Client(server.Server(Environment.load(), tools)) as client:
            return await client.list_tools()

    return anyio.run(ask).model_dump(mode="json", by_alias=True, exclude_none=True)["tools"]


@pytest.fixture
def long(claude_session):
    for number in range(60):
        claude_session.prompt(f"Walrus {number}: {PADDING}")
        claude_session.edit(f"part{number}.py")
    return claude_session


def test_sessions_go_on_past_the_limit(home):
    uids = set()
    for number in range(60):
        session = ClaudeSession(home, f"session-{number:02}")
        session.prompt("Hello")
        uids.add(session.uid)
    assert sorted(gathered(pages("list_recent_sessions", limit=50), "sessions", "uid")) == sorted(
        uids
    )


@pytest.mark.parametrize("ranked", [False, True])
def test_every_hit_comes_once(long, ranked):
    found = pages("search_sessions_history", query="walrus", limit=25, ranked=ranked, role="user")
    assert sorted(gathered(found, "hits", "turn")) == list(range(1, 61))


def test_events_go_back_in_time(long):
    found = pages("inspect_session", max_turns=50)[::-1]
    whole = asc.inspect(long.uid, turns=50).messages
    assert gathered(found, "events", "reference") == [str(m.source_refs[0]) for m in whole]


def test_a_snapshot_gives_all_of_each_list(long):
    found = pages("session_snapshot", session_id=long.uid)[::-1]
    assert gathered(found, "prompts", "index") == list(range(1, 61))
    assert len(set(gathered(found, "files", "label"))) == 60


def test_a_large_brief_comes_in_marked_pages(long):
    found = [text("handoff_context", budget=20_000)]
    while more := re.search(r"offset=(\d+)\]\n\S+$", found[-1]):
        found.append(text("handoff_context", budget=20_000, offset=int(more[1])))
    assert len(found) > 1
    for page in found:
        assert len(page.encode()) <= PAGE_BYTES
        assert marker.strip(page).strip() == ""
    numbers = re.findall(r"Walrus \d+", render_brief(asc.handoff(long.uid, 20_000)))
    assert re.findall(r"Walrus \d+", "".join(found)) == numbers


def test_facts_go_on_past_the_limit():
    with asc.open_memory() as memory:
        notes = ("Feed the walrus herring", "A walrus broke our gate", "Walrus tanks drain slowly")
        ids = {memory.add(note).id for note in notes}
    found = pages("search_memory", query="walrus", limit=2)
    assert sorted(gathered(found, "facts", "id")) == sorted(ids)


def test_claims_are_paged_by_the_status_and_not_by_claiming_again():
    names, own = [f"part-{number}" for number in range(200)], {"session": "codex:one"}
    assert "next_offset" not in data("coord_claim", names=names, **own)
    assert sorted(gathered(pages("coord_status", **own), "claims", "name")) == sorted(names)


def test_a_reading_tool_takes_the_offset_that_its_notes_name():
    reading = (tool for tool in listed("all") if tool["annotations"]["readOnlyHint"])
    without = {t["name"] for t in reading if "offset" not in t["inputSchema"]["properties"]}
    assert without == {"session_prompts", "inject_context", "memory_stats"}


@pytest.mark.parametrize("offset", [-5, 10**30])
def test_an_offset_out_of_range_is_an_answer(long, offset):
    for tool in ("list_recent_sessions", "inspect_session", "search_sessions_history"):
        assert "error" not in data(tool, query="walrus", offset=offset)


@pytest.mark.parametrize("letter", ["漢", "\x01"])
def test_long_fields_beside_a_full_page_still_fit(claude_session, letter):
    for _ in range(3):
        claude_session.prompt(f"{letter * 99} " * 100)
    query = f"{letter * 99} " * 9
    assert data("search_sessions_history", query=query, limit=50)["count"]
    (prompt, *_) = data("session_prompts", session_id="latest")["prompts"]
    assert prompt["omitted_chars"]


def test_a_message_of_many_parts_says_that_it_is_not_whole(claude_session):
    claude_session.assistant(*({"type": "text", "text": f"Walrus {n}"} for n in range(20)))
    found = data("open_reference", reference=f"{claude_session.uid}/message:1")
    assert "/part:N" in found["notes"][0]


def test_the_core_tools_take_under_1500_tokens():
    core = listed("core")
    assert {tool["name"] for tool in core} == set(server.core_tools.DESCRIPTIONS)
    assert tokens_in(json.dumps(core, separators=(",", ":"))) < 1500


def test_a_core_tool_is_the_same_tool(long):
    whole = {tool["name"]: tool["inputSchema"] for tool in listed("all")}
    for tool in listed("core"):
        schema, full = tool["inputSchema"], whole[tool["name"]]
        assert list(schema["properties"]) == list(full["properties"])
        assert schema.get("required") == full.get("required")
    assert data("list_recent_sessions", tools="core") == data("list_recent_sessions")
    assert call("inspect_session", tools="core").is_error


def test_the_skill_names_every_core_tool_and_a_command_beside_each_tool():
    rows = re.findall(r"^\|.*\| (`.*`) \| `.*` \|$", skill_text(), re.MULTILINE)
    named = set(re.findall(r"\w+", " ".join(rows)))
    assert {tool["name"] for tool in listed("core")} <= named
    assert named <= {tool["name"] for tool in listed("all")}
