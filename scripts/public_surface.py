"""Record what a release promises: its Python names, commands, JSON keys, MCP tools and hooks.

    python -m scripts.public_surface

Run it after an addition. It only adds to the baseline, and refuses if a promise in it is broken.
Everything is found from public entry points and named by how a user reaches it, so internal
modules and classes are free to move.
"""

import ast
import dataclasses
import enum
import inspect
import json
import os
import shlex
import subprocess
import sys
import tempfile
import tomllib
import typing
from collections.abc import Iterable, Iterator
from functools import cache, cached_property
from pathlib import Path
from types import ModuleType
from typing import Any

import typer
import typer.main

import agent_session_context
import agent_session_summarizers
from agent_session_context.cli.app import app

ROOT = Path(__file__).parents[1]
BASELINE = ROOT / "tests" / "public_surface.json"
PACKAGES = {"asc": agent_session_context, "summarizers": agent_session_summarizers}

# Each subject, such as `asc.show()` or `cli memory list`, and what is true of it.
Surface = dict[str, list[str]]
Facts = Iterator[tuple[str, str]]

# The one kind of fact that binds the caller: it may go, and may not be added.
_REQUIRES = "requires "
_FIELD = "field "  # these keep their order, though new ones may come between
_COMMAND = [sys.executable, "-m", "agent_session_context"]
_PROTOCOLS = {"__call__", "__enter__", "__exit__", "__getitem__", "__iter__", "__len__"}
# Internals that signatures let through. The docs give `open_memory`, and a mapping for `env`.
_MADE_BY_US = {"asc.Memory"}
_VARIABLES = "env"


def broken_promises(promised: Surface, found: Surface) -> list[str]:
    """Every difference that is not an addition."""
    broken = []
    for subject, facts in promised.items():
        now = found.get(subject)
        if now is None:
            broken.append(f"{subject}: gone")
            continue
        broken += [f"{subject}: lost {f}" for f in facts if f not in now and not _binds(f)]
        broken += [f"{subject}: now {f}" for f in now if f not in facts and _binds(f)]
        fields = [f for f in facts if f.startswith(_FIELD) and f in now]
        if fields != sorted(fields, key=now.index):
            broken.append(f"{subject}: fields reordered")
    return broken


def gather(*sources: Iterable[tuple[str, str]]) -> Surface:
    """Facts by subject, each once."""
    surface: dict[str, dict[str, None]] = {}
    for source in sources:
        for subject, fact in source:
            surface.setdefault(subject, {})[fact] = None
    return {subject: list(facts) for subject, facts in surface.items()}


def collect(*, every_path: bool = True) -> Surface:
    """The surface of this checkout. Without `every_path`, an exported class is described once."""
    schemas = sorted((ROOT / "docs" / "schemas").glob("*.json"))
    return gather(
        *(package_facts(name, package, every_path) for name, package in PACKAGES.items()),
        command_facts("cli", typer.main.get_command(app)),
        *(schema_facts(f"json {path.stem}", _read(path)) for path in schemas),
        *map(tool_facts, _listed_tools()),
        _installed_facts(),
    )


def read_baseline() -> Surface:
    """What the releases so far have promised."""
    return dict(_read(BASELINE))


def package_facts(name: str, package: ModuleType, every_path: bool = True) -> Facts:
    """The names in `__all__`, and the types that they lead to."""
    values = {each: getattr(package, each) for each in package.__all__}
    exported = {value: each for each, value in values.items() if isinstance(value, type)}
    walk = _Walk(package.__name__, exported, every_path)
    for each, value in values.items():
        path = f"{name}.{each}"
        yield name, f"exports {each}"
        if isinstance(value, type):
            yield from walk.of_class(path, value, ())
        elif callable(value):
            yield from walk.of_function(path, value, ())
        elif isinstance(value, tuple | list | dict):
            yield from ((path, f"holds {item!r}") for item in value)


