"""The files that a session's calls touched."""

import re
from collections.abc import Container, Iterable, Iterator

from agent_session_context.model.snapshot import Evidence, Item
from agent_session_context.model.steps import PairedCall

_WEAKEST_FIRST = ("referenced", "read", "modified")
_DOCUMENT = re.compile(
    r"(?:\.(?:md|mdx|markdown|txt|rst|adoc|org|tex|pdf|docx?|odt|rtf)"
    r"|(?:^|[\\/])(?:readme|changelog|licen[cs]e|notice|contributing|authors|todo))$",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(r"(?:requirements|constraints|CMakeLists)[^\\/]*\.txt$")


def file_items(calls: Iterable[PairedCall], undone: Container[int]) -> list[Item]:
    """One item for each file, for the strongest thing done to it, citing the calls that did it.

    A file counts as undone only if every one of those calls was taken back. If only shell
    commands changed it, it is `shell_modified`, since `modified` promises a recorded edit.
    """
    strongest: dict[str, tuple[tuple[int, bool], list[PairedCall]]] = {}
    for call in calls:
        for path, action in _touches(call):
            rank = (_WEAKEST_FIRST.index(action), not call.is_undone(undone))
            if path not in strongest or rank > strongest[path][0]:
                strongest[path] = (rank, [call])
            elif rank == strongest[path][0]:
                strongest[path][1].append(call)
    items = []
    for path, ((strength, stands), touching) in strongest.items():
        is_inferred = all(path in call.inferred_edits for call in touching)
        action = "shell_modified" if is_inferred else _WEAKEST_FIRST[strength]
        attributes = {"action": action, "undone": not stands}
        evidence: Evidence = "inferred" if is_inferred else "observed"
        refs = tuple(call.ref for call in touching)
        items.append(Item("file", path, None, evidence, refs, attributes))
    return items


def is_document(path: str) -> bool:
    """Whether a file's name says that it is prose."""
    return bool(_DOCUMENT.search(path)) and not _NOT_PROSE.search(path)


def _touches(call: PairedCall) -> Iterator[tuple[str, str]]:
    worked = call.status == "ok"
    for path in call.edits:
        yield path, "modified" if worked else "referenced"
    for path in call.inferred_edits:
        yield path, "modified"
    for path in call.paths:
        yield path, "read" if worked and call.tool_class != "file_search" else "referenced"
