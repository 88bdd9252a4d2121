from pathlib import Path
from typing import Annotated, Literal

import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.memory import access
from agent_session_context.render import json
from agent_session_context.render.wording import counted
from agent_session_context.system.files import replace_file


def export(
    ctx: typer.Context,
    file: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout."),
    ] = None,
    obsidian: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write linked Markdown notes into this folder instead."),
    ] = None,
    project: access.Project = None,
    all_projects: access.AllProjects = False,
    output_format: Annotated[Literal["text", "json"] | None, options.FORMAT] = None,
) -> None:
    """Write the facts for `memory import`, or as an Obsidian vault.

    Their evidence and verdicts go with them.
    """
    if obsidian is not None:
        if file is not None:
            raise typer.BadParameter("give either --obsidian or --output, not both")
        _export_vault(ctx, obsidian, project, all_projects, output_format or "text")
        return
    if output_format == "text":
        raise typer.BadParameter("only --obsidian has a text form", param_hint="--format")
    from agent_session_context.features.memory.transfer.moving import export_memory
    from agent_session_context.sessions.output_guard import OutputGuard

    file = file and OutputGuard(options.environment(ctx)).checked(file)
    with access.opened(ctx, project) as memory:
        exported = export_memory(memory, all_projects=all_projects)
    if file is None:
        output.write(json.document(exported))
        return
    if file.exists() and (not file.is_file() or file.resolve() == memory.database.path.resolve()):
        raise typer.BadParameter(f"{file} cannot be replaced; name a file", param_hint="--output")
    replace_file(file.resolve(), "".join(f"{line}\n" for line in json.document(exported)).encode())
    output.note(f"wrote {counted(len(exported.facts), 'fact')} to {file}")


def _export_vault(
    ctx: typer.Context, folder: Path, project: Path | None, all_projects: bool, output_format: str
) -> None:
    from agent_session_context.features.memory.obsidian.vault import export_obsidian

    env = options.environment(ctx)
    done = export_obsidian(folder, project=project, all_projects=all_projects, env=env)
    held = [counted(done.facts, "fact"), counted(done.entities, "entity", "entities")]
    lines = [
        output.page().title(f"{done.path}: start at Memory.md", "plain"),
        f"{', '.join(held)} and {counted(done.sessions, 'session')}; "
        f"{counted(done.written, 'note')} written, {done.removed:,} removed.",
    ]
    output.show(done, lines, output_format)
    output.warn(done.warnings)


def import_facts(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `memory export`.")],
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Put the facts in this project, as after a move."),
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Merge an export into memory: all of it, or none."""
    from agent_session_context.features.memory.transfer.moving import import_memory

    with access.opened(ctx, project) as memory:
        done = import_memory(memory, file, memory.project if project else None)
    line = f"Imported {counted(done.facts_added, 'new fact')}; {done.facts_known:,} already known"
    left_out = f", {done.facts_forgotten:,} left out as forgotten" if done.facts_forgotten else ""
    output.show(done, [f"{line}{left_out}."], output_format)
