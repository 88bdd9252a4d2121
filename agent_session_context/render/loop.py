"""The view of `loop`: two tables in Markdown, and in text three lanes, YOU, HARNESS and MODEL.

In the lanes a call and its result share a row. Repeats are grouped, a long turn is folded into one
row for each tool, and only the ends of a very long session are drawn. Each row starts with the
reference of the first thing that it stands for.
"""

from collections import defaultdict
from collections.abc import Iterable, Iterator
from dataclasses import dataclass, field, replace
from itertools import groupby
from typing import Literal

from agent_session_context.model.loop import HANDED_OVER, Loop, PartSize, RoundTrip, ToolCall
from agent_session_context.model.references import SourceRef
from agent_session_context.render import json
from agent_session_context.render.blocks import MARKDOWN, TextWriter, writer_for
from agent_session_context.render.labels import machine_label
from agent_session_context.render.page import STATUS_STYLES, Page, Style, clip, pad
from agent_session_context.render.suggestions import Suggestion
from agent_session_context.system.environment import Environment
from agent_session_context.text import wording
from agent_session_context.text.escaping import markdown_text

_FIRST_TURNS = 3
_LAST_TURNS = 17
_LONGEST_TURN = 30
_UNFOLDED_END = 5
_YOU_WIDTH = 17
_LEAST_HARNESS_WIDTH = len("interrupted 52 B")
_WIDEST = 96
_STOPS = {"interrupted": "interrupted", "rate_limit": "rate limit"}
_REASONS = {
    "interrupted": "The person interrupted it.",
    "rate_limit": "It hit a rate limit.",
    "auth_error": "The provider refused the login.",
    "api_error": "The request to the provider failed.",
}

_RowKind = Literal["person", "task", "call", "reply", "context", "event"]


@dataclass(slots=True)
class _Row:
    """One move, or several of the same kind."""

    ref: SourceRef
    kind: _RowKind
    name: str
    bytes: int
    undone: bool
    calls: list[ToolCall] = field(default_factory=list)
    count: int = 1

    @property
    def group_key(self) -> tuple[object, ...]:
        statuses = set(map(_outcome, self.calls))
        own = self.ref if self.kind == "person" else None
        return self.kind, self.name, self.undone, statuses, own


def lines(loop: Loop, format: str, page: Page, env: Environment | None = None) -> Iterator[str]:
    """What `loop` prints. `env` is where the suggested command is to find the session."""
    if format == "json":
        yield from json.document(loop)
    elif format == "jsonl":
        yield from json.lines(loop.round_trips)
    else:
        write = writer_for(format, page)
        yield from write.title("Loop of", loop.session.uid)
        yield from write.facts(_facts(loop))
        yield from _tables(loop) if format == "markdown" else _diagram(loop, page, env)


def _facts(loop: Loop) -> list[tuple[str, str]]:
    """The totals that lead a loop, and how it ends."""
    statuses = ", ".join(wording.tally(map(_outcome, loop.tool_calls)))
    usages = [trip.usage for trip in loop.round_trips if trip.usage]
    tokens = {
        "in": [usage.input for usage in usages],
        "out": [usage.output for usage in usages],
        "cache read": [usage.cache_read for usage in usages],
        "cache write": [usage.cache_creation for usage in usages],
    }
    totals = {name: sum(filter(None, counts)) for name, counts in tokens.items()}
    partial = sum(trip.final is False for trip in loop.round_trips)
    amounts = ", ".join(
        f"{'at least ' if partial and name == 'out' else ''}{total:,} {name}"
        for name, total in totals.items()
        if total
    )
    if amounts and partial:
        amounts += f" ({wording.partial_counts(partial, len(usages))})"
    speakers = ", ".join(wording.tally(trip.speaker for trip in loop.round_trips))
    ending, machine = loop.ending, loop.session.machine
    facts = {
        "Machine": machine and machine_label(machine, loop.session.foreign),
        "Round trips": f"{len(loop.round_trips):,}" + (f" ({speakers})" if speakers else ""),
        "Calls": f"{len(loop.tool_calls):,}" + (f" ({statuses})" if statuses else ""),
        "Models": ", ".join(dict.fromkeys(trip.model for trip in loop.round_trips if trip.model)),
        "Tokens": amounts,
        "Ending": f"{ending.name}. {_REASONS.get(ending.recorded_reason or '', ending.detail)}",
    }
    return [(name, value) for name, value in facts.items() if value]


