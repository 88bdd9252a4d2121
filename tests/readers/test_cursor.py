"""Cursor's rules, beyond what the recordings' common answers check."""

import base64
import hashlib
import json
import os
import shutil
import sqlite3
from contextlib import closing
from datetime import UTC, datetime

import pytest

import agent_session_context as asc
from agent_session_context.model.events import Usage
from agent_session_context.model.messages import Compaction, Injected, Plan, Reply
from agent_session_context.readers.agents.cursor.layout import has_slug
from agent_session_context.readers.registry import reader_for
from agent_session_context.readers.storage.sqlite import database_image
from agent_session_context.system.environment import Home
from tests.support.records import Reading, write_lines

CHILD = "cursor:dcc23472-b643-4c04-9375-7aac881a8364"
TRANSCRIPTS = ".cursor/projects/home-dev-shop/agent-transcripts"
READER = reader_for("cursor")


def field(number, value):
    """A short, length-delimited protobuf field."""
    return bytes([number << 3 | 2, len(value)]) + value


def query(text):
    block = {"type": "text", "text": f"<user_query>\n{text}\n</user_query>"}
    return {"role": "user", "content": [block]}


def asks(name="Shell", args=None, key="c"):
    block = {"type": "tool-call", "toolCallId": key, "toolName": name, "args": args}
    return {"role": "assistant", "content": [block]}


def result(**output):
    block = {"type": "tool-result", "toolCallId": "c", "result": {"any": "object"}}
    options = {"cursor": {"highLevelToolCallResult": {"output": output}}}
    return {"role": "tool", "content": [block], "providerOptions": options}


def execute(path, sql, *parameters):
    with closing(sqlite3.connect(path)) as database, database:
        return database.execute(sql, parameters).fetchall()


def change_composer(session, **changes):
    key = f"composerData:{session.id}"
    [(value,)] = execute(session.path, "SELECT value FROM cursorDiskKV WHERE key = ?", key)
    set_row(session, key, json.dumps(json.loads(value) | changes))
    return json.loads(value)


def set_row(session, key, value):
    execute(session.path, "INSERT OR REPLACE INTO cursorDiskKV VALUES (?, ?)", key, value)


@pytest.fixture
def chat(home):
    """Writes a CLI store from JSON messages, and from turns that are each a prompt and a reply."""

    def write(*messages, turns=(), group="hash"):
        path = home / ".config/cursor/chats" / group / "c1/store.db"
        path.parent.mkdir(parents=True)
        execute(path, "CREATE TABLE meta(key TEXT PRIMARY KEY, value TEXT)")
        execute(path, "CREATE TABLE blobs(id TEXT PRIMARY KEY, data BLOB)")

        def blob(data):
            digest = hashlib.sha256(data).digest()
            execute(path, "INSERT OR REPLACE INTO blobs VALUES (?, ?)", digest.hex(), data)
            return digest

        encoded = (m if isinstance(m, bytes) else json.dumps(m).encode() for m in messages)
        root = b"".join(field(1, blob(message)) for message in encoded)
        for prompt, reply in turns:
            step = blob(field(1, field(1, reply.encode())))
            turn = field(1, blob(field(1, prompt.encode()))) + field(2, step)
            root += field(8, blob(field(1, turn)))
        meta = json.dumps({"latestRootBlobId": blob(root).hex()})
        execute(path, "INSERT INTO meta VALUES ('0', ?)", meta.encode().hex())
        return asc.resolve("cursor:c1")

    return write


