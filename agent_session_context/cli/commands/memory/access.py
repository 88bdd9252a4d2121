"""The options of the `memory` subcommands, and how they open the store."""

import sys
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Annotated, TypeVar

import typer

from agent_session_context.cli import options
from agent_session_context.features.memory.api import Memory, open_memory
from agent_session_context.features.memory.review.callers import actor_in_shell
from agent_session_context.system.errors import DataUnwritable

T = TypeVar("T", bound=str)

FactId = Annotated[str, typer.Argument(metavar="ID", help="A fact's id, or the start of one.")]
FactIds = Annotated[list[str], typer.Argument(metavar="ID...", help="Facts' ids, or their starts.")]
Project = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="The project that holds this folder, not the current one."),
]
AllProjects = Annotated[bool, typer.Option("--all-projects", help="Every project's facts.")]
Kinds = Annotated[
    list[str] | None,
    typer.Option(
        "--kind", metavar="KIND", help="rule, decision, gotcha, fix, command or note. Repeatable."
    ),
]


@contextmanager
def opened(ctx: typer.Context, project: Path | None = None) -> Iterator[Memory]:
    """A project's memory, in the name of whoever runs this command."""
    env = options.environment(ctx)
    has_terminal = any(stream and stream.isatty() for stream in (sys.stdin, sys.stderr))
    actor = actor_in_shell(env, has_terminal=has_terminal)
    try:
        with open_memory(project, actor=actor, env=env) as memory:
            yield memory
    except DataUnwritable as error:
        if not error.may_be_sandbox:
            raise
        raise DataUnwritable(
            f"{error}. From a sandbox, an agent can save a fact with the MCP tool `remember`"
        ) from error


def among(given: Iterable[str] | None, known: tuple[T, ...], option: str) -> list[T]:
    """The values of a repeatable option, each checked."""
    wanted = set(given or ())
    if unknown := wanted.difference(known):
        message = f'"{min(unknown)}" is not one of {", ".join(known)}'
        raise typer.BadParameter(message, param_hint=option)
    return [value for value in known if value in wanted]
