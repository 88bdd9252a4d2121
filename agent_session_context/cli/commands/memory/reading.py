from typing import Annotated, get_args

import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.memory import access
from agent_session_context.features.memory import view
from agent_session_context.features.memory.api import DEFAULT_HITS
from agent_session_context.features.memory.values import (
    CURRENT,
    EVERY_STATE,
    FactList,
    FoundFacts,
    Kind,
    ScoredFact,
)

Ended = Annotated[bool, typer.Option("--all", help="Include rejected and superseded facts.")]


def list_facts(
    ctx: typer.Context,
    kind: access.Kinds = None,
    state: Annotated[
        list[str] | None,
        typer.Option("--state", metavar="STATE", help=f"{', '.join(EVERY_STATE)}. Repeatable."),
    ] = None,
    ended: Ended = False,
    limit: options.Limit = 0,
    agent: options.Agents = None,
    since: options.Since = None,
    project: access.Project = None,
    all_projects: access.AllProjects = False,
    output_format: options.DataFormat = "text",
) -> None:
    """List this project's facts, and the global ones."""
    kinds = access.among(kind, get_args(Kind), "--kind")
    states = access.among(state, EVERY_STATE, "--state") or (EVERY_STATE if ended else CURRENT)
    selection = options.selection(ctx, agent, None, since)
    with access.opened(ctx, project) as memory:
        facts = memory.facts(
            kinds=kinds,
            states=states,
            agents=selection.agents,
            since=selection.since,
            limit=limit,
            all_projects=all_projects,
        )
    listed = FactList(None if all_projects else memory.project, tuple(facts))
    output.show(listed, view.listing(facts, listed.project, output.page()), output_format)
    if not (facts or kind or state or agent or since):
        wider = "" if all_projects else ", and --all-projects looks beyond this project"
        output.note(f"`memory learn` reads your sessions{wider}")


def search(
    ctx: typer.Context,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Any text. "Quoted words" are a phrase.')
    ],
    kind: access.Kinds = None,
    ended: Ended = False,
    limit: options.Limit = DEFAULT_HITS,
    keyword: Annotated[
        bool, typer.Option("--keyword", help="Rank by words alone, even if the model is there.")
    ] = False,
    agent: options.Agents = None,
    since: options.Since = None,
    project: access.Project = None,
    all_projects: access.AllProjects = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Find facts, the best first."""
    text = " ".join(query)
    selection = options.selection(ctx, agent, None, since)
    with access.opened(ctx, project) as memory:
        hits = memory.search(
            text,
            kinds=access.among(kind, get_args(Kind), "--kind"),
            states=EVERY_STATE if ended else CURRENT,
            agents=selection.agents,
            since=selection.since,
            limit=limit,
            all_projects=all_projects,
            semantic=not keyword,
        )
    found = FoundFacts(text, tuple(map(ScoredFact.of, hits)))
    lines = view.entries(found.facts, output.page(), with_project=all_projects)
    output.show(found, lines if hits else ["No fact matches."], output_format)


def why(
    ctx: typer.Context, fact_id: access.FactId, output_format: options.DataFormat = "text"
) -> None:
    """Show a fact's sources, and whether they are intact."""
    with access.opened(ctx) as memory:
        found = memory.why(fact_id)
    output.show(found, view.explanation(found, output.page()), output_format)
