"""Threads that open with a copy of another agent's session, which Codex has imported.

The copy's records bear the time of the import. Only its turns say when it really happened.
"""

import os
from collections.abc import Iterable
from datetime import datetime
from pathlib import Path

from msgspec.structs import replace

from agent_session_context.model.events import Event, Problem, Response
from agent_session_context.model.messages import Injected, Message, Reply, Words, text_of
from agent_session_context.readers.agents.codex.records import DECODER, Payload
from agent_session_context.readers.agents.codex.rollouts import root_of
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.decoding import Decoder, Shape
from agent_session_context.readers.storage.documents import read_document
from agent_session_context.readers.storage.lines import SMALL_BUFFER, tail
from agent_session_context.text.lazy_regex import lazy_regex

_LEDGER = "external_agent_session_imports.json"
_IN_HOME = lazy_regex(r"[\\/](\.(?:claude|cursor)[\\/].*)")
# The copy makes replies of calls and results, and prompts of the other client's notices.
_NOT_SAID = lazy_regex(
    r"\s*(?:<EXTERNAL SESSION IMPORTED>|\[external_agent_tool_|<[a-z]+-[a-z-]+[ >]"
    r"|\[Request interrupted by user|This session is being continued from a previous"
    r"|Implement the following plan:\n)"
)


class _Import(Shape):
    source_path: str | None = None
    imported_thread_id: str | None = None


class _Ledger(Shape):
    records: list[_Import] | None = None


_LEDGERS = Decoder(_Ledger)


def is_copied(turn: Payload) -> bool:
    """Whether this event belongs to a turn of the copy."""
    return (turn.turn_id or "").startswith("external-import-turn-")


def lost_original(rollout: Path, thread_id: str) -> bool:
    """Whether the session that this thread copied is known to have gone, and not just moved."""
    if (root := root_of(rollout)) is None:
        return False
    ledger = read_document(root / _LEDGER, _LEDGERS) or _Ledger()
    own = (record for record in ledger.records or () if record.imported_thread_id == thread_id)
    places: list[str | Path] = []
    for source in filter(None, (record.source_path for record in own)):
        inner = _IN_HOME.search(source)
        places += [source, root.parent / inner[1].replace("\\", "/")] if inner else [source]
    return bool(places) and not any(map(os.path.isfile, places))


def copied_events(events: Iterable[Event], at: datetime | None, *, hidden: bool) -> list[Event]:
    """The events of a copied turn that began `at`. If `hidden`, all its text is injected."""
    return [
        _copied_message(event, at, hidden) if isinstance(event, Message) else event
        for event in events
        if not isinstance(event, Response)  # its token count is an estimate, of no request
    ]


def last_copied_time(rollout: Path) -> datetime | None:
    """When the original was last active. None if the thread has gone on since the import."""
    records = [r for r in tail(rollout, DECODER, SMALL_BUFFER) if not isinstance(r, Problem)]
    turns = (r.payload for r in reversed(records) if r.payload and r.payload.turn_id)
    last = next(turns, None)
    return parse_time(last.completed_at or last.started_at) if last and is_copied(last) else None


def _copied_message(message: Message, at: datetime | None, hidden: bool) -> Message:
    message = replace(message, at=at or message.at, offset=None)  # its line does not say "copy"
    said = [part.text for part in message.parts if isinstance(part, Words | Reply)]
    if hidden or any(map(_NOT_SAID.match, said)):
        parts = tuple(Injected("imported_history", text_of(part)) for part in message.parts)
        return replace(message, role="system", parts=parts)
    return message
