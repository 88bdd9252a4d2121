"""One session as HTML, Markdown or ATIF."""

import json
import re

import pytest
from atif import Trajectory
from markdown_it import MarkdownIt

import agent_session_context as asc
from tests.export.samples import FORMATS, TOKEN, hostile, plant
from tests.support.recordings import RECORDINGS, fingerprint
from tests.support.sessions import ClaudeSession

EVERYTHING = ("--include-thinking", "--include-injected")
each_format = pytest.mark.parametrize("form", FORMATS)


@pytest.mark.parametrize("name", RECORDINGS)
def test_every_recording(recording, home, name):
    session = asc.resolve(recording(name))
    before = fingerprint(home)
    texts = {form: asc.export_session(session, form).text for form in FORMATS}
    steps = Trajectory.model_validate_json(texts["atif"]).steps
    calls, prompts = asc.loop(session).tool_calls, list(asc.prompts(session, redact=True))
    asked = [call for step in steps for call in step.tool_calls or ()]

    assert [s.message for s in steps if s.source == "user"] == [p.text for p in prompts]
    assert sorted(c.function_name for c in asked) == sorted(call.name for call in calls)
    assert len({call.tool_call_id for call in asked}) == len(calls)
    anchors = re.findall(r' id="(\d+:\d+)"', texts["html"])
    assert len(anchors) == len(set(anchors))
    assert {ref.short for item in (*calls, *prompts) for ref in item.source_refs} <= set(anchors)
    for text in texts.values():
        assert "CANARY_THINKING" not in text
    assert fingerprint(home) == before


def test_each_block_of_a_prompt_is_cited(claude_session):
    claude_session.prompt([{"type": "text", "text": text} for text in ("Round it", "and test")])
    uid = claude_session.uid
    texts = {form: asc.export_session(uid, form).text for form in FORMATS}
    [prompt], [step] = asc.prompts(uid), json.loads(texts["atif"])["steps"]
    assert step["extra"]["source_refs"] == [str(ref) for ref in prompt.source_refs]
    assert re.findall(r' id="(\d+:\d+)"', texts["html"]) == ["1:1", "1:2"]
    assert "`1:1 1:2`" in texts["markdown"]


def test_a_shell_edit_counts_as_a_changed_file_as_in_show(cli, claude_session):
    claude_session.prompt("Round it")
    claude_session.shell("sed -i s/floor/round/ cart.py")
    assert "1 file modified" in cli("show", claude_session.uid).out
    assert "**1** file changed" in cli("export", claude_session.uid).out


@each_format
def test_secrets_are_masked_everywhere(cli, home, form):
    uid = plant(ClaudeSession(home, cwd=f"/home/dev/{TOKEN}"), f"use {TOKEN} now")
    assert TOKEN[4:14] not in cli("export", uid, "-f", form, *EVERYTHING).out
    assert TOKEN[4:14] not in cli("export", uid, "-f", form, "--max-chars", 20).out
    exact = cli("export", uid, "-f", form, "--no-redact")
    assert TOKEN in exact.out
    assert "secrets were not masked" in exact.err


@each_format
def test_each_place_counts_once(cli, claude_session, form):
    claude_session.prompt(f"use {TOKEN}, not [REDACTED:old]")
    claude_session.shell(f"login {TOKEN}", f"\x1b[1m{TOKEN[:9]}\x1b[0m{TOKEN[9:]}")
    claude_session.result(claude_session.call("mcp__db__open", password="correct horse"))
    done = cli("export", claude_session.uid, "-f", form)
    assert "masked 4 secrets" in done.err
    assert TOKEN[9:] not in done.out
    assert "correct horse" not in done.out


@each_format
def test_a_key_in_a_patch_is_masked(cli, codex_session, form):
    body, kind = (
        "MIIEvQIBADANBgkqhkiG9w0BAQEFAASCBKcwggSjAgEAAoIBAQC7VJTUt9Us8cKj",
        "PRIVATE" + " KEY",
    )
    codex_session.prompt("Add the key")
    codex_session.edit("key.pem", new=f"-----BEGIN {kind}-----\n{body}\n-----END {kind}-----")
    assert body not in cli("export", codex_session.uid, "-f", form).out


@each_format
def test_a_command_is_masked_as_well_as_its_argument_list(cli, codex_session, form):
    codex_session.prompt("Log in")
    codex_session.call("shell", command=["tool", "--password", "it's a $ecret"])
    codex_session.call("shell", command=["tool", "--api-key", "correct horse9"])
    text = cli("export", codex_session.uid, "-f", form).out
    assert "$ecret" not in text
    assert "horse9" not in text


@each_format
def test_thinking_and_injected_text_are_asked_for(cli, claude_session, form):
    claude_session.prompt("Go")
    claude_session.assistant({"type": "thinking", "thinking": "pondering"})
    claude_session.compact("the story so far")
    for flag, shown, hidden in zip(
        EVERYTHING, ("pondering", "story"), ("story", "pondering"), strict=True
    ):
        done = cli("export", claude_session.uid, "-f", form, flag)
        assert shown in done.out
        assert hidden not in done.out
        assert "left out" in done.err


