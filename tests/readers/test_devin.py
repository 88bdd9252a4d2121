"""Devin: the rest of what the recordings show, and the rules that neither of them does."""

import gzip

import pytest

import agent_session_context as asc
from agent_session_context.capture import Capture
from agent_session_context.model.events import Response
from agent_session_context.model.mcp import McpConnection
from agent_session_context.model.messages import Compaction, Reply, Stop, Thinking
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.sqlite import database_image
from agent_session_context.system.environment import Home
from tests.support.databases import START, DevinStore, calls, events, parts, run_sql
from tests.support.records import children_of

READER = reader_for("devin")
META, FAILURE = "chisel/tool_result_meta", "chisel/tool_failure"
OK = {META: {"success": True}}
HANDOFF = {"is_user_input": True, "extensions": {"subagent/handoff": True}}


@pytest.fixture
def store(home):
    return DevinStore(home)


@pytest.fixture
def basic(recording):
    return asc.resolve(recording("devin-basic"))


def test_the_basic_recording_in_depth(basic, home):
    capture, made = Capture(basic).drain(), calls(basic)
    [child] = children_of(capture)

    assert [entry.uid for entry in READER.discover(Home(home))] == [basic.uid]
    assert (basic.title, basic.project_path) == ("Stock reservation", "/home/dev/shop")
    assert (capture.details.model, capture.details.branch) == ("swe-2-high", None)
    assert (capture.details.agent_version, capture.details.entrypoint) == ("3000.11.3", "terminal")
    assert (made[1].duration_ms, made[4].exit_code) == (2400, 1)
    assert (made[5].mcp_server, made[5].mcp_tool) == ("tracker", "get_ticket")
    assert [stop.reason for stop in parts(basic, Stop)] == ["interrupted"]
    assert asc.resolve("devin:amber-lantern:fd94ffd6") == child
    assert not asc.prompts(child)
    assert READER.resume_command(child) == ["devin", "--resume", "amber-lantern"]
    # Eleven on the chain and one abandoned; the subagent's is its own.
    assert (len(events(basic, Response)), len(events(child, Response))) == (12, 1)


def test_the_compacted_recording(recording):
    session = asc.resolve(recording("devin-compacted"))
    assert parts(session, Compaction) == [Compaction(tokens_before=91_000)]
    assert sum(response.usage.input for response in events(session, Response)) == 6 * 210


def test_every_compaction_is_followed_once(store):
    for text in ("one", "two"):
        earlier, store.tip = store.node("user", text), None
        store.node("assistant", "summary", row={"summarized_from": earlier})
        store.node("system", "summary", row={"summarized_from": earlier})
    store.node("user", "three")
    assert store.prompts() == ["one", "two", "three"]
    assert (len(parts(store.session, Compaction)), parts(store.session, Reply)) == (2, [])


@pytest.mark.parametrize(
    ("extensions", "status", "refused_by"),
    [
        ({META: {"success": False, "failure_reason": {"Blocked": {}}}}, "rejected", "rule"),
        ({FAILURE: {"reason": "Rejected"}}, "rejected", "person"),
        (
            {FAILURE: {"reason": "ToolError"}, META: {"failure_reason": "Canceled"}},
            "interrupted",
            None,
        ),
        ({FAILURE: {"reason": "UnsearchedTool"}}, "error", None),
        ({**OK, "chisel/terminal_output": {"exit": {"exit_code": 3}}}, "error", None),
        ({**OK, "chisel/terminal_output": {"exit": None}}, "ok", None),
        ({META: {"success": False}}, "unknown", None),
        ({}, "unknown", None),
    ],
)
def test_statuses(store, extensions, status, refused_by):
    store.asks()
    store.answers(extensions)
    assert [(call.status, call.refused_by) for call in calls(store.session)] == [
        (status, refused_by)
    ]


def test_a_call_with_no_result_is_pending_only_at_the_tip(store):
    store.asks()
    store.node("user", "go on")
    store.asks()
    store.answers(OK)
    store.node("assistant", tool_calls=[{"id": "a", "name": "read"}, {"id": "b", "name": "read"}])
    store.answers(OK, "b")
    found = [(call.status, call.answered) for call in asc.loop(store.session).tool_calls]
    assert found == [("unknown", False), ("ok", True), ("pending", False), ("ok", True)]


