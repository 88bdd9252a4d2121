"""The `--session` option, and the board that it opens."""

from contextlib import AbstractContextManager
from typing import Annotated

import typer

from agent_session_context.cli import options
from agent_session_context.features.coord import access
from agent_session_context.features.coord.board import Board
from agent_session_context.features.coord.identity import identify, required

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


def pass_down(ctx: typer.Context, **given: object) -> None:
    """Let options that come before a subcommand stand as its defaults."""
    ctx.default_map = {ctx.invoked_subcommand or "": given}


def writing(
    ctx: typer.Context, session: str | None, tool: str, *, needs_session: bool = True
) -> AbstractContextManager[Board]:
    """The board to change. `tool` is the MCP tool that does the same from inside a sandbox."""
    env = options.environment(ctx)
    caller = identify(env, session)
    return access.writing(env, required(caller) if needs_session else caller, tool)


def reading(ctx: typer.Context, session: str | None) -> AbstractContextManager[Board]:
    """The board to read, for which no session is needed."""
    env = options.environment(ctx)
    return access.reading(env, identify(env, session))
