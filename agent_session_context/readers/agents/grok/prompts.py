"""Separates what a person typed into Grok from the context that the client added."""

from collections.abc import Sequence

from agent_session_context.model.messages import Injected, Part
from agent_session_context.readers.agents.grok.records import Block, UpdateMeta
from agent_session_context.readers.parsing.content import (
    opaque,
    prompt_or_task,
    take_blocks,
    unwrap,
)

QUERY = "user_query"
_CARRIED_OVER = ("fork-context", "resume-context")
_CONTEXT = ("user_info", "git_status", "system-reminder", "agent_skills", "mcp_servers")


def is_mid_turn(meta: UpdateMeta, block: Block) -> bool:
    """Whether a chunk is a message sent while the agent worked. Only those are wrapped."""
    return meta.prompt_index is None and f"<{QUERY}>" in (block.text or "")


def chunk_parts(meta: UpdateMeta, blocks: Sequence[Block], *, delegated: bool) -> list[Part]:
    """The neighbouring chunks of one user message. Their text takes the place of the first."""
    texts = [block for block in blocks if block.text is not None]
    said = _said(meta, texts, delegated) if texts else []
    parts: list[Part] = []
    for block in blocks:
        if block.text is None:
            parts.append(opaque(block.type))
        elif block is texts[0]:
            parts += said[:1]
    return parts + said[1:]


def chat_parts(text: str, synthetic_reason: str | None, *, delegated: bool) -> list[Part]:
    """The text of a `user` row as the model saw it."""
    if synthetic_reason == "project_instructions":
        return [Injected("instructions", text)]
    if synthetic_reason not in (None, "interjection"):
        return [Injected("provider_meta", text)]
    text, injected = take_blocks(text, _CARRIED_OVER)
    if wrapped := unwrap(text, QUERY):
        return _parts(wrapped.inside, [*injected, wrapped.outside], delegated)
    rest, context = take_blocks(text, _CONTEXT)
    return _parts(rest, injected + context, delegated)


def _said(meta: UpdateMeta, blocks: Sequence[Block], delegated: bool) -> list[Part]:
    sent = "".join(block.text or "" for block in blocks)
    if any(block.meta and block.meta.bash_command is not None for block in blocks):
        return [Injected("shell_command", sent)]
    if meta.hide_from_scrollback or meta.host_turn:
        return [Injected("provider_meta", sent)]
    typed = "".join((b.meta and b.meta.display_text) or b.text or "" for b in blocks)
    if typed != sent:
        return [*_parts(typed, [], delegated), Injected("provider_meta", sent)]
    rest, injected = take_blocks(sent, _CARRIED_OVER)
    if meta.prompt_index is None and (wrapped := unwrap(rest, QUERY)):
        return _parts(wrapped.inside, [*injected, wrapped.outside], delegated)
    return _parts(rest, injected, delegated)


def _parts(typed: str, injected: list[str], delegated: bool) -> list[Part]:
    parts: list[Part] = []
    if typed.strip():
        parts.append(prompt_or_task(typed, delegated=delegated))
    return parts + [Injected("provider_meta", text) for text in injected if text]
