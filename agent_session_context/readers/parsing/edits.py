"""Extracts file edits from a call's input, in any agent's format, and replays them on a text."""

import re
from collections.abc import Iterator, Mapping
from typing import Any, NamedTuple

from agent_session_context.model.messages import Call

# The keys for the old text and for the new.
_REPLACEMENTS = (
    ("old_string", "new_string"),
    ("old_str", "new_str"),
    ("oldString", "newString"),
    ("oldText", "newText"),
    ("TargetContent", "ReplacementContent"),
    ("old", "new"),
)
_LISTS = ("edits", "replacements", "ReplacementChunks")
_CONTENTS = ("content", "contents", "file_text", "CodeContent", "new_source", "code_edit")
_PATCHES = ("patch", "patchText", "patch_text", "input")
_PATHS = ("file_path", "filePath", "path", "TargetFile", "notebook_path")
_PATCH = re.compile(r"^\*\*\* (?:Add|Update|Delete) File: ", re.MULTILINE)
_PATCH_END = "\n*** End Patch"
_UNIFIED = ("@@", "--- ", "diff --git ")

_HUNK_START = re.compile(r"^@@.*\n?", re.MULTILINE)


class Replacement(NamedTuple):
    """Text that takes the place of other text. `old` is empty for a file written whole."""

    path: str | None
    old: str
    new: str


class Patch(NamedTuple):
    """Lines that already start with `+`, `-`, a space or `@@`."""

    path: str | None
    lines: str


Edit = Replacement | Patch


def edits_of(call: Call) -> tuple[list[Edit], Any]:
    """The edits that a call's input spells out, and the rest of that input."""
    if call.tool_class == "shell":
        return list(_patches(call.command or "")) if call.edits else [], call.input
    if call.tool_class not in ("file_edit", "file_write"):
        return [], call.input
    if not isinstance(call.input, dict):
        edits: list[Edit] = list(_patches(call.input)) if isinstance(call.input, str) else []
        return edits, None if edits else call.input
    path = call.edits[0] if call.edits else _path_in(call.input)
    edits, used = [], set[str]()
    for keys, found in _shapes(call.input, path):
        if found:
            edits += found
            used.update(keys, _PATHS)
    return edits, {key: value for key, value in call.input.items() if key not in used}


def text_after(call: Call, name: str, text: str | None) -> str | None:
    """Apply a successful call's edits to the text of the file `name`. None if it is not known.

    This recovers each version of a plan file: the disk holds only the last, and may hold none.
    """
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


def _shapes(
    arguments: Mapping[str, Any], path: str | None
) -> Iterator[tuple[tuple[str, ...], list[Edit]]]:
    """Each shape's keys, with the edits found under them."""
    for old, new in _REPLACEMENTS:
        if isinstance(arguments.get(old), str) and isinstance(arguments.get(new), str):
            yield (old, new), [Replacement(path, arguments[old], arguments[new])]
    for key, value in arguments.items():
        if key in _CONTENTS and isinstance(value, str):
            yield (key,), [Replacement(path, "", value)]
        elif key in _PATCHES and isinstance(value, str):
            yield (key,), list(_patches(value))
        elif key in _LISTS and isinstance(value, list):
            yield (key,), _listed(value, path)
        elif key == "changes" and isinstance(value, dict):  # Codex, from inside a script
            yield (key,), [_change(name, str(text)) for name, text in value.items()]
        elif key == "operation" and isinstance(value, dict) and "diff" in value:  # Freebuff
            yield (key,), [Patch(_path_in(value) or path, str(value["diff"]))]


def _listed(items: list[Any], path: str | None) -> list[Edit]:
    """All the edits, or none if any item is not understood, so the list is then shown raw."""
    edits: list[Edit] = []
    for item in items:
        pairs = (
            [(item.get(old), item.get(new)) for old, new in _REPLACEMENTS]
            if isinstance(item, dict)
            else []
        )
        texts = [(old, new) for old, new in pairs if isinstance(old, str) and isinstance(new, str)]
        if not texts:
            return []
        edits.append(Replacement(_path_in(item) or path, *texts[0]))
    return edits


def _change(path: str, text: str) -> Edit:
    return Patch(path, text) if text.startswith(_UNIFIED) else Replacement(path, "", text)


def _patches(text: str) -> Iterator[Patch]:
    """The files of an `apply_patch` text."""
    for section in _PATCH.split(text)[1:]:
        path, _, lines = section.partition(_PATCH_END)[0].partition("\n")
        yield Patch(path.strip(), lines or "*** Deleted, or left empty")


def _path_in(arguments: Mapping[str, Any]) -> str | None:
    return next((arguments[key] for key in _PATHS if isinstance(arguments.get(key), str)), None)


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
