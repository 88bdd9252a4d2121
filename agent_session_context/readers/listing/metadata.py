"""What the ends of a session say about it: enough for a listing, without reading it through."""

from collections.abc import Callable, Iterable
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from typing import TypeVar

from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.messages import Injected, Message, Plan, Words
from agent_session_context.model.plan import plan_title
from agent_session_context.model.session import Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.titles import make_title, names_a_task
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.lines import SMALL_BUFFER, tail
from agent_session_context.readers.storage.times import parse_time

R = TypeVar("R")

_MOST_EVENTS = 1000
_MOST_REPLIES = 10


@dataclass(slots=True)
class Glance:
    """The facts gathered so far."""

    cwd: str | None = None
    title: str | None = None
    first_prompt: str | None = None
    task: str | None = None
    first_time: datetime | None = None
    last_time: datetime | None = None
    spoken: bool = False
    replies: int = 0
    is_delegated: bool = False

    @property
    def is_enough(self) -> bool:
        """Whether the task is known, or not worth reading on for. The model may speak first."""
        gives_up = self.is_delegated or self.replies >= _MOST_REPLIES
        return self.spoken and bool(self.task or self.title or gives_up)

    def note(self, event: Event) -> None:
        """Take one event from the session's start."""
        if isinstance(event, Details):
            self.cwd = self.cwd or event.cwd
            self.title = event.title or self.title
        elif isinstance(event, Message):
            words = next((_task(p) for p in event.parts if isinstance(p, Words | Plan)), None)
            self.first_prompt = self.first_prompt or words
            self.task = self.task or (words if words and names_a_task(words) else None)
            self.first_time = self.first_time or event.at
            self.spoken = self.spoken or words is not None or event.role == "assistant"
            self.replies += event.role == "assistant"
            self.is_delegated |= any(
                isinstance(part, Injected) and part.kind == "delegated_task" for part in event.parts
            )

    def session(self, entry: Entry) -> Session:
        """The session that these facts describe. The entry's time stands in for a last one."""
        return Session(
            agent=entry.agent,
            id=entry.id,
            path=entry.path,
            project_path=self.cwd,
            started_at=self.first_time,
            updated_at=self.last_time or parse_time(entry.modified),
            bytes=entry.size,
            title=make_title(self.title or self.task or self.first_prompt),
            empty=not self.spoken,
        )


def _task(part: Words | Plan) -> str:
    return plan_title(part.text) if isinstance(part, Plan) else part.text


def glance(events: Iterable[Event]) -> Glance:
    """Take events until the task is known."""
    seen = Glance()
    for event in islice(events, _MOST_EVENTS):
        seen.note(event)
        if seen.is_enough:
            break
    return seen


def last_time(
    entry: Entry, decoder: Decoder[R], time_of: Callable[[R], datetime | None]
) -> datetime | None:
    """The latest time near the end of a file of lines, looking further back until there is one."""
    size = SMALL_BUFFER
    while True:
        records = tail(entry.path, decoder, size)
        times = (time_of(record) for record in records if not isinstance(record, Problem))
        latest = max(filter(None, times), default=None)
        if latest or size >= entry.size:
            return latest
        size *= 8
