"""The tools that read a conversation: its last turns, or what a reference cites."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from agent_session_context.features.inspect.api import inspect
from agent_session_context.features.inspect.values import Conversation, ConversationMessage
from agent_session_context.integrations.mcp import caller, pages, replies
from agent_session_context.integrations.mcp.arguments import (
    Count,
    Harness,
    Offset,
    Project,
    SessionId,
    agent_of,
    clamped,
)
from agent_session_context.integrations.mcp.pages import Page
from agent_session_context.integrations.mcp.values import EventRecord, SessionRecord
from agent_session_context.model.references import parse_place
from agent_session_context.sessions.resolve import LATEST
from agent_session_context.text.wording import counted

_EVENT_CHARS = 2000
_MOST_EVENTS = 400  # more than ever fit
_NEIGHBOUR_CHARS = 600
_MOST_NEIGHBOURS = 12
_NEIGHBOUR_BYTES = pages.LIST_BYTES // 3


def inspect_session(
    ctx: Context,
    harness: Harness = None,
    session_id: SessionId = LATEST,
    max_turns: Count = 10,
    project: Project = None,
    offset: Offset = 0,
) -> CallToolResult:
    """Read a session's last prompts and what followed them: replies, calls and results.

    Each further page goes back in time.
    """
    notes: list[str] = []
    chosen = caller.chosen_session(ctx, agent_of(harness), session_id, project)
    conversation = inspect(
        chosen.session,
        turns=clamped("max_turns", max_turns, notes),
        redact=True,
        max_chars=_EVENT_CHARS,
        max_messages=offset + _MOST_EVENTS,
    )
    older = conversation.messages[::-1][offset:]
    events = pages.fill(map(EventRecord.of, older))[::-1]
    if earlier := conversation.omitted_messages + len(older) - len(events):
        notes.append(f"{counted(earlier, 'earlier event')} left out")
    notes += _cut_event_notes(older[: len(events)])
    page = Page({"events": events}, pages.next_offset(offset, len(events), offset + len(older)))
    return _events_reply(ctx, conversation, page, [*chosen.warnings, *conversation.warnings], notes)


def open_reference(
    ctx: Context,
    reference: Annotated[
        str, Field(description="A reference or span as printed, such as UID/message:12/part:1.")
    ],
    session_id: Annotated[
        str, Field(description="The session that a short reference, such as 12:1, points into.")
    ] = caller.CURRENT,
    offset: Offset = 0,
) -> CallToolResult:
    """Read the message that a reference cites, whole, with a few events around it."""
    name, target = parse_place(reference)
    conversation = inspect(
        caller.chosen_session(ctx, None, name or session_id, None).session,
        str(target),
        redact=True,
        max_chars=_NEIGHBOUR_CHARS,
        max_messages=_MOST_NEIGHBOURS,
    )
    cited = [message for message in conversation.messages if message.target]
    around = [] if offset else _nearest(conversation.messages)
    notes = _cut_event_notes(around)
    if len(cited) == _MOST_NEIGHBOURS:
        notes.append(f"at most {len(cited)} parts are given at once; name any other with /part:N")
    events = {message.source_refs: EventRecord.of(message) for message in around}
    room = (pages.LIST_BYTES - pages.size_of(list(events.values()))) // len(cited)
    for message in cited:
        events[message.source_refs] = _part_of(EventRecord.of(message), offset, room, notes)
    ordered = [events[m.source_refs] for m in conversation.messages if m.source_refs in events]
    references = [str(message.source_refs[0]) for message in cited]
    page = Page({"events": pages.cleaned(ordered)})
    return _events_reply(ctx, conversation, page, conversation.warnings, notes, cited=references)


def _nearest(messages: Sequence[ConversationMessage]) -> list[ConversationMessage]:
    """Those around the cited ones, nearest first, as many as leave most of a page to the cited."""
    first = next(place for place, message in enumerate(messages) if message.target)
    places = sorted(range(len(messages)), key=lambda place: abs(place - first))
    around = [messages[place] for place in places if not messages[place].target]
    return around[: len(pages.fill(map(EventRecord.of, around), _NEIGHBOUR_BYTES))]


def _part_of(event: EventRecord, offset: int, room: int, notes: list[str]) -> EventRecord:
    """The event with as much of its text from `offset` on as fits into `room` bytes."""
    room -= pages.size_of(replace(event, text=""))
    text = pages.leading_text(event.text[offset:], max(1, room))
    if (end := offset + len(text)) < len(event.text):
        notes.append(
            f"{event.reference} has {len(event.text):,} characters; for more, give offset={end}"
        )
    return replace(event, text=text)


def _cut_event_notes(messages: Sequence[ConversationMessage]) -> list[str]:
    return replies.cut_notes(sum(message.omitted_chars > 0 for message in messages))


def _events_reply(
    ctx: Context,
    conversation: Conversation,
    page: Page,
    warnings: Sequence[str],
    notes: list[str],
    **more: object,
) -> CallToolResult:
    session = conversation.session
    return replies.reply(
        {
            "harness": session.agent,
            "session": SessionRecord.of(session, conversation.turn_count, caller.calling_uid(ctx)),
            **more,
            "event_count": len(page.lists["events"]),
            "warnings": replies.short_warnings(warnings),
            "notes": notes,
        },
        page,
    )


READING = (inspect_session, open_reference)
