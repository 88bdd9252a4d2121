from typing import Annotated, Any

import typer

from agent_session_context.cli import output, parsing


def command(
    ctx: typer.Context,
    names: Annotated[
        list[str] | None,
        typer.Argument(metavar="[COMMAND]...", help="The command to explain.", show_default=False),
    ] = None,
) -> None:
    """Show the commands, or one command's help."""
    context: Any = ctx.find_root()
    for name in names or ():
        group = context.command
        found = group.get_command(context, name) if hasattr(group, "get_command") else None
        if found is None:
            advice = parsing.did_you_mean(name, context)
            raise typer.BadParameter(f"there is no command {name!r}.{advice}")
        context = typer.Context(found, parent=context, info_name=name)
    output.write([context.get_help()])
