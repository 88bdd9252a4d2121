import json
import signal
import subprocess

import pytest

import agent_session_context as asc
from agent_session_context.model.snapshot import SUMMARY_SECTIONS
from tests.summarizers.standin import wait_until
from tests.summarizers.standin_server import completion, running_server, tokens
from tests.support.cli import COMMAND, modules_loaded_by
from tests.support.sessions import ClaudeSession

LOCAL = ("summarize", "--using", "local")


def sent_lines(prompt):
    return [json.loads(line) for line in prompt.split("\n") if line.startswith("{")]


def summary(request, **options):
    """A constraint for each line of evidence, and in a merge, one for them all."""
    lines = sent_lines(request.prompt) if request.schema else []
    refs = [[line["ref"]] for line in lines if "ref" in line]
    refs = refs or [line["source_refs"] for line in lines[:1]]
    items = [
        {"text": f"Rule {cited}", "evidence": "inferred", "source_refs": cited, "quote": None}
        for cited in refs
    ]
    answer = {**{section: [] for section in SUMMARY_SECTIONS}, "constraints": items}
    return completion(request, json.dumps(answer), **options)


@pytest.fixture
def configure(home):
    def configure(**settings):
        path = home / ".config/agent_context/config.yml"
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(json.dumps({"version": 1, "local": settings}))

    return configure


@pytest.fixture
def server(configure):
    with running_server() as server:
        server.reply = summary
        configure(url=server.url, model="small")
        yield server


@pytest.fixture
def session(claude_session):
    claude_session.prompt("Keep money in whole cents.")
    return claude_session


@pytest.fixture
def long_session(claude_session):
    for number in range(60):
        claude_session.prompt(f"Part {number}: " + "word " * 100)
    return claude_session


def test_the_users_server_is_named_and_its_answer_is_grounded(cli, session, server):
    done = cli(*LOCAL, "--format", "json")
    assert f"local (small at {server.url}/v1; context 4,096 tokens): 1 call" in done.err
    document = json.loads(done.out)
    assert (len(document["constraints"]), document["summary_metadata"]["backend"]) == (1, "local")


def test_arguments_win_over_the_file_and_its_key_stays_with_its_server(
    session, server, configure, monkeypatch
):
    monkeypatch.setenv("MY_KEY", "sesame")
    configure(url=server.url, model="small", api_key_variable="MY_KEY")
    asc.summarize(session.uid, "local", url=f"{server.url}/v1/")
    with running_server() as other:
        other.reply = summary
        asc.summarize(session.uid, "local", url=other.url, model="big", context_tokens=9000)
    first, second = server.requests[0], other.requests[0]
    assert (first.headers["Authorization"], second.headers["Authorization"]) == (
        "Bearer sesame",
        None,
    )
    assert (second.body["model"], second.body["max_tokens"]) == ("big", 3000)


def test_a_projects_file_cannot_name_a_server(cli, home, server):
    (home / "shop").mkdir()
    ClaudeSession(home, cwd=home / "shop").prompt("Hello")
    (home / "shop/.agent-context.yml").write_text(f"local: {{url: '{server.url}'}}")
    assert "only from your own config.yml" in cli(*LOCAL, code=1).err
    assert server.requests == []


def test_auto_never_chooses_the_server(cli, session, server, monkeypatch):
    monkeypatch.setenv("PATH", "/nowhere")
    assert "claude is not installed" in cli("summarize", code=1).err
    assert server.requests == []


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        ("--using local", "needs a model"),
        ("--using local --model m --context-tokens 8", "at least 4096 tokens"),
        ("--using local --model m --url ftp://localhost", "should look like"),
        ("--using local --model m --profile work", "--profile needs --using codex"),
        ("--url localhost", "--url needs --using local"),
        ("--using codex --context-tokens 8192", "--context-tokens needs --using local"),
    ],
)
def test_a_bad_setting_is_named(cli, session, flags, cause):
    assert cause in cli("summarize", "--dry-run", *flags.split(), code=1).err


@pytest.mark.parametrize(
    ("flags", "said"),
    [
        ("--model m", "m at http://localhost:11434/v1;"),
        ("--model m --url gpu.example", "gpu.example:11434/v1, which is not this machine, unenc"),
        ("--model m --url https://gpu.example", "gpu.example/v1, which is not this machine;"),
        ("--model big:120b-cloud", "off this machine"),
    ],
)
def test_a_dry_run_says_whether_the_session_would_leave_the_machine(cli, session, flags, said):
    assert said in cli(*LOCAL, "--dry-run", *flags.split()).err


@pytest.mark.parametrize("context", [4096, 8192])
def test_chunks_fit_the_context_and_are_those_of_the_dry_run(cli, long_session, server, context):
    chunks = cli.json(*LOCAL, "--context-tokens", context, "--dry-run")["prompts"]
    assert (len(chunks) > 2, server.requests) == (True, [])
    document = cli.json(*LOCAL, "--context-tokens", context)
    assert server.prompts[: len(chunks)] == chunks
    assert (len(document["constraints"]), document["warnings"]) == (1, [])
    for request in server.requests:
        assert len(request.prompt) / 2.75 + request.body["max_tokens"] <= context


def test_chunks_shrink_until_a_smaller_context_cuts_none(cli, long_session, server):
    whole = []

    def reply(request):
        if tokens(request.prompt) > 2048:
            return summary(request, kept=2048)
        whole.append(request.prompt)
        return summary(request)

    server.reply = reply
    (warning,) = cli.json(*LOCAL, "--context-tokens", 16384)["warnings"]
    assert "kept only 2,048 tokens" in warning
    assert all(f"Part {number}:" in "".join(whole) for number in range(60))


def test_a_context_that_no_chunk_fits_is_an_error(cli, long_session, server):
    server.reply = lambda request: summary(request, kept=100)
    error = cli.json(*LOCAL, code=1)["error"]
    assert error["type"] == "SummarizerFailed"
    assert "--context-tokens" in error["message"]


def test_a_secret_in_a_servers_error_is_masked(session, server):
    secret = "sk-ant-" + "api03-" + "Ab1x" * 12
    server.reply = lambda _: (500, {"error": f"upstream refused {secret}"})
    with pytest.raises(asc.SummarizerFailed, match="upstream refused") as raised:
        asc.summarize(session.uid, "local")
    assert secret[:20] not in str(raised.value)


@pytest.mark.parametrize("number", [signal.SIGINT, signal.SIGTERM])
def test_a_signal_ends_the_run_at_once(long_session, server, number):
    server.reply = lambda request: request.rfile.read(1)  # until the client hangs up
    with subprocess.Popen([*COMMAND, *LOCAL], stderr=subprocess.PIPE, text=True) as us:
        wait_until(lambda: server.requests)
        us.send_signal(number)
        assert "Traceback" not in us.communicate(timeout=20)[1]
    assert (us.returncode in (-number, 128 + number), len(server.requests)) == (True, 1)


def test_only_a_call_loads_the_http_client(session):
    assert "http.client" not in modules_loaded_by(*LOCAL, "--model", "m", "--dry-run")
