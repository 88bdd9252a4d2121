import typer

from agent_session_context.cli import options
from agent_session_context.cli.commands.install import (
    AgentName,
    DryRun,
    Yes,
    apply_setup,
    real_environment,
)
from agent_session_context.integrations.install.api import Setup


def command(
    ctx: typer.Context,
    agent: AgentName,
    dry_run: DryRun = False,
    yes: Yes = False,
    output_format: options.DataFormat = "text",
) -> None:
    """Take out of an agent's settings what `install` put there, and nothing else."""
    setup = Setup("uninstall", agent, real_environment(ctx))
    apply_setup(setup, output_format, dry_run=dry_run, yes=yes)
