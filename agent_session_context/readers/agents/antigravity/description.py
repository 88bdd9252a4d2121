"""Describes a conversation from the two ends of its log, and from the files around it."""

import ntpath
import posixpath
from collections.abc import Iterator
from dataclasses import replace
from itertools import islice

from agent_session_context.model.events import Event
from agent_session_context.model.messages import Call, Message
from agent_session_context.model.session import Session
from agent_session_context.readers.agents.antigravity.calls import is_own_note, text_argument
from agent_session_context.readers.agents.antigravity.parser import StepParser, as_written
from agent_session_context.readers.agents.antigravity.records import STEPS
from agent_session_context.readers.agents.antigravity.side_files import SideFiles
from agent_session_context.readers.contract import Entry
from agent_session_context.readers.listing.metadata import glance, last_time
from agent_session_context.readers.storage.times import parse_time

_EVENTS_TO_FIND_PROJECT = 1000


def describe(entry: Entry, side_files: SideFiles) -> Session:
    """The conversation's project, times and title."""
    parent_id = side_files.parent_of(entry.id)
    seen = glance(_events(entry))
    seen.title = side_files.summary(entry.id).title
    seen.last_time = last_time(entry, STEPS, lambda step: parse_time(step.created_at))
    seen.cwd = side_files.workspace(entry.id, seen.first_prompt, seen.first_time)
    seen.cwd = seen.cwd or _project_from_calls(entry)
    if parent_id in (None, entry.id):
        return seen.session(entry)
    return replace(seen.session(entry), subagent=True, parent_uid=f"{entry.agent}:{parent_id}")


def _events(entry: Entry) -> Iterator[Event]:
    bare = Session(agent=entry.agent, id=entry.id, path=entry.path)
    return StepParser(bare).events(as_written(entry.path))


def _project_from_calls(entry: Entry) -> str | None:
    """Where the first command ran, else the deepest folder that holds all the paths touched."""
    folders = []
    for event in islice(_events(entry), _EVENTS_TO_FIND_PROJECT):
        for call in event.parts if isinstance(event, Message) else ():
            if not isinstance(call, Call):
                continue
            cwd = text_argument(call, "Cwd") if call.tool_class == "shell" else None
            if cwd and (ntpath.isabs(cwd) or posixpath.isabs(cwd)) and not is_own_note(cwd):
                return cwd
            for path in (*call.paths, *call.edits):
                if not is_own_note(path):
                    folders.append(path if call.name == "list_dir" else ntpath.dirname(path))
    return _shared_folder(folders)


def _shared_folder(folders: list[str]) -> str | None:
    rules = posixpath if all(folder.startswith("/") for folder in folders) else ntpath
    try:
        shared: str = rules.commonpath(folders)
    except ValueError:  # none at all, or on different drives
        return None
    return shared if rules.isabs(shared) and rules.dirname(shared) != shared else None