def test_the_cli_recordings_title_times_mcp_call_and_subagent(recording, cli):
    session = asc.resolve(recording("cursor-cli"))
    calls, child = Reading(session.uid).calls, asc.resolve(CHILD)

    assert (session.title, session.project_path) == ("Cart rounding", "/home/dev/shop")
    assert (calls[0].duration_ms, calls[4].exit_code, calls[7].refused_by) == (400, 1, "person")
    assert (calls[5].mcp_server, calls[5].mcp_tool) == ("tracker", "get_ticket")
    assert {trip.usage for trip in asc.loop(session).round_trips} == {None}
    assert (child.parent_uid, child.project_path, Reading(child.uid).prompts) == (
        session.uid,
        "/home/dev/shop",
        [],
    )
    assert list(READER.subagents(session, ())) == [child]
    assert [listed["uid"] for listed in cli.json("list")["sessions"]] == [session.uid]


@pytest.mark.parametrize(
    ("later", "status", "code"),
    [
        ([result(success={})], "ok", 0),
        ([result(pid=7, isBackground=True, success={})], "ok", None),
        ([result(success={"isError": True})], "error", None),
        ([result(permissionDenied={})], "rejected", None),
        ([result(writePermissionDenied={})], "error", None),
        ([result(timeout={})], "error", None),
        ([result(somethingNew={})], "unknown", None),
        ([query("next")], "unknown", None),
        ([], "pending", None),
    ],
)
def test_statuses(chat, later, status, code):
    [found] = Reading(chat(query("go"), asks(), *later).uid).calls
    assert (found.status, found.exit_code) == (status, code)


def test_only_the_inside_of_the_outermost_tag_is_typed(chat):
    injected = {"role": "user", "content": "<rules><user_query>no</user_query></rules>"}
    untagged = {"role": "user", "content": [{"type": "text", "text": "reminder"}]}
    assert Reading(chat(injected, untagged, query("a </user_query> b")).uid).prompts == [
        "a </user_query> b"
    ]


@pytest.mark.parametrize("wrap", [str, lambda patch: {"anyKey": patch}])
def test_a_patch_changes_its_files(chat, wrap):
    patch = "*** Begin Patch\n*** Update File: /p/a.py\n*** Move to: /p/b.py\n*** End Patch"
    assert Reading(chat(asks("ApplyPatch", wrap(patch))).uid).calls[0].edits == (
        "/p/a.py",
        "/p/b.py",
    )


def test_compacted_prompts_and_replies_come_from_the_turns(chat):
    summary = {"role": "user", "content": "Summary of the conversation"}
    kept = {"role": "assistant", "content": [{"type": "text", "text": "two"}]}
    turns = [("again", "one"), ("b", "two"), ("again", "three")]
    session = chat(summary, kept, query("again"), turns=turns)

    assert Reading(session.uid).prompts == ["again", "b", "again"]
    assert Reading(session.uid).parts(Reply) == [Reply("one"), Reply("two")]
    assert len(Reading(session.uid).parts(Compaction)) == 1


def test_a_compaction_warns_of_what_it_cost_but_is_no_damage(chat):
    prompts = asc.prompts(chat(query("b"), turns=[("a", "one"), ("b", "two")]))
    assert ["no longer keeps their calls" in warning for warning in prompts.warnings] == [True]
    assert not prompts.partial


def test_turns_dropped_from_the_middle_are_recovered(chat):
    kept = {"role": "assistant", "content": [{"type": "text", "text": "three"}]}
    turns = [("a", "one"), ("b", "two"), ("c", "three"), ("d", "four")]
    reading = Reading(chat(query("a"), kept, query("d"), turns=turns).uid)

    assert reading.prompts == ["a", "b", "c", "d"]
    assert sorted(reply.text for reply in reading.parts(Reply)) == ["three", "two"]
    assert reading.capture.problems == {"compacted_history": 1}


def test_a_parent_reports_a_subagent_whose_store_is_unreadable(recording, cli):
    uid = recording("cursor-cli")
    asc.resolve(CHILD).path.write_bytes(b"junk" * 100)
    assert "a subagent's store: it cannot be read" in cli("show", uid, code=3).err


