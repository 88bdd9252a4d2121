"""Devin. Its format is described in `docs/formats/devin.md`."""

from agent_session_context.readers.agents.devin.store import DevinReader

READER = DevinReader()