def test_the_other_shapes_of_a_message(store):
    blocks = [{"type": "text", "text": "continue"}, {"type": "image"}]
    store.node("user", blocks, metadata={"is_user_input": None, "created_at": START + 5})
    call = {"id": "c", "function": {"name": "write", "arguments": '{"file_path": "a.py"}'}}
    mcp = {"id": "d", "name": "mcp__wiki__find"}
    store.node("agent", thinking="hmm", tool_calls=[call, mcp])
    [prompt], (write, find) = asc.prompts(store.session), calls(store.session)

    assert (prompt.text, prompt.at.timestamp()) == ("continue", START + 5)
    assert (write.edits, find.mcp_server) == (("/shop/a.py",), "wiki")
    assert parts(store.session, Thinking) == [Thinking("hmm")]
    assert store.session.title == "continue"


def test_a_copy_keeps_the_reference_of_its_original(store):
    store.node("user", "hello")
    before, store.tip = asc.prompts(store.session), None
    store.node("user", "hello", message_id="m0")
    assert asc.prompts(store.session) == before


def test_a_regenerated_call_never_takes_over_a_span(store):
    prompt = store.node("user", "go")
    store.asks()
    [abandoned], store.tip = calls(store.session), prompt
    store.asks()
    assert [call.span for call in calls(store.session)] == [f"{abandoned.span}#2"]


def test_a_rewound_prompt_and_its_calls_are_marked(store):
    fork = store.node("user", "kept")
    store.node("user", "taken back")
    store.asks()
    store.tip = fork
    store.node("user", "instead")
    found = [(prompt.text, prompt.undone) for prompt in asc.prompts(store.session)]
    assert found == [("kept", False), ("taken back", True), ("instead", False)]
    assert [call.undone for call in asc.loop(store.session).tool_calls] == [True]


@pytest.mark.parametrize("tip", [None, 99, "junk"])
def test_without_a_tip_the_last_node_outside_subagents_is_taken(store, tip):
    store.node("user", "mine")
    store.tip = None
    store.node("user", "its task", metadata=HANDOFF)
    store.asks()
    store.run("UPDATE sessions SET main_chain_id = ?", tip)
    assert (store.prompts(), calls(store.session)) == (["mine"], [])


def test_a_subagent_is_linked_by_its_result_before_schema_17(store):
    asked, store.tip = store.asks("run_subagent"), None
    store.node("user", "its task", metadata=HANDOFF)
    child_tip, store.tip = store.asks("read"), asked
    store.answers({**OK, "subagent/agent_id": "a1", "subagent/chain_node_id": child_tip})
    child = asc.resolve(f"{store.uid}:a1")

    assert [call.span for call in calls(child)] == [f"{child.uid}/call:exec_0"]
    assert [call.name for call in calls(store.session)] == ["run_subagent"]
    assert READER.describe(store.entry._replace(id=child.id)) == child


@pytest.mark.parametrize(
    ("damage", "left"),
    [
        ("chat_message = '{\"role'", ["one", "three"]),
        ("chat_message = NULL", ["one", "three"]),
        ("chat_message = '{}'", ["one", "three"]),
        ("metadata = '{'", ["one", "two", "three"]),
        ("parent_node_id = 2", ["one", "two", "three"]),
        ("parent_node_id = 77", ["one", "two", "three"]),
        ("node_id = 'junk'", ["one", "three"]),
    ],
)
def test_one_bad_row_costs_one_row(store, cli, damage, left):
    for text in ("one", "two", "three"):
        store.node("user", text)
    store.run(f"UPDATE message_nodes SET {damage} WHERE node_id = 1")
    prompts = cli.jsonl("prompts", store.uid, code=3)
    assert [(prompt["text"], prompt["undone"]) for prompt in prompts] == [(t, False) for t in left]


def test_typed_lines_stand_in_when_there_are_no_nodes(store):
    assert store.session.empty
    store.run("CREATE TABLE prompt_history (content, timestamp, session_id, is_shell)")
    for text, is_shell in (("ls", 1), ("/model", 0), ("/etc/hosts is wrong", 0)):
        store.insert("prompt_history", content=text, session_id=store.id, is_shell=is_shell)
    assert (store.prompts(), store.session.empty) == (["/etc/hosts is wrong"], False)
    assert asc.prompts(store.session).partial


