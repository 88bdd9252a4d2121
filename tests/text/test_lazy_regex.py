import re
import subprocess
import sys

import pytest

from agent_session_context.text.lazy_regex import lazy_regex

IMPORT_ALL_EAGERLY = """
import importlib, pkgutil, re
import agent_session_context.text.lazy_regex as lazy
lazy.lazy_regex = re.compile
import agent_session_context as package
for module in pkgutil.walk_packages(package.__path__, "agent_session_context."):
    importlib.import_module(module.name)
"""


def test_a_pattern_is_compiled_only_when_it_is_used():
    broken = lazy_regex("(")

    assert broken.pattern == "("
    with pytest.raises(re.error):
        broken.search("text")


def test_it_keeps_its_flags():
    assert lazy_regex("^b", re.MULTILINE).sub("x", "a\nb") == "a\nx"


def test_every_lazy_pattern_in_the_package_compiles():
    done = subprocess.run(
        [sys.executable, "-c", IMPORT_ALL_EAGERLY], capture_output=True, text=True
    )

    assert (done.returncode, done.stderr) == (0, "")
