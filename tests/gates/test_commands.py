"""The shipped rules against the tables beside this file, whose commands are never run."""

import re
from pathlib import Path

import pytest

from agent_session_context.features.gates.guard import judge_command
from agent_session_context.features.gates.prefilter import Prefilter
from agent_session_context.features.gates.rule_files import load_rules

HOME = "/home/dev"
PROJECT = f"{HOME}/code/app"
RULES = load_rules(None, None)._replace(config_dir=f"{HOME}/.config/agent_context")


def read_table(name):
    text = Path(__file__).with_name(name).read_text(encoding="utf-8")
    for section in text.split("\n## ")[1:]:
        expected, *lines = section.splitlines()
        yield from ((line.replace("⏎", "\n"), expected) for line in lines if line)


TABLE = [*read_table("commands.txt"), *read_table("agent_commands.txt")]


def outcome(command):
    verdict = judge_command(command, RULES, PROJECT, HOME, PROJECT)
    return f"{verdict.verdict} {verdict.rule.id}" if verdict.rule else verdict.verdict


@pytest.mark.parametrize(("command", "expected"), TABLE)
def test_verdict(command, expected):
    assert outcome(command) == expected


def test_the_prefilter_changes_no_verdict(monkeypatch):
    monkeypatch.setattr(Prefilter, "could_meet", lambda self, match: True)
    assert [command for command, expected in TABLE if outcome(command) != expected] == []


def test_every_shipped_rule_is_in_the_table():
    tested = {expected.partition(" ")[2] for _, expected in TABLE if expected != "allow"}
    assert tested == {rule.id for rule in RULES.rules}


@pytest.mark.parametrize("separator", ["\n", " && ", "; ", "\r\n\r\n"])
def test_no_harmless_command_hides_the_next_one(separator):
    for command, expected in TABLE:
        is_open_ended = any(mark in command for mark in ("#", "<<", "unclosed"))
        if expected != "allow" or (is_open_ended and "\n" not in separator):
            continue
        text = command.rstrip("& ") + separator + "git push -f"
        assert outcome(text) == ("ask" if "unclosed" in text else "deny") + " force-push", text


@pytest.mark.parametrize("disguise", ["{}''{}", '{}""{}', "{}\\\n{}", "{}$''{}", "{}\\{}"])
def test_quoting_inside_a_word_changes_no_verdict(disguise):
    for command, expected in TABLE:
        if re.fullmatch(r"(git|rm|kubectl|terraform|sed|cp) [\w ./+-]+", command):
            words = (disguise.format(w[0], w[1:]) if w[1:] else w for w in command.split())
            assert outcome(" ".join(words)) == expected, command
