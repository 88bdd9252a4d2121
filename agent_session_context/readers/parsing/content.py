"""Helpers for message content: text blocks, other blocks, and the tags that clients add."""

from collections.abc import Iterable, Mapping, Sequence
from typing import NamedTuple, Protocol, TypeVar

from agent_session_context.model.messages import Injected, Opaque, Words

T = TypeVar("T")


class TextBlock(Protocol):
    """A content block of any agent."""

    text: str | None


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
    """Return a placeholder for a block with no text. `kind` is its type or media type."""
    return Opaque("image" if (kind or "").startswith("image") else "other")


def join_text(content: str | Sequence[TextBlock] | None, separator: str = "\n") -> str:
    """Return the text of content that is either a string or a list of blocks."""
    if isinstance(content, str):
        return content
    return separator.join([block.text for block in content or () if block.text is not None])


def lookup_prefix(table: Mapping[str, T], text: str) -> T | None:
    """Return the value of the first key that `text` starts with."""
    return next((value for prefix, value in table.items() if text.startswith(prefix)), None)


def last_line(text: str | None) -> str:
    """Return the last line that is not blank, where clients append a command's status."""
    return (text or "").rstrip().rpartition("\n")[2]


def prompt_or_task(text: str, *, delegated: bool) -> Words | Injected:
    """Return a person's prompt, or in a subagent the task that its parent wrote."""
    return Injected("delegated_task", text) if delegated else Words(text)
