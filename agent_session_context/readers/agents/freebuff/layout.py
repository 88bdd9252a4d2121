"""The names of Freebuff's files."""

MESSAGES = "chat-messages.json"
RUN_STATE = "run-state.json"
META = "chat-meta.json"
DESKTOP_DATABASE = "desktop-v2.db"
