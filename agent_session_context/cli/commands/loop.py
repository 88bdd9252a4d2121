import typer

from agent_session_context import api
from agent_session_context.cli import options, output
from agent_session_context.render.loop import lines


def command(
    ctx: typer.Context,
    session: options.SessionName = None,
    current: options.Current = False,
    agent: options.Agent = None,
    project: options.Project = None,
    output_format: options.AnyFormat = "text",
) -> None:
    """Show a session's round trips, its calls, and how it ended.

    It holds only names and sizes, so it is safe to paste.
    """
    loop = api.loop(options.chosen_session(ctx, session, current, agent, project))
    output.write(lines(loop, output_format, output.page(), options.environment(ctx)))
    output.finish(loop.warnings, partial=loop.partial)
