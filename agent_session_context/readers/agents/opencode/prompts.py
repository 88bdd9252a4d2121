"""Separates what a person typed into OpenCode from the rest of a user message."""

import re
from functools import cached_property
from html import unescape

from agent_session_context.model.messages import Injected, Part, Words
from agent_session_context.readers.agents.opencode.records import Header, Piece, Source, Stored
from agent_session_context.readers.parsing.content import unwrap

SHELL_NOTICE = "The following tool was executed by the user"

_SHELL_REPORT = "The following shell command was executed by the user"
_QUOTED_ARGUMENT = re.compile(r'"((?:\\"|[^"])*)"(?=\n|\Z)')
_ADD_A_NEWLINE = ("0.", "1.0.", "1.1.", "1.2.")
_ATTACHMENT_OPENINGS = ("Called the Read tool", "<path>", "<file>")
_PLAN_APPROVAL = re.compile(r"The plan at .+ has been approved, you can now edit files\.")
_GOAL_OPENING = "A goal is now active for this session."
# The built-in commands are stored as their templates, with what was typed after them filled in.
_TEMPLATES = {
    "/init": re.compile(
        r"Create or update `AGENTS\.md` for this repository\.\n\n.*\n\n"
        r"User-provided focus or constraints \(honor these\):\n"
        r"((?s:.*?))\n\n## How to investigate\n"
    ),
    "/review": re.compile(
        r"You are a code reviewer\. .*\n\n---\n\n"
        r"Input: ((?s:.*?))\n\n---\n\n## Determining What to Review\n"
    ),
}


class PromptParser:
    """Decides who wrote each text of one session's user messages, which must come in order."""

    def __init__(self, source: Source, header: Header) -> None:
        self._source = source
        self._header = header
        self._first_message: str | None = None

    def text(self, message: Stored, piece: Piece) -> list[Part]:
        """One `text` part, and after it any part that is derived from it."""
        text = piece.text or ""
        if piece.synthetic or piece.ignored or _goal_in(text):
            return client_text(text)
        self._first_message = self._first_message or message.id
        if self._header.parent_id and self._is_delegated(message.id, text):
            return [Injected("delegated_task", text)]
        for command, template in _TEMPLATES.items():
            if filled := template.match(text):
                return [Words(f"{command} {filled[1]}".strip()), Injected("expansion", text)]
        if message.from_run:
            return [Words(_as_given_to_run(text, ""))]
        if message.from_run is None and begun_by_run(self._header):
            return [Words(_as_given_to_run(text, self._header.version or ""))]
        return [Words(text)]

    def _is_delegated(self, message_id: str, text: str) -> bool:
        """After its first task, a subagent may hear from its parent again or from the person."""
        return message_id == self._first_message or not self._tasks or text in self._tasks

    @cached_property
    def _tasks(self) -> set[str]:
        parent_id = self._header.parent_id or ""
        if self._source.header(parent_id) is None:
            return set()
        inputs = (
            piece.state.input
            for message in self._source.messages(parent_id)
            for piece in message.pieces
            if piece and piece.tool in ("task", "subagent") and piece.state
        )
        return {str(given.get("prompt")) for given in inputs if isinstance(given, dict)}


def client_text(text: str) -> list[Part]:
    """Text that the client wrote, and the person's goal if it is the one that announces it."""
    if goal := _goal_in(text):
        return [Injected("provider_meta", text), Words(goal, "goal")]
    return [Injected(_injected_kind(text), text)]


def begun_by_run(header: Header) -> bool:
    """Whether `opencode run` began the session. It leaves no mark but a ban on questions."""
    rules = ((rule.permission, rule.action) for rule in header.permission or ())
    return not header.parent_id and ("question", "deny") in rules


def _as_given_to_run(text: str, version: str) -> str:
    """`run` quotes an argument that has a space, and joins it to piped input with a newline."""
    quoted = _QUOTED_ARGUMENT.match(text)
    if quoted and " " in quoted[1]:
        piped = text[quoted.end() :]
        return quoted[1].replace('\\"', '"') + ("" if piped == "\n" else piped)
    if not version.startswith(_ADD_A_NEWLINE):
        return text
    return text[1:] if text.startswith("\n") else text.removesuffix("\n")


def _goal_in(text: str) -> str | None:
    objective = unwrap(text, "untrusted_objective") if text.startswith(_GOAL_OPENING) else None
    return unescape(objective.inside) if objective else None


def _injected_kind(text: str) -> str:
    if _PLAN_APPROVAL.match(text):
        return "plan_approval"
    if text.startswith((SHELL_NOTICE, _SHELL_REPORT)):
        return "shell_command"
    return "attached_file" if text.startswith(_ATTACHMENT_OPENINGS) else "provider_meta"
