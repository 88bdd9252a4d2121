import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.memory import access


def health(
    ctx: typer.Context, project: access.Project = None, output_format: options.DataFormat = "text"
) -> None:
    """Check CLAUDE.md, AGENTS.md, GEMINI.md and MEMORY.md.

    Reports size, dead paths and links, duplicates, secrets, clashes with remembered facts, and
    rules that you keep repeating. No file is changed.
    """
    from agent_session_context.features.memory.health.api import memory_health
    from agent_session_context.features.memory.health.view import health_lines

    found = memory_health(project, env=options.environment(ctx))
    output.show(found, health_lines(found, output.page()), output_format)
    output.warn(found.warnings)
