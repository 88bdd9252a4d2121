"""`doctor` holds our prompts against the agents' own histories of typed lines."""

import json
import shutil
from pathlib import Path

import pytest

from agent_session_context import SourceRef
from tests.support.sessions import ClaudeSession, CodexSession

# Claude Code 2.1.358 and Codex 0.177.3 wrote this home, from their terminals against mock APIs.
# Each was given an argument, repeats, pastes, a cleared draft, queued text that was taken back,
# slash commands, a print-mode turn and a resume; Claude Code a blocked prompt and a fork; and Codex
# a skill, an image, `/review`, an approved plan and a turn from an editor.
TERMINALS = Path(__file__).with_name("typed_at_terminals")
WORDS = "Keep the zebracorn API stable"


class Terminal:
    """A session, with the lines that its agent would log."""

    def __init__(self, home, agent, **options):
        self.agent = agent
        self.path = home / f".{agent}/history.jsonl"
        if agent == "claude":
            self.session = ClaudeSession(home, **options)
        else:
            self.session = CodexSession(home, originator="codex-tui", **options)

    def log(self, text):
        self.session.wait(30)
        at, session = self.session.now.timestamp(), self.session
        row = {"session_id": session.id, "ts": int(at), "text": text}
        if self.agent == "claude":
            row = {"display": text, "timestamp": at * 1000, "sessionId": session.id}
        self.path.parent.mkdir(exist_ok=True)
        with self.path.open("a") as file:
            print(json.dumps(row), file=file)

    def type(self, text, recorded=None):
        self.log(text)
        self.session.prompt(recorded or text)
        self.session.reply("Done.")


@pytest.fixture(params=["claude", "codex"])
def terminal(request, home):
    opened = Terminal(home, request.param)
    opened.type("Read the cart")
    return opened


@pytest.fixture
def claude(home):
    opened = Terminal(home, "claude")
    opened.type("Read the cart")
    return opened


def report(cli, agent):
    [found] = cli.json("doctor", "--agent", agent)["agents"]
    return found


def history_signs(cli, agent):
    kinds = [sign["kind"] for sign in report(cli, agent)["signs"]]
    return [kind for kind in kinds if kind in ("missed_prompts", "extra_prompts")]


@pytest.mark.parametrize("agent", ["claude", "codex"])
def test_the_real_terminals_raise_no_alarm(cli, home, agent):
    shutil.copytree(TERMINALS, home, dirs_exist_ok=True)
    checks = report(cli, agent)["history"]
    assert sum(check["matched"] for check in checks) >= 15
    assert sum(check["never_sent"] for check in checks) == 1
    assert history_signs(cli, agent) == []


@pytest.mark.parametrize(
    ("agent", "old", "new"),
    [
        ("claude", '"type":"queued_command"', '"type":"steering"'),
        ("claude", "command-name>", "skill-name>"),
        ("claude", '"content":"After the resume"', '"blocks":"After the resume"'),
        ("codex", '"text":"steered in"', '"value":"steered in"'),
    ],
)
def test_a_change_to_a_real_transcript_is_noticed(cli, home, agent, old, new):
    shutil.copytree(TERMINALS, home, dirs_exist_ok=True)
    for path in (home / f".{agent}").glob("*/**/*.jsonl"):
        path.write_text(path.read_text("utf-8").replace(old, new), "utf-8")
    assert "missed_prompts" in history_signs(cli, agent)


def test_a_prompt_that_we_miss_is_cited_and_not_quoted(cli, terminal):
    terminal.log(WORDS)
    if terminal.agent == "claude":
        terminal.session.user(WORDS, isMeta=True)
    else:
        terminal.session.message("developer", WORDS)
    [check] = report(cli, terminal.agent)["history"]
    [ref] = check["only_in_history"]
    assert (check["matched"], check["only_in_prompts"], check["never_sent"]) == (1, [], 0)
    assert "zebracorn" in cli("inspect", SourceRef(**ref)).out
    for form in ("text", "json"):
        printed = cli("doctor", "--format", form).out
        assert "no prompt for 1 line of the input history" in printed
        assert "zebracorn" not in printed


