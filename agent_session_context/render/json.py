"""JSON and JSON Lines."""

import dataclasses
import json
import os
from collections.abc import Iterable, Iterator, Mapping
from typing import Any

import msgspec

from agent_session_context.text.escaping import escape_json

SCHEMA_VERSION = 1


def document(value: object) -> Iterator[str]:
    """The lines of a versioned JSON object, given as a dataclass or a mapping.

    Each key and each element of a list has a line of its own: easy to read and to grep, cheap in
    tokens, and never held whole in memory. A list may be given as an iterator, and a value that is
    known only once the earlier ones are written as a function.
    """
    fields = versioned(value)
    yield "{"
    for remaining, (key, field) in zip(reversed(range(len(fields))), fields.items(), strict=True):
        comma = "," if remaining else ""
        field = field() if callable(field) else field
        if isinstance(field, list | tuple | Iterator):
            yield from _array(field, f"  {encode(key)}: ", "  ", comma)
        else:
            yield f"  {encode(key)}: {encode(field)}{comma}"
    yield "}"


def array(values: Iterable[object]) -> Iterator[str]:
    """The lines of a JSON array of versioned objects."""
    return _array(map(versioned, values), "", "", "")


def lines(values: Iterable[object]) -> Iterator[str]:
    """One versioned object a line."""
    return (encode(versioned(value)) for value in values)


def versioned(value: Any) -> dict[str, Any]:
    """The fields of a dataclass or mapping, after `schema_version`."""
    if not isinstance(value, Mapping):
        value = {field.name: getattr(value, field.name) for field in dataclasses.fields(value)}
    return {"schema_version": SCHEMA_VERSION, **value}


def encode(value: object) -> str:
    """Compact JSON on one line, safe to print on a terminal."""
    try:
        return escape_json(_ENCODER.encode(value).decode())
    except UnicodeEncodeError:  # a file name that is not UTF-8
        plain = msgspec.to_builtins(value, enc_hook=os.fspath)
        return json.dumps(plain, separators=(",", ":"))


def _array(values: Iterable[object], opening: str, indent: str, comma: str) -> Iterator[str]:
    previous = None
    for value in values:
        yield f"{opening}[" if previous is None else f"{indent}  {previous},"
        previous = encode(value)
    if previous is None:
        yield f"{opening}[]{comma}"
    else:
        yield f"{indent}  {previous}"
        yield f"{indent}]{comma}"


_ENCODER = msgspec.json.Encoder(enc_hook=os.fspath)