def test_a_transcript_says_that_it_stands_in_for_a_broken_desktop(recording, home, cli):
    session = asc.resolve(recording("cursor-desktop"))
    line = {"role": "user", "message": {"content": "go"}}
    write_lines(home / TRANSCRIPTS / f"{session.id}.jsonl", line)
    session.path.write_bytes(b"junk" * 100)
    assert "state.vscdb: it cannot be read" in cli("prompts", session.uid, code=3).err


def test_a_desktop_conversations_size_follows_its_content(recording):
    session = asc.resolve(recording("cursor-desktop"))
    change_composer(session, padding="x" * 100_000)
    assert asc.resolve(session.uid).bytes > session.bytes + 90_000


def test_a_turn_that_is_ahead_of_its_message_is_no_compaction(chat):
    session = chat(query("a"), turns=[("a", "one"), ("b", "")])
    assert (Reading(session.uid).prompts, Reading(session.uid).parts(Compaction)) == (
        ["a", "b"],
        [],
    )


def test_a_bad_blob_costs_one_message_and_keeps_its_number(chat):
    prompts = asc.prompts(chat(query("a"), b'{"role": "assi', query("b")))
    assert [prompt.source_refs[0].message_index for prompt in prompts] == [1, 3]
    assert prompts.warnings == ("message 2: a damaged record was skipped",)


def test_a_broken_store_is_named_and_hides_no_other(recording, cli):
    desktop = recording("cursor-desktop")
    broken = asc.resolve(recording("cursor-cli")).path
    broken.write_bytes(b"junk" * 100)
    listing = cli.json("list", code=None)

    assert [session["uid"] for session in listing["sessions"]] == [desktop]
    assert [str(broken) in failure["message"] for failure in listing["failures"]] == [True]


def test_a_transcript_stands_in_for_a_blank_store(recording):
    stored = asc.resolve(recording("cursor-cli"))
    prompts = Reading(stored.uid).prompts
    execute(stored.path, "DELETE FROM meta")
    session = asc.resolve(stored.uid)
    calls = asc.loop(session).tool_calls

    assert (session.fidelity, session.project_path) == ("messages", "/home/dev/shop")
    assert Reading(session.uid).prompts == prompts
    assert [(call.status, call.answered) for call in calls] == [("unknown", False)] * 10
    assert [child.uid for child in READER.subagents(session, ())] == [CHILD]


def test_a_transcripts_time_results_and_error(home):
    stamp = "<timestamp>Wednesday, Dec 2, 2026, 12:05 AM (UTC+5:30)</timestamp>"
    use = {"type": "tool_use", "id": "t", "name": "Shell", "input": {}}
    answer = {"type": "tool_result", "tool_use_id": "t", "content": "no", "is_error": True}
    contents = [f"{stamp}<user_query>a</user_query>", [use], [answer], "bare"]
    roles = ["user", "assistant", "user", "user"]
    lines = [{"role": r, "message": {"content": c}} for r, c in zip(roles, contents, strict=True)]
    end = {"type": "turn_ended", "status": "error", "error": "Unauthorized (HTTP 401)"}
    write_lines(home / TRANSCRIPTS / "flat.jsonl", *lines, end)
    session = asc.resolve("cursor:flat")

    assert session.started_at == datetime(2026, 12, 1, 18, 35, tzinfo=UTC)
    assert (Reading(session.uid).prompts, Reading(session.uid).calls[0].status) == (
        ["a", "bare"],
        "error",
    )
    assert asc.loop(session).ending.recorded_reason == "auth_error"


def test_a_text_transcript(home):
    text = (
        "user:\n<user_query>\nExplain\nassistant:\n</user_query>\n\nassistant:\n[Thinking] hm\n"
        "  more\n[Tool call] Shell\n  command: ls -l\n[Tool result]\n  a.py\nOne file.\n"
    )
    (home / TRANSCRIPTS).mkdir(parents=True)
    (home / TRANSCRIPTS / "old.txt").write_text(text, "utf-8-sig", newline="\r\n")
    session = asc.resolve("cursor:old")

    assert Reading(session.uid).prompts == ["Explain\nassistant:"]
    assert Reading(session.uid).parts(Reply) == [Reply("One file.")]
    assert [(c.command, c.status, c.result_bytes) for c in Reading(session.uid).calls] == [
        ("ls -l", "unknown", 4)
    ]


