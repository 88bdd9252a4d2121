from pathlib import Path
from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.blame import view
from agent_session_context.features.blame.api import DEFAULT_LIMIT, blame


def command(
    ctx: typer.Context,
    target: Annotated[
        str,
        typer.Argument(
            metavar="TARGET", help="FILE:LINE, a commit, or a pull request: '#12' or its address."
        ),
    ],
    repository: Annotated[
        Path | None,
        typer.Option("--repository", "-C", metavar="DIR", help="Ask git there, and not here."),
    ] = None,
    limit: options.Limit = DEFAULT_LIMIT,
    agent: options.Agents = None,
    output_format: options.DocumentFormat = "text",
) -> None:
    """Name the sessions behind a line, a commit or a pull request, and say why they did it.

    It compares git's history with the commands and edits of every session, from any clone or
    machine. With no evidence it names none. Secrets are masked, and git is only read.
    """
    env = options.environment(ctx)
    with output.progress("Reading sessions") as progress:
        found = blame(
            target, repository=repository, agents=agent, limit=limit, progress=progress, env=env
        )
    output.show(found, view.lines(found, output_format, output.page()), output_format)
    if not found.sessions:
        options.note_filters(ctx)
    output.finish_with_failures(found.failures, found.warnings)
