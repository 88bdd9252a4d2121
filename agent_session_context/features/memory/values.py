"""The values and errors of memory."""

from collections.abc import Iterable
from dataclasses import dataclass, fields
from datetime import UTC, datetime
from typing import Any, Literal, Self

from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure

Kind = Literal["rule", "decision", "gotcha", "fix", "command", "note"]
Origin = Literal["user", "manual", "agent", "observed", "summary", "model"]
"""The most trusted first."""
State = Literal["active", "confirmed", "pending", "stale", "superseded", "rejected"]
Verb = Literal[
    "add", "confirm", "reject", "edit", "defer", "supersede", "promote", "flag", "seen", "forget"
]
SourceState = Literal["intact", "changed", "gone"]

HOLDING: tuple[State, ...] = ("active", "confirmed")
"""The states in which a fact may be given to an agent."""
CURRENT: tuple[State, ...] = (*HOLDING, "pending", "stale")
EVERY_STATE: tuple[State, ...] = (*CURRENT, "superseded", "rejected")

RelationName = Literal[
    "changed_by", "failed_with", "fixed_by", "followed_by", "replaced_by", "seen_with"
]

Check = Literal[
    "unreadable", "secret", "size", "dead_path", "dead_link", "duplicate", "clash", "repeated_rule"
]

_UNDATED = datetime.min.replace(tzinfo=UTC)


class FactNotFound(AgentContextError):
    """No fact has the given id, or more than one starts with it."""


class InvalidFact(AgentContextError, ValueError):
    """A text, verdict or import cannot be accepted. Nothing was changed."""


@dataclass(frozen=True, slots=True)
class Actor:
    """Who is changing memory. With no `agent`, it is the person."""

    agent: str | None = None
    session_uid: str | None = None

    def __str__(self) -> str:
        return (self.session_uid or self.agent) if self.agent else "user"


@dataclass(frozen=True, slots=True)
class Evidence:
    """One place where a fact was said or seen. What was added by hand has no reference."""

    source_ref: SourceRef | None
    session_uid: str | None
    agent: str | None
    origin: Origin
    at: datetime | None
    """When it happened, never when it was learned."""
    quote: str
    """The words or the command, masked."""
    source: SourceState | None = None
    """How the cited text stands now. Only `why` looks."""


@dataclass(frozen=True, slots=True, kw_only=True)
class Fact:
    """One thing that is remembered."""

    id: str
    kind: Kind
    text: str
    origin: Origin
    """The most trusted origin in its evidence, or `manual` once the person has reworded it."""
    state: State
    """Only an `active` or `confirmed` fact is given to agents."""
    source_refs: tuple[SourceRef, ...]
    """Those of `evidence`."""
    project: str | None
    """None for a fact that holds in every project."""
    evidence: tuple[Evidence, ...]
    """The latest few, oldest first; from `why`, all."""
    sessions: int
    """How many independent sessions back it. A fork or a subagent is not another one."""
    agents: int
    """How many different agents its evidence is from."""
    first_at: datetime | None
    """The time of its earliest evidence, as `last_at` is that of its latest."""
    last_at: datetime | None
    weight: float
    """Corroboration (1 to 1.5) times decay (0.5 to 1). A search multiplies its score by this."""
    ended_at: datetime | None = None
    """When it was superseded."""
    successor: str | None = None
    """The id of the fact that superseded it."""
    conflicts: tuple[str, ...] = ()
    """The ids of facts that say otherwise and still stand too."""
    stale_reason: str | None = None
    """With `stale`: which of its files has gone, or that its command fails."""
    flag: str | None = None
    """Why somebody asked for it to be reviewed."""
    deferred_until: datetime | None = None
    """Until when it is kept out of review."""


@dataclass(frozen=True, slots=True)
class Verdict:
    """One entry in the log of what was decided about a fact."""

    fact_id: str
    verb: Verb
    actor: str
    """`user`, or the agent or session that did it."""
    at: datetime
    undone: bool
    """Whether `undo` has taken it back."""


@dataclass(frozen=True, slots=True)
class FactList:
    """Facts of one project with the global ones, or of all projects if `project` is None."""

    project: str | None
    facts: tuple[Fact, ...]


@dataclass(frozen=True, slots=True)
class FactHit:
    """A fact that a search found."""

    fact: Fact
    score: float
    """Relevance times the fact's weight. It compares only within one search."""
    share: float
    """How much of the query's IDF weight it matched, from 0 to 1. Its context counts half."""


