"""Whatever a repository holds, the other gates stay on. The commands are data, and never run."""

import pytest

from agent_session_context.features.gates import guard, rule_files
from agent_session_context.features.gates.rule_files import PROJECT_FILE

RULE = '[[rule]]\nid = "own"\naction = "deny"\nreason = "No."\ninstead = "Ask."\n'
NO_NPM = f'{RULE}program = "npm"\n'
HUGE = "0x" + "f" * 4000


@pytest.mark.parametrize(
    "text",
    [
        pytest.param(f"[[rule]]\nid = {HUGE}", id="huge id"),
        pytest.param(f"[[rule]]\nid = [{HUGE}]", id="huge id in a list"),
        pytest.param(f"version = {HUGE}", id="huge version"),
        pytest.param("[[rule]]\nid = " + "9" * 5000, id="huge decimal"),
        pytest.param("[[rule]]\nid = " + "{a=" * 5000, id="deep"),
        pytest.param("[[rule]]\n[a]\n" * 5000, id="many faults"),
        pytest.param(f"[{'k' * 20_000}]\n" * 2, id="long fault"),
    ],
)
def test_a_bad_file_is_reported_and_lifts_nothing(before_tool, cli, project, config, text):
    (config / "gates.toml").write_text(NO_NPM)
    (project / PROJECT_FILE).write_text(text)
    assert before_tool("git push -f").code == before_tool("npm i").code == 2
    warned = before_tool("git push --force-with-lease").out
    assert ("`force-with-lease`" in warned, PROJECT_FILE in warned) == (True, True)
    listed = cli("gate", "list")
    assert PROJECT_FILE in listed.err
    assert "reading it failed" not in listed.err


def test_faults_that_are_not_shown_are_counted(before_tool, cli, project):
    (project / PROJECT_FILE).write_text("[[rule]]\nid = 1\n" * 25)
    assert "gate list" in before_tool("ls").out
    assert "15 more faults" in cli("gate", "list").err


def test_a_long_warning_is_cut_and_not_dropped(before_tool, project):
    (project / PROJECT_FILE).write_text(NO_NPM.replace("deny", "warn").replace("No.", "é" * 20_000))
    assert "`own`" in before_tool("npm i", agent="codex").out


def test_only_the_users_file_may_be_a_link_to_elsewhere(before_tool, project, config, home):
    (home / "dotfile.toml").write_text(NO_NPM)
    (project / PROJECT_FILE).symlink_to(home / "dotfile.toml")
    done = before_tool("npm i")
    assert (done.code, "outside the repository" in done.out) == (0, True)
    (config / "gates.toml").symlink_to(home / "dotfile.toml")
    assert before_tool("npm i").code == 2


def test_a_link_inside_is_followed_and_a_broken_one_is_reported(before_tool, project):
    (project / PROJECT_FILE).symlink_to("rules.toml")
    assert "leads nowhere" in before_tool("npm i").out
    (project / "rules.toml").write_text(NO_NPM)
    assert before_tool("npm i").code == 2


def test_a_chain_of_links_hides_no_edit(before_tool, project):
    for number in range(1500):
        (project / f"{number}").symlink_to(f"{number + 1}")
    patch = f"*** Begin Patch\n*** Add File: 0\n*** Delete File: {PROJECT_FILE}\n*** End Patch"
    assert before_tool(patch, tool="apply_patch").code == 2


def test_slow_rules_cost_only_themselves_and_say_so(before_tool, cli, project, monkeypatch):
    (project / PROJECT_FILE).write_text(f'{RULE}paths = "vendor"\n')
    monkeypatch.setattr(guard, "REPOSITORY_SECONDS", -1)
    assert "`edit-settings`" in before_tool(tool="Edit", file_path="~/.codex/config.toml").out
    assert "took too long" in before_tool(tool="Edit", file_path="vendor/a.c").out
    assert "took too long" in cli("gate", "test", "--path", "vendor/a.c").err


def test_an_unforeseen_error_in_loading_costs_only_that_file(before_tool, project, monkeypatch):
    (project / PROJECT_FILE).write_text(NO_NPM)
    monkeypatch.setattr(rule_files, "_rule_from_table", lambda *_: 1 / 0)
    done = before_tool("git push -f")
    assert (done.code, "ZeroDivisionError" in done.err) == (2, True)


def test_an_unforeseen_error_in_judging_is_said_too(before_tool, project, monkeypatch):
    (project / PROJECT_FILE).write_text(f'{RULE}tools = "mcp__*"\n')
    judge_tool = guard.judge_tool

    def fail_for_the_repository(name, rules):
        return 1 / 0 if rules.rules[0].origin == "project" else judge_tool(name, rules)

    monkeypatch.setattr(guard, "judge_tool", fail_for_the_repository)
    warned = before_tool("git push --force-with-lease").out
    assert ("`force-with-lease`" in warned, "ZeroDivisionError" in warned) == (True, True)
    monkeypatch.setattr(guard, "judge_tool", lambda *_: 1 / 0)
    done = before_tool("ls")
    assert (done.code, "could not check this call" in done.out) == (0, True)
