"""Mask JSON-like data, using its keys as evidence."""

from typing import Any

from agent_session_context.text.ansi import strip_escapes
from agent_session_context.text.masking.names import (
    LONGEST_NAME,
    SecretName,
    classify,
    is_secret_literal,
)
from agent_session_context.text.masking.patterns import compiled
from agent_session_context.text.masking.secret import MARKER, marker
from agent_session_context.text.masking.text import mask
from agent_session_context.text.masking.values import JUDGED_LENGTH

# Data can nest deeper than Python can recurse. What is not examined is not let through.
_MAX_DEPTH = 200
# Nothing, a variable, or the folder that `PWD` holds.
_REFERENCE = r"$|\$\{?[A-Z_][A-Z0-9_]*\}?$|/(?:[a-z]+|Users)(?:/|$)"


def mask_data(value: Any) -> Any:
    """Return a copy of JSON-like data, in the same shape, with its secrets masked.

    Every string is masked as text, keys too. A string or number under a secret's name, as in
    `{"password": ...}` or `["--password", ...]`, is replaced whole.
    """
    return _mask(value, None, 0)


def _mask(value: Any, holds: SecretName | None, depth: int) -> Any:
    if isinstance(value, str):
        return _mask_string(value, holds)
    if isinstance(value, dict | list | tuple) and depth >= _MAX_DEPTH:
        return marker("too-deep")
    if isinstance(value, dict):
        return _mask_dict(value, holds, depth + 1)
    if isinstance(value, list | tuple):
        items = [
            _mask(item, _flag(previous, item) or holds, depth + 1)
            for previous, item in zip([None, *value], value, strict=False)
        ]
        return items if isinstance(value, list) else tuple(items)
    is_number = isinstance(value, int | float) and not isinstance(value, bool)
    return marker(holds.kind) if is_number and holds and holds.certain else value


def _mask_string(value: str, holds: SecretName | None) -> str:
    masked = mask(value)
    if holds is None or compiled(MARKER).fullmatch(masked):
        return masked
    if holds.certain:
        is_secret = not compiled(_REFERENCE).match(value)
    else:
        is_secret = any(is_secret_literal(text[:JUDGED_LENGTH], holds) for text in (value, masked))
    return marker(holds.kind) if is_secret else masked


def _mask_dict(value: dict[Any, Any], holds: SecretName | None, depth: int) -> dict[Any, Any]:
    masked: dict[Any, Any] = {}
    for key, item in value.items():
        # Headers and environments are often lists of {"name": ..., "value": ...}.
        name = value.get("name") if key == "value" else key
        new_key = mask(key) if isinstance(key, str) else key
        while new_key in masked:
            new_key = f"{new_key} ({len(masked) + 1})"
        masked[new_key] = _mask(item, _holds(name) or holds, depth)
    return masked


def _flag(previous: object, item: object) -> SecretName | None:
    """Return what `item` holds if it is the argument of a flag such as `--password`."""
    if not isinstance(previous, str) or not isinstance(item, str):
        return None
    is_argument = previous.startswith("--") and "=" not in previous and not item.startswith("-")
    return _holds(previous) if is_argument else None


def _holds(name: object) -> SecretName | None:
    if not isinstance(name, str):
        return None
    return classify(strip_escapes(name)[-LONGEST_NAME:].strip("*`: "))