@dataclass(frozen=True, slots=True, kw_only=True)
class ScoredFact(Fact):
    """A hit as `memory search` prints it, so that it reads like any other fact."""

    score: float
    share: float

    @classmethod
    def of(cls, hit: FactHit) -> Self:
        """The fact of a hit, with its scores beside its own fields."""
        own = {field.name: getattr(hit.fact, field.name) for field in fields(Fact)}
        return cls(**own, score=hit.score, share=hit.share)


@dataclass(frozen=True, slots=True)
class FoundFacts:
    """The facts for a query, best first."""

    query: str
    facts: tuple[ScoredFact, ...]


class Facts(list[Fact]):
    """A list of facts that knows the rest of its `FactList`."""

    def __init__(self, facts: Iterable[Fact], project: str | None) -> None:
        super().__init__(facts)
        self.project = project


class FactHits(list[FactHit]):
    """A list of hits that knows the rest of its `FoundFacts`."""

    def __init__(self, hits: Iterable[FactHit], query: str) -> None:
        super().__init__(hits)
        self.query = query


@dataclass(frozen=True, slots=True)
class Explanation:
    """A fact with all its evidence checked, and what has been decided about it."""

    fact: Fact
    verdicts: tuple[Verdict, ...]


@dataclass(frozen=True, slots=True)
class LearnReport:
    """What one run of learning did."""

    sessions: int = 0
    """Those that were new or had changed, and were read."""
    facts_added: int = 0
    evidence_added: int = 0
    evidence_withdrawn: int = 0
    """Pieces of evidence that were rewound, or that a new reading refutes."""
    behind: int = 0
    """Sessions that the time limit left unread or half read."""
    warnings: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
    prompts_sent: int = 0
    """Those that a model read and answered for."""
    facts_suggested: int = 0
    """Those of `facts_added` that the model found. They are pending."""


@dataclass(frozen=True, slots=True)
class ModelPreview:
    """What learning with a model would send: each call's prompt, and the schema of its answer."""

    requests: tuple[str, ...]
    schema: dict[str, Any]
    costs: tuple[str, ...]
    """For each destination, what would go there, in words."""
    warnings: tuple[str, ...]
    failures: tuple[Failure, ...]
    """The sessions that cannot be read, or may not be sent."""


@dataclass(frozen=True, slots=True)
class Forgotten:
    """How much was erased."""

    facts: int
    sessions: int
    warnings: tuple[str, ...] = ()


@dataclass(frozen=True, slots=True)
class Imported:
    """What an import did. A fact that is already here keeps its verdicts, if it has any."""

    facts_added: int
    facts_known: int
    facts_forgotten: int
    """Left out, because they were forgotten here."""


DEFAULT_TIMELINE_LIMIT = 50


@dataclass(frozen=True, slots=True)
class TimelineEvent:
    """One thing that a session did. `kind` and `name` are those of the entity that it touched."""

    at: datetime | None
    kind: str
    """Such as `file`, `command`, `package`, `branch`, `commit`, `pull`, `error` or `issue`."""
    name: str
    status: str
    """For a command, how it ended; else what happened, such as `modified` or `installed`."""
    agent: str
    session_uid: str
    source_refs: tuple[SourceRef, ...]
    command: str | None = None
    """The command that installed a package, met an error or named an id."""
    error: str | None = None
    """The error with which that command failed."""
    machine: str | None = None
    """The machine that its session was pulled from."""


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
    """When it was superseded. None, as `successor` is, if the timeline has an `as_of`."""
    successor: str | None = None
    """The id of the fact that superseded it."""
    machine: str | None = None
    """The machine that the session of its first reference was pulled from."""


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
    """The end that was asked for, if any."""
    events: tuple[TimelineEvent, ...]
    facts: tuple[TimelineFact, ...]
    relations: tuple[Relation, ...]
    left_out: int
    """How many earlier events and facts the limit left out."""
    warnings: tuple[str, ...]
    partial: bool
    """Whether a store or session could not be read."""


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
    """For `clash` and `repeated_rule`, the remembered fact."""
    source_refs: tuple[SourceRef, ...] = ()


@dataclass(frozen=True, slots=True)
class Health:
    """The findings, by file and line."""

    project: str
    files: tuple[InstructionFile, ...]
    findings: tuple[HealthFinding, ...]
    warnings: tuple[str, ...]


def is_obsolete(fact: Fact) -> bool:
    """Whether only an earlier release would have learned it: an agent's remark, or a mere pass."""
    return fact.state == "pending" and fact.origin in ("agent", "observed") and not fact.flag


def in_order(entries: Iterable[TimelineEvent | TimelineFact]) -> list[TimelineEvent | TimelineFact]:
    """Oldest first, with those that have no time before the rest."""
    return sorted(entries, key=lambda entry: (entry.at or _UNDATED, entry.source_refs))


PERSON = Actor()
UNKNOWN_AGENT = Actor("agent")
