"""What each configuration file may hold."""

import re
import warnings
from typing import Annotated, Any, Literal

from pydantic import AfterValidator, BaseModel, ConfigDict, Field, model_validator
from pydantic_core import PydanticCustomError

from agent_session_context.system.configuration.limits import LONGEST_TIMEOUT, SHORTEST_TIMEOUT

Timeout = Annotated[float, Field(ge=SHORTEST_TIMEOUT, le=LONGEST_TIMEOUT, allow_inf_nan=False)]
Word = Annotated[str, Field(min_length=1, pattern="^[^\0]*$")]
_LONGEST_PROBE = 5


def _compiling(pattern: str) -> str:
    try:
        # Python only warns of `[[:digit:]]`, and then matches something else than was meant.
        with warnings.catch_warnings(action="error", category=FutureWarning):
            re.compile(pattern)
    except (re.error, FutureWarning, OverflowError, RecursionError) as error:
        details = {"error": str(error)}
        raise PydanticCustomError(
            "regex", "is not a regular expression: {error}", details
        ) from None
    return pattern


def _absolute(folder: str) -> str:
    if not re.match(r"[/\\]|~(?:/|$)|[A-Za-z]:", folder):
        raise PydanticCustomError("relative", "should start with / or ~/, as ~/clients/** does")
    return folder


class Section(BaseModel):
    """A mapping with fixed keys and exact types."""

    model_config = ConfigDict(extra="forbid", strict=True, frozen=True)

    @model_validator(mode="before")
    @classmethod
    def _empty_is_default(cls, value: Any) -> Any:
        """A file or section whose lines are all commented out reads as null."""
        return {} if value is None else value


class SummarizeSettings(Section):
    timeout_seconds: Timeout | None = None


class Mode(Section):
    """The skills that are always offered, and the gates that are turned on, under one name."""

    skills: list[Word] = []
    gates: list[Word] = []


class Probe(Section):
    """A program whose output `inject` gives as live state. No shell runs it."""

    command: Annotated[list[Word], Field(min_length=1)]
    timeout_seconds: Annotated[float, Field(gt=0, le=_LONGEST_PROBE)] = 2
    cache_seconds: Annotated[float, Field(ge=0, allow_inf_nan=False)] = 60


class EntitySettings(Section):
    """By kind, the user's own patterns for entities; and by name, an entity's other names."""

    patterns: dict[Word, Annotated[Word, AfterValidator(_compiling)]] = {}
    aliases: dict[Word, list[Word]] = {}


class MemorySettings(Section):
    exclude: list[Annotated[Word, AfterValidator(_absolute)]] = []
    """Folders or globs, absolute or from `~`, in and below which nothing is learned."""


class ProjectSettings(Section):
    """A project's file comes from a repository, so it can never name a program or a provider."""

    version: Literal[1] = 1
    summarize: SummarizeSettings = SummarizeSettings()


class UserSettings(ProjectSettings):
    """The user's own file."""

    memory: MemorySettings = MemorySettings()

    modes: dict[Word, Mode] = {}
    probes: dict[Word, Probe] = {}
    entities: EntitySettings = EntitySettings()
