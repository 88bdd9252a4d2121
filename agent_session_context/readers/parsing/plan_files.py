"""Follows the text of a file in which an agent keeps its plan, through the calls that write it.

The file itself holds only the last version, and may be gone.
"""

import re
from collections.abc import Iterator

from agent_session_context.model.messages import Call
from agent_session_context.readers.parsing.edits import Edit, Replacement, edits_of

_HUNK_START = re.compile(r"^@@.*\n?", re.MULTILINE)


def text_after(call: Call, name: str, text: str | None) -> str | None:
    """The text of the file with this name after a successful call. None if it is not known."""
    for edit in edits_of(call)[0]:
        if file_name(edit.path or "") == name:
            for old, new in _replacements(edit):
                if not old:
                    text = new
                else:
                    text = text.replace(old, new, 1) if text and old in text else None
    return text


def file_name(path: str) -> str:
    """The last part of a path that was recorded on any system."""
    return path.replace("\\", "/").rpartition("/")[2]


def _replacements(edit: Edit) -> Iterator[tuple[str, str]]:
    if isinstance(edit, Replacement):
        yield edit.old, edit.new
        return
    is_update = bool(_HUNK_START.search(edit.lines))
    for hunk in filter(None, _HUNK_START.split(edit.lines)):
        lines = [line for line in hunk.splitlines() if not line.startswith("***")]
        old = "\n".join(line[1:] for line in lines if not line.startswith("+"))
        new = "\n".join(line[1:] for line in lines if not line.startswith("-"))
        # An addition with no context does not say where it goes, so it matches nothing.
        yield (old or "\0" if is_update else old), new
