"""Ids and paths, which must still tell things apart and lead somewhere once they are masked."""

import os
from contextlib import suppress

from agent_session_context.text.masking.patterns import compiled
from agent_session_context.text.masking.secret import MARKER_START, marker, replaced
from agent_session_context.text.masking.text import find_secrets

_DIGEST_BYTES = 6


def mask_identifier(name: str) -> str:
    """Return `name` masked, with a digest after each marker so that different names stay so.

    The result is stored as a key, so its form never changes.
    """
    if not (_may_hold_secret(name) and (secrets := find_secrets(name))):
        return name
    from hashlib import blake2b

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


def _may_hold_secret(name: str) -> bool:
    """A quick test, since a session has thousands of ids: a plain one can only hold a key."""
    from agent_session_context.text.masking.providers import has_key_prefix

    return not compiled(r"[\w./-]*").fullmatch(name) or has_key_prefix(name)
