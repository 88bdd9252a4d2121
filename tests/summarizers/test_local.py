import socket
import time
from concurrent.futures import ThreadPoolExecutor

import pytest

from agent_session_summarizers import BackendError, Local, NoStructuredOutput, TooLong, Unavailable
from agent_session_summarizers.http_client import Address
from tests.summarizers.standin import wait_until
from tests.summarizers.standin_server import completion, running_server, tokens

NOTES = {"type": "array", "items": {"type": "string"}}
SCHEMA = {"type": "object", "properties": {"notes": NOTES}}
KEY = {"env": {"MY_KEY": "open-sesame\n"}, "api_key_variable": "MY_KEY"}


@pytest.fixture
def server():
    with running_server() as server:
        yield server


def local(url, **settings):
    return Local(**{"timeout": 30, "model": "small", "env": {}, "url": url, **settings})


def ask(url, prompt="Summarize.", **settings):
    return local(url, **settings)(prompt=prompt, schema=SCHEMA)


def wait_for_hang_up(request):
    request.rfile.read(1)


def test_the_request_holds_the_prompt_the_schema_and_the_key(server):
    server.reply = lambda request: completion(request, '{"notes": []}')
    assert ask(server.url, "café \udc80", **KEY) == '{"notes": []}'
    request = server.requests[0]
    assert request.path == "/v1/chat/completions"
    assert (request.prompt, request.schema) == ("café \udc80", SCHEMA)
    assert request.body["model"] == "small"
    assert request.body["response_format"]["type"] == "json_schema"
    assert request.headers["Authorization"] == "Bearer open-sesame"


def test_no_key_is_sent_unless_its_variable_is_named(server):
    ask(server.url, env={"OPENAI_API_KEY": "other"})
    assert "Authorization" not in server.requests[0].headers


@pytest.mark.parametrize(
    ("typed", "address", "is_this_machine"),
    [
        ("localhost", "http://localhost:11434/v1", True),
        (" LOCALHOST:8080/ ", "http://localhost:8080/v1", True),
        ("127.0.0.1:8000/v1/", "http://127.0.0.1:8000/v1", True),
        ("0.0.0.0", "http://0.0.0.0:11434/v1", True),
        ("http://[::1]:8080/v1/chat/completions", "http://[::1]:8080/v1", True),
        ("https://gpu.example/llm", "https://gpu.example/llm/v1", False),
        ("gpu.example:443", "https://gpu.example:443/v1", False),
        ("http://localhost.example/v1beta/openai", "http://localhost.example/v1beta/openai", False),
    ],
)
def test_an_address_is_read_as_people_type_it(typed, address, is_this_machine):
    parsed = Address.parse(typed)
    assert (str(parsed), parsed.is_this_machine) == (address, is_this_machine)


@pytest.mark.parametrize(
    "typed",
    ["", "8080", "ftp://a", "a:port", "a:0", "a..b", "a b", "[::1", "a/é", "me:pw@a", "a?key=pw"],
)
def test_a_bad_address_is_refused_and_not_repeated(typed):
    with pytest.raises(ValueError, match="the server's address") as raised:
        Address.parse(typed)
    assert "pw" not in str(raised.value)


