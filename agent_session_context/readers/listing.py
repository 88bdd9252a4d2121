"""What readers share to list sessions: entries, metadata from a file's ends, and titles."""

import re
from collections.abc import Callable, Iterable, Iterator
from dataclasses import dataclass
from datetime import datetime
from itertools import islice
from pathlib import Path
from typing import TypeVar

from agent_session_context.model.events import Details, Event, Problem
from agent_session_context.model.messages import Injected, Message, Plan, Words
from agent_session_context.model.session import Failure, Session
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.folders import FoundFile, stat_file
from agent_session_context.readers.storage.lines import SMALL_BUFFER, tail
from agent_session_context.text import marker
from agent_session_context.text.excerpts import plan_title, without_links
from agent_session_context.text.lazy_regex import lazy_regex
from agent_session_context.text.lengths import bounded
from agent_session_context.text.masking import mask_start

R = TypeVar("R")

_MOST_EVENTS = 1000
_MOST_REPLIES = 10

TITLE_LENGTH = 120
_MOST_MASKED = 20_000
_BRIEF_TITLE = lazy_regex(r'^(?:Title: (.+)|- Title: `+ ?(.+?) ?`+$| *"title": "(.+)",$)', re.M)
_FEW_WORDS = 4  # such as "carry on with this"
_PLEASANTRY = lazy_regex(
    r"\W*(?:(?:hi|hello|hey|there|good|morning|thanks|yes|ok|okay|and|please|continue|go|on|ahead"
    r"|claude|codex|gemini|copilot)\b\W*){0,6}",
    re.IGNORECASE,
)


@dataclass(slots=True)
class Metadata:
    """What the events read so far say about a session: enough for a listing."""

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
            self.task = self.task or (words if words and _names_a_task(words) else None)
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


def file_entry(agent: str, session_id: str | None, path: Path) -> Entry | None:
    """The entry for the file at `path`. None without an id, or if there is no such file."""
    status = stat_file(path)
    if not (session_id and status):
        return None
    return Entry(agent, session_id, path, status.st_mtime, status.st_size)


def file_entries(
    agent: str,
    files: Iterable[FoundFile | Failure],
    id_of: Callable[[Path], str | None],
    prefix: str,
) -> Iterator[Entry | Failure]:
    """An entry for each of a walk's files whose id starts with `prefix`, and its failures."""
    for found in files:
        if isinstance(found, Failure):
            yield found
            continue
        path, status = found
        if (session_id := id_of(path)) and session_id.startswith(prefix):
            yield Entry(agent, session_id, path, status.st_mtime, status.st_size)


def with_side_files(entry: Entry, names: Iterable[str]) -> Entry:
    """The same entry, made to change when one of the named files beside it does."""
    statuses = (stat_file(entry.path.with_name(name)) for name in names)
    times = [status.st_mtime for status in statuses if status]
    return entry._replace(modified=max([entry.modified, *times]))


def read_metadata(events: Iterable[Event]) -> Metadata:
    """Take events until the task is known."""
    seen = Metadata()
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


def make_title(text: str | None) -> str | None:
    """One short line. Secrets are masked before the cut, which could otherwise hide their shape."""
    if text and marker.is_marked(text):
        text = _task_beside_brief(text)
    start = without_links(mask_start(text.lstrip(), _MOST_MASKED)) if text else ""
    line = " ".join(start.split(maxsplit=TITLE_LENGTH)[:TITLE_LENGTH])
    return bounded(line, TITLE_LENGTH) or None


def _task(part: Words | Plan) -> str:
    return plan_title(part.text) if isinstance(part, Plan) else part.text


def _names_a_task(text: str) -> bool:
    """False for a bare greeting or assent, which says nothing of what a session is for."""
    return len(text) > TITLE_LENGTH or not _PLEASANTRY.fullmatch(text)


def _task_beside_brief(text: str) -> str:
    """What the person asked along with our brief, or else the title of the session in it."""
    asked, titled = marker.strip(text), _BRIEF_TITLE.search("\n".join(marker.blocks(text)))
    if titled is None or len(asked.split(maxsplit=_FEW_WORDS)) > _FEW_WORDS:
        return asked
    return next(filter(None, titled.groups()))
