"""Rollout files: their names, and the chain of them that makes up a fork or a reverted thread."""

import re
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import NamedTuple

from agent_session_context.model.session import Failure
from agent_session_context.readers.agents.codex.records import DECODER, HistoryBase, Payload, Record
from agent_session_context.readers.storage.folders import FoundFile, NameIndex, walk
from agent_session_context.readers.storage.lines import (
    SMALL_BUFFER,
    Lines,
    first_record,
    is_compressed,
)

FOLDERS = ("sessions", "archived_sessions")
_DEPTH = 3  # year, month, day
_OPENING_RECORDS = 4
_NAME = re.compile(
    r"rollout-(?:\d{4}-\d\d-\d\d(?:T\d\d-\d\d-\d\d)?-)?([^_]+)(?:_(.+))?\.jsonl(?:\.zst)?"
)


class RolloutName(NamedTuple):
    """The ids in a file's name. They differ only after a revert."""

    thread_id: str
    rollout_id: str

    @property
    def is_revert(self) -> bool:
        return self.thread_id != self.rollout_id


class Segment(NamedTuple):
    """A file's part in a thread. Both bounds are exclusive ordinals, and None is no bound."""

    path: Path | None
    """None if the file has gone."""
    end: int | None
    live_end: int | None
    """Records from here to `end` were taken back."""


def parse_name(name: str) -> RolloutName | None:
    """The ids in a rollout's file name, or None if it is not one."""
    found = _NAME.fullmatch(name)
    return RolloutName(found[1], found[2] or found[1]) if found else None


def age_order(path: Path) -> tuple[bool, str, bool]:
    """Sorts a thread's files with the live one last, and a plain copy after a compressed one."""
    name = parse_name(path.name) or RolloutName("", "")
    return name.is_revert, name.rollout_id, not is_compressed(path)


def root_of(path: Path) -> Path | None:
    """The Codex home that a rollout lies in, if it lies in one."""
    return next((up.parent for up in path.parents[: _DEPTH + 1] if up.name in FOLDERS), None)


def find(folders: list[Path], containing: str = "") -> Iterator[FoundFile | Failure]:
    """The rollouts in these folders whose name contains some text."""
    for folder in folders:
        yield from walk(
            "codex", folder, _DEPTH, lambda name: containing in name and _NAME.fullmatch(name)
        )


_BY_ID = NameIndex(lambda name: parse_name(name) or ())


def with_id(folders: list[Path], wanted: str) -> Iterator[Path]:
    """The rollouts in these folders that have this thread id or rollout id."""
    for folder in folders:
        yield from _BY_ID.find(folder, _DEPTH, wanted)


def folders_around(path: Path) -> list[Path]:
    """Where the relatives of a rollout are: its store, or just its folder if it was copied out."""
    root = root_of(path)
    return [root / folder for folder in FOLDERS] if root else [path.parent]


def read_meta(path: Path) -> Payload | None:
    """The file's own `session_meta`."""
    record = first_record(path, DECODER)
    return record.payload if record and record.type == "session_meta" else None


def first_turn(path: Path) -> Payload | None:
    """The event that starts the file's first turn, if it is among the first few records."""
    lines = Lines(path, DECODER, buffer=SMALL_BUFFER)
    for record in islice(lines, _OPENING_RECORDS):
        if isinstance(record, Record) and record.payload and record.payload.type == "task_started":
            return record.payload
    return None


def history(live: Path) -> list[Segment]:
    """The files of the thread whose live file is given, in the order of their numbering.

    What a fork inherited comes first. The thread's own files follow whole, with what a revert
    abandoned, so that no record's number changes when the thread is reverted.
    """
    name, base = parse_name(live.name), _base_of(live)
    if base is None and not (name and name.is_revert):
        return [Segment(live, None, None)]
    relatives = _Relatives(folders_around(live))
    earlier = relatives.of_thread(name.thread_id) if name and name.is_revert else []
    own = [path for path in earlier if age_order(path) < age_order(live)]
    own = [path for path in own if parse_name(path.name) != name] + [live]

    kept = dict(_bases(live, relatives))
    inherited = reversed(list(_bases(own[0], relatives)))
    return [
        *(Segment(path, end, kept.get(path, 0)) for path, end in inherited),
        *(Segment(path, None, kept.get(path, 0)) for path in own[:-1]),
        Segment(live, None, None),
    ]


def missing_bases(live: Path) -> list[str]:
    """The ids of the rollouts that a thread continues, and that have gone."""
    segments = history(live)
    paths = [segment.path for segment in segments if segment.path]
    if len(paths) == len(segments):
        return []
    present = {name.rollout_id for path in paths if (name := parse_name(path.name))}
    bases = filter(None, map(_base_of, paths))
    return [base.thread_id for base in bases if base.thread_id not in present]


def _base_of(path: Path) -> HistoryBase | None:
    meta = read_meta(path)
    return meta.history_base if meta else None


class _Relatives:
    """Finds rollouts by an id in their names, which is far cheaper than listing them all."""

    def __init__(self, folders: list[Path]) -> None:
        self._folders = folders
        self._by_id: dict[str, Path] = {}

    def of_thread(self, thread_id: str) -> list[Path]:
        """A thread's files, oldest first."""
        named = self._look_for(thread_id)
        return [path for name, path in named.items() if name.thread_id == thread_id]

    def rollout(self, rollout_id: str) -> Path | None:
        if rollout_id not in self._by_id:
            self._look_for(rollout_id)
        return self._by_id.get(rollout_id)

    def _look_for(self, wanted: str) -> dict[RolloutName, Path]:
        ordered = sorted(with_id(self._folders, wanted), key=age_order)
        named = {name: path for path in ordered if (name := parse_name(path.name))}
        self._by_id |= {name.rollout_id: path for name, path in named.items()}
        return named


def _bases(path: Path, relatives: _Relatives) -> Iterator[tuple[Path | None, int]]:
    """The files that `path` continues, nearest first, each with where it stops counting."""
    seen, end = {path}, None
    while base := _base_of(path):
        end = min(base.end_ordinal_exclusive, base.end_ordinal_exclusive if end is None else end)
        found = relatives.rollout(base.thread_id)
        if found is None or found in seen:
            yield None, end
            return
        yield found, end
        seen.add(path := found)
