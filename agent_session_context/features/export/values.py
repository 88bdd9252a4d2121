"""What the export functions take and return."""

from collections.abc import Mapping
from dataclasses import dataclass
from pathlib import Path
from typing import Literal

from agent_session_context.model.session import Failure

DocumentFormat = Literal["html", "markdown", "atif"]
TableFormat = Literal["jsonl", "parquet"]


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionExport:
    """One session as a document. `path` is where it was written, if anywhere."""

    text: str
    format: DocumentFormat
    path: Path | None
    masked_secrets: int | None
    """One for each place where a secret stood. None if masking was turned off."""
    notes: tuple[str, ...]
    """What was left out or cut. The document says the same."""
    warnings: tuple[str, ...]
    partial: bool


@dataclass(frozen=True, slots=True, kw_only=True)
class TablesExport:
    """The tables that were written: their files and numbers of rows, by name."""

    machine: str
    """The name in the files' names: the one that was given, else a digest of host and homes."""
    paths: Mapping[str, Path | str]
    """For a bucket or a server these are URLs, without credentials."""
    rows: dict[str, int]
    masked_secrets: int | None
    """None if the tables hold no text."""
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]
