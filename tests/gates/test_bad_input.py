"""Huge, deeply nested and random commands, which are data and are never run."""

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from agent_session_context.features.gates import guard
from agent_session_context.features.gates.guard import judge_command
from agent_session_context.features.gates.rule_files import load_rules

RULES = load_rules(None, None)
PUSH = "git push -f"
PIECES = [
    *"'\"\\`$(){}[]<>|&;#~*=- \n\t\0\ud800é",
    *("$(", "<<E", "\nE\n", "git", "push", "-f", "rm -r", "sh -c", "xargs", "find", "-exec", "cd"),
    *("sudo", "printf", "echo", "psql", "ssh", "checkout", "--", "mv", "do", "done", "docker"),
]


def verdict(command):
    return judge_command(command, RULES, "/srv/app", "/home/dev", "/srv/app")


@pytest.mark.parametrize(
    "command",
    [
        pytest.param("$(" * 5000 + PUSH + ")" * 5000, id="substitutions"),
        pytest.param("( " * 5000 + PUSH + " )" * 5000, id="subshells"),
        pytest.param("sudo " * 5000 + PUSH, id="wrappers"),
        pytest.param("eval " * 500 + PUSH, id="evals"),
        pytest.param("a && " * 5000 + PUSH, id="list"),
        pytest.param("a | " * 50_000 + PUSH, id="pipeline"),
        pytest.param("echo hello\n" * 200_000 + PUSH, id="megabytes"),
        pytest.param("psql -" + "c" * 200_000 + " -c 'drop table t'", id="bundle"),
    ],
)
def test_size_and_depth_hide_nothing(command):
    assert verdict(command).verdict in ("ask", "deny")


def test_a_huge_file_written_by_a_here_document_passes():
    assert verdict("cat > notes <<'E'\n" + f"{PUSH}\n" * 200_000 + "E").verdict == "allow"


def test_running_out_of_time_asks(monkeypatch):
    monkeypatch.setattr(guard, "SECONDS_PER_STEP", -1)
    answer = verdict(PUSH)
    assert (answer.verdict, answer.unparsed) == ("ask", True)


@settings(deadline=None, database=None, max_examples=300)
@given(st.lists(st.sampled_from(PIECES), max_size=20), st.sampled_from(["", " "]))
def test_nothing_after_a_stopped_command_lets_it_through(pieces, glue):
    assert verdict(f"{PUSH};\n{glue.join(pieces)}").verdict in ("ask", "deny")
