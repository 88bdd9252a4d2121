from typing import Annotated

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.inspect import view
from agent_session_context.features.inspect.api import UNCUT, inspect
from agent_session_context.model.references import parse_target
from agent_session_context.render.page import Page


def command(
    ctx: typer.Context,
    subject: Annotated[
        str | None,
        typer.Argument(
            metavar="[SESSION|REFERENCE|SPAN]",
            help="A session, as for `show`, or a place in one: UID/message:12/part:1, "
            "UID/message:12, UID/call:ID, or 12:1 in the current session.",
            show_default=False,
        ),
    ] = None,
    reference: Annotated[
        str | None,
        typer.Argument(
            metavar="[REFERENCE]", help="A place in SESSION, such as 12:1.", show_default=False
        ),
    ] = None,
    turns: Annotated[
        int | None,
        typer.Option(min=1, metavar="N", help="Only the last N turns, or N around the target."),
    ] = None,
    budget: options.Budget = None,
    before: Annotated[
        str | None, typer.Option(metavar="REFERENCE", help="Only what comes before this place.")
    ] = None,
    after: Annotated[
        str | None, typer.Option(metavar="REFERENCE", help="Only what follows it, from there on.")
    ] = None,
    offset: options.Offset = 0,
    full: Annotated[
        bool, typer.Option("--full", help="Cut no text short, except to fit --budget.")
    ] = False,
    current: options.Current = False,
    agent: options.Agent = None,
    project: options.Project = None,
    include_injected: Annotated[
        bool, typer.Option("--include-injected", help="Print the text that nobody typed, too.")
    ] = False,
    redact: options.Redact = False,
    output_format: options.DocumentFormat = "text",
) -> None:
    """Show the conversation: whole, its last turns, or around a reference or span.

    The target is marked and printed in full, as far as --budget allows. Thinking is never shown.
    """
    name, target = (None, None) if subject is None else parse_target(subject)
    if target and reference:
        raise typer.BadParameter("give one reference at a time")
    conversation = inspect(
        options.chosen_session(ctx, name, current, agent, project),
        str(target) if target else reference,
        turns=turns,
        include_injected=include_injected,
        redact=redact,
        max_chars=UNCUT if full else None,
        before=before,
        after=after,
        offset=offset,
        budget=budget,
        format=output_format,
        env=options.environment(ctx),
    )
    if not redact:
        options.remind_of_secrets()
    output.write(view.lines(conversation, output_format, Page() if budget else output.page()))
    output.finish(conversation.warnings, partial=conversation.partial)
