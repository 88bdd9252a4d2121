"""A plan as `show`, `summarize` and `handoff` give it."""

import re
from dataclasses import dataclass
from datetime import datetime

from agent_session_context.model.references import SourceRef

_LINE = re.compile(r"^[ \t]*(#*)[ \t]*(.*\w.*)", re.MULTILINE)
_SECTION_NAMES = (
    "plan",
    "implementation plan",
    "context",
    "summary",
    "overview",
    "goal",
    "problem",
)


@dataclass(frozen=True, slots=True)
class SessionPlan:
    """What the agent proposed to do, in its own words. It is never a prompt."""

    index: int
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


def plan_title(text: str) -> str:
    """A plan's heading, or its first line that is more than the name of a section."""
    for line in _LINE.finditer(text):
        if not (line[1] and line[2].strip("*: \r").lower() in _SECTION_NAMES):
            return line[2].strip()
    return ""
