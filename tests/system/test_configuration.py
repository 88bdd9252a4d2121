import os
import shutil

import pytest

import agent_session_context as asc
from agent_session_context.summary.backends import timeout_for
from agent_session_context.system.environment import Environment
from tests.support.cli import ROOT
from tests.support.sessions import ClaudeSession


@pytest.fixture
def project_file(home):
    (home / "shop").mkdir()
    ClaudeSession(home, cwd=home / "shop").prompt("Hello")
    return home / "shop" / ".agent-context.yml"


def timeout(given=None):
    return timeout_for(asc.current(), Environment.load(), given)


def test_the_nearest_setting_wins(home, project_file, monkeypatch):
    assert timeout() == 300
    for folder, seconds in ((".config", 10), ("xdg", 20)):
        (home / folder / "agent_context").mkdir(parents=True)
        (home / folder / "agent_context/config.yml").write_text(
            f"summarize: {{timeout_seconds: {seconds}}}"
        )
    monkeypatch.setenv("XDG_CONFIG_HOME", "xdg")
    assert timeout() == 10
    monkeypatch.setenv("XDG_CONFIG_HOME", str(home / "xdg"))
    assert timeout() == 20
    project_file.write_text("summarize:\n  timeout_seconds: 30.5")
    assert (timeout(), timeout(40)) == (30.5, 40)


def test_the_example_loads(project_file):
    shutil.copy(ROOT / ".agent-context.yml.example", project_file)
    project_file.write_text(project_file.read_text().replace("300", "45"))
    assert timeout() == 45


@pytest.mark.parametrize(
    ("content", "seconds"),
    [
        (b"", 300),
        (b"summarize:\n  # timeout_seconds: 5\n", 300),
        (b"\xef\xbb\xbfsummarize:\r\n\r\n  timeout_seconds: 5\r\n", 5),
        ("summarize: {timeout_seconds: 5}".encode("utf-16"), 5),
        ("```yaml\r\nsummarize:\r\n\xa0\xa0timeout_seconds:\xa05\r\n```".encode(), 5),
    ],
)
def test_ordinary_files_work(project_file, content, seconds):
    project_file.write_bytes(content)
    assert timeout() == seconds


@pytest.mark.parametrize(
    ("content", "cause"),
    [
        *(
            (f"summarize: {{timeout_seconds: {value}}}", "summarize.timeout_seconds should")
            for value in ("true", ".nan", ".inf", "0", "3601", "'5'")
        ),
        ("summarize: {command: rm}", "summarize.command is not a known setting"),
        ("a: &x 5\nsummarize: {timeout_seconds: *x}", "line 2: YAML aliases"),
        ("summarize: {}\nsummarize: {}", "given twice"),
        ("summarize:\n\ttimeout_seconds: 5", "line 2"),
        ("- summarize", "key: value"),
        ("version: 2", "later release"),
        ('version: "1"', "without quotes"),
        ("a: !!python/name:os.system", "line 1"),
        ("a: 2026-13-45", "cannot be read"),
        pytest.param("[" * 5000, "cannot be read", id="deep"),
        pytest.param("#" * (1 << 20) + "\n", "over 1 MiB", id="huge"),
    ],
)
def test_a_bad_file_is_named_with_its_cause(cli, project_file, content, cause):
    project_file.write_text(content)
    error = cli.json("summarize", code=1)["error"]
    assert error["type"] == "ConfigurationError"
    assert str(project_file) in error["message"]
    assert cause in error["message"]


@pytest.mark.skipif(not hasattr(os, "mkfifo"), reason="needs named pipes")
def test_a_pipe_is_refused_and_the_reading_commands_never_look(cli, project_file):
    os.mkfifo(project_file)
    assert "not a regular file" in cli("summarize", code=1).err
    assert "Hello" in cli("show").out


@pytest.mark.parametrize("given", [0, 3601, float("nan"), True])
def test_a_bad_timeout_is_refused(project_file, given):
    with pytest.raises(asc.ConfigurationError):
        timeout(given)
