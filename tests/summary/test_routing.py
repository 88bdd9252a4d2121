"""A session goes only where it went. `tests/real_agents` shows the same with the real CLIs."""

import json
import os

import pytest

import agent_session_context as asc
from agent_session_context.model.snapshot import SUMMARY_SECTIONS
from tests.summarizers.standin import make_standin
from tests.support.sessions import ClaudeSession, CodexSession

EMPTY = {section: [] for section in SUMMARY_SECTIONS}
GATEWAY = {"ANTHROPIC_BASE_URL": "https://user:PRIVATE@gateway.example"}
BEDROCK = {"CLAUDE_CODE_USE_BEDROCK": "1"}
VERTEX = {"CLAUDE_CODE_USE_VERTEX": "true"}
ANTHROPIC_ID = "msg_01" + "Ab3" * 7 + "c"
WORK = '[model_providers.work]\nbase_url = "https://work.example/v1"\nenv_key = "WORK_KEY"\n'
CHOOSES_WORK = 'model_provider = "work"\n'


@pytest.fixture
def project(home):
    (home / "shop/.git").mkdir(parents=True)
    return home / "shop"


@pytest.fixture
def write(home):
    def write(path, content):
        path = home / path
        path.parent.mkdir(parents=True, exist_ok=True)
        path.write_text(content if isinstance(content, str) else json.dumps(content))
        return path

    return write


class Summarize:
    """Runs the command against stand-ins for both CLIs."""

    def __init__(self, cli, folder, monkeypatch):
        self._cli, self._monkeypatch = cli, monkeypatch
        names = ("claude", "codex")
        self._standins = [make_standin(folder, name, f"answer({EMPTY})") for name in names]
        monkeypatch.setenv("PATH", str(folder))

    @property
    def calls(self):
        return [call for standin in self._standins for call in standin.calls]

    def sent(self, session, *flags, env=None):
        """The one call that was made."""
        self._run(session, flags, env, code=0)
        (call,) = self.calls
        return call

    def refused(self, session, *flags, env=None, code=1):
        """The message, after checking that no CLI was started."""
        message = self._run(session, flags, env, code).err
        assert self.calls == []
        assert "PRIVATE" not in message
        return message

    def _run(self, session, flags, env, code):
        with self._monkeypatch.context() as patch:
            for name, value in (env or {}).items():
                patch.setenv(name, value)
            return self._cli("summarize", session.path, *flags, code=code)


@pytest.fixture
def summarize(cli, tmp_path, monkeypatch):
    return Summarize(cli, tmp_path / "bin", monkeypatch)


@pytest.fixture
def claude(home, project):
    def claude(*turns, cwd=project, home=home):
        """Each turn may have a recorded `route` and `credential`, and a response's id and model."""
        session = ClaudeSession(home, cwd=cwd)
        for turn in turns or [{}]:
            session.prompt("Keep money in whole cents.")
            if "route" in turn:
                route = {"provider": turn["route"], "credential": turn.get("credential", "key")}
                session.write({"type": "api-request-route", **route, "sessionId": session.id})
            body = {"id": turn.get("id", ANTHROPIC_ID), "model": turn.get("model", "claude-opus-5")}
            content = [{"type": "text", "text": "I will."}]
            session.record("assistant", message={**body, "role": "assistant", "content": content})
        return session

    return claude


@pytest.fixture
def codex(home, project):
    def codex(provider, model="gpt-5.5", home=home):
        session = CodexSession(home, cwd=project, model_provider=provider)
        session.record("turn_context", {"model": model})
        session.steer("Keep money in whole cents.")
        session.reply("I will.")
        return session

    return codex


@pytest.mark.parametrize(
    ("turn", "env"),
    [
        ({}, {}),
        ({}, GATEWAY),
        ({}, {"CLAUDE_CODE_USE_BEDROCK": "0"}),
        ({}, {"CLAUDE_CODE_USE_FOUNDRY": "1"}),
        ({"model": "<synthetic>", "id": "5f0e"}, {}),
        ({"id": "msg_bdrk_01a"}, BEDROCK),
        ({"model": "anthropic.claude-opus-5"}, {"CLAUDE_CODE_USE_MANTLE": "1"}),
        ({"id": "msg_vrtx_01a"}, VERTEX),
        ({"model": "glm-5"}, GATEWAY),
        ({"route": "anthropic"}, {}),
        ({"route": "anthropic"}, {"ANTHROPIC_BASE_URL": "https://api.anthropic.com/"}),
        ({"route": "customEndpoint"}, GATEWAY),
        ({"route": "customEndpoint", "id": "msg_bdrk_01a"}, GATEWAY),
        ({"route": "gateway"}, {"CLAUDE_CODE_USE_GATEWAY": "1", **GATEWAY}),
        ({"route": "mantle", "credential": "cloud"}, {"CLAUDE_CODE_USE_MANTLE": "1", **BEDROCK}),
        (
            {"route": "bedrock", "credential": "cloud"},
            {"ANTHROPIC_BEDROCK_BASE_URL": "https://a.vpce.amazonaws.com", **BEDROCK},
        ),
    ],
    ids=str,
)
def test_one_provider_needs_no_flag(summarize, claude, turn, env):
    assert env.items() <= summarize.sent(claude(turn), env=env)["env"].items()


