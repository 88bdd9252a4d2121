"""Measures text in bytes, UTF-16 units and estimated tokens, and truncates it."""

BYTES_PER_TOKEN = 3
"""A budget in tokens allows this many bytes of UTF-8 for each."""


def utf8_length(text: str) -> int:
    """How many bytes a text is printed as."""
    return len(text.encode(errors="replace"))


def utf16_length(text: str) -> int:
    """The length as JavaScript counts it, which is never less than the number of characters."""
    return len(text.encode("utf-16-le", errors="replace")) // 2


def tokens_in(text: str) -> int:
    """The estimated number of tokens, rounded up."""
    return -(-utf8_length(text) // BYTES_PER_TOKEN)


def bounded(text: str, most: int) -> str:
    """At most so many characters, with `…` where it was cut."""
    return text if len(text) <= most else text[: most - 1].rstrip() + "…"
