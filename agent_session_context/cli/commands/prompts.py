from typing import Annotated

import typer

from agent_session_context import api
from agent_session_context.cli import options, output
from agent_session_context.render.page import Page
from agent_session_context.render.prompts import lines, stderr_notes


def command(
    ctx: typer.Context,
    session: options.SessionName = None,
    last: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only the last N prompts.")
    ] = None,
    budget: options.Budget = None,
    before: Annotated[
        int | None, typer.Option(min=1, metavar="N", help="Only those before prompt number N.")
    ] = None,
    offset: options.Offset = 0,
    current: options.Current = False,
    agent: options.Agent = None,
    project: options.Project = None,
    redact: options.Redact = False,
    output_format: options.AnyFormat = "text",
) -> None:
    """Print everything that the person typed in a session, and nothing that they did not."""
    chosen = options.chosen_session(ctx, session, current, agent, project)
    prompts = api.prompts(
        chosen,
        redact=redact,
        last=last,
        before=before,
        offset=offset,
        budget=budget,
        format=output_format,
        env=options.environment(ctx),
    )
    if not redact:
        options.remind_of_secrets()
    output.write(lines(chosen, prompts, output_format, Page() if budget else output.page()))
    for note in stderr_notes(chosen, prompts, output_format):
        output.note(note)
    output.finish(prompts.warnings, partial=prompts.partial)
