"""A session made ready to share. Its text is masked and cut, so a format only lays it out."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field
from datetime import datetime
from difflib import unified_diff
from itertools import groupby, islice
from typing import Any

from agent_session_context.features.export.turn_range import TurnRange
from agent_session_context.features.inspect.values import MessageKind
from agent_session_context.model.events import Usage
from agent_session_context.model.exported_part import ExportedPart
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Fidelity
from agent_session_context.model.steps import Move, PairedCall
from agent_session_context.readers.parsing.edits import Edit, Patch
from agent_session_context.text import wording

_MOST_LINES_COMPARED = 2000  # comparing can take quadratic time
_HEADER_LINES = 3
_GAP = "@@"


@dataclass(frozen=True, slots=True)
class Diff:
    """The change to one file. The counts are of the whole, even where `text` is cut."""

    path: str
    text: str
    added: int
    removed: int


@dataclass(frozen=True, slots=True)
class CallOutput:
    """One result of a call. `detail` says so if it is not the whole output."""

    ref: SourceRef
    text: str
    detail: str | None


@dataclass(slots=True, kw_only=True)
class TranscriptEntry:
    """One part of a message, or one whole prompt."""

    kind: MessageKind
    ref: SourceRef
    turn: int
    at: datetime | None
    text: str
    detail: str | None = None
    move: int | None = None
    """The index of the model's move in which it said or asked for this."""
    undone: bool = False
    later_refs: tuple[SourceRef, ...] = ()
    """For a prompt of several typed blocks, the blocks after the first."""
    parts: list[ExportedPart] = field(default_factory=list)
    """Its part, then a call's results. The paths and names in them are not masked."""

    @property
    def refs(self) -> tuple[SourceRef, ...]:
        """Every part that the entry shows."""
        return self.ref, *self.later_refs


@dataclass(slots=True, kw_only=True)
class TranscriptCall(TranscriptEntry):
    """A call with its results. `text` is its input, less what `diffs` shows."""

    name: str
    subject: str
    """One short line: its command, path or URL."""
    arguments: Any
    diffs: list[Diff]
    paired: PairedCall
    """For its status, timing and span. The text in it is not masked."""
    outputs: list[CallOutput] = field(default_factory=list)
    commits: list[str] = field(default_factory=list)
    """A line for each commit and pull request that it made."""
    plan_ref: SourceRef | None = None
    """The plan that `arguments` hold whole, and `text` only points to."""

    @property
    def status(self) -> str:
        """The word for how it ended."""
        return wording.outcome(self.paired.status, self.paired.cancelled)


@dataclass(slots=True)
class ChangedFile:
    """A file that the calls changed. `ref` is the first of them, if the document shows calls."""

    path: str
    ref: SourceRef | None
    diffs: list[Diff] = field(default_factory=list)


@dataclass(frozen=True, slots=True, kw_only=True)
class Transcript:
    """All that a document shows. With `turns`, the times and the totals are of those alone."""

    uid: str
    agent: str
    agent_version: str | None
    title: str
    project: str | None
    branch: str | None
    machine: str | None
    """The machine that it was pulled from."""
    model: str | None
    started_at: datetime | None
    updated_at: datetime | None
    usage: Usage | None
    responses: int
    partial_responses: int
    turns: TurnRange | None
    call_count: int
    failed_calls: int
    changed_files: list[ChangedFile]
    entries: list[TranscriptEntry]
    moves: list[Move]
    subagents: tuple[str, ...]
    """The uids of those that are left out."""
    is_excerpt: bool
    fidelity: Fidelity
    masked_secrets: int | None
    notes: tuple[str, ...]
    warnings: tuple[str, ...]
    partial: bool

    @property
    def calls(self) -> list[TranscriptCall]:
        """The calls, in order."""
        return [entry for entry in self.entries if isinstance(entry, TranscriptCall)]

    @property
    def prompts(self) -> list[TranscriptEntry]:
        """The prompts, in order."""
        return [entry for entry in self.entries if entry.kind == "prompt"]


def diffs_of(edits: Iterable[Edit]) -> Iterator[Diff]:
    """One diff for each run of edits to the same file."""
    for path, group in groupby(edits, key=lambda edit: edit.path):
        text = f"\n{_GAP}\n".join("\n".join(_diff_lines(edit)) for edit in group)
        signs = [line[:1] for line in text.split("\n")]
        yield Diff(path or "", text, signs.count("+"), signs.count("-"))


def _diff_lines(edit: Edit) -> list[str]:
    if isinstance(edit, Patch):
        lines = _split(edit.lines)
        has_header = len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ ")
        return lines[2:] if has_header else lines
    old, new = _split(edit.old), _split(edit.new)
    # _TextColumns can look alike though they differ, as when one masked secret replaces another.
    if old == new or max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    # All the context is kept. The line numbers are not, since they count from the excerpt.
    compared = unified_diff(old, new, n=_MOST_LINES_COMPARED, lineterm="")
    return list(islice(compared, _HEADER_LINES, None))


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
