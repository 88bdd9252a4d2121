"""A session that Codex has imported from another agent counts once."""

import pytest

import agent_session_context as asc
from tests.support.recordings import RECORDINGS

ORIGINAL = RECORDINGS["codex-imported"].expected["other_sessions"][0]["uid"]
IMPORTED_RECORDS = 20


@pytest.fixture
def copy(recording):
    return recording("codex-imported")


def leave_unused(uid):
    """As it was when the person had only opened it."""
    path = asc.resolve(uid).path
    path.write_text("".join(path.read_text().splitlines(keepends=True)[:IMPORTED_RECORDS]))


def found_in(cli, query):
    return [hit["session_uid"] for hit in cli.json("search", query, code=None)["hits"]]


def test_the_copy_is_found_once_and_what_followed_is_kept(cli, copy):
    assert found_in(cli, "quokka") == [ORIGINAL]
    assert found_in(cli, "then") == [copy]
    assert found_in(cli, "EXTERNAL SESSION") == []


def test_an_unused_copy_is_no_session_of_its_own(copy):
    leave_unused(copy)
    assert [listed.uid for listed in asc.list_sessions().sessions] == [ORIGINAL]
    assert asc.resolve("latest").uid == ORIGINAL


def test_the_copy_stands_in_for_an_original_that_has_gone(cli, copy):
    original = asc.resolve(ORIGINAL)
    leave_unused(copy)
    original.path.unlink()

    session = asc.resolve(copy)
    assert session.updated_at == original.updated_at.replace(microsecond=0)
    (prompt,) = asc.prompts(session)
    assert (prompt.text, prompt.at) == ("Why is the quokka total wrong?", session.started_at)
    assert found_in(cli, "quokka") == [copy]
    assert "EXTERNAL SESSION" not in cli("handoff", copy).out
