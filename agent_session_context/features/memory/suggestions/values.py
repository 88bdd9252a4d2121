"""What `memory_suggest` returns."""

from dataclasses import dataclass

from agent_session_context.features.memory.values import Kind
from agent_session_context.model.references import SourceRef


@dataclass(frozen=True, slots=True)
class FileLine:
    """What a file says at one place. Its path is from the project's top, if it lies there."""

    path: str
    line: int
    text: str


@dataclass(frozen=True, slots=True)
class SuggestedLine:
    """One line for an instruction file, as Markdown in which recorded text is only text."""

    text: str
    kind: Kind
    unconfirmed: bool
    """Whether it merely recurs, and the person has not said that it lasts."""
    sessions: int
    """How many sessions back it; of several commands, the most frequent."""
    fact_ids: tuple[str, ...]
    source_refs: tuple[SourceRef, ...]
    """The latest for each fact. One that was typed by hand has none."""
    contradicts: FileLine | None
    """A line of the files that says otherwise."""


@dataclass(frozen=True, slots=True)
class Contradiction:
    """Two agents are told opposite things."""

    first: FileLine
    second: FileLine


@dataclass(frozen=True, slots=True)
class Gap:
    """What one agent's file has, with those that it imports, and others lack."""

    path: str
    lacking_in: tuple[str, ...]
    """The paths of the other agents' files."""
    count: int
    """How many of its lines they lack."""
    examples: tuple[FileLine, ...]
    """The first few, those that read like rules first."""


@dataclass(frozen=True, slots=True)
class FileEdit:
    """A change to a file. Its unified diff is empty if there is nothing to add."""

    path: str
    diff: tuple[str, ...]
    written: bool
    """False if it was only shown, or there was nothing to add."""


@dataclass(frozen=True, slots=True)
class MemorySuggestions:
    """Lines worth adding, best first, and how the agents' files differ."""

    project: str
    files: tuple[str, ...]
    """Those that were read."""
    lines: tuple[SuggestedLine, ...]
    contradictions: tuple[Contradiction, ...]
    gaps: tuple[Gap, ...]
    edit: FileEdit | None
    """None unless a file to write was given."""
    warnings: tuple[str, ...]
