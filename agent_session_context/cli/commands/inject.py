from pathlib import Path
from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.memory.api import actor_in_shell
from agent_session_context.features.memory.injection.values import DEFAULT_BUDGET
from agent_session_context.features.memory.injection.view import render_injection
from agent_session_context.integrations.peer_news import inject_with_news
from agent_session_context.text.wording import counted


def command(
    ctx: typer.Context,
    task: Annotated[
        str,
        typer.Option(
            metavar="TEXT",
            help="What is to be done. Left out, the branch and changed files stand for it.",
            show_default=False,
        ),
    ] = "",
    budget: Annotated[
        int,
        typer.Option(min=0, metavar="TOKENS", help="The most to print; a token is three bytes."),
    ] = DEFAULT_BUDGET,
    mode: Annotated[
        str | None, typer.Option(metavar="NAME", help="A mode in your configuration.")
    ] = None,
    explain: Annotated[
        bool, typer.Option("--explain", help="Give each item's score, and why it was chosen.")
    ] = False,
    project: Annotated[
        Path | None,
        typer.Option(
            metavar="DIR", help="The project that holds this folder, not the current one."
        ),
    ] = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Print what an agent should know: rules, related facts, skills and live state.

    Every fact cites its source. If nothing is relevant, nothing is printed.
    """
    env = options.environment(ctx)
    uid = actor_in_shell(env, has_terminal=False).session_uid
    warnings: list[str] = []
    injection = inject_with_news(
        task,
        budget,
        project=project,
        mode=mode,
        explain=explain,
        format=output_format,
        session_uid=uid,
        warn=warnings.append,
        env=env,
    )
    if text := render_injection(injection, output_format):
        output.write([text.removesuffix("\n")])
    elif injection.left_out:
        output.note(f"the budget is too small for any of {counted(injection.left_out, 'item')}")
    output.warn(warnings)
