from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.handoff.api import DEFAULT_BUDGET, handoff
from agent_session_context.features.handoff.view import render_brief


def command(
    ctx: typer.Context,
    session: options.SessionName = None,
    budget: Annotated[
        int,
        typer.Option(min=1, metavar="TOKENS", help="The most to print; a token is three bytes."),
    ] = DEFAULT_BUDGET,
    pass_claims: Annotated[
        bool,
        typer.Option("--pass-claims", help="Turn the session's claims into tasks for the next."),
    ] = False,
    current: options.Current = False,
    agent: options.Agent = None,
    project: options.Project = None,
    output_format: options.DocumentFormat = "text",
) -> None:
    """Print a brief from which another agent can carry the work on.

    It is masked, cites the record, starts no model, and is ready to pipe into `codex exec -` or
    `claude -p`.
    """
    chosen = options.chosen_session(ctx, session, current, agent, project)
    brief = handoff(chosen, budget, format=output_format, env=options.environment(ctx))
    if pass_claims:
        _pass_claims(ctx, chosen.uid, is_named=session is not None)
    output.write([render_brief(brief, output_format).removesuffix("\n")])
    output.finish(brief.warnings if brief.partial else (), partial=brief.partial)


def _pass_claims(ctx: typer.Context, uid: str, *, is_named: bool) -> None:
    from agent_session_context.features.coord import api as coord

    env = options.environment(ctx)
    if not is_named and coord.identify(env, None) is None:
        raise typer.BadParameter("name the SESSION whose claims to pass; the newest may be a peer")
    tasks = coord.pass_claims(env, uid)
    for task in tasks:
        output.note(f"task {task.id} is open for the next session: {task.text}")
    if not tasks:
        output.note(f"{uid} holds no claims or tasks to pass on")
