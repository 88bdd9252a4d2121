from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.digest.api import digest
from agent_session_context.features.digest.view import DigestView, why_empty
from agent_session_context.sessions.listing import has_colleagues_sessions
from agent_session_context.sessions.period import SINCE_FORMS


def command(
    ctx: typer.Context,
    when: Annotated[
        str | None,
        typer.Argument(
            metavar="[WHEN]",
            help="One day (today, yesterday, 2026-12-01), or an age such as 7d. "
            "Left out, it is today and the last day of work before it.",
            show_default=False,
        ),
    ] = None,
    since: Annotated[
        str | None, typer.Option(metavar="WHEN", help=f"The period's start: {SINCE_FORMS}.")
    ] = None,
    until: Annotated[
        str | None, typer.Option(metavar="WHEN", help="The period's end. A day counts whole.")
    ] = None,
    project: options.Project = None,
    branch: Annotated[
        str | None,
        typer.Option(
            metavar="NAME",
            help="All the work on this branch; `.` is the current one. "
            "Its Markdown is the start of a pull request's text.",
        ),
    ] = None,
    agents: options.Agents = None,
    everyone: Annotated[
        bool, typer.Option("--everyone", help="Add the sessions pulled from colleagues.")
    ] = False,
    detail: Annotated[
        bool, typer.Option("--detail", help="Add every follow-up request, file and commit.")
    ] = False,
    references: Annotated[
        bool, typer.Option("--refs/--no-refs", help="Cite the record beside each line.")
    ] = True,
    output_format: options.DocumentFormat = "text",
) -> None:
    """Tell what was asked, changed, committed and left open, by day, project and branch.

    It is masked, cites the record and starts no model. Days are those of your time zone. The
    Markdown is a stand-up note to paste.
    """
    env = options.environment(ctx)
    options.check_project(ctx, project)
    with output.progress("Reading") as progress, options.blamed_on(ctx, None):
        found = digest(
            when,
            since=since,
            until=until,
            project=project,
            branch=branch,
            agents=agents,
            everyone=everyone,
            progress=progress,
            env=env,
        )
    view = DigestView(output_format == "markdown", detail, references, output.page())
    output.show(found, view.lines(found), output_format)
    if not found.days:
        output.note(why_empty(found))
        options.note_filters(ctx)
        if not everyone and has_colleagues_sessions(env):
            output.note("colleagues' sessions count only with --everyone")
    output.finish_with_failures(found.failures, found.warnings)
