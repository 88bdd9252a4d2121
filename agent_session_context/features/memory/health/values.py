"""What a check of instruction files finds."""

from dataclasses import dataclass
from typing import Literal

from agent_session_context.model.references import SourceRef

Check = Literal[
    "unreadable", "secret", "size", "dead_path", "dead_link", "duplicate", "clash", "repeated_rule"
]


@dataclass(frozen=True, slots=True)
class InstructionFile:
    """One file that was read. Its path is from the project's top, if it lies there."""

    path: str
    lines: int
    bytes: int


@dataclass(frozen=True, slots=True)
class HealthFinding:
    """One thing to put right. A rule that no file holds has no `path` or `line`."""

    check: Check
    path: str | None
    line: int | None
    message: str
    fact_id: str | None = None
    source_refs: tuple[SourceRef, ...] = ()


@dataclass(frozen=True, slots=True)
class Health:
    """The findings, by file and line."""

    project: str
    files: tuple[InstructionFile, ...]
    findings: tuple[HealthFinding, ...]
    warnings: tuple[str, ...]
