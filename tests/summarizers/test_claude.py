import json

import pytest

from agent_session_summarizers import Claude, NoStructuredOutput, Unavailable

OLDER = """
if {flag!r} in argv:
    refuse("error: unknown option '{flag}'")
answer({{}})
"""


@pytest.fixture
def name():
    return "claude"


def test_tools_and_attachments_are_off_and_the_draft_is_not_declared(standin, ask):
    cli = standin("answer({flag: option(flag) for flag in argv[:-1]})")
    schema = {"$schema": "https://json-schema.org/draft/2020-12/schema", "type": "object"}
    options = json.loads(ask(cli, schema=schema, env={"CLAUDE_CODE_DISABLE_ATTACHMENTS": "0"}))
    assert options["--tools"] == ""
    assert {"--safe-mode", "--strict-mcp-config", "--no-session-persistence"} <= options.keys()
    assert json.loads(options["--json-schema"]) == {"type": "object"}
    assert json.loads(options["--settings"])["env"] == {"CLAUDE_CODE_DISABLE_ATTACHMENTS": "1"}
    assert cli.calls[0]["env"]["CLAUDE_CODE_DISABLE_ATTACHMENTS"] == "1"


def test_safe_mode_has_a_substitute_which_is_remembered(standin):
    cli = standin(OLDER.format(flag="--safe-mode"))
    backend = Claude(timeout=30, env=cli.env)
    assert [backend(prompt="Summarize.", schema={}) for _ in range(2)] == ["{}", "{}"]
    first, second, third = (call["argv"] for call in cli.calls)
    assert second == third == ["--print", "--setting-sources", "", *first[4:]]


def test_the_substitute_keeps_a_provider_from_the_settings(standin, ask):
    cli = standin(OLDER.format(flag="--safe-mode"))
    settings = {"env": {"ANTHROPIC_BASE_URL": "https://gateway.example"}}
    (cli.folder / ".claude").mkdir()
    (cli.folder / ".claude/settings.json").write_text(json.dumps(settings), encoding="utf-8-sig")
    ask(cli)
    assert cli.calls[1]["env"]["ANTHROPIC_BASE_URL"] == "https://gateway.example"


@pytest.mark.parametrize("flag", ["--tools", "--strict-mcp-config", "--no-session-persistence"])
def test_a_guard_with_no_substitute_is_never_dropped(standin, ask, flag):
    cli = standin(OLDER.format(flag=flag))
    with pytest.raises(Unavailable, match=f"does not accept {flag}.*update"):
        ask(cli)
    assert len(cli.calls) == 1


def test_verbose_output_ends_with_the_result(standin, ask):
    cli = standin("print(json.dumps([{'type': 'system'}, {'structured_output': {'a': 1}}]))")
    assert ask(cli) == '{"a": 1}'


def test_the_wrong_shape_every_time_is_no_structured_output(standin, ask):
    result = {"subtype": "error_max_structured_output_retries", "is_error": True}
    with pytest.raises(NoStructuredOutput):
        ask(standin(f"print(json.dumps({result})); sys.exit(1)"))


@pytest.mark.parametrize("in_settings", [False, True])
@pytest.mark.parametrize(
    ("switch", "needed"),
    [
        ("CLAUDE_CODE_USE_ANTHROPIC_AWS", "AWS_PROFILE"),
        ("CLAUDE_CODE_USE_ANTHROPIC_GOOGLE_CLOUD", "CLOUD_ML_REGION"),
        ("CLAUDE_CODE_USE_BEDROCK", "AWS_PROFILE"),
        ("CLAUDE_CODE_USE_MANTLE", "AWS_PROFILE"),
        ("CLAUDE_CODE_USE_VERTEX", "CLOUD_ML_REGION"),
    ],
)
def test_only_the_cloud_in_use_gets_its_variables(standin, ask, switch, needed, in_settings):
    cli = standin("answer({})")
    clouds = {"AWS_PROFILE": "work", "CLOUD_ML_REGION": "global"}
    if in_settings:
        (cli.folder / ".claude").mkdir()
        (cli.folder / ".claude/settings.json").write_text(json.dumps({"env": {switch: "1"}}))
    ask(cli, env=clouds if in_settings else {**clouds, switch: "1"})
    assert clouds.keys() & cli.calls[0]["env"].keys() == {needed}


def test_a_switch_that_we_do_not_know_is_passed_on(standin, ask):
    cli = standin("answer({})")
    ask(cli, env={"CLAUDE_CODE_USE_NEXT_CLOUD": "1"})
    assert cli.calls[0]["env"]["CLAUDE_CODE_USE_NEXT_CLOUD"] == "1"
