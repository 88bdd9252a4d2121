"""Makes the machine refuse things, even to root."""

import os
import shutil
import subprocess
import sys

import pytest

from tests.support.cli import COMMAND, Outcome


def bound_by_permissions():
    """The words to put before a command so that permissions bind it. Skips if none would."""
    if os.name == "nt":
        pytest.skip("needs POSIX permissions")
    if os.geteuid() != 0:
        return []
    words = ["setpriv", "--bounding-set=-dac_override,-dac_read_search"]
    if not shutil.which("setpriv") or subprocess.run([*words, "true"]).returncode:
        pytest.skip("this machine does not let root give up its rights")
    return words


def in_a_namespace(*options):
    """The words to put before a command to run it in a user namespace. Skips if there are none."""
    words = ["unshare", *options]
    if sys.platform != "linux" or subprocess.run([*words, "true"]).returncode:
        pytest.skip("needs Linux's user namespaces")
    return words


def run_under(words, *arguments, stdin=""):
    """Run one of our commands under the program that `words` start."""
    command = [*words, *COMMAND, *map(str, arguments)]
    done = subprocess.run(command, input=stdin, capture_output=True, text=True, timeout=120)
    return Outcome(done.returncode, done.stdout, done.stderr)
