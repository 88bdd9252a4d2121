from pathlib import Path
from typing import Annotated

import typer

from agent_session_context import timeline
from agent_session_context.cli import options, output, parsing
from agent_session_context.features.memory.values import DEFAULT_TIMELINE_LIMIT
from agent_session_context.features.memory.view import timeline_lines
from agent_session_context.sessions.period import Calendar

PARSER = parsing.TakesQuery


def command(
    ctx: typer.Context,
    entity: Annotated[
        list[str],
        typer.Argument(
            metavar="ENTITY", help="A file, folder, command, package, branch, error, issue or CVE."
        ),
    ],
    as_of: Annotated[
        str | None,
        typer.Option(
            "--as-of",
            "--until",
            metavar="DATE",
            help="Show what held at the end of this day (UTC).",
        ),
    ] = None,
    limit: options.Limit = DEFAULT_TIMELINE_LIMIT,
    agent: options.Agents = None,
    project: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The project that holds this folder, not the current one."
        ),
    ] = None,
    all_projects: Annotated[
        bool, typer.Option("--all-projects", help="Look in every project.")
    ] = False,
    since: options.Since = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Show what happened to a file, command, package or error, across agents.

    Events and facts are dated and cited. Sessions that are new to memory are read first.
    """
    env, selection = options.environment(ctx), options.selection(ctx, agent, None, since)
    with options.blamed_on(ctx, "--as-of"):
        until = Calendar(env).as_of(as_of)
    found = timeline(
        " ".join(entity),
        as_of=until,
        agents=selection.agents,
        project=project,
        all_projects=all_projects,
        since=selection.since,
        limit=limit,
        env=env,
    )
    output.show(found, timeline_lines(found, output.page()), output_format)
    if not (found.events or found.facts):
        options.note_filters(ctx)
    output.finish(found.warnings, partial=found.partial)
