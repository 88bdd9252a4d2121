"""What `find` selects, and what it runs on the selection."""

import posixpath
from collections.abc import Sequence
from itertools import dropwhile, takewhile
from typing import NamedTuple

from agent_session_context.shell import paths
from agent_session_context.shell.options import is_option

_ACTIONS = {"-exec", "-execdir", "-ok", "-okdir"}
_NOT_FILTERS = {"-delete", "-depth", "-mindepth", "-maxdepth", "-xdev", "-print", "-print0"}
_MAX_FOUND = 64


class Find(NamedTuple):
    """Words that stand for the selected paths, and the words of each command run on them."""

    found: list[str]
    actions: list[list[str]]


def read_find(args: Sequence[str]) -> Find:
    """Read the arguments of `find`. Its `-delete` is given as the equivalent `rm`."""
    args = list(dropwhile(lambda arg: arg in ("-H", "-L", "-P"), args))
    roots = list(takewhile(lambda arg: not is_option(arg) and arg not in ("(", "!"), args))
    tests = []
    actions = []
    remaining = iter(args[len(roots) :])
    for word in remaining:
        if word in _ACTIONS:
            actions.append(list(takewhile(lambda arg: arg not in (";", "+"), remaining)))
        else:
            tests.append(word)
    if "-delete" in tests:
        actions.append(["rm", "-r", "{}"])
    found = _selected(roots[:_MAX_FOUND] or ["."], tests)
    return Find(found, [_fill(action, found) for action in actions])


def _selected(roots: list[str], tests: list[str]) -> list[str]:
    filters = [test for test in tests if test not in _NOT_FILTERS and not test.isdigit()]
    match [test for test in filters if test not in ("-type", "f", "d", "-prune")]:
        case [] if "d" not in filters:
            return roots
        case ["-name", name]:
            return [posixpath.join(root, name) for root in roots]
    return [posixpath.join(root, paths.UNKNOWN) for root in roots]


def _fill(action: list[str], found: list[str]) -> list[str]:
    return [path for word in action for path in (found if word == "{}" else [word])]
