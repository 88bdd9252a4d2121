"""Takes off the tags that clients put around a person's words, and beside them."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_session_context.model.messages import Opaque


class Unwrapped(NamedTuple):
    """The text in a tag and the text around it, each trimmed."""

    inside: str
    outside: str


def unwrap(text: str, tag: str) -> Unwrapped | None:
    """Split at the first opening tag and the last closing one, since a person may type either."""
    before, opened, rest = text.partition(f"<{tag}>")
    inside, closed, after = rest.rpartition(f"</{tag}>")
    return Unwrapped(inside.strip(), (before + after).strip()) if opened and closed else None


def take_blocks(text: str, tags: Iterable[str]) -> tuple[str, list[str]]:
    """The text without its blocks in these tags, trimmed if there were any, and those blocks.

    A block starts at the opening tag nearest to its end, so a stray one swallows nothing.
    """
    blocks: list[str] = []
    for tag in tags:
        *closed, last = text.split(f"</{tag}>")
        kept = []
        for piece in closed:
            before, opened, inside = piece.rpartition(f"<{tag}>")
            if opened:
                blocks.append(f"{opened}{inside}</{tag}>")
            kept.append(before if opened else f"{piece}</{tag}>")
        text = "".join([*kept, last])
    return text.strip() if blocks else text, blocks


def opaque(kind: str | None) -> Opaque:
    """The part that keeps a block's place. `kind` is the block's type, or its media type."""
    return Opaque("image" if (kind or "").startswith("image") else "other")
