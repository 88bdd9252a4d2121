import sys
from typing import Annotated, Literal

import typer

from agent_session_context.cli import options, output
from agent_session_context.features.export import view
from agent_session_context.features.export.values import (
    DocumentFormat,
    SessionExport,
    TableFormat,
    TablesExport,
)
from agent_session_context.system.errors import DataUnwritable

Format = Literal["html", "markdown", "atif", "jsonl", "parquet"]

_STDOUT = "-"


def command(
    ctx: typer.Context,
    session: options.SessionName = None,
    current: options.Current = False,
    output_format: Annotated[
        Format | None,
        typer.Option(
            "--format",
            "-f",
            metavar="FORMAT",
            help="html, markdown or atif; by default, what the file's ending says, else markdown. "
            "With --all: jsonl (the default) or parquet.",
        ),
    ] = None,
    target: Annotated[
        str | None,
        typer.Option(
            "--output",
            "-o",
            metavar="PATH",
            help="The file to write in place of stdout. "
            "With --all, a folder, s3://BUCKET/PATH or sftp://USER@HOST/PATH.",
        ),
    ] = None,
    redact: Annotated[
        bool, typer.Option("--redact/--no-redact", help="Mask secrets, as is the default.")
    ] = True,
    include_thinking: Annotated[
        bool, typer.Option("--include-thinking", help="Add the model's reasoning.")
    ] = False,
    include_injected: Annotated[
        bool, typer.Option("--include-injected", help="Add the text that nobody typed.")
    ] = False,
    max_chars: Annotated[
        int | None,
        typer.Option(min=0, metavar="N", help="Cut tool input and output to this; 0 cuts nothing."),
    ] = None,
    turns: Annotated[
        str | None,
        typer.Option(metavar="RANGE", help="Only these turns: 3-5, 3-, or 3 for the last three."),
    ] = None,
    dialogue: Annotated[
        bool, typer.Option("--dialogue", help="Only prompts, replies and plans, with no calls.")
    ] = False,
    every: Annotated[
        bool, typer.Option("--all", help="Write tables of every session, call and response.")
    ] = False,
    agents: options.Agents = None,
    project: options.Project = None,
    since: options.Since = None,
    until: options.Until = None,
    include_text: Annotated[
        bool, typer.Option("--include-text", help="With --all, add masked text and paths.")
    ] = False,
    machine: Annotated[
        str | None,
        typer.Option(metavar="NAME", help="With --all, the name of this machine's files."),
    ] = None,
) -> None:
    """Write a session as a document to share, with its secrets masked.

    With --all, write tables for DuckDB or Spark, which hold no text unless it is asked for.
    """
    env, target = options.environment(ctx), None if target == _STDOUT else target
    for_one = {
        "SESSION": session is not None,
        "--current": current,
        "--no-redact": not redact,
        "--include-thinking": include_thinking,
        "--include-injected": include_injected,
        "--max-chars": max_chars is not None,
        "--turns": turns is not None,
        "--dialogue": dialogue,
    }
    for_all = {
        "--since": since is not None,
        "--until": until is not None,
        "--include-text": include_text,
        "--machine": machine is not None,
        "a second --agent": len(agents or ()) > 1,
    }
    if every:
        from agent_session_context.features.export.api import export_tables

        _refuse(for_one, "is for one session, and cannot go with --all")
        table_format = _table_format(output_format)
        if target is None:
            raise typer.BadParameter("--all writes several files: name a folder with --output")
        period = options.selection(ctx, agents, project, since, until)
        with output.progress("Exporting") as progress:
            tables = export_tables(
                target,
                table_format,
                agents=agents,
                project=project,
                since=period.since,
                until=period.until,
                include_text=include_text,
                machine=machine,
                progress=progress,
                env=env,
            )
        if not any(tables.rows.values()):
            options.note_filters(ctx)
        _report_tables(tables)
        return

    from agent_session_context.features.export.api import export_session

    _refuse(for_all, "needs --all")
    document_format = _document_format(output_format)
    document = export_session(
        options.chosen_session(ctx, session, current, agents[0] if agents else None, project),
        document_format,
        target,
        redact=redact,
        include_thinking=include_thinking,
        include_injected=include_injected,
        max_chars=max_chars,
        turns=turns,
        dialogue=dialogue,
        env=env,
    )
    _report_document(document)


def _refuse(given: dict[str, bool], reason: str) -> None:
    for name, is_given in given.items():
        if is_given:
            raise typer.BadParameter(f"{name} {reason}")


def _table_format(given: Format | None) -> TableFormat:
    if given is None or given == "jsonl" or given == "parquet":
        return given or "jsonl"
    raise typer.BadParameter("--all writes tables: use --format jsonl or parquet")


def _document_format(given: Format | None) -> DocumentFormat | None:
    if given == "jsonl" or given == "parquet":
        raise typer.BadParameter(
            f"--format {given} needs --all; for one session use html, markdown or atif"
        )
    return given


def _report_document(document: SessionExport) -> None:
    if not document.path:
        _print(document.text)
    for note in view.document_notes(document):
        output.note(note)
    output.finish(document.warnings, partial=document.partial)


def _print(text: str) -> None:
    try:
        sys.stdout.write(text)
        sys.stdout.flush()
    except BrokenPipeError:
        raise
    except OSError as error:
        output.discard(sys.stdout)
        raise DataUnwritable(
            f"cannot write to stdout: {error.strerror}; --output writes a file whole or not at all"
        ) from error


def _report_tables(tables: TablesExport) -> None:
    for note in view.table_notes(tables):
        output.note(note)
    output.finish_with_failures(tables.failures, tables.warnings)
