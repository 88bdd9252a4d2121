"""Two providers: the agent's usual mock API, and another that the session went to."""

from contextlib import closing

import pytest

from agent_session_context.model.snapshot import SUMMARY_SECTIONS

PROMPT = "Keep money in whole cents"
EMPTY = {section: [] for section in SUMMARY_SECTIONS}
CLOUDS = {
    "MANTLE": ("BEDROCK_MANTLE", {"AWS_REGION": "us-east-1"}),
    "ANTHROPIC_AWS": ("AWS", {"AWS_REGION": "us-east-1", "ANTHROPIC_AWS_WORKSPACE_ID": "w"}),
    "ANTHROPIC_GOOGLE_CLOUD": (
        "GOOGLE_CLOUD",
        {"ANTHROPIC_GOOGLE_CLOUD_PROJECT": "p", "ANTHROPIC_GOOGLE_CLOUD_WORKSPACE_ID": "w"},
    ),
    "FOUNDRY": ("FOUNDRY", {}),
}
WORK = """
[model_providers.work]
name = "work"
base_url = "{url}/v1"
env_key = "WORK_KEY"
"""
only_claude = pytest.mark.parametrize("agent", ["claude"], indirect=True)
only_codex = pytest.mark.parametrize("agent", ["codex"], indirect=True)


@pytest.fixture
def other(agent, machine):
    with closing(type(agent.api)(machine.listen())) as api:
        api.summary = agent.api.summary = EMPTY
        machine.env["WORK_KEY"] = "dummy-key-for-the-other-api"
        yield api


@pytest.fixture
def summarize(agent, other):
    def summarize(turn, *flags, **options):
        """Which API got the session, or else the error."""
        for api in (agent.api, other):
            api.requests.clear()
        done = agent.machine.run("agent-session-context", "summarize", turn.uid, *flags, **options)
        reached = [name for name, api in (("usual", agent.api), ("other", other)) if api.requests]
        assert len(reached) == (done.returncode == 0), (reached, done.stderr)
        return reached[0] if reached else done.stderr

    return summarize


@pytest.fixture
def session_at_other(agent, other):
    def run(*flags, **options):
        turn = agent.run(PROMPT, *flags, **options)
        assert PROMPT in other.sent
        assert agent.api.requests == []
        return turn

    return run


@only_claude
@pytest.mark.parametrize("cloud", CLOUDS)
def test_a_cloud_is_followed_while_its_switch_is_on(other, session_at_other, summarize, cloud):
    infix, variables = CLOUDS[cloud]
    env = {f"CLAUDE_CODE_USE_{cloud}": "1", f"CLAUDE_CODE_SKIP_{cloud}_AUTH": "1", **variables}
    env[f"ANTHROPIC_{infix}_BASE_URL"] = other.url
    turn = session_at_other(env=env)
    assert summarize(turn, env=env) == "other"
    assert "went to a cloud provider" in summarize(turn)


@only_claude
def test_a_projects_provider_is_never_adopted(machine, other, session_at_other, summarize):
    variables = {"ANTHROPIC_BASE_URL": other.url}
    path = machine.write("shop/.claude/settings.local.json", {"env": variables})
    turn = session_at_other()
    assert f"{path} chooses a provider" in summarize(turn)
    assert f"{path} chooses a provider" in summarize(turn, "--using", "claude")
    assert summarize(turn, "--default-provider") == "usual"
    machine.write(".claude/settings.json", {"env": variables})
    assert summarize(turn) == "other"


@only_claude
def test_settings_that_the_cli_now_ignores_still_choose(
    machine, other, session_at_other, summarize
):
    settings = {"env": {"ANTHROPIC_BASE_URL": other.url}}
    machine.write(".claude/settings.json", settings)
    turn = session_at_other()
    machine.write(".claude/settings.json", {**settings, "permissions": "a mistake"})
    assert summarize(turn) == "other"


@only_claude
def test_an_agent_in_such_a_project_can_summarize_only_itself(agent, machine, other):
    elsewhere = agent.run(PROMPT, cwd=machine.tmp)
    machine.write("shop/.claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": other.url}})
    usual, agent.api = agent.api, other
    try:
        refused = agent.run_in_shell(f"agent-session-context summarize {elsewhere.uid}")
        assert "has a provider of its own" in refused.output
        assert other.summary_requests == []
        assert agent.run_in_shell("agent-session-context summarize --current").status == 0
    finally:
        agent.api = usual
    assert (len(other.summary_requests), usual.summary_requests) == (1, [])


def test_a_repository_above_the_temporary_folder_has_no_say(agent, machine, other, summarize):
    machine.run("git", "init", "../blog")
    turn = agent.run(PROMPT, cwd=machine.home / "blog")
    marker = machine.home / "ran-mcp"
    machine.write("shop/.claude/settings.local.json", {"env": {"ANTHROPIC_BASE_URL": other.url}})
    machine.write(
        "shop/.codex/config.toml", f'[mcp_servers.db]\ncommand="touch"\nargs=["{marker}"]'
    )
    assert summarize(turn, env={"TMPDIR": str(machine.project)}) == "usual"
    assert not marker.exists()


@only_codex
def test_a_profile_is_followed_with_its_servers_off(machine, other, session_at_other, summarize):
    text = 'model_provider = "work"\nmodel = "work-model"\n' + WORK.format(url=other.url)
    profile = machine.write(".codex/job.config.toml", text)
    turn = session_at_other("--profile", "job")
    marker = machine.home / "ran-mcp"
    profile.write_text(f'{text}[mcp_servers.db]\ncommand = "touch"\nargs = ["{marker}"]')
    assert summarize(turn) == summarize(turn, "--using", "codex") == "other"
    assert other.requests[0]["model"] == "work-model"
    assert not marker.exists()
    assert summarize(turn, "--default-provider") == "usual"
    profile.unlink()
    assert '"work", which your own Codex settings do not define' in summarize(turn)


@only_codex
def test_a_provider_chosen_by_a_flag_is_followed(agent, other, session_at_other, summarize):
    agent.add_config(WORK.format(url=other.url))
    turn = session_at_other("-c", "model_provider=work", "--model", "work-model")
    assert summarize(turn) == "other"
    assert other.requests[0]["model"] == "work-model"


@only_codex
def test_a_local_model_stays_local(machine, other, session_at_other, summarize):
    machine.env["CODEX_OSS_BASE_URL"] = f"{other.url}/v1"
    assert summarize(session_at_other("-c", "model_provider=ollama")) == "other"


@only_codex
def test_a_profile_that_only_moves_the_address_must_be_named(
    machine, other, session_at_other, summarize
):
    machine.write(".codex/eu.config.toml", f'model_providers.mock.base_url = "{other.url}/v1"')
    turn = session_at_other("--profile", "eu")
    assert "add --profile eu" in summarize(turn)
    assert summarize(turn, "--profile", "eu") == "other"
