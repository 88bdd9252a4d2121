from typing import Annotated

import typer

from agent_session_context.cli import options, output


def command(
    ctx: typer.Context,
    agents: options.Agents = None,
    include_local: Annotated[
        bool,
        typer.Option("--include-local", help="Give whole paths and errors, which name projects."),
    ] = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Check each agent's store, our own files, the summarizers, --current and the hooks.

    The report holds no transcript text, titles or project names, so it can go into a bug report.
    """
    from agent_session_context.features.doctor.api import run_checkup
    from agent_session_context.features.doctor.view import view

    checkup = run_checkup(options.environment(ctx), agents or (), local=include_local)
    output.show(checkup, view(checkup, output.page(), every_place=bool(agents)), output_format)
    unreadable = [store.agent for store in checkup.agents if store.failures]
    advice = "" if include_local else "; --include-local gives the paths"
    faults = [f"not all of {agent}'s store could be read{advice}" for agent in unreadable]
    faults += (f"{file.name} has a fault" for file in checkup.own_files if file.fault)
    faults += ["SQLite is too old"] if checkup.installation.sqlite_fault else []
    hooks = ["the hooks have been failing"] if checkup.hook_failures else []
    output.finish([*faults, *hooks], partial=bool(faults))
