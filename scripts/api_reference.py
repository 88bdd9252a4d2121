"""The Python API's reference, from the signatures and docstrings in the source.

It starts from `__all__`, and takes in every type of ours that those names lead to.
"""

from collections import Counter
from collections.abc import Iterable, Iterator
from pathlib import Path

import griffe

PACKAGE = "agent_session_context"
_ROOT = Path(__file__).parents[1]
_CORE = "sessions"
_INTERNAL = {"Environment", "Home"}  # signatures let them through, but a caller gives a mapping
_MADE_BY_US = {"Memory"}  # by `open_memory`
_STARS = {griffe.ParameterKind.var_positional: "*", griffe.ParameterKind.var_keyword: "**"}
_WIDTH = 100

Entry = griffe.Object


def api_reference() -> str:
    """A section for each feature, with its functions and then its values; last, the errors."""
    package = griffe.load(PACKAGE, search_paths=[_ROOT], allow_inspection=False)
    exported = [package[str(name)].final_target for name in package.exports]
    errors = [entry for entry in exported if _is_error(entry)]
    sections = _sections([entry for entry in exported if entry not in errors])
    anchors = _anchors(entry for entries in sections.values() for entry in entries)

    blocks = [" · ".join(f"[{name.capitalize()}](#{name})" for name in [*sections, "errors"])]
    for name, entries in sections.items():
        blocks.append(f"## {name.capitalize()}")
        blocks += (block for entry in entries for block in _described(entry, anchors))
    rows = [(f"`{e.name}`", ", ".join(f"`{b}`" for b in e.bases), _one_line(e)) for e in errors]
    blocks += ["## Errors", table(("Error", "Derives from", "When"), rows)]
    return "\n\n".join(blocks) + "\n"


def _sections(exported: list[Entry]) -> dict[str, list[Entry]]:
    """A type stands in the first section whose functions lead to it."""
    sections: dict[str, list[Entry]] = {_CORE: []}
    placed: set[Entry] = set()
    functions = sorted((e for e in exported if e.is_function), key=lambda e: _feature(e) != _CORE)
    for root in [*functions, *sorted(exported, key=lambda e: _feature(e) == _CORE)]:
        for entry in _reached(root, placed):
            sections.setdefault(_feature(root), []).append(entry)
    return {
        name: sorted(sections[name], key=lambda e: (not e.is_function, not e.is_class, e.name))
        for name in sorted(sections, key=lambda name: (name != _CORE, name))
    }


def _feature(entry: Entry) -> str:
    _, layer, name, *_ = entry.path.split(".")
    return name if layer == "features" else _CORE


def _reached(entry: Entry, placed: set[Entry]) -> Iterator[Entry]:
    if entry not in placed:
        placed.add(entry)
        yield entry
        for each in _types_in(entry):
            yield from _reached(each, placed)


def _types_in(entry: Entry) -> Iterator[Entry]:
    """Our classes and type aliases that a function, class, field or alias names."""
    if entry.is_class:
        yield from (each for member in _members(entry) for each in _types_in(member))
        return
    if entry.is_function:
        hints = [entry.returns, *(parameter.annotation for parameter in entry.parameters)]
    else:
        hints = [entry.annotation or entry.value]
    for hint in filter(lambda hint: isinstance(hint, griffe.Expr), hints):
        for name in hint.iterate(flat=True):
            if isinstance(name, griffe.ExprName) and name.canonical_path.startswith(f"{PACKAGE}."):
                found = entry.modules_collection[name.canonical_path]
                if found.name not in _INTERNAL:
                    yield found.final_target if found.is_alias else found


def _members(cls: Entry) -> list[Entry]:
    """The declared fields, properties and public methods, inherited ones first."""
    owners = [base for base in reversed(cls.mro()) if not base.name.startswith("_")]
    found = {name: each for owner in [*owners, cls] for name, each in owner.members.items()}
    is_made_by_caller = "dataclass" not in cls.labels and cls.name not in _MADE_BY_US
    special = ("__call__", "__init__") if is_made_by_caller else ()
    return [
        member
        for name, member in found.items()
        if (name in special or not name.startswith("_"))
        and (member.is_function or member.annotation)
        and not _one_line(member).startswith("Internal:")
    ]


