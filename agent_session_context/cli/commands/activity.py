import sys
from contextlib import nullcontext, suppress
from typing import Annotated, Literal

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.activity import view
from agent_session_context.features.activity.api import DEFAULT_SINCE, ActivityScan, follow_activity
from agent_session_context.model.activity import Extras
from agent_session_context.model.progress import no_progress
from agent_session_context.model.session import Failure
from agent_session_context.render import json
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment


def command(
    ctx: typer.Context,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = DEFAULT_SINCE,
    until: options.Until = None,
    detail: Annotated[
        bool,
        typer.Option("--detail", help="List each call; in JSON, each prompt and response too."),
    ] = False,
    cost: Annotated[
        bool,
        typer.Option(
            "--cost", help="Estimate list prices by model, project and session. It names projects."
        ),
    ] = False,
    follow: Annotated[
        bool, typer.Option("--follow", help="Print new and changed calls until Ctrl-C.")
    ] = False,
    include_local: Annotated[
        bool,
        typer.Option(
            "--include-local",
            help="Add what is not for sharing: folders, branches, MCP endpoints, failed paths.",
        ),
    ] = False,
    output_format: Annotated[Literal["text", "json", "jsonl"], options.FORMAT] = "text",
) -> None:
    """Give an account of what agents did that is safe to share: calls, outcomes and tokens.

    It holds no prompts, replies, arguments, results, titles or paths.
    """
    env, selection = options.environment(ctx), options.selection(ctx, agents, project, since, until)
    extras = Extras(detail, include_local)
    if cost and (follow or output_format == "jsonl"):
        raise typer.BadParameter("--cost gives totals, which --follow and --format jsonl do not")
    if not follow:
        _print_activity(ctx, selection, extras, output_format, cost=cost)
    elif until:
        raise typer.BadParameter("--follow shows what happens from now on, so it takes no --until")
    elif output_format == "json":
        raise typer.BadParameter("--follow never ends a JSON document; use --format jsonl")
    else:
        with suppress(KeyboardInterrupt):
            _follow(env, selection, extras, output_format)


def _print_activity(
    ctx: typer.Context, selection: Selection, extras: Extras, output_format: str, *, cost: bool
) -> None:
    activity = ActivityScan(options.environment(ctx), selection, extras, cost=cost)
    page = output.page()
    streams = extras.detail or output_format != "text"
    # A bar would be torn apart by lines that are printed to the same terminal.
    has_bar = not (streams and sys.stdout.isatty())
    with output.progress("Reading") if has_bar else nullcontext(no_progress) as progress:
        if output_format == "json":
            lines = view.as_json(activity, selection, progress)
        elif output_format == "jsonl":
            lines = view.as_json_lines(activity, progress)
        elif extras.detail:
            lines = view.as_call_lines(activity, page, progress)
        else:
            lines = view.only_count(activity, progress)
        for line in lines:  # each holds a whole session, so they are not gathered into batches
            output.write([line])
    warnings = activity.warnings
    if output_format == "text":
        output.write(view.as_report(activity, selection, page))
    if activity.totals.is_empty:
        options.note_filters(ctx)
    if output_format != "text" or not sys.stdout.isatty():
        warnings = [*warnings, *(failure.message for failure in activity.failures)]
    output.finish(warnings, partial=bool(activity.failures))


def _follow(env: Environment, selection: Selection, extras: Extras, output_format: str) -> None:
    polls, page = follow_activity(env, selection, extras), output.page()
    output.note("following calls as they happen, with times in UTC; Ctrl-C ends it")
    for news in polls:
        for item in news:
            if isinstance(item, Failure):
                output.warn([item.message])
            elif output_format == "jsonl":
                output.write(json.lines([item]))
            else:
                output.write([view.update_line(item, page)])
