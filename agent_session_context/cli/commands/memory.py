import sys
from collections.abc import Iterable, Sequence
from pathlib import Path
from typing import Annotated, Literal, TypeVar, get_args

import typer

from agent_session_context.cli import options, output, parsing
from agent_session_context.cli.commands.memory_learn import learn
from agent_session_context.cli.commands.memory_suggest import suggest
from agent_session_context.cli.fact_review import InteractiveReview
from agent_session_context.cli.memory_access import Project, opened_memory
from agent_session_context.features.memory import view
from agent_session_context.features.memory.api import (
    DEFAULT_HITS,
    Memory,
    export_facts,
    import_facts,
)
from agent_session_context.features.memory.values import (
    CURRENT,
    EVERY_STATE,
    Fact,
    FactList,
    FoundFacts,
    Kind,
    ScoredFact,
    is_obsolete,
)
from agent_session_context.render import json
from agent_session_context.system.files import replace_file
from agent_session_context.text.wording import counted

_NOTHING_TO_REVIEW = "Nothing needs review."
_REVIEW_HINT = (
    "settle each with `memory confirm`, `reject`, `edit`, `defer`, `supersede` or `forget`"
)
_STILL_ELSEWHERE = (
    "the agents' transcripts still hold the words, and so do `search` and any archive or export"
)

T = TypeVar("T", bound=str)

FactId = Annotated[str, typer.Argument(metavar="ID", help="A fact's id, or the start of one.")]
FactIds = Annotated[list[str], typer.Argument(metavar="ID...", help="Facts' ids, or their starts.")]
Text = Annotated[list[str], typer.Argument(metavar="TEXT", help="The fact, in a sentence or two.")]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Every project's facts.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option("--kind", metavar="KIND", help=f"{', '.join(get_args(Kind))}. Repeatable."),
]
Ended = Annotated[bool, typer.Option("--all", help="Include rejected and superseded facts.")]

