"""`summarize --using local` against a real Ollama. `.ci/install-ollama` installs it and a model.

The model is too small to summarize well, so this checks the protocol and not the summary.
"""

import json
import os

import pytest

from tests.real_agents.machine import REPOSITORY, Machine
from tests.real_agents.namespace import NoNamespaces
from tests.support.sessions import ClaudeSession

OLLAMA = REPOSITORY / ".tools/ollama/bin/ollama"
MODEL = REPOSITORY / ".tools/smollm2"
SECONDS = 600

# Read on import, before any fixture clears the environment.
pytestmark = pytest.mark.skipif(
    os.environ.get("TEST_OLLAMA") != "1" or not (OLLAMA.exists() and MODEL.exists()),
    reason="run .ci/install-ollama, and set TEST_OLLAMA=1",
)


@pytest.fixture
def machine(tmp_path_factory):
    try:
        machine = Machine(tmp_path_factory.mktemp("machine"))
    except NoNamespaces as error:
        pytest.skip(str(error))
    with machine:
        yield machine


def serve(machine, **variables):
    """Start Ollama at its usual address, with the model under the name `smol`."""
    machine.start("sh", "-c", 'exec "$0" serve >"$TMPDIR/ollama.log" 2>&1', OLLAMA, env=variables)
    machine.run("sh", "-c", 'until "$0" list; do sleep 0.2; done', OLLAMA)
    modelfile = machine.write("Modelfile", f"FROM {MODEL}\n")
    created = machine.run(OLLAMA, "create", "smol", "--file", modelfile)
    assert created.returncode == 0, created.stderr


def summarize(machine, model="smol"):
    session = ClaudeSession(machine.home)
    session.prompt("Keep money in whole cents.")
    session.reply("I will store prices as integers.")
    command = ["agent-session-context", "summarize", session.uid, "--format", "json"]
    flags = ["--using", "local", "--model", model, "--timeout", str(SECONDS)]
    out, err = machine.start(*command, *flags).communicate(timeout=SECONDS + 60)
    return json.loads(out), err


def test_a_real_model_answers(machine):
    serve(machine)
    summary, notes = summarize(machine)
    assert "error" not in summary, summary
    assert "smol at http://localhost:11434/v1" in notes
    assert (summary["summary_metadata"]["backend"], summary["summary_metadata"]["calls"]) == (
        "local",
        1,
    )


def test_a_prompt_that_ollama_cuts_in_silence_is_an_error(machine):
    serve(machine, OLLAMA_CONTEXT_LENGTH="400")
    message = summarize(machine)[0]["error"]["message"]
    assert "truncating input prompt" in (machine.tmp / "ollama.log").read_text()
    assert "kept only" in message
    assert "OLLAMA_CONTEXT_LENGTH" in message


def test_a_model_that_ollama_lacks_is_named(machine):
    serve(machine)
    assert "does not have the model big" in summarize(machine, "big")[0]["error"]["message"]
