from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.coord.api import Coordinator, identify, required, take_status
from agent_session_context.features.coord.values import Claims, Findings, Severity, Tasks
from agent_session_context.features.coord.view import CoordView
from agent_session_context.model.errors import AgentContextError
from agent_session_context.render import json

_NAMES_HELP = "Any name, or a path or quoted glob from the project's root."

Session = Annotated[
    str | None,
    typer.Option(
        "--session",
        metavar="UID",
        help="Act as this session. Left out, it is the one whose shell this is.",
    ),
]
Note = Annotated[
    str | None, typer.Option(metavar="TEXT", help="A few words for the other sessions.")
]
FindingId = Annotated[int, typer.Argument(metavar="ID", help="The finding's number.")]
TaskId = Annotated[int, typer.Argument(metavar="ID", help="The task's number.")]

command = typer.Typer(
    help="See and avoid the other sessions that work in this project. Claims are advisory.",
    no_args_is_help=True,
    rich_markup_mode=None,
)
finding_commands = typer.Typer(
    help="Report something for another session to confirm or refute.",
    rich_markup_mode=None,
)
task_commands = typer.Typer(help="Share out work, each task to one session.", rich_markup_mode=None)
command.add_typer(finding_commands, name="finding")
command.add_typer(task_commands, name="task")


@command.command()
def status(
    ctx: typer.Context, session: Session = None, output_format: options.DataFormat = "text"
) -> None:
    """Show who is live here, doing what and holding what."""
    env = options.environment(ctx)
    try:
        caller = identify(env, session)
    except AgentContextError as error:
        output.warn([str(error)])
        caller = None
    found = take_status(env, caller)
    if output_format == "json":
        output.write(json.document(found))
    else:
        uids = [live.uid for live in found.sessions]
        uids += [finding.author for finding in found.findings]
        uids += [task.author for task in found.tasks]
        output.write(CoordView(output.page(), env.now(), uids).status(found))
    output.finish(found.warnings, partial=found.partial)


