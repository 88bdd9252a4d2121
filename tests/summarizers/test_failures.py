"""Each failure names its cause, and none repeats the transcript."""

import tempfile

import pytest

from agent_session_summarizers import (
    BACKENDS,
    BackendError,
    NoStructuredOutput,
    TooLong,
    Unavailable,
)

FAILURES = [
    ("answer('Here is a summary: ' + prompt)", NoStructuredOutput, "did not answer with the JSON"),
    ("answer('[' * 100_000)", NoStructuredOutput, "did not answer with the JSON"),
    ("print(prompt)", NoStructuredOutput, "did not answer with the JSON"),
    ("fail('Not logged in · Please run /login')", Unavailable, "not logged in.*login"),
    ("fail(prompt, 401)", Unavailable, "not logged in"),
    ("fail('Missing environment variable: `KEY`.')", Unavailable, "env_key"),
    ("fail(prompt, 429)", BackendError, "rate limit"),
    ("fail('You have hit your usage limit')", BackendError, "usage limit"),
    ("fail('Prompt is too long: ' + prompt, 400)", TooLong, "too long"),
    ("refuse('input_too_large')", TooLong, "too long"),
    ("fail('Request too large for tokens per min (TPM)', 429)", TooLong, "higher limit"),
    ("fail('Please run /login: the token has expired', 403)", Unavailable, "renew your cred"),
    ("fail('Country, region, or territory not supported', 403)", Unavailable, "refused access"),
    ("fail(prompt, 404)", BackendError, "model's name"),
    ("fail(prompt, 529)", BackendError, "overloaded"),
    ("fail('error sending request')", BackendError, "could not reach"),
    ("refuse('app-server client: Read-only file system')", Unavailable, "escalated permissions"),
    ("fail(prompt, 400)", BackendError, "refused the request or the model"),
    ("fail(prompt, 418)", BackendError, "HTTP 418"),
    ("refuse(prompt)", BackendError, "exit status 1"),
    ("os.kill(os.getpid(), 9)", BackendError, "signal 9"),
]


@pytest.mark.parametrize(("script", "error", "message"), FAILURES)
def test_failure_names_its_cause(name, standin, ask, script, error, message):
    cli = standin(script)
    with pytest.raises(BackendError, match=message) as caught:
        ask(cli, prompt="PRIVATE words")
    assert caught.type is error
    assert name in str(caught.value)
    assert "PRIVATE" not in str(caught.value)
    assert len(cli.calls) == 1


def test_a_missing_cli_says_how_to_install_it(name, tmp_path):
    with pytest.raises(Unavailable, match=r"not installed.*npm install"):
        BACKENDS[name](timeout=1, env={"PATH": str(tmp_path)}).check()


def test_check_starts_nothing(name, standin):
    cli = standin("answer({})")
    BACKENDS[name](timeout=1, env=cli.env).check()
    assert cli.calls == []


@pytest.mark.parametrize("more", [{}, {"CODEX_TOOL_CALL_ID": "1", "CODEX_SANDBOX": "seatbelt"}])
def test_codexs_sandbox_is_named_before_anything_starts(standin, ask, more):
    cli = standin("answer({})")
    with pytest.raises(Unavailable, match=r"sandbox.*escalated permissions"):
        ask(cli, env={"CODEX_SANDBOX_NETWORK_DISABLED": "1", **more})
    assert cli.calls == []


def test_an_escalated_command_runs_although_codex_leaves_its_variable_set(standin, ask):
    escalated = {"CODEX_SANDBOX_NETWORK_DISABLED": "1", "CODEX_TOOL_CALL_ID": "1"}
    assert ask(standin("answer({})"), env=escalated) == "{}"


def test_a_cli_that_cannot_start_is_unavailable(name, standin, ask):
    cli = standin("answer({})")
    (cli.folder / name).write_text("#!/no/such/node\n")
    with pytest.raises(Unavailable, match="could not be run"):
        ask(cli)


def test_no_temporary_folder_is_explained(standin, ask, scratch, monkeypatch):
    monkeypatch.setattr(tempfile, "tempdir", str(scratch / "absent"))
    with pytest.raises(Unavailable, match="temporary folder"):
        ask(standin("answer({})"))