def _is_error(entry: Entry) -> bool:
    return entry.is_class and any(c.name == "AgentContextError" for c in [entry, *entry.mro()])


def _heading(entry: Entry) -> str:
    if entry.is_function:
        return f"{entry.name}()"
    kind = "class" if entry.is_class else "constant" if entry.name.isupper() else "type"
    return f"{kind} {entry.name}"


def _anchors(entries: Iterable[Entry]) -> dict[Entry, str]:
    """The anchor of each type, as GitHub makes it. Two features may have a type of one name."""
    anchors, seen = {}, Counter[str]()
    for entry in entries:
        slug = _heading(entry).lower().replace(" ", "-")
        anchors[entry] = f"#{slug}-{seen[slug]}" if seen[slug] else f"#{slug}"
        seen[slug] += 1
    return anchors


def _described(entry: Entry, anchors: dict[Entry, str]) -> Iterator[str]:
    yield f"### {_heading(entry)}"
    if entry.is_function:
        yield from _function(entry, entry.name, anchors)
        return
    if entry.is_attribute:
        yield f"```python\n{entry.source}\n```"
    if entry.docstring:
        yield entry.docstring.value
    members = _members(entry) if entry.is_class else []
    if fields := [member for member in members if member.is_attribute]:
        yield table(("Field", "Type", "Notes"), [_field(each, anchors) for each in fields])
    for method in (member for member in members if member.is_function):
        name = f"{entry.name}.{method.name}".removesuffix(".__init__")
        yield f"#### {name}()"
        yield from _function(method, name.rpartition(".")[2], anchors)


def _function(function: Entry, name: str, anchors: dict[Entry, str]) -> Iterator[str]:
    yield f"```python\n{_signature(function, name)}\n```"
    if function.docstring:
        yield function.docstring.value
    types = dict.fromkeys(_types_in(function))
    if links := [f"[{each.name}]({anchors[each]})" for each in types]:
        yield f"Types: {', '.join(links)}."


def _signature(function: Entry, name: str) -> str:
    words: list[str] = []
    for parameter in function.parameters:
        is_starred = any(word.startswith("*") for word in words)
        if parameter.kind is griffe.ParameterKind.keyword_only and not is_starred:
            words.append("*")
        if stars := _STARS.get(parameter.kind):
            words.append(f"{stars}{parameter.name}: {parameter.annotation}")
        elif parameter.annotation:  # all but `self` and `cls`
            default = "" if parameter.default is None else f" = {_default(parameter.default)}"
            words.append(f"{parameter.name}: {parameter.annotation}{default}")
    returns = "" if function.name == "__init__" else f" -> {function.returns}"
    line = f"{name}({', '.join(words)}){returns}"
    if len(line) <= _WIDTH:
        return line
    return "".join([f"{name}(\n", *(f"    {word},\n" for word in words), f"){returns}"])


def _default(value: str | griffe.Expr) -> str:
    """Their names are internal, so a constant is given as its value, and a function as `...`."""
    if isinstance(value, str):
        return value
    if isinstance(value, griffe.ExprLambda):
        return "..."
    if not isinstance(value, griffe.ExprName):
        return "".join(map(_default, value.iterate(flat=True)))
    named = value.parent.modules_collection[value.canonical_path]
    if named.is_attribute:
        return _default(named.value)
    return "..." if named.is_function else value.name


def _field(field: Entry, anchors: dict[Entry, str]) -> tuple[str, str, str]:
    hint, ours = f"`{field.annotation}`", next(_types_in(field), None)
    return f"`{field.name}`", f"[{hint}]({anchors[ours]})" if ours else hint, _one_line(field)


def _one_line(entry: Entry) -> str:
    return " ".join(entry.docstring.value.split()) if entry.docstring else ""


def table(header: tuple[str, ...], rows: Iterable[tuple[str, ...]]) -> str:
    """A Markdown table."""
    lines = [header, ("---",) * len(header), *rows]
    escaped = ((cell.replace("|", r"\|") for cell in line) for line in lines)
    return "\n".join(f"| {' | '.join(line)} |" for line in escaped)
