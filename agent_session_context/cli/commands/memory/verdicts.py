from collections.abc import Sequence
from pathlib import Path
from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.memory import access
from agent_session_context.features.memory import view
from agent_session_context.features.memory.api import Memory
from agent_session_context.features.memory.values import Fact, FactList, Kind
from agent_session_context.render.wording import counted

_STILL_ELSEWHERE = (
    "the agents' transcripts still hold the words, and so do `search` and any archive or export"
)

Text = Annotated[list[str], typer.Argument(metavar="TEXT", help="The fact, in a sentence or two.")]


def add(
    ctx: typer.Context,
    text: Text,
    kind: Annotated[Kind, typer.Option(help="A rule is given to every session.")] = "note",
    everywhere: Annotated[bool, typer.Option("--global", help="For every project.")] = False,
    project: access.Project = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Remember something. From an agent's shell, it counts as that agent's."""
    with access.opened(ctx, project) as memory:
        fact = memory.add(" ".join(text), kind, everywhere=everywhere)
        _show(memory, "Remembered", [fact], output_format)


def confirm(
    ctx: typer.Context, fact_ids: access.FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Vouch for facts, so that they neither decay nor get replaced."""
    with access.opened(ctx) as memory:
        facts = memory.confirm(*fact_ids)
        _show(memory, "Logged" if memory.actor.agent else "Confirmed", facts, output_format)
    if memory.actor.agent:
        output.note(f"logged as {memory.actor}'s; only the user's confirmation changes a fact")


def reject(
    ctx: typer.Context, fact_ids: access.FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Mark facts as wrong. They are not learned again."""
    with access.opened(ctx) as memory:
        _show(memory, "Rejected", memory.reject(*fact_ids), output_format)


def flag(
    ctx: typer.Context,
    fact_id: access.FactId,
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="[REASON]", help="What seems wrong with it.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Put a fact up for review. This is how an agent objects to one."""
    with access.opened(ctx) as memory:
        _show(memory, "Flagged", [memory.flag(fact_id, " ".join(reason or ()))], output_format)


def edit(
    ctx: typer.Context,
    fact_id: access.FactId,
    text: Text,
    output_format: options.DataFormat = "text",
) -> None:
    """Reword a fact. It keeps its id and evidence."""
    with access.opened(ctx) as memory:
        _show(memory, "Edited", [memory.edit(fact_id, " ".join(text))], output_format)


def defer(
    ctx: typer.Context, fact_ids: access.FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Keep facts out of review for seven days."""
    with access.opened(ctx) as memory:
        _show(memory, "Deferred for seven days", memory.defer(*fact_ids), output_format)


def supersede(
    ctx: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The id of the fact that ends.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The id of the one that replaces it.")],
    output_format: options.DataFormat = "text",
) -> None:
    """End a fact in favour of another."""
    with access.opened(ctx) as memory:
        _show(memory, "Superseded", [memory.supersede(old, new)], output_format)


def promote(
    ctx: typer.Context, fact_ids: access.FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Make facts hold in every project."""
    with access.opened(ctx) as memory:
        _show(memory, "Made global", memory.promote(*fact_ids), output_format)


def forget(
    ctx: typer.Context,
    fact_ids: Annotated[
        list[str] | None, typer.Argument(metavar="[ID...]", help="The facts to erase.")
    ] = None,
    session: Annotated[
        str | None, typer.Option(metavar="UID", help="Erase all that came from this session.")
    ] = None,
    project: Annotated[
        Path | None, typer.Option(metavar="DIR", help="Erase all that is known of this project.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Erase facts, a session or a project from memory, for good.

    Only hashes stay, so that nothing is learned back. The agents' own files, the search index
    and the archive are not touched.
    """
    if sum(map(bool, (fact_ids, session, project))) != 1:
        raise typer.BadParameter("give ids, --session or --project: one of the three")
    with access.opened(ctx) as memory:
        erased = memory.forget(*fact_ids or (), session=session, project=project)
    sources = "" if fact_ids else f" from {counted(erased.sessions, 'session')}"
    output.show(erased, [f"Erased {counted(erased.facts, 'fact')}{sources}."], output_format)
    if output_format == "text":
        output.note(_STILL_ELSEWHERE)
    output.finish(erased.warnings, partial=bool(erased.warnings))


def undo(
    ctx: typer.Context,
    fact_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Undo the last verdict on this fact.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Take back the last verdict. Repeat it to go further back."""
    with access.opened(ctx) as memory:
        verdict = memory.undo(fact_id)
    output.show(verdict, [f"Undid `{verdict.verb}` on {verdict.fact_id}."], output_format)


def _show(memory: Memory, done: str, facts: Sequence[Fact], output_format: str) -> None:
    lines = [f"{done}:", *view.entries(facts, output.page())]
    output.show(FactList(memory.project, tuple(facts)), lines, output_format)
