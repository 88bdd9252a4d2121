"""Freebuff. Its format is described in `docs/formats/freebuff.md`."""

from agent_session_context.readers.agents.freebuff.store import FreebuffReader

READER = FreebuffReader()