@command.command()
def claim(
    ctx: typer.Context,
    names: Annotated[list[str], typer.Argument(metavar="NAME_OR_GLOB...", help=_NAMES_HELP)],
    note: Note = None,
    takeover: Annotated[
        bool, typer.Option("--takeover", help="Take it from a live holder, who is told.")
    ] = False,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Claim or renew names or files for four hours.

    If another live session holds any of them, nothing is claimed, and it exits 1 naming the holder.
    """
    made = _writer(ctx, session, "coord_claim").claim(names, note, takeover=takeover)
    _print_claims(ctx, made, output_format, released=False)


@command.command()
def release(
    ctx: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME_OR_GLOB]...", help=_NAMES_HELP)
    ] = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Give up the named claims, or all of the session's."""
    released = _writer(ctx, session, "coord_release").release(names or ())
    _print_claims(ctx, released, output_format, released=True)
    if not (names or released.claims):
        output.note("this session holds no claims here")


@finding_commands.callback(invoke_without_command=True)
def list_findings_by_default(
    ctx: typer.Context, session: Session = None, output_format: options.DataFormat = "text"
) -> None:
    if ctx.invoked_subcommand:
        _pass_down(ctx, session=session, output_format=output_format)
    else:
        list_findings(ctx, session=session, output_format=output_format)


@finding_commands.command("add")
def add_finding(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What was found.")],
    severity: Annotated[Severity, typer.Option(help="How much it matters.")] = "medium",
    references: Annotated[
        list[str] | None,
        typer.Option("--ref", metavar="REF", help="A FILE:LINE or a reference. Repeatable."),
    ] = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Report a finding."""
    result = _writer(ctx, session, "coord_finding").add_finding(text, severity, references or ())
    _print_findings(ctx, result, output_format)


@finding_commands.command("list")
def list_findings(
    ctx: typer.Context,
    unjudged: Annotated[
        bool, typer.Option("--open", help="Leave out those that have been judged.")
    ] = False,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """List the findings, gravest first."""
    result = _reader(ctx, session).list_findings(judged=not unjudged)
    _print_findings(ctx, result, output_format)


@finding_commands.command("review")
def review_finding(
    ctx: typer.Context,
    finding_id: FindingId,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Say that you are checking another session's finding."""
    result = _writer(ctx, session, "coord_finding").review_finding(finding_id)
    _print_findings(ctx, result, output_format)


@finding_commands.command("confirm")
def confirm_finding(
    ctx: typer.Context,
    finding_id: FindingId,
    note: Note = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Judge another session's finding to be right, and remember it."""
    result = _writer(ctx, session, "coord_finding").confirm_finding(finding_id, note)
    _print_findings(ctx, result, output_format)


@finding_commands.command("refute")
def refute_finding(
    ctx: typer.Context,
    finding_id: FindingId,
    note: Note = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Judge another session's finding to be wrong."""
    result = _writer(ctx, session, "coord_finding").refute_finding(finding_id, note)
    _print_findings(ctx, result, output_format)


@task_commands.callback(invoke_without_command=True)
def list_tasks_by_default(
    ctx: typer.Context, session: Session = None, output_format: options.DataFormat = "text"
) -> None:
    if ctx.invoked_subcommand:
        _pass_down(ctx, session=session, output_format=output_format)
    else:
        list_tasks(ctx, session=session, output_format=output_format)


@task_commands.command("add")
def add_task(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What is to be done.")],
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Add a task for any session to take."""
    result = _writer(ctx, session, "coord_task", needs_session=False).add_task(text)
    _print_tasks(ctx, result, output_format)


@task_commands.command("list")
def list_tasks(
    ctx: typer.Context,
    unfinished: Annotated[
        bool, typer.Option("--open", help="Leave out those that are done.")
    ] = False,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """List the tasks, oldest first."""
    result = _reader(ctx, session).list_tasks(finished=not unfinished)
    _print_tasks(ctx, result, output_format)


@task_commands.command("take")
def take_task(
    ctx: typer.Context,
    task_id: Annotated[
        int | None, typer.Argument(metavar="[ID]", help="Left out, it is the oldest open task.")
    ] = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Take a task. It exits 1 if another live session has it, or none is open."""
    result = _writer(ctx, session, "coord_task").take_task(task_id)
    _print_tasks(ctx, result, output_format)


@task_commands.command("done")
def finish_task(
    ctx: typer.Context,
    task_id: TaskId,
    note: Note = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Mark a task as done."""
    result = _writer(ctx, session, "coord_task").finish_task(task_id, note)
    _print_tasks(ctx, result, output_format)


@task_commands.command("release")
def release_task(
    ctx: typer.Context,
    task_id: TaskId,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Put a task back for another session."""
    result = _writer(ctx, session, "coord_task").release_task(task_id)
    _print_tasks(ctx, result, output_format)


def _pass_down(ctx: typer.Context, **given: object) -> None:
    """Let options that come before a subcommand stand as its defaults."""
    ctx.default_map = {ctx.invoked_subcommand or "": given}


def _writer(
    ctx: typer.Context, session: str | None, tool: str, *, needs_session: bool = True
) -> Coordinator:
    """For a change. `tool` is the MCP tool that does the same from inside a sandbox."""
    env = options.environment(ctx)
    caller = identify(env, session)
    return Coordinator(env, required(caller) if needs_session else caller, tool)


def _reader(ctx: typer.Context, session: str | None) -> Coordinator:
    """For a listing, which needs no session."""
    env = options.environment(ctx)
    return Coordinator(env, identify(env, session))


def _print_claims(
    ctx: typer.Context, result: Claims, output_format: str, *, released: bool
) -> None:
    if output_format == "json":
        output.write(json.document(result))
    else:
        view = CoordView(output.page(), options.environment(ctx).now())
        output.write(view.claims(result.claims, released=released))
    output.warn(result.warnings)


def _print_findings(ctx: typer.Context, result: Findings, output_format: str) -> None:
    if output_format == "json":
        output.write(json.document(result))
    elif result.findings:
        uids = (uid for finding in result.findings for uid in (finding.author, finding.reviewer))
        view = CoordView(output.page(), options.environment(ctx).now(), uids)
        output.write(view.findings(result.findings))
    else:
        output.note("there are no findings to show in this project")
    output.warn(result.warnings)


def _print_tasks(ctx: typer.Context, result: Tasks, output_format: str) -> None:
    if output_format == "json":
        output.write(json.document(result))
    elif result.tasks:
        uids = (uid for task in result.tasks for uid in (task.author, task.holder))
        output.write(
            CoordView(output.page(), options.environment(ctx).now(), uids).tasks(result.tasks)
        )
    else:
        output.note("there are no tasks to show in this project")
    output.warn(result.warnings)
