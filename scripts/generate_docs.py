"""Write the pages that come from code: the commands, the API, the MCP tools and JSON Schemas.

    python -m scripts.generate_docs

A test fails when they are stale.
"""

import json
import pkgutil
from collections.abc import Iterator
from pathlib import Path
from typing import Any

import msgspec
import typer
import typer.main

from agent_session_context.cli.app import PROGRAM, app
from agent_session_context.render.json import SCHEMA_VERSION
from agent_session_context.summary.contract import summary_schema
from scripts.api_reference import api_reference
from scripts.mcp_reference import mcp_reference

DOCS = Path(__file__).parents[1] / "docs"
DIALECT = "https://json-schema.org/draft/2020-12/schema"
MARKER = "<!-- The rest is generated from the code by `python -m scripts.generate_docs`. -->\n"

# The name of each schema, and the dataclass that is printed as a versioned object.
OUTPUTS = {
    "snapshot": "agent_session_context.model.snapshot:Snapshot",
    "prompt": "agent_session_context.model.snapshot:Prompt",
    "loop": "agent_session_context.model.loop:Loop",
    "round-trip": "agent_session_context.model.loop:RoundTrip",
    "conversation": "agent_session_context.features.inspect.values:Conversation",
    "digest": "agent_session_context.features.digest.values:Digest",
    "brief": "agent_session_context.features.handoff.values:Brief",
    "dry-run": "agent_session_context.cli.backend_options:DryRun",
    "install": "agent_session_context.integrations.install.values:SetupReport",
    "listing": "agent_session_context.sessions.listing:Listing",
    "activity": "agent_session_context.model.activity:Activity",
    "session-activity": "agent_session_context.model.activity:SessionActivity",
    "call-update": "agent_session_context.model.activity:CallUpdate",
    "resumption": "agent_session_context.features.resume.values:Resumption",
    "search": "agent_session_context.features.search.values:SearchResults",
    "blame": "agent_session_context.features.blame.values:Blame",
    "index": "agent_session_context.features.search.values:IndexReport",
    "archive": "agent_session_context.features.archive.values:ArchiveReport",
    "archive-list": "agent_session_context.features.archive.values:ArchiveListing",
    "archive-expiring": "agent_session_context.features.archive.values:Expiring",
    "archive-restore": "agent_session_context.features.archive.values:Restored",
    "archive-sync": "agent_session_context.features.archive.values:SyncReport",
    "archive-remove": "agent_session_context.features.archive.values:Removed",
    "doctor": "agent_session_context.features.doctor.values:Checkup",
    "gate-list": "agent_session_context.features.gates.values:GateList",
    "gate-test": "agent_session_context.features.gates.values:GateVerdict",
    "gate-replay": "agent_session_context.features.gates.values:Replay",
    "gate-suggest": "agent_session_context.features.gates.values:Suggestions",
    "gate-log": "agent_session_context.features.gates.values:GateLog",
    "facts": "agent_session_context.features.memory.values:FactList",
    "found-facts": "agent_session_context.features.memory.values:FoundFacts",
    "fact-explanation": "agent_session_context.features.memory.values:Explanation",
    "learned": "agent_session_context.features.memory.values:LearnReport",
    "verdict-undone": "agent_session_context.features.memory.values:Verdict",
    "forgotten": "agent_session_context.features.memory.values:Forgotten",
    "memory-export": "agent_session_context.features.memory.import_export:MemoryExport",
    "memory-import": "agent_session_context.features.memory.values:Imported",
    "coord-status": "agent_session_context.features.coord.values:Status",
    "claims": "agent_session_context.features.coord.values:Claims",
    "findings": "agent_session_context.features.coord.values:Findings",
    "tasks": "agent_session_context.features.coord.values:Tasks",
    "injection": "agent_session_context.features.memory.injection.values:Injection",
    "timeline": "agent_session_context.features.memory.values:Timeline",
    "health": "agent_session_context.features.memory.values:Health",
    "memory-suggest": "agent_session_context.features.memory.suggestions.values:MemorySuggestions",
    "vault": "agent_session_context.features.memory.obsidian:VaultExport",
    "error": "agent_session_context.cli.output:ErrorReport",
}


def output_schema(value_type: type) -> dict[str, Any]:
    """The schema of a dataclass as we print it: every key present, and a version."""
    _, types = msgspec.json.schema_components([value_type], schema_hook=_path_as_text)
    for shape in types.values():
        if "properties" in shape:
            shape["required"] = list(shape["properties"])
            for field in shape["properties"].values():
                field.pop("default", None)
    top = types.pop(value_type.__name__)
    top["properties"] = {"schema_version": {"const": SCHEMA_VERSION}, **top["properties"]}
    top["required"] = list(top["properties"])
    return {"$schema": DIALECT, **top, "$defs": types}


def schemas() -> dict[str, dict[str, Any]]:
    """Every published schema, by name."""
    found = {name: output_schema(pkgutil.resolve_name(place)) for name, place in OUTPUTS.items()}
    prompt = dict(found["prompt"])
    shared = {key: prompt.pop(key) for key in ("$schema", "$defs")}
    found["prompts"] = {**shared, "type": "array", "items": prompt}
    return found | {"summarizer-answer": summary_schema()}


def command_reference() -> str:
    """Every command's `--help`."""
    root = typer.Context(
        typer.main.get_command(app),
        info_name=PROGRAM,
        terminal_width=100,
        help_option_names=["-h", "--help"],
    )
    intro = "# Commands\n\nGenerated from the code by `python -m scripts.generate_docs`.\n"
    return "\n".join([intro, *_help_pages(root)])


def generated_files() -> dict[Path, str]:
    """What each generated file should hold."""
    files = {
        DOCS / "schemas" / f"{name}.json": json.dumps(schema, indent=2) + "\n"
        for name, schema in schemas().items()
    }
    for name, reference in (("api.md", api_reference), ("mcp.md", mcp_reference)):
        page = DOCS / "reference" / name
        introduction = page.read_text("utf-8").partition(MARKER)[0]
        files[page] = f"{introduction}{MARKER}\n{reference()}"
    return files | {DOCS / "reference" / "cli.md": command_reference()}


def _help_pages(context: Any) -> Iterator[str]:
    name = context.command_path.removeprefix(f"{PROGRAM} ")
    yield f"## {name}\n\n```text\n{context.get_help()}\n```\n"
    group = context.command
    for child in group.list_commands(context) if hasattr(group, "list_commands") else ():
        command = group.get_command(context, child)
        yield from _help_pages(typer.Context(command, parent=context, info_name=child))


def _path_as_text(value_type: type) -> dict[str, str]:
    if issubclass(value_type, Path):
        return {"type": "string"}
    raise NotImplementedError


if __name__ == "__main__":
    for path, text in generated_files().items():
        path.parent.mkdir(exist_ok=True)
        path.write_text(text, encoding="utf-8")
