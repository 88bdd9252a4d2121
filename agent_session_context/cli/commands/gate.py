import sys
from pathlib import Path
from typing import Annotated

import typer

from agent_session_context.cli import options, output, parsing
from agent_session_context.features.gates import api, view
from agent_session_context.render import json
from agent_session_context.text.wording import counted, timestamp

DEFAULT_ENTRIES = 20

Mode = Annotated[
    str | None,
    typer.Option(metavar="NAME", help="Switch on this mode's gates, as AGENT_CONTEXT_MODE does."),
]

command = typer.Typer(
    help="Rules that stop an agent's dangerous tool calls; `install AGENT --gates` turns them on."
    "\n\nGates stop accidents. They are no sandbox: scripts, aliases and variables are not "
    "followed.",
    no_args_is_help=True,
)


@command.command("list")
def list_rules(
    ctx: typer.Context, mode: Mode = None, output_format: options.DataFormat = "text"
) -> None:
    """List the rules: ours, yours and this repository's."""
    env = options.environment(ctx)
    listed = api.list_gates(env, mode)
    output.show(listed, view.rule_list(listed, output.page()), output_format)
    output.warn(listed.warnings)


@command.command("test", cls=parsing.TakesShellCommand)
def judge(
    ctx: typer.Context,
    text: Annotated[
        str | None,
        typer.Argument(metavar="[COMMAND]", help="A shell command, quoted; - reads it from stdin."),
    ] = None,
    path: Annotated[
        str | None, typer.Option("--path", metavar="FILE", help="Judge an edit to this file.")
    ] = None,
    tool: Annotated[
        str | None, typer.Option(metavar="NAME", help="Judge a call to this tool.")
    ] = None,
    mode: Mode = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Explain the verdict on a command, without running it.

    The exit code is 0 whatever the verdict is.
    """
    if text is None and path is None and tool is None:
        raise typer.BadParameter("give a COMMAND, --path or --tool")
    if text == "-":
        text = sys.stdin.buffer.read().decode("utf-8-sig", "replace")
    env, paths = options.environment(ctx), [path] if path else []
    found = api.check_call(env, mode, tool=tool or "", command=text or "", paths=paths)
    output.show(found, view.verdict(found, output.page()), output_format)
    output.warn(found.warnings)


@command.command()
def replay(
    ctx: typer.Context,
    draft: Annotated[
        Path | None,
        typer.Argument(
            metavar="[FILE]", exists=True, dir_okay=False, help="Try only this file's rules."
        ),
    ] = None,
    rules: Annotated[
        list[str] | None,
        typer.Option("--rule", metavar="ID", help="Try only this rule, on or off. Repeatable."),
    ] = None,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    mode: Mode = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Show what the rules would have stopped in recorded sessions."""
    env, selection = options.environment(ctx), options.selection(ctx, agents, project, since, until)
    with output.progress("Replaying") as progress:
        found = api.replay_gates(
            env,
            selection,
            mode,
            folder=project,
            rule_ids=rules or (),
            draft=draft,
            progress=progress,
        )
    output.show(found, view.replayed(found, output.page()), output_format)
    if not found.sessions:
        options.note_filters(ctx)
    output.finish_with_failures(found.failures, found.warnings)


@command.command()
def suggest(
    ctx: typer.Context,
    fact: Annotated[
        str | None,
        typer.Argument(metavar="[FACT]", help="A fact's id. Left out, every rule of this project."),
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Draft a gate from a remembered rule. Nothing is turned on."""
    env = options.environment(ctx)
    found = api.suggest_gates(env, fact)
    if output_format == "json":
        output.write(json.document(found))
    elif found.suggestions:
        output.write(view.drafts(found, output.page()))
    if not found.suggestions:
        output.note("no rule is remembered for this project; `memory learn` finds them")
    elif any(suggestion.toml for suggestion in found.suggestions):
        output.note(
            "save a draft and try it with `gate replay FILE`; to turn it on, add it to "
            f"{api.PROJECT_FILE} in the repository, or to {env.config_dir / api.USER_FILE}"
        )


@command.command(cls=parsing.TakesShellCommand)
def allow(
    ctx: typer.Context,
    text: Annotated[
        str, typer.Argument(metavar="COMMAND", help="The whole command, exactly, and quoted.")
    ],
    minutes: Annotated[
        int,
        typer.Option(min=1, max=api.LONGEST_MINUTES, metavar="N", help="How long it lasts."),
    ] = api.DEFAULT_MINUTES,
) -> None:
    """Let one exact command through, once. Only a person at a terminal can."""
    if not text.strip():
        raise typer.BadParameter("the command is empty")
    env = options.environment(ctx)
    at_terminal = sys.stdin is not None and sys.stdin.isatty()
    expires_at = api.allow_once(text, minutes, env, at_terminal=at_terminal)
    lasts = f"{counted(minutes, 'minute')}, until {timestamp(expires_at)}"
    output.write([f"Allowed once in the next {lasts}:", *output.page().wrap(text, 2)])
    if api.check_call(env, command=text).verdict not in ("ask", "deny"):
        output.note("no gate stops this command in this folder; `gate log` shows what was stopped")


@command.command()
def log(
    ctx: typer.Context,
    limit: options.Limit = DEFAULT_ENTRIES,
    output_format: options.DataFormat = "text",
) -> None:
    """Show the latest calls that met a rule."""
    env = options.environment(ctx)
    if options.is_demo(ctx):
        from agent_session_context.demo.seed import gate_log

        logged = gate_log(env, limit)
    else:
        logged = api.read_log(env, limit)
    if output_format == "json":
        output.write(json.document(logged))
    elif logged.entries:
        output.write(view.log(logged, output.page()))
    else:
        output.note("no call has met a gate yet; `install AGENT --gates` turns them on")
    output.warn(logged.warnings)
