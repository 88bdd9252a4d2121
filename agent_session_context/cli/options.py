"""The arguments and options that several commands share."""

import shlex
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from typing import Annotated, Literal

import typer

from agent_session_context.cli import output
from agent_session_context.model.errors import ConfigurationError
from agent_session_context.model.session import Session
from agent_session_context.sessions.period import SINCE_FORMS, Calendar
from agent_session_context.sessions.resolve import resolve_session
from agent_session_context.sessions.selection import Selection
from agent_session_context.system.environment import Environment

_FILTERS = ("--agent", "--project", "--since", "--until", "--as-of", "--role", "--kind", "--state")


def _remember_format(ctx: typer.Context, value: str) -> str:
    """An error is reported in the format that was asked for."""
    ctx.meta[output.FORMAT_KEY] = value
    return value


FORMAT = typer.Option("--format", "-f", callback=_remember_format, help="The form of the output.")

DataFormat = Annotated[Literal["text", "json"], FORMAT]
DocumentFormat = Annotated[Literal["text", "markdown", "json"], FORMAT]
AnyFormat = Annotated[Literal["text", "markdown", "json", "jsonl"], FORMAT]

SessionName = Annotated[
    str | None,
    typer.Argument(
        metavar="[SESSION]",
        help="A uid (agent:ID), an id or six or more characters of one, a transcript's path, "
        "or `latest`. Left out, it is the current session.",
        show_default=False,
    ),
]
Current = Annotated[
    bool,
    typer.Option("--current", help="The session whose shell this is, else the newest one."),
]
Agent = Annotated[str | None, typer.Option(metavar="NAME", help="Look only at this agent.")]
Agents = Annotated[
    list[str] | None,
    typer.Option("--agent", metavar="NAME", help="Look only at this agent. Repeatable."),
]
Since = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help=f"Look only at sessions active since: {SINCE_FORMS}."),
]
Until = Annotated[
    str | None,
    typer.Option(metavar="WHEN", help="Look only at sessions begun by then. A day counts whole."),
]
Project = Annotated[
    Path | None,
    typer.Option(metavar="DIR", help="Only the project with this folder or name."),
]
Limit = Annotated[
    int, typer.Option("--limit", "-n", min=0, metavar="N", help="The most to show; 0 means all.")
]
Budget = Annotated[
    int | None,
    typer.Option(
        min=1,
        metavar="TOKENS",
        help="The most to print; a token is three bytes. It says how to get what is left out.",
    ),
]
Offset = Annotated[
    int,
    typer.Option(
        min=0,
        metavar="CHARS",
        help="Read on in a text that was cut: only that text, from this character on.",
        show_default=False,
    ),
]
Redact = Annotated[bool, typer.Option("--redact", help="Mask secrets in the text.")]


def environment(ctx: typer.Context) -> Environment:
    """The environment that `--home` and `--demo` chose."""
    command = ctx.command_path.removeprefix(ctx.find_root().command_path).strip()
    env: Environment = ctx.obj(command)
    return env


def is_demo(ctx: typer.Context) -> bool:
    """Whether `--demo` was given."""
    return bool(ctx.find_root().params["demo"])


def chosen_session(
    ctx: typer.Context, name: str | None, current: bool, agent: str | None, project: Path | None
) -> Session:
    """The session that the shared arguments ask for. Warnings about the choice are printed."""
    if current and name is not None:
        raise typer.BadParameter("give either SESSION or --current, not both")
    found = resolve_session(environment(ctx), name, agent, project)
    output.warn(found.warnings)
    return found.session


def selection(
    ctx: typer.Context,
    agents: list[str] | None,
    project: Path | None,
    since: str | None,
    until: str | None = None,
) -> Selection:
    """The sessions that `--agent`, `--project`, `--since` and `--until` ask for."""
    env = environment(ctx)
    with blamed_on(ctx, "--until"):
        end = Calendar(env).end(until)
    with blamed_on(ctx, "--since"):
        chosen = Selection.of(env, agents, None, since, end)
    return replace(chosen, project=Selection.of(env, project=project).project)


def check_project(ctx: typer.Context, project: Path | None) -> None:
    """Call it before `blamed_on`: like an unknown session, a refused project is no usage error."""
    Selection.of(environment(ctx), project=project)


@contextmanager
def blamed_on(ctx: typer.Context, option: str | None) -> Iterator[None]:
    """Report a ConfigurationError as a mistake in this option, or else in the arguments."""
    try:
        yield
    except ConfigurationError as error:
        raise typer.BadParameter(str(error), ctx, param_hint=option) from None


def note_filters(ctx: typer.Context) -> bool:
    """After an empty result, name the filters that were given. Returns whether there were any."""
    given: list[tuple[str, str]] = []
    for option in ctx.command.params:
        value = ctx.params.get(option.name or "")
        if option.opts[0] in _FILTERS and value and value != option.default:
            values = value if isinstance(value, list | tuple) else [value]
            given += ((option.opts[0], str(each)) for each in values)
    given = [pair for pair in given if pair not in (("--since", "all"), ("--until", "all"))]
    if given:
        from agent_session_context.sessions.listing import why_none_listed

        agents = [value for name, value in given if name == "--agent"]
        advice = f"try without {'it' if len(given) == 1 else 'one of them'}"
        reason = why_none_listed(environment(ctx), agents)
        named = " ".join(map(shlex.join, given))
        output.note(f"nothing was found with {named}; {reason or advice}")
    return bool(given)


def remind_of_secrets() -> None:
    """Print the note that goes with unmasked text."""
    output.note("exact text can hold secrets; --redact masks them")