# Ollama's and llama.cpp's bodies are as they sent them, and vLLM's are from its bug reports.
@pytest.mark.parametrize(
    ("status", "body", "error", "cause"),
    [
        (404, {"error": {"message": "model 'small' not found"}}, Unavailable, "have the model"),
        (404, {"message": "The model `small` does not exist."}, Unavailable, "have the model"),
        (404, "404 page not found", Unavailable, "OpenAI-compatible API"),
        (404, {"error": {"message": "File Not Found"}}, Unavailable, "OpenAI-compatible API"),
        (200, "<html>Welcome</html>", Unavailable, "OpenAI-compatible API"),
        (200, {"choices": []}, Unavailable, "OpenAI-compatible API"),
        (401, {"error": "Unauthorized"}, Unavailable, "wants a key"),
        (500, {"error": {"message": "invalid JSON schema in format"}}, BackendError, "Schema"),
        (400, {"error": {"message": "JSON schema conversion failed"}}, BackendError, "Schema"),
        (
            422,
            {"detail": [{"loc": ["body", "response_format"], "msg": "should be 'text'"}]},
            BackendError,
            "refused the JSON Schema",
        ),
        (
            400,
            {"error": {"message": "request (3031 tokens) exceeds the available context size"}},
            TooLong,
            "over its context .*3031.*--context-tokens",
        ),
        (400, {"message": "This model's maximum context length is 8192"}, TooLong, "8192"),
        (400, "prompt exceeds context length", TooLong, "over its context"),
        (504, {"error": "upstream took too long"}, BackendError, "HTTP 504"),
        (413, "<html>", TooLong, "over its context"),
        (503, {"error": {"message": "Loading model"}}, BackendError, "still starting"),
        (500, {"error": "needs more memory"}, BackendError, "HTTP 500: needs more memory"),
        (200, {"error": "out of memory"}, BackendError, "out of memory"),
        pytest.param(200, "x" * (2 << 20), BackendError, "more than 1 MiB", id="flood"),
    ],
)
def test_a_refusal_is_named_by_its_cause(server, status, body, error, cause):
    server.reply = lambda _: (status, body)
    with pytest.raises(error, match=cause) as raised:
        ask(server.url)
    assert type(raised.value) is error
    assert server.url in str(raised.value)


def test_a_server_that_is_down_is_named():
    with socket.socket() as unused:
        unused.bind(("127.0.0.1", 0))
        with pytest.raises(Unavailable, match=r"cannot connect to .*ollama serve"):
            ask(f"127.0.0.1:{unused.getsockname()[1]}")


@pytest.mark.parametrize(
    "sent", [b"", b"SSH-2.0\r\n", b"HTTP/1.1 200 OK\r\nContent-Length: 9\r\n\r\n{"]
)
def test_a_server_that_breaks_off_is_named(server, sent):
    def reply(request):
        request.wfile.write(sent)

    server.reply = reply
    with pytest.raises(BackendError, match="closed the connection early"):
        ask(server.url)


@pytest.mark.parametrize("start", [b"HTTP/1.1 200 OK\r\nX: ", b"HTTP/1.1 200 OK\r\n\r\n"])
def test_a_trickle_does_not_put_off_the_deadline(server, start):
    def trickle(request):
        request.wfile.write(start)
        while True:  # until the client hangs up
            request.wfile.write(b" ")
            time.sleep(0.02)

    server.reply = trickle
    with pytest.raises(BackendError, match=r"timed out after 0\.3 s"):
        ask(server.url, timeout=0.3)


def test_the_deadline_covers_a_server_that_never_reads():
    with socket.create_server(("127.0.0.1", 0)) as deaf, pytest.raises(BackendError, match="timed"):
        ask(f"127.0.0.1:{deaf.getsockname()[1]}", "x" * (16 << 20), timeout=0.3)


def test_connecting_has_a_shorter_limit_than_answering(server, monkeypatch):
    def slow(request):
        time.sleep(0.4)
        return completion(request)

    monkeypatch.setattr("agent_session_summarizers.http_client._CONNECT_SECONDS", 0.2)
    with socket.create_server(("127.0.0.1", 0)) as plain, pytest.raises(Unavailable, match="HTTPS"):
        ask(f"https://127.0.0.1:{plain.getsockname()[1]}")
    server.reply = slow
    assert ask(server.url) == "{}"


def test_waiting_for_a_turn_is_not_counted(server):
    def slow(request):
        time.sleep(0.4 if request.schema else 0)
        return completion(request)

    server.reply = slow
    backend = local(server.url, timeout=1.5)
    with ThreadPoolExecutor(5) as pool:
        assert set(pool.map(lambda text: backend(prompt=text, schema=SCHEMA), "abcde")) == {"{}"}
    assert [request.schema for request in server.requests] == [SCHEMA, None] * 5


def test_cancel_ends_the_running_call_and_those_that_wait(server):
    server.reply = wait_for_hang_up
    backend = local(server.url)
    with ThreadPoolExecutor(2) as pool:
        calls = [pool.submit(backend, prompt="Summarize.", schema=SCHEMA) for _ in range(2)]
        wait_until(lambda: server.requests)
        backend.cancel()
    assert all("cancelled" in str(call.exception()) for call in calls)
    assert len(server.requests) == 1


