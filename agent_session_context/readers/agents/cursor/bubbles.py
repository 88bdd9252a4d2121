"""The desktop's bubbles: what its window shows, read where a conversation has no state."""

from collections.abc import Iterable, Iterator
from datetime import datetime

from agent_session_context.model.events import Event, Problem
from agent_session_context.model.messages import Message, Part, Reply, Thinking
from agent_session_context.readers.agents.cursor.calls import Calls, plans_in
from agent_session_context.readers.agents.cursor.outcomes import bubble_result
from agent_session_context.readers.agents.cursor.records import Bubble, BubbleCall, Header
from agent_session_context.readers.agents.cursor.words import Prompts
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.times import parse_time

_PERSON = 1


def bubble_events(
    listed: Iterable[tuple[Header, Bubble | None]], calls: Calls, prompts: Prompts
) -> Iterator[Event]:
    """The events of the bubbles that a conversation lists. A lost one keeps its number."""
    for index, (header, bubble) in enumerate(listed, 1):
        if bubble is None:
            yield Problem("malformed_record", f"bubble {index}")
            continue
        text, at = bubble.text or bubble.raw_text or "", bubble_time(bubble)
        parts: list[Part] = []
        if (bubble.type or header.type) == _PERSON:
            parts += [prompts.typed(text)] if text.strip() else []
            yield Message(index, "user", tuple(parts), at, header.bubble_id)
            continue
        if bubble.thinking and bubble.thinking.text:
            parts.append(Thinking(bubble.thinking.text))
        if text:
            parts.append(Reply(text))
        if (recorded := bubble.tool_former_data) and recorded.name:
            parts += _call_and_result(recorded, calls, f"{header.bubble_id}.1")
        yield Message(index, "assistant", (*parts, *plans_in(parts)), at, header.bubble_id)


def bubble_time(bubble: Bubble) -> datetime | None:
    """When the bubble was made."""
    return parse_time(bubble.created_at) or parse_time(bubble.timestamp)


def _call_and_result(recorded: BubbleCall, calls: Calls, spare_id: str) -> list[Part]:
    call_id = recorded.tool_call_id or spare_id
    asked, resolved = embedded_json(recorded.raw_args), embedded_json(recorded.params)
    call = calls.call(call_id, recorded.name, asked or resolved)
    if asked and resolved and not (call.command or call.paths or call.edits or call.plan):
        other = calls.call(call_id, recorded.name, resolved)
        call = other if other.command or other.paths or other.edits else call

    return [call, bubble_result(call_id, recorded)]