@pytest.mark.parametrize(
    ("turn", "env", "advice"),
    [
        ({"id": "msg_bdrk_01a"}, {}, "set CLAUDE_CODE_USE_BEDROCK=1"),
        ({"id": "msg_bdrk_01a"}, GATEWAY, "set CLAUDE_CODE_USE_BEDROCK=1"),
        ({"id": "msg_bdrk_01a"}, VERTEX, "unset CLAUDE_CODE_USE_VERTEX and set"),
        ({"model": "eu.anthropic.claude-opus-5-v1:0"}, {}, "Amazon Bedrock"),
        ({"model": "arn:aws:bedrock:eu-west-1:1:profile/a"}, {}, "Amazon Bedrock"),
        ({"id": "msg_vrtx_01a"}, {}, "set CLAUDE_CODE_USE_VERTEX=1"),
        ({"model": "claude-opus-5@20260101"}, {}, "Vertex"),
        ({"model": "qwen3-coder:30b"}, {}, "set ANTHROPIC_BASE_URL"),
        ({"model": "anthropic/claude-opus-5"}, {}, "set ANTHROPIC_BASE_URL"),
        ({"id": "chatcmpl-1"}, {}, "set ANTHROPIC_BASE_URL"),
        ({}, BEDROCK, "unset CLAUDE_CODE_USE_BEDROCK"),
        ({"route": "anthropic"}, GATEWAY, "unset ANTHROPIC_BASE_URL"),
        (
            {"route": "anthropic"},
            {"ANTHROPIC_BASE_URL": "https://a.anthropic.com.example"},
            "unset",
        ),
        ({"route": "customEndpoint"}, {}, "set ANTHROPIC_BASE_URL"),
        ({"route": "customEndpoint", "credential": "cloud"}, GATEWAY, "CLAUDE_CODE_USE_"),
        (
            {"route": "customEndpoint"},
            {"ANTHROPIC_BEDROCK_BASE_URL": "https://PRIVATE.example", **BEDROCK, **GATEWAY},
            "unset that cloud's",
        ),
        ({"route": "foundry"}, {}, "set CLAUDE_CODE_USE_FOUNDRY=1"),
        ({"route": "nextCloud"}, {}, '"nextCloud"'),
        ({"route": "PRIVATE\x1b[2J"}, {}, "unusual name"),
    ],
    ids=ascii,
)
def test_a_transcripts_sign_of_another_provider_stops_the_call(
    summarize, claude, turn, env, advice
):
    message = summarize.refused(claude(turn), env=env)
    assert advice in message
    assert "--default-provider" in message
    assert "--using codex" in message


@pytest.mark.parametrize("order", [1, -1])
def test_every_turn_counts(summarize, claude, order):
    assert "Bedrock" in summarize.refused(claude(*[{}, {"id": "msg_bdrk_01a"}][::order]))


@pytest.mark.parametrize("file", [".claude/settings.json", ".claude.json"])
def test_the_users_settings_outrank_the_shell(summarize, claude, write, file):
    write(file, {"env": {"CLAUDE_CODE_USE_BEDROCK": True, "CLAUDE_CODE_USE_VERTEX": ""}})
    assert "Bedrock" in summarize.refused(claude({"route": "vertex"}), env=VERTEX)


@pytest.mark.parametrize("encoding", ["utf-8-sig", "utf-16", "latin-1"])
@pytest.mark.parametrize("file", [".claude/settings.json", "shop/.claude/settings.json"])
def test_settings_are_read_however_they_were_saved(summarize, claude, write, file, encoding):
    text = json.dumps({"env": {"NAME": "é", **BEDROCK}}, ensure_ascii=False, indent=2)
    write(file, "").write_text(text, encoding, newline="\r\n")
    assert "CLAUDE_CODE_USE_BEDROCK" in summarize.refused(claude())


def test_a_gateway_that_the_settings_require_needs_no_variable(summarize, claude, write):
    write(".claude/remote-settings.json", {"forceLoginMethod": "gateway"})
    summarize.sent(claude({"route": "gateway"}))


