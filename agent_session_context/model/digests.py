"""Digests, which tell whether a stored reference still points at the same text."""

import hashlib

from agent_session_context.model.messages import Part, text_of

_DIGEST_BYTES = 8


def part_digest(part: Part) -> str:
    """Sixteen hex digits that depend on the part's text alone. They are stored, so never change."""
    encoded = text_of(part).encode(errors="surrogatepass")
    return hashlib.blake2b(encoded, digest_size=_DIGEST_BYTES).hexdigest()
