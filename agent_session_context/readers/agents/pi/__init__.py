"""pi. Its format is described in `docs/formats/pi.md`."""

from agent_session_context.readers.agents.pi.store import PiReader

READER = PiReader()
