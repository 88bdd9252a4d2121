"""OpenCode 2: its own tables, alone and beside those that an upgrade left behind."""

import shutil

import pytest

import agent_session_context as asc
from agent_session_context.model.messages import Compaction, Injected, Stop
from agent_session_context.readers.registry import reader_for
from agent_session_context.system.environment import Home
from tests.support.databases import START, OpenCodeStore, Store, run_sql
from tests.support.records import Reading

MESSAGES = (
    "session_message (id PRIMARY KEY, session_id, type, seq, time_created, time_updated, data)"
)


class V2Store(Store):
    agent, place = OpenCodeStore.agent, OpenCodeStore.place
    schema = f"""
        CREATE TABLE session_v2 (id PRIMARY KEY, parent_id, directory, path, revert, time_created);
        CREATE TABLE {MESSAGES};
        CREATE TABLE session_part (message_id, session_id, ordinal, data);
    """

    def __init__(self, home):
        super().__init__(home, "ses_two")
        self.insert("session_v2", id=self.id, directory="/shop", time_created=START * 1000)
        self._seq = 0
        self.row("user", text="Go")

    def row(self, kind, **data):
        self._seq += 1
        key, now = f"msg_{self._seq:03}", (START + self._seq) * 1000
        place = {"session_id": self.id, "seq": self._seq, "time_created": now}
        self.insert("session_message", id=key, type=kind, data=data, **place)
        return key


@pytest.fixture
def store(home):
    return V2Store(home)


@pytest.fixture
def upgraded(recording):
    return asc.resolve(recording("opencode-v2-upgraded"))


def tool(name="shell", time=None, **state):
    time = {"ran": 5000, "completed": 5010} if time is None else time
    return {"type": "tool", "id": "c", "name": name, "state": state, "time": time}


def failure(kind, message, **more):
    return tool(status="error", error={"type": kind, "message": message}, **more)


def test_the_interactive_recording(recording):
    reading = Reading(recording("opencode-v2-tui"))
    [child] = reading.children

    assert list(reading.capture.spawned) == [child.id]
    assert (Reading(child.uid).outcomes, asc.prompts(child)) == ([("read", "ok")], ())
    assert [stop.reason for stop in reading.parts(Stop)] == ["interrupted"] * 2
    assert {part.kind for part in reading.parts(Injected)} == {"shell_command", "expansion"}
    assert not reading.parts(Compaction)
    assert not reading.capture.unrecognised


def test_an_upgrade_moves_no_reference_and_counts_no_response_twice(upgraded):
    after = Reading(upgraded.uid)
    run_sql(upgraded.path, "DROP TABLE session_v2")
    run_sql(upgraded.path, "DELETE FROM session_message")
    before = Reading(upgraded.uid)

    assert after.messages[: len(before.messages)] == before.messages
    assert (len(before.usages), len(after.usages)) == (6, 12)


def test_an_archive_without_the_new_table_of_sessions_still_gives_every_turn(upgraded):
    whole = Reading(upgraded.uid).prompts
    run_sql(upgraded.path, "DROP TABLE session_v2")
    assert Reading(upgraded.uid).prompts == whole


def test_the_copies_serve_once_the_old_tables_are_gone(upgraded):
    both = Reading(upgraded.uid)
    for table in ("part", "message", "session"):
        run_sql(upgraded.path, f"DROP TABLE {table}")
    copies = Reading(upgraded.uid)
    assert (copies.outcomes, copies.usages) == (both.outcomes, both.usages)


def test_a_turn_that_version_1_added_after_the_upgrade_is_read(upgraded):
    store = OpenCodeStore(
        upgraded.path.parents[3], "unused", project_id="", slug="", title="", time_updated=0
    )
    late = {"session_id": upgraded.id, "time_created": 4 * 10**12, "time_updated": 0}
    store.insert("message", id="late", data={"role": "user"}, **late)
    store.insert("part", id="p", message_id="late", data={"type": "text", "text": "Back"}, **late)

    reading = Reading(upgraded.uid)
    assert (reading.prompts[-2:], reading.undone) == (["Push it", "Back"], [])


def test_old_turns_whose_copies_were_undone_are_marked(upgraded):
    first, *later = Reading(upgraded.uid).prompts
    run_sql(upgraded.path, "DELETE FROM session_message WHERE id IN (SELECT id FROM message)")
    reading = Reading(upgraded.uid)
    assert (reading.undone, reading.prompts, "/home/dev/shop/cart.py" in reading.changed) == (
        [first],
        later,
        True,
    )


def test_an_upgraded_session_is_listed_found_and_read_from_the_archive(cli, home, upgraded):
    whole = Reading(upgraded.uid).messages
    assert [entry.id for entry in reader_for("opencode").discover(Home(home))] == [upgraded.id]
    for word in ("größe", "Push"):
        assert upgraded.uid in cli("search", word, "--format", "json").out

    cli("archive")
    shutil.rmtree(upgraded.path.parent)
    assert Reading(upgraded.uid).messages == whole
    assert "database" in cli("archive", "restore", upgraded.uid, code=None).err


