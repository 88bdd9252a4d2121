"""The MCP tools' reference, from the list that the server gives to a client."""

import asyncio
import json
from collections.abc import Iterator
from dataclasses import fields
from typing import Any

from mcp.types import Tool

from agent_session_context.integrations.mcp import core_tools
from agent_session_context.integrations.mcp.server import Server
from agent_session_context.integrations.mcp.values import EventRecord, HitRecord, SessionRecord
from agent_session_context.system.environment import Environment
from scripts.api_reference import table

_RECORDS = {"Session": SessionRecord, "Event": EventRecord, "Hit": HitRecord}


def mcp_reference() -> str:
    """The keys of the shared records, then each tool with its arguments."""
    records = [
        (name, ", ".join(f"`{field.name}`" for field in fields(record)))
        for name, record in _RECORDS.items()
    ]
    tools = asyncio.run(Server(Environment.load({})).list_tools())
    blocks = [table(("Record", "Keys"), records), "## Tools"]
    blocks += (block for tool in tools for block in _described(tool))
    return "\n\n".join(blocks) + "\n"


def _described(tool: Tool) -> Iterator[str]:
    yield f"### {tool.name}"
    marks = ["**Core.**"] if tool.name in core_tools.DESCRIPTIONS else []
    marks += [] if tool.annotations.read_only_hint else ["**Writes.**"]
    yield " ".join([*marks, tool.description])
    rows = [
        (f"`{name}`", _type(schema), _default(schema), schema.get("description", ""))
        for name, schema in tool.input_schema["properties"].items()
    ]
    yield table(("Argument", "Type", "Default", "Notes"), rows)


def _type(schema: dict[str, Any]) -> str:
    typed = schema.get("anyOf", [schema])[0]  # the other choice is null
    if "enum" in typed:
        return ", ".join(f"`{value}`" for value in typed["enum"])
    return f"list of {_type(typed['items'])}s" if "items" in typed else typed["type"]


def _default(schema: dict[str, Any]) -> str:
    return f"`{json.dumps(schema['default'])}`" if "default" in schema else "required"
