"""The root command, which loads the others lazily and turns errors into exit codes."""

import errno
import io
import os
import sys
from collections.abc import Iterator, Sequence
from contextlib import contextmanager
from functools import cache, partial
from importlib import import_module
from pathlib import Path
from typing import Annotated, Any

import typer
import typer.core
import typer.main

from agent_session_context.cli import commands, output, parsing
from agent_session_context.model.errors import AgentContextError
from agent_session_context.system.environment import Environment, explained_os_error
from agent_session_context.system.version import VERSION

PROGRAM = "agent-session-context"
_UNWRITABLE = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG, errno.EBADF)
_VIEWS_OF_STORED_DATA = ("memory", "coord", "inject", "timeline")
_SETTINGS: dict[str, Any] = {
    "rich_markup_mode": None,  # rich would double the time that help takes
    "pretty_exceptions_enable": False,
    "context_settings": {"help_option_names": ["-h", "--help"]},
}


class LazyGroup(typer.core.TyperGroup):
    """Imports only the command that is run. Typer's click types are private, hence `Any`."""

    def list_commands(self, ctx: Any) -> list[str]:
        return [name for group in commands.GROUPS.values() for name in group]

    def get_command(self, ctx: Any, cmd_name: str) -> Any:
        if cmd_name not in self.list_commands(ctx):
            return None
        module = import_module(f"{commands.__name__}.{cmd_name}")
        holder = typer.Typer(add_completion=False, **_SETTINGS)
        if isinstance(module.command, typer.Typer):
            holder.add_typer(module.command, name=cmd_name)
        else:
            holder.command(cmd_name, cls=getattr(module, "PARSER", None))(module.command)
        command = typer.main.get_group(holder).commands[cmd_name]
        parsing.cap_numbers(command)
        return command

    def parse_args(self, ctx: Any, args: list[str]) -> list[str]:
        with parsing.advising(ctx):
            return super().parse_args(ctx, args)

    def resolve_command(self, ctx: Any, args: list[str]) -> Any:
        names = self.list_commands(ctx)
        if args[0] not in names and not (ctx.resilient_parsing or args[0].startswith("-")):
            ctx.fail(f"No such command {args[0]!r}.{parsing.did_you_mean(args[0], ctx)}")
        return super().resolve_command(ctx, args)

    def format_commands(self, ctx: Any, formatter: Any) -> None:
        """Nothing follows the options: `format_help_text` puts the commands before them."""

    def format_help_text(self, ctx: Any, formatter: Any) -> None:
        super().format_help_text(ctx, formatter)
        width = max(map(len, self.list_commands(ctx)))
        for heading, group in commands.GROUPS.items():
            with formatter.section(heading):
                formatter.write_dl([(name.ljust(width), line) for name, line in group.items()])

    def invoke(self, ctx: Any) -> Any:
        try:
            try:
                with parsing.advising(ctx), _explaining(ctx):
                    return super().invoke(ctx)
            except AgentContextError as error:
                output.report(error, ctx.meta.get(output.FORMAT_KEY))
                raise typer.Exit(output.FAILED) from None
        except BrokenPipeError:
            output.discard(sys.stdout)  # as after `| head`
            raise typer.Exit from None


@contextmanager
def _explaining(ctx: typer.Context) -> Iterator[None]:
    """Convert an exception caused by the machine or by damaged data into our own error."""
    try:
        yield
    except OSError as error:
        if explained := explained_os_error(error):
            raise explained from error
        raise
    except (LookupError, TypeError, AttributeError, ValueError) as error:
        # A damaged value can pass through the store unharmed, and break only its view.
        if ctx.invoked_subcommand in _VIEWS_OF_STORED_DATA and not isinstance(
            error, AgentContextError
        ):
            from agent_session_context.features.doctor.api import verify_databases

            verify_databases(ctx.obj())
        raise


app = typer.Typer(cls=LazyGroup, **_SETTINGS)


@app.callback(invoke_without_command=True)
def root(
    ctx: typer.Context,
    home: Annotated[
        list[Path] | None,
        typer.Option(metavar="DIR", help="Look for stores here, not in your home. Repeatable."),
    ] = None,
    demo: Annotated[bool, typer.Option("--demo", help="Use the bundled sample sessions.")] = False,
    version: Annotated[bool, typer.Option("--version", "-v", help="Print the version.")] = False,
) -> None:
    """Exact, cited context from the sessions that coding agents record.

    Try it on sample sessions: agent-session-context --demo handoff latest
    """
    if version:
        output.write([VERSION])
        raise typer.Exit
    if ctx.invoked_subcommand is None:
        output.write([ctx.get_help()])
    elif demo and home:
        raise typer.BadParameter("give either --demo or --home, not both")
    # Made on demand, so that a bad home is reported in the format that the command asks for.
    ctx.obj = cache(partial(_environment, home or [], demo))


def _environment(homes: list[Path], demo: bool, command: str = "") -> Environment:
    if not demo:
        return Environment.load(homes=homes)
    from agent_session_context.demo import demo_environment

    return demo_environment(os.environ, command)


def run(arguments: Sequence[str]) -> int:
    """Run one command line, and return its exit code."""
    if sys.stdout is None:
        return _cannot_write("stdout is closed")
    for stream in (sys.stdout, sys.stderr):
        if isinstance(stream, io.TextIOWrapper):
            stream.reconfigure(encoding="utf-8", errors="replace", newline="\n")
    try:
        app(list(arguments), prog_name=PROGRAM)
    except SystemExit as stop:
        return stop.code if isinstance(stop.code, int) else output.FAILED
    except OSError as error:
        if error.errno not in _UNWRITABLE:
            raise
        output.discard(sys.stdout)
        return _cannot_write(error.strerror)
    return 0


def _cannot_write(reason: str | None) -> int:
    output.report(AgentContextError(f"cannot write the output: {reason}"), None)
    return output.FAILED