@pytest.mark.parametrize("form", ["store", "transcript"])
def test_the_marker_finds_a_session_known_only_by_a_hash_or_slug(chat, home, monkeypatch, form):
    project = home / "my shop"
    project.mkdir()
    if form == "store":
        chat(query("a"), group=hashlib.md5(bytes(project)).hexdigest())
    else:
        slug = "-".join("".join(c if c.isalnum() else " " for c in str(project)).split())
        line = {"role": "user", "message": {"content": "a"}}
        write_lines(home / ".cursor/projects" / slug / "agent-transcripts/c1/c1.jsonl", line)
    monkeypatch.setenv("CURSOR_AGENT", "1")

    monkeypatch.chdir(project)
    assert asc.current().uid == "cursor:c1"
    monkeypatch.chdir(home)
    with pytest.raises(asc.CurrentSessionUnavailable):
        asc.current()


def test_a_cut_slug_fits_only_a_longer_folder():
    slug = "home-dev-a-very-long-name-of-a-pro-1a2b3c4"
    assert has_slug("/home/dev/a very long name/of/a/project/that/goes/on", slug)
    assert not has_slug("/home/dev/a very long name/of/a/pro", slug)


def test_usage_and_mcp_failures_come_from_the_debug_log(recording, home, monkeypatch):
    uid = recording("cursor-cli")
    counts = {"inputTokens": 100, "outputTokens": 5, "cacheReadTokens": 60, "cacheWriteTokens": 10}
    task = {"toolName": "TASK", "toolId": "call_d49cf94612734f55", "outputTokens": 7}
    records = [
        ("Failed to load MCP server", {"identifier": "db", "errorMessage": "spawn db ENOENT"}),
        ("agent_cli.turn.start", {"conversation_id": uid.partition(":")[2]}),
        ("Setting token details for client token ring", counts),
        ("Setting token details for client token ring", task),
    ]
    log = home / "tmp/cursor-agent-logs-1000/session-1.log"
    log.parent.mkdir(parents=True)
    encoded = (json.dumps({"message": message, "metadata": data}) for message, data in records)
    log.write_text("".join(f"[2026-12-02T09:30:09.000Z] logger {line}\n" for line in encoded))
    monkeypatch.setenv("TMPDIR", str(home / "tmp"))

    def usages(name, **options):
        return [t.usage for t in asc.loop(asc.resolve(name, **options)).round_trips if t.usage]

    assert (usages(uid), usages(CHILD)) == ([Usage(30, 5, 60, 10)], [Usage(output=7)])
    [server] = READER.mcp_log(Home(home, os.environ), asc.resolve(uid)).connections
    assert (server.server, server.connected, server.failure) == ("db", False, "spawn")
    assert usages(uid, env={"AGENT_CONTEXT_HOME": str(home), "TMPDIR": str(home / "tmp")}) == []


@pytest.mark.parametrize("folder", ["Library/Application Support", "AppData/Roaming"])
def test_the_desktop_of_any_system_is_found_without_its_drafts(recording, home, cli, folder):
    uid = recording("cursor-desktop")
    shutil.move(home / ".config/Cursor", home / folder / "Cursor")
    listing = cli.json("list")
    assert [(s["uid"], s["title"]) for s in listing["sessions"]] == [(uid, "Coupon expiry")]


@pytest.mark.parametrize("state", ["~", None, "~!", "zz"])
def test_bubbles_tell_the_same_story_as_the_root(recording, state):
    session = asc.resolve(recording("cursor-desktop"))

    def story():
        return Reading(session.uid).prompts, [
            (c.span, c.status, c.edits, c.command) for c in Reading(session.uid).calls
        ]

    whole = story()
    change_composer(session, conversationState=state)
    assert story() == whole
    assert Reading(session.uid).calls[0].name == "read_file_v2"


