"""The shape of a session: round trips, calls, and how it ends."""

from collections import defaultdict
from collections.abc import Container
from operator import attrgetter

from agent_session_context.capture import Capture
from agent_session_context.extract.redaction import safe_name
from agent_session_context.extract.steps import Steps
from agent_session_context.model.loop import (
    HANDED_OVER,
    Ending,
    EndingName,
    Loop,
    PartSize,
    RoundTrip,
    SessionName,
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
    Stop,
    Thinking,
    Words,
    byte_size,
    text_of,
)
from agent_session_context.model.references import SourceRef
from agent_session_context.model.steps import Move, PairedCall, Step

_ENDINGS: dict[EndingName, str] = {
    "answered": "The model replied, and asked for no tool.",
    "stopped_in_the_loop": "The model asked for a tool, and no result follows.",
    "not_a_model_record": "The model has not replied to the last record.",
    "empty": "Nothing was said.",
}
_usage_of = attrgetter("usage")
# These, and a script's inner calls, say nothing about how a session ends.
_BOOKKEEPING = (Injected, Compaction, Opaque)


def loop_of(capture: Capture) -> Loop:
    """Read a capture for its round trips, which are its moves, with names and sizes only."""
    steps = Steps(capture, effects=False)
    parts: defaultdict[int, list[PartSize]] = defaultdict(list)
    refs: defaultdict[int, list[SourceRef]] = defaultdict(list)
    last: Step | None = None
    counted: Message | None = None
    for step in steps:
        move, part, call = step.move, step.part, step.call
        if move is None:
            continue
        sizes, cited = parts[move.index], refs[move.index]
        if call is None:
            sizes.append(_size(part))
            cited.append(step.ref)
        elif type(part) is Call:
            sizes.append(PartSize("tool_use", call.name, call.input_bytes))
            cited.append(call.ref)
        elif type(part) is Result:
            sizes.append(PartSize("tool_result", call.name, call.result_bytes))
            cited.append(call.result_ref or step.ref)
        else:  # a plan: its call or result has the bytes, and stays last to say how a move ends
            place = len(sizes) - sum(ref.message_index == step.message.index for ref in cited)
            sizes.insert(place, PartSize("plan", call.name, None))
            cited.insert(place, step.ref)
        if step.message is not counted and type(part) not in _BOOKKEEPING:
            counted = step.message
            last = last if call and call.nested and type(part) is Call else step

    session, undone = capture.session, capture.undone
    trips = tuple(_round_trip(m, parts[m.index], refs[m.index], undone) for m in steps.moves)
    calls = sorted(steps.calls, key=lambda call: call.asked_in)
    return Loop(
        SessionName(session.agent, session.id, session.uid, session.machine, session.foreign),
        trips,
        tuple(_tool_call(call, undone) for call in calls),
        _ending(last, trips, calls),
        recorded=bool(trips) and all(trip.recorded for trip in trips),
        warnings=capture.warnings,
        partial=capture.partial,
    )


def _round_trip(
    move: Move, parts: list[PartSize], refs: list[SourceRef], undone: Container[int]
) -> RoundTrip:
    response = next(filter(_usage_of, move.responses), None)
    return RoundTrip(
        move.index,
        move.speaker,
        move.recorded,
        (move.role,),
        move.at,
        safe_name(move.model),
        response.usage if response else None,
        tuple(parts),
        move.first_message in undone,
        tuple(refs),
        response.final if response else None,
    )


def _tool_call(call: PairedCall, undone: Container[int]) -> ToolCall:
    return ToolCall(
        call.name,
        call.call_id,
        call.input_bytes,
        call.result_bytes,
        call.asked_in,
        call.answered_in,
        call.result_ref is not None,
        call.status,
        call.span,
        call.refs,
        call.nested,
        call.is_undone(undone),
        call.cancelled,
        call.plan_ref,
    )


def _ending(last: Step | None, trips: tuple[RoundTrip, ...], calls: list[PairedCall]) -> Ending:
    """How the record stops. `last` is the first step of its last message, bookkeeping aside."""
    if last is None or last.move is None:
        return Ending("empty", _ENDINGS["empty"])
    trip = trips[last.move.index - 1]
    name: EndingName = "answered"
    if trip.speaker != "model":
        name = "not_a_model_record"
    elif trip.parts[-1].type == "tool_use" or any(
        call.status == "pending" and call.asked_in == trip.index for call in calls
    ):
        name = "stopped_in_the_loop"
    elif trip.parts[-1].type in ("tool_result", "stop"):  # a whole turn may be one record
        name = "not_a_model_record"
    final = last.part if type(last.part) is Stop else last.message.parts[-1]
    reason = final.reason if type(final) is Stop else None
    return Ending(name, _ENDINGS[name], recorded_reason=reason)


def _size(part: Part) -> PartSize:
    """The size of a part that belongs to no known call."""
    if type(part) is Reply or type(part) is Thinking:  # most parts; `match` is slow on structs
        return PartSize("text" if type(part) is Reply else "thinking", None, byte_size(part.text))
    match part:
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
        case _:
            return PartSize("tool_result", None, byte_size(text_of(part)))
