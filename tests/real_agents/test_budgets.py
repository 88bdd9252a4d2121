"""The budget that we suggest comes through each agent's shell whole."""

import pytest

from agent_session_context.render.suggestions import SHELL_BUDGET
from tests.support.sessions import ClaudeSession


@pytest.mark.parametrize("command", ["inspect", "prompts --format jsonl"])
@pytest.mark.parametrize("line", ["ok", "検査に合格しました"], ids=["many lines", "many tokens"])
def test_the_model_gets_all_that_is_printed(agent, machine, command, line):
    session = ClaudeSession(machine.write("elsewhere/.keep", "").parent)
    session.prompt(f"{line}\n" * 30_000)
    words = [*command.split(), str(session.path), "--redact", "--budget", str(SHELL_BUDGET)]
    printed = machine.run("agent-session-context", *words)
    assert len(printed.stdout.encode()) > 17_000

    shell = agent.run_in_shell(" ".join(["agent-session-context", *words]))
    assert shell.output == printed.stdout + printed.stderr
