"""Installed outside the checkout, the package runs its demo. These need the package index."""

import os
import subprocess
import sys

import pytest

from tests.support.cli import ROOT

# Read on import, before the environment is cleared: pip needs its index and certificates.
INSTALLER_VARIABLES = dict(os.environ)

pytestmark = pytest.mark.skipif(
    os.environ.get("TEST_INSTALLS") != "1", reason="set TEST_INSTALLS=1 to install from the index"
)


def pip(python, *arguments):
    subprocess.run(
        [python, "-m", "pip", *arguments, "--quiet"], env=INSTALLER_VARIABLES, check=True
    )


def built_wheel(python, folder):
    pip(python, "wheel", "--no-deps", f"--wheel-dir={folder}", ROOT)
    return next(folder.glob("*.whl"))


def git_url(python, folder):
    return f"git+{ROOT.as_uri()}"


@pytest.mark.parametrize("source", [built_wheel, git_url])
def test_a_fresh_install_runs_the_demo(cli, tmp_path, source):
    subprocess.run([sys.executable, "-m", "venv", tmp_path / "venv"], check=True)
    python = tmp_path / "venv" / "bin" / "python"
    pip(python, "install", source(python, tmp_path))

    for line in ("--demo show", "--demo summarize --dry-run", "--demo search cupon"):
        command = [python.with_name("agent-session-context"), *line.split()]
        done = subprocess.run(command, capture_output=True, encoding="utf-8", check=True)
        assert done.stdout == cli(*line.split()).out
