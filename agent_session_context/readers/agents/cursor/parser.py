"""Parses a decoded conversation: its JSON messages, with times from its turn records."""

from collections import Counter, defaultdict, deque
from collections.abc import Iterator, Sequence
from datetime import datetime
from itertools import count

from msgspec.structs import replace

from agent_session_context.model.events import Event, Problem, ProblemCode, Unrecognised
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Opaque,
    Part,
    Reply,
    Result,
    Thinking,
    ToolClass,
)
from agent_session_context.readers.agents.cursor.calls import Calls, plans_in, stored_result
from agent_session_context.readers.agents.cursor.conversation_blobs import State, TimedStep, Turn
from agent_session_context.readers.agents.cursor.prompts import (
    QUERY,
    Prompts,
    queries_in,
    stated_time,
)
from agent_session_context.readers.agents.cursor.records import STORED, Block, Stored

_THOUGHTS = ("reasoning", "redacted-reasoning")
_MODEL_BLOCKS = ("text", "tool-call", *_THOUGHTS)


class Conversation:
    """Reads one state, once."""

    def __init__(self, state: State, calls: Calls, prompts: Prompts) -> None:
        self._state = state
        self._calls = calls
        self._prompts = prompts
        self._turns = deque(state.turns())
        self._index = _PromptIndex(state)
        self._numbers = count(1)
        self._call_steps: dict[str | None, deque[TimedStep]] = defaultdict(deque)
        self._reply_times: dict[int, deque[datetime | None]] = defaultdict(deque)
        """By the hash of the reply's text, which is all that joins it to its step."""
        self._waiting: dict[str | None, tuple[ToolClass | None, TimedStep]] = {}
        self._keys: Counter[str] = Counter()
        self._compaction_told = self._was_compacted = False
        self._has_gap = False
        """Whether a message since the last prompt could not be read."""

    def events(self) -> Iterator[Event]:
        """All the events."""
        if self._state.damaged:
            yield Problem("cut_file", "the conversation's root")
        for turn in self._turns:
            self._note_times(turn)
        earlier = self._index.turns_before(self._turns)
        yield from self._compacted_turns(earlier, marked=self._index.is_whole)
        for blob_id in self._state.message_ids:
            yield from self._stored(blob_id)
        for turn in self._turns:  # typed, but not yet sent to the model
            yield from self._prompt_of(turn)
        if self._was_compacted:
            yield Problem("compacted_history", "the turns before a compaction")
        for blob_id in dict.fromkeys(self._state.lost):
            yield Problem("malformed_record", f"blob {blob_id[:12]}")

    def _stored(self, blob_id: str) -> Iterator[Event]:
        lost: list[ProblemCode] = []
        stored = STORED.decode(self._state.fetch(blob_id) or b"", lost)
        if stored is None or stored.content is None:
            self._has_gap = True
            code: ProblemCode = "malformed_record" if stored is None else "unexpected_record"
            yield Problem(code, f"message {next(self._numbers)}")
            return
        if (query := _query_of(stored)) is not None:
            if not self._has_gap:  # the turns passed over were dropped, and not merely unreadable
                yield from self._compacted_turns(self._place_of(query) or 0, marked=True)
            self._has_gap = False
        index = next(self._numbers)
        event = self._message(index, stored, stored.id or blob_id)
        self._has_gap = self._has_gap or bool(lost) or isinstance(event, Unrecognised)
        yield event
        yield from (Problem(code, f"message {index}") for code in lost)
        for block in _blocks_in(stored) if stored.role == "assistant" else ():
            if block.type not in _MODEL_BLOCKS and (block.text or block.tool_name):
                yield Unrecognised(f"block:{block.type}", f"message {index}")

    def _compacted_turns(self, count: int, *, marked: bool) -> Iterator[Message]:
        """Compaction drops JSON messages but not turns, which keep the prompts and replies."""
        earlier = [self._turns.popleft() for _ in range(count)]
        for turn in earlier:
            yield from self._prompt_of(turn)
            for step in map(self._state.step, turn.step_ids):
                unread = self._reply_times.get(hash(step.reply))
                if step.reply and unread and hash(step.reply) not in self._index.leading_replies:
                    unread.popleft()
                    reply = (Reply(step.reply),)
                    yield Message(next(self._numbers), "assistant", reply, step.start)
        if marked and any(turn.step_ids for turn in earlier):
            is_told, self._was_compacted = self._was_compacted, True
            if self._state.message_ids and not is_told:
                self._compaction_told = True
                yield Message(next(self._numbers), "system", (Compaction(),))

    def _prompt_of(self, turn: Turn) -> Iterator[Message]:
        if turn.text.strip():
            prompt = self._prompts.typed(turn.text)
            yield Message(next(self._numbers), "user", (prompt,), turn.at, turn.id)

    def _note_times(self, turn: Turn) -> None:
        for step in map(self._state.step, turn.step_ids):
            if step.call_id:
                self._call_steps[step.call_id].append(step)
            elif step.reply:
                self._reply_times[hash(step.reply)].append(step.start)

    def _message(self, index: int, stored: Stored, key: str) -> Event:
        content = stored.content or []
        blocks = [Block("text", content)] if isinstance(content, str) else content
        text = "\n".join(block.text for block in blocks if block.text)
        if stored.options.is_summary:
            told, self._compaction_told = self._compaction_told, False
            self._was_compacted = True
            summary = Injected("compaction_summary", text)
            return Message(index, "user", (summary,) if told else (summary, Compaction()))
        match stored.role:
            case "system":
                return Message(index, "system", (Injected("instructions", text),))
            case "user" if isinstance(content, str):
                return Message(index, "user", (Injected("provider_meta", text),))
            case "user":
                return self._user(index, blocks)
            case "assistant":
                return self._assistant(index, blocks, key)
            case "tool":
                return self._tool(index, blocks, stored)
        return Unrecognised(stored.role or "", f"message {index}" if content else None)

    def _user(self, index: int, blocks: list[Block]) -> Message:
        parts = self._prompts.parts(blocks)
        if not (queries := queries_in(blocks)):
            return Message(index, "user", tuple(parts))
        turn = self._turn_of(queries[0])
        at = (turn.at if turn else None) or stated_time(blocks)
        return Message(index, "user", (*parts, *self._give_up()), at, turn.id if turn else None)

    def _place_of(self, query: str) -> int | None:
        matches = (place for place, turn in enumerate(self._turns) if turn.text.strip() == query)
        return next(matches, None)

    def _turn_of(self, query: str) -> Turn | None:
        """Prompts join by order. Their text keeps one that is lost from shifting the rest."""
        place = self._place_of(query)
        if place is None and (
            not self._turns or self._turns[0].text.strip() in self._index.queries
        ):
            return None
        for _ in range(place or 0):
            self._turns.popleft()
        return self._turns.popleft()

    def _assistant(self, index: int, blocks: list[Block], key: str) -> Message:
        self._keys[key] += 1
        key = key if self._keys[key] == 1 else f"{key}#{self._keys[key]}"
        unanswered = self._give_up()
        parts: list[Part] = []
        times: list[datetime | None] = []
        for position, block in enumerate(blocks, 1):
            if block.type == "tool-call":
                parts.append(call := self._call(block, block.call_id or f"{key}.{position}"))
                times.append(call.started_at)
            elif block.type == "text":
                parts.append(Reply(block.text or ""))
                known = self._reply_times.get(hash(block.text))
                times.append(known.popleft() if known else None)
            else:
                is_thought = block.type in _THOUGHTS
                parts.append(Thinking(block.text or "") if is_thought else Opaque("other"))
        at = min(filter(None, times), default=None)
        return Message(index, "assistant", (*parts, *unanswered, *plans_in(parts)), at, key, key)

    def _call(self, block: Block, call_id: str) -> Call:
        steps = self._call_steps.get(call_id)
        step = steps.popleft() if steps else TimedStep()
        call = self._calls.call(call_id, block.tool_name, block.args)
        self._waiting[call_id] = call.tool_class, step
        return replace(call, started_at=step.start)

    def _tool(self, index: int, blocks: list[Block], stored: Stored) -> Message:
        outcome = stored.options.high_level_tool_call_result
        output = (outcome.output if outcome else None) or {}
        parts: list[Part] = []
        at = None
        for block in blocks:
            if block.type == "tool-result":
                call_id = block.call_id or stored.id or next(iter(self._waiting), None)
                tool_class, step = self._waiting.pop(call_id, (None, TimedStep()))
                parts.append(stored_result(call_id, block.result, output, tool_class))
                at = step.end or at
            else:
                parts.append(Opaque("other"))
        return Message(index, "tool", tuple(parts), at)

    def _give_up(self) -> list[Result]:
        """The conversation has gone on without these calls' results."""
        waiting, self._waiting = self._waiting, {}
        return [Result(call_id, "unknown") for call_id in waiting]


