"""Models as summarizers: a prompt and a JSON Schema go in, JSON text comes out.

Each call is bounded: an agent's CLI with its tools off, or a request to an OpenAI-compatible
server. Nothing here knows about sessions.
"""

from agent_session_summarizers.claude import Claude
from agent_session_summarizers.codex import Codex
from agent_session_summarizers.errors import BackendError, NoStructuredOutput, TooLong, Unavailable
from agent_session_summarizers.local import Local
from agent_session_summarizers.supervisor import stop_on_signals

# The agents' CLIs, which need no settings of ours. `Local` needs a model.
BACKENDS: dict[str, type[Claude] | type[Codex]] = {Claude.name: Claude, Codex.name: Codex}

__all__ = [
    "BACKENDS",
    "BackendError",
    "Claude",
    "Codex",
    "Local",
    "NoStructuredOutput",
    "TooLong",
    "Unavailable",
    "stop_on_signals",
]
