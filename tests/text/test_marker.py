import pytest
from hypothesis import given
from hypothesis import strategies as st

from agent_session_context.model.digests import part_digest
from agent_session_context.model.messages import Reply, Words
from agent_session_context.text import marker

PIECES = st.sampled_from([marker.OPENING, marker.CLOSING, "<", "/", "text", "\n"])


@given(st.lists(PIECES).map("".join))
def test_nothing_inside_a_block_outlives_stripping(text):
    assert marker.strip(f"before {marker.wrap(text)} after") == "before  after"


def test_a_block_that_lost_its_end_is_stripped_to_the_end():
    assert marker.strip("mine " + marker.wrap("ours, and more of ours")[:-30]) == "mine "


@pytest.mark.parametrize(
    ("text", "defused"),
    [
        ("see @/etc/hosts", r"see \@/etc/hosts"),
        ("見て。@notes.md", r"見て。\@notes.md"),
        ("use $deploy-now", "use ${deploy}-now"),
        ("dev@example.com owes $5", "dev@example.com owes $5"),
    ],
)
def test_mentions_are_defused(text, defused):
    assert marker.defuse(text) == marker.defuse(defused) == defused


def test_a_digest_depends_on_the_text_alone_and_never_changes():
    assert part_digest(Words("")) == part_digest(Reply("")) == "e4a6a0577479b2b4"
    assert part_digest(Words("a")) != part_digest(Words("b"))
