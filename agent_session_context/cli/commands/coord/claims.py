from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.coord.session import Note, Session, writing
from agent_session_context.features.coord import claims
from agent_session_context.features.coord.values import Claims
from agent_session_context.features.coord.view import View
from agent_session_context.render import json

_NAMES_HELP = "Any name, or a path or quoted glob from the project's root."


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
    with writing(ctx, session, "coord_claim") as board:
        made = claims.claim(board, names, note, takeover=takeover)
    _print(ctx, made, output_format, released=False)


def release(
    ctx: typer.Context,
    names: Annotated[
        list[str] | None, typer.Argument(metavar="[NAME_OR_GLOB]...", help=_NAMES_HELP)
    ] = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Give up the named claims, or all of the session's."""
    with writing(ctx, session, "coord_release") as board:
        released = claims.release(board, names or ())
    _print(ctx, released, output_format, released=True)
    if not (names or released.claims):
        output.note("this session holds no claims here")


def _print(ctx: typer.Context, result: Claims, output_format: str, *, released: bool) -> None:
    if output_format == "json":
        output.write(json.document(result))
    else:
        view = View(output.page(), options.environment(ctx).now())
        output.write(view.claims(result.claims, released=released))
    output.warn(result.warnings)
