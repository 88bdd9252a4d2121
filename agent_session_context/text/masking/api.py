"""Masks text, JSON-like data, identifiers and paths."""

import os
from contextlib import suppress
from typing import Any

from agent_session_context.text.escaping import strip_escapes
from agent_session_context.text.masking.heuristics import (
    JUDGED_LENGTH,
    LONGEST_NAME,
    SecretName,
    classify,
    is_secret_literal,
)
from agent_session_context.text.masking.providers import has_key_prefix
from agent_session_context.text.masking.scanner import find_secrets
from agent_session_context.text.masking.secret import (
    MARKER,
    MARKER_START,
    Secret,
    compiled,
    marker,
    replaced,
)

# How far past the cut a long text is scanned: twice the longest private key, which is the furthest
# that a rule looks beyond an unbroken word.
_MARGIN = 32_000
_WORD = r"[!-~]*"

# Data can nest deeper than Python can recurse. What is too deep to examine is replaced.
_MAX_DEPTH = 200
# Nothing, a variable, or the folder that `PWD` holds.
_REFERENCE = r"$|\$\{?[A-Z_][A-Z0-9_]*\}?$|/(?:[a-z]+|Users)(?:/|$)"

_DIGEST_BYTES = 6


def mask(text: str) -> str:
    """Return `text` with each secret replaced by `[REDACTED:kind]`. Idempotent."""
    secrets = find_secrets(text)
    return replaced(text, secrets, lambda secret: marker(secret.kind)) if secrets else text


def uncoloured(text: str) -> str:
    """Without escapes, for masking later. One may be all that sets a secret apart, so mask now."""
    plain = strip_escapes(text)
    return plain if plain == text else strip_escapes(mask(text))


def mask_start(text: str, length: int) -> str:
    """Return the start of `text`, masked: `length` characters of it, or more if it is short."""
    if len(text) <= length + _MARGIN:
        return mask(text)
    window = text[: length + _MARGIN]
    # A word that the window cuts may be a key that only its missing end would identify.
    return _masked_part(window, 0, min(length, len(window) - _word_length(window[::-1])))


def mask_end(text: str, length: int) -> str:
    """Return the end of `text`, masked: `length` characters of it, or more if it is short."""
    if len(text) <= length + _MARGIN:
        return mask(text)
    window = text[-length - _MARGIN :]
    return _masked_part(window, max(_MARGIN, _word_length(window)), len(window))


def mask_data(value: Any) -> Any:
    """Return a copy of JSON-like data, in the same shape, with its secrets masked.

    Every string is masked as text, keys too. A string or number under a secret's name, as in
    `{"password": ...}` or `["--password", ...]`, is replaced whole.
    """
    return _mask_value(value, None, 0)


def mask_identifier(name: str) -> str:
    """Return `name` masked, with a digest after each marker so that names stay distinct.

    The result is stored as a key, so its form never changes.
    """
    if not (_may_hold_secret(name) and (secrets := find_secrets(name))):
        return name
    from hashlib import blake2b  # costs 3 ms of start-up, and is seldom needed

    def digest(value: str) -> str:
        return blake2b(value.encode(errors="surrogatepass"), digest_size=_DIGEST_BYTES).hexdigest()

    return replaced(name, secrets, lambda s: f"{marker(s.kind)}-{digest(name[s.start : s.end])}")


def mask_path(path: str) -> str:
    """Return `path` with each of its names masked as an identifier."""
    if not _may_hold_secret(path):
        return path
    return compiled(r"[^/\\]+").sub(lambda name: mask_identifier(name[0]), path)


def unmask_path(masked: str) -> str:
    """Return the path on this machine that `mask_path` turns into `masked`.

    It looks in each folder for the name. One that is not there stays masked.
    """
    if MARKER_START not in masked:
        return masked
    path = ""
    for name in compiled(r"([/\\])").split(masked):
        found = name
        if MARKER_START in name:
            with suppress(OSError, ValueError):
                found = next((n for n in os.listdir(path) if mask_identifier(n) == name), name)
        path += found
    return path


def _masked_part(window: str, start: int, end: int) -> str:
    secrets = [
        Secret(max(secret.start, start) - start, secret.end - start, secret.kind)
        for secret in find_secrets(window)
        if secret.end > start and secret.start < end
    ]
    return replaced(window[start:end], secrets, lambda secret: marker(secret.kind))


def _word_length(text: str) -> int:
    word = compiled(_WORD).match(text)
    return word.end() if word else 0


def _mask_value(value: Any, holds: SecretName | None, depth: int) -> Any:
    if isinstance(value, str):
        return _mask_string(value, holds)
    if isinstance(value, dict | list | tuple) and depth >= _MAX_DEPTH:
        return marker("too-deep")
    if isinstance(value, dict):
        return _mask_dict(value, holds, depth + 1)
    if isinstance(value, list | tuple):
        items = [
            _mask_value(item, _flag(previous, item) or holds, depth + 1)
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
        masked[new_key] = _mask_value(item, _holds(name) or holds, depth)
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


def _may_hold_secret(name: str) -> bool:
    """A prefilter for a session's thousands of ids: a plain one can only hold a provider's key."""
    return not compiled(r"[\w./-]*").fullmatch(name) or has_key_prefix(name)
