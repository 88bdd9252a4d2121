"""The files that a session changed and read, newest first."""

from collections.abc import Iterable
from typing import NamedTuple

from agent_session_context.extract.files import file_items
from agent_session_context.features.handoff.record import Record
from agent_session_context.model.references import SourceRef
from agent_session_context.model.session import split_uid
from agent_session_context.model.snapshot import Item, action_of


class Touch(NamedTuple):
    """The last time that a file was changed, or read."""

    place: tuple[int, int]
    """The message and part; for a subagent's edit, the message that started the subagent."""
    path: str
    ref: SourceRef


def touched_files(record: Record, delegated: Iterable[Item]) -> tuple[list[Touch], list[Touch]]:
    """The files that were changed, by subagents too, and those that were only read."""
    drafts = {plan.path for plan in record.plans}
    items = [
        item for item in (*file_items(record.calls, ()), *delegated) if item.label not in drafts
    ]
    found: dict[str, dict[str, Touch]] = {"modified": {}, "read": {}, "referenced": {}}
    touches = [(_touch(record, item), item) for item in items if not item.attributes["undone"]]
    for touch, item in sorted(touches, key=lambda pair: pair[0], reverse=True):
        found[action_of(item)].setdefault(touch.path, touch)
    changed = found["modified"]
    return list(changed.values()), [t for t in found["read"].values() if t.path not in changed]


def _touch(record: Record, item: Item) -> Touch:
    ref = item.source_refs[-1]
    if "subagent" not in item.attributes:
        return Touch((ref.message_index, ref.part_index), item.label, ref)
    last = record.acts[-1].ref.message_index if record.acts else 1
    started = record.capture.spawned.get(split_uid(ref.session_uid)[1], last)
    return Touch((started, 0), item.label, ref)
