"""Puts a log's steps in order, since a result can be written before its call."""

from collections import deque
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.events import Problem
from agent_session_context.readers.agents.antigravity.records import ORDINALS, STEPS, Step
from agent_session_context.readers.storage.lines import SMALL_BUFFER, Lines


class Placed(NamedTuple):
    """A step, with its number among the file's records."""

    number: int
    step: Step


def as_written(path: Path) -> Iterator[Placed | Problem]:
    """The steps in the order of the file."""
    lines = Lines(path, STEPS, buffer=SMALL_BUFFER)
    for record in lines:
        yield record if isinstance(record, Problem) else Placed(lines.index, record)
    if lines.unfinished:
        yield lines.unfinished


def in_order(path: Path) -> Iterator[Placed | Problem]:
    """The steps by `step_index`. A first pass finds the order, so only early ones are held."""
    due = deque(_order(path))
    held: dict[int, Placed] = {}
    for record in as_written(path):
        if isinstance(record, Problem):
            yield record
            continue
        held[record.number] = record
        while due and due[0] <= record.number:
            if placed := held.pop(due.popleft(), None):
                yield placed
    yield from held.values()  # written since the first pass


def _order(path: Path) -> list[int]:
    lines = Lines(path, ORDINALS)
    keys, latest = [], 0
    for record in lines:
        if not isinstance(record, Problem):
            latest = latest if record.step_index is None else record.step_index
            keys.append((latest, lines.index))
    return [number for _, number in sorted(keys)]
