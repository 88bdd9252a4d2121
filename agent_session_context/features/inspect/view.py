"""A conversation in each format."""

from collections.abc import Iterator
from itertools import groupby

from agent_session_context.features.inspect.values import (
    Conversation,
    ConversationFormat,
    ConversationMessage,
)
from agent_session_context.render import json, wording
from agent_session_context.render.suggestions import notes_as_markdown, notes_as_text
from agent_session_context.render.text.page import STATUS_STYLES, Page, Style
from agent_session_context.text.escaping import (
    markdown_block,
    markdown_code,
    markdown_text,
    one_line,
)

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
    """What `inspect` prints."""
    if format == "json":
        return json.document(conversation)
    return _markdown(conversation) if format == "markdown" else _text(conversation, page)


def _text(conversation: Conversation, page: Page) -> Iterator[str]:
    """Each message under its reference, with `>` beside the target."""
    yield page.title(conversation.session.uid)
    yield page.paint(_totals(conversation), "dim")
    for heading, time, messages in _turns(conversation):
        yield from page.heading(heading, time)
        for message in messages:
            if message.omitted_before:
                yield page.paint(f"  {_gap(message)}", "dim")
            yield _headline(message, page)
            if body := message.text.strip("\n"):
                is_quiet = message.undone or message.role in ("tool", "system")
                style: Style = "dim" if is_quiet and not message.target else "plain"
                yield from page.wrap(body, _INDENT, style)
    yield from notes_as_text(conversation.notes, page)


def _markdown(conversation: Conversation) -> Iterator[str]:
    """Each message in a fence, under its reference."""
    yield f"# Conversation of {markdown_code(conversation.session.uid)}"
    yield from ("", _totals(conversation))
    for heading, time, messages in _turns(conversation):
        yield from ("", f"## {heading}" + (f" · {time}" if time else ""))
        for message in messages:
            if message.omitted_before:
                yield from ("", _gap(message))
            facts = markdown_text(", ".join([*_facts(message), *_marks(message)]))
            reference = f"`{message.source_refs[0].short}`"
            yield from ("", f"**{markdown_text(_name(message))}** {reference} {facts}".rstrip())
            if body := message.text.strip("\n"):
                yield from ("", markdown_block(body))
    yield from notes_as_markdown(conversation.notes)
    for warning in conversation.warnings:
        yield from ("", f"**Warning:** {markdown_text(warning)}")


def _turns(conversation: Conversation) -> Iterator[tuple[str, str, list[ConversationMessage]]]:
    for turn, group in groupby(conversation.messages, key=lambda message: message.turn):
        messages = list(group)
        time = wording.timestamp(messages[0].at) if messages[0].at else ""
        yield f"Turn {turn:,}" if turn else "Before any prompt", time, messages


def _totals(conversation: Conversation) -> str:
    shown = len(conversation.messages)
    total = wording.counted(shown + conversation.omitted_messages, "message")
    turns = wording.counted(conversation.turn_count, "turn")
    return f"{turns}, {total}" + (f", {shown:,} shown" if conversation.omitted_messages else "")


def _gap(message: ConversationMessage) -> str:
    return f"… {wording.counted(message.omitted_before, 'message')} not shown"


def _headline(message: ConversationMessage, page: Page) -> str:
    cells = (
        page.paint(message.source_refs[0].short, "dim"),
        page.paint(one_line(_name(message)), _STYLES.get(message.kind, "plain")),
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
