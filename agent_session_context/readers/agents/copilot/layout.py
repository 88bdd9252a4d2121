"""The names of the files in a Copilot CLI session's folder."""

SESSIONS = "session-state"
PLAN = "plan.md"
EVENTS = "events.jsonl"
WORKSPACE = "workspace.yaml"
TODOS = "session.db"
