"""The MCP server. Its modules need the `mcp` extra; this one does not."""

from agent_session_context.model.errors import missing_extra

MISSING_EXTRA = missing_extra("the MCP server", "mcp")
