"""The shape of a session: round trips, calls, and how it ends."""

from collections.abc import Container
from datetime import datetime

import msgspec

from agent_session_context.extract.calls import CallLog, Paired
from agent_session_context.extract.names import safe_name
from agent_session_context.model.events import Response, Usage
from agent_session_context.model.loop import (
    HANDED_OVER,
    Ending,
    EndingName,
    PartSize,
    RoundTrip,
    Speaker,
    ToolCall,
)
from agent_session_context.model.messages import (
    Call,
    Compaction,
    Injected,
    Message,
    Opaque,
    Part,
    Plan,
    Reply,
    Result,
    Role,
    Stop,
    StopReason,
    Thinking,
    Words,
    byte_size,
    text_of,
)
from agent_session_context.model.references import SourceRef

_ENDINGS: dict[EndingName, str] = {
    "answered": "The model replied, and asked for no tool.",
    "stopped_in_the_loop": "The model asked for a tool, and no result follows.",
    "not_a_model_record": "The model has not replied to the last record.",
    "empty": "Nothing was said.",
}
# These, and a script's inner calls, say nothing about how a session ends.
_BOOKKEEPING = (Injected, Compaction, Opaque)


class _Trip(msgspec.Struct, gc=False):
    index: int
    speaker: Speaker
    first_message: int
    recorded: bool
    at: datetime | None
    model: str | None
    roles: tuple[Role, ...]
    parts: list[PartSize] = msgspec.field(default_factory=list)
    refs: list[SourceRef] = msgspec.field(default_factory=list)
    usage: Usage | None = None
    final: bool | None = None


