from typing import Annotated, Literal

import typer

from agent_session_context.cli import options, output
from agent_session_context.render import json
from agent_session_context.render.listing import session_table
from agent_session_context.sessions.listing import (
    DEFAULT_LIMIT,
    archive_warnings,
    list_sessions,
    masked_listing,
    project_names,
)


def command(
    ctx: typer.Context,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    limit: options.Limit = DEFAULT_LIMIT,
    output_format: Annotated[Literal["text", "json", "jsonl"], options.FORMAT] = "text",
) -> None:
    """List the newest sessions, each with a short id that the other commands accept.

    Titles and projects are for your own eyes; `activity` is the account to share.
    """
    env, selection = options.environment(ctx), options.selection(ctx, agents, project, since, until)
    found = list_sessions(
        agents=agents,
        project=project,
        since=selection.since,
        until=selection.until,
        limit=limit,
        env=env,
    )
    listing = masked_listing(found)
    if output_format == "json":
        output.write(json.document(listing))
    elif output_format == "jsonl":
        output.write(json.lines(listing))
    elif listing.sessions:
        by_short_id = {session.short_id: session for session in listing}
        projects = project_names(found.sessions, env)
        output.write(session_table(by_short_id, projects, env.now(), output.page()))
        if len(listing) == limit == DEFAULT_LIMIT:
            output.note(f"these are the newest {limit}; --limit 0 lists all")
    elif not options.note_filters(ctx):
        output.note("no sessions were found; use --home to look elsewhere, or --demo for a sample")
    output.finish_with_failures(listing.failures, archive_warnings(listing))
