import re

import pytest
from hypothesis import given
from hypothesis import strategies as st

import agent_session_context as asc
from agent_session_context.cli import output
from agent_session_context.render import loop as loop_text
from agent_session_context.render.page import Page, width_of
from agent_session_context.text.escaping import markdown_block, markdown_code, markdown_text
from tests.support.recordings import RECORDINGS

HOSTILE = "\x1b]0;title\x07\x9b31m\u202e\r```\n# Heading <script> [a](javascript:x)"


@pytest.mark.parametrize("output_format", ["text", "markdown", "json"])
@pytest.mark.parametrize("command", ["show", "prompts", "loop"])
def test_the_demo(cli, snapshot, command, output_format):
    printed = cli("--demo", command, "--format", output_format).out
    assert re.sub(r'"path":"[^"]*"', '"path":"…"', printed) == snapshot


@pytest.mark.parametrize("name", ["claude-rewind", "claude-subagent", "codex-code-mode-steer"])
@pytest.mark.parametrize("command", ["show", "loop"])
def test_recordings(cli, recording, snapshot, command, name):
    assert cli(command, recording(name)).out == snapshot


@pytest.mark.parametrize("name", RECORDINGS)
def test_text_fits_80_columns_but_for_commands_to_copy(cli, recording, name):
    uid = recording(name)
    for command in ("show", "prompts", "loop"):
        lines = cli(command, uid, code=None).out.splitlines()
        wrapped = [line for line in lines[1:] if not line.endswith("--budget 6000")]
        assert max(map(width_of, wrapped)) <= 80


def test_tables_and_lanes_hold_at_60_columns(cli, recording, monkeypatch):
    monkeypatch.setattr(output, "page", lambda stream=None: Page(60))
    calls = [line for line in cli("--demo", "loop").out.splitlines() if "◀▶" in line]
    assert len({line.index("◀▶") for line in calls}) == 1
    recording("antigravity-cli")
    report = cli("activity", "--since", "all").out
    assert "cache write" in report
    assert max(map(width_of, report.splitlines())) <= 60


def test_a_long_session_stays_short_and_says_what_it_left_out(cli, claude_session):
    for turn in range(100):
        claude_session.prompt(f"Task {turn}")
        for step in range(40 if turn == 99 else 2):
            claude_session.shell("make", exit_code=step % 2)
            claude_session.edit(f"file{turn}.py")

    show, loop = cli("show").out, cli("loop").out
    assert "100 prompts, 476 calls, 100 files modified" in show
    assert "… 50 more" in show
    assert "Task 99" in show
    assert "… 80 turns with 320 calls" in loop
    assert re.search(r"Edit ×37 ", loop)
    assert max(show.count("\n"), loop.count("\n")) < 160


@pytest.mark.parametrize("output_format", ["text", "markdown", "json"])
@pytest.mark.parametrize("command", ["show", "prompts", "loop"])
def test_no_control_character_reaches_the_terminal(cli, claude_session, command, output_format):
    claude_session.cwd = HOSTILE
    claude_session.prompt(HOSTILE)
    claude_session.call(HOSTILE, **{HOSTILE: 1})
    claude_session.edit(HOSTILE)
    printed = cli(command, "--format", output_format).out
    assert not re.search("[\x00-\x09\x0b-\x1f\x7f-\x9f\u202e]", printed)
    assert cli.json("prompts")[0]["text"] == HOSTILE


def test_markdown_cannot_be_broken_out_of():
    assert markdown_block("a\n```\nb") == "````text\na\n```\nb\n````"
    assert markdown_code("a`b\nc") == "`` a`b c ``"
    assert markdown_text("1. <b>_x_ a_b ![i](http://h)") == r"1\. \<b\>\_x\_ a_b \!\[i\](http\://h)"


@given(st.text("ab 日\u0301🛒", max_size=300), st.integers(20, 100))
def test_wrapping_keeps_every_character_and_fits(text, width):
    lines = Page(width).wrap(text, indent=2)
    assert "".join(lines).replace(" ", "") == text.replace(" ", "")
    assert max(map(width_of, lines)) <= width


def test_colour_changes_nothing_but_colour(recording):
    loop = asc.loop(asc.resolve(recording("claude-interrupt")))
    coloured = "\n".join(loop_text.lines(loop, "text", Page(colour=True)))
    assert "\x1b[33mrejected" in coloured
    assert re.sub("\x1b\\[\\d+m", "", coloured) == "\n".join(loop_text.lines(loop, "text", Page()))
