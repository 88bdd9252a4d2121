"""Collects the context that the agent's client inserted: instructions, hook output, summaries."""

from typing import NamedTuple

from agent_session_context.model.messages import Injected, byte_size
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import InjectedContext


class _Seen(NamedTuple):
    kind: str
    size: int
    text: str | None
    refs: list[SourceRef]


class InjectedLog:
    """Gathers each distinct injected text. Only its hash is kept, unless asked for more."""

    def __init__(self, *, keep_text: bool) -> None:
        self._keep_text = keep_text
        self._seen: dict[tuple[int, int], _Seen] = {}

    def add(self, part: Injected, ref: SourceRef) -> None:
        """Take one injected text."""
        text = part.text
        first = _Seen(part.kind, byte_size(text), text if self._keep_text else None, [])
        self._seen.setdefault((hash(text), first.size), first).refs.append(ref)

    def contexts(self) -> tuple[InjectedContext, ...]:
        """One value for each distinct text, in order of first appearance."""
        return tuple(
            InjectedContext(seen.kind, seen.size, len(seen.refs), tuple(seen.refs), seen.text)
            for seen in self._seen.values()
        )
