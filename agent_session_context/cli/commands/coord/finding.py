from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.cli.commands.coord.session import (
    Note,
    Session,
    pass_down,
    reading,
    writing,
)
from agent_session_context.features.coord import findings
from agent_session_context.features.coord.values import Findings, Severity
from agent_session_context.features.coord.view import View
from agent_session_context.render import json

_TOOL = "coord_finding"
Id = Annotated[int, typer.Argument(metavar="ID", help="The finding's number.")]

command = typer.Typer(
    help="Report something for another session to confirm or refute.",
    rich_markup_mode=None,
)


@command.callback(invoke_without_command=True)
def list_by_default(
    ctx: typer.Context, session: Session = None, output_format: options.DataFormat = "text"
) -> None:
    if ctx.invoked_subcommand:
        pass_down(ctx, session=session, output_format=output_format)
    else:
        list_findings(ctx, session=session, output_format=output_format)


@command.command()
def add(
    ctx: typer.Context,
    text: Annotated[str, typer.Argument(metavar="TEXT", help="What was found.")],
    severity: Annotated[Severity, typer.Option(help="How much it matters.")] = "medium",
    references: Annotated[
        list[str] | None,
        typer.Option("--ref", metavar="REF", help="A FILE:LINE or a reference. Repeatable."),
    ] = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Report a finding."""
    with writing(ctx, session, _TOOL) as board:
        result = findings.add_finding(board, text, severity, references or ())
    _print(ctx, result, output_format)


@command.command("list")
def list_findings(
    ctx: typer.Context,
    unjudged: Annotated[
        bool, typer.Option("--open", help="Leave out those that have been judged.")
    ] = False,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """List the findings, gravest first."""
    with reading(ctx, session) as board:
        result = findings.list_findings(board, judged=not unjudged)
    _print(ctx, result, output_format)


@command.command()
def review(
    ctx: typer.Context,
    finding_id: Id,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Say that you are checking another session's finding."""
    with writing(ctx, session, _TOOL) as board:
        result = findings.review_finding(board, finding_id)
    _print(ctx, result, output_format)


@command.command()
def confirm(
    ctx: typer.Context,
    finding_id: Id,
    note: Note = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Judge another session's finding to be right, and remember it."""
    with writing(ctx, session, _TOOL) as board:
        result = findings.confirm_finding(board, finding_id, note, env=options.environment(ctx))
    _print(ctx, result, output_format)


@command.command()
def refute(
    ctx: typer.Context,
    finding_id: Id,
    note: Note = None,
    session: Session = None,
    output_format: options.DataFormat = "text",
) -> None:
    """Judge another session's finding to be wrong."""
    with writing(ctx, session, _TOOL) as board:
        result = findings.refute_finding(board, finding_id, note)
    _print(ctx, result, output_format)


def _print(ctx: typer.Context, result: Findings, output_format: str) -> None:
    if output_format == "json":
        output.write(json.document(result))
    elif result.findings:
        uids = (uid for finding in result.findings for uid in (finding.author, finding.reviewer))
        view = View(output.page(), options.environment(ctx).now(), uids)
        output.write(view.findings(result.findings))
    else:
        output.note("there are no findings to show in this project")
    output.warn(result.warnings)
