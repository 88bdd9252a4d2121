"""Mask only the ends of a long text, with enough of the rest in view to know every secret there."""

from agent_session_context.text.masking.patterns import compiled
from agent_session_context.text.masking.secret import Secret, marker, replaced
from agent_session_context.text.masking.text import find_secrets, mask

# Twice the longest private key, which is the furthest that a rule looks beyond an unbroken word.
_MARGIN = 32_000
_WORD = r"[!-~]*"


def mask_start(text: str, length: int) -> str:
    """Return the start of `text`, masked: `length` characters of it, or more if it is short."""
    if len(text) <= length + _MARGIN:
        return mask(text)
    window = text[: length + _MARGIN]
    # A word that the window cuts may be a key whose telling end is out of sight.
    return _masked_part(window, 0, min(length, len(window) - _word_length(window[::-1])))


def mask_end(text: str, length: int) -> str:
    """Return the end of `text`, masked: `length` characters of it, or more if it is short."""
    if len(text) <= length + _MARGIN:
        return mask(text)
    window = text[-length - _MARGIN :]
    return _masked_part(window, max(_MARGIN, _word_length(window)), len(window))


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