class LoopLog:
    """Groups messages into round trips."""

    def __init__(self, uid: str) -> None:
        self._uid = uid
        self._calls = CallLog(uid, keep_text=False)
        self._plans: dict[str, SourceRef] = {}
        """By span, the plan that a call put to the person."""
        self._trips: list[_Trip] = []
        self._trip_of_message: dict[int, int] = {}
        self._by_response: dict[str, _Trip] = {}
        self._counted: dict[str | None, _Trip] = {}
        self._last_model: _Trip | None = None
        self._last_move: _Trip | None = None
        self._stop: StopReason | None = None

    def add(self, message: Message) -> None:
        """Take one message."""
        pairs = {id(part): paired for part, paired in self._calls.add(message)}
        sizes = self._sizes(message, pairs)
        if not sizes:
            return
        trip = self._trip_for(message)
        for size, ref in sizes:
            trip.parts.append(size)
            trip.refs.append(ref)
        if pairs:
            self._trip_of_message[message.index] = trip.index
        for part in message.parts:
            if type(part) not in _BOOKKEEPING:
                if not (type(part) is Call and part.nested):
                    self._last_move = trip
                    final = part if type(part) is Stop else message.parts[-1]
                    self._stop = final.reason if type(final) is Stop else None
                break

    def add_response(self, response: Response) -> None:
        """Take a response's usage. One that names no round trip is for the model's latest."""
        trip = self._by_response.get(response.id or "") or self._counted.get(response.id)
        if trip is None and self._last_model and self._last_model.usage is None:
            trip = self._last_model
            if response.id:
                self._counted[response.id] = trip
        if trip is not None:
            if response.usage:
                trip.usage, trip.final = response.usage, response.final
            trip.model = trip.model or response.model

    def round_trips(self, undone: Container[int]) -> tuple[RoundTrip, ...]:
        """All round trips, in order."""
        return tuple(
            RoundTrip(
                trip.index,
                trip.speaker,
                trip.recorded,
                trip.roles,
                trip.at,
                safe_name(trip.model),
                trip.usage,
                tuple(trip.parts),
                trip.first_message in undone,
                tuple(trip.refs),
                trip.final,
            )
            for trip in self._trips
        )

    def tool_calls(self, undone: Container[int]) -> tuple[ToolCall, ...]:
        """All calls, in the order in which they were asked for."""
        calls = [self._tool_call(paired, undone) for paired in self._calls.calls]
        return tuple(sorted(calls, key=lambda call: call.asked_in))

    def ending(self) -> Ending:
        """How the record stops, bookkeeping aside."""
        last = self._last_move
        name: EndingName
        if last is None:
            name = "empty"
        elif last.speaker != "model":
            name = "not_a_model_record"
        elif last.parts[-1].type == "tool_use" or self._awaits_a_result(last):
            name = "stopped_in_the_loop"
        elif last.parts[-1].type in ("tool_result", "stop"):  # a whole turn may be one record
            name = "not_a_model_record"
        else:
            name = "answered"
        return Ending(name, _ENDINGS[name], recorded_reason=self._stop)

    def _sizes(
        self, message: Message, pairs: dict[int, Paired]
    ) -> list[tuple[PartSize, SourceRef]]:
        sizes: list[tuple[PartSize, SourceRef]] = []
        for position, part in enumerate(message.parts, 1):
            paired = pairs.get(id(part))
            if paired is None:
                ref = SourceRef(self._uid, message.index, position)
                if type(part) is Plan and (call := self._calls.of_plan(part)):
                    self._plans[call.span] = ref
                    # The call or result has its bytes, and stays last: it says how a move ends.
                    sizes.insert(0, (PartSize("plan", call.name, None), ref))
                else:
                    sizes.append((_size(part), ref))
            elif type(part) is Call:
                sizes.append((PartSize("tool_use", paired.name, paired.input_bytes), paired.ref))
            elif (answer := paired.result_ref) and answer.message_index == message.index:
                # A result that only revises an earlier one, or says "not yet", is nobody's move.
                sizes.append((PartSize("tool_result", paired.name, paired.result_bytes), answer))
        return sizes

    def _awaits_a_result(self, trip: _Trip) -> bool:
        return any(
            call.status == "pending" and self._trip_of_message.get(call.asked_index) == trip.index
            for call in self._calls.calls
        )

    def _trip_for(self, message: Message) -> _Trip:
        key = message.response_id
        if key is not None and key in self._by_response:
            return self._by_response[key]
        speaker = _speaker(message)
        if key is None and speaker == "model" and self._is_model_still_speaking():
            return self._trips[-1]
        index, roles = len(self._trips) + 1, (message.role,)
        trip = _Trip(index, speaker, message.index, bool(key), message.at, message.model, roles)
        self._trips.append(trip)
        if key is not None:
            self._by_response[key] = trip
        if speaker == "model":
            self._last_model = trip
        return trip

    def _is_model_still_speaking(self) -> bool:
        """Where the store groups nothing, the model's records run on until usage or an answer."""
        last = self._trips[-1] if self._trips else None
        if last is None or last is not self._last_model or last.recorded or last.usage:
            return False
        return last.parts[-1].type != "tool_result"

    def _tool_call(self, paired: Paired, undone: Container[int]) -> ToolCall:
        trips = self._trip_of_message
        answer = paired.result_ref
        return ToolCall(
            paired.name,
            paired.call_id,
            paired.input_bytes,
            paired.result_bytes,
            trips.get(paired.asked_index) or trips[paired.ref.message_index],
            trips[answer.message_index] if answer else None,
            answer is not None,
            paired.status,
            paired.span,
            paired.refs,
            paired.nested,
            paired.is_undone(undone),
            paired.cancelled,
            self._plans.get(paired.span),
        )


def _speaker(message: Message) -> Speaker:
    if message.role == "assistant":
        return "model"
    kinds = set(map(type, message.parts))
    if Words in kinds:
        return "person"
    if Stop in kinds or Compaction in kinds:
        return "event"
    return "unknown" if kinds == {Opaque} else "harness"


def _size(part: Part) -> PartSize:
    """The size of a part that belongs to no known call."""
    match part:
        case Thinking():
            return PartSize("thinking", None, byte_size(part.text))
        case Reply():
            return PartSize("text", None, byte_size(part.text))
        case Plan():
            return PartSize("plan", HANDED_OVER if part.handed_over else None, byte_size(part.text))
        case Injected():
            return PartSize("injected", safe_name(part.kind), byte_size(part.text))
        case Words():
            kind = None if part.kind == "message" else part.kind
            return PartSize("text", kind, byte_size(part.text))
        case Stop():
            return PartSize("stop", part.reason, None)
        case Compaction():
            return PartSize("compaction", part.trigger, None)
        case Opaque():
            return PartSize(part.kind, None, part.size)
        case Call() | Result():
            return PartSize("tool_result", None, byte_size(text_of(part)))