command = typer.Typer(
    help="Facts that last across sessions and agents, each with its source.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
command.command()(learn)
command.command()(suggest)


@command.command("list")
def list_facts(
    ctx: typer.Context,
    kind: Kinds = None,
    state: Annotated[
        list[str] | None,
        typer.Option("--state", metavar="STATE", help=f"{', '.join(EVERY_STATE)}. Repeatable."),
    ] = None,
    ended: Ended = False,
    limit: options.Limit = 0,
    agent: options.Agents = None,
    since: options.Since = None,
    until: options.Until = None,
    project: Project = None,
    all_projects: AllProjects = False,
    output_format: options.DataFormat = "text",
) -> None:
    """List this project's facts, and the global ones."""
    kinds = _among(kind, get_args(Kind), "--kind")
    states = _among(state, EVERY_STATE, "--state") or (EVERY_STATE if ended else CURRENT)
    selection = options.selection(ctx, agent, None, since, until)
    with opened_memory(ctx, project) as memory:
        facts = memory.facts(
            kinds=kinds,
            states=states,
            agents=selection.agents,
            since=selection.since,
            until=selection.until,
            limit=limit,
            all_projects=all_projects,
        )
    listed = FactList(None if all_projects else memory.project, tuple(facts))
    output.show(listed, view.listing(facts, listed.project, output.page()), output_format)
    if not facts:
        options.note_filters(ctx)
    if not (facts or kind or state or agent or since or until):
        wider = "" if all_projects else ", and --all-projects looks beyond this project"
        output.note(f"`memory learn` reads your sessions{wider}")


@command.command(cls=parsing.TakesQuery)
def search(
    ctx: typer.Context,
    query: Annotated[
        list[str], typer.Argument(metavar="QUERY", help='Any text. "Quoted words" are a phrase.')
    ],
    kind: Kinds = None,
    ended: Ended = False,
    limit: options.Limit = DEFAULT_HITS,
    keyword: Annotated[
        bool, typer.Option("--keyword", help="Rank by words alone, even if the model is there.")
    ] = False,
    agent: options.Agents = None,
    since: options.Since = None,
    until: options.Until = None,
    project: Project = None,
    all_projects: AllProjects = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Find facts, the best first."""
    text = " ".join(query)
    selection = options.selection(ctx, agent, None, since, until)
    with opened_memory(ctx, project) as memory:
        hits = memory.search(
            text,
            kinds=_among(kind, get_args(Kind), "--kind"),
            states=EVERY_STATE if ended else CURRENT,
            agents=selection.agents,
            since=selection.since,
            until=selection.until,
            limit=limit,
            all_projects=all_projects,
            semantic=not keyword,
        )
    found = FoundFacts(text, tuple(map(ScoredFact.of, hits)))
    lines = view.entries(found.facts, output.page(), with_project=all_projects)
    output.show(found, lines if hits else ["No fact matches."], output_format)
    if not hits:
        options.note_filters(ctx)


@command.command()
def why(ctx: typer.Context, fact_id: FactId, output_format: options.DataFormat = "text") -> None:
    """Show a fact's sources, and whether they are intact."""
    with opened_memory(ctx) as memory:
        found = memory.why(fact_id)
    output.show(found, view.explanation(found, output.page()), output_format)


@command.command()
def add(
    ctx: typer.Context,
    text: Text,
    kind: Annotated[Kind, typer.Option(help="A rule is given to every session.")] = "note",
    everywhere: Annotated[bool, typer.Option("--global", help="For every project.")] = False,
    project: Project = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Remember something. From an agent's shell, it counts as that agent's."""
    with opened_memory(ctx, project) as memory:
        fact = memory.add(" ".join(text), kind, everywhere=everywhere)
        _show(memory, "Remembered", [fact], output_format)


@command.command()
def review(
    ctx: typer.Context,
    only_list: Annotated[
        bool, typer.Option("--list", help="Only list, even at a terminal.")
    ] = False,
    dismiss_obsolete: Annotated[
        bool,
        typer.Option(
            "--dismiss-obsolete", help="Reject the pending facts of a sort no longer learned."
        ),
    ] = False,
    project: Project = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Go through conflicts, then flagged, pending and stale facts.

    At a terminal it asks about each, and one key answers. Elsewhere it lists them.
    """
    with opened_memory(ctx, project) as memory:
        waiting = memory.review()
        if dismiss_obsolete:
            gone = memory.reject(*(fact.id for fact in waiting if is_obsolete(fact)))
            output.show(
                FactList(memory.project, tuple(gone)),
                [f"Dismissed {counted(len(gone), 'obsolete fact')}."],
                output_format,
            )
            return
        is_attended = sys.stdin.isatty() and sys.stdout.isatty()
        if waiting and is_attended and not only_list and output_format == "text":
            InteractiveReview(memory).run()
            return
        shown = {f.id: f for fact in waiting for f in (fact, *map(memory.get, fact.conflicts))}
    lines = (
        view.review_listing([*shown.values()], output.page()) if waiting else [_NOTHING_TO_REVIEW]
    )
    output.show(FactList(memory.project, tuple(waiting)), lines, output_format)
    if waiting and output_format == "text":
        output.note(_REVIEW_HINT)


@command.command()
def confirm(
    ctx: typer.Context, fact_ids: FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Vouch for facts, so that they neither decay nor get replaced."""
    with opened_memory(ctx) as memory:
        facts = memory.confirm(*fact_ids)
        _show(memory, "Logged" if memory.actor.agent else "Confirmed", facts, output_format)
    if memory.actor.agent:
        output.note(f"logged as {memory.actor}'s; only the user's confirmation changes a fact")


@command.command()
def reject(
    ctx: typer.Context, fact_ids: FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Mark facts as wrong. They are not learned again."""
    with opened_memory(ctx) as memory:
        _show(memory, "Rejected", memory.reject(*fact_ids), output_format)


@command.command()
def flag(
    ctx: typer.Context,
    fact_id: FactId,
    reason: Annotated[
        list[str] | None, typer.Argument(metavar="[REASON]", help="What seems wrong with it.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Put a fact up for review. This is how an agent objects to one."""
    with opened_memory(ctx) as memory:
        _show(memory, "Flagged", [memory.flag(fact_id, " ".join(reason or ()))], output_format)


@command.command()
def edit(
    ctx: typer.Context,
    fact_id: FactId,
    text: Text,
    output_format: options.DataFormat = "text",
) -> None:
    """Reword a fact. It keeps its id and evidence."""
    with opened_memory(ctx) as memory:
        _show(memory, "Edited", [memory.edit(fact_id, " ".join(text))], output_format)


@command.command()
def defer(
    ctx: typer.Context, fact_ids: FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Keep facts out of review for seven days."""
    with opened_memory(ctx) as memory:
        _show(memory, "Deferred for seven days", memory.defer(*fact_ids), output_format)


@command.command()
def supersede(
    ctx: typer.Context,
    old: Annotated[str, typer.Argument(metavar="OLD", help="The id of the fact that ends.")],
    new: Annotated[str, typer.Argument(metavar="NEW", help="The id of the one that replaces it.")],
    output_format: options.DataFormat = "text",
) -> None:
    """End a fact in favour of another."""
    with opened_memory(ctx) as memory:
        _show(memory, "Superseded", [memory.supersede(old, new)], output_format)


@command.command()
def promote(
    ctx: typer.Context, fact_ids: FactIds, output_format: options.DataFormat = "text"
) -> None:
    """Make facts hold in every project."""
    with opened_memory(ctx) as memory:
        _show(memory, "Made global", memory.promote(*fact_ids), output_format)


@command.command()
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
    with opened_memory(ctx) as memory:
        erased = memory.forget(*fact_ids or (), session=session, project=project)
    sources = "" if fact_ids else f" from {counted(erased.sessions, 'session')}"
    output.show(erased, [f"Erased {counted(erased.facts, 'fact')}{sources}."], output_format)
    if output_format == "text":
        output.note(_STILL_ELSEWHERE)
    output.finish(erased.warnings, partial=bool(erased.warnings))


@command.command()
def undo(
    ctx: typer.Context,
    fact_id: Annotated[
        str | None, typer.Argument(metavar="[ID]", help="Undo the last verdict on this fact.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Take back the last verdict. Repeat it to go further back."""
    with opened_memory(ctx) as memory:
        verdict = memory.undo(fact_id)
    output.show(verdict, [f"Undid `{verdict.verb}` on {verdict.fact_id}."], output_format)


@command.command()
def health(
    ctx: typer.Context, project: Project = None, output_format: options.DataFormat = "text"
) -> None:
    """Check CLAUDE.md, AGENTS.md, GEMINI.md and MEMORY.md.

    Reports size, dead paths and links, duplicates, secrets, clashes with remembered facts, and
    rules that you keep repeating. No file is changed.
    """
    from agent_session_context import memory_health

    found = memory_health(project, env=options.environment(ctx))
    output.show(found, view.health_lines(found, output.page()), output_format)
    output.warn(found.warnings)


@command.command()
def export(
    ctx: typer.Context,
    file: Annotated[
        Path | None,
        typer.Option("--output", "-o", metavar="FILE", help="Write here, not to stdout."),
    ] = None,
    obsidian: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Write linked Markdown notes into this folder instead."),
    ] = None,
    project: Project = None,
    all_projects: AllProjects = False,
    output_format: Annotated[Literal["text", "json"] | None, options.FORMAT] = None,
) -> None:
    """Write the facts for `memory import`, or as an Obsidian vault.

    Their evidence and verdicts go with them.
    """
    if obsidian is not None:
        if file is not None:
            raise typer.BadParameter("give either --obsidian or --output, not both")
        _export_vault(ctx, obsidian, project, all_projects, output_format or "text")
        return
    if output_format == "text":
        raise typer.BadParameter("only --obsidian has a text form", param_hint="--format")
    from agent_session_context.sessions.output_guard import OutputGuard

    file = file and OutputGuard(options.environment(ctx)).checked(file)
    with opened_memory(ctx, project) as memory:
        exported = export_facts(memory, all_projects=all_projects)
    if file is None:
        output.write(json.document(exported))
        return
    if file.exists() and (not file.is_file() or file.resolve() == memory.database.path.resolve()):
        raise typer.BadParameter(f"{file} cannot be replaced; name a file", param_hint="--output")
    replace_file(file.resolve(), "".join(f"{line}\n" for line in json.document(exported)).encode())
    output.note(f"wrote {counted(len(exported.facts), 'fact')} to {file}")


@command.command("import")
def import_file(
    ctx: typer.Context,
    file: Annotated[Path, typer.Argument(metavar="FILE", help="A file from `memory export`.")],
    project: Annotated[
        Path | None,
        typer.Option(metavar="DIR", help="Put the facts in this project, as after a move."),
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Merge an export into memory: all of it, or none."""
    with opened_memory(ctx, project) as memory:
        done = import_facts(memory, file, into_this_project=project is not None)
    line = f"Imported {counted(done.facts_added, 'new fact')}; {done.facts_known:,} already known"
    left_out = f", {done.facts_forgotten:,} left out as forgotten" if done.facts_forgotten else ""
    output.show(done, [f"{line}{left_out}."], output_format)


def _among(given: Iterable[str] | None, known: tuple[T, ...], option: str) -> list[T]:
    """The values of a repeatable option, each checked."""
    wanted = set(given or ())
    if unknown := wanted.difference(known):
        message = f'"{min(unknown)}" is not one of {", ".join(known)}'
        raise typer.BadParameter(message, param_hint=option)
    return [value for value in known if value in wanted]


def _show(memory: Memory, done: str, facts: Sequence[Fact], output_format: str) -> None:
    lines = [f"{done}:", *view.entries(facts, output.page())]
    output.show(FactList(memory.project, tuple(facts)), lines, output_format)


def _export_vault(
    ctx: typer.Context, folder: Path, project: Path | None, all_projects: bool, output_format: str
) -> None:
    from agent_session_context import export_obsidian

    env = options.environment(ctx)
    done = export_obsidian(folder, project=project, all_projects=all_projects, env=env)
    held = [counted(done.facts, "fact"), counted(done.entities, "entity", "entities")]
    lines = [
        output.page().title(f"{done.path}: start at Memory.md", "plain"),
        f"{', '.join(held)} and {counted(done.sessions, 'session')}; "
        f"{counted(done.written, 'note')} written, {done.removed:,} removed.",
    ]
    output.show(done, lines, output_format)
    output.warn(done.warnings)
