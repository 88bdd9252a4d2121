"""What a listing needs from a Freebuff CLI chat, whose files can be far too large to parse."""

import os
import re
from dataclasses import replace
from datetime import datetime
from pathlib import Path

from agent_session_context.model.errors import UnreadableStore
from agent_session_context.model.events import Problem
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.freebuff.layout import RUN_STATE
from agent_session_context.readers.agents.freebuff.parser import read_chat
from agent_session_context.readers.agents.freebuff.records import RUN_STATE_DECODER
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.metadata import Glance
from agent_session_context.readers.storage.decoding import Decoder
from agent_session_context.readers.storage.documents import (
    DOCUMENT_LIMIT,
    read_document,
    read_start,
)
from agent_session_context.readers.storage.folders import open_file
from agent_session_context.readers.storage.times import parse_time

_CHUNK = 64 << 10
_OVERLAP = 100
_MESSAGE_ID = re.compile(rb'"id": ?"(?:user|ai|sys|divider|error)-(\d{13})')
_CHAT_ID = re.compile(r"(\d{4}-\d\d-\d\dT\d\d)-(\d\d)-(\d\d(?:\.\d+)?Z)")
_STRING = Decoder(str)


def describe_chat(entry: Entry) -> Session:
    """The chat's project, times and title. Raises UnreadableStore if no message is whole."""
    seen = Glance(cwd=_project(entry.path.with_name(RUN_STATE)), first_time=_start_time(entry.id))
    damaged = False
    for event in read_chat(seen.session(entry), with_outcomes=False):
        damaged = damaged or isinstance(event, Problem)
        seen.note(event)
        if seen.spoken:
            break
    if damaged and not seen.spoken:
        raise UnreadableStore(
            f"cannot read {entry.path}: it is damaged or half-written; "
            "if Freebuff is running, try again"
        )
    seen.last_time = _last_time(entry.path)
    return replace(seen.session(entry), format="json")


def _start_time(chat_id: str) -> datetime | None:
    found = _CHAT_ID.fullmatch(chat_id)
    return parse_time(":".join(found.groups())) if found else None


def _project(run_state: Path) -> str | None:
    """The folder comes before the bulk of the file, so the start is nearly always enough."""
    start = read_start(run_state, _CHUNK).partition('"mainAgentState"')[0]
    if cwd := _string_field(start, "cwd"):
        return cwd
    whole = read_document(run_state, RUN_STATE_DECODER, DOCUMENT_LIMIT)
    context = whole.session_state.file_context if whole and whole.session_state else None
    return (context.cwd or context.project_root) if context else _string_field(start, "projectRoot")


def _string_field(text: str, key: str) -> str | None:
    found = re.search(rf'"{key}":\s*("(?:[^"\\]|\\.)*")', text)
    return _STRING.decode(found[1]) if found else None


def _last_time(path: Path) -> datetime | None:
    """The time in the last message's id, searched for from the end."""
    with open_file(path, 0) as file:
        for end in range(file.seek(0, os.SEEK_END), 0, -_CHUNK):
            file.seek(max(0, end - _CHUNK))
            if times := _MESSAGE_ID.findall(file.read(_CHUNK + _OVERLAP)):
                return parse_time(int(max(times)))
    return None
