"""The files that a session's calls touched."""

import re
from collections.abc import Container, Iterable, Iterator

from agent_session_context.extract.calls import Paired
from agent_session_context.model.references import SourceRef
from agent_session_context.model.snapshot import Item

_WEAKEST_FIRST = ("referenced", "read", "modified")
_DOCUMENT = re.compile(
    r"(?:\.(?:md|mdx|markdown|txt|rst|adoc|org|tex|pdf|docx?|odt|rtf)"
    r"|(?:^|[\\/])(?:readme|changelog|licen[cs]e|notice|contributing|authors|todo))$",
    re.IGNORECASE,
)
_NOT_PROSE = re.compile(r"(?:requirements|constraints|CMakeLists)[^\\/]*\.txt$")


def file_items(calls: Iterable[Paired], undone: Container[int]) -> list[Item]:
    """One item for each file, for the strongest thing done to it, citing the calls that did it.

    A file counts as undone only if every one of those calls was taken back.
    """
    strongest: dict[str, tuple[tuple[int, bool], list[SourceRef]]] = {}
    for call in calls:
        for path, action in _touches(call):
            rank = (_WEAKEST_FIRST.index(action), not call.is_undone(undone))
            if path not in strongest or rank > strongest[path][0]:
                strongest[path] = (rank, [call.ref])
            elif rank == strongest[path][0]:
                strongest[path][1].append(call.ref)
    items = []
    for path, ((strength, stands), refs) in strongest.items():
        attributes = {"action": _WEAKEST_FIRST[strength], "undone": not stands}
        items.append(Item("file", path, None, "observed", tuple(refs), attributes))
    return items


def is_document(path: str) -> bool:
    """Whether a file's name says that it is prose."""
    return bool(_DOCUMENT.search(path)) and not _NOT_PROSE.search(path)


def _touches(call: Paired) -> Iterator[tuple[str, str]]:
    worked = call.status == "ok"
    for path in call.edits:
        yield path, "modified" if worked else "referenced"
    for path in call.paths:
        yield path, "read" if worked and call.tool_class != "file_search" else "referenced"