def test_a_forks_copies_have_the_ids_of_their_originals(recording, home):
    fork = Reading(recording("opencode-v2-goal"))
    [origin] = {e.uid for e in reader_for("opencode").discover(Home(home))} - {fork.session.uid}
    ids = [message.id for message in Reading(origin).messages]
    assert [message.id for message in fork.messages][: len(ids)] == ids


def test_its_shell_names_the_session(store, monkeypatch):
    monkeypatch.setenv("OPENCODE_SESSION_ID", store.id)
    assert asc.current().uid == store.uid


def test_a_table_of_a_later_version_never_looks_complete(store, cli):
    store.run("CREATE TABLE session_v3 (id)")
    assert "session_v3" in cli("list", code=3).err
    assert "session_v3" in cli("prompts", store.uid, code=3).err


def test_prompts_beyond_the_old_tables_of_a_session_that_was_not_upgraded_are_reported(home, cli):
    store = OpenCodeStore(home)
    store.says("hello")
    store.run(f"CREATE TABLE {MESSAGES}")
    store.insert("session_message", session_id=store.id, type="user", time_created=START * 1000)
    cli("prompts", store.uid)
    store.run("UPDATE session_message SET time_created = time_created + 9000")
    assert "session_message" in cli("prompts", store.uid, code=3).err


@pytest.mark.parametrize(
    ("kind", "data"),
    [
        ("user", {"body": "moved"}),
        ("assistant", {"finish": "stop"}),
        ("assistant", {"content": [], "finish": "tool-calls"}),
        ("assistant", {"content": ["text"]}),
        ("assistant", {"content": [{"type": "song", "text": "la"}]}),
        ("voice", {"text": "spoken"}),
    ],
)
def test_content_that_cannot_be_read_is_reported_and_costs_only_itself(store, kind, data):
    store.row(kind, **data)
    store.row("user", text="Next")
    reading = Reading(store.uid)
    assert (reading.prompts, len(reading.capture.warnings)) == (["Go", "Next"], 1)


def test_rows_of_parts_are_the_content_and_a_new_one_changes_the_entry(store):
    key = store.row("assistant", content=[])
    before = store.entry
    for ordinal, name in ((1, "read"), (0, "glob")):
        data = {**tool(name, status="completed"), "id": name}
        store.insert(
            "session_part", message_id=key, session_id=store.id, ordinal=ordinal, data=data
        )
    assert Reading(store.uid).outcomes == [("glob", "ok"), ("read", "ok")]
    assert store.entry != before


SLOW = {"ran": 5000, "completed": 9000}


@pytest.mark.parametrize(
    ("block", "outcome", "typed"),
    [
        (failure("permission.rejected", "Keep it", time=SLOW), ("rejected", "person"), ["Keep it"]),
        (failure("permission.rejected", "A plugin says no"), ("rejected", "rule"), []),
        (failure("permission.rejected", "Blocked by policy", time=SLOW), ("rejected", "rule"), []),
        (failure("tool.interrupted", "Before the upgrade"), ("interrupted", None), []),
        (failure("tool.execution", "No such folder"), ("error", None), []),
        (tool(status="completed", metadata={"signal": "SIGKILL"}), ("error", None), []),
        (tool(status="completed", metadata={"status": "running"}), ("unknown", None), []),
        (tool(status="streaming", input="{"), ("pending", None), []),
    ],
)
def test_statuses(store, block, outcome, typed):
    store.row("assistant", content=[block])
    reading = Reading(store.uid)
    [call] = reading.calls
    assert ((call.status, call.refused_by), reading.prompts) == (outcome, ["Go", *typed])


def test_a_call_that_was_stopped_before_it_ran_is_cancelled(store):
    store.row("assistant", content=[failure("aborted", "Stopped", time={"created": 1})])
    store.row("assistant", content=[failure("aborted", "Stopped")])
    assert [call.cancelled for call in Reading(store.uid).calls] == [True, False]


def test_a_compaction_an_undo_and_a_failure_outside_a_step(store):
    store.row("compaction", status="completed", reason="auto", summary="So far")
    store.row("idle", outcome="failed", error={"type": "provider.auth", "message": "Sign in"})
    store.run("UPDATE session_v2 SET revert = ?", {"messageID": store.row("user", text="Oops")})
    reading = Reading(store.uid)

    assert reading.parts(Compaction) == [Compaction("auto")]
    assert reading.parts(Injected) == [Injected("compaction_summary", "So far")]
    assert (reading.parts(Stop), reading.undone) == ([Stop("auth_error", "Sign in")], ["Oops"])


def test_paths_follow_a_session_that_was_moved(store):
    write = tool("write", status="completed", input={"path": "a.py"})
    store.row("assistant", content=[write])
    before = {"location": {"directory": "/draft"}}
    store.row("location-switched", location={"directory": "/shop"}, previous=before)
    store.row("assistant", content=[write])
    assert Reading(store.uid).changed == ["/draft/a.py", "/shop/a.py"]
