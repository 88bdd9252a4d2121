"""The values that `prompts`, `show` and `summarize` return."""

from collections.abc import Iterable, Mapping
from dataclasses import dataclass, field
from datetime import datetime
from typing import Any, Literal, Self

from agent_session_context.model.messages import PromptKind
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Session

Evidence = Literal["observed", "explicit", "inferred"]
ItemKind = Literal[
    "file",
    "tool",
    "commit",
    "pull_request",
    "goal",
    "decision",
    "term",
    "constraint",
    "open_question",
    "next_action",
]


@dataclass(frozen=True, slots=True)
class Prompt:
    """A person's exact words. `undone` marks those taken back by a rewind."""

    index: int
    """From 1, among all the session's prompts."""
    at: datetime | None
    text: str
    source_refs: tuple[SourceRef, ...]
    """One for each typed block. In `text`, the blocks are a line apart."""
    kind: PromptKind = "message"
    """`feedback` is on a refused call, and `answer` is to the agent's question."""
    undone: bool = False
    omitted_chars: int = 0
    """How much a budget or an offset cut from `text`, which is exact only if this is 0."""


class Prompts(tuple[Prompt, ...]):
    """A session's prompts in order, with what went wrong while reading them."""

    warnings: tuple[str, ...]
    partial: bool
    omitted_prompts: int
    """How many of the session's prompts are not here."""
    notes: tuple[str, ...]
    """What was left out or cut, each with the command that gets it."""

    def __new__(
        cls,
        prompts: Iterable[Prompt],
        warnings: tuple[str, ...] = (),
        partial: bool = False,
        omitted_prompts: int = 0,
        notes: tuple[str, ...] = (),
    ) -> Self:
        self = super().__new__(cls, prompts)
        self.warnings, self.partial = warnings, partial
        self.omitted_prompts, self.notes = omitted_prompts, notes
        return self


@dataclass(frozen=True, slots=True)
class SessionPlan:
    """What the agent proposed to do, in its own words. It is never a prompt."""

    index: int
    """From 1, among the session's plans."""
    at: datetime | None
    text: str
    source_refs: tuple[SourceRef, ...]
    approved: bool | None = None
    """The person's verdict, or None if none is recorded."""
    planned_in: str | None = None
    """The uid of the session that made it, if that is another and is recorded."""
    carried_out_in: str | None = None
    """The uid of the session that set to work on it: this one, or one with a cleared context."""
    path: str | None = None
    """The file in which the agent drafted it."""
    undone: bool = False
    """Whether a rewind took it back."""


@dataclass(frozen=True, slots=True)
class InjectedContext:
    """One distinct text that the harness gave the model. `text` is None unless asked for."""

    kind: str
    """Such as `instructions`, `hook_output` or `compaction_summary`."""
    bytes: int
    """The size of one occurrence."""
    occurrences: int
    source_refs: tuple[SourceRef, ...]
    text: str | None = None


@dataclass(frozen=True, slots=True)
class Item:
    """One cited claim about a session."""

    kind: ItemKind
    label: str
    """By `kind`: a path, a tool's name, a hash, an address, a term, or the claim itself."""
    detail: str | None
    """A commit's subject, a pull request's title or a term's definition."""
    evidence: Evidence
    """`observed` in a call, `explicit` in a quote that was checked, or else `inferred`."""
    source_refs: tuple[SourceRef, ...]
    attributes: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """Its keys go by `kind`, and are listed with the JSON output."""


def action_of(file: Item) -> str:
    """What was done to a file: `modified`, whether recorded or inferred, `read` or `referenced`."""
    return str(file.attributes["action"]).removeprefix("shell_")


@dataclass(frozen=True, slots=True, kw_only=True)
class Snapshot:
    """An account of one session. `partial` is true when recorded content could not be read."""

    session_uid: str
    agent: str
    project_path: str | None
    captured_at: datetime
    """When this snapshot was taken."""
    message_count: int
    """Of every role, so results and injected text too."""
    session: Session
    prompts: tuple[Prompt, ...] = ()
    plans: tuple[SessionPlan, ...] = ()
    injected_context: tuple[InjectedContext, ...] = ()
    files: tuple[Item, ...] = ()
    """Each for the most that was done to it; then the edits of each subagent."""
    documents: tuple[Item, ...] = ()
    """Those of `files` whose names say that they are prose."""
    tool_activity: tuple[Item, ...] = ()
    """One for each of the session's own calls, without its arguments' values."""
    commits: tuple[Item, ...] = ()
    """Each label is a hash, or empty if none was printed, and each detail a subject."""
    pull_requests: tuple[Item, ...] = ()
    """Each label is an address, and each detail a title."""
    goals: tuple[Item, ...] = ()
    decisions: tuple[Item, ...] = ()
    terms: tuple[Item, ...] = ()
    constraints: tuple[Item, ...] = ()
    open_questions: tuple[Item, ...] = ()
    next_actions: tuple[Item, ...] = ()
    warnings: tuple[str, ...] = ()
    partial: bool = False
    summary_metadata: Mapping[str, Any] = field(default_factory=dict, hash=False)
    """From `summarize`: `backend`, `chunks`, `calls` and `injected_parts_filtered`."""

    @property
    def summary(self) -> dict[str, tuple[Item, ...]]:
        """The six lists that only `summarize` fills, by field name."""
        return {name: getattr(self, name) for name in SUMMARY_SECTIONS}


SUMMARY_SECTIONS: dict[str, ItemKind] = {
    "goals": "goal",
    "decisions": "decision",
    "terms": "term",
    "constraints": "constraint",
    "open_questions": "open_question",
    "next_actions": "next_action",
}
