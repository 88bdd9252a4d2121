import os
import shutil
import signal

import pytest
from hypothesis import HealthCheck, settings

from tests.support.cli import InProcess
from tests.support.recordings import RECORDINGS
from tests.support.sessions import ClaudeSession, CodexSession

settings.register_profile(
    "seeded",
    derandomize=True,
    database=None,
    deadline=None,
    max_examples=30,
    suppress_health_check=list(HealthCheck),
)
settings.load_profile("seeded")

# A run in the background inherits an ignored Ctrl-C, and would pass that on to what it starts.
signal.signal(signal.SIGINT, signal.default_int_handler)

# What the test tools themselves need. Anything else could name a real store or session.
KEPT_VARIABLES = ("PATH", "SYSTEMROOT", "CI", "PYTEST_CURRENT_TEST", "REQUIRE_REAL_AGENTS")


@pytest.fixture(autouse=True)
def home(tmp_path_factory, monkeypatch):
    """An empty home in place of the real one, and an environment with nothing in it."""
    folder = tmp_path_factory.mktemp("home")
    for name in set(os.environ) - set(KEPT_VARIABLES):
        monkeypatch.delenv(name)
    monkeypatch.setenv("HOME", str(folder))
    monkeypatch.setenv("USERPROFILE", str(folder))
    monkeypatch.chdir(folder)
    return folder


@pytest.fixture
def cli(capsys):
    """Runs a command line in this process: `cli("show", uid).out`, or `cli.json("show", uid)`."""
    return InProcess(capsys)


@pytest.fixture
def recording(home):
    """Copies a recording into the home, and returns its uid."""

    def install(name):
        shutil.copytree(RECORDINGS[name].home, home, dirs_exist_ok=True)
        return RECORDINGS[name].uid

    return install


@pytest.fixture
def claude_session(home):
    """A Claude Code session in the home, to be written record by record."""
    return ClaudeSession(home)


@pytest.fixture
def codex_session(home):
    """A Codex session in the home, to be written record by record."""
    return CodexSession(home)
