"""Every command walks a session's subagents in the same way."""

import ast
from pathlib import Path

import pytest

import agent_session_context as asc
from agent_session_context.sessions.family import walk
from tests.support.sessions import PROJECT

PACKAGE = Path(asc.__file__).parent


def delegate(parent, main, agent_id):
    parent.result(parent.call("Task"), "Done", toolUseResult={"agentId": agent_id})
    child = main.subagent(agent_id)
    child.user("Look around")
    return child


@pytest.fixture
def rewind(claude_session):
    """Takes back the turn that started a child, whose own child sorts first and edits a file."""
    claude_session.prompt("Hello")
    fork = claude_session.reply("Hello.")
    claude_session.prompt("Mend the cart")
    child = delegate(claude_session, claude_session, "b-child")
    grandchild = delegate(child, claude_session, "a-grandchild")
    grandchild.edit("cart.py")
    grandchild.reply("walrus")

    def take_back():
        claude_session.parent = fork
        claude_session.prompt("Never mind")

    return take_back


def test_a_rewind_is_inherited_at_every_depth_in_every_command(claude_session, rewind):
    def undone():
        (edit,) = asc.show(claude_session.uid).files
        calls = [call for one in asc.read_activity(since="all").sessions for call in one.calls]
        return {
            "show": edit.attributes["undone"],
            "activity": next(call.undone for call in calls if call.name == "Edit"),
            "search": asc.search_sessions("walrus").hits[0].undone,
            "exact": asc.search_sessions("walrus", exact=True).hits[0].undone,
            "memory": not asc.timeline("cart.py", project=PROJECT).events,
        }

    assert set(undone().values()) == {False}
    rewind()
    assert undone() == dict.fromkeys(undone(), True)


def test_a_member_that_goes_costs_only_itself(claude_session):
    claude_session.prompt("Mend the cart")
    children = [delegate(claude_session, claude_session, name) for name in "abc"]
    failures, read = [], []
    for member in walk(asc.resolve(claude_session.uid), failures):
        if member.session.uid == children[1].uid:
            children[1].path.unlink()
        with member:
            read.append(member.capture.drain().session.uid)
    assert (read, failures) == ([claude_session.uid, children[0].uid, children[2].uid], [])


def test_only_readers_and_sessions_list_subagents():
    def lists_subagents(node):
        called = node.func if isinstance(node, ast.Call) else None
        return "subagents" in (getattr(called, "id", None), getattr(called, "attr", None))

    callers = {
        path.relative_to(PACKAGE).parts[0]
        for path in PACKAGE.rglob("*.py")
        if "subagents(" in (source := path.read_text(encoding="utf-8"))
        and any(map(lists_subagents, ast.walk(ast.parse(source))))
    }
    assert callers == {"readers", "sessions"}
