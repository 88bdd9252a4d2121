"""The view of `inspect` in each format."""

from collections.abc import Iterator
from itertools import groupby, pairwise

from agent_session_context.features.inspect.values import (
    Conversation,
    ConversationFormat,
    ConversationMessage,
)
from agent_session_context.model.references import SourceRef
from agent_session_context.render import json
from agent_session_context.render.blocks import writer_for
from agent_session_context.render.labels import machine_label
from agent_session_context.render.page import STATUS_STYLES, Page, Style
from agent_session_context.text import wording
from agent_session_context.text.escaping import markdown_text, one_line

_SPEAKERS = {"prompt": "person", "reply": "agent", "plan": "agent's plan"}
_STYLES: dict[str, Style] = {
    "prompt": "cyan",
    "reply": "magenta",
    "plan": "magenta",
    "call": "blue",
    "stop": "red",
}
_INDENT = 6


def lines(conversation: Conversation, format: ConversationFormat, page: Page) -> Iterator[str]:
    """What `inspect` prints: each message under its reference."""
    if format == "json":
        yield from json.document(conversation)
        return
    write, is_markdown = writer_for(format, page), format == "markdown"
    yield from write.title("Conversation of", conversation.session.uid)
    yield from write.remark(_totals(conversation))
    answered = _calls_answered(conversation)
    for heading, time, messages in _turns(conversation):
        yield from write.heading(heading, time)
        for message in messages:
            if message.omitted_before:
                gap = wording.counted(message.omitted_before, "message")
                yield from write.remark(f"… {gap} not shown", indent=2)
            name = _name(message) + answered.get(message.source_refs[0], "")
            if is_markdown:
                yield from write.remark(_markdown_headline(name, message))
            else:
                yield _headline(name, message, page)
            if body := message.text.strip("\n"):
                is_quiet = message.undone or message.role in ("tool", "system")
                style: Style = "dim" if is_quiet and not message.target else "plain"
                yield from write.quote(body, _INDENT, style)
    yield from write.notes(conversation.notes)
    for warning in conversation.warnings if is_markdown else ():
        yield from write.remark(f"**Warning:** {markdown_text(warning)}")


def _turns(conversation: Conversation) -> Iterator[tuple[str, str, list[ConversationMessage]]]:
    for turn, group in groupby(conversation.messages, key=lambda message: message.turn):
        messages = list(group)
        time = wording.timestamp(messages[0].at) if messages[0].at else ""
        yield f"Turn {turn:,}" if turn else "Before any prompt", time, messages


def _calls_answered(conversation: Conversation) -> dict[SourceRef, str]:
    """A result that follows another call, or another's result, has to name its own."""
    messages = conversation.messages
    calls = {each.span: each.source_refs[0].short for each in messages if each.kind == "call"}
    return {
        message.source_refs[0]: f" of {calls.get(message.span, 'an earlier call')}"
        for before, message in pairwise(messages)
        if message.kind == "result" and message.span and before.span not in (None, message.span)
    }


def _totals(conversation: Conversation) -> str:
    shown = len(conversation.messages)
    total = wording.counted(shown + conversation.omitted_messages, "message")
    turns = wording.counted(conversation.turn_count, "turn")
    counts = f"{turns}, {total}" + (f", {shown:,} shown" if conversation.omitted_messages else "")
    if machine := conversation.session.machine:
        return f"{counts}; on {machine_label(machine, conversation.session.foreign)}"
    return counts


def _markdown_headline(name: str, message: ConversationMessage) -> str:
    facts = markdown_text(", ".join([*_facts(message), *_marks(message)]))
    return f"**{markdown_text(name)}** `{message.source_refs[0].short}` {facts}".rstrip()


def _headline(name: str, message: ConversationMessage, page: Page) -> str:
    cells = (
        page.paint(message.source_refs[0].short, "dim"),
        page.paint(one_line(name), _STYLES.get(message.kind, "plain")),
        page.paint(
            one_line(", ".join(_facts(message))), STATUS_STYLES.get(message.status or "", "dim")
        ),
        page.paint(", ".join(_marks(message)), "yellow"),
    )
    return ("> " if message.target else "  ") + "  ".join(filter(None, cells))


def _name(message: ConversationMessage) -> str:
    name = _SPEAKERS.get(message.kind, message.kind)
    return f"{name} {message.tool}" if message.tool and message.kind != "plan" else name


def _facts(message: ConversationMessage) -> Iterator[str]:
    is_open_call = message.kind == "call" and message.status == "pending"
    if message.status and (message.kind == "result" or is_open_call):
        yield wording.outcome(message.status, message.cancelled)
    if message.kind == "result" and message.exit_code:
        yield f"exit {message.exit_code}"
    if message.detail:
        yield message.detail


def _marks(message: ConversationMessage) -> list[str]:
    marks = {"target": message.target, "undone": message.undone, "cut": message.omitted_chars}
    return [name for name, applies in marks.items() if applies]