@pytest.mark.parametrize(
    ("form", "mark"),
    [("html", "prompt undone"), ("markdown", "(undone)"), ("atif", '"undone": true')],
)
def test_undone_turns_are_marked(cli, recording, form, mark):
    assert mark in cli("export", recording("claude-rewind"), "-f", form).out
    assert mark not in cli("export", recording("codex-tui"), "-f", form).out


@each_format
def test_a_cut_is_stated_and_spares_the_dialogue(cli, claude_session, form):
    claude_session.prompt("p" * 500)
    claude_session.shell("cat", "o" * 30_000)
    cut = cli("export", claude_session.uid, "-f", form, "--max-chars", 100)
    assert "p" * 500 in cut.out
    assert "characters cut" in cut.out
    assert "1 text cut to 100 characters" in cut.err
    assert "o" * 30_000 in cli("export", claude_session.uid, "-f", form, "--max-chars", 0).out


def test_markup_stays_text_in_markdown(cli, claude_session):
    uid = plant(claude_session, hostile("http://example.invalid"))
    text = cli("export", uid, *EVERYTHING).out
    page = MarkdownIt("commonmark").render(text)
    ours = {"h1", "h2", "p", "ul", "li", "hr", "strong", "pre", "code", "details", "summary"}
    assert set(re.findall(r"<(\w+)", page)) <= ours
    assert page.count("<details>") == page.count("</details>")
    assert "@everyone" not in re.sub(r"(?s)<code.*?</code>", "", page)
    assert "\x1b" not in text


def test_markdown_says_when_github_would_refuse_it(cli, claude_session):
    claude_session.prompt("x " * 30_000)
    assert "65,536" not in cli("export", claude_session.uid).err
    claude_session.prompt("x " * 3000)
    assert "65,536" in cli("export", claude_session.uid).err


@pytest.mark.parametrize("reply", ["> " * 40 + "needle", "| a |\n|---|\n| b | needle |"])
def test_formatting_a_reply_loses_no_words(cli, claude_session, reply):
    claude_session.prompt("Go")
    claude_session.reply(reply)
    assert "needle" in cli("export", claude_session.uid, "-f", "html").out


@pytest.mark.parametrize("name", ["claude-basic", "codex-code-mode", "gemini-basic"])
def test_atif_counts_each_response_once(cli, recording, name):
    uid = recording(name)
    trajectory = json.loads(cli("export", uid, "-f", "atif").out)
    usage = next(s.usage for s in asc.read_activity(since="all").sessions if s.uid == uid)
    metrics = [step["metrics"] for step in trajectory["steps"] if "metrics" in step]
    read = usage.input + (usage.cache_read or 0) + (usage.cache_creation or 0)
    assert sum(step["prompt_tokens"] for step in metrics) == read
    assert trajectory["final_metrics"]["total_completion_tokens"] == usage.output


@pytest.mark.parametrize("given", [None, [1], "", {}, {"file_path": 3}, {"number": 10**40}])
def test_odd_input_and_a_result_with_no_call(cli, claude_session, given):
    claude_session.prompt("Go")
    block = {"type": "tool_use", "id": "same", "name": "Edit", "input": given}
    claude_session.assistant(block, block)
    claude_session.result("nobody", "stray")
    texts = {form: cli("export", claude_session.uid, "-f", form).out for form in FORMATS}
    assert all("stray" in text for text in texts.values())
    step = Trajectory.model_validate_json(texts["atif"]).steps[1]
    assert [call.tool_call_id for call in step.tool_calls] == ["same", "same#2"]


def test_damage_is_in_the_document_and_the_exit_code(cli, claude_session):
    claude_session.prompt("Go")
    claude_session.raw(b"{broken\n")
    claude_session.reply("Done")
    done = cli("export", claude_session.uid, "-f", "html", code=3)
    assert "a damaged record was skipped" in done.out


@pytest.mark.parametrize(("name", "start"), [("a.HTML", "<!doc"), ("a.md", "# "), ("a.json", "{")])
def test_the_ending_chooses_the_format(cli, home, name, start):
    assert cli("--demo", "export", "--output", f"new/{name}").out == ""
    assert (home / "new" / name).read_text("utf-8").startswith(start)


@pytest.mark.parametrize(
    ("line", "code", "advice"),
    [
        ("-o a.txt", 1, "add --format"),
        ("-f parquet", 2, "needs --all"),
        ("--since 2d", 2, "needs --all"),
        ("--all", 2, "name a folder"),
        ("--all -o t -f html", 2, "jsonl or parquet"),
        ("--all -o t --no-redact", 2, "for one session"),
        ("--all -o t --since soon", 2, "not an age"),
        ("--all -o t --machine ../x", 1, "cannot name a machine"),
        ("-f html -o .", 1, "Is a directory"),
    ],
)
def test_mistakes_are_explained(cli, home, line, code, advice):
    assert advice in cli("--demo", "export", *line.split(), code=code).err
    assert list(home.iterdir()) == []
