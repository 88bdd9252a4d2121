import sys
from typing import Annotated, Any

import typer
import typer.core

from agent_session_context.cli import options, output
from agent_session_context.features.archive import view
from agent_session_context.features.archive.api import (
    DEFAULT_WINDOW,
    archive_sessions,
    expiring_sessions,
    find_item,
    list_archive,
    pull_archive,
    push_archive,
    remove_from_archive,
    restore_session,
)
from agent_session_context.system.places import place_at
from agent_session_context.text.escaping import one_line

ArchivedName = Annotated[
    str, typer.Argument(metavar="SESSION", help="A uid, or an id or six or more characters of one.")
]

Url = Annotated[
    str,
    typer.Argument(metavar="URL", help="A folder, s3://BUCKET/PATH or sftp://USER@HOST/PATH."),
]
Yes = Annotated[bool, typer.Option("--yes", "-y", help="Do not ask first.")]


class _AddsByDefault(typer.core.TyperGroup):
    """Plain `archive` is `archive add`, since a group cannot take an optional argument."""

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        is_named = args and args[0] in (*self.commands, *ctx.help_option_names)
        return super().parse_args(ctx, args if is_named else ["add", *args])


command = typer.Typer(
    cls=_AddsByDefault,
    help="""Keep sessions after their agents delete them, and sync machines.

    With no command it runs `add`, so `archive` copies every session, and takes a SESSION,
    --agent, --project, --since, --until, --dry-run and --format. Once an original is gone, every
    other command reads the copy. Copies are exact: they hold any secret that a transcript holds.
    """,
)


@command.command()
def add(
    ctx: typer.Context,
    session: Annotated[
        str | None,
        typer.Argument(metavar="[SESSION]", help="Only this session, with its subagents."),
    ] = None,
    current: options.Current = False,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    dry_run: Annotated[bool, typer.Option("--dry-run", help="Say what would be copied.")] = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Copy what is new. This is what plain `archive` does."""
    selection, one = options.selection(ctx, agents, project, since, until), None
    if session is not None or current:
        if since or until or len(selection.agents) > 1:
            raise typer.BadParameter("one session takes no --since, --until or second --agent")
        agent = next(iter(selection.agents), None)
        one = options.chosen_session(ctx, session, current, agent, project)
    with output.progress("Archiving") as progress:
        run = archive_sessions(
            one,
            agents=selection.agents,
            project=project,
            since=selection.since,
            until=selection.until,
            dry_run=dry_run,
            progress=progress,
            env=options.environment(ctx),
        )
    output.show(run, view.report(run, output.page()), output_format)
    if not (run.copied or run.unchanged):
        options.note_filters(ctx)
    output.note("the archive is exact, so it holds any secret that a transcript holds")
    output.finish_with_failures(run.failures, run.warnings)


@command.command("list")
def list_(
    ctx: typer.Context,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    output_format: options.DataFormat = "text",
) -> None:
    """The archived sessions, newest first."""
    period = options.selection(ctx, agents, project, since, until)
    found = list_archive(
        agents=agents,
        project=project,
        since=period.since,
        until=period.until,
        env=options.environment(ctx),
    )
    output.show(found, view.listing(found, output.page()), output_format)
    if not found.sessions:
        options.note_filters(ctx)
    output.finish_with_failures(found.failures)


@command.command()
def expiring(
    ctx: typer.Context,
    within: Annotated[
        str, typer.Option(metavar="TIME", help="How far to look ahead: 36h, 7d, 2w.")
    ] = DEFAULT_WINDOW,
    agents: options.Agents = None,
    project: options.Project = None,
    output_format: options.DataFormat = "text",
) -> None:
    """The sessions that their agents will soon delete."""
    env = options.environment(ctx)
    options.check_project(ctx, project)
    with options.blamed_on(ctx, "--within"):
        found = expiring_sessions(within, agents=agents, project=project, env=env)
    output.show(found, view.expiring(found, env.now(), output.page()), output_format)
    if not found.sessions:
        options.note_filters(ctx)
    output.finish_with_failures(found.failures)


@command.command()
def restore(
    ctx: typer.Context,
    session: ArchivedName,
    copy: Annotated[
        int | None, typer.Option(metavar="N", help="This copy, in place of the fullest.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Put a session back for its agent to resume; never overwrites."""
    if options.is_demo(ctx):
        raise typer.BadParameter("the sample sessions cannot be restored; leave out --demo")
    done = restore_session(session, copy=copy, env=options.environment(ctx))
    output.show(done, view.restored(done, output.page()), output_format)


@command.command()
def remove(
    ctx: typer.Context,
    session: ArchivedName,
    yes: Yes = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Delete a session's copies, and its subagents'."""
    env = options.environment(ctx)
    if not yes and sys.stdin.isatty():
        session = find_item(env, session).uid
        if not typer.confirm(f"Delete every archived copy of {one_line(session)}?", err=True):
            raise typer.Exit(output.FAILED)
    done = remove_from_archive(session, env=env)
    output.show(done, view.removed(done, output.page()), output_format)


@command.command()
def push(
    ctx: typer.Context,
    url: Url,
    yes: Yes = False,
    machine: Annotated[
        str | None, typer.Option(metavar="NAME", help="This machine's name there, from now on.")
    ] = None,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Archive, then send what is new to a shared place, secrets included."""
    env, period = options.environment(ctx), options.selection(ctx, agents, project, since, until)
    place = place_at(url, env).url
    output.note(f"a push holds exact transcripts, secrets included, for all who can read {place}")
    if not (yes or sys.stdin.isatty()):
        raise typer.BadParameter("there is no terminal to ask at; add --yes to push")
    which = "the selected sessions" if agents or project or since or until else "every session"
    if not (yes or typer.confirm(f"Push {which} of this machine?", err=True)):
        raise typer.Exit(output.FAILED)
    with output.progress("Pushing") as progress:
        run = push_archive(
            url,
            machine=machine,
            agents=agents,
            project=project,
            since=period.since,
            until=period.until,
            progress=progress,
            env=env,
        )
    output.show(run, view.pushed(run, output.page()), output_format)
    if not (run.copied or run.unchanged):
        options.note_filters(ctx)
    output.finish_with_failures(run.failures, run.warnings)


@command.command()
def pull(
    ctx: typer.Context,
    url: Url,
    mine: Annotated[
        list[str] | None,
        typer.Option(metavar="NAME", help="This machine is yours, so memory may learn from it."),
    ] = None,
    not_mine: Annotated[
        list[str] | None, typer.Option(metavar="NAME", help="Take --mine back.")
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Take what other machines have pushed, for every command to read."""
    env = options.environment(ctx)
    with output.progress("Pulling") as progress:
        run = pull_archive(
            url, mine=mine or (), not_mine=not_mine or (), progress=progress, env=env
        )
    output.show(run, view.pulled(run, output.page()), output_format)
    output.finish_with_failures(run.failures, run.warnings)
