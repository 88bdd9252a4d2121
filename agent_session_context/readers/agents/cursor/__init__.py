"""Cursor, its CLI and its desktop app. Their formats are described in `docs/formats/cursor.md`."""

from agent_session_context.readers.agents.cursor.store import CursorReader

READER = CursorReader()
