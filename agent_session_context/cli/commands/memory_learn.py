from pathlib import Path
from typing import Annotated, Any

import typer

from agent_session_context.cli import backend_options, options, output
from agent_session_context.cli.memory_access import opened_memory
from agent_session_context.features.memory import view
from agent_session_context.features.memory.api import learn_from_summary
from agent_session_context.features.memory.values import ModelPreview


def learn(
    ctx: typer.Context,
    session: Annotated[
        str | None, typer.Argument(metavar="[SESSION]", help="Learn from this session alone.")
    ] = None,
    current: options.Current = False,
    from_summary: Annotated[
        Path | None,
        typer.Option(
            metavar="FILE", help="Take the output of `summarize --format json` as pending facts."
        ),
    ] = None,
    agent: options.Agents = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Learn only this folder's project.")
    ] = None,
    since: options.Since = None,
    until: options.Until = None,
    using: Annotated[
        backend_options.BackendName | None,
        typer.Option(help=f"Have a model read your prompts too: {backend_options.ABOUT_NAMES}"),
    ] = None,
    timeout: backend_options.Timeout = None,
    model: backend_options.Model = None,
    profile: backend_options.Profile = None,
    default_provider: backend_options.DefaultProvider = False,
    url: backend_options.Url = None,
    context_tokens: backend_options.ContextTokens = None,
    api_key_variable: backend_options.ApiKeyVariable = None,
    dry_run: backend_options.IsDryRun = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Learn facts from the sessions that are new or have changed.

    It covers every project. Only --using starts a model, which is sent each of your prompts once,
    with secrets masked. What the model finds is pending until you confirm it.
    """
    selection = options.selection(ctx, agent, None, since, until)
    if from_summary and (session or current or using):
        other = "--using" if using else "a session"
        raise typer.BadParameter(f"give either {other} or --from-summary, not both")
    if not using and (flag := next(backend_options.given(ctx), None)):
        raise typer.BadParameter(f"{flag} needs --using")
    scope: dict[str, Any] = {
        "agents": selection.agents,
        "project": project,
        "since": selection.since,
        "until": selection.until,
    }
    if session or current:
        only_agent = agent[0] if agent and len(agent) == 1 else None
        scope = {"session": options.chosen_session(ctx, session, current, only_agent, project)}
    backend = backend_options.arguments(ctx)
    with opened_memory(ctx) as memory:
        if dry_run:
            _print_preview(memory.preview_for_model(**scope, **backend), output_format)
            return
        with output.progress("Learning") as progress:
            if from_summary:
                report = learn_from_summary(memory, from_summary)
            elif using:
                report = memory.learn_with_model(
                    **scope, **backend, announce=output.note, progress=progress
                )
            else:
                report = memory.learn(**scope, progress=progress)
    output.show(report, view.learned(report), output_format)
    output.finish_with_failures(report.failures, report.warnings)


def _print_preview(preview: ModelPreview, output_format: str) -> None:
    for cost in preview.costs or ["no prompt"]:
        output.note(f"nothing was sent or stored; a run would send {cost}")
    backend_options.print_dry_run(list(preview.requests), preview.schema, output_format)
    output.finish_with_failures(preview.failures, preview.warnings)