@pytest.mark.parametrize("file", ["settings.json", "settings.local.json"])
@pytest.mark.parametrize("variables", [GATEWAY, BEDROCK], ids=["address", "switch"])
def test_a_projects_provider_is_followed_only_once_it_is_the_users(
    summarize, claude, project, write, file, variables
):
    path = write(project / ".claude" / file, "\ufeff" + json.dumps({"env": variables}))
    session = claude({"id": "msg_1"}, cwd=project / "src")
    message = summarize.refused(session)
    assert str(path) in message
    assert next(iter(variables)) in message
    summarize.sent(session, env=variables)


def test_a_project_that_turns_the_users_provider_off_is_a_difference(summarize, claude, write):
    write("shop/.claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": ""}})
    summarize.refused(claude(), env=GATEWAY)


def test_a_worktree_has_the_settings_of_its_main_checkout(summarize, claude, home, write):
    write("shop/.claude/settings.local.json", {"env": GATEWAY})
    write("shop/.git/worktrees/fix/commondir", "../..")
    write("fix/.git", f"gitdir: {home}/shop/.git/worktrees/fix")
    summarize.refused(claude(cwd=home / "fix"))


@pytest.mark.parametrize(
    "content", [{"env": {"CI": "1"}}, {"env": []}, [], "", "{", "[" * 100_000], ids=range(6)
)
def test_a_projects_other_settings_are_no_sign(summarize, claude, write, content):
    write("shop/.claude/settings.json", content)
    summarize.sent(claude())


def test_linked_settings_count_as_they_do_for_the_agent(summarize, claude, project, write):
    (project / ".claude").mkdir()
    (project / ".claude/settings.local.json").symlink_to(write("dotfiles/a.json", {"env": GATEWAY}))
    assert "chooses a provider" in summarize.refused(claude())


def test_settings_that_may_hide_a_provider_stop_the_call(summarize, claude, write):
    session = claude()
    path = write("shop/.claude/settings.json", json.dumps({"env": GATEWAY}) + ",")
    assert "cannot be parsed" in summarize.refused(session)
    path.unlink()
    os.mkfifo(path)
    assert "cannot be read" in summarize.refused(session)


def test_a_provider_in_a_comment_is_no_provider(summarize, claude, write):
    write("shop/.claude/settings.json", f'// "env": {json.dumps(GATEWAY)}\n{{"model": "opus",}}')
    summarize.sent(claude())


def test_a_file_that_claude_may_have_ignored_cannot_undo_a_provider(summarize, claude, write):
    write("shop/.claude/settings.json", {"env": GATEWAY})
    write("shop/.claude/settings.local.json", '{"env": {"ANTHROPIC_BASE_URL": ""},}')
    assert "settings.local.json names a provider" in summarize.refused(claude())


def test_another_homes_settings_are_not_the_users(summarize, claude, codex, tmp_path, write):
    write(tmp_path / ".claude/settings.json", {"env": GATEWAY})
    write(tmp_path / ".codex/config.toml", 'openai_base_url = "https://PRIVATE.example"')
    for session in (claude(home=tmp_path), codex("openai", home=tmp_path)):
        assert "chooses a provider" in summarize.refused(session)


def test_an_agents_shell_lends_its_projects_provider_to_no_other_session(
    summarize, claude, home, project, write, monkeypatch
):
    write("shop/.claude/settings.json", {"env": GATEWAY})
    monkeypatch.chdir(project)
    shell = {"CLAUDECODE": "1", **GATEWAY}
    assert "in a terminal" in summarize.refused(claude(cwd=home / "other"), env=shell)
    summarize.sent(claude(), env=shell)


def test_an_agents_shell_shows_a_provider_that_came_from_its_flags(summarize, claude, write):
    write(".claude/settings.json", {"env": {"ANTHROPIC_BASE_URL": "https://usual.example"}})
    summarize.refused(claude(), env={"CLAUDECODE": "1", **GATEWAY})


@pytest.mark.parametrize("flags", [["--default-provider"], ["--using", "codex"]])
def test_the_person_can_choose_another_provider(summarize, claude, flags):
    session = claude({"route": "bedrock"})
    summarize.refused(session, "--using", "claude")
    summarize.sent(session, *flags)


def test_the_function_decides_as_the_command_does(summarize, claude):
    session = asc.resolve(claude({"route": "bedrock"}).uid)
    with pytest.raises(asc.SummarizerUnavailable, match="Bedrock"):
        asc.summarize(session)
    assert summarize.calls == []
    asc.summarize(session, default_provider=True)
    assert len(summarize.calls) == 1