def test_a_prompt_that_nobody_typed_is_cited(cli, terminal):
    terminal.session.wait(30)
    terminal.session.prompt(WORDS)
    [check] = report(cli, terminal.agent)["history"]
    [ref] = check["only_in_prompts"]
    assert WORDS in cli("inspect", SourceRef(**ref)).out
    assert history_signs(cli, terminal.agent) == ["extra_prompts"]
    assert "zebracorn" not in cli("doctor").out


def test_a_wrapper_that_we_take_for_typed_shows_both_ways(cli, terminal):
    terminal.type(WORDS, f"<open_tabs>a.py</open_tabs> {WORDS}")
    assert history_signs(cli, terminal.agent) == ["missed_prompts", "extra_prompts"]


@pytest.mark.parametrize("draft", ["a", "ok", "Keep the zebracorn", "Something else entirely"])
def test_a_cleared_draft_is_counted_but_no_sign(cli, terminal, draft):
    terminal.log(draft)
    terminal.session.wait(-29)
    terminal.type(WORDS)
    assert report(cli, terminal.agent)["history"][0]["never_sent"] == 1
    assert history_signs(cli, terminal.agent) == []


def test_a_command_typed_into_the_wrong_window_and_cleared_is_no_sign(cli, terminal):
    terminal.session.shell("git push origin main")
    terminal.log("git push origin main")
    assert history_signs(cli, terminal.agent) == []


def test_when_most_lines_leave_no_trace_they_are_no_drafts(cli, terminal):
    for number in range(4):
        terminal.log(f"Prompt {number}")
    assert history_signs(cli, terminal.agent) == ["missed_prompts"]


def test_queued_lines_that_are_sent_as_one_prompt_match(cli, terminal):
    terminal.log("Also keep the API stable")
    terminal.type("And use no tabs", "Also keep the API stable\nAnd use no tabs")
    [check] = report(cli, terminal.agent)["history"]
    assert (check["matched"], check["never_sent"], check["only_in_prompts"]) == (2, 0, [])


def test_a_bare_paste_stands_for_one_prompt_only(cli, claude):
    claude.type("[Pasted text #1 +40 lines]", "a log\n" * 40)
    claude.session.wait(30)
    claude.session.prompt(WORDS)
    [ref] = report(cli, "claude")["history"][0]["only_in_prompts"]
    assert WORDS in cli("inspect", SourceRef(**ref)).out


def test_feedback_and_an_editor_s_prompts_are_in_no_history(cli, claude):
    session = claude.session
    session.refuse(session.call("Bash", command="ls"), feedback=WORDS)
    session.prompt("Sent from an editor", entrypoint="claude-vscode")
    assert len(cli.json("prompts", session.uid)) == 3
    assert history_signs(cli, "claude") == []


def test_a_note_added_to_an_approved_plan_is_in_no_history(cli, claude):
    claude.session.wait(30)
    text = f"Implement the following plan:\n\n# Plan\n\nUser feedback on this plan: {WORDS}"
    claude.session.user(text, planContent="# Plan")
    assert WORDS in cli("prompts", claude.session.uid).out
    assert history_signs(cli, "claude") == []


def test_a_trimmed_history_says_nothing_of_what_came_before(cli, terminal):
    terminal.path.unlink()
    assert report(cli, terminal.agent)["history"] == []
    terminal.type(WORDS)
    assert report(cli, terminal.agent)["history"][0]["matched"] == 1
    assert history_signs(cli, terminal.agent) == []


def test_a_history_that_was_switched_off_is_not_compared(cli, home):
    codex = Terminal(home, "codex")
    codex.type("Read the cart")
    (home / ".codex/config.toml").write_text('[history]\npersistence = "none"\n')
    codex.session.prompt(WORDS)
    assert report(cli, "codex")["history"] == []


def test_damaged_lines_and_sessions_that_have_gone_are_passed_over(cli, terminal):
    with terminal.path.open("ab") as file:
        file.write(b'\xff{"display\n[1]\n{"display": "old", "text": "old"}\n')
        file.write(
            b'{"display":"x","text":"x","ts":5,"timestamp":5,"sessionId":"y","session_id":"y"}\n'
        )
    assert [check["matched"] for check in report(cli, terminal.agent)["history"]] == [1]


def test_a_history_in_a_new_form_is_not_taken_for_an_empty_one(cli, terminal):
    terminal.path.write_text('{"input": "Read the cart"}\n')
    assert "format may have moved" in report(cli, terminal.agent)["history_note"]