class _PromptIndex:
    """The prompts that the JSON messages still hold, which show what compaction dropped."""

    def __init__(self, state: State) -> None:
        self.queries: list[str] = []
        self.leading_replies: set[int] = set()
        """The hashes of the replies before the first prompt: the end of a turn that was cut."""
        self.is_whole = True
        """False if a message before the first prompt is damaged, and so may have been one."""
        for data in map(state.fetch, state.message_ids):
            if self.queries and QUERY.encode() not in (data or b""):
                continue
            stored = STORED.decode(data or b"")
            if stored is None:
                self.is_whole = self.is_whole and bool(self.queries)
            elif stored.role == "assistant" and not self.queries:
                self.leading_replies.update(hash(block.text) for block in _blocks_in(stored))
            elif (query := _query_of(stored)) is not None:
                self.queries.append(query)

    def turns_before(self, turns: Sequence[Turn]) -> int:
        """How many turns precede the first JSON prompt. Any other surplus is a later turn's."""
        surplus = max(0, len(turns) - len(self.queries))
        if not (self.queries and turns):
            return surplus
        starts = (*range(surplus, -1, -1), *range(surplus + 1, len(turns)))
        return next((n for n in starts if turns[n].text.strip() == self.queries[0]), surplus)


def first_prompt(state: State) -> str | None:
    """The first prompt, at the cost of a few blobs."""
    if typed := next((turn.text for turn in state.turns() if turn.text.strip()), None):
        return typed
    messages = (STORED.decode(state.fetch(blob_id) or b"") for blob_id in state.message_ids)
    return next(filter(None, (_query_of(stored) for stored in messages if stored)), None)


def _query_of(stored: Stored) -> str | None:
    """What the person typed, if the message is a prompt."""
    is_prompt = stored.role == "user" and not stored.options.is_summary
    return next(iter(queries_in(_blocks_in(stored))), None) if is_prompt else None


def _blocks_in(stored: Stored) -> list[Block]:
    """The message's blocks; none if its content is plain text."""
    return stored.content if isinstance(stored.content, list) else []
