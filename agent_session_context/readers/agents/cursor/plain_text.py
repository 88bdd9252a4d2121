"""The oldest transcripts: plain text, read into the records that later ones hold as JSON."""

import io
import re
import textwrap
from collections.abc import Iterator
from pathlib import Path

from agent_session_context.readers.agents.cursor.records import Block, Line, Stored
from agent_session_context.readers.agents.cursor.words import QUERY
from agent_session_context.readers.storage.decoding import embedded_json
from agent_session_context.readers.storage.folders import open_file, read_error

_SPEAKERS = ("user:", "assistant:")
_MARK = re.compile(r"\[(Thinking|Tool call|Tool result)\] ?(.*)")
_ARGUMENT = re.compile(r"^(\w+): ?", re.MULTILINE)


def text_records(path: Path) -> Iterator[tuple[int, Line]]:
    """Each message, with its number."""
    for number, (role, lines) in enumerate(_messages(path), 1):
        blocks = [Block("text", "\n".join(lines).strip())] if role == "user" else _blocks(lines)
        yield number, Line(role, Stored(content=blocks))


def _messages(path: Path) -> Iterator[tuple[str, list[str]]]:
    role, in_query = None, False
    lines: list[str] = []
    for line in _lines(path):
        if line.rstrip() in _SPEAKERS and not in_query:
            if role:
                yield role, lines
            role, lines = line.rstrip()[:-1], []
            continue
        lines.append(line)
        if role == "user":  # a person may paste a transcript, speakers and all
            in_query = (in_query or f"<{QUERY}>" in line) and f"</{QUERY}>" not in line
    if role:
        yield role, lines


def _lines(path: Path) -> Iterator[str]:
    try:
        with io.TextIOWrapper(open_file(path), "utf-8-sig", "replace") as file:
            yield from (line.removesuffix("\n") for line in file)
    except OSError as error:
        raise read_error(path, error) from error


def _blocks(lines: list[str]) -> list[Block]:
    sections: list[tuple[re.Match[str] | None, list[str]]] = [(None, [])]
    for line in lines:
        if mark := _MARK.match(line):
            sections.append((mark, []))
        elif sections[-1][0] and line[:1].strip():  # a block's body is indented
            sections.append((None, [line]))
        else:
            sections[-1][1].append(line)
    bodies = ((mark, textwrap.dedent("\n".join(body)).strip("\n")) for mark, body in sections)
    return [_block(mark, body) for mark, body in bodies if mark or body.strip()]


def _block(mark: re.Match[str] | None, body: str) -> Block:
    if mark is None:
        return Block("text", body)
    if mark[1] == "Thinking":
        return Block("thinking", f"{mark[2]}\n{body}".strip())
    if mark[1] == "Tool result":
        return Block("tool_result", content=body or None)
    return Block("tool_use", name=mark[2].strip(), input=_arguments(body))


def _arguments(body: str) -> object:
    """Lines of `key: value`, or else JSON, or else the text as it is."""
    before, *pairs = _ARGUMENT.split(body)
    if before or not pairs:
        return embedded_json(body) or None
    return {key: value.strip() for key, value in zip(pairs[::2], pairs[1::2], strict=True)}