@dataclasses.dataclass(frozen=True)
class _Walk:
    """Describes our types under each path to them. `above` holds the classes on the way there."""

    package: str
    exported: dict[type, str]
    every_path: bool

    def of_class(self, path: str, cls: type, above: tuple[type, ...]) -> Facts:
        is_root, above = not above, (*above, cls)
        yield path, "is a class"
        for base in cls.__mro__[1:-1]:
            if base in self.exported or base.__module__ == "builtins":
                yield path, f"derives from {self.exported.get(base, base.__name__)}"
        if issubclass(cls, enum.Enum):
            for name, member in cls.__members__.items():
                yield path, f"member {name} = {member.value!r}"
        elif is_root and path not in _MADE_BY_US:
            yield from self._of_constructor(path, cls, above)
        fields = _fields(cls)
        yield from ((path, _FIELD + name) for name in fields)
        for owner in filter(self._is_ours, cls.__mro__):
            yield from self._of_members(path, owner, fields, above)

    def of_function(self, path: str, function: Any, above: tuple[type, ...]) -> Facts:
        function = inspect.unwrap(function)
        subject, hints = f"{path}()", function.__annotations__
        yield subject, "is callable"
        parameters = inspect.signature(function).parameters.values()
        for at, each in enumerate(p for p in parameters if p.name not in ("self", "cls")):
            yield from ((subject, fact) for fact in _parameter_facts(at, each))
            hint = None if each.name == _VARIABLES else hints.get(each.name)
            yield from self._of_hint(f"{path}({each.name})", hint, function.__module__, above)
        yield from self._of_hint(
            f"{subject} result", hints.get("return"), function.__module__, above
        )

    def _of_constructor(self, path: str, cls: Any, above: tuple[type, ...]) -> Facts:
        if dataclasses.is_dataclass(cls):
            for at, each in enumerate(inspect.signature(above[-1]).parameters.values()):
                facts = _parameter_facts(at, each)  # `field` already says that it is a keyword
                yield from ((path, fact) for fact in facts if not fact.startswith("keyword"))
            return
        for method in (cls.__init__, cls.__new__):
            if inspect.isfunction(method) and self._is_ours(method):
                yield from self.of_function(path, method, above)
                return

    def _of_members(
        self, path: str, owner: type, fields: list[str], above: tuple[type, ...]
    ) -> Facts:
        hints = inspect.get_annotations(owner)
        for name in {**hints, **vars(owner)}:
            if name.startswith("_") and name not in _PROTOCOLS:
                continue
            member, hint = inspect.getattr_static(above[-1], name, None), hints.get(name)
            if (member.__doc__ or "").startswith("Internal:"):
                continue
            if isinstance(member, classmethod | staticmethod):
                member = member.__func__
            if inspect.isfunction(member):
                yield from self.of_function(f"{path}.{name}", member, above)
                continue
            if isinstance(member, property | cached_property):
                getter = member.fget if isinstance(member, property) else member.func
                hint = getter.__annotations__.get("return")
            if not isinstance(member, above[-1]):
                if name not in fields or self.every_path:  # a property may become a field
                    yield path, f"attribute {name}"
                yield from self._of_hint(f"{path}.{name}", hint, owner.__module__, above)

    def _of_hint(self, path: str, hint: Any, module: str, above: tuple[type, ...]) -> Facts:
        for cls in filter(self._is_ours, _classes_in(hint, module)):
            if cls in self.exported:
                yield path, f"may be {self.exported[cls]}"
            if cls not in above and (self.every_path or cls not in self.exported):
                yield from self.of_class(path, cls, above or (object,))

    def _is_ours(self, value: Any) -> bool:
        return bool(value.__module__.partition(".")[0] == self.package)


def _fields(cls: type) -> list[str]:
    if dataclasses.is_dataclass(cls):
        return [field.name for field in dataclasses.fields(cls) if field.name[0] != "_"]
    return list(getattr(cls, "_fields", getattr(cls, "__struct_fields__", ())))


