from typing import Annotated

import typer

from agent_session_context.cli import options, output, parsing
from agent_session_context.features.search import view
from agent_session_context.features.search.api import DEFAULT_LIMIT, roles_named, search_sessions
from agent_session_context.features.search.values import InvalidQuery

PARSER = parsing.TakesQuery


def command(
    ctx: typer.Context,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Any text. "Quoted words" are a phrase.')
    ],
    exact: Annotated[
        bool, typer.Option("--exact", help="Find the text as it stands, in any case; newest first.")
    ] = False,
    role: Annotated[
        list[str] | None,
        typer.Option(
            "--role",
            metavar="ROLE",
            help="user, assistant, tool_call, tool_result, or tool for both. Repeatable.",
        ),
    ] = None,
    limit: options.Limit = DEFAULT_LIMIT,
    by_session: Annotated[
        bool, typer.Option("--by-session", help="Group the hits; --limit then counts sessions.")
    ] = False,
    keyword: Annotated[
        bool, typer.Option("--keyword", help="Rank by words alone, even if the model is there.")
    ] = False,
    agent: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Search the dialogue, tool arguments and tool output of every session.

    Secrets are masked. Thinking and injected text are not searched.
    """
    try:
        roles = roles_named(role)
    except InvalidQuery as error:
        raise typer.BadParameter(str(error), ctx, param_hint="--role") from None
    selection = options.selection(ctx, agent, project, since, until)
    found = search_sessions(
        " ".join(query),
        exact=exact,
        roles=roles,
        agents=selection.agents,
        project=project,
        since=selection.since,
        until=selection.until,
        limit=limit,
        by_session=by_session,
        semantic=not keyword,
        env=options.environment(ctx),
    )
    output.show(found, view.results(found, output.page()), output_format)
    if not found.hits:
        options.note_filters(ctx)
    output.finish_with_failures(found.failures, found.warnings)
