"""Codex's `history.jsonl`."""

import re
import tomllib
from pathlib import Path

from agent_session_context.readers.input_history import Input, InputHistory, Json, command_in
from agent_session_context.readers.parsing.scalars import parse_time
from agent_session_context.readers.storage.documents import read_bytes

_MENTION = re.compile(r"\[([$@][^\[\]\s]{1,200})\]\([^()\n]{1,1000}\)")
_INIT_PROMPT = "Generate a file named AGENTS.md"
# Chosen from a menu, and logged as if they had been typed.
_PLAN_APPROVALS = (
    "Implement the plan.",
    "A previous agent produced the plan below",
    "Read the approved plan at ",
)
_QUOTED_QUESTION = "> "  # an answer is logged under its question, which nobody typed
_TERMINALS = ("codex-tui", "codex_cli_rs")


class CodexHistory(InputHistory):
    def is_known(self, row: Json) -> bool:
        return isinstance(row.get("text"), str)

    def input_in(self, row: Json) -> Input | None:
        session_id, at = row.get("session_id"), parse_time(row.get("ts"))
        if not (at and isinstance(session_id, str)):
            return None
        text = _MENTION.sub(r"\1", row["text"]).strip()  # the history links a skill to its file
        if text.startswith(_INIT_PROMPT):
            return Input(session_id, at, (text,), optional=True, command="init")
        command = command_in(text)
        optional = bool(command) or text.startswith(("!", _QUOTED_QUESTION, *_PLAN_APPROVALS))
        return Input(session_id, at, (text,), optional, command)

    def is_logged_from(self, record: Json) -> bool | None:
        payload = record.get("payload")
        if not isinstance(payload, dict):
            return None
        if record.get("type") == "session_meta":
            return payload.get("originator") in _TERMINALS
        turn = payload.get("turn_attribution")
        if payload.get("type") == "task_started" and isinstance(turn, dict):
            return turn.get("turn_trigger") == "user"  # not `exec`, an editor or `/review`
        return None

    def is_echo(self, record: Json) -> bool:
        payload = record.get("payload")
        if not isinstance(payload, dict):
            return False
        item = payload.get("item")
        return "command" in payload or (isinstance(item, dict) and "command" in item)


def history_in(folder: Path) -> CodexHistory | None:
    """None if `config.toml` says to keep none. Raises UnreadableStore."""
    is_off = _is_switched_off(folder / "config.toml")
    return None if is_off else CodexHistory(folder / "history.jsonl")


def _is_switched_off(settings: Path) -> bool:
    try:
        history = tomllib.loads((read_bytes(settings) or b"").decode("utf-8-sig")).get("history")
    except (ValueError, RecursionError):
        return False
    return isinstance(history, dict) and history.get("persistence") == "none"
