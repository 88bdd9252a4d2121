"""Turns the blocks of a Freebuff turn, or of a subagent in it, into parts."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Literal

from agent_session_context.model.events import Unrecognised
from agent_session_context.model.messages import (
    Call,
    Part,
    Plan,
    Reply,
    Result,
    Status,
    Stop,
    Thinking,
    Words,
)
from agent_session_context.readers.agents.freebuff.calls import Outcome, call_of, result_of
from agent_session_context.readers.agents.freebuff.records import Answer, Block
from agent_session_context.readers.parsing.opaque import opaque

_INTERRUPTED = "[response interrupted]"
_DISPLAY_ONLY = ("mode-divider", "agent-list", "html")
_KNOWN = ("tool", "agent", "ask-user", "text", "plan", "image", *_DISPLAY_ONLY)
_AGENT_STATUSES: dict[str | None, Status] = {
    "complete": "ok",
    "failed": "error",
    "cancelled": "interrupted",
    "running": "pending",
}


@dataclass(frozen=True, slots=True)
class Turn:
    """What a turn's blocks are read with."""

    cwd: str | None
    outcomes: Mapping[str | None, Outcome]
    unanswered: Literal["pending", "unknown", "interrupted"]
    """The status of a call with no output, unless the turn itself says that it was stopped."""

    def parts(self, blocks: list[Block]) -> Iterator[Part]:
        """A call is always followed by its result, even a pending one, so that no part moves."""
        stops = (place for place, block in enumerate(blocks) if _says_interrupted(block))
        last_stop = max(stops, default=-1)
        for place, block in enumerate(blocks):
            if block.type == "tool":
                yield call_of(block.tool_call_id, block.tool_name, block.input, self.cwd)
                unanswered: Status = "interrupted" if place < last_stop else self.unanswered
                yield result_of(block, self.outcomes.get(block.tool_call_id), unanswered)
            elif block.type == "agent":
                yield from _delegation(block)
            elif block.type == "ask-user":
                yield from self._question(block)
            elif block.type in ("text", "plan"):
                yield from _text(block)
            elif block.type not in _DISPLAY_ONLY:
                yield opaque(block.type)

    def _question(self, block: Block) -> Iterator[Part]:
        yield call_of(block.tool_call_id, "ask_user", {"questions": block.questions}, self.cwd)
        yield Result(
            block.tool_call_id, "ok" if block.answers or block.skipped else self.unanswered
        )
        yield from (Words(text, "answer") for text in map(_answer, block.answers or ()) if text)


def unknown_blocks(blocks: list[Block], place: str) -> Iterator[Unrecognised]:
    """The blocks that `Turn.parts` cannot read, though they hold text or a call."""
    for block in blocks:
        if block.type not in _KNOWN and (block.content or block.tool_name or block.blocks):
            yield Unrecognised(f"block:{block.type}", place)


def _says_interrupted(block: Block) -> bool:
    return block.type == "text" and (block.content or "").rstrip().endswith(_INTERRUPTED)


def _text(block: Block) -> Iterator[Part]:
    text, stopped = block.content or "", _says_interrupted(block)
    if stopped:
        text = text.rstrip().removesuffix(_INTERRUPTED).rstrip()
    if text and block.type == "plan":
        yield Plan(text)
    elif text:
        yield Thinking(text) if block.text_type == "reasoning" else Reply(text)
    if stopped:
        yield Stop("interrupted", _INTERRUPTED)


def _delegation(block: Block) -> Iterator[Part]:
    given = {"prompt": block.initial_prompt, "params": block.params}
    arguments = {key: value for key, value in given.items() if value is not None}
    yield Call(block.agent_id, block.agent_type or "agent", arguments, "delegate")
    yield Result(
        block.agent_id, _AGENT_STATUSES.get(block.status, "unknown"), block.content or None
    )


def _answer(answer: Answer) -> str:
    chosen = (answer.selected_option, *(answer.selected_options or ()), answer.other_text)
    return ", ".join(filter(None, chosen))
