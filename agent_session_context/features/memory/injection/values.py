"""What an injection is asked for, and what it holds."""

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from datetime import datetime
from typing import Literal, NamedTuple

from agent_session_context.features.memory.instructions import PROJECT_FILES
from agent_session_context.features.memory.values import Kind, Origin
from agent_session_context.model.references import SourceRef
from agent_session_context.text import marker
from agent_session_context.text.lengths import BYTES_PER_TOKEN

Section = Literal["rules", "news", "handoff", "facts", "lessons", "commands", "skills", "live"]
InjectionFormat = Literal["text", "json"]

DEFAULT_BUDGET = 1500


@dataclass(frozen=True, slots=True)
class InjectionItem:
    """One line. A fact has an `id`; a skill or a probe has a `name`."""

    section: Section
    text: str
    id: str | None = None
    name: str | None = None
    kind: Kind | None = None
    origin: Origin | None = None
    at: datetime | None = None
    """The time of a fact's latest evidence, or of the latest session."""
    source_refs: tuple[SourceRef, ...] = ()
    conflicts: tuple[str, ...] = ()
    """The ids of the facts that say otherwise, which are given with it."""
    body: str | None = None
    """A skill's instructions, if they fit."""
    why: str | None = None
    """With `explain`, its scores and why it was chosen."""
    sessions: int | None = None
    """For a lesson or a command, how many sessions it was seen in."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Injection:
    """The items that fit, in the order in which they are printed."""

    notice: str = f"{marker.OPENING}\n{marker.NOTICE}"
    """With `end`, this puts the JSON form inside the marker too."""
    items: tuple[InjectionItem, ...] = ()
    left_out: int = 0
    """How many more were relevant, and did not fit."""
    end: str = marker.CLOSING


class ItemGroup(NamedTuple):
    """Items that are given together or not at all. A secondary group is never given alone."""

    items: tuple[InjectionItem, ...]
    is_secondary: bool = False


class FailedCommand(NamedTuple):
    """A shell line that has just failed, and what it printed."""

    command: str
    output: str


@dataclass(frozen=True, slots=True, kw_only=True)
class InjectionRequest:
    """Who is asking, for what, and the size limit."""

    task: str = ""
    room: int = DEFAULT_BUDGET * BYTES_PER_TOKEN
    """In bytes of UTF-8."""
    output_format: InjectionFormat = "text"
    mode: str | None = None
    explain: bool = False
    session_uid: str | None = None
    unasked: bool = False
    """Whether it comes from a hook, so that what the session already has is left out."""
    resumed: bool = False
    failure: FailedCommand | None = None
    """If given, only the lessons for its error are wanted."""
    instruction_files: Collection[str] = PROJECT_FILES
    news: Sequence[str] = ()
    warn: Callable[[str], None] = lambda warning: None

    @property
    def is_follow_up(self) -> bool:
        """Whether the session has had its opening injection, and needs only what is new."""
        return self.resumed or (self.unasked and bool(self.task))
