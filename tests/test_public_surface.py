"""What a release has promised still holds, and the check of that can fail."""

import sys
from types import ModuleType
from typing import Annotated

import pytest
import typer
import typer.main

from scripts.public_surface import (
    broken_promises,
    collect,
    command_facts,
    gather,
    package_facts,
    read_baseline,
    schema_facts,
    tool_facts,
)

LIBRARY = """
from dataclasses import dataclass
from enum import Enum

__all__ = ["Brief", "Missing", "handoff"]

class Missing(LookupError): ...

class State(Enum):
    OPEN = "open"

@dataclass
class Blocker:
    text: str
    state: State

@dataclass
class Brief:
    blockers: tuple[Blocker, ...]

    @property
    def size(self): ...

    def cut(self, to): ...

def handoff(session, budget=10, *, agent=None) -> Brief: ...
"""


def test_every_promise_is_kept():
    assert broken_promises(read_baseline(), collect()) == []


@pytest.fixture
def after_edit(monkeypatch):
    """What breaks when a small library's text is edited."""

    def surface(source):
        module = ModuleType("library")
        monkeypatch.setitem(sys.modules, "library", module)
        exec(source, vars(module))
        return gather(package_facts("lib", module))

    def edit(old, new):
        assert old in LIBRARY
        return broken_promises(surface(LIBRARY), surface(LIBRARY.replace(old, new)))

    return edit


@pytest.mark.parametrize(
    ("old", "new", "broken"),
    [
        ('"Missing", ', "", "lib: lost exports Missing"),
        ("agent=None", "harness=None", "lib.handoff(): lost keyword agent"),
        ("agent=None", "agent=None, project", "lib.handoff(): now requires project"),
        ("budget=10", "budget=20", "lib.handoff(): lost default budget = 10"),
        ("budget=10, *", "*, budget=10", "lib.handoff(): lost position 1 budget"),
        ("self, to", "self, size", "lib.Brief.cut(): lost keyword to"),
        ("def size", "def length", "lib.Brief: lost attribute size"),
        ("LookupError", "Exception", "lib.Missing: lost derives from LookupError"),
        ("text: str", "words: str", "lib.Brief.blockers: lost field text"),
        (
            "text: str\n    state: State",
            "state: State\n    text: str",
            "lib.Brief.blockers: fields reordered",
        ),
        ('"open"', '"new"', "lib.Brief.blockers.state: lost member OPEN = 'open'"),
    ],
)
def test_a_change_to_the_library_is_caught(after_edit, old, new, broken):
    assert broken in after_edit(old, new)


@pytest.mark.parametrize(
    ("old", "new"),
    [
        ("Blocker", "Obstacle"),
        ('"Brief", ', '"Blocker", "Brief", '),
        ("agent=None", "project=None, agent=None"),
        ("self, to", "self, to=1"),
        ("text: str", "text: str\n    at: int"),
    ],
)
def test_additions_and_internal_names_are_free(after_edit, old, new):
    assert after_edit(old, new) == []


def test_a_dropped_flag_is_caught():
    def before(redact: Annotated[bool, typer.Option("--redact", "-r")] = False): ...
    def shorter(redact: Annotated[bool, typer.Option("--redact")] = False): ...
    def other(session: str): ...

    def surface(function):
        app = typer.Typer()
        app.command()(function)
        return gather(command_facts("show", typer.main.get_command(app)))

    assert broken_promises(surface(before), surface(shorter)) == ["show: lost -r means --redact"]
    assert {"show: lost flag --redact", "show: now requires argument 0"} <= set(
        broken_promises(surface(before), surface(other))
    )


def test_a_dropped_key_is_caught():
    def surface(name, *keys):
        files = {"items": {"anyOf": [{"$ref": f"#/$defs/{name}"}, {"type": "null"}]}}
        shape = {"properties": {key: {} for key in keys}}
        return gather(schema_facts("out", {"properties": {"files": files}, "$defs": {name: shape}}))

    before = surface("File", "path", "size")
    assert broken_promises(before, surface("Renamed", "path", "at", "size")) == []
    assert broken_promises(before, surface("File", "path")) == ["out.files[]: lost key size"]


def test_a_change_to_a_tool_is_caught():
    def surface(kind, *required):
        schema = {"properties": {"limit": {"type": kind}}, "required": required}
        return gather(tool_facts({"name": "find", "inputSchema": schema}))

    before = surface("integer")
    assert broken_promises(before, {}) == ["mcp find: gone"]
    assert broken_promises(before, surface("string", "limit")) == [
        "mcp find: lost limit may be integer",
        "mcp find: now requires limit",
    ]
