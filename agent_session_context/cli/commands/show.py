from typing import Annotated

import typer

from agent_session_context import api
from agent_session_context.cli import options, output
from agent_session_context.model.session import Session
from agent_session_context.model.snapshot import Snapshot
from agent_session_context.render.snapshot import lines
from agent_session_context.render.suggestions import Suggestion, options_for
from agent_session_context.sessions.resolve import name_of
from agent_session_context.system.environment import Environment


def command(
    ctx: typer.Context,
    session: options.SessionName = None,
    current: options.Current = False,
    agent: options.Agent = None,
    project: options.Project = None,
    include_injected: Annotated[
        bool, typer.Option("--include-injected", help="Print the text that nobody typed, too.")
    ] = False,
    redact: options.Redact = False,
    output_format: options.DocumentFormat = "text",
) -> None:
    """Show what was asked in a session, what was injected, and which files and tools it used.

    It holds no assistant text, thinking or tool output, and starts no model.
    """
    chosen = options.chosen_session(ctx, session, current, agent, project)
    snapshot = api.show(chosen, include_injected, redact=redact, env=options.environment(ctx))
    if not redact:
        options.remind_of_secrets()
    print_snapshot(snapshot, output_format, chosen, options.environment(ctx), redact=redact)


def print_snapshot(
    snapshot: Snapshot, output_format: str, session: Session, env: Environment, *, redact: bool
) -> None:
    """Print a snapshot of `session`, and its warnings."""
    flags = options_for("text", redact=redact)
    more = Suggestion("inspect", name_of(session, env), flags, env=env)
    output.write(lines(snapshot, output_format, output.page(), more))
    output.finish(snapshot.warnings, partial=snapshot.partial)
