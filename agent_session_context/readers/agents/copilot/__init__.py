"""Copilot CLI. Its format is described in `docs/formats/copilot.md`."""

from agent_session_context.readers.agents.copilot.store import CopilotReader

READER = CopilotReader()