def _tables(loop: Loop) -> Iterator[str]:
    trips = [
        (
            trip.source_refs[0].short,
            trip.speaker,
            ", ".join(map(_part_cell, trip.parts)) + " (undone)" * trip.undone,
        )
        for trip in loop.round_trips
    ]
    yield from MARKDOWN.table("Round trips", ("Reference", "Speaker", "Parts"), trips)
    calls = [
        (
            call.source_refs[0].short,
            markdown_text(call.name) + " (nested)" * call.nested + " (undone)" * call.undone,
            _outcome(call),
            wording.size(call.input_bytes),
            call.source_refs[-1].short if call.answered else "",
            "" if call.result_bytes is None else wording.size(call.result_bytes),
        )
        for call in loop.tool_calls
    ]
    columns = ("Reference", "Tool", "Status", "Input", "Result", "Output")
    yield from MARKDOWN.table("Calls", columns, calls)
    yield from MARKDOWN.warnings(loop.warnings)


def _part_cell(part: PartSize) -> str:
    words = [part.type, part.name, None if part.bytes is None else wording.size(part.bytes)]
    return markdown_text(" ".join(filter(None, words)))


def _diagram(loop: Loop, page: Page, env: Environment | None) -> Iterator[str]:
    rows = list(_rows(loop))
    turns = list(_turns(rows))
    if not turns:
        return
    lanes = _Lanes(page, max(len(row.ref.short) for row in rows))
    yield from ("", lanes.header())
    hidden = range(_FIRST_TURNS, len(turns) - _LAST_TURNS)
    for position, turn in enumerate(turns):
        if position not in hidden:
            yield lanes.rule()
            for row in _folded(_grouped(_context_gathered(turn))):
                yield from lanes.draw(row)
        elif position == hidden.start:
            calls = sum(len(row.calls) for place in hidden for row in turns[place])
            left_out = (
                f"{wording.counted(len(hidden), 'turn')} with {wording.counted(calls, 'call')}"
            )
            yield lanes.rule()
            yield from page.wrap(f"… {left_out}, from {turn[0].ref.short}", 2, "dim")
    first = next((row for row in rows if row.kind == "person"), rows[0])
    # This view is safe to paste, so the command names no path.
    more = Suggestion("inspect", loop.session.uid, env=env, names_homes=False)
    yield from TextWriter(page).notes([f"A reference opens its row: {more.line(first.ref.short)}"])


def _rows(loop: Loop) -> Iterator[_Row]:
    asked: defaultdict[int, list[ToolCall]] = defaultdict(list)
    for call in loop.tool_calls:
        asked[call.asked_in].append(call)
    for trip in loop.round_trips:
        yield from _message_rows(trip)
        for call in asked.get(trip.index, ()):
            name = f"plan ({call.name})" if call.plan_ref else "└ " * call.nested + call.name
            yield _Row(_ref(call), "call", name, call.input_bytes, call.undone, [call])


def _message_rows(trip: RoundTrip) -> Iterator[_Row]:
    """The rows for what is not a call. Text and thinking on the way to a call get none."""

    def row(kind: _RowKind, name: str, *types: str) -> _Row:
        own = [(part, ref) for part, ref in parts if part.type in types]
        size = sum(part.bytes or 0 for part, _ in own)
        return _Row(own[0][1] if own else parts[0][1], kind, name, size, trip.undone)

    parts = list(zip(trip.parts, trip.source_refs, strict=True))
    types = {part.type for part in trip.parts}
    # One that came with a call has no size, and is drawn as that call.
    plan = next((part for part in trip.parts if part.type == "plan" and part.bytes), None)
    if plan and plan.name == HANDED_OVER:
        yield row("task", "agent's plan", "plan")
    elif plan:
        if (reply := row("reply", "reply", "text")).bytes:
            yield reply
        yield row("reply", "plan", "plan")
    if trip.speaker == "person":
        kind = next((part.name for part in trip.parts if part.type == "text"), None)
        yield row("person", kind or "prompt", "text")
    elif trip.speaker == "event":
        yield row("event", _event_name(trip.parts), "stop", "compaction")
    elif trip.speaker == "model" and not (plan or "tool_use" in types):
        name, part_type = ("reply", "text") if "text" in types else ("thinking", "thinking")
        yield row("reply", name, part_type)
    elif "injected" in types:
        yield row("context", "context", "injected")


def _ref(call: ToolCall) -> SourceRef:
    return call.plan_ref or call.source_refs[0]


def _outcome(call: ToolCall) -> str:
    return wording.outcome(call.status, call.cancelled)


def _event_name(parts: Iterable[PartSize]) -> str:
    stop = next((part.name for part in parts if part.type == "stop"), None)
    return _STOPS.get(stop, stop.replace("_", " ")) if stop else "compaction"


