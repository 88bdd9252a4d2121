"""What a handler is given, and what it may answer."""

from __future__ import annotations

import os

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Mapping
    from typing import Any, Literal

    from agent_session_context.model.session import Session
    from agent_session_context.system.environment import Environment


def usable(text: str) -> str:
    """The text without what JSON can hold but a path or SQLite cannot: NUL, and half an emoji."""
    if not text.isascii():
        text = text.encode("utf-16", "surrogatepass").decode("utf-16", "replace")
    return text.replace("\0", "")


class Event:
    """One call of the hook. `payload` is the agent's JSON, and no key of it is certain."""

    __slots__ = ("agent", "payload", "variables")

    def __init__(
        self, agent: str, payload: Mapping[str, Any], variables: Mapping[str, str]
    ) -> None:
        self.agent = agent
        self.payload = payload
        self.variables = variables

    def text(self, key: str) -> str:
        """A string in the payload, or "" if it is missing or of another type."""
        value = self.payload.get(key)
        return usable(value) if isinstance(value, str) else ""

    @property
    def name(self) -> str:
        """Such as `SessionStart` or `PreToolUse`."""
        return self.text("hook_event_name")

    def size_of(self, text: str) -> int:
        """A text's length as the agent counts it: Codex in bytes, Claude Code in UTF-16 units."""
        from agent_session_context.text.lengths import utf8_length, utf16_length

        return utf8_length(text) if self.agent == "codex" else utf16_length(text)

    def environment(self) -> Environment:
        """The environment, in the folder that the agent works in. This costs many imports."""
        from dataclasses import replace

        from agent_session_context.system.environment import Environment

        env = Environment.load(self.variables)
        return replace(env, cwd=env.cwd / self.text("cwd"))

    def session(self) -> Session:
        """The session that the event is about. Raises SessionNotFound before its first record."""
        from agent_session_context.sessions.resolve import resolve_session

        path = self.text("transcript_path")
        name = os.path.abspath(path) if os.path.isfile(path) else self.text("session_id")
        return resolve_session(self.environment(), name, self.agent).session


class Answer:
    """What a handler wants done with its `text`.

    `context` gives it to the model, and `warn` shows it to the person too. `ask` has the person
    confirm a tool call, and `deny` stops the call; at any other event, both only warn.
    """

    __slots__ = ("action", "text")

    def __init__(self, action: Literal["context", "warn", "ask", "deny"], text: str) -> None:
        self.action = action
        self.text = text
