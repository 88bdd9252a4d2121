"""Describes a call in few words: what was asked and how it ended, with no edit body or output."""

import json
import math
import re
from collections.abc import Iterator
from typing import Any, assert_never

from agent_session_context.extract.redaction import safe_name
from agent_session_context.model.messages import Call
from agent_session_context.model.steps import Effect, PairedCall
from agent_session_context.render.labels import REFUSED_BY
from agent_session_context.shell.command import MAX_BYTES
from agent_session_context.shell.quoting import lift_heredocs
from agent_session_context.system.agents import CODEX_PATCH
from agent_session_context.system.deadline import Deadline
from agent_session_context.text.masking import mask, mask_data
from agent_session_context.text.wording import short_path

_LONGEST_INPUT = 500
_LONGEST_CHECK = 60
_MOST_HEREDOCS = 100
_LEFT_OUT = "[body left out]"
_BODY_KEY = re.compile(r"(?i)contents?|diff|edits|patch|(?:old|new|file)_?(?:str|string|text)")
"""Where tools that no reader knows, such as an MCP server's, take a file's text."""
_ENDINGS = {
    "ok": "ok",
    "error": "failed",
    "interrupted": "interrupted",
    "pending": "no result recorded",
    "unknown": "unknown",
}


def input_text(call: Call, project: str | None) -> str:
    """The tool's name and what it was given, masked and cut."""
    if call.edits or call.tool_class in ("file_edit", "file_write"):
        text = path_list(call.edits, project)
    elif call.command:
        text = mask(_without_bodies(call.command))
    elif call.tool_class == "script":  # its source holds the patches, and its calls are sent anyway
        text = ""
    else:
        text = _arguments(call.input)
    return f"{safe_name(call.name)} {cut(text)}".rstrip()


def path_list(paths: tuple[str, ...], project: str | None) -> str:
    """Masked paths, relative to the project where they are in it."""
    return ", ".join(mask(short_path(path, project)) for path in paths)


def question_texts(call: Call) -> list[str]:
    """Each question that the call puts to the person, then a line `- label: text` per option."""
    match call.input:
        case {"questions": [*questions]}:
            pass
        case {"question": str()} as question:
            questions = [question]
        case _:
            return []
    if call.mcp_server or call.tool_class not in (None, "other"):
        return []
    asked = (q for q in questions if isinstance(q, dict) and q.get("question"))
    return [mask("\n".join(" ".join(line.split()) for line in _question_lines(q))) for q in asked]


def outcome_text(call: PairedCall) -> str:
    """How the call ended, as the judge has it. Of its output, only the error signature is used."""
    outcome = call.outcome
    if outcome.status == "rejected":
        refuser = f" {REFUSED_BY[call.refused_by]}" if call.refused_by else ""
        return f"refused{refuser}, so it did not run"
    if call.cancelled:
        return "cancelled, so it did not run"
    if outcome.found_nothing:
        return "found nothing"
    text = _ENDINGS[outcome.status]
    if outcome.status == "error" and outcome.signature:
        text += f": {outcome.signature}"
    differing = (run for run in outcome.checks if run.status != outcome.status)
    notes = [f"{mask(' '.join(r.words))[:_LONGEST_CHECK]}: {_ENDINGS[r.status]}" for r in differing]
    return f"{text} ({cut('; '.join(notes))})" if notes else text


def effect_text(effect: Effect) -> str:
    """A commit, push, new or merged pull request, or change of branch, masked."""
    match effect.kind:
        case "commit":
            verb, preposition = "committed", "on"
        case "push":
            verb, preposition = "pushed to", "branch"
        case "pull_request":
            verb, preposition = "pull request", "from"
        case "merge":
            verb, preposition = "merged pull request", ""
        case "branch":
            verb, preposition = "switched to branch", ""
        case _:
            assert_never(effect.kind)
    name = effect.name or ("a remote" if effect.kind == "push" else None)
    place = effect.branch and preposition and f"{preposition} {effect.branch}"
    text = " ".join(filter(None, (verb, name, place)))
    return cut(mask(f"{text}: {effect.title}" if effect.title else text))


def cut(text: str, most: int = _LONGEST_INPUT) -> str:
    """The start of a masked text, and how much is missing."""
    if len(text) <= most:
        return text
    return f"{text[:most]} [cut: {len(text) - most} more characters]"


def _without_bodies(command: str) -> str:
    """Every here-document goes, since one that feeds `python -` writes files as `cat >` does."""
    if len(command) > MAX_BYTES or command.count("<<") > _MOST_HEREDOCS:
        before, operator, _ = command.partition("<<")
        command = f"{before}<< {_LEFT_OUT}" if operator else before
    elif "<<" in command:
        source, bodies = lift_heredocs(command.encode(errors="replace"), set(), Deadline(math.inf))
        for offset in sorted(bodies, reverse=True):
            source = source[:offset] + f"<< {_LEFT_OUT}".encode() + source[offset + len("<_ ") :]
        command = source.decode()
    before, patch, _ = command.partition(CODEX_PATCH.start)
    return before + _LEFT_OUT if patch else command


def _arguments(data: object) -> str:
    if not isinstance(data, dict):
        return "" if data is None else _plain(mask_data(data))
    kept = {key: _LEFT_OUT if _BODY_KEY.fullmatch(key) else value for key, value in data.items()}
    return "; ".join(f"{key}: {_plain(value)}" for key, value in mask_data(kept).items())


def _question_lines(question: dict[str, Any]) -> Iterator[str]:
    yield _plain(question["question"])
    options = question.get("options") or question.get("choices")
    for option in options if isinstance(options, list) else ():
        if isinstance(option, dict):
            yield f"- {option.get('label', '')}: {option.get('description') or ''}"
        else:
            yield f"- {_plain(option)}:"


def _plain(value: object) -> str:
    return value if isinstance(value, str) else json.dumps(value, ensure_ascii=False)
