"""The edits of a call, as a diff for each file."""

from collections.abc import Iterable, Iterator
from difflib import unified_diff
from itertools import groupby, islice

from agent_session_context.features.export.transcript import Diff
from agent_session_context.readers.parsing.edits import Edit, Patch

_MOST_LINES_COMPARED = 2000  # comparing can take quadratic time
_HEADER_LINES = 3
_GAP = "@@"


def diffs_of(edits: Iterable[Edit]) -> Iterator[Diff]:
    """One diff for each run of edits to the same file."""
    for path, group in groupby(edits, key=lambda edit: edit.path):
        text = f"\n{_GAP}\n".join("\n".join(_lines(edit)) for edit in group)
        signs = [line[:1] for line in text.split("\n")]
        yield Diff(path or "", text, signs.count("+"), signs.count("-"))


def _lines(edit: Edit) -> list[str]:
    if isinstance(edit, Patch):
        lines = _split(edit.lines)
        has_header = len(lines) > 1 and lines[0].startswith("--- ") and lines[1].startswith("+++ ")
        return lines[2:] if has_header else lines
    old, new = _split(edit.old), _split(edit.new)
    # Texts can look alike though they differ, as when one masked secret replaces another.
    if old == new or max(len(old), len(new)) > _MOST_LINES_COMPARED:
        return [*(f"-{line}" for line in old), *(f"+{line}" for line in new)]
    # All the context is kept. The line numbers are not, since they count from the excerpt.
    compared = unified_diff(old, new, n=_MOST_LINES_COMPARED, lineterm="")
    return list(islice(compared, _HEADER_LINES, None))


def _split(text: str) -> list[str]:
    return text.removesuffix("\n").split("\n") if text else []
