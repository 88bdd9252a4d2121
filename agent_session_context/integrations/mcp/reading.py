"""The tools that read one session's conversation, or its brief."""

from collections.abc import Sequence
from dataclasses import replace
from typing import Annotated

from mcp.server.mcpserver import Context
from mcp.types import CallToolResult
from pydantic import Field

from agent_session_context.features.handoff.api import DEFAULT_BUDGET, handoff
from agent_session_context.features.handoff.view import render_brief
from agent_session_context.features.inspect import targets
from agent_session_context.features.inspect.api import inspect
from agent_session_context.features.inspect.values import Conversation, ConversationMessage
from agent_session_context.integrations.mcp import caller, replies
from agent_session_context.integrations.mcp.arguments import (
    Count,
    Harness,
    Project,
    SessionId,
    agent_of,
    clamped,
)
from agent_session_context.integrations.mcp.values import EventRecord, SessionRecord
from agent_session_context.model.errors import AgentContextError
from agent_session_context.model.session import Session
from agent_session_context.render.wording import counted
from agent_session_context.sessions.listing import list_sessions
from agent_session_context.sessions.resolve import LATEST
from agent_session_context.text import marker

_EVENT_CHARS = 2000
_MOST_EVENTS = 400  # more than ever fit
_PAGE_CHARS = 20_000
_NEIGHBOUR_CHARS = 600
_MOST_NEIGHBOURS = 12
_LARGEST_BUDGET = replies.MOST_BYTES // 3


def inspect_session(
    ctx: Context,
    harness: Harness = None,
    session_id: SessionId = LATEST,
    max_turns: Count = 10,
    project: Project = None,
) -> CallToolResult:
    """Read a session's last prompts and what followed them: replies, calls and results."""
    notes: list[str] = []
    chosen = caller.chosen_session(ctx, agent_of(harness), session_id, project)
    conversation = inspect(
        chosen.session,
        turns=clamped("max_turns", max_turns, notes),
        redact=True,
        max_chars=_EVENT_CHARS,
        max_messages=_MOST_EVENTS,
    )
    events = replies.fitting(map(EventRecord.of, reversed(conversation.messages)))[::-1]
    left_out = len(conversation.messages) - len(events)
    if earlier := conversation.omitted_messages + left_out:
        notes.append(f"{counted(earlier, 'earlier event')} left out")
    notes += _cut_notes(conversation.messages[left_out:])
    warnings = [*chosen.warnings, *conversation.warnings]
    return _events_reply(ctx, conversation, events, warnings, notes)


def open_reference(
    ctx: Context,
    reference: Annotated[
        str, Field(description="A reference or span as printed, such as UID/message:12/part:1.")
    ],
    session_id: Annotated[
        str, Field(description="The session that a short reference, such as 12:1, points into.")
    ] = caller.CURRENT,
    offset: Annotated[int, Field(description="Where to go on from, in a long text.")] = 0,
) -> CallToolResult:
    """Read the message that a reference cites, whole, with a few events around it."""
    name, target = targets.parse_place(reference)
    conversation = inspect(
        caller.chosen_session(ctx, None, name or session_id, None).session,
        str(target),
        redact=True,
        max_chars=_NEIGHBOUR_CHARS,
        max_messages=_MOST_NEIGHBOURS,
    )
    cited = [message for message in conversation.messages if message.target]
    room = replies.ROOM // 2 // len(cited)
    notes = _cut_notes(conversation.messages)
    events = [
        _page(EventRecord.of(message), max(0, offset), room, notes)
        if message.target
        else EventRecord.of(message)
        for message in conversation.messages
    ]
    references = [str(message.source_refs[0]) for message in cited]
    return _events_reply(ctx, conversation, events, conversation.warnings, notes, cited=references)


def handoff_context(
    ctx: Context,
    source_harness: Harness = None,
    session_id: SessionId = LATEST,
    project: Project = None,
    budget: Annotated[
        int, Field(description=f"The most tokens to return, up to {_LARGEST_BUDGET}.")
    ] = DEFAULT_BUDGET,
) -> CallToolResult:
    """Get a Markdown brief from which to carry on another session's work.

    It has the user's words, the files changed, the last state, the blocker and the next steps.
    Here, `latest` passes over your own session.
    """
    try:
        session = _handed_over(ctx, agent_of(source_harness), session_id, project)
        brief = handoff(session, min(budget, _LARGEST_BUDGET), env=caller.environment(ctx))
    except AgentContextError as error:
        reason = replies.explained(error)
        return replies.text_reply(marker.wrap(f"The handoff brief is unavailable: {reason}"))
    return replies.text_reply(render_brief(brief))


def _handed_over(ctx: Context, agent: str | None, name: str, project: str | None) -> Session:
    """The caller is nearly always the newest session, and means the one before itself."""
    if name == LATEST and (own := caller.calling_uid(ctx)):
        env = caller.environment(ctx)
        for session in list_sessions(agents=agent, project=project or None, limit=2, env=env):
            if session.uid != own:
                return session
    return caller.chosen_session(ctx, agent, name, project).session


def _page(event: EventRecord, offset: int, room: int, notes: list[str]) -> EventRecord:
    """The event with as much of its text from `offset` on as fits into `room` bytes."""
    text = event.text[offset : offset + _PAGE_CHARS]
    while len(text) > 1 and not replies.fitting([text], room):
        text = text[: len(text) // 2]
    if (end := offset + len(text)) < len(event.text):
        notes.append(
            f"{event.reference} has {len(event.text):,} characters; for more, give offset={end}"
        )
    return replace(event, text=text)


def _cut_notes(messages: Sequence[ConversationMessage]) -> list[str]:
    return replies.cut_notes(sum(message.omitted_chars > 0 for message in messages))


def _events_reply(
    ctx: Context,
    conversation: Conversation,
    events: list[EventRecord],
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
            "event_count": len(events),
            "events": events,
            "warnings": replies.brief_warnings(warnings),
            "notes": notes,
        }
    )


READING = (inspect_session, open_reference, handoff_context)
