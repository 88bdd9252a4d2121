"""The little YAML that heads a SKILL.md. Agents accept more than a YAML parser does."""

import re

_HEAD = re.compile(r"\s*---[ \t]*\n(.*?)\n---[ \t]*(?:\n|\Z)", re.DOTALL)
_KEY = re.compile(r"\s*([\w-]+):(?:\s+(.*))?")
_BLOCK_MARK = re.compile(r"[|>][-+]?")
_LISTED = re.compile(r"""(?:"[^"]*"|\{[^}]{0,200}+\}|[^,])+""")


def split_front_matter(text: str) -> tuple[dict[str, list[str]], str]:
    """Each key's lines, and the text after them. Keys in a nested mapping count as its own."""
    if not (head := _HEAD.match(text)):
        return {}, text.strip()
    fields: dict[str, list[str]] = {}
    lines: list[str] = []
    text_indent: int | None = None
    for line in head[1].split("\n"):
        indent = len(line) - len(line.lstrip())
        key = _KEY.fullmatch(line.rstrip())
        if key and (text_indent is None or indent <= text_indent):
            value = key[2] or ""
            lines = fields[key[1]] = [value] if value and not _BLOCK_MARK.fullmatch(value) else []
            text_indent = indent if value else None
        elif line.strip() and not line.lstrip().startswith("#"):
            lines.append(line.strip())
    return fields, text[head.end() :].strip()


def as_text(lines: list[str]) -> str:
    """A value that is one string."""
    return _unquoted(" ".join(lines))


def as_list(lines: list[str]) -> list[str]:
    """A value that is a list in either form, or words with commas between them."""
    if lines and lines[0].startswith("- "):
        items = [line.removeprefix("- ") for line in lines]
    else:
        items = _LISTED.findall(as_text(lines).removeprefix("[").removesuffix("]"))
    return [item for item in map(_unquoted, items) if item]


def _unquoted(text: str) -> str:
    text = text.strip()
    is_quoted = len(text) > 1 and text[0] in "\"'" and text[0] not in text[1:-1]
    return text[1:-1] if is_quoted and text[-1] == text[0] else text
