import json

import pytest

from agent_session_summarizers import BackendError, Unavailable

CONFIG = """
model_provider = "gateway"

[model_providers.gateway]
env_key = "GATEWAY_KEY"
env_http_headers = { X-Team = "TEAM" }

[model_providers.unused]
env_key = "UNUSED_KEY"

[mcp_servers.stock]
command = "stock"
"""
OLDER = """
if {word!r} in argv:
    refuse({message!r})
answer({{}})
"""


@pytest.fixture
def name():
    return "codex"


def configure(cli, text):
    (cli.folder / ".codex").mkdir()
    (cli.folder / ".codex/config.toml").write_bytes(text.encode())


def test_the_schema_goes_in_a_file(standin, ask):
    cli = standin("answer(json.loads(Path(option('--output-schema')).read_text()))")
    assert json.loads(ask(cli, schema={"title": "é"})) == {"title": "é"}


@pytest.mark.parametrize("config", [CONFIG, "\ufeff" + CONFIG.replace("\n", "\r\n")])
def test_the_provider_is_kept_and_the_servers_are_off(standin, ask, config):
    cli = standin("answer({})")
    configure(cli, config)
    offered = dict.fromkeys(["GATEWAY_KEY", "TEAM", "UNUSED_KEY"], "value")
    ask(cli, env=offered)
    (call,) = cli.calls
    assert offered.keys() & call["env"].keys() == {"GATEWAY_KEY", "TEAM"}
    assert "mcp_servers.stock.enabled=false" in call["argv"]
    assert "--ignore-user-config" not in call["argv"]


def test_nothing_runs_when_the_servers_cannot_be_listed(standin, ask):
    cli = standin("answer({})")
    configure(cli, "[mcp_servers.stock")
    with pytest.raises(Unavailable, match=r"config\.toml"):
        ask(cli)
    assert cli.calls == []


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("agents.enabled=false", "invalid type: boolean `false`, expected a role\nin `agents`"),
        ("agents.enabled=false", "unknown configuration field `agents.enabled`"),
        ("features.goals=false", "unknown configuration field `features.goals`"),
    ],
)
def test_only_the_refused_key_is_left_out(standin, ask, word, message):
    cli = standin(OLDER.format(word=word, message=message))
    assert ask(cli) == "{}"
    first, second = (set(call["argv"]) for call in cli.calls)
    assert first - second == {word}


@pytest.mark.parametrize(
    ("word", "message"),
    [
        ("--ephemeral", "error: unexpected argument '--ephemeral' found"),
        ("features.shell_tool=false", "unknown configuration field `features.shell_tool`"),
        ('web_search="disabled"', "unknown configuration field `web_search`"),
        ("mcp_servers.stock.enabled=false", "unknown field `mcp_servers.stock.enabled`"),
    ],
)
def test_a_guard_is_never_dropped(standin, ask, word, message):
    cli = standin(OLDER.format(word=word, message=message))
    configure(cli, CONFIG)
    with pytest.raises(Unavailable, match=r"does not accept.*update"):
        ask(cli)
    assert len(cli.calls) == 1


def test_a_key_is_retried_only_once(standin, ask):
    cli = standin("refuse('Error loading config.toml: bad value in `agents`')")
    with pytest.raises(Unavailable, match="could not load its configuration"):
        ask(cli)
    assert len(cli.calls) == 2


def test_an_answer_over_the_cap_is_refused(standin, ask):
    with pytest.raises(BackendError, match="more than 1 MiB"):
        ask(standin("answer({'text': 'x' * 2**20})"))


def test_a_bare_body_is_a_refused_request(standin, ask):
    body = json.dumps({"detail": "The model is not supported with a ChatGPT account."})
    with pytest.raises(BackendError, match="refused the request or the model"):
        ask(standin(f"fail({body!r})"))
