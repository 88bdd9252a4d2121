"""The public function `to_json`."""

from collections.abc import Iterable, Mapping
from dataclasses import is_dataclass

from agent_session_context.features.handoff.values import Brief
from agent_session_context.features.handoff.view import render_brief
from agent_session_context.features.memory.values import (
    FactHits,
    FactList,
    Facts,
    FoundFacts,
    ScoredFact,
)
from agent_session_context.render import json


def to_json(value: object) -> str:
    """A value as its command prints it with `--format json`, the last line break included.

    One that no command prints alone, such as a `Prompt`, is an object with `schema_version` too,
    and a list or tuple of values is an array of those. Raises TypeError for anything else.
    """
    if isinstance(value, Brief):
        return render_brief(value, "json")
    return "".join(f"{line}\n" for line in _lines(value))


def _lines(value: object) -> Iterable[str]:
    if isinstance(value, Facts):
        return json.document(FactList(value.project, tuple(value)))
    if isinstance(value, FactHits):
        return json.document(FoundFacts(value.query, tuple(map(ScoredFact.of, value))))
    if isinstance(value, list | tuple):
        return json.array(map(_checked, value))
    return json.document(_checked(value))


def _checked(value: object) -> object:
    if isinstance(value, type) or not (is_dataclass(value) or isinstance(value, Mapping)):
        raise TypeError(
            f"to_json takes what this package's functions return, not a {type(value).__name__}"
        )
    return value
