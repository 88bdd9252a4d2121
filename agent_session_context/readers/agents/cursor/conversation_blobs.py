"""A conversation's state: a protobuf root that refers to blobs, in the CLI and the desktop alike.

Old roots and dropped messages stay among the blobs, so all reading starts from the latest root.
"""

from collections.abc import Callable, Iterator
from datetime import datetime
from typing import NamedTuple

from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.parsing.tools import path_from_uri

Fetch = Callable[[str], bytes | None]
"""Gives the blob with this hex id, if there is one."""

_ROOT_MESSAGES, _ROOT_TURNS, _ROOT_WORKSPACE, _ROOT_STARTED = 1, 8, 9, 26
_TURN_BY_AGENT = 1
_TURN_PROMPT, _TURN_STEPS = 1, 2
_PROMPT_TEXT, _PROMPT_ID, _PROMPT_TIME, _PROMPT_OTHER_TIME = 1, 2, 25, 26
_STEP_REPLY, _STEP_CALL, _STEP_THINKING = 1, 2, 3
_REPLY_TEXT, _REPLY_START = 1, 2
_CALL_ID, _CALL_START, _CALL_END = 57, 59, 60
_THINKING_START, _THINKING_END = 3, 4

_VARINT, _DELIMITED = 0, 2
_FIXED_SIZES = {1: 8, 5: 4}
_LONGEST_VARINT = 10


class TimedStep(NamedTuple):
    """A reply, a call or a thought, with its times."""

    start: datetime | None = None
    end: datetime | None = None
    reply: str | None = None
    call_id: str | None = None


class Turn(NamedTuple):
    """A prompt as it was typed, and the ids of the steps that followed."""

    text: str
    id: str | None
    at: datetime | None
    step_ids: list[str]


class State:
    """One root. `lost` gathers the ids of the turns and steps that could not be read."""

    def __init__(self, root: bytes, fetch: Fetch) -> None:
        self.fetch = fetch
        self._root = _Fields(root)
        self.damaged = self._root.damaged
        self.message_ids = self._root.references(_ROOT_MESSAGES)
        self.turn_ids = self._root.references(_ROOT_TURNS)
        self.started_at = self._root.time(_ROOT_STARTED)
        uri = self._root.text(_ROOT_WORKSPACE) or ""
        self.workspace = path_from_uri(uri) if uri.startswith("file://") else None
        self.lost: list[str] = []

    def turns(self, *, backwards: bool = False) -> Iterator[Turn]:
        """The turns that a prompt began."""
        for turn_id in reversed(self.turn_ids) if backwards else self.turn_ids:
            turn = self._message(turn_id).inner(_TURN_BY_AGENT)
            if turn and (prompt_ids := turn.references(_TURN_PROMPT)):
                prompt = self._message(prompt_ids[0])
                yield Turn(
                    prompt.text(_PROMPT_TEXT) or "",
                    prompt.text(_PROMPT_ID),
                    prompt.time(_PROMPT_TIME) or prompt.time(_PROMPT_OTHER_TIME),
                    turn.references(_TURN_STEPS),
                )

    def step(self, step_id: str) -> TimedStep:
        """A step; a blank one if it is lost or of a kind that we do not know."""
        step = self._message(step_id)
        if reply := step.inner(_STEP_REPLY):
            return TimedStep(reply.time(_REPLY_START), reply=reply.text(_REPLY_TEXT))
        if call := step.inner(_STEP_CALL):
            return TimedStep(
                call.time(_CALL_START), call.time(_CALL_END), call_id=call.text(_CALL_ID)
            )
        thought = step.inner(_STEP_THINKING) or _Fields()
        return TimedStep(thought.time(_THINKING_START), thought.time(_THINKING_END))

    def last_time(self) -> datetime | None:
        """The time of the last step that has one, else of the last prompt."""
        for turn in self.turns(backwards=True):
            steps = map(self.step, reversed(turn.step_ids))
            if moment := next(filter(None, (step.end or step.start for step in steps)), turn.at):
                return moment
        return None

    def visit_all(self) -> None:
        """Fetch every blob that reading would, for a `fetch` that keeps them."""
        step_ids = [step_id for turn in self.turns() for step_id in turn.step_ids]
        for blob_id in (*self.message_ids, *step_ids):
            self.fetch(blob_id)

    def _message(self, blob_id: str) -> "_Fields":
        data = self.fetch(blob_id)
        fields = _Fields(data or b"")
        if data is None or fields.damaged:
            self.lost.append(blob_id)
        return fields


class _Fields:
    """One protobuf message, read by field number with no schema.

    A field that is absent, or of another type, reads as None.
    """

    def __init__(self, data: bytes = b"") -> None:
        self._values: dict[int, list[int | bytes]] = {}
        self.damaged = False
        """Whether the bytes stopped making sense. The fields before that point are kept."""
        try:
            self._parse(data)
        except ValueError:
            self.damaged = True

    def references(self, number: int) -> list[str]:
        """The blob ids in a repeated field."""
        return [value.hex() for value in self._values.get(number, ()) if isinstance(value, bytes)]

    def inner(self, number: int) -> "_Fields | None":
        """An inline message."""
        value = self._last(number)
        return _Fields(value) if isinstance(value, bytes) else None

    def text(self, number: int) -> str | None:
        """A string."""
        value = self._last(number)
        return value.decode("utf-8", "replace") if isinstance(value, bytes) else None

    def time(self, number: int) -> datetime | None:
        """A time in epoch milliseconds."""
        return parse_time(self._last(number))

    def _last(self, number: int) -> int | bytes | None:
        return self._values[number][-1] if number in self._values else None

    def _parse(self, data: bytes) -> None:
        position = 0
        while position < len(data):
            key, position = _varint(data, position)
            number, wire_type = key >> 3, key & 7
            if wire_type == _VARINT:
                value, position = _varint(data, position)
                self._values.setdefault(number, []).append(value)
                continue
            size = _FIXED_SIZES.get(wire_type)
            if wire_type == _DELIMITED:
                size, position = _varint(data, position)
            if size is None or position + size > len(data):
                raise ValueError
            if wire_type == _DELIMITED:
                self._values.setdefault(number, []).append(data[position : position + size])
            position += size


def _varint(data: bytes, position: int) -> tuple[int, int]:
    value = 0
    for count, byte in enumerate(data[position : position + _LONGEST_VARINT]):
        value |= (byte & 0x7F) << 7 * count
        if byte < 0x80:
            return value, position + count + 1
    raise ValueError