def _parameter_facts(at: int, parameter: inspect.Parameter) -> Iterator[str]:
    name, kind = parameter.name, parameter.kind
    if kind in (parameter.VAR_POSITIONAL, parameter.VAR_KEYWORD):
        yield f"takes {kind.description} arguments"
        return
    if kind != parameter.KEYWORD_ONLY:
        yield f"position {at} {name}"
    if kind != parameter.POSITIONAL_ONLY:
        yield f"keyword {name}"
    if parameter.default is parameter.empty:
        yield _REQUIRES + name
    else:
        yield f"default {name} = {_plain(parameter.default)}"


def _plain(value: Any) -> str:
    """A default, without the name of any internal class or function."""
    if isinstance(value, enum.Enum):
        return _plain(value.value)
    if isinstance(value, tuple | list | set | frozenset):
        items = [_plain(item) for item in value]
        return f"[{', '.join(items if isinstance(value, tuple | list) else sorted(items))}]"
    if dataclasses.is_dataclass(value) or callable(value) or type(value) is object:
        return "an object"
    return repr(value)


def _classes_in(hint: Any, module: str) -> Iterator[type]:
    if isinstance(hint, typing.ForwardRef):
        hint = hint.__forward_arg__
    if isinstance(hint, str):
        yield from _classes_in(eval(hint, _names_for_hints(module)), module)
    elif isinstance(hint, list):
        for each in hint:
            yield from _classes_in(each, module)
    elif origin := typing.get_origin(hint):
        arguments = typing.get_args(hint)
        if origin is not typing.Literal:
            kept = arguments[:1] if origin is typing.Annotated else arguments
            yield from _classes_in([origin, *kept], module)
    elif isinstance(hint, type):
        yield hint


@cache
def _names_for_hints(module: str) -> dict[str, Any]:
    """A module's names, with those that it imports only for a type checker."""
    names = dict(vars(sys.modules[module]))
    for node in ast.parse(inspect.getsource(sys.modules[module])).body:
        if isinstance(node, ast.If) and ast.unparse(node.test).endswith("TYPE_CHECKING"):
            exec(compile(ast.Module(node.body, []), module, "exec"), names)
    return names


def command_facts(subject: str, command: Any) -> Facts:
    """A command's options and arguments, and those of the commands under it."""
    yield subject, "is a command"
    arguments = [each for each in command.params if each.param_type_name == "argument"]
    for parameter in command.params:
        if parameter in arguments:
            names = [f"argument {arguments.index(parameter)}"]
            yield subject, names[0]
        else:
            names = sorted(parameter.opts, key=len, reverse=True)
            kind = "flag" if parameter.is_flag else "option"
            yield from ((subject, f"{kind} {n}") for n in [names[0], *parameter.secondary_opts])
            yield from ((subject, f"{name} means {names[0]}") for name in names[1:])
        if parameter.required:
            yield subject, _REQUIRES + names[0]
        if parameter.multiple or parameter.nargs == -1:
            yield subject, f"{names[0]} repeats"
        for choice in getattr(parameter.type, "choices", ()):
            yield subject, f"{names[0]} may be {_plain(choice)}"
    context = typer.Context(command)
    for child in command.list_commands(context) if hasattr(command, "list_commands") else ():
        yield from command_facts(f"{subject} {child}", command.get_command(context, child))


def schema_facts(subject: str, schema: dict[str, Any]) -> Facts:
    """The keys of an output, at every depth."""

    def walk(path: str, node: Any, above: tuple[str, ...]) -> Facts:
        if not isinstance(node, dict):
            return
        if (name := node.get("$ref")) and name not in above:
            target = schema.get("$defs", {}).get(name.rpartition("/")[2])
            yield from walk(path, target, (*above, name))
        for each in (*node.get("anyOf", ()), *node.get("oneOf", ())):
            yield from walk(path, each, above)
        for each in (node.get("items"), *node.get("prefixItems", ())):
            yield from walk(f"{path}[]", each, above)
        yield from walk(f"{path}.*", node.get("additionalProperties"), above)
        for key, each in node.get("properties", {}).items():
            yield path, f"key {key}"
            yield from walk(f"{path}.{key}", each, above)

    return walk(subject, schema, ())


