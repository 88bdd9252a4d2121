"""A session that is stored twice is the same conversation in every command."""

import os

import pytest

import agent_session_context as asc
from tests.support.sessions import ClaudeSession

SHOP, BLOG = "/home/dev/shop", "/home/dev/blog"


@pytest.fixture
def diverged(tmp_path, monkeypatch):
    """One copy is larger and has the later file time. The other was active last."""
    larger = ClaudeSession(tmp_path / "desk", cwd=SHOP)
    newer = ClaudeSession(tmp_path / "laptop", cwd=BLOG)
    for copy in (larger, newer):
        copy.prompt("Look at the cart")
    newer.wait(60)
    newer.prompt("Always use walrus, never npm.")
    larger.prompt("Always use narwhal, never npm. " + "And so on. " * 100)
    os.utime(newer.path, (larger.path.stat().st_mtime - 5,) * 2)
    homes = os.pathsep.join(str(tmp_path / name) for name in ("desk", "laptop"))
    monkeypatch.setenv("AGENT_CONTEXT_HOME", homes)
    return larger, newer


@pytest.mark.parametrize("exact", [False, True])
def test_a_hit_opens_its_own_text_and_the_other_copy_is_warned_of(cli, diverged, exact):
    (hit,) = asc.search_sessions("never npm", exact=exact).hits
    assert "walrus" in hit.snippet
    opened = cli("inspect", hit.source_refs[0])
    assert "walrus" in opened.out
    assert "the copies differ" in opened.err
    hidden = asc.search_sessions("narwhal", exact=exact)
    assert not hidden.hits
    assert "the copies differ" in hidden.warnings[0]


def test_the_index_follows_when_the_other_copy_overtakes(diverged):
    larger, _ = diverged
    asc.build_index()
    larger.wait(3600)
    larger.reply("Done.")
    (hit,) = asc.search_sessions("never npm").hits
    assert "narwhal" in hit.snippet


def test_a_filter_does_not_change_which_copy_is_read(diverged):
    _, newer = diverged
    assert [session.path for session in asc.list_sessions()] == [newer.path]
    assert not asc.list_sessions(project=SHOP).sessions
    assert not asc.read_activity(project=SHOP, since="all").sessions
    with asc.open_memory(SHOP) as memory:
        assert "the copies differ" in memory.learn().warnings[0]
        assert [fact.project for fact in memory.facts(all_projects=True)] == [BLOG]
