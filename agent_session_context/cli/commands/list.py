from dataclasses import replace
from typing import Annotated, Literal

import typer

from agent_session_context.cli import options, output
from agent_session_context.extract.redaction import safe_session
from agent_session_context.readers.storage.folders import archive_notes
from agent_session_context.render import json
from agent_session_context.render.listing import session_table
from agent_session_context.sessions.catalog import Catalog
from agent_session_context.sessions.listing import DEFAULT_LIMIT, project_names, take_listing
from agent_session_context.sessions.selection import Selection


def command(
    ctx: typer.Context,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    limit: options.Limit = DEFAULT_LIMIT,
    output_format: Annotated[Literal["text", "json", "jsonl"], options.FORMAT] = "text",
) -> None:
    """List the newest sessions, each with a short id that the other commands accept.

    Titles and projects are for your own eyes; `activity` is the account to share.
    """
    env, selection = options.environment(ctx), options.selection(ctx, agents, project, since)
    found = take_listing(env, selection, limit)
    listing = replace(found, sessions=tuple(map(safe_session, found)))
    if output_format == "json":
        output.write(json.document(listing))
    elif output_format == "jsonl":
        output.write(json.lines(listing))
    elif listing.sessions:
        by_short_id = {session.short_id: session for session in listing}
        projects = project_names(found.sessions, env)
        output.write(session_table(by_short_id, projects, env.now(), output.page()))
    elif selection == Selection():
        output.note("no sessions were found; use --home to look elsewhere, or --demo for a sample")
    else:
        reason = Catalog(env, selection.agents).why_missing()
        output.note(f"no sessions match; {reason or 'try without --agent, --project or --since'}")
    notes = archive_notes({session.uid: session.path for session in listing})
    output.finish_with_failures(listing.failures, notes)
