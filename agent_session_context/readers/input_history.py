"""The list of typed lines that an agent's terminal keeps apart from its transcripts.

`doctor` checks our prompts against it. So this works on plain JSON, and does not use the parser
whose results are being checked.
"""

import re
from abc import ABC, abstractmethod
from collections.abc import Iterator
from datetime import datetime
from pathlib import Path
from typing import Any, NamedTuple

from agent_session_context.model.session import Session
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.folders import stat_file
from agent_session_context.readers.storage.lines import Lines, tail

Json = dict[str, Any]

_RECENT_BYTES = 4 << 20
_OBJECTS: Decoder[Json] = Decoder(Json)
_COMMAND = re.compile(r"/([\w:.-]+)(?:\s|$)")


class Input(NamedTuple):
    """One line of the history."""

    session_id: str
    at: datetime
    pieces: tuple[str, ...]
    """Its text, split wherever the history leaves out a paste."""
    optional: bool = False
    """Whether the agent may have dealt with it by itself, as it does with `/exit` or `!ls`."""
    command: str | None = None
    """The name of the slash command that it calls."""


class TranscriptRecord(NamedTuple):
    """The fields of a transcript's record that are compared with the history."""

    at: datetime
    texts: list[str]
    """Every string in it, unless it only echoes a line that may never have been sent."""
    is_logged: bool | None
    """Whether prompts from here on come from a client that writes the history. None: as before."""


class InputHistory(ABC):
    """One agent's history file."""

    def __init__(self, path: Path) -> None:
        self.path = path

    def recent_inputs(self) -> list[Input] | None:
        """The last lines, oldest first. None if none has a known form. Raises UnreadableStore."""
        if stat_file(self.path) is None:
            return []
        rows = [row for row in tail(self.path, _OBJECTS, _RECENT_BYTES) if isinstance(row, dict)]
        if rows and not any(map(self.is_known, rows)):
            return None
        return list(filter(None, map(self.input_in, filter(self.is_known, rows))))

    def traces(self, session: Session) -> Iterator[TranscriptRecord]:
        """One for each dated record of the session's own file. Raises as a reader does."""
        for record in Lines(session.path, _OBJECTS):
            if isinstance(record, dict) and (at := parse_time(record.get("timestamp"))):
                texts = [] if self.is_echo(record) else list(_strings_in(record))
                yield TranscriptRecord(at, texts, self.is_logged_from(record))

    @abstractmethod
    def is_known(self, row: Json) -> bool:
        """Whether a row of the history has its text where this class looks for it."""

    @abstractmethod
    def input_in(self, row: Json) -> Input | None:
        """A known row's input. None if it lacks its session or its time, as old ones do."""

    @abstractmethod
    def is_logged_from(self, record: Json) -> bool | None:
        """A record's `TranscriptRecord.is_logged`."""

    @abstractmethod
    def is_echo(self, record: Json) -> bool:
        """Whether a record may hold a line that was never sent, as the model's commands may."""


def command_in(text: str) -> str | None:
    """The name of the slash command that a line starts with. A path is none."""
    found = _COMMAND.match(text.lstrip())
    return found[1] if found else None


def _strings_in(record: Json) -> Iterator[str]:
    waiting: list[object] = [record]
    while waiting:
        value = waiting.pop()
        if isinstance(value, str):
            yield value
        elif isinstance(value, dict | list):
            waiting += value.values() if isinstance(value, dict) else value