def test_an_entry_follows_its_own_session_only(home, store):
    store.node("user", "one")
    first = store.entry
    DevinStore(home, "other").node("user", "elsewhere")
    assert store.entry == first
    store.node("user", "within the same second")
    second = store.entry
    store.run("UPDATE sessions SET main_chain_id = 0")
    assert len({first, second, store.entry}) == 3


@pytest.mark.parametrize("folder", ["Library/Application Support", "AppData/Roaming"])
def test_the_folders_of_other_systems(store, home, folder):
    store.node("user", "hello")
    (home / folder).mkdir(parents=True)
    (home / ".local/share/devin").rename(home / folder / "devin")
    assert store.prompts() == ["hello"]


def test_current_from_its_shell(store, home, monkeypatch):
    store.node("user", "mine")
    store.run("UPDATE sessions SET working_directory = ?", str(home))
    DevinStore(home, "elsewhere").node("user", "another project")
    monkeypatch.setenv("CHISEL_SESSION_DB", str(store.path.rename(home / "moved.db")))
    assert asc.current().uid == store.uid


def test_an_unknown_schema_is_named(store):
    store.run("ALTER TABLE message_nodes RENAME chat_message TO body")
    with pytest.raises(asc.UnreadableStore, match=r"unknown schema.*chat_message"):
        store.prompts()


def test_its_rows_rebuild_the_session_and_nothing_else(basic, tmp_path):
    tables = READER.rows(basic)
    (tmp_path / "sessions.db").write_bytes(database_image(tables))
    copy = asc.resolve(str(tmp_path / "sessions.db"))
    assert "hidden-amber" not in repr([table.rows for table in tables])
    assert (asc.prompts(copy), asc.loop(copy)) == (asc.prompts(basic), asc.loop(basic))


@pytest.fixture
def log(basic):
    [path] = (basic.path.parent / "logs").iterdir()
    return path


def test_connections_come_from_the_run_log_even_when_gzipped(basic, log, home):
    expected = (
        McpConnection("tracker", "stdio", connected=True, connect_ms=250),
        McpConnection("wiki", connected=False, failure="spawn"),
    )
    assert READER.mcp_log(Home(home), basic).connections == expected
    packed = log.with_suffix(".log.gz")
    packed.write_bytes(gzip.compress(log.read_bytes()))
    log.unlink()
    assert READER.mcp_log(Home(home), basic).connections == expected
    packed.write_bytes(packed.read_bytes()[:-30])
    assert READER.mcp_log(Home(home), basic).state == "log_discovery_incomplete"


def test_a_probes_failure_is_ignored_and_endpoints_are_kept(basic, log, home):
    lines = (
        "MCP server 'tracker' connection failed: timed out",
        "Failed to connect to MCP server 'tracker' for description: timed out",
        "Connecting to legacy SSE MCP server 'docs' at: https://docs.test/sse",
        "MCP server 'docs' connection failed: tcp connect error",
    )
    log.write_text(log.read_text() + "".join(f"2026-12-05T09:31:00Z  WARN m: {x}\n" for x in lines))
    tracker, _, docs = READER.mcp_log(Home(home), basic).connections
    assert (tracker.connected, tracker.failure) == (True, None)
    assert (docs.transport, docs.endpoint, docs.failure) == (
        "sse",
        "https://docs.test/sse",
        "network",
    )


def test_a_log_is_used_only_if_it_is_certainly_the_sessions(basic, log, home):
    locks = basic.path.parent / "session_locks"
    (locks / "hidden-amber-lantern.lock").write_text("4242")
    assert READER.mcp_log(Home(home), basic).state == "applied"
    run_sql(basic.path, "UPDATE sessions SET hidden = 0, last_activity_at = created_at + 20")
    assert READER.mcp_log(Home(home), basic).state == "placement_ambiguous"
    log.write_text(log.read_text().replace("2026-12-05", "2026-11-05"))
    assert READER.mcp_log(Home(home), basic).state == "no_log_for_session"