def tool_facts(tool: dict[str, Any]) -> Facts:
    """The arguments of an MCP tool, as `tools/list` gives them."""
    subject, schema = f"mcp {tool['name']}", tool["inputSchema"]
    yield subject, "is a tool"
    for name, argument in schema.get("properties", {}).items():
        yield from ((subject, f"{name} may be {each}") for each in _accepted(argument))
        if name in schema.get("required", ()):
            yield subject, _REQUIRES + name
        elif "default" in argument:
            yield subject, f"default {name} = {json.dumps(argument['default'])}"


def _accepted(schema: dict[str, Any]) -> list[str]:
    if "anyOf" in schema:
        return [each for option in schema["anyOf"] for each in _accepted(option)]
    if "enum" in schema:
        return [json.dumps(value) for value in schema["enum"]]
    if "items" in schema:
        return [f"array of {each}" for each in _accepted(schema["items"])]
    return [schema.get("type", "anything")]


def _listed_tools() -> list[dict[str, Any]]:
    client = {"name": "public-surface", "version": "1"}
    hello = {"protocolVersion": "2025-06-18", "capabilities": {}, "clientInfo": client}
    messages: list[dict[str, Any]] = [
        {"id": 1, "method": "initialize", "params": hello},
        {"method": "notifications/initialized"},
        {"id": 2, "method": "tools/list"},
    ]
    pipe = subprocess.PIPE
    with (
        tempfile.TemporaryDirectory() as home,
        subprocess.Popen(
            [*_COMMAND, "mcp"], stdin=pipe, stdout=pipe, cwd=home, env=_variables(home)
        ) as server,
    ):
        assert server.stdin
        assert server.stdout
        for message in messages:
            server.stdin.write(json.dumps({"jsonrpc": "2.0", **message}).encode() + b"\n")
            server.stdin.flush()
            if "id" in message:
                answer = json.loads(server.stdout.readline())
    return sorted(answer["result"]["tools"], key=lambda tool: tool["name"])


def _installed_facts() -> Facts:
    """The programs that pip installs, and the hook calls that `install` leaves in settings."""
    project = tomllib.loads((ROOT / "pyproject.toml").read_text("utf-8"))["project"]
    yield from (("console scripts", name) for name in project["scripts"])
    for agent, settings in (("claude", ".claude/settings.json"), ("codex", ".codex/hooks.json")):
        for switches in ([], ["--gates", "--archive"]):
            install = ["install", agent, *switches]
            with tempfile.TemporaryDirectory() as home:
                subprocess.run(
                    [*_COMMAND, *install, "--yes"],
                    cwd=home,
                    env=_variables(home),
                    capture_output=True,
                    check=True,
                )
                events = _read(Path(home, settings))["hooks"]
            for event, groups in events.items():
                for hook in (hook for group in groups for hook in group["hooks"]):
                    words = shlex.split(hook["command"])
                    yield (
                        " ".join(install),
                        f"{event} runs {' '.join(words[words.index('hook') :])}",
                    )


def _variables(home: str) -> dict[str, str]:
    sources = [str(Path(package.__path__[0]).parent) for package in PACKAGES.values()]
    kept = {name: os.environ[name] for name in ("PATH", "SYSTEMROOT") if name in os.environ}
    return {**kept, "HOME": home, "USERPROFILE": home, "PYTHONPATH": os.pathsep.join(sources)}


def _binds(fact: str) -> bool:
    return fact.startswith(_REQUIRES)


def _read(path: Path) -> Any:
    return json.loads(path.read_text("utf-8"))


def main() -> None:
    """Add this checkout's surface to the baseline."""
    promised = read_baseline() if BASELINE.exists() else {}
    found = collect()
    if broken := broken_promises(promised, found):
        sys.exit("\n".join(broken))
    surface = promised | collect(every_path=False)
    for subject, facts in promised.items():
        # What is described elsewhere now, as when a class has been exported, is still promised.
        if not set(facts) <= set(surface[subject]):
            surface[subject] = [f for f in found[subject] if f in facts or f in surface[subject]]
    BASELINE.write_text(json.dumps(surface, indent=1, sort_keys=True) + "\n", encoding="utf-8")


if __name__ == "__main__":
    main()