def test_neither_a_proxy_nor_a_redirect_gets_the_prompt(server, monkeypatch):
    with running_server() as other:
        proxies = dict.fromkeys(["http_proxy", "HTTP_PROXY", "ALL_PROXY"], other.url)
        for name, value in proxies.items():
            monkeypatch.setenv(name, value)
        server.reply = lambda _: (307, "", [("Location", f"{other.url}/v1/chat/completions")])
        with pytest.raises(Unavailable, match="redirects"):
            ask(server.url, env=proxies)
    assert other.requests == []


@pytest.mark.parametrize("status", [401, 500])
def test_a_servers_words_are_short_and_plain_and_never_hold_the_key(server, status):
    server.reply = lambda _: (status, {"error": "bad open-sesame \x1b[2J\n" + "more " * 5000})
    with pytest.raises(BackendError, match=r"refused the key|bad \[key\]") as raised:
        ask(server.url, **KEY)
    message = str(raised.value)
    assert (message.isprintable(), len(message) < 500, "sesame" in message) == (True, True, False)


@pytest.mark.parametrize(
    ("variable", "value", "cause"),
    [
        ("MY_KEY", " ", "MY_KEY is not set"),
        ("MY_KEY", "open\nsesame", "one line"),
        ("sesame123", "", "not a key"),
    ],
)
def test_a_bad_key_stops_the_call_and_is_not_repeated(server, variable, value, cause):
    with pytest.raises(Unavailable, match=cause) as raised:
        ask(server.url, env={"MY_KEY": value}, api_key_variable=variable)
    assert ("sesame" in str(raised.value), server.requests) == (False, [])


@pytest.mark.parametrize("kept", [1000, 502], ids=["the context", "half of it"])
@pytest.mark.parametrize(("words", "fits"), [(890, True), (950, False), (1001, False)])
def test_a_prompt_that_the_server_cuts_in_silence_is_too_long(server, kept, words, fits):
    server.reply = lambda request: completion(
        request, kept=kept if tokens(request.prompt) > 1000 else None, answer_tokens=100
    )
    if fits:
        assert ask(server.url, "word " * words) == "{}"
    else:
        with pytest.raises(TooLong, match=f"kept only {kept:,} tokens.*OLLAMA_CONTEXT_LENGTH"):
            ask(server.url, "word " * words)


def test_an_answer_stands_if_only_the_padded_prompt_is_refused(server):
    refusal = 400, {"error": "exceeds the available context size"}
    server.reply = lambda request: completion(request) if request.schema else refusal
    backend = local(server.url)
    assert (backend(prompt="Summarize.", schema=SCHEMA), backend.warnings) == ("{}", [])


def test_a_server_that_counts_no_tokens_gets_a_warning(server):
    server.reply = lambda _: (200, {"choices": [{"message": {"content": "{}"}}]})
    backend = local(server.url)
    assert backend(prompt="Summarize.", schema=SCHEMA) == "{}"
    assert "counts no tokens" in backend.warnings[0]


def test_an_answer_that_is_cut_is_asked_for_again_within_bounds(server):
    def reply(request):
        is_bounded = "maxLength" in str(request.schema) and "maxItems" in str(request.schema)
        return completion(request, finish_reason="stop" if is_bounded else "length")

    server.reply = reply
    backend = local(server.url)
    assert backend(prompt="Summarize.", schema=SCHEMA) == "{}"
    assert "items may be missing" in backend.warnings[0]


@pytest.mark.parametrize(
    ("text", "finish_reason", "cause"),
    [
        ('{"notes": ["', "length", "cut off at its limit.*--context-tokens"),
        (None, "length", "cut off at its limit"),
        ("Here is a summary.", "stop", "did not answer with the JSON"),
    ],
)
def test_an_unusable_answer_is_named_by_its_cause(server, text, finish_reason, cause):
    server.reply = lambda request: completion(request, text, finish_reason=finish_reason)
    with pytest.raises(NoStructuredOutput, match=cause):
        ask(server.url)
