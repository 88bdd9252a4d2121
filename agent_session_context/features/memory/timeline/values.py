"""The values of a timeline."""

from dataclasses import dataclass
from datetime import datetime
from typing import Literal

from agent_session_context.features.memory.values import Kind, Origin, State
from agent_session_context.model.references import SourceRef

RelationName = Literal["changed_by", "failed_with", "fixed_by", "replaced_by", "seen_with"]


@dataclass(frozen=True, slots=True)
class TimelineEvent:
    """One thing that a session did. `kind` and `name` are those of the entity that it touched."""

    at: datetime | None
    kind: str
    name: str
    status: str
    agent: str
    session_uid: str
    source_refs: tuple[SourceRef, ...]
    command: str | None = None
    """The command that installed a package, met an error or named an id."""
    error: str | None = None
    """The error with which that command failed."""


@dataclass(frozen=True, slots=True)
class TimelineFact:
    """A fact that names the entity, as it stood at the timeline's end."""

    id: str
    at: datetime | None
    """When it was first said or seen."""
    kind: Kind
    text: str
    origin: Origin
    state: State
    agent: str | None
    source_refs: tuple[SourceRef, ...]
    ended_at: datetime | None = None
    successor: str | None = None


@dataclass(frozen=True, slots=True)
class Relation:
    """Such as `pnpm test` `failed_with` an error. `fact_id` is the fact that it lasts with."""

    subject: str
    relation: RelationName
    object: str
    source_refs: tuple[SourceRef, ...]
    fact_id: str | None = None


@dataclass(frozen=True, slots=True)
class Timeline:
    """Events and facts, each oldest first. `project` is None for all projects."""

    entity: str
    project: str | None
    as_of: datetime | None
    events: tuple[TimelineEvent, ...]
    facts: tuple[TimelineFact, ...]
    relations: tuple[Relation, ...]
    left_out: int
    """How many earlier events and facts the limit left out."""
    warnings: tuple[str, ...]
    partial: bool
    """Whether a store or session could not be read."""
