"""Agent CLIs as summarizers: a prompt and a JSON Schema go in, JSON text comes out.

Each call is a bounded subprocess with the agent's tools off. Nothing here knows about sessions.
"""

from agent_session_summarizers.claude import Claude
from agent_session_summarizers.codex import Codex
from agent_session_summarizers.errors import BackendError, NoStructuredOutput, TooLong, Unavailable
from agent_session_summarizers.supervisor import stop_on_signals

BACKENDS: dict[str, type[Claude] | type[Codex]] = {Claude.name: Claude, Codex.name: Codex}

__all__ = [
    "BACKENDS",
    "BackendError",
    "Claude",
    "Codex",
    "NoStructuredOutput",
    "TooLong",
    "Unavailable",
    "stop_on_signals",
]