def test_a_dry_run_says_where_or_why_not(cli, claude, codex, write):
    write(".codex/work.config.toml", CHOOSES_WORK + WORK)
    assert "to codex (profile work)" in cli("summarize", codex("work").uid, "--dry-run").err
    refused = cli("summarize", claude({"route": "bedrock"}).uid, "--dry-run")
    assert "refused: the session went to Amazon Bedrock" in refused.err
    assert "whole cents" in refused.out


def choices(call):
    """What was added to Codex's usual command line."""
    argv = call["argv"]
    model = [argv[argv.index("--model") + 1]] if "--model" in argv else []
    return [word for word in argv if word.startswith(("--profile", "model_provider="))] + model


@pytest.mark.parametrize(
    ("provider", "files", "expected"),
    [
        ("openai", {}, []),
        (None, {}, []),
        ("openai", {"deep.config": 'model = "gpt-6"', "work.config": CHOOSES_WORK + WORK}, []),
        ("work", {"config": CHOOSES_WORK + WORK, "deep.config": 'model = "gpt-6"'}, []),
        ("work", {"config": f'profile = "a"\n[profiles.a]\n{CHOOSES_WORK}{WORK}'}, []),
        ("work", {"job.config": CHOOSES_WORK + WORK}, ["--profile=job", "gpt-5.5"]),
        ("work", {"config": WORK, "job.config": CHOOSES_WORK}, ["--profile=job", "gpt-5.5"]),
        ("work", {"config": WORK}, ['model_provider="work"', "gpt-5.5"]),
        ("ollama", {}, ['model_provider="ollama"', "gpt-5.5"]),
    ],
)
def test_codex_follows_the_users_settings(summarize, codex, write, provider, files, expected):
    for name, text in files.items():
        write(f".codex/{name}.toml", text)
    call = summarize.sent(codex(provider), "--using", "codex", env={"WORK_KEY": "key"})
    assert choices(call) == expected
    assert ("WORK_KEY" in call["env"]) == (provider == "work")


@pytest.mark.parametrize(
    ("provider", "files", "advice"),
    [
        ("work", {}, "do not define"),
        ("work", {"shop/.codex/config": CHOOSES_WORK + WORK}, "do not define"),
        ("openai", {".codex/config": CHOOSES_WORK + WORK}, "do not define"),
        (
            "work",
            {".codex/config": f'profile = "a"\n[profiles.a]\nmodel_provider = "openai"\n{WORK}'},
            "do not define",
        ),
        ("openai", {".codex/eu.config": 'openai_base_url = "https://eu.example"'}, "--profile eu"),
        (None, {".codex/job.config": CHOOSES_WORK + WORK}, "--profile job"),
        (None, {"shop/.codex/config": CHOOSES_WORK + WORK}, "chooses a provider"),
        (
            "work",
            {".codex/config": WORK, "shop/.codex/config": WORK.replace("work.ex", "PRIVATE.ex")},
            "chooses a provider",
        ),
        ("openai", {".codex/job.config": "model_provider ="}, "job.config.toml"),
    ],
)
def test_codex_is_not_sent_where_it_may_not_have_gone(
    summarize, codex, write, provider, files, advice
):
    for name, text in files.items():
        write(f"{name}.toml", text)
    assert advice in summarize.refused(codex(provider), "--using", "codex")


def test_a_model_that_openai_lacks_is_a_sign(summarize, codex):
    assert '"deepseek-chat"' in summarize.refused(codex("openai", "deepseek-chat"))


def test_a_thread_that_changed_its_provider_has_no_one_destination(summarize, codex, write):
    write(".codex/config.toml", WORK)
    session = codex("openai")
    session.event("thread_settings_applied", thread_settings={"model_provider_id": "work"})
    assert '"openai" and "work"' in summarize.refused(session)


@pytest.mark.parametrize(
    ("recorded", "flags", "expected"), [("--oss", [], []), ("big", ["--model", "small"], ["small"])]
)
def test_the_recorded_model_is_only_a_name_and_only_a_default(
    summarize, codex, recorded, flags, expected
):
    assert choices(summarize.sent(codex("ollama", recorded), *flags))[1:] == expected


def test_a_profile_can_be_named_but_must_exist(summarize, claude, write):
    write(".codex/job.config.toml", '[mcp_servers.db]\ncommand = "db"')
    session = claude()
    assert "it has job" in summarize.refused(session, "--using", "codex", "--profile", "jb")
    assert "--using codex" in summarize.refused(session, "--profile", "job")
    argv = summarize.sent(session, "--using", "codex", "--profile", "job")["argv"]
    assert {"--profile=job", "mcp_servers.db.enabled=false"} <= set(argv)
