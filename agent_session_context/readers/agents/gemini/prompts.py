"""Separates typed prompts from the other `user` messages that Gemini CLI writes."""

from datetime import datetime, timedelta

from agent_session_context.model.messages import Compaction, Injected, Part, Words
from agent_session_context.readers.agents.gemini.records import Record, blocks_of
from agent_session_context.readers.parsing.content import lookup_prefix, unwrap
from agent_session_context.readers.parsing.gemini_parts import (
    Block,
    prompt_parts,
    text_in,
    without_hook_output,
)
from agent_session_context.readers.parsing.scalars import parse_time

_SUMMARY, SUMMARY_END = "<state_snapshot>", "</state_snapshot>"
_HOOK_START = "<hook_context>"
_STEERING = "User steering update:\n"
_BLOCKED = "Agent execution blocked: "
_AT_ONCE = timedelta(seconds=1)
_RETRIES = ("System: Please continue.", "System: Potential loop detected.")
_OPENINGS = {
    "<session_context>": "instructions",
    "<loaded_context>": "instructions",
    _HOOK_START: "hook_output",
    "I ran the following shell command:": "shell_command",
    "Background execution update:\n<background_output>": "notice",
    **dict.fromkeys(_RETRIES, "provider_meta"),
}


class Continuations:
    """Recognises the message with which an `AfterAgent` hook sends the model back to work.

    It is written as a prompt, sometimes with the display text of the prompt before it.
    """

    def __init__(self) -> None:
        self._last_typed = self._last_sent = ""
        self._keeps_display_text = False
        self._blocked: tuple[str, datetime | None] | None = None

    def note(self, notice: Record) -> None:
        """Take a notice. Only the interactive client says that a hook has blocked something."""
        text = text_in(blocks_of(notice.content))
        if text.startswith(_BLOCKED):
            self._blocked = text.removeprefix(_BLOCKED), parse_time(notice.timestamp)

    def parts(self, record: Record, parts: list[Part]) -> list[Part]:
        """A new `user` message's parts, replaced by hook output if a hook sent it."""
        typed = next((part.text for part in parts if isinstance(part, Words)), None)
        if typed is None:
            return parts
        blocks = blocks_of(record.content)
        sent = without_hook_output(text_in(blocks))
        is_continuation = self._follows_block(record, sent) or self._repeats(record, typed, sent)
        self._blocked = None
        if is_continuation:
            return [Injected("hook_output", text_in(blocks))]
        self._last_typed, self._last_sent = typed, sent
        self._keeps_display_text |= record.display_content is not None
        return parts

    def _follows_block(self, record: Record, sent: str) -> bool:
        if self._blocked is None:
            return False
        (reason, blocked_at), time = self._blocked, parse_time(record.timestamp)
        return sent == reason or bool(time and blocked_at and time - blocked_at < _AT_ONCE)

    def _repeats(self, record: Record, typed: str, sent: str) -> bool:
        blocks = blocks_of(record.content)
        if record.display_content is None:  # a prompt that a hook added to would have had one
            return self._keeps_display_text and len(blocks) > 1 and _is_hook_output(blocks[-1])
        may_expand = typed.startswith("/") or "@" in typed
        return typed == self._last_typed and not may_expand and sent not in (typed, self._last_sent)


def user_parts(record: Record, *, in_subagent: bool) -> list[Part]:
    """The parts of a `user` message. Tool results that it repeats give none."""
    blocks = blocks_of(record.content)
    text = text_in(blocks)
    if text.startswith(_STEERING) and not in_subagent and (hint := unwrap(text, "user_input")):
        return [Words(hint.inside), Injected("provider_meta", hint.outside)]
    if any(block.function_response for block in blocks):
        return []
    if (displayed := text_in(blocks_of(record.display_content))) and not text.startswith(_RETRIES):
        return prompt_parts(blocks, displayed)
    if text.lstrip().startswith(_SUMMARY):
        return [Compaction(), Injected("compaction_summary", text)]
    if in_subagent:
        texts = (block.text for block in blocks if block.text)
        return [Injected(_kind_of(text) or "delegated_task", text) for text in texts]
    hooks = [block for block in blocks if _is_hook_output(block)]
    rest = [block for block in blocks if not _is_hook_output(block)]
    kind = _kind_of(without_hook_output(text_in(rest)))
    parts = [Injected(kind, text_in(rest))] if kind else prompt_parts(rest, None)
    return [*parts, *(Injected("hook_output", block.text or "") for block in hooks)]


def _kind_of(text: str) -> str | None:
    return lookup_prefix(_OPENINGS, text.lstrip())


def _is_hook_output(block: Block) -> bool:
    text = (block.text or "").strip()
    return bool(text) and not without_hook_output(text)