def _turns(rows: Iterable[_Row]) -> Iterator[list[_Row]]:
    """A turn starts at a prompt or a task. What the harness said before the first goes with it."""
    turn: list[_Row] = []
    has_prompt = False
    for row in rows:
        if row.kind == "task" or (row.kind == "person" and row.name in ("prompt", "goal")):
            if has_prompt:
                yield turn
                turn = []
            has_prompt = True
        turn.append(row)
    if turn:
        yield turn


def _context_gathered(rows: list[_Row]) -> list[_Row]:
    """All of a turn's injected context in one row, so that it does not break up runs of calls."""
    context = [row for row in rows if row.kind == "context"]
    kept = (row for row in rows if row.kind != "context" or row is context[0])
    return [_joined(context) if row.kind == "context" else row for row in kept]


def _grouped(rows: list[_Row]) -> list[_Row]:
    return [_joined(list(same)) for _, same in groupby(rows, key=lambda row: row.group_key)]


def _folded(rows: list[_Row]) -> list[_Row]:
    if len(rows) <= _LONGEST_TURN:
        return rows
    kinds: defaultdict[tuple[str, str], list[_Row]] = defaultdict(list)
    for row in rows[:-_UNFOLDED_END]:
        kinds[row.kind, row.name].append(row)
    return [*map(_joined, kinds.values()), *rows[-_UNFOLDED_END:]]


def _joined(rows: list[_Row]) -> _Row:
    return replace(
        rows[0],
        bytes=sum(row.bytes for row in rows),
        calls=[call for row in rows for call in row.calls],
        count=sum(row.count for row in rows),
    )


class _Lanes:
    """Draws rows. Arrows lie in the gaps between the lanes."""

    def __init__(self, page: Page, ref_width: int) -> None:
        self._page, self._ref_width = page, ref_width
        self._width = min(page.width, _WIDEST)
        room = self._width - ref_width - _YOU_WIDTH - 10
        self._harness_width = max(_LEAST_HARNESS_WIDTH, room * 2 // 5)
        self._model_width = max(12, room - self._harness_width)

    def header(self) -> str:
        return self._page.paint(self._line("REF", "YOU", "", "HARNESS", "", "MODEL"), "bold")

    def rule(self) -> str:
        return self._page.paint("─" * self._width, "dim")

    def draw(self, row: _Row) -> Iterator[str]:
        paint, ref = self._page.paint, row.ref.short
        if row.kind == "person":
            you = paint(_label(row, _YOU_WIDTH), "cyan")
            note = paint("(undone)", "yellow") if row.undone else ""
            yield self._line(ref, you, "─▶", note, "", "")
        elif row.kind in ("context", "task"):
            style: Style = "dim" if row.kind == "context" else "magenta"
            context = paint(_label(row, self._harness_width), style)
            yield self._line(ref, "", "", context, "─▶", "")
        elif row.kind == "event":
            event = paint(f"! {row.name}" + (f" ×{row.count:,}" if row.count > 1 else ""), "yellow")
            yield self._line(ref, "", "", event, "", "")
        elif row.kind == "reply":
            through = paint("─" * self._harness_width, "dim")
            reply = paint(_label(row, self._model_width), "magenta")
            yield self._line(ref, "", "◀─", through, "──", reply)
        else:
            arrow, label = "◀▶" if row.calls[0].answered else "◀─", _label(row, self._model_width)
            for first, outcome in self._outcomes(row.calls):
                yield self._line(_ref(first).short, "", "", outcome, arrow, label)
                arrow = label = ""

    def _outcomes(self, calls: list[ToolCall]) -> Iterator[tuple[ToolCall, str]]:
        """For each outcome, the first call that had it, and their count and size."""
        by_status: defaultdict[str, list[ToolCall]] = defaultdict(list)
        for call in calls:
            by_status[_outcome(call)].append(call)
        for status, alike in by_status.items():
            known = [call.result_bytes for call in alike if call.result_bytes is not None]
            words = status + (f" ×{len(alike):,}" if len(calls) > 1 else "")
            style: Style = STATUS_STYLES[status]
            size = f" {wording.size(sum(known))}" if known else ""
            yield alike[0], self._page.paint(words, style) + self._page.paint(size, "dim")

    def _line(self, ref: str, you: str, left: str, harness: str, right: str, model: str) -> str:
        paint = self._page.paint
        cells = [
            pad(paint(ref, "dim"), self._ref_width, ">") + " ",
            pad(you, _YOU_WIDTH),
            pad(paint(left, "dim"), 2),
            pad(harness, self._harness_width),
            pad(paint(right, "dim"), 2),
            model,
        ]
        return " ".join(cells).rstrip()


def _label(row: _Row, width: int) -> str:
    amount = (f" ×{row.count:,}" if row.count > 1 else "") + f" {wording.size(row.bytes)}"
    return clip(row.name, max(4, width - len(amount))) + amount