def test_a_checkpoint_and_blobs_in_hex(recording):
    session = asc.resolve(recording("cursor-desktop"))
    whole = asc.loop(session)
    root = base64.b64decode(
        change_composer(session, conversationState=None)["conversationState"][1:]
    )
    set_row(session, f"agentKv:checkpoint:{session.id}", "ab")
    set_row(session, "agentKv:blob:ab", root)
    execute(session.path, "UPDATE cursorDiskKV SET value = hex(value) WHERE key LIKE '%:blob:%'")
    assert asc.loop(session) == whole


def test_a_bad_row_costs_that_row(recording, cli):
    session = asc.resolve(recording("cursor-desktop"))
    headers = change_composer(session, conversationState="~")["fullConversationHeadersOnly"]
    set_row(session, f"bubbleId:{session.id}:{headers[0]['bubbleId']}", "{")
    set_row(session, "composerData:other", "{")
    listing = cli.json("list", code=None)

    assert (len(listing["sessions"]), len(listing["failures"])) == (1, 1)
    assert len(cli.jsonl("prompts", session.uid, code=3)) == 1


def test_a_desktop_entry_changes_with_its_own_conversation_alone(recording, home):
    session = asc.resolve(recording("cursor-desktop"))
    before = list(READER.discover(Home(home), session.id))
    child = {"subagentInfo": {"parentComposerId": session.id}, "fullConversationHeadersOnly": [{}]}
    set_row(session, "composerData:kid", json.dumps(child))

    assert list(READER.discover(Home(home), session.id)) == before
    assert [found.uid for found in READER.subagents(session, ())] == ["cursor:kid"]
    change_composer(session, name="Coupon EXPIRY")
    assert list(READER.discover(Home(home), session.id)) != before


def test_an_mcp_servers_identifier_gives_way_to_its_name(chat, home):
    server = {"serverIdentifier": "user-tracker", "serverName": "tracker"}
    write_lines(home / ".cursor/projects/p/mcps/user-tracker/SERVER_METADATA.json", server)
    store = chat(asks("CallMcpTool", {"server": "user-tracker", "toolName": "get"})).path
    write_lines(store.with_name("meta.json"), {"cwd": "/p"})
    assert Reading(asc.resolve("cursor:c1").uid).calls[0].mcp_server == "tracker"


@pytest.mark.parametrize("name", ["cursor-cli", "cursor-desktop"])
def test_a_sessions_rows_restore_it_and_hold_no_key(recording, name):
    session = asc.resolve(recording(name))
    if name == "cursor-desktop":
        change_composer(session, blobEncryptionKey="PLANTED")
    whole, tables = asc.loop(session), READER.rows(session)
    session.path.unlink()
    session.path.write_bytes(database_image(tables))

    assert asc.loop(asc.resolve(session.uid)) == whole
    assert b"PLANTED" not in session.path.read_bytes()
    assert "ItemTable" not in [table.name for table in tables]


def test_a_plan_and_the_text_of_its_build_button(chat):
    build = (
        "Add a fee\n\nImplement the plan as specified, it is attached for your reference. "
        "Do NOT edit the plan file itself."
    )
    typed = f"{build} And be quick."
    session = chat(query("a"), asks("CreatePlan", {"plan": "Steps"}), query(build), query(typed))
    reading = Reading(session.uid)

    assert (reading.parts(Plan), reading.prompts) == ([Plan("Steps")], ["a", typed])
    assert Injected("plan_approval", build) in reading.parts(Injected)


def test_a_subagent_belongs_to_the_call_that_started_it(recording):
    reading = Reading(recording("cursor-cli"))
    [call] = [call for call in reading.calls if call.tool_class == "delegate"]
    assert reading.capture.spawned == {reading.children[0].id: call.ref.message_index}
