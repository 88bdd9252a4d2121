from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.coord.session import (
    Note,
    Session,
    pass_down,
    reading,
    writing,
)
from agent_session_context.features.coord import tasks
from agent_session_context.features.coord.values import Tasks
from agent_session_context.features.coord.view import View
from agent_session_context.render import json

_TOOL = "coord_task"
Id = Annotated[int, typer.Argument(metavar="ID", help="The task's number.")]

command = typer.Typer(help="Share out work, each task to one session.", rich_markup_mode=None)


@command.callback(invoke_without_command=True)
def list_by_default(
    ctx: typer.Context, session: Session = None, output_format: options.DataFormat = "text"
) -> None:
    if ctx.invoked_subcommand:
        pass_down(ctx, session=session, output_format=output_format)
    else:
        list_tasks(ctx, session=session, output_format=output_format)


@command.command()
def add(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What is to be done.")],
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Add a task for any session to take."""
    with writing(ctx, session, _TOOL, needs_session=False) as board:
        result = tasks.add_task(board, text)
    _print(ctx, result, output_format)


@command.command("list")
def list_tasks(
    ctx: typer.Context,
    unfinished: Annotated[
        bool, typer.Option("--open", help="Leave out those that are done.")
    ] = False,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """List the tasks, oldest first."""
    with reading(ctx, session) as board:
        result = tasks.list_tasks(board, finished=not unfinished)
    _print(ctx, result, output_format)


@command.command()
def take(
    ctx: typer.Context,
    task_id: Annotated[
        int | None, typer.Argument(metavar="[ID]", help="Left out, it is the oldest open task.")
    ] = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Take a task. It exits 1 if another live session has it, or none is open."""
    with writing(ctx, session, _TOOL) as board:
        result = tasks.take_task(board, task_id)
    _print(ctx, result, output_format)


@command.command()
def done(
    ctx: typer.Context,
    task_id: Id,
    note: Note = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Mark a task as done."""
    with writing(ctx, session, _TOOL) as board:
        result = tasks.finish_task(board, task_id, note)
    _print(ctx, result, output_format)


@command.command()
def release(
    ctx: typer.Context,
    task_id: Id,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Put a task back for another session."""
    with writing(ctx, session, _TOOL) as board:
        result = tasks.release_task(board, task_id)
    _print(ctx, result, output_format)


def _print(ctx: typer.Context, result: Tasks, output_format: str) -> None:
    if output_format == "json":
        output.write(json.document(result))
    elif result.tasks:
        uids = (uid for task in result.tasks for uid in (task.author, task.holder))
        output.write(View(output.page(), options.environment(ctx).now(), uids).tasks(result.tasks))
    else:
        output.note("there are no tasks to show in this project")
    output.warn(result.warnings)
