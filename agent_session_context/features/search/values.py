"""The results of a search and of an index build."""

from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import Literal

from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import Failure

SearchRole = Literal["user", "assistant", "tool_call", "tool_result"]
HitRole = Literal[SearchRole, "title"]
SearchMode = Literal["keyword", "semantic", "exact"]


class InvalidQuery(AgentContextError, ValueError):
    """The query is empty, or a role or limit is not valid."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchHit:
    """One part of one message that matches."""

    session_uid: str
    agent: str
    title: str | None
    project_path: str | None
    at: datetime | None
    role: HitRole
    """For `title`, the snippet is the session's title, and the reference is to its start."""
    tool: str | None
    """For a call or a result, the tool's name."""
    turn: int
    """The number of the prompt that it is or follows; 0 before the first."""
    snippet: str
    """A masked excerpt of the text around the match, on one line."""
    highlights: tuple[tuple[int, int], ...]
    """Where each match starts and ends in `snippet`. Empty if it matched by meaning alone."""
    undone: bool
    """Whether a rewind took it back."""
    source_refs: tuple[SourceRef, ...]
    machine: str | None = None
    """The machine that its session was pulled from."""


@dataclass(frozen=True, slots=True, kw_only=True)
class SessionHits:
    """A session, and the first few of its hits."""

    uid: str
    matches: int
    """How many of its passages were ranked; for an exact search, how many match."""
    hits: tuple[SearchHit, ...]


@dataclass(frozen=True, slots=True)
class Correction:
    """A word of the query that no session holds, and the one that was searched for instead."""

    typed: str
    searched: str


@dataclass(frozen=True, slots=True, kw_only=True)
class SearchResults:
    """The hits, best first; for an exact search, newest first.

    Of the query, only a corrected word is ever repeated.
    """

    mode: SearchMode
    """`semantic` if meaning was used beside the keywords."""
    hits: tuple[SearchHit, ...]
    more: bool
    """Whether the limit left out further hits, or sessions."""
    sessions: tuple[SessionHits, ...] | None = None
    """Only for a search by session. `hits` then has the first hit of each."""
    corrections: tuple[Correction, ...] = ()
    warnings: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()


@dataclass(frozen=True, slots=True, kw_only=True)
class IndexReport:
    """What the index holds after a build."""

    path: Path
    bytes: int
    sessions: int
    """Subagents are counted too."""
    passages: int
    """The parts of messages that can be found: prompts, replies, plans, calls and results."""
    added: int
    """The passages that this build indexed."""
    embedded: int | None
    """The messages that can be found by meaning, or None without the model."""
    warnings: tuple[str, ...] = ()
    failures: tuple[Failure, ...] = ()
